/* The addresses and build IDs of the running kernel and its modules. */
#ifndef CAPTURE_SYSTEM_KERNEL_IMAGE_H
#define CAPTURE_SYSTEM_KERNEL_IMAGE_H

#include <stddef.h>
#include <stdint.h>

#include "base/build_id.h"

struct kernel_image {
	struct kernel_part {
		char name[80];
		uint64_t start;
		uint64_t size;
		struct build_id build_id;
	} * parts; /* the kernel comes first; empty if it hides its addresses */
	size_t count;
	char symbol[16]; /* the symbol at the start: _text or _stext */
};

/* The caller frees IMAGE->parts. */
void kernel_image_read(struct kernel_image *image);

#endif
