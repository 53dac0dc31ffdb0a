/* The code that a snapshot refers to: programs, libraries, the kernel and JIT maps. */
#ifndef SYMBOLS_IMAGE_H
#define SYMBOLS_IMAGE_H

#include <elfutils/libdw.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/snapshot.h"
#include "symbols/file_search.h"
#include "symbols/symbol_table.h"

/* All code of an image that has no symbol is one function, without a name. */
struct function {
	char *name;          /* demangled, or NULL; text from outside */
	struct image *image; /* its path is NULL for code that no record maps */
	uint64_t address;    /* as the image counts */
	uint64_t size;
	uint32_t id; /* counted from 0, for tables of the caller's */
	bool cold;   /* a part that the compiler has split off another function */
};

/* The layout of the [uprobes] page, which uprobes.h explains. */
enum {
	UPROBES_PAGE_SIZE = 4096,
	UPROBES_X86_SLOT_SIZE = 128,
	UPROBES_ARM64_SLOT_SIZE = 4,
};

struct image {
	enum object_kind kind;
	char *path;
	char *label; /* what function_label() returns for its code with no symbol */
	struct build_id build_id;             /* as recorded */
	const struct snapshot_object *object; /* or NULL */
	bool is_uprobes;                      /* the kernel's page for probed instructions */
	struct images *images;
	struct image *same_name; /* the next one with this path's hash */

	/* Set by image_open. */
	atomic_bool opened;
	struct elf_file file;
	struct elf_segments segments;
	char *trouble; /* why there is no file, or NULL */

	/* Set on first use, by the thread that takes the events. */
	bool symbols_read, debug_sought, dwarf_sought, frames_sought;
	struct symbol_table symbols;
	struct map functions; /* by their addresses */
	struct map inlined;   /* functions with no symbol, by the hash of their names */
	struct function *nameless;
	struct elf_file debug;
	Dwarf *dwarf;
	Dwarf_CFI *frames;
	struct map rules; /* for unwinding, by address */
};

struct images {
	const struct snapshot *snapshot;
	char *symfs;
	pthread_mutex_t lock;
	struct map by_name;
	struct map objects; /* the snapshot's, by the hash of their paths */
	struct image **all;
	size_t count;
	struct image *kernel;
	struct image *unmapped;
	bool has_uprobes;
	uint64_t kernel_anchor; /* where the recording saw ANCHOR_NAME, or 0 */
	char anchor_name[32];
	struct function **functions; /* by id */
	size_t function_count;
};

/*
 * The name to show for FUNCTION. Code with no symbol gets its file's name in brackets, such as
 * "[libc.so.6]", or "[unknown]" if it has no file. The text is valid as long as the function.
 */
const char *function_label(const struct function *function);

void images_init(struct images *images, const struct snapshot *snapshot, const char *symfs);
void images_free(struct images *images);

/* The one image for these facts. No file is touched. INODE is 0 and ID empty if unknown. */
struct image *images_get(struct images *images, enum object_kind kind, const char *path,
			 uint64_t inode, const struct build_id *id);

/* Looks for the file, once. False if none is fit for use. Any thread may call it. */
bool image_open(struct image *image);

/* The image's own address for an offset in its file. Without the file it is the offset. */
uint64_t image_address(struct image *image, uint64_t offset);

/* The code at ADDRESS, and in *SIZE how much follows. NULL if it is not to be had. */
const uint8_t *image_code(struct image *image, uint64_t address, size_t *size);

/* The rest is for one thread only. */

/* Never NULL. */
const struct function *image_function(struct image *image, uint64_t address);

/* Makes a function that the image's symbols do not have. image_function will not find it. */
const struct function *image_add_function(struct image *image, const char *name, uint64_t address,
					  uint64_t size);

/* The function of this name that exists only inlined into others. */
const struct function *image_inlined_function(struct image *image, const char *name);

/* From the file or its separate debug file. NULL if there is none. */
Dwarf *image_dwarf(struct image *image);

#endif
