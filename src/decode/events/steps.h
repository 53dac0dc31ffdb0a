/*
 * Applies a track's steps and the context switches to the threads, and reports the events that they
 * lead to. The caller passes them in time order. A failure is recorded in the walk.
 */
#ifndef DECODE_EVENTS_STEPS_H
#define DECODE_EVENTS_STEPS_H

#include "decode/events/walk.h"
#include "decode/pipeline/pipeline.h"

struct track_reader {
	const struct track *track;
	const struct source *source; /* that of the track's decoder; NULL for perf records */
	size_t index;                /* the track's index in the decoding */
	struct segment_job *job;     /* NULL at the end */
	size_t next;
	uint64_t order;             /* the time of its next step, for merging */
	struct thread_state *state; /* the thread that owns the current steps */
	int32_t thread_cpu;
	int32_t cpu; /* the track's CPU, or -1 */
	bool in_gap; /* no trace has followed its last gap */
};

/* STEP must be in the batch of the reader's job. */
void steps_handle(struct walk *walk, struct track_reader *reader, const struct step *step);

/*
 * Call it after steps_handle() of a range that has a thread. It handles the ranges that follow more
 * quickly, up to the time UNTIL, and advances the reader past them.
 */
void steps_handle_more_ranges(struct walk *walk, struct track_reader *reader, uint64_t until);

/* UNTRACED means that the CPU has no trace at this time, so the thread's stack may be outdated. */
void steps_handle_switch(struct walk *walk, const struct context_switch *change, bool untraced);

/* Returns whether STEP is a gap within one thread's flow, in which no other thread can have run. */
bool step_skips_code(const struct step *step);

#endif
