/* Turns events into spans: nested intervals of time on each thread. */
#ifndef DECODE_ANALYSIS_SPANS_H
#define DECODE_ANALYSIS_SPANS_H

#include "decode/events/events.h"

/*
 * A span is reported when it ends, so callees come before their callers. A thread's spans nest
 * strictly: if two boundaries have the same timestamp, the later one is moved by a nanosecond.
 */
struct call_span {
	const struct traced_thread *thread;
	const struct function *function; /* NULL for time off the CPU */
	uint64_t from_ns, to_ns;
	/*
	 * The depth relative to the stack's first known frame. A caller that is revealed later has
	 * a negative level.
	 */
	int64_t level;
	bool whole;   /* the trace has both the call and its return */
	bool sampled; /* consecutive samples had this frame; its ends are estimates */
	bool untimed; /* the trace has no time, so each nanosecond represents one unit */
	/* Off the CPU: as in struct traced_event, and valid only during the call. May be NULL. */
	const struct wait *wait;
};

struct span_handlers {
	/* To stop the walk, fill ERR and return false. */
	bool (*span)(void *context, const struct call_span *span, struct error *err);
	event_handler event; /* if not NULL, it receives every event */
	void *context;
};

/*
 * Reports each span to HANDLERS. With the option OTHER_EVENTS, it needs a handler for events, which
 * also gets those of other_events_walk(). Fails as events_walk() does.
 */
bool spans_walk(struct decoding *decoding, const struct walk_options *options,
		const struct span_handlers *handlers, struct walk_result *result,
		struct error *err);

#endif
