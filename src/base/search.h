/* Binary search for an insertion point. bsearch() can only find an equal item. */
#ifndef BASE_SEARCH_H
#define BASE_SEARCH_H

#include <stddef.h>

/* Returns the index of the first item that is not less than KEY, or COUNT if there is none. */
static inline size_t lower_bound(const void *key, const void *items, size_t count, size_t size,
				 int (*compare)(const void *, const void *))
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (compare((const char *)items + middle * size, key) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

#endif
