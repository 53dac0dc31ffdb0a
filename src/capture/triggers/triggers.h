/*
 * A recording's triggers. A thread of their own reads symbols, opens probes and times calls, so
 * that none of that delays capture. Any thread may make these calls.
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
	struct gate gate; /* its first three fields */
	struct listener listener;
	/* The outcome of an order. It takes over RESULT, which is NULL with an ERR. */
	void (*answer)(void *context, uint64_t ticket, json_t *result, const struct error *err);
	void *context;
};

struct triggers;

/* With RESERVE it maps the probes' areas now, before the buffers take all locked memory. */
struct triggers *triggers_new(const struct triggers_setup *setup, bool reserve);

/* Adds a trigger and waits for the outcome. Only before triggers_start. */
bool triggers_add(struct triggers *triggers, const char *spec, struct error *err);

/* Starts the thread, and the warm-up. */
bool triggers_start(struct triggers *triggers, struct error *err);

enum order_kind {
	ORDER_ADD,       /* TEXT is a trigger */
	ORDER_REMOVE,    /* TEXT is its number or its spelling */
	ORDER_FUNCTIONS, /* answers with the target's functions that have TEXT in their names */
};

void triggers_order(struct triggers *triggers, enum order_kind kind, const char *text,
		    uint64_t ticket);

/* Hears of the target's processes and mappings from capture. */
struct task_watcher triggers_watcher(struct triggers *triggers);

/* STATUS is as waitpid gives it. */
void triggers_child_ended(struct triggers *triggers, int status);

/* What the triggers need of the capture thread's next wait. */
struct trigger_needs {
	uint64_t wait_ns; /* at most; or UNKNOWN */
	bool gauge;       /* the buffers must be watched */
};

/* For the capture thread, before each wait: fires fill: if a buffer is full enough. */
struct trigger_needs triggers_poll(struct triggers *triggers, struct capture *capture);

/* Returns how many there are. */
uint32_t triggers_status(struct triggers *triggers, struct trigger_status out[MAX_TRIGGERS]);

/* Fires what is still to fire, and ends the thread. With TARGET_ENDED it first learns how. */
void triggers_finish(struct triggers *triggers, bool target_ended);

void triggers_free(struct triggers *triggers);

#endif
