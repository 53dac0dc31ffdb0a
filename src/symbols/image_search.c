#include "symbols/image_search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/download.h"

/*
 * Copies CONTENTS into a memfd, because libelf and libipt both need a file. Returns -1 on failure.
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

static bool try_download(struct image *image, struct file_search *search, enum download_kind kind)
{
	return file_search_try(search, download_file(kind, &search->build_id, image->path,
						     &image->download_trouble));
}

static bool try_binary(struct image *image, struct file_search *search)
{
	return (image->object && file_search_try(search, unpack(&image->object->contents))) ||
	       file_search_binary(search, image->kind == OBJECT_VDSO ? "vdso" : "elf") ||
	       try_download(image, search, DOWNLOAD_BINARY);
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
	else if (!try_binary(image, &search))
		image->trouble = must_strdup(
			search.saw_mismatch ? "the file that was found is from a different build"
					    : "the file was not found");
}

void image_search_debug_file(struct image *image)
{
	struct file_search search = { &image->debug, image->path, image->images->symfs,
				      .build_id = image->build_id, .map = true };

	if (!file_search_debug(&search, &image->file) &&
	    !elf_find_section(image->file.elf, ".debug_info") &&
	    !try_download(image, &search, DOWNLOAD_DEBUG_FILE) && image->object) {
		search.needs_checksum = false;
		image->debug_from_ring = file_search_try(&search, unpack(&image->object->symbols));
	}
}

void image_search_shared_dwarf(struct image *image, const struct build_id *id)
{
	struct file_search search = { &image->shared_debug, image->path, image->images->symfs,
				      .build_id = *id, .map = true };

	/*
	 * Such a file may have only strings, which file_search_debug() takes for a stripped file.
	 */
	if (!file_search_debug(&search, &(struct elf_file){ 0 })) {
		search.needs_symbols = false;
		try_download(image, &search, DOWNLOAD_SHARED_DWARF);
	}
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
	bool is_local = image->object && image->object->is_local;
	char *text = is_local ? NULL : stored_text(image->object);
	struct utsname here;

	if (!text && image->images->symfs)
		text = read_text_file(must_format("%s%s", image->images->symfs, path));
	if (!text && image->images->symfs)
		text = read_text_file(must_format("%s/%s", image->images->symfs, basename(path)));
	if (!text && is_local)
		text = stored_text(image->object);
	if (text || uname(&here) != 0 || (recorded_on && strcmp(recorded_on, here.nodename) != 0))
		return text;
	return image->kind == OBJECT_KERNEL ? running_kallsyms(image)
					    : read_text_file(must_strdup(path));
}

/* Frees PATH. Returns an empty extent if there is no such file. */
static struct extent open_extent(char *path, uint64_t inode)
{
	struct stat status;
	int fd = open_regular_file(path, 0, &status);

	free(path);
	if (fd >= 0 && (!status.st_size || (inode && inode != status.st_ino)))
		file_close(&fd);
	return fd < 0 ? (struct extent){ 0 } : extent_adopt_file(fd, (uint64_t)status.st_size);
}

static const struct snapshot_object *find_piece(const struct image *file, size_t number)
{
	const struct snapshot *snapshot = file->images->snapshot;
	char *path = must_format(JITDUMP_PIECE_PATH, file->path, number);
	const struct snapshot_object *found = NULL;

	for (size_t i = 0; i < snapshot->object_count && !found; i++)
		if (snapshot->objects[i].inode == file->object->inode &&
		    snapshot->objects[i].path && strcmp(snapshot->objects[i].path, path) == 0)
			found = &snapshot->objects[i];
	free(path);
	return found;
}

/* Joins the stored pieces, up to the first that is short or that the ring had no room for. */
static struct extent join_pieces(const struct image *file)
{
	struct extent *parts = NULL;
	size_t count = 0;

	for (const struct snapshot_object *piece = file->object; piece && piece->contents.size;
	     piece = piece->contents.size == JITDUMP_PIECE_BYTES ? find_piece(file, count) : NULL)
		*ARRAY_ADD(parts, count) = extent_slice(&piece->contents, 0, UNKNOWN);
	return extent_join(parts, count);
}

static struct extent find_jitdump(const struct image *file)
{
	const char *recorded_on = file->images->snapshot->machine.hostname;
	const char *symfs = file->images->symfs;
	struct extent found = { 0 };
	struct utsname here;

	if (file->object && file->object->contents.size)
		return join_pieces(file);
	if (symfs)
		found = open_extent(must_format("%s%s", symfs, file->path), 0);
	if (symfs && !found.size)
		found = open_extent(must_format("%s/%s", symfs, basename(file->path)), 0);
	if (found.size || uname(&here) != 0 ||
	    (recorded_on && strcmp(recorded_on, here.nodename) != 0))
		return found;
	return open_extent(must_strdup(file->path), file->object ? file->object->inode : 0);
}

struct jitdump *image_search_jitdump(struct image *file)
{
	struct extent contents = find_jitdump(file);
	size_t size = min_u64(contents.size, MAX_TEXT_BYTES);
	uint8_t *bytes = must_alloc(size + 1, 1);
	struct jitdump *dump = NULL;
	struct error err;

	if (size && extent_read(&contents, 0, bytes, size, &err))
		dump = jitdump_parse(bytes, size);
	else
		free(bytes);
	extent_release(&contents);
	if (!dump)
		file->trouble = must_strdup(size ? "it cannot be read as a jitdump of version 1"
						 : "the jitdump is empty or was not found");
	file->opened = true; /* it is not an ELF file, so image_open() need not search */
	return dump;
}
