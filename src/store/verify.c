/* Checks snapshot files, pins and cached binaries, for `auxtop verify`. */
#include "store/verify.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/file_extent.h"
#include "base/memory.h"
#include "store/file/unpack.h"
#include "store/input.h"
#include "store/ring/buildid_cache.h"
#include "store/ring/listing.h"

static void report(struct verification *verification, const char *path, const char *fault)
{
	if (!fault[0])
		return;
	verification->damaged++;
	verification->report(verification->context, path, fault);
}

struct ring_check {
	const struct folder *folder;
	const struct listed *item; /* being checked */
	struct map reported;       /* the tags of the absent binaries reported so far */
};

/* Modules are skipped, because the copy of the kernel includes them. */
static void find_absent(struct verification *verification, struct ring_check *ring,
			const struct layout *layout)
{
	for (size_t i = 0; i < layout->snapshot->object_count; i++) {
		const struct snapshot_object *object = &layout->snapshot->objects[i];
		const char *key = layout->keys[i];
		char *path, *text;
		bool lost;

		if (!key || object->kind == OBJECT_MODULE ||
		    map_get(&ring->reported, binary_tag(key)) ||
		    buildid_cache_has(ring->folder, key))
			continue;
		if (!folder_has(ring->folder, ring->item->file))
			return; /* evicted meanwhile, with its binaries */
		map_put(&ring->reported, binary_tag(key), ring);
		lost = buildid_cache_has_lost(ring->folder, key);
		path = must_format("%s/" BUILDID_CACHE_FOLDER "/%s", ring->folder->path, key);
		text = must_format("%s %s, which snapshot %" PRIu64 " needs",
				   lost ? "it is missing, and was the copy of"
					: "no copy was kept of",
				   object->path, ring->item->id);
		verification->missing += lost;
		verification->not_kept += !lost;
		verification->report(verification->context, path, text);
		free(path);
		free(text);
	}
}

/* RING is NULL if the file is checked on its own. */
static void verify_file(struct verification *verification, const struct extent *file,
			const char *path, struct ring_check *ring)
{
	struct damage damage;
	struct layout layout;
	struct error err;

	verification->snapshots++;
	if (!unpack_snapshot(file, path, UNPACK_VERIFY, &layout, &damage, &err)) {
		report(verification, path, err.cause);
		return;
	}
	report(verification, path, damage.text);
	if (ring)
		find_absent(verification, ring, &layout);
	layout_free(&layout);
	snapshot_free(layout.snapshot);
}

static void verify_listed(struct verification *verification, struct ring_check *ring)
{
	const struct folder *folder = ring->folder;
	char *path = must_format("%s/%s", folder->path, ring->item->file);
	struct extent file = { 0 };
	struct error err;

	if (file_extent_open_in(folder->fd, folder->path, ring->item->file, &file, &err)) {
		verify_file(verification, &file, path, ring);
	} else if (err.errnum != ENOENT) { /* else it has been evicted since it was listed */
		verification->snapshots++;
		report(verification, path, err.cause);
	}
	extent_release(&file);
	free(path);
}

static void verify_buildid_cache(struct verification *verification, const struct folder *folder)
{
	struct buildid_cache cache = { .folder = folder };
	const struct binary *binary;
	struct error err;

	buildid_cache_scan(&cache);
	for (size_t at = 0; (binary = map_next(&cache.binaries, &at));) {
		char *path =
			must_format("%s/" BUILDID_CACHE_FOLDER "/%s", folder->path, binary->key);

		verification->binaries += binary->stored;
		if (binary->stored && !buildid_cache_verify(&cache, binary, &err))
			report(verification, path, err.cause);
		free(path);
	}
	buildid_cache_free(&cache);
}

/* Reports missing snapshots that a pin protects. Any other snapshot may be evicted at any time. */
static void find_missing(struct verification *verification, const struct listing *listing)
{
	const struct folder *folder = &listing->folder;

	for (size_t i = 0; i < listing->missing_count; i++) {
		struct missing missing = listing->missing[i];
		struct entry_name name = folder_name(missing.id, SNAPSHOT_SUFFIX);
		char *path, *text;

		/* The ring may have changed while it was being listed. */
		if (folder_has(folder, name.text) ||
		    !folder_has(folder, folder_name(missing.pin, PIN_SUFFIX).text))
			continue;
		path = must_format("%s/%s", folder->path, name.text);
		text = missing.id == missing.pin
			       ? must_strdup("it is missing, though it is pinned")
			       : must_format("it is missing, though the pin of %" PRIu64
					     " keeps it",
					     missing.pin);
		verification->missing++;
		verification->report(verification->context, path, text);
		free(path);
		free(text);
	}
}

static bool verify_ring(struct verification *verification, const char *path, struct error *err)
{
	struct folder folder;
	struct ring_check ring = { .folder = &folder };
	struct listing *listing;
	bool listed;

	if (!folder_open(&folder, path, err))
		return false;
	listing = listing_of(folder, true);
	listed = listing_refresh(listing, err);
	/* A mistyped path must not be reported as a valid ring. */
	if (listed && !listing->count && !folder_is_empty(&folder) &&
	    !folder_has(&folder, LOCK_FILE)) {
		error_set(err, "%s is not a ring: it has other files, and no snapshot", path);
		listed = fail_remedy(err, "name the folder that was given to -o");
	}
	find_missing(verification, listing);
	for (size_t i = 0; i < listing->count; i++) {
		ring.item = listing->items[i];
		verify_listed(verification, &ring);
	}
	verify_buildid_cache(verification, &folder);
	map_free(&ring.reported, NULL);
	listing_close(listing);
	return listed;
}

/* A perf.data has no checksums, so this finds only what breaks its structure. */
static void verify_perf(struct verification *verification, const struct input *input)
{
	struct import_report found;
	struct error err;
	struct snapshot *snapshot = input_import(input, &found, &err);

	verification->snapshots++;
	report(verification, input->name, snapshot ? found.warning : err.cause);
	snapshot_free(snapshot);
}

bool verify_path(const char *path, struct verification *verification, struct error *err)
{
	struct input input;

	if (!input_open(path, &input, err))
		return false;
	if (input.kind == INPUT_RING)
		return verify_ring(verification, path, err);
	if (input.kind == INPUT_SNAPSHOT)
		verify_file(verification, &input.file, input.name, NULL);
	else
		verify_perf(verification, &input);
	extent_release(&input.file);
	return true;
}
