/* Remembers one record boundary for each STRIDE bytes of a chunk. */
#include "decode/pipeline/record_index.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/records.h"

enum {
	STRIDE = 16 << 10
};

struct chunk_marks {
	uint64_t *offsets; /* item N is the start of the record that contains byte N * STRIDE */
	size_t count;
};

struct record_index {
	pthread_mutex_t lock;
	struct map chunks;
};

struct record_index *record_index_new(void)
{
	struct record_index *index = must_alloc(1, sizeof(*index));

	pthread_mutex_init(&index->lock, NULL);
	return index;
}

static void free_marks(void *marks)
{
	free(((struct chunk_marks *)marks)->offsets);
	free(marks);
}

void record_index_free(struct record_index *index)
{
	map_free(&index->chunks, free_marks);
	pthread_mutex_destroy(&index->lock);
	free(index);
}

/* A read error is left to the caller, who meets it when reading on from the last mark. */
static void extend(struct chunk_marks *marks, const struct chunk *chunk, size_t count)
{
	struct record_reader reader = { &chunk->bytes, .at = marks->offsets[marks->count - 1] };
	struct error ignored;
	struct record record;

	while (marks->count < count && record_reader_next(&reader, &record, &ignored))
		while (marks->count * STRIDE < reader.at)
			*ARRAY_ADD(marks->offsets, marks->count) = reader.at - record.size;
	record_reader_end(&reader);
}

uint64_t record_index_find(struct record_index *index, const struct chunk *chunk, uint64_t offset)
{
	struct chunk_marks *marks;

	if (offset < STRIDE)
		return 0;
	pthread_mutex_lock(&index->lock);
	marks = map_get(&index->chunks, (uintptr_t)chunk);
	if (!marks) {
		marks = must_alloc(1, sizeof(*marks));
		*ARRAY_ADD(marks->offsets, marks->count) = 0;
		map_put(&index->chunks, (uintptr_t)chunk, marks);
	}
	extend(marks, chunk, offset / STRIDE + 1);
	offset = marks->offsets[min_u64(offset / STRIDE, marks->count - 1)];
	pthread_mutex_unlock(&index->lock);
	return offset;
}
