/* Gives libipt the code of each process. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/formats/intel_pt.h"

/*
 * How much virtual memory libipt may keep mapped, including its caches. Little of it is ever
 * touched.
 */
#define SECTION_CACHE_BYTES (8 * GIB)

static void free_image(void *image)
{
	pt_image_free(((struct space_image *)image)->image);
	free(((struct space_image *)image)->code.all);
	free(image);
}

void pt_state_drop_images(struct pt_state *state)
{
	map_free(&state->images, free_image);
	pt_iscache_free(state->sections);
	state->sections = NULL;
	block_cache_free(state->blocks);
	state->blocks = NULL;
}

static void add_section(struct space_image *into, const struct image *image,
			struct elf_segment load)
{
	char path[32];
	int section;

	text_format(path, sizeof(path), "/proc/self/fd/%d", image->file.fd);
	section = pt_iscache_add_file(into->sections, path, load.offset, load.size, load.address);
	if (section <= 0 || load.offset >= image->file.size)
		return;
	(void)pt_image_add_cached(into->image, into->sections, section, NULL);
	*ARRAY_ADD(into->code.all, into->code.count) =
		(struct code_mapping){ load.address,
				       min_u64(load.size, image->file.size - load.offset),
				       image->file.bytes + load.offset };
}

static void add_region(void *into, const struct region *region)
{
	if (image_open(region->image))
		add_section(into, region->image,
			    (struct elf_segment){
				    region->start,
				    region->image->kind == OBJECT_FILE ? region->offset : 0,
				    region->end - region->start });
}

/*
 * Omits the code that changes during the recording. libipt then calls the decoder's callback, which
 * knows the time.
 */
static void add_kernel_segment(struct space_image *into, const struct machine_state *machine,
			       struct elf_segment load)
{
	const struct patches *patches = &machine->patches;
	uint64_t start = load.address, end = start + load.size;

	for (size_t i = 0; i <= patches->changed_count && start < end; i++) {
		struct address_range hole = i < patches->changed_count
						    ? patches->changed[i]
						    : (struct address_range){ end, end };

		if (hole.start > start)
			add_section(into, machine->images.kernel,
				    (struct elf_segment){ start,
							  load.offset + (start - load.address),
							  min_u64(hole.start, end) - start });
		start = max_u64(start, hole.end);
	}
}

const struct space_image *pt_state_image(struct pt_state *state, const struct address_space *space,
					 uint64_t time)
{
	struct space_image *found = map_get(&state->images, (uintptr_t)space);
	struct image *kernel = state->decoding->machine.images.kernel;

	if (!state->sections) {
		state->sections = pt_iscache_alloc(NULL);
		(void)pt_iscache_set_limit(state->sections, SECTION_CACHE_BYTES);
	}
	if (!found) {
		found = must_alloc(1, sizeof(*found));
		found->sections = state->sections;
		map_put(&state->images, (uintptr_t)space, found);
	}
	if (!found->image || !valid_at(&found->validity, time)) {
		pt_image_free(found->image);
		found->image = pt_image_alloc(NULL);
		found->validity = ALWAYS;
		free(found->code.all);
		found->code = (struct code_mappings){ .serial = ++state->image_serial };
		for (size_t i = 0; image_open(kernel) && i < kernel->segments.count; i++)
			add_kernel_segment(found, &state->decoding->machine,
					   kernel->segments.all[i]);
		if (space)
			machine_visit_regions(space, time, &found->validity, add_region, found);
		found->filter = pt_filters_resolve(&state->filters, space, time);
	}
	return found;
}
