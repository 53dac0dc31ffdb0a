/* Exercises a parsed snapshot by reading its records, merging it and saving it. */
#include <fcntl.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/records.h"
#include "fuzz/fuzz.h"
#include "store/file/pack.h"
#include "store/merge.h"

static void read_records(const struct snapshot *snapshot, const struct extent *records)
{
	struct event_finder events = event_finder_of(snapshot);
	struct record_reader reader = { .from = records };
	struct record record;
	struct sample sample;
	struct error err;

	while (record_reader_next(&reader, &record, &err))
		if (record.type == PERF_RECORD_SAMPLE)
			record_read_sample(
				&record, &event_finder_event(&events, &record)->attr.attr, &sample);
	record_reader_end(&reader);
	event_finder_free(&events);
}

static void write_out(const struct snapshot *snapshot)
{
	char **keys = must_alloc(snapshot->object_count, sizeof(*keys));
	struct pack_params params = { snapshot, .id = 1, .keys = keys, .level = 1,
				      .max_bytes = 16 * MIB };
	static int nowhere = -1;
	struct error err;
	uint64_t size;

	if (nowhere < 0)
		nowhere = open("/dev/null", O_WRONLY);
	pack_snapshot(&params, nowhere, &size, &err);
	free(keys);
}

void exercise(struct snapshot *snapshot, struct snapshot *copy)
{
	struct merger *merger;
	struct error err;
	bool merged;

	if (!snapshot != !copy)
		abort();
	if (!snapshot)
		return;
	for (size_t i = 0; i < snapshot->chunk_count; i++)
		if (snapshot->chunks[i].kind != CHUNK_TRACE)
			read_records(snapshot, &snapshot->chunks[i].bytes);
	merger = merger_new();
	merger_add(merger, snapshot, &err);
	merged = merger_add(merger, copy, &err);
	snapshot = merger_finish(merger);
	if (merged)
		write_out(snapshot);
	snapshot_free(snapshot);
}
