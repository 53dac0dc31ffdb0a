/* Finds an image's files: first in the snapshot, then under --symfs, then on this system. */
#ifndef SYMBOLS_IMAGE_SEARCH_H
#define SYMBOLS_IMAGE_SEARCH_H

#include "symbols/image.h"

/* Opens image->file, or sets image->trouble. A file with a different build ID is never used. */
void image_search_file(struct image *image);

/* Opens image->debug if it can. The last resort is the ring's copy, which has only the symbols. */
void image_search_debug_file(struct image *image);

/* Opens image->shared_debug if it can: the file with ID, to which dwz has moved common DWARF. */
void image_search_shared_dwarf(struct image *image, const struct build_id *id);

/* Returns the text of kallsyms or of the JIT map, or NULL. The caller frees it. */
char *image_search_text(const struct image *image);

/* Reads the jitdump that FILE stands for. Returns NULL, and sets FILE's trouble, if it cannot. */
struct jitdump *image_search_jitdump(struct image *file);

#endif
