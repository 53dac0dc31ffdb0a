#include "store/verify.h"

#include <errno.h>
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

static void verify_file(struct verification *verification, const struct extent *file,
			const char *path)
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
	layout_free(&layout);
	snapshot_free(layout.snapshot);
}

static void verify_listed(struct verification *verification, const struct folder *folder,
			  const struct listed *item)
{
	char *path = must_format("%s/%s", folder->path, item->file);
	struct extent file = { 0 };
	struct error err;

	if (disk_open_in(folder->fd, folder->path, item->file, &file, &err)) {
		verify_file(verification, &file, path);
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
	struct listing *listing;
	struct folder folder;
	bool listed;

	if (!folder_open(&folder, path, err))
		return false;
	listing = listing_of(folder, true);
	listed = listing_refresh(listing, err);
	for (size_t i = 0; i < listing->count; i++)
		verify_listed(verification, &folder, listing->items[i]);
	verify_shelf(verification, &folder);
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
		verify_file(verification, &input.file, input.name);
	else
		verify_perf(verification, &input);
	extent_release(&input.file);
	return true;
}
