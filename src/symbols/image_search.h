/* Finding an image's files: in the ring first, then under --symfs, then on this system. */
#ifndef SYMBOLS_IMAGE_SEARCH_H
#define SYMBOLS_IMAGE_SEARCH_H

#include "symbols/image.h"

/* Sets the image's file, or else its trouble. A file with another build ID is never taken. */
void image_search_file(struct image *image);

/* Sets the separate debug file, if there is one, of an image that has its file. */
void image_search_debug(struct image *image);

/* The kernel's kallsyms, or a JIT's map, terminated. NULL if there is none; the caller frees it. */
char *image_search_text(const struct image *image);

#endif
