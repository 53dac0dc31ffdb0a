/*
 * A hash table from 64-bit keys to non-NULL pointers. Initialize it with { 0 }. It is not
 * thread-safe.
 */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
	struct map_slot {
		uint64_t key;
		void *value;
	} * slots;
	size_t capacity;
	size_t count;
};

/* Returns NULL if KEY is absent. */
void *map_get(const struct map *map, uint64_t key);

/* Both return the value that KEY had, or NULL. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);

/*
 * Iterates over the values. Start with *AT = 0, and call it until it returns NULL. The map must not
 * change meanwhile.
 */
void *map_next(const struct map *map, size_t *at);

/*
 * Removes the values for which KEEP returns false. KEEP must free those itself, and must not use
 * the map.
 */
void map_retain(struct map *map, bool (*keep)(void *context, void *value), void *context);

/* Calls RELEASE, unless it is NULL, on each value, and leaves the map empty. */
void map_free(struct map *map, void (*release)(void *));

#endif
