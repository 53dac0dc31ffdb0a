/* Delta-encodes time series, and sorts them by merging runs. */
#include "decode/machine/series.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"

enum {
	MARK_PERIOD = 32, /* entries */
	MAX_ENTRY_SIZE = 20,
};

/* An index entry: an offset at which reading can start. */
struct series_mark {
	uint64_t before_ns; /* the time of the entry before */
	size_t offset;
};

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

static uint64_t read_number(const uint8_t **at)
{
	uint64_t number = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

/* An entry is two LEB128 numbers: the time since the previous entry, and the value. */
void series_add(struct series *series, struct series_entry entry)
{
	uint8_t *at;

	if (series->count++ % MARK_PERIOD == 0)
		*ARRAY_ADD(series->marks, series->mark_count) =
			(struct series_mark){ series->last.time_ns, series->packed.size };
	at = bytes_extend(&series->packed, MAX_ENTRY_SIZE);
	at = put_number(put_number(at, entry.time_ns - series->last.time_ns), entry.value);
	series->packed.size = (size_t)(at - series->packed.data);
	series->last = entry;
}

void series_free(struct series *series)
{
	bytes_free(&series->packed);
	free(series->marks);
	*series = (struct series){ 0 };
}

void series_advance(struct series_reader *reader)
{
	reader->ended = reader->at == reader->end;
	if (reader->ended)
		return;
	reader->entry.time_ns += read_number(&reader->at);
	reader->entry.value = read_number(&reader->at);
}

static struct series_reader read_from(const struct series *series, size_t mark)
{
	struct series_reader reader = { 0 };

	if (series->count) {
		reader.entry.time_ns = series->marks[mark].before_ns;
		reader.at = series->packed.data + series->marks[mark].offset;
		reader.end = series->packed.data + series->packed.size;
	}
	series_advance(&reader);
	return reader;
}

struct series_reader series_read(const struct series *series)
{
	return read_from(series, 0);
}

struct series_reader series_read_after(const struct series *series, uint64_t time_ns,
				       struct series_entry *before)
{
	size_t low = 0, high = series->mark_count;
	struct series_reader reader;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (read_from(series, middle).entry.time_ns <= time_ns)
			low = middle;
		else
			high = middle;
	}
	for (reader = read_from(series, low); !reader.ended && reader.entry.time_ns <= time_ns;
	     series_advance(&reader))
		*before = reader.entry;
	return reader;
}

static bool precedes(struct series_entry a, struct series_entry b)
{
	const uint64_t ties = 1 << SERIES_TIE_BITS;

	return a.time_ns != b.time_ns ? a.time_ns < b.time_ns : a.value % ties < b.value % ties;
}

static void merge_newest(struct series_sorter *sorter)
{
	struct series *newer = &sorter->runs[--sorter->run_count], *older = newer - 1;
	struct series_reader first = series_read(older), second = series_read(newer);
	struct series merged = { 0 };

	while (!first.ended || !second.ended) {
		struct series_reader *next =
			first.ended || (!second.ended && precedes(second.entry, first.entry))
				? &second
				: &first;

		series_add(&merged, next->entry);
		series_advance(next);
	}
	series_free(newer);
	series_free(older);
	*older = merged;
}

void series_sorter_add(struct series_sorter *sorter, struct series_entry entry)
{
	struct series *runs = sorter->runs;

	if (!sorter->run_count || precedes(entry, runs[sorter->run_count - 1].last)) {
		while (sorter->run_count > 1 &&
		       runs[sorter->run_count - 2].count <= 2 * runs[sorter->run_count - 1].count)
			merge_newest(sorter);
		sorter->run_count++;
	}
	series_add(&runs[sorter->run_count - 1], entry);
}

struct series series_sorter_finish(struct series_sorter *sorter)
{
	struct series all;

	while (sorter->run_count > 1)
		merge_newest(sorter);
	all = sorter->runs[0];
	*sorter = (struct series_sorter){ 0 };
	return all;
}
