/*
 * The search for binaries and their separate debug files. Triggers, address filters and decoders
 * all use it. To add a source of debug files, add a step to file_search_debug().
 */
#ifndef SYMBOLS_FILE_SEARCH_H
#define SYMBOLS_FILE_SEARCH_H

#include <libelf.h>
#include <sys/stat.h>

#include "base/build_id.h"

#define READ_BLOCK_SIZE (256 << 10)
#define MAX_TEXT_BYTES (512 << 20)

struct elf_file {
	int fd;
	Elf *elf;             /* NULL if no file is open */
	const uint8_t *bytes; /* the whole file, if it is mapped */
	size_t size;
};

void elf_file_close(struct elf_file *file);

struct file_search {
	struct elf_file *result;
	const char *path;         /* the path at which the process mapped the binary */
	const char *symfs;        /* the folder given with --symfs, or NULL */
	const char *arch;         /* as uname reports it; NULL accepts any architecture */
	struct build_id build_id; /* if it is empty, any build is accepted */
	bool map;                 /* use mmap, which raises SIGBUS if the file is truncated later */
	bool needs_symbols;       /* reject stripped files */
	bool saw_mismatch;        /* set when a file was found but rejected */
	const char *root; /* the process's root folder if it may differ from ours, or NULL */
	/*
	 * Accept only a debug file of root, this user or the binary's owner that not everyone can
	 * write.
	 */
	bool check_owner;
	uid_t binary_owner;
	bool needs_checksum; /* without a build ID, CHECKSUM (.gnu_debuglink) identifies a file */
	uint32_t checksum;
	char untrusted[256]; /* set to the path of a matching file that failed that check */
};

/* The three searches return whether they found a matching file and opened it as the result. */

/* Tries one file. Takes ownership of FD, which may be -1. */
bool file_search_try(struct file_search *search, int fd);

/* Looks under --symfs, at the path itself, and for CACHE_NAME in perf's build-ID cache. */
bool file_search_binary(struct file_search *search, const char *cache_name);

/*
 * Looks for the debug file of BINARY. It must have the same build ID, or the checksum in
 * .gnu_debuglink if there is no ID. If BINARY is not open, it searches by the search's own ID.
 */
bool file_search_debug(struct file_search *search, const struct elf_file *binary);

/*
 * Opens PATH for reading and fills in STATUS. FLAGS may be O_NOFOLLOW. Returns -1 for anything but
 * a regular file, without opening it: the path is untrusted, and opening a device can do harm.
 */
int open_regular_file(const char *path, int flags, struct stat *status);

/*
 * Returns the NUL-terminated text of a regular file, or NULL. Frees PATH; the caller frees the
 * text.
 */
char *read_text_file(char *path);

/* Reads the build ID from a file of ELF notes in sysfs. The ID is empty if that fails. */
struct build_id read_build_id_note(const char *path);

#endif
