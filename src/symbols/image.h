/*
 * An image is code that a snapshot refers to: an executable, a library, the kernel or JIT code. Its
 * files and symbols are loaded on first use.
 */
#ifndef SYMBOLS_IMAGE_H
#define SYMBOLS_IMAGE_H

#include <elfutils/libdw.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "base/snapshot.h"
#include "symbols/file_search.h"
#include "symbols/jit_names.h"
#include "symbols/jitdump.h"
#include "symbols/symbol_table.h"

/*
 * A function without a symbol has no name, but .eh_frame may give its bounds. All other code in an
 * image counts as one function, whose size is 0.
 */
struct function {
	char *name;          /* demangled, or NULL; untrusted text */
	struct image *image; /* its path is NULL for code that no record maps */
	uint64_t address;    /* in the image's own address space */
	uint64_t size;
	uint32_t id; /* counted from 0, so callers can use it as an index */
	bool cold;   /* a part that the compiler has split off another function */
	char *label; /* "postgres+0x2f1a40" if it has bounds but no name; otherwise NULL */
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
	char *label;              /* what function_label() returns for its code with no symbol */
	struct build_id build_id; /* as recorded */
	const struct snapshot_object *object; /* or NULL */
	bool is_uprobes;                      /* the kernel's page for out-of-line execution */
	struct images *images;
	struct image *same_name; /* the next image whose path has the same hash */

	/* For JIT code. Each may be NULL. */
	struct jitdump *dump;
	const struct image *map; /* with DUMP: the process's map, which names the rest */
	const struct jit_runtime *runtime;

	/* Set by image_open. */
	atomic_bool opened;
	struct elf_file file;
	struct elf_segments segments;
	char *trouble; /* why no file could be opened, or NULL */

	/* Set on first use, by the thread that consumes the decoded events. */
	bool symbols_read, debug_searched, dwarf_searched, frames_sought;
	struct symbol_table symbols;
	struct map functions; /* by address; for JIT code, by the hash of their names */
	struct map inlined;   /* inlined functions and named frames, by the hash of their names */
	struct function *nameless;
	struct elf_file debug, shared_debug;
	bool debug_from_ring; /* DEBUG has only the symbols that debug_symbols.h copies */
	Dwarf *dwarf, *shared_dwarf;
	const char *dwarf_trouble; /* why some of its DWARF cannot be read, or NULL */
	char *download_trouble;    /* why debuginfod gave no file, or NULL */
	Dwarf_CFI *frames;
	struct go_table *go_table; /* sought with FRAMES */
	struct map rules;          /* unwinding rules, by address */
};

struct images {
	const struct snapshot *snapshot;
	char *symfs;
	pthread_mutex_t lock;
	struct map by_name;
	struct map objects; /* the snapshot's objects, by the hash of their paths */
	struct image **all;
	size_t count;
	struct image *kernel;
	struct image *unmapped;
	bool has_uprobes;
	uint64_t kernel_anchor; /* the recorded address of ANCHOR_NAME, or 0 */
	char anchor_name[32];
	struct function **functions; /* by id */
	size_t function_count;
};

/*
 * The name to show for FUNCTION, or its label. Code outside any known function gets its file's name
 * in brackets, such as "[libc.so.6]", or "[unknown]" if it has no file. The text is valid as long
 * as the function.
 */
const char *function_label(const struct function *function);

/* Whether it is a single function, named or not, rather than the rest of an image's code. */
static inline bool function_is_known(const struct function *function)
{
	return function->name || function->label;
}

void images_init(struct images *images, const struct snapshot *snapshot, const char *symfs);
void images_free(struct images *images);

/*
 * Returns the image with this identity, and creates it if needed. No file is opened. INODE is 0 and
 * ID is empty if they are unknown.
 */
struct image *images_get(struct images *images, enum object_kind kind, const char *path,
			 uint64_t inode, const struct build_id *id);

/* Creates an image that images_get() will not return. */
struct image *images_add(struct images *images, enum object_kind kind, const char *path);

/*
 * Searches for the file on the first call. Returns false if no usable one was found. Thread-safe.
 */
bool image_open(struct image *image);

/* Converts a file offset to an address in the image. Returns OFFSET if the file is missing. */
uint64_t image_address(struct image *image, uint64_t offset);

/* Returns the code at ADDRESS and sets *SIZE to its length, or NULL if it is not available. */
const uint8_t *image_code(struct image *image, uint64_t address, size_t *size);

/* The calls below are not thread-safe. */

/* Returns the function that contains ADDRESS, or the one for the image's other code. Never NULL. */
const struct function *image_function(struct image *image, uint64_t address);

/*
 * A JIT compiles a function many times, and all copies are one function. Returns the bounds of the
 * copy at ADDRESS. Its size is 0 if ADDRESS is not in named JIT code.
 */
struct symbol image_jit_copy(struct image *image, uint64_t address);

/* Creates a function that has no symbol in the image. image_function() will not return it. */
const struct function *image_add_function(struct image *image, const char *name, uint64_t address,
					  uint64_t size);

/* Does the same for a frame that is not code, such as "[lock]", but only once for each NAME. */
const struct function *image_named_frame(struct image *image, const char *name);

/* Returns the function that represents all inlined copies of NAME. */
const struct function *image_inlined_function(struct image *image, const char *name);

/* Returns the DWARF data of the debug file, or else of the file itself, or NULL. */
Dwarf *image_dwarf(struct image *image);

#endif
