// SPDX-License-Identifier: GPL-2.0
/*
 * cellcheck [-v] [-s] FILE...: accounts for every byte of fakeaux trace.
 *
 * A FILE is a perf.data (each AUXTRACE record is a chunk) or raw bytes (one chunk; "-" is
 * stdin). Prints a line per chunk and a total, in bytes:
 *
 *   new      cells not seen before
 *   dup      cells already seen
 *   pad      zero bytes and CoreSight barriers
 *   junk     anything else, such as torn or cut cells
 *   breaks   places inside a chunk where the sequence jumps (a count)
 *   loop     whole cells from loop=1, which have no number (shown only if there are any)
 *   missing  cells never seen between a buffer's lowest and highest seen cell
 *
 * -v lists each run. Exits 1 on junk or breaks; with -s also on dup, missing or nothing new.
 */
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../module/cell.h"

#define MAX_SEQ (1ULL << 36)
#define FILE_HEADER_SIZE 104
#define RECORD_AUXTRACE 71
#define AUXTRACE_HEADER_SIZE 48

typedef unsigned long long u64;

struct count {
	u64 bytes, new, dup, pad, junk, breaks, loop;
};

struct cell {
	u64 seq;
	unsigned tag, size;
};

/* Which cells of one buffer have been seen, a bit each. */
struct stream {
	unsigned char *seen;
	u64 capacity, lowest, highest, cells;
	unsigned cell_size;
};

static struct stream streams[256];
static struct count total;
static int chunks;
static bool verbose;

static u64 load(const unsigned char *at, size_t size)
{
	u64 value = 0;

	memcpy(&value, at, size);
	return value;
}

static unsigned buffer_of(const struct cell *cell)
{
	return cell->tag >> 8 & 0xff;
}

static bool read_numbered(const unsigned char *at, u64 left, struct cell *cell)
{
	if (left < CELL)
		return false;
	if ((load(at, 2) == 0x3202 && load(at + 10, 2) == 0x1202) ||
	    (!memcmp(at, "CS", 2) && !memcmp(at + 10, "cs", 2)))
		*cell = (struct cell){ load(at + 2, 8), load(at + 12, 4), CELL };
	else if (left >= BTS_CELL && load(at + 8, 8) >> 32 == BTS_TO >> 32 &&
		 load(at + 16, 8) == BTS_PREDICTED)
		*cell = (struct cell){ load(at, 8) - BTS_FROM, load(at + 8, 4), BTS_CELL };
	else if (at[0] == 0xb0 && at[9] == 0x64 && load(at + 14, 2) == 0x100)
		*cell = (struct cell){ load(at + 1, 8), load(at + 10, 4), CELL };
	else
		return false;
	return cell->seq < MAX_SEQ && cell->tag == cell_tag(cell->seq, cell->tag, buffer_of(cell));
}

static bool is_filled_with(const unsigned char *at, u64 left, u64 word)
{
	return left >= CELL && load(at, 8) == word && load(at + 8, 8) == word;
}

/* 0 for a PSB cell, 1 for the cell after it, else -1. */
static int psb_slot(const unsigned char *at, u64 left)
{
	if (is_filled_with(at, left, PSB_WORD))
		return 0;
	if (left < CELL || load(at + 8, 8) != PSB_END_WORD)
		return -1;
	return at[0] == TSC_HEADER || !load(at, 8) ? 1 : -1;
}

/* PSB cells carry no number: it comes from the cell before them (if any), or the one after. */
static bool read_psb(const unsigned char *at, u64 left, const struct cell *before,
		     struct cell *cell)
{
	int slot = psb_slot(at, left);
	u64 next = (2 - slot) * CELL;

	if (slot < 0)
		return false;
	if (before->size && (before->seq + 1) % PSB_CELLS == (u64)slot) {
		*cell = *before;
		cell->seq++;
		return true;
	}
	if (next > left || !read_numbered(at + next, left - next, cell) ||
	    cell->seq % PSB_CELLS != 2)
		return false;
	cell->seq -= 2 - slot;
	return true;
}

/* The size of the cell from loop=1 that starts here, or 0. */
static unsigned loop_size(const unsigned char *at, u64 left, bool in_loop)
{
	int slot = psb_slot(at, left);
	u64 next = (2 - slot) * CELL;

	if (left >= BTS_CELL && load(at, 8) == BTS_LOOP_FROM && load(at + 8, 8) == BTS_LOOP_TO &&
	    load(at + 16, 8) == BTS_PREDICTED)
		return BTS_CELL;
	if (slot < 0)
		return is_filled_with(at, left, PT_LOOP_WORD) ? CELL : 0;
	if (in_loop || (next < left && is_filled_with(at + next, left - next, PT_LOOP_WORD)))
		return CELL;
	return 0;
}

/* Returns whether the cell is new. */
static bool mark_seen(const struct cell *cell)
{
	struct stream *stream = &streams[buffer_of(cell)];
	u64 byte = cell->seq / 8;
	unsigned bit = 1U << cell->seq % 8;

	if (byte >= stream->capacity) {
		u64 capacity = 2 * byte + 4096;
		unsigned char *seen = realloc(stream->seen, capacity);

		if (!seen)
			err(2, "realloc");
		memset(seen + stream->capacity, 0, capacity - stream->capacity);
		stream->seen = seen;
		stream->capacity = capacity;
	}
	if (stream->seen[byte] & bit)
		return false;
	stream->seen[byte] |= bit;
	stream->cell_size = cell->size;
	if (!stream->cells++ || cell->seq < stream->lowest)
		stream->lowest = cell->seq;
	if (cell->seq > stream->highest)
		stream->highest = cell->seq;
	return true;
}

/* Counts bytes that are not a numbered cell, and returns how many. */
static unsigned count_other(const unsigned char *at, u64 left, struct count *count)
{
	unsigned size = loop_size(at, left, count->loop);

	if (size) {
		count->loop += size;
		return size;
	}
	if (is_filled_with(at, left, 0) || is_filled_with(at, left, BARRIER_WORD)) {
		count->pad += CELL;
		return CELL;
	}
	++*(*at ? &count->junk : &count->pad);
	return 1;
}

static void print_count(const struct count *count)
{
	printf(" bytes=%llu new=%llu dup=%llu pad=%llu junk=%llu breaks=%llu", count->bytes,
	       count->new, count->dup, count->pad, count->junk, count->breaks);
	if (count->loop)
		printf(" loop=%llu", count->loop);
}

static void add_to_total(const struct count *count)
{
	total.bytes += count->bytes;
	total.new += count->new;
	total.dup += count->dup;
	total.pad += count->pad;
	total.junk += count->junk;
	total.breaks += count->breaks;
	total.loop += count->loop;
}

static void check_chunk(const unsigned char *data, u64 size)
{
	struct count count = { .bytes = size };
	struct cell cell, last = { 0 };
	u64 first = 0, run = 0;

	for (u64 at = 0; at < size;) {
		if (!read_numbered(data + at, size - at, &cell) &&
		    !read_psb(data + at, size - at, &last, &cell)) {
			at += count_other(data + at, size - at, &count);
			continue;
		}
		if (!last.size) {
			first = run = cell.seq;
		} else if (cell.seq != last.seq + 1 || buffer_of(&cell) != buffer_of(&last)) {
			count.breaks++;
			if (verbose)
				printf("  run %llu..%llu ends at byte %llu\n", run, last.seq, at);
			run = cell.seq;
		}
		*(mark_seen(&cell) ? &count.new : &count.dup) += cell.size;
		last = cell;
		at += cell.size;
	}
	printf("chunk %d", chunks++);
	print_count(&count);
	if (last.size)
		printf(" cpu=%u buf=%u first=%llu last=%llu", last.tag & 0xff, buffer_of(&last),
		       first, last.seq);
	putchar('\n');
	add_to_total(&count);
}

/* Returns false if the file is malformed. */
static bool check_perf_data(const unsigned char *data, u64 size)
{
	u64 at = load(data + 40, 8), left = load(data + 48, 8);

	if (at > size || left > size - at)
		return false;
	while (left) {
		u64 length = left < 8 ? 0 : load(data + at + 6, 2), trace = 0;

		if (length < 8 || length > left)
			return false;
		if (load(data + at, 4) == RECORD_AUXTRACE) {
			if (length < AUXTRACE_HEADER_SIZE)
				return false;
			trace = load(data + at + 8, 8);
			if (trace > left - length)
				return false;
			check_chunk(data + at + length, trace);
		}
		at += length + trace;
		left -= length + trace;
	}
	return true;
}

static void check_file(const char *path)
{
	FILE *file = strcmp(path, "-") != 0 ? fopen(path, "rb") : stdin;
	unsigned char *data = NULL;
	u64 size = 0, capacity = 0;

	if (!file)
		err(2, "%s", path);
	while (size == capacity) {
		unsigned char *larger = realloc(data, capacity = 2 * capacity + (1 << 20));

		if (!larger)
			err(2, "realloc");
		data = larger;
		size += fread(data + size, 1, capacity - size, file);
	}
	if (size < FILE_HEADER_SIZE || memcmp(data, "PERFILE2", 8) != 0)
		check_chunk(data, size);
	else if (!check_perf_data(data, size))
		errx(2, "%s: malformed perf.data", path);
	free(data);
	fclose(file);
}

static u64 missing_bytes(void)
{
	u64 missing = 0;

	for (const struct stream *s = streams; s < streams + 256; s++)
		missing += (s->highest - s->lowest + 1 - s->cells) * s->cell_size;
	return missing;
}

int main(int argc, char **argv)
{
	bool strict = false;
	int option;

	while ((option = getopt(argc, argv, "vs")) != -1) {
		if (option == '?')
			return 2;
		*(option == 'v' ? &verbose : &strict) = true;
	}
	if (optind == argc)
		errx(2, "usage: cellcheck [-v] [-s] FILE...");
	while (optind < argc)
		check_file(argv[optind++]);
	printf("total chunks=%d", chunks);
	print_count(&total);
	printf(" missing=%llu\n", missing_bytes());
	if (total.junk || total.breaks)
		return 1;
	return strict && (total.dup || missing_bytes() || !total.new);
}
