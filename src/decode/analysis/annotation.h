/* A function's instructions and source lines, each with what the trace says of it. */
#ifndef DECODE_ANALYSIS_ANNOTATION_H
#define DECODE_ANALYSIS_ANNOTATION_H

#include "decode/analysis/profile.h"

struct code_line {
	char *text;                    /* from outside */
	uint64_t address;              /* as the image counts; UNKNOWN for a line of source */
	uint64_t target;               /* of a direct jump or call, or UNKNOWN */
	const struct function *callee; /* that has the target, if it is another */
	const char *file;              /* or NULL */
	int line;
	uint64_t hits; /* samples; in flow, how often it ran */
	/* In flow, a straight run's time is shared evenly among its instructions. */
	struct weight weight;
	struct operation_sums operations; /* without percentiles */
};

struct code_lines {
	struct code_line *lines;
	size_t count;
};

struct annotation {
	struct code_lines mixed;  /* instructions, under a line of source wherever that changes */
	struct code_lines source; /* by file and line, each with the sums of its instructions */
	struct weight total;
	uint64_t latency;
	char note[1024]; /* what is missing and why, or empty */
};

/* PROFILE must have sites. It asks for symbols, so no walk may run meanwhile. */
struct annotation *annotation_build(struct decoding *decoding, const struct profile *profile,
				    const struct function *function);
void annotation_free(struct annotation *annotation);

#endif
