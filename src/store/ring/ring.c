/* Opens a ring for writing, and saves each snapshot atomically. */
#include "store/ring/ring.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "store/file/compressor.h"
#include "store/file/pack.h"
#include "store/ring/cache_insert.h"
#include "store/ring/listing.h"
#include "store/ring/retention.h"

#define PART_SNAPSHOT PART_PREFIX "snapshot"

enum {
	MIN_QUOTA = 4 * BLOCK_SIZE
};

_Static_assert((int)RING_MAX_LEVEL == MAX_LEVEL, "the compressor takes every level");

struct ring {
	struct listing *listing;
	struct folder *folder; /* the listing's */
	struct buildid_cache cache;
	struct ring_limits limits;
	bool created;
	bool claimed;
	uint64_t last_id;
	uint64_t usage_version; /* the listing's version when USAGE was computed */
	struct ring_usage usage;
	char last_warning[sizeof((struct ring_saved){ 0 }.warning)];
};

/*
 * Removes unfinished files and orphaned notes. An orphaned pin stays, so that verify can report it.
 */
static void clear_leftover(void *context, const char *name, uint64_t inode)
{
	const struct ring *ring = context;
	uint64_t noted = folder_name_id(name, NOTE_SUFFIX);

	(void)inode;
	if (text_starts(name, PART_PREFIX))
		folder_discard(ring->folder->fd, name);
	else if (noted && noted <= ring->last_id && !listing_find(ring->listing, noted))
		unlinkat(ring->folder->fd, name, 0);
}

static bool refresh(struct ring *ring, struct error *err)
{
	const struct listing *listing = ring->listing;

	if (!listing_refresh(ring->listing, err))
		return false;
	if (listing->count)
		ring->last_id = max_u64(ring->last_id, listing->items[listing->count - 1]->id);
	return true;
}

static void update_usage(struct ring *ring)
{
	retention_sweep(ring->listing, &ring->cache);
	ring->usage.files = ring->listing->count;
	ring->usage.bytes = retention_measure(ring->listing, &ring->cache).bytes;
	ring->usage_version = ring->listing->version;
}

static bool claim_folder(struct ring *ring, struct error *err)
{
	if (!folder_lock(ring->folder, err))
		return false;
	ring->claimed = !folder_has_writer(ring->folder);
	ring->last_id = folder_last_id(ring->folder);
	if (!folder_claim(ring->folder, err) || !refresh(ring, err))
		return false;
	/* A new folder is not durable until its parent has been synced. */
	if (ring->created && !file_sync_folder(ring->folder->fd, ".."))
		return fail_errno(err, errno, "cannot create the ring %s", ring->folder->path);
	folder_walk(ring->folder->fd, clear_leftover, ring);
	buildid_cache_scan(&ring->cache);
	update_usage(ring);
	folder_unlock(ring->folder);
	return true;
}

struct ring *ring_open(const char *path, const struct ring_limits *limits, struct error *err)
{
	struct folder folder;
	struct ring *ring;
	bool created;

	if (limits->bytes < MIN_QUOTA) {
		error_set_usage(err, "a ring of %s has no room for a snapshot",
				format_size(limits->bytes).text);
		error_set_remedy(err, "give --keep %s or more, with a unit: --keep 500M",
				 format_size(MIN_QUOTA).text);
		return NULL;
	}
	if (!folder_create(&folder, path, &created, err)) {
		if (created)
			rmdir(path);
		return NULL;
	}
	ring = must_alloc(1, sizeof(*ring));
	ring->listing = listing_of(folder, true);
	ring->folder = &ring->listing->folder;
	ring->cache.folder = ring->folder;
	ring->limits = *limits;
	ring->created = created;
	if (claim_folder(ring, err))
		return ring;
	ring_close(ring);
	return NULL;
}

void ring_close(struct ring *ring)
{
	struct error ignored;

	if (!ring)
		return;
	if (ring->claimed && folder_lock(ring->folder, &ignored) && refresh(ring, &ignored)) {
		retention_sweep(ring->listing, &ring->cache);
		if (!ring->last_id)
			unlinkat(ring->folder->fd, LOCK_FILE, 0);
	}
	if (ring->created && !ring->last_id)
		rmdir(ring->folder->path);
	buildid_cache_free(&ring->cache);
	listing_close(ring->listing);
	free(ring);
}

struct ring_usage ring_usage(struct ring *ring)
{
	struct error ignored;

	if (refresh(ring, &ignored) && ring->usage_version != ring->listing->version)
		update_usage(ring);
	return ring->usage;
}

int ring_folder_fd(const struct ring *ring)
{
	return ring->folder->fd;
}

bool ring_is_removed(const struct ring *ring)
{
	return folder_is_removed(ring->folder);
}

static bool is_reserved_name(const char *name)
{
	return !strcmp(name, LOCK_FILE) || !strcmp(name, CONTROL_SOCKET) ||
	       !strcmp(name, BUILDID_CACHE_FOLDER) || !strcmp(name, RECEIPT_FOLDER) ||
	       text_starts(name, PART_PREFIX) || folder_name_id(name, PIN_SUFFIX) ||
	       folder_name_id(name, NOTE_SUFFIX);
}

static void spot_ring(void *found, const char *name, uint64_t inode)
{
	(void)inode;
	*(bool *)found |= !strcmp(name, LOCK_FILE) || folder_name_id(name, SNAPSHOT_SUFFIX);
}

static bool is_ring(const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	bool found = false;

	folder_walk(fd, spot_ring, &found);
	file_close(&fd);
	return found;
}

bool ring_owns_path(const char *path)
{
	char *whole = file_absolute_path(path), *slash;
	bool owned = false;

	while (!owned && (slash = strrchr(whole, '/'))) {
		*slash = '\0';
		owned = is_reserved_name(slash + 1) && is_ring(whole[0] ? whole : "/");
	}
	free(whole);
	return owned;
}

bool ring_give(const struct ring *ring, const char *name)
{
	return folder_chown(ring->folder, ring->folder->fd, name);
}

/* Returns the size of the largest file that fits in BYTES of the quota. */
static uint64_t whole_blocks(uint64_t bytes)
{
	return bytes / BLOCK_SIZE * BLOCK_SIZE;
}

/* Fails unless a file of SIZE would fit after evicting every snapshot that may be evicted. */
static bool check_room(const struct ring *ring, const struct quota_usage *usage, uint64_t size,
		       struct error *err)
{
	uint64_t quota = ring->limits.bytes, room = sub_sat(quota, usage->overhead);
	uint64_t pinned = usage->pinned_bytes + usage->pinned_binaries;

	if (size > whole_blocks(room)) {
		error_set(err, "the snapshot is larger than the ring's quota of %s",
			  format_size(quota).text);
		return fail_remedy(err, "raise --keep, or choose a smaller snapshot size");
	}
	if (ring->limits.count && usage->pinned >= ring->limits.count) {
		error_set(err,
			  "pins leave no room: %" PRIu64
			  " pinned, and the ring's limit is %" PRIu64,
			  usage->pinned, ring->limits.count);
		error_set_remedy(err,
				 "unpin a snapshot with 'auxtop unpin', or raise --keep-count");
	} else if (size > whole_blocks(sub_sat(room, pinned))) {
		error_set(err, "pins leave no room: pinned snapshots take %s of the ring's %s",
			  format_size(pinned).text, format_size(quota).text);
		error_set_remedy(err, "unpin a snapshot with 'auxtop unpin', or raise --keep");
	} else {
		return true;
	}
	err->errnum = EDQUOT;
	return false;
}

static bool fail_to_write(const struct ring *ring, int errnum, struct error *err)
{
	return fail_errno(err, errnum, "cannot save a snapshot in %s", ring->folder->path);
}

static bool write_part(const struct ring *ring, const struct cache_insert *insert,
		       const struct quota_usage *usage, struct ring_saved *saved, struct error *err)
{
	struct pack_params params = {
		.snapshot = insert->snapshot,
		.id = saved->id,
		.keys = insert->keys,
		.dso_refs = insert->dso_refs,
		.dso_ref_count = insert->dso_ref_count,
		.level = ring->limits.level,
		.hurry = ring->limits.hurry,
		.max_bytes = whole_blocks(sub_sat(ring->limits.bytes, usage->overhead)),
	};
	int fd = folder_new_file(ring->folder, ring->folder->fd, PART_SNAPSHOT);
	bool done;

	if (fd < 0)
		return fail_to_write(ring, errno, err);
	done = pack_snapshot(&params, fd, &saved->file_bytes, err);
	if (!done && err->errnum)
		fail_to_write(ring, err->errnum, err);
	else if (done || saved->file_bytes > params.max_bytes)
		done = check_room(ring, usage, saved->file_bytes, err);
	if (done && fsync(fd) != 0)
		done = fail_to_write(ring, errno, err);
	if (close(fd) != 0 && done)
		done = fail_to_write(ring, errno, err);
	return done;
}

/* Called with the lock held. Checks for room again, since a pin may have been added meanwhile. */
static bool publish(struct ring *ring, const struct ring_saved *saved, struct error *err)
{
	int at = ring->folder->fd;
	struct quota_usage usage;

	if (!refresh(ring, err))
		return false;
	usage = retention_measure(ring->listing, &ring->cache);
	if (!check_room(ring, &usage, saved->file_bytes, err))
		return false;
	if (ring->last_id >= saved->id)
		return fail_to_write(ring, EEXIST, err);
	if (!folder_set_last_id(ring->folder, saved->id) ||
	    renameat(at, PART_SNAPSHOT, at, saved->file) != 0)
		return fail_to_write(ring, errno, err);
	ring->last_id = saved->id;
	if (fsync(at) == 0)
		return true;
	/* The file may not be durable. Remove it, so that a retry does not create a duplicate. */
	fail_to_write(ring, errno, err);
	unlinkat(at, saved->file, 0);
	return false;
}

static bool commit(struct ring *ring, struct ring_saved *saved, struct error *err)
{
	struct error evict_err;
	bool done;

	if (!folder_lock(ring->folder, err))
		return false;
	done = publish(ring, saved, err);
	if (done && (!refresh(ring, &evict_err) ||
		     !retention_enforce(ring->listing, &ring->cache, &ring->limits, &saved->evicted,
					&evict_err)))
		text_copy(saved->warning, sizeof(saved->warning), evict_err.cause);
	folder_unlock(ring->folder);
	return done;
}

/* Chooses the binaries to keep, counting the new snapshot as far as its size is known. */
static struct quota_usage choose_binaries(struct ring *ring, const struct cache_insert *insert,
					  const struct ring_saved *saved)
{
	struct quota_usage usage = retention_measure(ring->listing, &ring->cache);

	retention_add_refs(&ring->cache, saved->id, insert->dso_refs, insert->dso_ref_count, false);
	retention_choose(&ring->cache, &usage, ring->limits.bytes, saved->file_bytes);
	return usage;
}

/* Whether keep_worst rejects the new snapshot in favour of longer calls. If so, clears SAVED. */
static bool is_outranked(struct ring *ring, const struct cache_insert *insert,
			 struct ring_saved *saved)
{
	uint64_t call_ns = insert->snapshot->summary.call_ns;

	if (!ring->limits.keep_worst || call_ns == UNKNOWN ||
	    retention_admits(ring->listing, &ring->cache, choose_binaries(ring, insert, saved),
			     &ring->limits, saved->file_bytes, call_ns))
		return false;
	*saved = (struct ring_saved){ 0 };
	return true;
}

/* Nothing is evicted until the new snapshot is durable, so the ring briefly holds both. */
static bool save(struct ring *ring, struct cache_insert *insert, struct ring_saved *saved,
		 struct error *err)
{
	struct quota_usage usage = retention_measure(ring->listing, &ring->cache);

	if (!check_room(ring, &usage, 1, err))
		return false;
	/* Check before compressing, to avoid that work, and again once the size is known. */
	if (is_outranked(ring, insert, saved))
		return true;
	if (!write_part(ring, insert, &usage, saved, err))
		return false;
	if (is_outranked(ring, insert, saved))
		return true;
	choose_binaries(ring, insert, saved);
	cache_insert_commit(insert, saved->warning, sizeof(saved->warning));
	return commit(ring, saved, err);
}

bool ring_save(struct ring *ring, const struct snapshot *snapshot, struct ring_saved *saved,
	       struct error *err)
{
	struct error ignored;
	struct cache_insert insert;
	bool done;

	if (folder_is_removed(ring->folder)) {
		error_set(err, "the ring %s has been removed", ring->folder->path);
		return fail_remedy(err, "end this recording and start another; to empty a ring "
					"that is in use, use 'auxtop rm'");
	}
	if (!refresh(ring, err))
		return false;
	if (ring->last_id == MAX_ID)
		return fail(err, "the ring %s has run out of IDs", ring->folder->path);
	*saved = (struct ring_saved){ .id = ring->last_id + 1 };
	text_copy(saved->file, sizeof(saved->file), folder_name(saved->id, SNAPSHOT_SUFFIX).text);
	folder_discard(ring->folder->fd, PART_SNAPSHOT);
	cache_insert_prepare(&insert, snapshot, &ring->cache, retention_share(ring->limits.bytes));
	done = save(ring, &insert, saved, err);
	cache_insert_free(&insert);
	if (!done || !saved->id)
		folder_discard(ring->folder->fd, PART_SNAPSHOT);
	if (refresh(ring, &ignored))
		update_usage(ring);
	if (strcmp(saved->warning, ring->last_warning) == 0)
		saved->warning[0] = '\0';
	else if (done && saved->id)
		text_copy(ring->last_warning, sizeof(ring->last_warning), saved->warning);
	return done;
}
