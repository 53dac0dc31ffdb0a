#include "store/verify.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "store/disk.h"
#include "store/input.h"
#include "store/listing.h"
#include "store/shelf.h"
#include "store/unpack.h"

static void report(struct verification *verification, const char *path, const char *fault)
{
	if (!fault[0])
		return;
	verification->faults++;
	verification->report(verification->context, path, fault);
}

struct ring_check {
	const struct folder *folder;
	const struct listed *item; /* being checked */
	struct map absent;         /* the tags of the binaries that have been reported */
};

/* Modules are left out, since the kernel's copy covers them. */
static void find_absent(struct verification *verification, struct ring_check *ring,
			const struct layout *layout)
{
	for (size_t i = 0; i < layout->snapshot->object_count; i++) {
		const struct snapshot_object *object = &layout->snapshot->objects[i];
		const char *key = layout->keys[i];
		char *path, *text;

		if (!key || object->kind == OBJECT_MODULE ||
		    map_get(&ring->absent, binary_tag(key)) || shelf_has(ring->folder, key))
			continue;
		if (!folder_has(ring->folder, ring->item->file))
			return; /* evicted meanwhile, with its binaries */
		map_put(&ring->absent, binary_tag(key), ring);
		path = must_format("%s/" SHELF_FOLDER "/%s is absent", ring->folder->path, key);
		text = must_format("no copy of %s, which snapshot %" PRIu64 " needs", object->path,
				   ring->item->id);
		verification->absent++;
		verification->report(verification->context, path, text);
		free(path);
		free(text);
	}
}

/* RING is NULL for a file by itself. */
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

	if (disk_open_in(folder->fd, folder->path, ring->item->file, &file, &err)) {
		verify_file(verification, &file, path, ring);
	} else if (err.errnum != ENOENT) { /* else it has been evicted since it was listed */
		verification->snapshots++;
		report(verification, path, err.cause);
	}
	extent_release(&file);
	free(path);
}

static void verify_shelf(struct verification *verification, const struct folder *folder)
{
	struct shelf shelf = { .folder = folder };
	const struct binary *binary;
	struct error err;

	shelf_scan(&shelf);
	for (size_t at = 0; (binary = map_next(&shelf.binaries, &at));) {
		char *path = must_format("%s/" SHELF_FOLDER "/%s", folder->path, binary->key);

		verification->binaries++;
		if (!shelf_verify(&shelf, binary, &err))
			report(verification, path, err.cause);
		free(path);
	}
	shelf_free(&shelf);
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
	/* A mistyped path must not pass for a sound ring. */
	if (listed && !listing->count && !folder_is_empty(&folder) &&
	    !folder_has(&folder, LOCK_FILE)) {
		error_set(err, "%s is not a ring: it has other files, and no snapshot", path);
		listed = fail_remedy(err, "name the folder that was given to -o");
	}
	for (size_t i = 0; i < listing->count; i++) {
		ring.item = listing->items[i];
		verify_listed(verification, &ring);
	}
	verify_shelf(verification, &folder);
	map_free(&ring.absent, NULL);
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
	report(verification, input->name, snapshot ? found.flaw : err.cause);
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
