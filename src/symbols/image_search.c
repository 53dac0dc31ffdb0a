#include "symbols/image_search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

/* Copies CONTENTS into a memfd, because libelf and libipt both need a file. Returns -1 on failure.
 */
static int unpack(const struct extent *contents)
{
	int fd = contents->size ? memfd_create("auxtop-image", MFD_CLOEXEC) : -1;
	uint8_t *block = must_realloc(NULL, READ_BLOCK_SIZE, 1);
	struct error ignored;

	for (uint64_t at = 0; fd >= 0 && at < contents->size; at += READ_BLOCK_SIZE) {
		size_t size = min_u64(contents->size - at, READ_BLOCK_SIZE);

		if (!extent_read(contents, at, block, size, &ignored) ||
		    !file_write_all(fd, block, size))
			file_close(&fd);
	}
	free(block);
	return fd;
}

void image_search_file(struct image *image)
{
	struct file_search search = { &image->file,         image->path,
				      image->images->symfs, image->images->snapshot->machine.arch,
				      image->build_id,      .map = true };
	const struct snapshot_object *object = image->object;

	if (image->kind == OBJECT_KERNEL) {
		search.build_id.size = 0; /* a copy of /proc/kcore has no build ID */
		if (object && file_search_try(&search, unpack(&object->text)))
			return;
	}
	if (image->kind != OBJECT_FILE && image->kind != OBJECT_VDSO)
		image->trouble = must_strdup("its code was not recorded");
	else if (!(object && file_search_try(&search, unpack(&object->contents))) &&
		 !file_search_binary(&search, image->kind == OBJECT_VDSO ? "vdso" : "elf"))
		image->trouble = must_strdup(
			search.saw_mismatch ? "the file that was found is from a different build"
					    : "the file was not found");
}

static char *stored_text(const struct snapshot_object *object)
{
	size_t size = object ? min_u64(object->contents.size, MAX_TEXT_BYTES) : 0;
	char *text = size ? must_alloc(size + 1, 1) : NULL;
	struct error ignored;

	if (text && extent_read(&object->contents, 0, text, size, &ignored))
		return text;
	free(text);
	return NULL;
}

/* KASLR moves the kernel at each boot, so the recorded address of a symbol must match too. */
static char *running_kallsyms(const struct image *kernel)
{
	const struct images *images = kernel->images;
	struct build_id running = read_build_id_note("/sys/kernel/notes");
	char *text, line[64];

	if (kernel->build_id.size && !build_id_equal(&running, &kernel->build_id))
		return NULL;
	text = read_text_file(must_strdup("/proc/kallsyms"));
	text_format(line, sizeof(line), "%016" PRIx64 " T %s\n", images->kernel_anchor,
		    images->anchor_name);
	if (text && images->kernel_anchor && strstr(text, line))
		return text;
	free(text);
	return NULL;
}

char *image_search_text(const struct image *image)
{
	const char *recorded_on = image->images->snapshot->machine.hostname;
	const char *path = image->kind == OBJECT_KERNEL ? "/proc/kallsyms" : image->path;
	char *text = stored_text(image->object);
	struct utsname here;

	if (!text && image->images->symfs)
		text = read_text_file(must_format("%s%s", image->images->symfs, path));
	if (!text && image->images->symfs)
		text = read_text_file(must_format("%s/%s", image->images->symfs, basename(path)));
	if (text || uname(&here) != 0 || (recorded_on && strcmp(recorded_on, here.nodename) != 0))
		return text;
	return image->kind == OBJECT_KERNEL ? running_kallsyms(image)
					    : read_text_file(must_strdup(path));
}
