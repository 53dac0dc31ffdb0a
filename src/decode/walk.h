/* The state of events_walk, which the files that make events share. */
#ifndef DECODE_WALK_H
#define DECODE_WALK_H

#include "base/memory.h"
#include "decode/decoder.h"
#include "decode/events.h"

enum {
	MOST_FRAMES_DEEP = 1 << 14,
	MOST_PARKED_STACKS = 32,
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
};

struct walker {
	struct traced_thread thread;
	int32_t cpu;
	size_t track;
	const struct space *space;
	struct validity space_validity;
	uint64_t time_ns;
	bool seen;       /* it has had an event */
	uint64_t out_ns; /* when it left the CPU; UNKNOWN while it runs */

	/* For flow. */
	struct call_stack stack;
	struct call_stack parked[MOST_PARKED_STACKS]; /* that it has switched away from */
	size_t next_parked;
	struct departure left;
	const struct space *stack_space; /* an exec ends the stack */
	uint64_t stack_ns;               /* when the stack began afresh */
	bool afresh;
	bool shown;      /* the filter takes it in, and its frames have been told */
	bool inner_call; /* its last call stayed within a function, as a retpoline's does */
	bool doubtful;   /* it may have run untraced */
	bool ran;        /* there is trace of it since it was switched in */
};

struct location {
	uint64_t address;
	const struct space *space;
	struct validity validity;
	const struct function *function;
	uint64_t image_address;
};

enum {
	LOCATION_BITS = 14
};

struct walk {
	struct decoding *decoding;
	struct walk_options options;
	event_handler handle;
	void *context;
	struct error *err;
	bool failed;
	struct walk_result *result;

	struct map walkers;
	struct walker **all;
	size_t walker_count;
	struct location *locations;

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

NEVER_NULL struct walker *walk_thread(struct walk *walk, int32_t pid, int32_t tid, int32_t cpu,
				      uint64_t time);

void walk_locate_slowly(struct walk *walk, const struct walker *walker, struct location *location,
			uint64_t address, uint64_t time);

/* The result holds until the next call. */
static inline const struct location *walk_locate(struct walk *walk, struct walker *walker,
						 uint64_t address, uint64_t time)
{
	struct location *location;

	if (!valid_at(&walker->space_validity, time)) {
		walker->space_validity = ALWAYS;
		walker->space = world_space(&walk->decoding->world, walker->thread.pid, time,
					    &walker->space_validity);
	}
	location = &walk->locations[(address + (uintptr_t)walker->space) *
					    UINT64_C(0x9e3779b97f4a7c15) >>
				    (64 - LOCATION_BITS)];
	if (location->address != address || location->space != walker->space ||
	    !valid_at(&location->validity, time))
		walk_locate_slowly(walk, walker, location, address, time);
	return location;
}

static inline bool walk_takes(const struct walk *walk, const struct walker *walker, uint64_t time)
{
	return filter_takes(&walk->options.filter, walker->cpu, walker->thread.pid,
			    walker->thread.tid, time);
}

static inline struct traced_event walk_event(enum traced_kind kind, const struct walker *walker,
					     uint64_t time)
{
	return (struct traced_event){ .kind = kind,
				      .cpu = walker->cpu,
				      .thread = &walker->thread,
				      .time_ns = time,
				      .duration_ns = UNKNOWN,
				      .address = UNKNOWN,
				      .image_address = UNKNOWN,
				      .frames = walker->stack.frames,
				      .depth = walker->shown ? walker->stack.depth : 0,
				      .count = UNKNOWN,
				      .value = UNKNOWN };
}

static inline void walk_place(struct traced_event *event, const struct location *location)
{
	event->function = location->function;
	event->address = location->address;
	event->image_address = location->image_address;
}

static inline void walk_emit(struct walk *walk, const struct traced_event *event)
{
	walk->failed = walk->failed || !walk->handle(walk->context, event, walk->err);
}

/* UNKNOWN unless both are known. */
static inline uint64_t elapsed(uint64_t from, uint64_t to)
{
	return from == UNKNOWN || to == UNKNOWN ? UNKNOWN : excess(to, from);
}

struct call_frame *call_stack_push(struct call_stack *stack, const struct function *function);

void walk_switch(struct walk *walk, const struct context_switch *change, bool dark);

/* calls.c: flow. */
void calls_run(struct walk *walk, struct walker *walker, const struct step *range);
void calls_interrupt(struct walk *walk, struct walker *walker, const struct step *step);
void calls_pause(struct walk *walk, struct walker *walker);
/* Ends all frames, and forgets where the thread was. */
void calls_cut(struct walk *walk, struct walker *walker);

/* stacks.c: samples and operations. The first fails if no event has the name asked for. */
bool stacks_begin(struct walk *walk);
void stacks_take_record(struct walk *walk, const struct record *record, int32_t cpu);
void stacks_take_operation(struct walk *walk, struct walker *walker, const struct step *step,
			   const struct operation *operation);

/* unwind.c: the sample's user stack, innermost first. Returns how many addresses, up to MOST. */
size_t unwind_sample(struct walk *walk, struct walker *walker, const struct sample *sample,
		     uint64_t *addresses, size_t most);

/* notes.c */
void notes_write(struct walk *walk);

#endif
