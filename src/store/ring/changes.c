/* Pins, annotates and removes snapshots, under the ring's lock. */
#include "store/ring/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "store/ring/look_back.h"
#include "store/ring/retention.h"

#define PART_MARK PART_PREFIX "mark"

/* Takes the lock, and then refreshes the listing. */
static bool begin_change(struct listing *listing, struct error *err)
{
	/* A recorder that ran since the last change may have removed the lock file. */
	file_close(&listing->folder.lock);
	return folder_lock(&listing->folder, err) && listing_refresh(listing, err);
}

static bool end_change(struct listing *listing, bool done, struct error *err)
{
	struct error ignored;

	if (done && fsync(listing->folder.fd) != 0)
		done = fail_errno(err, errno, "cannot write to the ring %s", listing->folder.path);
	file_close(&listing->folder.lock);
	return listing_refresh(listing, done ? err : &ignored) && done;
}

static bool check_exists(const struct listing *listing, uint64_t id, struct error *err)
{
	if (listing_find(listing, id))
		return true;
	error_set(err, "there is no snapshot %" PRIu64 " in %s", id, listing->folder.path);
	return fail_remedy(err, "it may have been evicted; 'auxtop ls' shows what is there");
}

static bool write_mark(const struct folder *folder, const char *name, const void *text, size_t size,
		       struct error *err)
{
	bool done;
	int fd;

	folder_discard(folder->fd, PART_MARK);
	fd = folder_new_file(folder, folder->fd, PART_MARK);
	done = fd >= 0 && file_write_all(fd, text, size) && fsync(fd) == 0 &&
	       renameat(folder->fd, PART_MARK, folder->fd, name) == 0;
	if (!done) {
		error_set_errno(err, errno, "cannot write %s/%s", folder->path, name);
		folder_discard(folder->fd, PART_MARK);
	}
	file_close(&fd);
	return done;
}

static bool remove_mark(const struct folder *folder, const char *name, struct error *err)
{
	if (unlinkat(folder->fd, name, 0) == 0 || errno == ENOENT)
		return true;
	return fail_errno(err, errno, "cannot remove %s/%s", folder->path, name);
}

static bool write_pin(const struct listing *listing, uint64_t id, struct error *err)
{
	struct bytes text = { 0 };
	size_t count;
	uint64_t *kept = look_back(listing, id, &count);
	bool done;

	while (count--) {
		struct entry_name line = folder_name(kept[count], "\n");

		bytes_add(&text, line.text, strlen(line.text));
	}
	done = write_mark(&listing->folder, folder_name(id, PIN_SUFFIX).text, text.data, text.size,
			  err);
	bytes_free(&text);
	free(kept);
	return done;
}

bool listing_pin(struct listing *listing, const uint64_t *ids, size_t count, bool pinned,
		 struct error *err)
{
	bool good = begin_change(listing, err);

	for (size_t i = 0; good && i < count; i++)
		good = (!pinned &&
			folder_has(&listing->folder, folder_name(ids[i], PIN_SUFFIX).text)) ||
		       check_exists(listing, ids[i], err);
	for (size_t i = 0; good && i < count; i++)
		good = pinned ? write_pin(listing, ids[i], err)
			      : remove_mark(&listing->folder, folder_name(ids[i], PIN_SUFFIX).text,
					    err);
	return end_change(listing, good, err);
}

bool listing_note(struct listing *listing, uint64_t id, const char *note, struct error *err)
{
	struct entry_name name = folder_name(id, NOTE_SUFFIX);
	bool done;

	if (strlen(note) > MAX_NOTE_BYTES) {
		error_set_usage(err, "the note has %zu bytes", strlen(note));
		return fail_remedy(err, "shorten it to at most %d bytes", MAX_NOTE_BYTES);
	}
	done = begin_change(listing, err) && check_exists(listing, id, err) &&
	       (note[0] ? write_mark(&listing->folder, name.text, note, strlen(note), err)
			: remove_mark(&listing->folder, name.text, err));
	return end_change(listing, done, err);
}

static bool may_remove(const struct listing *listing, uint64_t id, struct error *err)
{
	const struct listed *item = listing_find(listing, id);

	if (!item)
		return check_exists(listing, id, err);
	if (item->pinned) {
		error_set(err, "snapshot %" PRIu64 " is pinned", id);
		return fail_remedy(err, "unpin it first");
	}
	if (item->kept_by) {
		error_set(err,
			  "snapshot %" PRIu64 " is within the look-back of snapshot %" PRIu64
			  ", which is pinned",
			  id, item->kept_by);
		return fail_remedy(err, "unpin %" PRIu64 " first", item->kept_by);
	}
	return true;
}

/* Once the newest file is removed, only the lock file prevents its ID from being reused. */
static bool keep_last_id(const struct listing *listing, struct error *err)
{
	const struct folder *folder = &listing->folder;
	uint64_t newest = listing->count ? listing->items[listing->count - 1]->id : 0;

	/* This may fail on a full disk, where freeing space matters more. */
	if ((newest <= folder_last_id(folder) || folder_set_last_id(folder, newest)) &&
	    fsync(folder->lock) == 0)
		return true;
	return errno == ENOSPC || errno == EDQUOT ||
	       fail_errno(err, errno, "cannot write to the ring %s", folder->path);
}

/* A running recorder does this itself, and may be about to save a snapshot that needs them. */
static void drop_unneeded_binaries(struct listing *listing)
{
	struct buildid_cache cache = { .folder = &listing->folder };
	struct error ignored;

	if (folder_has_writer(&listing->folder) || !listing_refresh(listing, &ignored))
		return;
	buildid_cache_scan(&cache);
	retention_sweep(listing, &cache);
	buildid_cache_free(&cache);
}

bool listing_remove(struct listing *listing, const uint64_t *ids, size_t count, struct error *err)
{
	bool good = begin_change(listing, err);

	for (size_t i = 0; good && i < count; i++)
		good = may_remove(listing, ids[i], err);
	if (!good || !keep_last_id(listing, err))
		return end_change(listing, false, err);
	for (size_t i = 0; good && i < count; i++)
		good = retention_remove(&listing->folder, ids[i], err);
	drop_unneeded_binaries(listing);
	return end_change(listing, good, err);
}
