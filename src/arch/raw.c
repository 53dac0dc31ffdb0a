/* A PMU that has an AUX area and is otherwise unknown. Its bytes are kept as they are. */
#include "arch/source.h"

static bool describe(const struct event *event, const struct auxtrace_context *facts,
		     struct bytes *words, struct error *err)
{
	(void)facts;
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
