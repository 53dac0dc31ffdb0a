/* The output of `auxtop report`, as text and as JSON. */
#ifndef APP_SAVED_REPORT_H
#define APP_SAVED_REPORT_H

#include <jansson.h>

#include "decode/analysis/comparison.h"
#include "decode/explain/explanation.h"

enum {
	MAX_DATA_ROWS = 1000 /* in JSON */
};

struct report {
	const char *path;
	const struct decoding *decoding;
	struct profile *profile;
	const struct stall *stall; /* or NULL */
	bool stall_only;           /* the profile has nothing but the stall */
	bool lines;                /* the profile has sites */
	bool by_time;
	size_t limit; /* the maximum number of rows in a text table */
};

static inline const char *report_unit(const struct report *report)
{
	if (report->profile->wall_clock)
		return "wall";
	return report->by_time ? "time" : report->decoding->unit;
}

/* Returns the name of the event that is counted, or NULL. For hardware trace it is the source. */
const char *report_event(const struct report *report);

void report_print(const struct report *report);
json_t *report_json(const struct report *report);

/* Returns the kind, the system call and the stacks of SITE, which may be NULL. */
json_t *wait_site_json(const struct wait_site *site);

void comparison_print(const struct report *before, const struct report *after,
		      const struct comparison *comparison);
json_t *comparison_json(const struct report *before, const struct report *after,
			const struct comparison *comparison);

#endif
