#include "decode/analysis/spans.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"

/* A hypervisor, or the kernel where only user space is sampled, can take this long unseen. */
#define LONGEST_HOLE_NS (20 * NS_PER_MS)

struct open_span {
	const struct function *function;
	uint64_t from_ns;
};

struct span_state {
	struct traced_thread thread;
	struct queue open;
	uint64_t now_ns;   /* the last moment that was given out */
	uint64_t first_ns; /* of the stack's outermost span */
	uint64_t floor_ns; /* the end of the stack before */
	uint64_t until_ns; /* the last sample stands for the time up to here */
	uint64_t out_ns;
	uint64_t gaps; /* the spanner's count at the last sample */
	int64_t base;
	bool sampled, untimed;
};

struct span_builder {
	const struct span_handlers *handlers;
	struct map span_states;
	struct error *err;
	uint64_t gaps;
	bool knows_sleep; /* switches are recorded */
	bool failed;
};

static uint64_t tick(struct span_state *span_state, uint64_t time)
{
	span_state->now_ns = max_u64(span_state->now_ns + 1, time == UNKNOWN ? 0 : time);
	return span_state->now_ns;
}

static void tell(struct span_builder *span_builder, struct span_state *span_state,
		 struct open_span open, uint64_t time, bool whole)
{
	struct call_span span = { &span_state->thread,
				  open.function,
				  open.from_ns,
				  tick(span_state, time),
				  span_state->base + (int64_t)span_state->open.count,
				  whole,
				  span_state->sampled && open.function,
				  span_state->untimed };

	span_builder->failed = span_builder->failed ||
			       !span_builder->handlers->span(span_builder->handlers->context, &span,
							     span_builder->err);
}

static void close_to(struct span_builder *span_builder, struct span_state *span_state, size_t depth,
		     uint64_t time, bool whole)
{
	while (span_state->open.count > depth) {
		struct open_span open = *(struct open_span *)queue_newest(&span_state->open);

		span_state->open.count--;
		tell(span_builder, span_state, open, time, whole);
	}
}

static void take_enter(struct span_state *span_state, const struct traced_event *event)
{
	struct open_span open = { event->function, 0 };

	if (event->frames[event->depth - 1].entry == ENTRY_REVEALED) {
		span_state->first_ns -= span_state->first_ns > span_state->floor_ns;
		open.from_ns = span_state->first_ns;
		span_state->base--;
	} else {
		uint64_t before = span_state->now_ns;

		open.from_ns = tick(span_state, event->time_ns);
		if (event->afresh) {
			span_state->floor_ns = before;
			span_state->first_ns = open.from_ns;
			span_state->base = 0;
		}
	}
	queue_push(&span_state->open, &open);
}

/* A frame lasts while samples in a row have it, with no hole in which it may have slept. */
static void take_sample(struct span_builder *span_builder, struct span_state *span_state,
			const struct traced_event *event)
{
	uint64_t length = event->duration_ns == UNKNOWN ? 0 : event->duration_ns;
	uint64_t time = event->time_ns == UNKNOWN ? span_state->now_ns : event->time_ns;
	uint64_t timeout = length;
	size_t shared = 0;

	if (event->kind == TRACED_SAMPLE && span_builder->knows_sleep &&
	    span_state->gaps == span_builder->gaps)
		timeout = max_u64(length, LONGEST_HOLE_NS);
	span_state->gaps = span_builder->gaps;
	span_state->sampled = true;
	if (time > span_state->until_ns + timeout && (length || event->kind == TRACED_OPERATION))
		close_to(span_builder, span_state, 0, span_state->until_ns, false);
	while (shared < span_state->open.count && shared < event->depth &&
	       ((struct open_span *)queue_at(&span_state->open, shared))->function ==
		       event->frames[shared].function)
		shared++;
	close_to(span_builder, span_state, shared, time, false);
	for (size_t i = shared; i < event->depth; i++)
		queue_push(&span_state->open, &(struct open_span){ event->frames[i].function,
								   tick(span_state, time) });
	span_state->until_ns = time + length;
}

static void take_switch(struct span_builder *span_builder, struct span_state *span_state,
			const struct traced_event *event)
{
	if (span_state->untimed)
		return;
	if (event->kind == TRACED_SWITCH_OUT) {
		/* A thread that is preempted goes on in the same calls. */
		if (span_state->sampled && !event->preempted)
			close_to(span_builder, span_state, 0,
				 min_u64(span_state->until_ns, event->time_ns), false);
		span_state->out_ns = event->time_ns;
	} else if (span_state->out_ns && event->duration_ns != UNKNOWN) {
		tell(span_builder, span_state,
		     (struct open_span){ NULL, tick(span_state, span_state->out_ns) },
		     event->time_ns, true);
		span_state->until_ns +=
			span_state->sampled && span_state->open.count ? event->duration_ns : 0;
		span_state->out_ns = 0;
	}
}

static struct span_state *span_state_of(struct span_builder *span_builder,
					const struct traced_event *event)
{
	struct span_state *span_state = map_get(&span_builder->span_states, event->thread->index);

	if (!span_state) {
		span_state = must_alloc(1, sizeof(*span_state));
		span_state->thread = *event->thread;
		span_state->open = QUEUE_OF(struct open_span);
		span_state->untimed = event->time_ns == UNKNOWN;
		map_put(&span_builder->span_states, event->thread->index, span_state);
	}
	return span_state;
}

static bool take_event(void *context, const struct traced_event *event, struct error *err)
{
	struct span_builder *span_builder = context;
	const struct span_handlers *handlers = span_builder->handlers;
	struct span_state *span_state;

	if (handlers->event && !handlers->event(handlers->context, event, err))
		return false;
	switch (event->kind) {
	case TRACED_ENTER:
		take_enter(span_state_of(span_builder, event), event);
		break;
	case TRACED_LEAVE:
		close_to(span_builder, span_state_of(span_builder, event), event->depth - 1,
			 event->time_ns,
			 !event->cut && event->frames[event->depth - 1].entry == ENTRY_CALLED);
		break;
	case TRACED_RANGE:
		span_state = span_state_of(span_builder, event);
		span_state->now_ns += span_state->untimed ? event->count : 0;
		break;
	case TRACED_SAMPLE:
	case TRACED_OPERATION:
		take_sample(span_builder, span_state_of(span_builder, event), event);
		break;
	case TRACED_SWITCH_OUT:
	case TRACED_SWITCH_IN:
		take_switch(span_builder, span_state_of(span_builder, event), event);
		break;
	case TRACED_GAP:
		span_builder->gaps++;
		return true;
	case TRACED_VALUE:
		return true;
	}
	return !span_builder->failed;
}

static void free_span_state(void *span_state)
{
	queue_free(&((struct span_state *)span_state)->open);
	free(span_state);
}

bool spans_walk(struct decoding *decoding, const struct walk_options *options,
		const struct span_handlers *handlers, struct walk_result *result, struct error *err)
{
	struct span_builder span_builder = { .handlers = handlers, .err = err };
	struct span_state *span_state;

	for (size_t i = 0; i < decoding->snapshot->event_count; i++)
		span_builder.knows_sleep |= decoding->snapshot->events[i].attr.attr.context_switch;
	span_builder.failed =
		!events_walk(decoding, options, take_event, &span_builder, result, err);
	for (size_t at = 0; (span_state = map_next(&span_builder.span_states, &at));)
		close_to(&span_builder, span_state, 0, span_state->until_ns, false);
	map_free(&span_builder.span_states, free_span_state);
	return !span_builder.failed;
}
