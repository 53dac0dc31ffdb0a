/* Quota accounting and eviction. */
#include "store/ring/retention.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum {
	CACHE_SHARE = 4,                 /* binaries may use a quarter of the quota */
	CACHE_OVERHEAD = 5 * BLOCK_SIZE, /* the cache's top folders, and the receipt folder */
};

uint64_t retention_share(uint64_t quota)
{
	return sub_sat(quota / CACHE_SHARE, CACHE_OVERHEAD);
}

static bool is_protected(const struct listed *item)
{
	return item->pinned || item->kept_by;
}

static bool must_stay(const struct binary *binary)
{
	return binary->stored && binary->pinned;
}

static uint64_t item_bytes(const struct listed *item)
{
	return round_up(item->file_bytes, BLOCK_SIZE) + (item->pinned ? BLOCK_SIZE : 0) +
	       (item->note ? BLOCK_SIZE : 0);
}

void retention_add_refs(struct buildid_cache *cache, uint64_t id, const struct dso_ref *dso_refs,
			size_t count, bool pinned)
{
	for (size_t i = 0; i < count; i++) {
		struct binary *binary = map_get(&cache->binaries, dso_refs[i].tag);

		if (!binary)
			continue;
		binary->ref_count++;
		binary->uses += min_u64(dso_refs[i].uses, UNKNOWN - binary->uses);
		binary->newest = id;
		binary->pinned |= pinned;
	}
}

struct quota_usage retention_measure(const struct listing *listing, struct buildid_cache *cache)
{
	struct quota_usage usage = { .overhead = 2 * (uint64_t)BLOCK_SIZE };
	uint64_t cached = 0, pinned = 0;
	struct binary *binary;
	struct stat status;

	if (fstat(listing->folder.fd, &status) == 0 && status.st_size > BLOCK_SIZE)
		usage.overhead = BLOCK_SIZE + round_up((uint64_t)status.st_size, BLOCK_SIZE);
	usage.bytes = usage.overhead;
	for (size_t at = 0; (binary = map_next(&cache->binaries, &at));) {
		binary->ref_count = binary->uses = binary->newest = 0;
		binary->pinned = false;
	}
	for (size_t i = 0; i < listing->count; i++) {
		const struct listed *item = listing->items[i];

		usage.bytes += item_bytes(item);
		usage.counted += item->pinned || !item->kept_by;
		usage.pinned += item->pinned;
		usage.pinned_bytes += is_protected(item) ? item_bytes(item) : 0;
		retention_add_refs(cache, item->id, item->summary_section.dso_refs,
				   item->summary_section.dso_ref_count, is_protected(item));
	}
	for (size_t at = 0; (binary = map_next(&cache->binaries, &at));) {
		cached += binary->stored ? binary->bytes : 0;
		pinned += must_stay(binary) ? binary->bytes : 0;
	}
	usage.bytes += cached ? cached + CACHE_OVERHEAD : 0;
	usage.pinned_binaries = pinned ? pinned + CACHE_OVERHEAD : 0;
	return usage;
}

static int compare_priority(const void *left, const void *right)
{
	const struct binary *a = *(struct binary *const *)left, *b = *(struct binary *const *)right;

	if (must_stay(a) != must_stay(b))
		return must_stay(a) ? -1 : 1;
	if (a->uses != b->uses)
		return compare_u64(b->uses, a->uses);
	if (a->newest != b->newest)
		return compare_u64(b->newest, a->newest);
	return a->stored != b->stored ? b->stored - a->stored : compare_u64(a->bytes, b->bytes);
}

void retention_choose(struct buildid_cache *cache, const struct quota_usage *usage, uint64_t quota,
		      uint64_t new_bytes)
{
	struct binary **ranked = must_alloc(cache->binaries.count, sizeof(void *)), *binary;
	uint64_t taken = usage->overhead + usage->pinned_bytes + round_up(new_bytes, BLOCK_SIZE);
	uint64_t room = min_u64(retention_share(quota), sub_sat(quota, taken + CACHE_OVERHEAD));
	size_t count = 0;

	for (size_t at = 0; (binary = map_next(&cache->binaries, &at));) {
		binary->chosen = false;
		if (binary->stored || binary->available)
			ranked[count++] = binary;
	}
	qsort(ranked, count, sizeof(void *), compare_priority);
	for (size_t i = 0; i < count; i++) {
		ranked[i]->chosen = must_stay(ranked[i]) || ranked[i]->bytes <= room;
		if (ranked[i]->chosen)
			room = sub_sat(room, ranked[i]->bytes);
	}
	free(ranked);
}

/* A snapshot that could not be read, or is of a newer format, may need any binary. */
static bool refs_are_known(const struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		if (!listing->items[i]->has_summary)
			return false;
	return true;
}

/* Also removes the entries that are neither stored nor needed, so that the table stays small. */
static void drop_unneeded(struct buildid_cache *cache, bool stored_too)
{
	struct buildid_cache unneeded = { .folder = cache->folder };
	struct binary *binary;

	for (size_t at = 0; (binary = map_next(&cache->binaries, &at));)
		if (!binary->ref_count && (!binary->stored || stored_too))
			map_put(&unneeded.binaries, binary_tag(binary->key), binary);
	for (size_t at = 0; (binary = map_next(&unneeded.binaries, &at));) {
		buildid_cache_drop(cache, binary);
		map_remove(&cache->binaries, binary_tag(binary->key));
	}
	buildid_cache_free(&unneeded);
}

void retention_sweep(const struct listing *listing, struct buildid_cache *cache)
{
	retention_measure(listing, cache);
	drop_unneeded(cache, refs_are_known(listing));
}

bool retention_remove(const struct folder *folder, uint64_t id, struct error *err)
{
	struct entry_name name = folder_name(id, SNAPSHOT_SUFFIX);

	if (unlinkat(folder->fd, name.text, 0) != 0 && errno != ENOENT)
		return fail_errno(err, errno, "cannot remove %s/%s", folder->path, name.text);
	unlinkat(folder->fd, folder_name(id, NOTE_SUFFIX).text, 0);
	return true;
}

/* Returns the bytes that removing ITEM frees, including binaries that no other snapshot needs. */
static uint64_t release(struct buildid_cache *cache, const struct listed *item, bool sweeping)
{
	uint64_t freed = item_bytes(item);

	for (size_t i = 0; i < item->summary_section.dso_ref_count; i++) {
		struct binary *binary =
			map_get(&cache->binaries, item->summary_section.dso_refs[i].tag);

		if (binary && !--binary->ref_count && binary->stored && sweeping)
			freed += binary->bytes;
	}
	return freed;
}

/* Returns 0 if call_ns is UNKNOWN, so that snapshots without a call are evicted first. */
static uint64_t call_rank(const struct listed *item)
{
	return item->summary_section.summary.call_ns + 1;
}

static int compare_calls(const void *left, const void *right)
{
	const struct listed *a = *(struct listed *const *)left, *b = *(struct listed *const *)right;

	return call_rank(a) != call_rank(b) ? compare_u64(call_rank(a), call_rank(b))
					    : compare_u64(a->id, b->id);
}

/* Returns the evictable snapshots among the oldest COUNT, in eviction order and ended by NULL. */
static struct listed **eviction_order(const struct listing *listing, size_t count, bool keep_worst)
{
	struct listed **order = must_alloc(count + 1, sizeof(void *));
	size_t length = 0;

	for (size_t i = 0; i < count; i++)
		if (!is_protected(listing->items[i]))
			order[length++] = listing->items[i];
	if (keep_worst)
		qsort(order, length, sizeof(void *), compare_calls);
	return order;
}

static bool is_within(const struct quota_usage *usage, const struct ring_limits *limits)
{
	return usage->bytes <= limits->bytes && (!limits->count || usage->counted <= limits->count);
}

bool retention_admits(const struct listing *listing, struct buildid_cache *cache,
		      struct quota_usage usage, const struct ring_limits *limits,
		      uint64_t new_bytes, uint64_t call_ns)
{
	struct listed **order = eviction_order(listing, listing->count, true), **next = order;
	const struct binary *binary;
	bool admitted;

	usage.counted++;
	usage.bytes += round_up(new_bytes, BLOCK_SIZE);
	for (size_t at = 0; (binary = map_next(&cache->binaries, &at));)
		usage.bytes += binary->chosen && !binary->stored ? binary->bytes : 0;
	for (; *next && call_rank(*next) <= call_ns + 1 && !is_within(&usage, limits); next++) {
		usage.counted--;
		usage.bytes -= release(cache, *next, true);
	}
	admitted = !*next || is_within(&usage, limits);
	free(order);
	return admitted;
}

static void evict_binaries(const struct listing *listing, struct buildid_cache *cache,
			   uint64_t quota)
{
	struct quota_usage usage = retention_measure(listing, cache);
	const struct listed *newest = listing->items[listing->count - 1];
	struct binary *binary;

	retention_choose(cache, &usage, quota, is_protected(newest) ? 0 : newest->file_bytes);
	for (size_t at = 0; (binary = map_next(&cache->binaries, &at));)
		if (binary->stored && !binary->chosen)
			buildid_cache_drop(cache, binary);
	retention_sweep(listing, cache);
}

bool retention_enforce(const struct listing *listing, struct buildid_cache *cache,
		       const struct ring_limits *limits, uint64_t *evicted, struct error *err)
{
	struct quota_usage usage;
	struct listed **order;
	bool good = true, sweeping = refs_are_known(listing);

	if (!listing->count)
		return true;
	evict_binaries(listing, cache, limits->bytes);
	usage = retention_measure(listing, cache);
	order = eviction_order(listing, listing->count - 1, limits->keep_worst);
	for (struct listed **next = order; *next && !is_within(&usage, limits); next++) {
		const struct listed *item = *next;

		/*
		 * Count it as gone even if removal fails, so that no newer snapshot is evicted
		 * instead.
		 */
		usage.counted--;
		if (retention_remove(&listing->folder, item->id, err)) {
			usage.bytes -= release(cache, item, sweeping);
			++*evicted;
		} else {
			usage.bytes -= item_bytes(item);
			good = false;
		}
	}
	free(order);
	drop_unneeded(cache, sweeping);
	return good;
}
