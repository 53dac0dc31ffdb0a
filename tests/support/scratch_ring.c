/* Helpers that create, change and measure a ring for the unit tests. */
#include "support/scratch_ring.h"

#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/load.h"
#include "store/ring/changes.h"
#include "store/ring/listing.h"
#include "store/verify.h"
#include "support/unit.h"

static struct {
	const char *part;
	size_t count;
	uint64_t bytes;
} totals;

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

void remove_tree(const char *path)
{
	nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

int scratch_enter(void **state)
{
	char *folder = must_strdup("scratch-XXXXXX");

	*state = folder;
	unsetenv("SUDO_UID");
	return mkdtemp(folder) ? chdir(folder) : -1;
}

int scratch_leave(void **state)
{
	int status = chdir("..");

	remove_tree(*state);
	free(*state);
	return status;
}

struct ring *scratch_open(uint64_t bytes, uint64_t count)
{
	struct error err;
	struct ring *ring = ring_open(
		RING, &(struct ring_limits){ .bytes = bytes, .count = count, .level = 1 }, &err);

	if (!ring)
		fail_msg("%s", err.cause);
	return ring;
}

struct ring_saved scratch_save(struct ring *ring, struct snapshot *snapshot)
{
	struct ring_saved saved;
	struct error err;

	if (!ring_save(ring, snapshot, &saved, &err))
		fail_msg("%s", err.cause);
	snapshot_free(snapshot);
	return saved;
}

struct snapshot *scratch_load(uint64_t first_id, uint64_t last_id)
{
	struct load_options options = { .ids = &(struct id_range){ first_id, last_id },
					.id_count = 1 };
	struct error err;
	struct snapshot *snapshot = load_paths(&(const char *){ RING }, 1, &options, &err);

	if (!snapshot)
		fail_msg("%s", err.cause);
	return snapshot;
}

static struct listing *open_listing(void)
{
	struct error err;
	struct listing *listing = listing_open(RING, &err);

	if (!listing)
		fail_msg("%s", err.cause);
	return listing;
}

void scratch_pin(uint64_t id, bool pinned)
{
	struct listing *listing = open_listing();
	struct error err;

	if (!listing_pin(listing, &id, 1, pinned, &err))
		fail_msg("%s", err.cause);
	listing_close(listing);
}

void scratch_remove(uint64_t id)
{
	struct listing *listing = open_listing();
	struct error err;

	if (!listing_remove(listing, &id, 1, &err))
		fail_msg("%s", err.cause);
	listing_close(listing);
}

const char *scratch_ids(void)
{
	struct listing *listing = open_listing();
	static char text[256];

	text[0] = '\0';
	for (size_t i = 0; listing && i < listing->count; i++)
		text_append(text, sizeof(text), "%s%" PRIu64, i ? " " : "", listing->items[i]->id);
	listing_close(listing);
	return text;
}

static void show_fault(void *context, const char *path, const char *fault)
{
	(void)context;
	print_message("%s: %s\n", path, fault);
}

uint64_t scratch_faults(void)
{
	struct verification found = { .report = show_fault };
	struct error err;

	assert_true(verify_path(RING, &found, &err));
	return found.damaged + found.missing;
}

static int count_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)kind, (void)place;
	totals.count += strstr(path, totals.part) != NULL;
	totals.bytes += round_up((uint64_t)status->st_size, BLOCK_SIZE);
	return 0;
}

size_t scratch_count(const char *part)
{
	totals.part = part;
	totals.count = totals.bytes = 0;
	nftw(RING, count_one, 16, FTW_PHYS);
	return totals.count;
}

uint64_t scratch_bytes(void)
{
	scratch_count("");
	return totals.bytes;
}
