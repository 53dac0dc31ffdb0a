/* Builds spans from calls, samples and context switches. */
#include "decode/analysis/spans.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"
#include "decode/events/other_events.h"

/* A hypervisor, or the kernel if only user space is sampled, can run this long without a sample. */
#define MAX_HOLE_NS (20 * NS_PER_MS)

struct open_span {
	const struct function *function;
	uint64_t from_ns;
	const struct wait *wait;
};

struct span_state {
	struct traced_thread thread;
	struct queue open;
	uint64_t now_ns;   /* the latest time given to a span boundary */
	uint64_t first_ns; /* of the stack's outermost span */
	uint64_t floor_ns; /* the end of the previous stack */
	uint64_t until_ns; /* the last sample represents the time up to here */
	uint64_t gaps;     /* the builder's gap count at the last sample */
	int64_t base;
	struct traced_event first_wait; /* kept until the trace shows whether it has time */
	struct wait first_reason;
	bool has_trace, sampled, untimed;
	bool asleep; /* it has blocked, and only the stack of that wait can continue its calls */
	bool after_wait; /* its open spans are the stack of a wait, which ended at UNTIL_NS */
};

struct span_builder {
	const struct span_handlers *handlers;
	struct map states;
	struct error *err;
	uint64_t gaps;
	bool has_switches; /* switches are recorded */
	bool timed;        /* the trace is known to have time, so waits can be drawn beside it */
	bool of_samples;   /* the stacks of waits count as samples */
	bool untimed;      /* some trace has no time, so nothing else can be drawn beside it */
	bool failed;
};

static uint64_t tick(struct span_state *state, uint64_t time)
{
	state->now_ns = max_u64(state->now_ns + 1, time == UNKNOWN ? 0 : time);
	return state->now_ns;
}

static void emit_span(struct span_builder *builder, struct span_state *state, struct open_span open,
		      uint64_t time, bool whole)
{
	struct call_span span = { &state->thread,
				  open.function,
				  open.from_ns,
				  tick(state, time),
				  state->base + (int64_t)state->open.count,
				  whole,
				  state->sampled && open.function,
				  state->untimed,
				  open.wait };

	builder->failed = builder->failed ||
			  !builder->handlers->span(builder->handlers->context, &span, builder->err);
}

static void close_to(struct span_builder *builder, struct span_state *state, size_t depth,
		     uint64_t time, bool whole)
{
	while (state->open.count > depth) {
		struct open_span open = *(struct open_span *)queue_newest(&state->open);

		state->open.count--;
		emit_span(builder, state, open, time, whole);
	}
}

static void on_enter(struct span_state *state, const struct traced_event *event)
{
	struct open_span open = { event->function, 0, NULL };

	if (event->frames[event->depth - 1].entry == ENTRY_REVEALED) {
		state->first_ns -= state->first_ns > state->floor_ns;
		open.from_ns = state->first_ns;
		state->base--;
	} else {
		uint64_t before = state->now_ns;

		open.from_ns = tick(state, event->time_ns);
		if (event->restarted) {
			state->floor_ns = before;
			state->first_ns = open.from_ns;
			state->base = 0;
		}
	}
	queue_push(&state->open, &open);
}

/*
 * A frame lasts while consecutive samples have it, with no interval in which the thread may have
 * slept.
 */
static void on_sample(struct span_builder *builder, struct span_state *state,
		      const struct traced_event *event)
{
	uint64_t length = event->duration_ns == UNKNOWN ? 0 : event->duration_ns;
	uint64_t time = event->time_ns == UNKNOWN ? state->now_ns : event->time_ns;
	uint64_t timeout = length;
	size_t shared = 0;

	if (event->kind == TRACED_SAMPLE && builder->has_switches && state->gaps == builder->gaps)
		timeout = max_u64(length, MAX_HOLE_NS);
	state->gaps = builder->gaps;
	state->sampled = true;
	if (state->asleep ||
	    (time > state->until_ns + timeout && (length || event->kind == TRACED_OPERATION)))
		close_to(builder, state, 0, state->until_ns, false);
	while (shared < state->open.count && shared < event->depth &&
	       ((struct open_span *)queue_at(&state->open, shared))->function ==
		       event->frames[shared].function)
		shared++;
	close_to(builder, state, shared, state->after_wait ? state->until_ns : time, false);
	for (size_t i = shared; i < event->depth; i++)
		queue_push(&state->open, &(struct open_span){ event->frames[i].function,
							      tick(state, time), NULL });
	state->until_ns = time + length;
	state->asleep = state->after_wait = false;
}

/* The frames that the wait shares with the samples before it continue through it. */
static void enter_wait_stack(struct span_builder *builder, struct span_state *state,
			     const struct stack *stack, struct period wait)
{
	const struct function **functions = stack_functions(stack);
	bool continues =
		state->gaps == builder->gaps && wait.from_ns <= state->until_ns + MAX_HOLE_NS;
	size_t shared = 0;

	while (continues && shared < state->open.count && shared < stack->depth &&
	       ((struct open_span *)queue_at(&state->open, shared))->function == functions[shared])
		shared++;
	close_to(builder, state, shared, min_u64(state->until_ns, wait.from_ns), false);
	for (size_t i = shared; i < stack->depth; i++)
		queue_push(&state->open,
			   &(struct open_span){ functions[i], tick(state, wait.from_ns), NULL });
	free(functions);
	state->gaps = builder->gaps;
	state->until_ns = wait.to_ns;
	state->sampled = state->after_wait = true;
}

static void on_wait(struct span_builder *builder, struct span_state *state,
		    const struct traced_event *event)
{
	struct period wait = { event->time_ns - event->duration_ns, event->time_ns };
	const struct stack *stack =
		builder->of_samples && event->wait ? event->wait->site->user : NULL;

	/* Nothing shows that the thread is in the same calls as before a hole. */
	if (state->sampled &&
	    ((state->asleep && !stack) || (event->kind == TRACED_SWITCH_IN && event->cut)))
		close_to(builder, state, 0, min_u64(state->until_ns, wait.from_ns), false);
	/* A preempted thread continues in the same calls. */
	if (stack && (state->asleep || !state->open.count))
		enter_wait_stack(builder, state, stack, wait);
	else if (state->sampled && state->open.count)
		state->until_ns += event->duration_ns;
	state->asleep = false;
	emit_span(builder, state,
		  (struct open_span){ NULL, tick(state, wait.from_ns), event->wait }, wait.to_ns,
		  !event->cut);
}

static void on_switch(struct span_builder *builder, struct span_state *state,
		      const struct traced_event *event)
{
	if (state->untimed)
		return;
	if (!state->has_trace && !builder->timed) {
		if (event->duration_ns == UNKNOWN)
			return;
		state->first_wait = *event;
		if (event->wait) {
			state->first_reason = *event->wait;
			state->first_wait.wait = &state->first_reason;
		}
		return;
	}
	if (event->kind == TRACED_SWITCH_OUT && state->sampled && !event->preempted) {
		state->until_ns = min_u64(state->until_ns, event->time_ns);
		state->asleep = true;
	} else if (event->kind != TRACED_SWITCH_OUT && event->duration_ns != UNKNOWN) {
		on_wait(builder, state, event);
	}
}

static bool is_switch(const struct traced_event *event)
{
	return event->kind == TRACED_SWITCH_OUT || event->kind == TRACED_SWITCH_IN ||
	       event->kind == TRACED_OFF_CPU;
}

static struct span_state *state_of(struct span_builder *builder, const struct traced_event *event)
{
	struct span_state *state = map_get(&builder->states, event->thread->index);

	if (!state) {
		state = must_alloc(1, sizeof(*state));
		state->thread = *event->thread;
		state->open = QUEUE_OF(struct open_span);
		map_put(&builder->states, event->thread->index, state);
	}
	/* Switches have times even if the trace has none, so only the trace can tell. */
	if (!state->has_trace && !is_switch(event)) {
		state->has_trace = true;
		state->untimed = event->time_ns == UNKNOWN;
		builder->timed |= !state->untimed;
		builder->untimed |= state->untimed;
		state->now_ns = state->untimed ? 0 : state->now_ns;
		if (state->first_wait.thread)
			on_switch(builder, state, &state->first_wait);
	}
	return state;
}

static bool on_event(void *context, const struct traced_event *event, struct error *err)
{
	struct span_builder *builder = context;
	const struct span_handlers *handlers = builder->handlers;
	struct span_state *state;

	if (handlers->event && !handlers->event(handlers->context, event, err))
		return false;
	switch (event->kind) {
	case TRACED_ENTER:
		on_enter(state_of(builder, event), event);
		break;
	case TRACED_LEAVE:
		close_to(builder, state_of(builder, event), event->depth - 1, event->time_ns,
			 !event->cut && event->frames[event->depth - 1].entry == ENTRY_CALLED);
		break;
	case TRACED_RANGE:
		state = state_of(builder, event);
		state->now_ns += state->untimed ? event->count : 0;
		break;
	case TRACED_SAMPLE:
	case TRACED_OPERATION:
		on_sample(builder, state_of(builder, event), event);
		break;
	case TRACED_SWITCH_OUT:
	case TRACED_SWITCH_IN:
	case TRACED_OFF_CPU:
		on_switch(builder, state_of(builder, event), event);
		break;
	case TRACED_GAP:
		builder->gaps++;
		return true;
	case TRACED_VALUE:
	case TRACED_HOLE:
	case TRACED_OTHER_SAMPLE:
		return true;
	}
	return !builder->failed;
}

static void free_span_state(void *state)
{
	queue_free(&((struct span_state *)state)->open);
	free(state);
}

bool spans_walk(struct decoding *decoding, const struct walk_options *options,
		const struct span_handlers *handlers, struct walk_result *result, struct error *err)
{
	struct span_builder builder = { .handlers = handlers, .err = err };
	struct span_state *state;

	builder.timed = builder.of_samples = decoding->content == CONTENT_SAMPLES;
	for (size_t i = 0; i < decoding->snapshot->event_count; i++)
		builder.has_switches |= decoding->snapshot->events[i].attr.attr.context_switch;
	builder.failed = !events_walk(decoding, options, on_event, &builder, result, err);
	for (size_t at = 0; (state = map_next(&builder.states, &at));)
		close_to(&builder, state, 0, state->until_ns, false);
	map_free(&builder.states, free_span_state);
	if (!builder.failed && !builder.untimed && options->other_events)
		return other_events_walk(decoding, options, handlers->event, handlers->context,
					 err);
	return !builder.failed;
}
