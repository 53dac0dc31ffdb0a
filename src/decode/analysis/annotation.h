/* Lists a function's instructions and source lines, each with its counts from the trace. */
#ifndef DECODE_ANALYSIS_ANNOTATION_H
#define DECODE_ANALYSIS_ANNOTATION_H

#include "decode/analysis/profile.h"

struct code_line {
	char *text;                    /* untrusted text */
	uint64_t address;              /* within the image; UNKNOWN for a source line */
	uint64_t target;               /* of a direct jump or call, or UNKNOWN */
	const struct function *callee; /* the target's function, if it is another one */
	const char *file;              /* or NULL */
	int line;
	uint64_t hits; /* samples; in flow, how often it ran */
	/* In flow, the time of a range is divided evenly among its instructions. */
	struct weight weight;
	struct operation_sums operations; /* without percentiles */
};

struct code_lines {
	struct code_line *lines;
	size_t count;
};

struct annotation {
	struct code_lines mixed;  /* instructions, each group under its source line */
	struct code_lines source; /* by file and line, each with the sums of its instructions */
	struct weight total;
	uint64_t latency;
	char note[1024]; /* what is missing and why, or empty */
};

/*
 * PROFILE must have been built with sites. This looks up symbols, so no walk may run concurrently.
 */
struct annotation *annotation_build(struct decoding *decoding, const struct profile *profile,
				    const struct function *function);
void annotation_free(struct annotation *annotation);

#endif
