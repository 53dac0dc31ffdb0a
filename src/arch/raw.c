/* Any other PMU that has an AUX area. Its trace is stored as raw bytes. */
#include "arch/source.h"

static bool describe(const struct event *event, const struct auxtrace_context *context,
		     struct bytes *words, struct error *err)
{
	(void)context;
	(void)words;
	return fail(err, "auxtop does not know the trace format of %s", event->pmu.name);
}

const struct source raw_source = {
	.name = "raw",
	.title = "raw AUX bytes",
	.format = TRACE_UNKNOWN,
	.head = HEAD_UNKNOWN,
	.takes_period = true,
	.min_pages = 2,
	.record_size = 1,
	.describe = describe,
};
