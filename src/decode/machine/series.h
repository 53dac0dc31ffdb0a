/*
 * Numbers in order of time, packed to about four bytes each. A busy machine switches threads a
 * million times a second, and any moment's may be asked for. Start with { 0 }.
 */
#ifndef DECODE_MACHINE_SERIES_H
#define DECODE_MACHINE_SERIES_H

#include <stdbool.h>

#include "base/bytes.h"

struct series_entry {
	uint64_t time_ns;
	uint64_t value; /* the smaller, the less room it takes */
};

struct series {
	size_t count;
	struct series_entry last;
	/* The rest is private. */
	struct bytes packed;
	struct series_mark *marks;
	size_t mark_count;
};

/* ENTRY must be no earlier than the last. */
void series_add(struct series *series, struct series_entry entry);
void series_free(struct series *series);

/* The series must not change while it is read. */
struct series_reader {
	bool ended;
	struct series_entry entry; /* unless it has ended */
	/* The rest is private. */
	const uint8_t *at, *end;
};

/* At the first entry. */
struct series_reader series_read(const struct series *series);

/* At the first entry after TIME_NS, with the one before that, if there is one, in *BEFORE. */
struct series_reader series_read_after(const struct series *series, uint64_t time_ns,
				       struct series_entry *before);

void series_advance(struct series_reader *reader);

enum {
	SERIES_TIE_BITS = 2
};

/*
 * Takes entries in any order, and is fastest on long runs that are in order. Those of one time go
 * by their values' lowest SERIES_TIE_BITS. Start with { 0 }.
 */
struct series_sorter {
	struct series runs[64]; /* each more than twice as long as the next, but for the newest */
	size_t run_count;
};

void series_sorter_add(struct series_sorter *sorter, struct series_entry entry);

/* Leaves the sorter empty. */
struct series series_sorter_finish(struct series_sorter *sorter);

#endif
