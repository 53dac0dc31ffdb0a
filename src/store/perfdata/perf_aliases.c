/* Assigns aliases to files that share a path, and rewrites their MMAP2 records. */
#include "store/perfdata/perf_aliases.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/records.h"

enum {
	MAX_PATH_BYTES = 4095,
	MAX_ALIASES = 256,
};

struct assigner {
	const struct snapshot *snapshot;
	struct perf_aliases *aliases;
	struct map files;    /* by path, device and inode: the most used object */
	struct map assigned; /* by alias: the object that it was assigned to */
	bool has_aliases;
};

static uint64_t file_key(const char *path, uint64_t device, uint64_t inode)
{
	return XXH64(path, strlen(path), inode ^ device << 32);
}

static uint64_t object_key(const struct snapshot_object *object)
{
	return file_key(object->path, object->device, object->inode);
}

/* Returns the first alias that is unused or has the same build ID, or NULL if there is none. */
static char *assign_alias(struct assigner *assigner, struct snapshot_object *object)
{
	char *path = must_strdup(object->path);

	for (int count = 0; count < MAX_ALIASES && strlen(path) <= MAX_PATH_BYTES; count++) {
		const struct snapshot_object *holder =
			map_get(&assigner->assigned, file_key(path, 0, 0));
		const char *name = basename(path);
		char *longer;

		if (!holder)
			map_put(&assigner->assigned, file_key(path, 0, 0), object);
		if (!holder || build_id_equal(&holder->build_id, &object->build_id)) {
			assigner->has_aliases |= count > 0;
			return path;
		}
		if (name == path || !object->inode)
			break;
		longer = must_format("%.*s./%s", (int)(name - path), path, name);
		free(path);
		path = longer;
	}
	free(path);
	return NULL;
}

static void rewrite_record(const struct assigner *assigner, const struct record *record,
			   struct bytes *out)
{
	const struct snapshot_object *object = NULL;
	struct mapping_record mapping;
	const char *alias = NULL;
	size_t start, path_at, sample_id_at;

	if (record->type == PERF_RECORD_MMAP2 && record_read_mapping(record, &mapping))
		object = map_get(&assigner->files,
				 file_key(mapping.path, mapping.device, mapping.inode));
	if (object)
		alias = assigner->aliases->paths[object - assigner->snapshot->objects];
	if (!alias || record->size > UINT16_MAX - MAX_PATH_BYTES) {
		bytes_add(out, record->bytes, record->size);
		return;
	}
	path_at = (size_t)((const uint8_t *)mapping.path - record->bytes);
	sample_id_at = min_u64(path_at + round_up(strlen(mapping.path) + 1, 8), record->size);
	start = out->size;
	bytes_add(out, record->bytes, path_at);
	bytes_add_padded(out, alias, 8);
	bytes_add(out, record->bytes + sample_id_at, record->size - sample_id_at);
	record_end(out, start, 0, NULL);
}

static bool rewrite_state(const struct assigner *assigner, struct error *err)
{
	struct record_reader reader = { .from = &assigner->snapshot->state };
	struct bytes state = { 0 };
	struct record record;

	while (record_reader_next(&reader, &record, err))
		rewrite_record(assigner, &record, &state);
	assigner->aliases->state = extent_adopt(state.data, state.size);
	return record_reader_end(&reader);
}

bool perf_aliases_of(const struct snapshot *snapshot, struct perf_aliases *aliases,
		     struct error *err)
{
	struct assigner assigner = { .snapshot = snapshot, .aliases = aliases };
	bool done;

	*aliases =
		(struct perf_aliases){ .paths = must_alloc(snapshot->object_count, sizeof(char *)),
				       .count = snapshot->object_count };
	/*
	 * The records do not distinguish versions of a file that was overwritten in place, so the
	 * most used version represents them all.
	 */
	for (size_t i = 0; i < snapshot->object_count; i++) {
		struct snapshot_object *object = &snapshot->objects[i];
		const struct snapshot_object *other = map_get(&assigner.files, object_key(object));

		if (!other || other->uses <= object->uses)
			map_put(&assigner.files, object_key(object), object);
	}
	for (size_t i = 0; i < snapshot->object_count; i++)
		if (map_get(&assigner.files, object_key(&snapshot->objects[i])) ==
		    &snapshot->objects[i])
			aliases->paths[i] = assign_alias(&assigner, &snapshot->objects[i]);
	done = !assigner.has_aliases || rewrite_state(&assigner, err);
	map_free(&assigner.files, NULL);
	map_free(&assigner.assigned, NULL);
	return done;
}

void perf_aliases_free(struct perf_aliases *aliases)
{
	for (size_t i = 0; i < aliases->count; i++)
		free(aliases->paths[i]);
	free(aliases->paths);
	extent_release(&aliases->state);
	*aliases = (struct perf_aliases){ 0 };
}
