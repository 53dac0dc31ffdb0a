#include "decode/machine/jit_regions.h"

#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "symbols/image_search.h"

/* Converts the dump's times to the clock of the records. Returns false if that is not possible. */
static bool convert_times(struct jitdump *dump, const struct snapshot *snapshot)
{
	const struct perf_event_attr *attr =
		snapshot->event_count ? &snapshot->events[0].attr.attr : NULL;
	bool own_clock = attr && attr->use_clockid;
	bool monotonic = own_clock && attr->clockid == CLOCK_MONOTONIC;
	uint64_t offset_ns = monotonic ? 0 : snapshot->monotonic_offset_ns;
	bool known = dump->in_ticks ? !own_clock && snapshot->conversion.has_zero &&
					      snapshot->conversion.mult
				    : offset_ns != UNKNOWN;

	for (struct jit_code *code = dump->codes; code != dump->codes + dump->count; code++)
		code->time = !known           ? 0
			     : dump->in_ticks ? ticks_to_ns(&snapshot->conversion, code->time)
					      : code->time + offset_ns;
	return known;
}

/* FILE is the dump as a mapped file. Returns NULL if it has no code. */
static struct jit_regions *read_dump(struct machine_state *machine, struct image *file)
{
	struct jitdump *dump = image_search_jitdump(file);
	struct jit_regions *jit;

	if (!dump)
		return NULL;
	jit = must_alloc(1, sizeof(*jit));
	jit->untimed = !convert_times(dump, machine->images.snapshot);
	jit->image = images_add(&machine->images, OBJECT_JIT_MAP, file->path);
	jit->image->dump = dump;
	jit->regions = must_alloc(dump->count, sizeof(*jit->regions));
	for (size_t i = 0; i < dump->count; i++) {
		const struct jit_code *code = &dump->codes[i];

		jit->regions[i] = (struct region){ .start = code->address,
						   .end = code->address + code->size,
						   .offset = code->image_address,
						   .since_ns = code->time,
						   .image = jit->image };
	}
	return jit;
}

static bool inherits(const struct address_space *space, const struct image *image)
{
	while ((space = space->parent))
		for (size_t i = 0; i < space->region_count; i++)
			if (space->regions[i].image == image)
				return true;
	return false;
}

static void read_space(struct machine_state *machine, struct address_space *space)
{
	for (size_t i = 0; i < space->region_count; i++) {
		struct image *image = space->regions[i].image;

		if (image->kind != OBJECT_FILE)
			continue;
		if (!space->runtime)
			space->runtime = jit_runtime_of(image->path);
		if (!is_jitdump_path(image->path) || inherits(space, image))
			continue;
		space->dump_file = image;
		/* Processes that were forked before the recording share their parent's dump. */
		if (!map_get(&machine->dumps, (uintptr_t)image) && !image->trouble) {
			struct jit_regions *jit = read_dump(machine, image);

			if (jit)
				map_put(&machine->dumps, (uintptr_t)image, jit);
		}
		space->jit = map_get(&machine->dumps, (uintptr_t)image);
	}
	/*
	 * The map names what the dump lacks. One image serves both, so that a function has one row
	 * whichever of them names it.
	 */
	for (size_t i = 0; i < space->region_count; i++) {
		struct region *region = &space->regions[i];

		if (region->image->kind != OBJECT_JIT_MAP)
			continue;
		region->image->runtime = space->runtime;
		if (space->jit && !space->jit->image->map)
			space->jit->image->map = region->image;
		if (space->jit && space->jit->image->map == region->image) {
			region->image = space->jit->image;
			region->offset = region->start;
		}
	}
}

void jit_regions_read(struct machine_state *machine)
{
	struct address_space *space;

	for (size_t at = 0; (space = map_next(&machine->spaces, &at));)
		for (; space; space = space->earlier)
			read_space(machine, space);
}

void jit_regions_free(void *jit)
{
	free(((struct jit_regions *)jit)->regions);
	free(jit);
}

const struct region *jit_regions_find(const struct address_space *space,
				      const struct region *mapped, uint64_t address, uint64_t time,
				      struct validity *validity)
{
	for (bool own = true; space; time = space->since_ns, space = space->parent, own = false) {
		const struct jit_regions *jit = space->jit;
		struct jit_match match;

		if (!jit)
			continue;
		match = jitdump_find(jit->image->dump, address, time);
		if (!match.code)
			continue;
		if (own)
			validity_narrow(validity, (struct validity){ match.since, match.until });
		/* A library may be loaded where JIT code once was. */
		if (mapped && mapped->image->kind != OBJECT_JIT_MAP && !jit->untimed &&
		    mapped->since_ns > match.code->time)
			return mapped;
		return &jit->regions[match.code - jit->image->dump->codes];
	}
	return mapped;
}
