/* Selects snapshots from the given paths, reads them, and merges them in time order. */
#include "store/load.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file_extent.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "store/file/unpack.h"
#include "store/input.h"
#include "store/merge.h"
#include "store/ring/buildid_cache.h"

/* A snapshot to be merged: a file that has been opened, or a perf.data that has been read. */
struct candidate {
	char *name;
	struct extent file;
	struct snapshot *imported;
	struct folder *ring; /* where its binaries are, or NULL */
	uint64_t id;
	uint64_t time_ns;
	uint64_t wall_ns;
	bool has_stall;
};

struct loader {
	const struct load_options *options;
	struct error *err;
	struct candidate *candidates;
	size_t count;
	size_t excluded; /* snapshots that the options excluded */
	char *recording; /* the one that options->recording has matched */
	struct folder **rings;
	size_t ring_count;
	struct map binaries; /* objects with only their contents, by the tags of their keys */
};

static PRINTF_LIKE(2, 3) void warn(const struct loader *loader, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (loader->options->warn)
		loader->options->warn(loader->options->context, text);
}

static bool wants_id(const struct load_options *options, uint64_t id)
{
	for (size_t i = 0; i < options->id_count; i++)
		if (id >= options->ids[i].first && id <= options->ids[i].last)
			return true;
	return !options->id_count;
}

static void free_candidate(struct candidate *candidate)
{
	free(candidate->name);
	extent_release(&candidate->file);
	snapshot_free(candidate->imported);
	*candidate = (struct candidate){ 0 };
}

/* Takes ownership of CANDIDATE, and keeps it if the options select it. */
static bool add_candidate(struct loader *loader, struct candidate candidate,
			  const struct summary *summary)
{
	const char *wanted = loader->options->recording;
	bool good = true;

	if (!wants_id(loader->options, candidate.id) ||
	    (wanted && !(summary->recording && text_starts(summary->recording, wanted)))) {
		loader->excluded++;
		free_candidate(&candidate);
		return true;
	}
	if (wanted && !loader->recording)
		loader->recording = must_strdup(summary->recording);
	if (wanted && strcmp(loader->recording, summary->recording) != 0) {
		error_set_usage(loader->err, "'%s' matches both recordings %s and %s", wanted,
				loader->recording, summary->recording);
		good = fail_remedy(loader->err, "give more characters of the recording ID");
	}
	candidate.time_ns = summary->time_ns;
	candidate.wall_ns = summary->wall_ns;
	candidate.has_stall = summary_has_stall(summary);
	*ARRAY_ADD(loader->candidates, loader->count) = candidate;
	return good;
}

static struct folder *open_ring(struct loader *loader, const char *path, struct error *err)
{
	struct folder folder;

	for (size_t i = 0; i < loader->ring_count; i++)
		if (strcmp(loader->rings[i]->path, path) == 0)
			return loader->rings[i];
	if (!folder_open(&folder, path, err))
		return NULL;
	return *ARRAY_ADD(loader->rings, loader->ring_count) =
		       must_copy(&folder, 1, sizeof(folder));
}

/*
 * Takes ownership of CANDIDATE. The ID comes from the file's name in a ring, or else from its
 * summary.
 */
static bool add_snapshot_file(struct loader *loader, struct candidate candidate, bool *readable)
{
	struct damage damage;
	struct summary_section section;
	bool good;

	*readable = unpack_summary_section(&candidate.file, &section, &damage, loader->err);
	if (!*readable) {
		error_prefix(loader->err, "%s", candidate.name);
		free_candidate(&candidate);
		return false;
	}
	candidate.id = candidate.id ? candidate.id : section.summary.id;
	good = add_candidate(loader, candidate, &section.summary);
	summary_section_free(&section);
	return good;
}

struct id_list {
	uint64_t *ids;
	size_t count;
};

static void collect_id(void *context, const char *name, uint64_t inode)
{
	struct id_list *list = context;
	uint64_t id = folder_name_id(name, SNAPSHOT_SUFFIX);

	(void)inode;
	if (id)
		*ARRAY_ADD(list->ids, list->count) = id;
}

/*
 * An unreadable file is skipped with a warning, and a file that was just evicted is skipped
 * silently.
 */
static bool add_ring_file(struct loader *loader, struct folder *ring, uint64_t id)
{
	struct entry_name name = folder_name(id, SNAPSHOT_SUFFIX);
	struct candidate candidate = { .ring = ring, .id = id };
	bool readable;

	if (!file_extent_open_in(ring->fd, ring->path, name.text, &candidate.file, loader->err)) {
		if (loader->err->errnum != ENOENT)
			warn(loader, "%s/%s is left out: %s", ring->path, name.text,
			     loader->err->cause);
		return true;
	}
	candidate.name = must_format("%s/%s", ring->path, name.text);
	if (add_snapshot_file(loader, candidate, &readable))
		return true;
	if (!readable)
		warn(loader, "left out %s", loader->err->cause);
	return !readable;
}

/*
 * Opens the oldest files first. They are evicted first, and an open descriptor keeps them readable.
 */
static bool add_ring(struct loader *loader, const char *path)
{
	struct folder *ring = open_ring(loader, path, loader->err);
	struct id_list list = { 0 };
	bool good = ring && (folder_walk(ring->fd, collect_id, &list) ||
			     fail_errno(loader->err, errno, "cannot read the ring %s", path));

	if (list.count)
		qsort(list.ids, list.count, sizeof(*list.ids), compare_u64_items);
	for (size_t i = 0; good && i < list.count; i++) {
		if (wants_id(loader->options, list.ids[i]))
			good = add_ring_file(loader, ring, list.ids[i]);
		else
			loader->excluded++;
	}
	free(list.ids);
	return good;
}

static bool add_single_file(struct loader *loader, const struct input *input)
{
	const char *name = basename(input->path);
	char *parent = must_format("%.*s.", (int)(name - input->path), input->path);
	struct error ignored;
	struct candidate candidate = {
		.name = must_strdup(input->name),
		.file = extent_slice(&input->file, 0, input->file.size),
		.ring = open_ring(loader, parent, &ignored),
		.id = folder_name_id(name, SNAPSHOT_SUFFIX),
	};
	bool readable;

	free(parent);
	return add_snapshot_file(loader, candidate, &readable);
}

static bool add_perf(struct loader *loader, const struct input *input)
{
	struct import_report report;
	struct candidate candidate = { .imported = input_import(input, &report, loader->err) };

	if (!candidate.imported)
		return false;
	if (report.warning[0])
		warn(loader, "%s: %s", input->name, report.warning);
	if (report.repeated_bytes)
		warn(loader,
		     "%s: dropped %" PRIu64 " repeated bytes (%s) that perf saved more than once",
		     input->name, report.repeated_bytes, format_size(report.repeated_bytes).text);
	return add_candidate(loader, candidate, &candidate.imported->summary);
}

static bool add_path(struct loader *loader, const char *path)
{
	struct input input;
	bool good;

	if (!input_open(path, &input, loader->err))
		return false;
	if (input.kind == INPUT_RING)
		good = add_ring(loader, path);
	else if (input.kind == INPUT_SNAPSHOT)
		good = add_single_file(loader, &input);
	else
		good = add_perf(loader, &input);
	extent_release(&input.file);
	return good;
}

static void attach_binary(struct loader *loader, const struct folder *ring, const char *key,
			  struct snapshot_object *object)
{
	uint64_t tag = binary_tag(key) + (uintptr_t)ring + object->kind;
	struct snapshot_object *kept = map_get(&loader->binaries, tag);

	if (!kept) {
		kept = must_alloc(1, sizeof(*kept));
		kept->kind = object->kind;
		buildid_cache_attach(ring, key, kept);
		map_put(&loader->binaries, tag, kept);
	}
	object->contents = extent_slice(&kept->contents, 0, UNKNOWN);
	object->text = extent_slice(&kept->text, 0, UNKNOWN);
	object->modules = extent_slice(&kept->modules, 0, UNKNOWN);
	object->symbols = extent_slice(&kept->symbols, 0, UNKNOWN);
}

static struct snapshot *read_candidate(struct loader *loader, struct candidate *candidate)
{
	enum unpack_checks checks = loader->options->check ? UNPACK_CHECK : UNPACK_TRUST;
	struct snapshot *snapshot = candidate->imported;
	struct damage damage;
	struct layout layout;

	candidate->imported = NULL;
	if (snapshot)
		return snapshot;
	if (!unpack_snapshot(&candidate->file, candidate->name, checks, &layout, &damage,
			     loader->err)) {
		error_prefix(loader->err, "%s", candidate->name);
		return NULL;
	}
	if (damage.text[0])
		warn(loader, "%s is damaged: %s; %" PRIu64 " bytes of trace and records are lost",
		     candidate->name, damage.text, damage.lost_bytes);
	snapshot = layout.snapshot;
	snapshot->summary.id = candidate->id;
	for (size_t i = 0; candidate->ring && i < snapshot->object_count; i++)
		if (layout.keys[i])
			attach_binary(loader, candidate->ring, layout.keys[i],
				      &snapshot->objects[i]);
	layout_free(&layout);
	return snapshot;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return compare_u64(a->time_ns, b->time_ns);
	return a->id != b->id ? compare_u64(a->id, b->id) : compare_u64(a->wall_ns, b->wall_ns);
}

/* A file that is named twice must not have its losses counted twice. */
static bool is_duplicate(const struct candidate *a, const struct candidate *b)
{
	return a->file.origin && a->file.size == b->file.size && compare_candidates(a, b) == 0;
}

static void warn_of_unmatched_ids(const struct loader *loader)
{
	for (size_t i = 0; i < loader->options->id_count; i++) {
		struct id_range range = loader->options->ids[i];
		bool matched = false;

		for (size_t k = 0; k < loader->count; k++)
			matched |= loader->candidates[k].id >= range.first &&
				   loader->candidates[k].id <= range.last;
		if (!matched && range.first == range.last)
			warn(loader, "--id %" PRIu64 " selects no snapshot", range.first);
		else if (!matched)
			warn(loader, "--id %" PRIu64 "-%" PRIu64 " selects no snapshot",
			     range.first, range.last);
	}
}

/* Returns NULL for a candidate that repeats the previous one, or that cannot be read. */
static struct snapshot *read_next(struct loader *loader, size_t index)
{
	struct snapshot *snapshot;

	if (index && is_duplicate(&loader->candidates[index - 1], &loader->candidates[index]))
		return NULL;
	snapshot = read_candidate(loader, &loader->candidates[index]);
	if (!snapshot && loader->count > 1)
		warn(loader, "left out %s", loader->err->cause);
	return snapshot;
}

static struct snapshot *merge_candidates(struct loader *loader)
{
	struct merger *merger = merger_new();
	size_t merged = 0;
	struct snapshot *snapshot;
	bool good = true;

	for (size_t i = 0; good && i < loader->count; i++) {
		snapshot = read_next(loader, i);
		merged += snapshot != NULL;
		if (snapshot)
			good = merger_add(merger, snapshot, loader->err);
	}
	snapshot = merger_finish(merger);
	if (snapshot)
		snapshot->merged_count = merged;
	if (good)
		return snapshot;
	snapshot_free(snapshot);
	return NULL;
}

static void explain_no_match(const struct loader *loader, const char *path)
{
	const char *recording = loader->options->recording;

	if (loader->excluded && recording && !loader->options->id_count)
		error_set(loader->err, "%s has no recording %s", path, recording);
	else if (loader->excluded)
		error_set(loader->err, "%s has no snapshot with that ID", path);
	else
		error_set(loader->err, "%s has no snapshot that can be read", path);
	error_set_remedy(loader->err, "'auxtop ls' shows what a ring holds%s",
			 loader->excluded
				 ? ""
				 : ". While it records, 'auxtop status' shows whether a trigger "
				   "has fired, and 'auxtop snap' takes a snapshot now");
}

static void free_binary(void *item)
{
	struct snapshot_object *object = item;

	extent_release(&object->contents);
	extent_release(&object->text);
	extent_release(&object->modules);
	extent_release(&object->symbols);
	free(object);
}

/* Leaves the candidates in time order. Fails if there is none. */
static bool find_candidates(struct loader *loader, const char *const *paths, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!add_path(loader, paths[i]))
			return false;
	if (!loader->count) {
		explain_no_match(loader, count == 1 ? paths[0] : "the input");
		return false;
	}
	warn_of_unmatched_ids(loader);
	qsort(loader->candidates, loader->count, sizeof(*loader->candidates), compare_candidates);
	return true;
}

static void loader_free(struct loader *loader)
{
	for (size_t i = 0; i < loader->count; i++)
		free_candidate(&loader->candidates[i]);
	for (size_t i = 0; i < loader->ring_count; i++) {
		folder_close(loader->rings[i]);
		free(loader->rings[i]);
	}
	map_free(&loader->binaries, free_binary);
	free(loader->candidates);
	free(loader->rings);
	free(loader->recording);
}

struct snapshot *load_paths(const char *const *paths, size_t count,
			    const struct load_options *options, struct error *err)
{
	struct loader loader = { .options = options, .err = err };
	struct snapshot *snapshot =
		find_candidates(&loader, paths, count) ? merge_candidates(&loader) : NULL;

	loader_free(&loader);
	return snapshot;
}

bool load_each(const char *const *paths, size_t count, const struct load_options *options,
	       snapshot_handler handle, void *context, size_t *untimed, struct error *err)
{
	struct loader loader = { .options = options, .err = err };
	bool found = find_candidates(&loader, paths, count), only_stalls = false, read = false;

	for (size_t i = 0; untimed && i < loader.count; i++)
		only_stalls |= loader.candidates[i].has_stall;
	for (size_t i = 0; found && i < loader.count; i++) {
		struct snapshot *snapshot = NULL;

		if (only_stalls && !loader.candidates[i].has_stall)
			++*untimed;
		else
			snapshot = read_next(&loader, i);
		if (snapshot)
			handle(context, snapshot, loader.count);
		read |= snapshot != NULL;
		snapshot_free(snapshot);
	}
	loader_free(&loader);
	return read;
}
