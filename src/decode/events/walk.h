/* The state of events_walk(), and the helpers that the files in this folder share. */
#ifndef DECODE_EVENTS_WALK_H
#define DECODE_EVENTS_WALK_H

#include "base/memory.h"
#include "decode/events/events.h"
#include "decode/pipeline/decoder.h"
#include "decode/pipeline/seek.h"

enum {
	MAX_STACK_DEPTH = 1 << 14,
	MAX_PARKED_STACKS = 32,
};

struct call_stack {
	struct call_frame *frames;
	size_t depth, capacity;
};

/* How a thread's last range ended, which determines how its next address is interpreted. */
struct last_branch {
	uint64_t from;
	enum branch branch;
	bool interrupted; /* the instruction at FROM has not run yet */
	bool paused;
	bool trampoline; /* the range began a frame, through a return that matched no call */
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
	uint64_t out_ns; /* when it left the CPU; UNKNOWN while it runs, or if that is not known */
	uint64_t switched_ns, sampled_ns; /* the times of its latest switch and sample, or 0 */
	uint64_t reported_ns;             /* the end of its latest wait without a switch in, or 0 */
	int32_t switch_cpu;               /* the CPU of its latest switch, or -1 */
	uint64_t blind_until_ns;          /* the end of the latest hole in its own buffer */
	bool is_target;                   /* it is known to be sampled, even if it has no record */

	/* For flow. */
	struct call_stack stack;
	struct call_stack parked[MAX_PARKED_STACKS]; /* stacks it switched away from */
	size_t next_parked;
	struct last_branch left;
	uint64_t trap; /* where it was just interrupted in user space, or 0 */
	const struct address_space *stack_space; /* a change (an exec) ends the stack */
	uint64_t stack_ns;                       /* when the stack was restarted */
	uint64_t traced_ns; /* when it last had flow; UNKNOWN if it has had none since a gap */
	bool restarted;
	bool entered;       /* its latest step pushed a frame */
	bool shown;         /* it passes the filter, and ENTER was reported for its frames */
	bool inner_call;    /* its last call stayed within a function, as a retpoline's does */
	bool stack_suspect; /* it may have run untraced */
	bool ran;           /* there is trace of it since it was switched in */
};

struct code_point {
	const struct function *function;
	uint64_t address;
	uint64_t image_address;
};

/* A cached address lookup, and the time range in which it is valid. */
struct cached_point {
	struct code_point point;
	const struct address_space *space;
	struct validity validity;
};

enum {
	POINT_CACHE_BITS = 14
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
	struct track_part *parts;  /* what is decoded of each track */

	struct map threads;
	struct thread_state **all;
	size_t thread_count;
	struct thread_state *recent; /* the last result of walk_thread() */
	struct validity recent_validity;
	struct cached_point *points;

	/* For waits. */
	bool has_switches;       /* the recording asked for switch records */
	uint64_t blind_until_ns; /* the end of the latest hole that may hide anyone's switches */
	bool waits_ended, has_waits;
	struct wait_reader *wait_reader; /* NULL without the option WAITS */

	/* For the triggered call. */
	struct hole *holes; /* including those outside the filter */
	size_t hole_count;
	int32_t call_tid;
	int32_t call_cpu;         /* the CPU of its thread's current run, or -1 */
	struct period *call_runs; /* the times at which that thread is known to have run */
	size_t call_run_count;

	/* For the notes. */
	unsigned owners_by;
	struct map missing_code; /* images whose missing code caused gaps */
	uint64_t ranges, values;
	uint64_t stacks, other_samples;

	/* For samples. */
	struct call_stack scratch;
	struct map inlined;
	bool found_inlined;
};

/* These allocate and free what the lookups below need. */
void walk_open(struct walk *walk);
void walk_close(struct walk *walk);

NEVER_NULL struct thread_state *walk_thread(struct walk *walk, int32_t pid, int32_t tid,
					    int32_t cpu, uint64_t time);

/* The same for a thread whose process is not known to the caller. */
NEVER_NULL struct thread_state *walk_thread_by_id(struct walk *walk, int32_t tid, uint64_t time);

void walk_locate_uncached(struct walk *walk, const struct thread_state *state,
			  struct cached_point *known, uint64_t address, uint64_t time);

/* Finds the function at ADDRESS. The result is valid until the next call. */
static inline const struct code_point *walk_locate(struct walk *walk, struct thread_state *state,
						   uint64_t address, uint64_t time)
{
	struct cached_point *known;

	if (!valid_at(&state->space_validity, time)) {
		state->space_validity = ALWAYS;
		state->space = machine_address_space(&walk->decoding->machine, state->thread.pid,
						     time, &state->space_validity);
	}
	known = &walk->points[(address + (uintptr_t)state->space) * UINT64_C(0x9e3779b97f4a7c15) >>
			      (64 - POINT_CACHE_BITS)];
	if (known->point.address != address || known->space != state->space ||
	    !valid_at(&known->validity, time))
		walk_locate_uncached(walk, state, known, address, time);
	return &known->point;
}

static inline bool walk_accepts(const struct walk *walk, const struct thread_state *state,
				uint64_t time)
{
	return filter_accepts(&walk->options.filter, state->cpu, state->thread.pid,
			      state->thread.tid, time);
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

static inline void walk_set_location(struct traced_event *event, const struct code_point *point)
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

/* Returns UNKNOWN unless both times are known. */
static inline uint64_t elapsed(uint64_t from, uint64_t to)
{
	return from == UNKNOWN || to == UNKNOWN ? UNKNOWN : sub_sat(to, from);
}

/* The caller fills the new frame. */
static inline struct call_frame *call_stack_push(struct call_stack *stack)
{
	if (stack->depth == stack->capacity) {
		stack->capacity = stack->capacity ? 2 * stack->capacity : 16;
		stack->frames =
			must_realloc(stack->frames, stack->capacity, sizeof(*stack->frames));
	}
	return &stack->frames[stack->depth++];
}

#endif
