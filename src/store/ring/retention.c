#include "store/ring/retention.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum {
	BUILDID_CACHE_SHARE = 4, /* binaries get one part in so many of the quota */
	BUILDID_CACHE_OVERHEAD =
		5 * BLOCK_SIZE, /* the shelf's upper folders, and that of its receipts */
};

uint64_t retention_share(uint64_t quota)
{
	return sub_sat(quota / BUILDID_CACHE_SHARE, BUILDID_CACHE_OVERHEAD);
}

static bool is_protected(const struct listed *item)
{
	return item->pinned || item->kept_by;
}

static uint64_t item_bytes(const struct listed *item)
{
	return round_up(item->file_bytes, BLOCK_SIZE) + (item->pinned ? BLOCK_SIZE : 0) +
	       (item->note ? BLOCK_SIZE : 0);
}

void retention_add_needs(struct buildid_cache *buildid_cache, uint64_t id,
			 const struct dso_ref *dso_refs, size_t count, bool pinned)
{
	for (size_t i = 0; i < count; i++) {
		struct binary *binary = map_get(&buildid_cache->binaries, dso_refs[i].tag);

		if (!binary)
			continue;
		binary->holders++;
		binary->uses += min_u64(dso_refs[i].uses, UNKNOWN - binary->uses);
		binary->newest = id;
		binary->pinned |= pinned;
	}
}

static void weigh_buildid_cache(const struct buildid_cache *buildid_cache,
				struct quota_usage *usage)
{
	const struct binary *binary;
	uint64_t bytes = 0, pinned = 0;

	for (size_t at = 0; (binary = map_next(&buildid_cache->binaries, &at));) {
		bytes += binary->stored ? binary->bytes : 0;
		pinned += binary->stored && binary->pinned ? binary->bytes : 0;
	}
	usage->bytes += bytes ? bytes + BUILDID_CACHE_OVERHEAD : 0;
	usage->pinned_binaries = pinned ? pinned + BUILDID_CACHE_OVERHEAD : 0;
}

struct quota_usage retention_weigh(const struct listing *listing,
				   struct buildid_cache *buildid_cache)
{
	struct quota_usage usage = { .overhead = 2 * (uint64_t)BLOCK_SIZE };
	struct binary *binary;
	struct stat status;

	if (fstat(listing->folder.fd, &status) == 0 && status.st_size > BLOCK_SIZE)
		usage.overhead = BLOCK_SIZE + round_up((uint64_t)status.st_size, BLOCK_SIZE);
	usage.bytes = usage.overhead;
	for (size_t at = 0; (binary = map_next(&buildid_cache->binaries, &at));) {
		binary->holders = binary->uses = binary->newest = 0;
		binary->pinned = false;
	}
	for (size_t i = 0; i < listing->count; i++) {
		const struct listed *item = listing->items[i];

		usage.bytes += item_bytes(item);
		usage.counted += item->pinned || !item->kept_by;
		usage.pinned += item->pinned;
		usage.pinned_bytes += is_protected(item) ? item_bytes(item) : 0;
		retention_add_needs(buildid_cache, item->id, item->summary_section.dso_refs,
				    item->summary_section.dso_ref_count, is_protected(item));
	}
	weigh_buildid_cache(buildid_cache, &usage);
	return usage;
}

static bool must_stay(const struct binary *binary)
{
	return binary->stored && binary->pinned;
}

static int compare_claims(const void *left, const void *right)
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

void retention_choose(struct buildid_cache *buildid_cache, const struct quota_usage *usage,
		      uint64_t quota, uint64_t new_bytes)
{
	struct binary **claims = must_alloc(buildid_cache->binaries.count, sizeof(void *)), *binary;
	uint64_t taken = usage->overhead + usage->pinned_bytes + round_up(new_bytes, BLOCK_SIZE);
	uint64_t room =
		min_u64(retention_share(quota), sub_sat(quota, taken + BUILDID_CACHE_OVERHEAD));
	size_t count = 0;

	for (size_t at = 0; (binary = map_next(&buildid_cache->binaries, &at));) {
		binary->chosen = false;
		if (binary->stored || binary->offered)
			claims[count++] = binary;
	}
	qsort(claims, count, sizeof(void *), compare_claims);
	for (size_t i = 0; i < count; i++) {
		claims[i]->chosen = must_stay(claims[i]) || claims[i]->bytes <= room;
		if (claims[i]->chosen)
			room = sub_sat(room, claims[i]->bytes);
	}
	free(claims);
}

/* A snapshot that could not be read, or is of a newer format, may need any binary. */
static bool needs_are_known(const struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		if (!listing->items[i]->has_summary)
			return false;
	return true;
}

/* Also forgets what is neither stored nor needed, so that the table stays small. */
static void drop_unneeded(struct buildid_cache *buildid_cache, bool stored_too)
{
	struct buildid_cache unneeded = { .folder = buildid_cache->folder };
	struct binary *binary;

	for (size_t at = 0; (binary = map_next(&buildid_cache->binaries, &at));)
		if (!binary->holders && (!binary->stored || stored_too))
			map_put(&unneeded.binaries, binary_tag(binary->key), binary);
	for (size_t at = 0; (binary = map_next(&unneeded.binaries, &at));) {
		buildid_cache_drop(buildid_cache, binary);
		map_remove(&buildid_cache->binaries, binary_tag(binary->key));
	}
	buildid_cache_free(&unneeded);
}

void retention_sweep(const struct listing *listing, struct buildid_cache *buildid_cache)
{
	retention_weigh(listing, buildid_cache);
	drop_unneeded(buildid_cache, needs_are_known(listing));
}

bool retention_remove(const struct folder *folder, uint64_t id, struct error *err)
{
	struct entry_name name = folder_name(id, SNAPSHOT_SUFFIX);

	if (unlinkat(folder->fd, name.text, 0) != 0 && errno != ENOENT)
		return fail_errno(err, errno, "cannot remove %s/%s", folder->path, name.text);
	unlinkat(folder->fd, folder_name(id, NOTE_SUFFIX).text, 0);
	return true;
}

/* Returns the bytes that ITEM's removal frees, with the binaries that it alone needed. */
static uint64_t release(struct buildid_cache *buildid_cache, const struct listed *item,
			bool sweeping)
{
	uint64_t freed = item_bytes(item);

	for (size_t i = 0; i < item->summary_section.dso_ref_count; i++) {
		struct binary *binary =
			map_get(&buildid_cache->binaries, item->summary_section.dso_refs[i].tag);

		if (binary && !--binary->holders && binary->stored && sweeping)
			freed += binary->bytes;
	}
	return freed;
}

/* 0 if it has no call, so that such snapshots go first. */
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

/* Those of the oldest COUNT that may be evicted, in their turn and ended by NULL. */
static struct listed **line_up(const struct listing *listing, size_t count, bool keep_worst)
{
	struct listed **line = must_alloc(count + 1, sizeof(void *));
	size_t length = 0;

	for (size_t i = 0; i < count; i++)
		if (!is_protected(listing->items[i]))
			line[length++] = listing->items[i];
	if (keep_worst)
		qsort(line, length, sizeof(void *), compare_calls);
	return line;
}

static bool is_within(const struct quota_usage *usage, const struct ring_limits *limits)
{
	return usage->bytes <= limits->bytes && (!limits->count || usage->counted <= limits->count);
}

bool retention_admits(const struct listing *listing, struct buildid_cache *buildid_cache,
		      struct quota_usage usage, const struct ring_limits *limits,
		      uint64_t new_bytes, uint64_t call_ns)
{
	struct listed **line = line_up(listing, listing->count, true), **next = line;
	const struct binary *binary;
	bool admitted;

	usage.counted++;
	usage.bytes += round_up(new_bytes, BLOCK_SIZE);
	for (size_t at = 0; (binary = map_next(&buildid_cache->binaries, &at));)
		usage.bytes += binary->chosen && !binary->stored ? binary->bytes : 0;
	for (; *next && call_rank(*next) <= call_ns + 1 && !is_within(&usage, limits); next++) {
		usage.counted--;
		usage.bytes -= release(buildid_cache, *next, true);
	}
	admitted = !*next || is_within(&usage, limits);
	free(line);
	return admitted;
}

static void displace_binaries(const struct listing *listing, struct buildid_cache *buildid_cache,
			      uint64_t quota)
{
	struct quota_usage usage = retention_weigh(listing, buildid_cache);
	const struct listed *newest = listing->items[listing->count - 1];
	struct binary *binary;

	retention_choose(buildid_cache, &usage, quota,
			 is_protected(newest) ? 0 : newest->file_bytes);
	for (size_t at = 0; (binary = map_next(&buildid_cache->binaries, &at));)
		if (binary->stored && !binary->chosen)
			buildid_cache_drop(buildid_cache, binary);
	retention_sweep(listing, buildid_cache);
}

bool retention_enforce(const struct listing *listing, struct buildid_cache *buildid_cache,
		       const struct ring_limits *limits, uint64_t *evicted, struct error *err)
{
	struct quota_usage usage;
	struct listed **line;
	bool good = true, sweeping = needs_are_known(listing);

	if (!listing->count)
		return true;
	displace_binaries(listing, buildid_cache, limits->bytes);
	usage = retention_weigh(listing, buildid_cache);
	line = line_up(listing, listing->count - 1, limits->keep_worst);
	for (struct listed **next = line; *next && !is_within(&usage, limits); next++) {
		const struct listed *item = *next;

		/* One that stays counts as gone, so that no newer one pays for it. */
		usage.counted--;
		if (retention_remove(&listing->folder, item->id, err)) {
			usage.bytes -= release(buildid_cache, item, sweeping);
			++*evicted;
		} else {
			usage.bytes -= item_bytes(item);
			good = false;
		}
	}
	free(line);
	drop_unneeded(buildid_cache, sweeping);
	return good;
}
