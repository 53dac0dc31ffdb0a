/* A hash table with open addressing and linear probing. */
#include "base/map.h"

#include <stdlib.h>

#include "base/memory.h"

static size_t home(const struct map *map, uint64_t key)
{
	key = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return (key ^ key >> 29) & (map->capacity - 1);
}

/* Returns the slot that holds KEY, or the empty slot where it belongs. */
static struct map_slot *find(const struct map *map, uint64_t key)
{
	size_t at = home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? find(map, key)->value : NULL;
}

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->slots = must_alloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].value)
			*find(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

void *map_put(struct map *map, uint64_t key, void *value)
{
	struct map_slot *slot;
	void *old;

	if (2 * map->count >= map->capacity)
		grow(map);
	slot = find(map, key);
	old = slot->value;
	map->count += !old;
	*slot = (struct map_slot){ key, value };
	return old;
}

void *map_remove(struct map *map, uint64_t key)
{
	void *old = map_get(map, key);
	size_t mask = map->capacity - 1;
	size_t hole;

	if (!old)
		return NULL;
	/* Move entries that were probed past the hole into it, so that no lookup stops early. */
	hole = (size_t)(find(map, key) - map->slots);
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return old;
}

void *map_next(const struct map *map, size_t *at)
{
	while (*at < map->capacity) {
		void *value = map->slots[(*at)++].value;

		if (value)
			return value;
	}
	return NULL;
}

/* Building a new table also gives back the memory of one that has shrunk. */
void map_retain(struct map *map, bool (*keep)(void *context, void *value), void *context)
{
	struct map kept = { 0 };

	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value && keep(context, map->slots[i].value))
			map_put(&kept, map->slots[i].key, map->slots[i].value);
	free(map->slots);
	*map = kept;
}

void map_free(struct map *map, void (*release)(void *))
{
	for (size_t i = 0; release && i < map->capacity; i++)
		if (map->slots[i].value)
			release(map->slots[i].value);
	free(map->slots);
	*map = (struct map){ 0 };
}
