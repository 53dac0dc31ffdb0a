/*
 * The triggers of a recording. A separate thread reads symbols, opens probes and times calls, so
 * that this work does not delay capture. Any thread may make these calls.
 */
#ifndef CAPTURE_TRIGGERS_TRIGGERS_H
#define CAPTURE_TRIGGERS_TRIGGERS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/json.h"
#include "capture/plan/record_options.h"
#include "capture/session/capture.h"
#include "capture/system/notice.h"
#include "capture/triggers/firing.h"

struct triggers_setup {
	struct target target;
	struct gate gate; /* set its policy, fire and context */
	struct listener listener;
	/*
	 * Reports the result of triggers_submit(). It takes ownership of RESULT, which is NULL on
	 * failure; ERR then has the reason.
	 */
	void (*answer)(void *context, uint64_t ticket, json_t *result, const struct error *err);
	void *context;
};

struct triggers;

/*
 * With RESERVE, the probes' areas are mapped now, before the trace buffers use all locked memory.
 */
struct triggers *triggers_new(const struct triggers_setup *setup, bool reserve);

/*
 * Adds a trigger synchronously. Call it only before triggers_start(). Fails if SPEC is invalid or
 * cannot be armed.
 */
bool triggers_add(struct triggers *triggers, const char *spec, struct error *err);

/* Starts the thread and the warm-up period. Fails if the thread cannot be created. */
bool triggers_start(struct triggers *triggers, struct error *err);

enum trigger_op {
	TRIGGER_OP_ADD,       /* TEXT is a trigger */
	TRIGGER_OP_REMOVE,    /* TEXT is the trigger's ID or its text */
	TRIGGER_OP_FUNCTIONS, /* lists the target's functions whose names contain TEXT */
};

/* Queues a command for the trigger thread. The result is passed to answer(), with TICKET. */
void triggers_submit(struct triggers *triggers, enum trigger_op kind, const char *text,
		     uint64_t ticket);

/* Returns the callbacks through which capture reports the target's processes and mappings. */
struct task_watcher triggers_watcher(struct triggers *triggers);

/* Reports that the daemon PID takes the place of the recorded command. */
void triggers_follow_daemon(struct triggers *triggers, int32_t pid);

/* Reports that the recorded command, or its daemon, has exited. STATUS is from waitpid(). */
void triggers_child_ended(struct triggers *triggers, int32_t pid, int status);

/* What the triggers require of the capture thread's next wait. */
struct trigger_needs {
	uint64_t wait_ns; /* the longest allowed wait, or UNKNOWN */
	bool gauge;       /* the buffers' fill must be measured */
};

/* The capture thread calls this before each wait. It fires fill: if a buffer is full enough. */
struct trigger_needs triggers_poll(struct triggers *triggers, struct capture *capture);

/* Copies the status of each trigger to OUT, and returns their count. */
uint32_t triggers_status(struct triggers *triggers, struct trigger_status out[MAX_TRIGGERS]);

/*
 * Gives SNAPSHOT the details of the call that caused FIRING, and its trigger's recent normal calls.
 * The time in its summary must be that of the firing.
 */
void triggers_save_calls(struct triggers *triggers, const struct firing *firing,
			 struct snapshot *snapshot);

/*
 * Fires the pending firings and stops the thread. With TARGET_ENDED, it first waits briefly for the
 * target's exit status.
 */
void triggers_finish(struct triggers *triggers, bool target_ended);

void triggers_free(struct triggers *triggers);

#endif
