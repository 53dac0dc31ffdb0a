/*
 * How a snapshot holds its waits: samples of events of their own, and notes, in one stream of
 * sideband. auxtop-snapshot(5) describes them under WAITS.
 */
#ifndef BASE_WAIT_RECORDS_H
#define BASE_WAIT_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/record.h"
#include "base/snapshot.h"

/* The idx of the stream, which no CPU or thread has. */
#define WAITS_IDX UINT32_C(0x7fffffff)

/* "auxwait". Software events and tracepoints ignore config2, and perf.data keeps it. */
#define WAITS_CONFIG2 UINT64_C(0x74696177787561)

/* The name of the event whose one sample shows where a stuck thread was running. */
#define RUNNING_THREAD_EVENT "running-thread"

/* Returns whether auxtop added the event to record waits. No profile counts its samples. */
static inline bool event_is_for_waits(const struct perf_event_attr *attr)
{
	return (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT) &&
	       attr->config2 == WAITS_CONFIG2;
}

/* Returns whether the user asked for the event, which is then neither a dummy nor for waits. */
static inline bool event_is_requested(const struct perf_event_attr *attr)
{
	return !event_is_dummy(attr) && !event_is_for_waits(attr);
}

static inline bool chunk_has_waits(const struct chunk *chunk)
{
	return chunk->kind == CHUNK_SIDEBAND && chunk->idx == WAITS_IDX;
}

enum wait_note_kind {
	/* Waits were recorded in this period, except as the other notes say. */
	WAIT_NOTE_COVERED = 1,
	/* These are missing if they lasted at most VALUE, which is UNKNOWN for any length. */
	WAIT_NOTE_NO_TARGET_WAITS,
	WAIT_NOTE_NO_OTHER_WAITS,
	WAIT_NOTE_NO_USER_STACKS,
	/* Without sched_switch: the thread was off the CPU. VALUE is 1 if it was preempted. */
	WAIT_NOTE_OFF_CPU,
	/* The thread was runnable, and meanwhile its cgroup was throttled for VALUE ns. */
	WAIT_NOTE_THROTTLED,
	/* The samples of kernel-clock are missing. */
	WAIT_NOTE_NO_KERNEL_CLOCK,
	/* The thread was runnable. Its cgroup, read only later, had been throttled for VALUE ns. */
	WAIT_NOTE_MAYBE_THROTTLED,
};

/* A fact about a period that no record of the kernel can state. */
struct wait_note {
	enum wait_note_kind kind; /* a reader ignores the kinds that it does not know */
	uint64_t from_ns, to_ns;
	uint64_t value;
	int32_t pid, tid; /* -1 unless it is about one thread */
};

/*
 * RECORD must be from a chunk of waits, or of an event for waits. Returns false if it is not a
 * note.
 */
bool wait_note_read(const struct record *record, struct wait_note *note);

/* ID is that of any event for waits. */
void wait_note_add(struct bytes *out, const struct wait_note *note, uint64_t id);

#endif
