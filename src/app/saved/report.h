/* The output of `auxtop report`, as text and as JSON. */
#ifndef APP_SAVED_REPORT_H
#define APP_SAVED_REPORT_H

#include <jansson.h>

#include "decode/analysis/comparison.h"

enum {
	MAX_DATA_ROWS = 1000 /* in JSON */
};

struct report {
	const char *path;
	const struct decoding *decoding;
	struct profile *profile;
	bool lines; /* the profile has sites */
	bool by_time;
	size_t limit; /* the maximum number of rows in a text table */
};

static inline const char *report_unit(const struct report *report)
{
	return report->by_time ? "time" : report->decoding->unit;
}

/* Returns the name of the event that is counted, or NULL. For hardware trace it is the source. */
const char *report_event(const struct report *report);

void report_print(const struct report *report);
json_t *report_json(const struct report *report);

void comparison_print(const struct report *before, const struct report *after,
		      const struct comparison *comparison);
json_t *comparison_json(const struct report *before, const struct report *after,
			const struct comparison *comparison);

#endif
