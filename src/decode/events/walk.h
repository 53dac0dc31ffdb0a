/* The state of events_walk, which the files that make events share. */
#ifndef DECODE_EVENTS_WALK_H
#define DECODE_EVENTS_WALK_H

#include "base/memory.h"
#include "decode/events/events.h"
#include "decode/pipeline/decoder.h"

enum {
	MAX_FRAMES_DEEP = 1 << 14,
	MAX_PARKED_STACKS = 32,
};

struct call_stack {
	struct call_frame *frames;
	size_t depth, capacity;
};

/* What a thread did last, which says what its next address means. */
struct departure {
	uint64_t from;
	enum branch branch;
	bool interrupted; /* FROM is yet to run */
	bool paused;
	bool trampoline; /* its top frame began with this range, on a return that no call led to */
	bool skipped;    /* it has since run code that could not be decoded */
};

struct thread_state {
	struct traced_thread thread;
	int32_t cpu;
	const struct track *track; /* the track that had its latest flow */
	const struct address_space *space;
	struct validity space_validity;
	uint64_t time_ns;
	bool seen;       /* it has had an event */
	uint64_t out_ns; /* when it left the CPU; UNKNOWN while it runs */

	/* For flow. */
	struct call_stack stack;
	struct call_stack parked[MAX_PARKED_STACKS]; /* that it has switched away from */
	size_t next_parked;
	struct departure left;
	uint64_t trap; /* where it was just interrupted in user space, or 0 */
	const struct address_space *stack_space; /* an exec ends the stack */
	uint64_t stack_ns;                       /* when the stack began afresh */
	uint64_t traced_ns; /* when it last had flow; UNKNOWN if it has had none since a gap */
	bool afresh;
	bool entered;    /* its latest step pushed a frame */
	bool shown;      /* the filter takes it in, and its frames have been told */
	bool inner_call; /* its last call stayed within a function, as a retpoline's does */
	bool doubtful;   /* it may have run untraced */
	bool ran;        /* there is trace of it since it was switched in */
};

struct code_point {
	const struct function *function;
	uint64_t address;
	uint64_t image_address;
};

/* An address that was looked up, and when that answer holds. */
struct known_point {
	struct code_point point;
	const struct address_space *space;
	struct validity validity;
};

enum {
	KNOWN_POINT_BITS = 14
};

struct walk {
	struct decoding *decoding;
	struct walk_options options;
	event_handler handle;
	void *context;
	struct error *err;
	bool failed;
	struct walk_result *result;
	const struct track *track; /* the track whose steps are being processed, or NULL */

	struct map threads;
	struct thread_state **all;
	size_t thread_count;
	struct thread_state *recent; /* that walk_thread gave last */
	struct validity recent_validity;
	struct known_point *points;

	/* For the notes. */
	unsigned owners_by;
	struct map blamed; /* images whose lack of code made gaps */
	uint64_t ranges, values;
	uint64_t user_stacks, broken_stacks, other_samples;

	/* For samples. */
	const struct snapshot_event *event;
	struct call_stack scratch;
	struct map inlined;
};

NEVER_NULL struct thread_state *walk_thread(struct walk *walk, int32_t pid, int32_t tid,
					    int32_t cpu, uint64_t time);

void walk_locate_slowly(struct walk *walk, const struct thread_state *state,
			struct known_point *known, uint64_t address, uint64_t time);

/* The result holds until the next call. */
static inline const struct code_point *walk_locate(struct walk *walk, struct thread_state *state,
						   uint64_t address, uint64_t time)
{
	struct known_point *known;

	if (!valid_at(&state->space_validity, time)) {
		state->space_validity = ALWAYS;
		state->space = machine_address_space(&walk->decoding->machine, state->thread.pid,
						     time, &state->space_validity);
	}
	known = &walk->points[(address + (uintptr_t)state->space) * UINT64_C(0x9e3779b97f4a7c15) >>
			      (64 - KNOWN_POINT_BITS)];
	if (known->point.address != address || known->space != state->space ||
	    !valid_at(&known->validity, time))
		walk_locate_slowly(walk, state, known, address, time);
	return &known->point;
}

static inline bool walk_takes(const struct walk *walk, const struct thread_state *state,
			      uint64_t time)
{
	return filter_takes(&walk->options.filter, state->cpu, state->thread.pid, state->thread.tid,
			    time);
}

static inline struct traced_event walk_event(enum traced_kind kind,
					     const struct thread_state *state, uint64_t time)
{
	return (struct traced_event){ .kind = kind,
				      .cpu = state->cpu,
				      .thread = &state->thread,
				      .time_ns = time,
				      .duration_ns = UNKNOWN,
				      .address = UNKNOWN,
				      .image_address = UNKNOWN,
				      .frames = state->stack.frames,
				      .depth = state->shown ? state->stack.depth : 0,
				      .count = UNKNOWN,
				      .value = UNKNOWN };
}

static inline void walk_place(struct traced_event *event, const struct code_point *point)
{
	event->function = point->function;
	event->address = point->address;
	event->image_address = point->image_address;
}

static inline void walk_emit(struct walk *walk, struct traced_event *event)
{
	event->track = walk->track;
	walk->failed = walk->failed || !walk->handle(walk->context, event, walk->err);
}

/* UNKNOWN unless both are known. */
static inline uint64_t elapsed(uint64_t from, uint64_t to)
{
	return from == UNKNOWN || to == UNKNOWN ? UNKNOWN : sub_sat(to, from);
}

void call_stack_grow(struct call_stack *stack);

/* The caller fills the new frame. */
static inline struct call_frame *call_stack_push(struct call_stack *stack)
{
	if (stack->depth == stack->capacity)
		call_stack_grow(stack);
	return &stack->frames[stack->depth++];
}

#endif
