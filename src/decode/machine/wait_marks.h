/* The first step in building a wait log: one mark for each thing that a record says of a thread. */
#ifndef DECODE_MACHINE_WAIT_MARKS_H
#define DECODE_MACHINE_WAIT_MARKS_H

#include "base/wait_records.h"
#include "decode/machine/wait_log.h"

/* Marks with the same time are sorted in this order. */
enum mark_kind {
	MARK_OUT_TRACEPOINT, /* sched_switch */
	MARK_OUT_SAMPLE,     /* a sample of context-switches */
	MARK_OUT_RECORD,     /* PERF_RECORD_SWITCH */
	MARK_BLOCKED,        /* a sample that auxtop made during a wait */
	MARK_WAKING,
	MARK_IN_TRACEPOINT,
	MARK_IN_RECORD,
	MARK_IRQ_ENTRY,
	MARK_IRQ_EXIT,
};

struct wait_mark {
	uint64_t time_ns;
	struct record_place place; /* of a sample that has a stack */
	int32_t tid, cpu;
	int32_t waker_tid;
	uint8_t kind;
	uint8_t detail; /* enum leaving or enum wake_context */
	uint8_t stacks; /* how many of the kernel's and the user's stack the sample has */
	bool in_stream; /* it is in the stream of waits */
};

struct wait_marks {
	struct wait_mark *all; /* in no order; the caller frees it */
	size_t count;
	struct wait_note *notes; /* likewise */
	size_t note_count;
};

static inline bool mark_is_out(const struct wait_mark *mark)
{
	return mark->kind <= MARK_OUT_RECORD;
}

static inline bool mark_is_in(const struct wait_mark *mark)
{
	return mark->kind == MARK_IN_TRACEPOINT || mark->kind == MARK_IN_RECORD;
}

/* Also adds the threads to LOG, without their waits. Fails if a chunk cannot be read. */
bool wait_marks_read(struct wait_marks *marks, struct wait_log *log,
		     const struct snapshot *snapshot, const struct machine_state *machine,
		     struct error *err);

/* Adds the thread if it is new. */
struct logged_thread *wait_log_add_thread(struct wait_log *log, int32_t tid);

#endif
