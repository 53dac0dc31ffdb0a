/*
 * A time series, packed to about four bytes per entry. A busy machine switches threads a million
 * times a second, and lookups may ask for any time. Initialize with { 0 }.
 */
#ifndef DECODE_MACHINE_SERIES_H
#define DECODE_MACHINE_SERIES_H

#include <stdbool.h>

#include "base/bytes.h"

struct series_entry {
	uint64_t time_ns;
	uint64_t value; /* smaller values take less space */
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
	struct series_entry entry; /* valid unless ENDED is set */
	/* The rest is private. */
	const uint8_t *at, *end;
};

/* Returns a reader at the first entry. */
struct series_reader series_read(const struct series *series);

/*
 * Returns a reader at the first entry after TIME_NS. Stores the preceding entry, if there is one,
 * in *BEFORE.
 */
struct series_reader series_read_after(const struct series *series, uint64_t time_ns,
				       struct series_entry *before);

void series_advance(struct series_reader *reader);

enum {
	SERIES_TIE_BITS = 2
};

/*
 * Accepts entries in any order, and is fastest on long sorted runs. Entries with equal times are
 * ordered by the lowest SERIES_TIE_BITS bits of their values. Initialize with { 0 }.
 */
struct series_sorter {
	/* Each run is more than twice as long as the next, except for the newest. */
	struct series runs[64];
	size_t run_count;
};

void series_sorter_add(struct series_sorter *sorter, struct series_entry entry);

/* Returns the sorted series, and leaves the sorter empty. */
struct series series_sorter_finish(struct series_sorter *sorter);

#endif
