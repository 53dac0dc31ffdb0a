/* Finds the fields of the scheduler's tracepoints, from the formats that a snapshot carries. */
#ifndef DECODE_MACHINE_TRACEPOINTS_H
#define DECODE_MACHINE_TRACEPOINTS_H

#include "base/snapshot.h"

enum tracepoint_kind {
	TRACEPOINT_OTHER,
	TRACEPOINT_SWITCH,
	TRACEPOINT_WAKING, /* sched_waking, or sched_wakeup if only that was recorded */
	TRACEPOINT_IRQ_ENTRY,
	TRACEPOINT_IRQ_EXIT,
};

enum tracepoint_field {
	FIELD_FLAGS,   /* common_flags */
	FIELD_CURRENT, /* the thread that was running */
	FIELD_TID,     /* the thread that is woken, or that gets the CPU */
	FIELD_NAME,    /* its name */
	FIELD_PREVIOUS_NAME,
	FIELD_PREVIOUS_STATE,
	TRACEPOINT_FIELDS,
};

struct tracepoint {
	enum tracepoint_kind kind;
	bool remote; /* sched_wakeup may run on the woken thread's CPU, and so names no waker */
	struct {
		uint32_t offset, size; /* SIZE is 0 if the tracepoint lacks the field */
	} fields[TRACEPOINT_FIELDS];
};

/*
 * Returns an array with an item for each of the snapshot's events, which the caller frees. An event
 * whose format is missing or damaged is TRACEPOINT_OTHER. Any thread may call it.
 */
struct tracepoint *tracepoints_read(const struct snapshot *snapshot);

/* Returns UNKNOWN if the sample lacks the field. */
uint64_t tracepoint_number(const struct tracepoint *tracepoint, enum tracepoint_field field,
			   const struct sample *sample);

/* Returns a copy for the caller to free, or NULL if the sample lacks the field. */
char *tracepoint_text(const struct tracepoint *tracepoint, enum tracepoint_field field,
		      const struct sample *sample);

#endif
