/*
 * Reads the jit-PID.dump files in which JITs log the code that they generate, with its name, time
 * and source lines. The format is in Linux's tools/perf/Documentation/jitdump-specification.txt.
 *
 * A JIT reuses memory, so one address can hold different code at different times. To give every
 * instruction an address of its own, code that overwrites earlier code has a generation number in
 * the upper bits of its "image address". For all other code, that is the address at which it ran.
 */
#ifndef SYMBOLS_JITDUMP_H
#define SYMBOLS_JITDUMP_H

#include <stdbool.h>

#include "base/map.h"

/*
 * A dump only grows, so a snapshot holds it as pieces, and a ring stores each whole piece once for
 * all snapshots. The first piece has the dump's path. The others add their number, from 1.
 */
#define JITDUMP_PIECE_BYTES (2 << 20)
#define JITDUMP_PIECE_PATH "%s#%zu"

struct jit_line {
	uint64_t offset; /* in the code; the line applies from here to the next entry */
	const char *file;
	int line;
};

/* One compiled copy of a function, at one address. */
struct jit_code {
	uint64_t address, size;
	uint64_t image_address;
	uint64_t time; /* when it was loaded or moved there */
	const char *name;
	const uint8_t *bytes;
	size_t first_line, line_count; /* a range of the dump's lines */
};

struct jitdump {
	struct jit_code *codes; /* in the order of the file */
	size_t count;
	bool in_ticks;  /* the times are values of the CPU's counter, not of CLOCK_MONOTONIC */
	bool reuses;    /* some code overwrites earlier code */
	bool cut_short; /* the last record is incomplete, as it can be while the JIT runs */
	size_t bad_records;
	/* The rest is private. */
	uint8_t *bytes;
	struct jit_line *lines;
	size_t line_count;
	struct map pages;
};

/* Whether a mapping of this file announces a jitdump. */
bool is_jitdump_path(const char *path);

/*
 * Takes ownership of BYTES, which must come from malloc(). Returns NULL if they do not start with
 * the header of a little-endian jitdump of version 1. Malformed records are skipped and counted.
 */
struct jitdump *jitdump_parse(uint8_t *bytes, size_t size);
void jitdump_free(struct jitdump *dump);

struct jit_match {
	const struct jit_code *code; /* NULL if there never was code at the address */
	uint64_t since, until;       /* the times for which the lookup has this result */
};

/*
 * Finds the code that was at ADDRESS at TIME. For a time before the first code there, it finds that
 * code, because a JIT may log code only after it has started to run.
 */
struct jit_match jitdump_find(const struct jitdump *dump, uint64_t address, uint64_t time);

/* These take an image address, and return NULL if DUMP is NULL or has nothing for it. */
const struct jit_code *jitdump_code(const struct jitdump *dump, uint64_t image_address);
const struct jit_line *jitdump_line(const struct jitdump *dump, uint64_t image_address);

/*
 * Returns the image address that a direct branch at the image address FROM leads to. TARGET is the
 * result of adding the branch's displacement to FROM. If DUMP is NULL, that is the answer.
 */
uint64_t jitdump_branch_target(const struct jitdump *dump, uint64_t from, uint64_t target);

#endif
