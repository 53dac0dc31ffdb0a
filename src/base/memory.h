/*
 * Allocators for small structures. They abort when memory runs out. A size that comes from a user
 * or a file must therefore be checked against a limit first, or be allocated with malloc().
 */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stddef.h>

#include "base/error.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Only must_alloc() zeroes the memory. */
NEVER_NULL void *must_alloc(size_t count, size_t size);
NEVER_NULL void *must_realloc(void *block, size_t count, size_t size);
NEVER_NULL void *must_copy(const void *block, size_t count, size_t size);
NEVER_NULL char *must_strdup(const char *text);
NEVER_NULL char *must_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* Makes room for item number COUNT and zeroes it. ITEMS must be NULL or come from this call. */
NEVER_NULL void *array_grow(void *items, size_t count, size_t size);

/*
 * Appends a zeroed item to ITEMS, increments COUNT, and evaluates to a pointer to the item. Release
 * ITEMS with free().
 */
#define ARRAY_ADD(items, count)                                                                    \
	((items) = array_grow((items), (count), sizeof(__typeof__(*(items)))), &(items)[(count)++])

#endif
