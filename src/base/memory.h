/*
 * Allocation for bookkeeping. These end the program when memory runs out, so anything whose size
 * comes from a user or a file is checked against a limit first, or uses malloc and handles NULL.
 */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>

#include "base/error.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. */
NEVER_NULL void *must_alloc(size_t count, size_t size);
NEVER_NULL void *must_realloc(void *block, size_t count, size_t size);
NEVER_NULL void *must_copy(const void *block, size_t count, size_t size);
NEVER_NULL char *must_strdup(const char *text);
NEVER_NULL char *must_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* Makes room for item COUNT in an array that only this call has grown, and zeroes that item. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t size);

/* Adds a zeroed item to ITEMS, counts it, and yields a pointer to it. Release ITEMS with free. */
#define ARRAY_ADD(items, count)                                                                    \
	((items) = array_grow((items), (count), sizeof(__typeof__(*(items)))), &(items)[(count)++])

#endif
