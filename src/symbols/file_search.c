#include "symbols/file_search.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/elf_tables.h"

void elf_file_close(struct elf_file *file)
{
	if (file->elf) {
		elf_end(file->elf);
		close(file->fd);
	}
	*file = (struct elf_file){ 0 };
}

int open_regular_file(const char *path, int flags, struct stat *status)
{
	int path_fd = open(path, O_PATH | O_CLOEXEC | flags), fd = -1;
	char link[64];

	if (path_fd >= 0 && fstat(path_fd, status) == 0 && S_ISREG(status->st_mode)) {
		text_format(link, sizeof(link), "/proc/self/fd/%d", path_fd);
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	}
	file_close(&path_fd);
	return fd;
}

/* Frees PATH. */
static int open_path(char *path)
{
	int fd = open_regular_file(path, 0, &(struct stat){ 0 });

	free(path);
	return fd;
}

/* Files in /proc report a size of 0, so this reads until the end of the file. */
char *read_text_file(char *path)
{
	int fd = open_path(path);
	struct bytes text = { 0 };
	ssize_t got = 1;

	if (fd < 0)
		return NULL;
	while (got > 0 && text.size < MAX_TEXT_BYTES) {
		got = read(fd, bytes_extend(&text, READ_BLOCK_SIZE), READ_BLOCK_SIZE);
		text.size -= READ_BLOCK_SIZE - (got > 0 ? (size_t)got : 0);
	}
	close(fd);
	bytes_add_zeros(&text, 1);
	return (char *)text.data;
}

struct build_id read_build_id_note(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t notes[4096];
	ssize_t got = fd < 0 ? 0 : read(fd, notes, sizeof(notes));

	file_close(&fd);
	return build_id_of_notes(notes, got > 0 ? (size_t)got : 0);
}

static bool matches_arch(Elf *elf, const char *arch)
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

/* .gnu_debuglink uses the same CRC-32 as xz. */
static uint32_t checksum_of(int fd)
{
	uint8_t *block = must_realloc(NULL, READ_BLOCK_SIZE, 1);
	uint32_t sum = 0;
	ssize_t got;

	for (off_t at = 0; (got = pread(fd, block, READ_BLOCK_SIZE, at)) > 0; at += got)
		sum = lzma_crc32(block, (size_t)got, sum);
	free(block);
	return sum;
}

bool file_search_try(struct file_search *search, int fd)
{
	struct elf_file *file = search->result;
	struct build_id found;

	if (fd < 0)
		return false;
	found = build_id_of_file(fd);
	*file = (struct elf_file){
		fd, .elf = elf_begin(fd, search->map ? ELF_C_READ_MMAP : ELF_C_READ, NULL)
	};
	if (!file->elf) {
		close(fd);
		return false;
	}
	if (search->map)
		file->bytes = (const uint8_t *)elf_rawfile(file->elf, &file->size);
	if ((file->bytes || !search->map) && (!search->needs_symbols || is_unstripped(file->elf)) &&
	    matches_arch(file->elf, search->arch) &&
	    (!search->build_id.size || build_id_equal(&found, &search->build_id)) &&
	    (!search->needs_checksum || checksum_of(fd) == search->checksum))
		return true;
	search->saw_mismatch = true;
	elf_file_close(file);
	return false;
}

/* A build ID proves nothing, because anyone can copy it into a file of their own. */
static bool is_trusted(const struct file_search *search, int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && !(status.st_mode & S_IWOTH) &&
	       (!status.st_uid || status.st_uid == geteuid() ||
		status.st_uid == search->binary_owner);
}

/* Frees PATH. */
static bool try_path(struct file_search *search, char *path)
{
	bool found = file_search_try(search, open_regular_file(path, 0, &(struct stat){ 0 }));

	if (found && search->check_owner && !is_trusted(search, search->result->fd)) {
		text_copy(search->untrusted, sizeof(search->untrusted), path);
		elf_file_close(search->result);
		found = false;
	}
	free(path);
	return found;
}

#define TRY_PATH(search, ...) try_path(search, must_format(__VA_ARGS__))

/* Tries PATH under --symfs, under the process's root, and as it is. Frees PATH. */
static bool try_roots(struct file_search *search, char *path)
{
	bool found = (search->symfs && TRY_PATH(search, "%s%s", search->symfs, path)) ||
		     (search->root && TRY_PATH(search, "%s%s", search->root, path)) ||
		     TRY_PATH(search, "%s", path);

	free(path);
	return found;
}

/* Tries the file NAME in the binary's folder under --symfs, and then directly in --symfs. */
static bool try_symfs(struct file_search *search, const char *name)
{
	const char *symfs = search->symfs, *path = search->path;
	int folder = (int)(basename(path) - path);

	return symfs && (TRY_PATH(search, "%s/%.*s%s", symfs, folder, path, name) ||
			 TRY_PATH(search, "%s/%s", symfs, name));
}

/* Tries the build-ID cache that perf record fills. */
static bool try_perf_cache(struct file_search *search, const char *name)
{
	struct build_id_text id = build_id_format(&search->build_id);
	const char *home = getenv("HOME");

	return home && search->build_id.size > 1 &&
	       TRY_PATH(search, "%s/.debug/.build-id/%.2s/%s/%s", home, id.text, id.text + 2, name);
}

bool file_search_binary(struct file_search *search, const char *cache_name)
{
	return try_symfs(search, basename(search->path)) ||
	       (search->path[0] == '/' && TRY_PATH(search, "%s", search->path)) ||
	       try_perf_cache(search, cache_name);
}

/* Tries the name in .gnu_debuglink, in the folders that GDB searches. */
static bool try_debuglink(struct file_search *search, Elf *binary)
{
	const char *link = binary ? dwelf_elf_gnu_debuglink(binary, &search->checksum) : NULL;
	const char *path = search->path;
	int folder = (int)(basename(path) - path);

	return link && folder &&
	       (try_symfs(search, link) ||
		try_roots(search, must_format("%.*s%s", folder, path, link)) ||
		try_roots(search, must_format("%.*s.debug/%s", folder, path, link)) ||
		try_roots(search, must_format("/usr/lib/debug%.*s%s", folder, path, link)));
}

/* The last step finds the unstripped build of a binary that was stripped for deployment. */
bool file_search_debug(struct file_search *search, const struct elf_file *binary)
{
	struct build_id_text id;
	struct stat status;

	if (binary->elf) {
		search->binary_owner = fstat(binary->fd, &status) == 0 ? status.st_uid : 0;
		search->build_id = build_id_of_file(binary->fd);
	}
	search->needs_symbols = true;
	search->needs_checksum = search->build_id.size <= 1;
	if (search->needs_checksum)
		return try_debuglink(search, binary->elf);
	id = build_id_format(&search->build_id);
	return try_roots(search, must_format("/usr/lib/debug/.build-id/%.2s/%s.debug", id.text,
					     id.text + 2)) ||
	       try_perf_cache(search, "debug") || try_debuglink(search, binary->elf) ||
	       try_symfs(search, basename(search->path));
}
