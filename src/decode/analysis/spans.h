/* The events as a timeline: nested stretches of time on each thread. */
#ifndef DECODE_ANALYSIS_SPANS_H
#define DECODE_ANALYSIS_SPANS_H

#include "decode/events/events.h"

/*
 * Told when it ends, so callees come before their callers. A thread's spans nest strictly: where
 * the trace gives two moments one time, the later is moved by a nanosecond.
 */
struct call_span {
	const struct traced_thread *thread;
	const struct function *function; /* NULL for time off the CPU */
	uint64_t from_ns, to_ns;
	/* Counts from the stack's first known frame, so a caller revealed later is below 0. */
	int64_t level;
	bool whole;   /* the trace has both the call and its return */
	bool sampled; /* samples in a row had it on their stacks; its ends are estimates */
	bool untimed; /* the trace has no time: a nanosecond stands for one of its unit */
};

struct span_handlers {
	/* Returns false, having filled ERR, to stop. */
	bool (*span)(void *context, const struct call_span *span, struct error *err);
	event_handler event; /* is also given every event, unless it is NULL */
	void *context;
};

/* As events_walk. */
bool spans_walk(struct decoding *decoding, const struct walk_options *options,
		const struct span_handlers *handlers, struct walk_result *result,
		struct error *err);

#endif
