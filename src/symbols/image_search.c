#include "symbols/image_search.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

enum {
	BLOCK_SIZE = 256 << 10,
	MAX_TEXT_BYTES = 512 << 20,
};

void elf_file_close(struct elf_file *file)
{
	if (file->elf) {
		elf_end(file->elf);
		close(file->fd);
	}
	*file = (struct elf_file){ 0 };
}

/* Takes over PATH. It comes from the recording, so a device or a pipe must not even be opened. */
static int open_regular(char *path)
{
	struct stat status;
	int fd = -1;

	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	free(path);
	return fd;
}

/* libelf and libipt both want a file. */
static int unpack(const struct extent *contents)
{
	int fd = contents->size ? memfd_create("auxtop-image", MFD_CLOEXEC) : -1;
	uint8_t *block = must_realloc(NULL, BLOCK_SIZE, 1);
	struct error ignored;

	for (uint64_t at = 0; fd >= 0 && at < contents->size; at += BLOCK_SIZE) {
		size_t size = min_u64(contents->size - at, BLOCK_SIZE);

		if (!extent_read(contents, at, block, size, &ignored) ||
		    !file_write_all(fd, block, size))
			file_close(&fd);
	}
	free(block);
	return fd;
}

static bool suits_machine(Elf *elf, const char *arch)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return false;
	if (arch && strcmp(arch, "x86_64") == 0)
		return header.e_machine == EM_X86_64 || header.e_machine == EM_386;
	if (arch && strcmp(arch, "aarch64") == 0)
		return header.e_machine == EM_AARCH64 || header.e_machine == EM_ARM;
	return true;
}

static bool is_unstripped(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);)
		if (header.sh_type == SHT_SYMTAB || strstr(elf_section_name(elf, at), "debug_info"))
			return true;
	return false;
}

struct file_search {
	const struct image *image;
	struct build_id wanted;
	struct elf_file *file;
	bool saw_another;
	bool needs_symbols;
};

/* Takes over FD, which may be -1. */
static bool try_file(struct file_search *search, int fd)
{
	struct elf_file *file = search->file;
	struct build_id found;

	if (fd < 0)
		return false;
	found = build_id_of_file(fd);
	*file = (struct elf_file){ fd, elf_begin(fd, ELF_C_READ_MMAP, NULL), NULL, 0 };
	if (!file->elf) {
		close(fd);
		return false;
	}
	file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size);
	if (file->bytes && (!search->needs_symbols || is_unstripped(file->elf)) &&
	    suits_machine(file->elf, search->image->images->snapshot->machine.arch) &&
	    (!search->wanted.size || build_id_equal(&found, &search->wanted)))
		return true;
	search->saw_another = true;
	elf_file_close(file);
	return false;
}

/* Tries PATH, which it takes over, under --symfs and then as it is. */
static bool try_roots(struct file_search *search, char *path)
{
	const char *symfs = search->image->images->symfs;
	bool found = (symfs && try_file(search, open_regular(must_format("%s%s", symfs, path)))) ||
		     try_file(search, open_regular(must_strdup(path)));

	free(path);
	return found;
}

/* Tries the file NAME in the folder of the image's path under --symfs, and then in that itself. */
static bool try_symfs(struct file_search *search, const char *name)
{
	const char *symfs = search->image->images->symfs, *path = search->image->path;

	return symfs && (try_file(search, open_regular(must_format("%s/%.*s%s", symfs,
								   (int)(basename(path) - path),
								   path, name))) ||
			 try_file(search, open_regular(must_format("%s/%s", symfs, name))));
}

/* Where perf record keeps its copies. */
static bool try_perf_cache(struct file_search *search, const char *leaf)
{
	struct build_id_text id = build_id_format(&search->wanted);
	const char *home = getenv("HOME");

	return home && search->wanted.size > 1 &&
	       try_file(search, open_regular(must_format("%s/.debug/.build-id/%.2s/%s/%s", home,
							 id.text, id.text + 2, leaf)));
}

void image_search_file(struct image *image)
{
	struct file_search search = { image, image->build_id, &image->file, false, false };
	const struct snapshot_object *object = image->object;

	if (image->kind == OBJECT_KERNEL) {
		search.wanted.size = 0; /* a core file has none */
		if (!object || !try_file(&search, unpack(&object->text)))
			image->trouble = must_strdup("its code was not recorded");
		return;
	}
	if (image->kind != OBJECT_FILE && image->kind != OBJECT_VDSO) {
		image->trouble = must_strdup("its code was not recorded");
		return;
	}
	if ((object && try_file(&search, unpack(&object->contents))) ||
	    try_symfs(&search, basename(image->path)) ||
	    (image->path[0] == '/' && try_file(&search, open_regular(must_strdup(image->path)))) ||
	    try_perf_cache(&search, image->kind == OBJECT_VDSO ? "vdso" : "elf"))
		return;
	image->trouble = must_strdup(search.saw_another ? "the file here is another build"
							: "the file was not found");
}

/* Only a build ID shows that a debug file belongs to the code. */
void image_search_debug(struct image *image)
{
	struct file_search search = { image, build_id_of_file(image->file.fd), &image->debug,
				      .needs_symbols = true };
	struct build_id_text id = build_id_format(&search.wanted);
	int folder = (int)(basename(image->path) - image->path);
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(image->file.elf, &checksum);

	if (search.wanted.size < 2 ||
	    try_roots(&search, must_format("/usr/lib/debug/.build-id/%.2s/%s.debug", id.text,
					   id.text + 2)) ||
	    try_perf_cache(&search, "debug"))
		return;
	if (link && folder &&
	    (try_symfs(&search, link) ||
	     try_roots(&search, must_format("%.*s%s", folder, image->path, link)) ||
	     try_roots(&search, must_format("%.*s.debug/%s", folder, image->path, link)) ||
	     try_roots(&search, must_format("/usr/lib/debug%.*s%s", folder, image->path, link))))
		return;
	/* What ran was stripped, and the user has the file as it was built. */
	try_symfs(&search, basename(image->path));
}

/* Files in /proc do not know their size. */
char *read_text_file(char *path)
{
	int fd = open_regular(path);
	struct bytes text = { 0 };
	ssize_t got = 1;

	if (fd < 0)
		return NULL;
	while (got > 0 && text.size < MAX_TEXT_BYTES) {
		got = read(fd, bytes_extend(&text, BLOCK_SIZE), BLOCK_SIZE);
		text.size -= BLOCK_SIZE - (got > 0 ? (size_t)got : 0);
	}
	close(fd);
	bytes_add_zeros(&text, 1);
	return (char *)text.data;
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

static bool runs_this_kernel(const struct image *kernel)
{
	int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[4096];
	ssize_t got = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	struct build_id running = build_id_of_notes(notes, got > 0 ? (size_t)got : 0);

	file_close(&fd);
	return !kernel->build_id.size || build_id_equal(&running, &kernel->build_id);
}

/* Each boot puts the kernel somewhere else. */
static char *running_kallsyms(const struct image *kernel)
{
	char *text =
		runs_this_kernel(kernel) ? read_text_file(must_strdup("/proc/kallsyms")) : NULL;
	char *line =
		must_format("%016llx T %s\n", (unsigned long long)kernel->images->kernel_anchor,
			    kernel->images->anchor_name);
	bool same = text && kernel->images->kernel_anchor && strstr(text, line);

	free(line);
	if (same)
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
