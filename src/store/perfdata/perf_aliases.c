#include "store/perfdata/perf_aliases.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/records.h"

enum {
	MAX_PATH_BYTES = 4095,
	MAX_SPELLINGS = 256,
};

struct speller {
	const struct snapshot *snapshot;
	struct perf_aliases *aliases;
	struct map files;     /* by path, device and inode: the object that ran most */
	struct map spellings; /* by path: the object that has it */
	bool respelled;
};

static uint64_t file_key(const char *path, uint64_t device, uint64_t inode)
{
	return XXH64(path, strlen(path), inode ^ device << 32);
}

static uint64_t object_key(const struct snapshot_object *object)
{
	return file_key(object->path, object->device, object->inode);
}

/* The first spelling that is free, or that has this very build ID. */
static char *spell(struct speller *speller, struct snapshot_object *object)
{
	char *path = must_strdup(object->path);

	for (int count = 0; count < MAX_SPELLINGS && strlen(path) <= MAX_PATH_BYTES; count++) {
		const struct snapshot_object *holder =
			map_get(&speller->spellings, file_key(path, 0, 0));
		const char *name = basename(path);
		char *longer;

		if (!holder)
			map_put(&speller->spellings, file_key(path, 0, 0), object);
		if (!holder || build_id_equal(&holder->build_id, &object->build_id)) {
			speller->respelled |= count > 0;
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

static void respell(const struct speller *speller, const struct record *record, struct bytes *out)
{
	const struct snapshot_object *object = NULL;
	struct mapping_record mapping;
	const char *alias = NULL;
	size_t start, path_at, sample_id_at;

	if (record->type == PERF_RECORD_MMAP2 && record_read_mapping(record, &mapping))
		object = map_get(&speller->files,
				 file_key(mapping.path, mapping.device, mapping.inode));
	if (object)
		alias = speller->aliases->paths[object - speller->snapshot->objects];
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

static bool respell_state(const struct speller *speller, struct error *err)
{
	struct record_reader reader = { .from = &speller->snapshot->state };
	struct bytes state = { 0 };
	struct record record;

	while (record_reader_next(&reader, &record, err))
		respell(speller, &record, &state);
	speller->aliases->state = extent_adopt(state.data, state.size);
	return record_reader_end(&reader);
}

bool perf_aliases_of(const struct snapshot *snapshot, struct perf_aliases *aliases,
		     struct error *err)
{
	struct speller speller = { .snapshot = snapshot, .aliases = aliases };
	bool done;

	*aliases =
		(struct perf_aliases){ .paths = must_alloc(snapshot->object_count, sizeof(char *)),
				       .count = snapshot->object_count };
	/* The records cannot tell the versions of a file that was overwritten in place. */
	for (size_t i = 0; i < snapshot->object_count; i++) {
		struct snapshot_object *object = &snapshot->objects[i];
		const struct snapshot_object *rival = map_get(&speller.files, object_key(object));

		if (!rival || rival->uses <= object->uses)
			map_put(&speller.files, object_key(object), object);
	}
	for (size_t i = 0; i < snapshot->object_count; i++)
		if (map_get(&speller.files, object_key(&snapshot->objects[i])) ==
		    &snapshot->objects[i])
			aliases->paths[i] = spell(&speller, &snapshot->objects[i]);
	done = !speller.respelled || respell_state(&speller, err);
	map_free(&speller.files, NULL);
	map_free(&speller.spellings, NULL);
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
