/* The commands verify, pin, unpin, rm, note and import, and the table of ring commands. */
#include "app/saved/ring_commands.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/saved/export.h"
#include "app/saved/ring_list.h"
#include "app/saved/selection.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/system/kernel_copy.h"
#include "store/ring/buildid_cache.h"
#include "store/ring/changes.h"
#include "store/ring/listing.h"
#include "store/ring/ring.h"
#include "store/verify.h"

static int finish(bool done, struct error *err)
{
	if (done && fflush(stdout) != 0)
		done = fail_errno(err, errno, "cannot write to standard output");
	return done ? EXIT_DONE : error_report(err);
}

static const char *plural(uint64_t count, const char *one, const char *many)
{
	return count == 1 ? one : many;
}

/* ---- verify ---- */

static void print_fault(void *context, const char *path, const char *fault)
{
	(void)context;
	print_warning("%s: %s", path, fault);
}

static void print_verdict(const struct verification *found)
{
	printf("%" PRIu64 " %s and %" PRIu64 " %s checked, %" PRIu64 " damaged", found->snapshots,
	       plural(found->snapshots, "snapshot", "snapshots"), found->binaries,
	       plural(found->binaries, "binary", "binaries"), found->damaged);
	if (found->missing)
		printf(", %" PRIu64 " missing", found->missing);
	if (found->not_kept)
		printf("; %" PRIu64 " %s not kept", found->not_kept,
		       plural(found->not_kept, "binary was", "binaries were"));
	printf("\n");
}

static bool check_faults(const struct verification *found, struct error *err)
{
	uint64_t faults = found->damaged + found->missing;

	if (!faults)
		return true;
	(void)fflush(stdout);
	error_set(err, "%" PRIu64 " %s %s", faults, plural(faults, "file is", "files are"),
		  !found->missing  ? "damaged"
		  : found->damaged ? "damaged or missing"
				   : "missing");
	if (!found->damaged)
		return fail_remedy(err,
				   "restore them from a backup; or unpin a missing snapshot, and "
				   "delete a missing binary's file in the ring's " RECEIPT_FOLDER);
	return fail_remedy(err, "'auxtop export' saves the intact part of a snapshot, and "
				"'auxtop rm' removes it; for a binary, remove its folder");
}

static int verify_run(const struct command *command, int argc, char **argv)
{
	struct verification found = { .report = print_fault };
	struct operands paths;
	struct error err;
	bool done = command_parse(command, argc, argv, NULL, NULL, &paths, &err);

	for (size_t i = 0; done && i < max_u64(paths.count, 1); i++)
		done = verify_path(paths.count ? paths.words[i] : DEFAULT_RING, &found, &err);
	if (done)
		print_verdict(&found);
	return finish(done && check_faults(&found, &err), &err);
}

/* ---- pin, unpin, rm, note ---- */

struct targets {
	struct listing *listing;
	bool missing_too; /* also select a missing snapshot whose pin still exists */
	uint64_t *ids;
	size_t count;
};

/* A single ID must exist, and a range must contain at least one ID that exists. */
static bool add_range(struct targets *targets, struct id_range range, struct error *err)
{
	const struct listing *listing = targets->listing;
	size_t before = targets->count;

	for (size_t i = 0; i < listing->count; i++)
		if (listing->items[i]->id >= range.first && listing->items[i]->id <= range.last)
			*ARRAY_ADD(targets->ids, targets->count) = listing->items[i]->id;
	for (size_t i = 0; targets->missing_too && i < listing->missing_count; i++) {
		struct missing missing = listing->missing[i];

		if (missing.id == missing.pin && missing.id >= range.first &&
		    missing.id <= range.last)
			*ARRAY_ADD(targets->ids, targets->count) = missing.id;
	}
	if (targets->count > before)
		return true;
	error_set(err, "%s has no snapshot %" PRIu64, listing->folder.path, range.first);
	if (range.last != range.first)
		text_append(err->cause, sizeof(err->cause), " to %" PRIu64, range.last);
	return fail_remedy(err, "it may have been evicted; 'auxtop ls' shows what is there");
}

/* WORDS are a ring and then COUNT - 1 lists of IDs. */
static bool find_targets(char **words, size_t count, struct targets *targets, struct error *err)
{
	struct selection selection = { 0 };
	bool good = true;

	for (size_t i = 1; good && i < count; i++)
		good = selection_parse(&selection, OPTION_ID, words[i], err);
	good = good && (targets->listing = listing_open(words[0], err));
	for (size_t i = 0; good && i < selection.id_count; i++)
		good = add_range(targets, selection.ids[i], err);
	selection_free(&selection);
	return good;
}

static void print_look_back(const struct listing *listing, uint64_t id)
{
	size_t kept = 0;

	for (size_t i = 0; i < listing->count; i++)
		kept += listing->items[i]->kept_by == id && !listing->items[i]->pinned;
	if (kept)
		printf("%" PRIu64 " also keeps %zu earlier %s within its look-back\n", id, kept,
		       plural(kept, "snapshot", "snapshots"));
}

static bool change(const char *action, const struct targets *targets, const char *note,
		   struct error *err)
{
	bool pin = strcmp(action, "pin") == 0;

	if (strcmp(action, "rm") == 0)
		return listing_remove(targets->listing, targets->ids, targets->count, err);
	for (size_t i = 0; note && i < targets->count; i++)
		if (!listing_note(targets->listing, targets->ids[i], note, err))
			return false;
	if (!note && !listing_pin(targets->listing, targets->ids, targets->count, pin, err))
		return false;
	for (size_t i = 0; pin && i < targets->count; i++)
		print_look_back(targets->listing, targets->ids[i]);
	return true;
}

static int change_run(const struct command *command, int argc, char **argv)
{
	bool noting = strcmp(command->name, "note") == 0;
	struct targets targets = { .missing_too = strcmp(command->name, "unpin") == 0 };
	struct operands operands;
	struct error err;
	bool done = command_parse(command, argc, argv, NULL, NULL, &operands, &err) &&
		    find_targets(operands.words, operands.count - noting, &targets, &err) &&
		    change(command->name, &targets, noting ? operands.words[2] : NULL, &err);

	listing_close(targets.listing);
	free(targets.ids);
	return finish(done, &err);
}

/* ---- import ---- */

enum {
	OPTION_KEEP = OPTION_AFTER_SELECTION,
	OPTION_KEEP_COUNT,
	OPTION_LEVEL,
};

static const struct command_option import_options[] = {
	{ "output", 'o', VALUE_NEEDED, "DIR", "the ring's folder (default ./" DEFAULT_RING ")" },
	{ "keep", OPTION_KEEP, VALUE_NEEDED, "SIZE",
	  "maximum size of the ring (default: no limit)" },
	{ "keep-count", OPTION_KEEP_COUNT, VALUE_NEEDED, "N", "keep at most N snapshots" },
	{ "level", OPTION_LEVEL, VALUE_NEEDED, "N", "zstd level, 1 to 19 (default 3)" },
	SELECTION_OPTIONS,
	{ 0 },
};

struct import_request {
	const char *ring;
	struct ring_limits limits;
	struct selection selection;
};

static bool handle_import_option(void *context, int key, const char *value, struct error *err)
{
	struct import_request *request = context;
	uint64_t level;

	switch (key) {
	case 'o':
		return command_parse_ring(value, &request->ring, err);
	case OPTION_KEEP:
		return parse_size(value, &request->limits.bytes, err);
	case OPTION_KEEP_COUNT:
		return parse_count(value, 1, UINT32_MAX, &request->limits.count, err);
	case OPTION_LEVEL:
		if (!parse_count(value, 1, RING_MAX_LEVEL, &level, err))
			return false;
		request->limits.level = (int)level;
		return true;
	default:
		return selection_parse(&request->selection, key, value, err);
	}
}

/* The input is read first, so that a bad one, or Ctrl-C on a pipe, leaves no ring behind. */
static bool import(const struct import_request *request, const struct operands *path,
		   struct error *err)
{
	struct snapshot *snapshot = selection_load(&request->selection, path, err);
	struct ring *ring = snapshot ? ring_open(request->ring, &request->limits, err) : NULL;
	struct ring_saved saved;
	bool done;

	/* A snapshot from this boot that lacks a copy of the kernel can still get one. */
	if (ring)
		kernel_copy_attach(snapshot);
	done = ring && ring_save(ring, snapshot, &saved, err);
	if (done && saved.warning[0])
		print_warning("%s", saved.warning);
	if (done)
		command_print_path(request->ring, saved.file);
	ring_close(ring);
	snapshot_free(snapshot);
	return done;
}

static int import_run(const struct command *command, int argc, char **argv)
{
	struct import_request request = {
		.ring = DEFAULT_RING,
		.limits = { .bytes = UNKNOWN, .level = RING_DEFAULT_LEVEL, .hurry = true },
	};
	struct operands path;
	struct error err;
	bool done =
		command_parse(command, argc, argv, handle_import_option, &request, &path, &err) &&
		import(&request, &path, &err);

	selection_free(&request.selection);
	return finish(done, &err);
}

const struct command ring_commands[] = {
	{ "ls", "[DIR]", "List the snapshots in a ring.", ls_options, ls_run, 0, 1, false },
	{ "verify", "[PATH...]", "Check every byte of a ring or a snapshot file.", NULL, verify_run,
	  0, SIZE_MAX, false },
	{ "pin", "DIR ID...", "Protect snapshots from eviction.", NULL, change_run, 2, SIZE_MAX,
	  false },
	{ "unpin", "DIR ID...", "Let pinned snapshots be evicted again.", NULL, change_run, 2,
	  SIZE_MAX, false },
	{ "note", "DIR ID TEXT", "Attach a note to a snapshot; an empty one removes it.", NULL,
	  change_run, 3, 3, false },
	{ "rm", "DIR ID...", "Remove snapshots.", NULL, change_run, 2, SIZE_MAX, false },
	{ "import", "FILE|-", "Import a perf.data file into a ring.", import_options, import_run, 1,
	  1, false },
	{ "export", "PATH...", "Export snapshots for perf, flame graphs or Perfetto, or as CSV.",
	  export_options, export_run, 1, SIZE_MAX, false },
	{ 0 },
};
