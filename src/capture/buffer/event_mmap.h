/* The events that are open on one CPU or one thread, and the mappings that they share. */
#ifndef CAPTURE_BUFFER_EVENT_MMAP_H
#define CAPTURE_BUFFER_EVENT_MMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/buffer/sideband.h"
#include "capture/plan/plan.h"
#include "capture/plan/refusal.h"
#include "capture/system/event_pages.h"

/* One open event. */
struct event_fd {
	int fd;
	uint64_t id;
	size_t event; /* its index in the plan's list */
	int32_t tid;
	bool toggled; /* it leads a group that is disabled and enabled with the trace */
};

struct area_sizes {
	uint64_t buffer;
	uint64_t records;
};

struct buffer;

struct event_mmap {
	const struct plan *plan;
	int32_t cpu;    /* -1 if it belongs to a thread */
	int32_t tid;    /* -1 if it belongs to a CPU */
	uint32_t index; /* the same in every generation */
	/* This CPU is not traced, but a process may start here and move to a CPU that is. */
	bool sideband_only;
	size_t trace; /* which of the plan's trace events it has */

	struct event_fd *event_fds;
	size_t event_fd_count;
	struct event_pages records; /* with the AUX area, if there is one */
	struct event_pages samples; /* the backward area of sampled stacks in snapshot mode */
	int records_fd;
	int samples_fd;
	size_t polled; /* the event fds before this index have hung up */

	uint64_t largest_record;
	struct sideband sideband;
	struct buffer *buffer;
	size_t area;        /* its index among the buffer's event mmaps */
	uint64_t online_id; /* see hotplug_online_id */
	bool offline;
	uint64_t stopped_ns; /* when auxtop stopped the trace; 0 if it has not */
};

enum event_mmap_step {
	FAILED_OPEN,
	FAILED_MAP,
	FAILED_FILTER,
};

/* Why an event mmap could not be opened. */
struct event_mmap_failure {
	struct attempt attempt;
	enum event_mmap_step step;
};

/*
 * Opens the plan's events for one more thread, or for the whole CPU if TID is -1. The first call
 * also maps the areas. The trace stays off until event_mmap_set_enabled or, with ON_EXEC, until the
 * thread calls exec. On failure it fills FAILURE, and what it opened stays open until
 * event_mmap_close.
 */
bool event_mmap_add_thread(struct event_mmap *mmap, int32_t tid, const struct area_sizes *sizes,
			   bool on_exec, struct event_mmap_failure *failure);

void event_mmap_close(struct event_mmap *mmap);

bool event_mmap_is_open(const struct event_mmap *mmap);

/* Returns whether it is open and records more than sideband. */
bool event_mmap_is_traced(const struct event_mmap *mmap);

/* Enables or disables the trace. Enabling adds a record of the preceding stop to the sideband. */
void event_mmap_set_enabled(struct event_mmap *mmap, bool on);

/* Makes the driver publish aux_head, using the shortest stop that works for these events. */
void event_mmap_publish(struct event_mmap *mmap);

/*
 * Restarts the driver for the event that was opened on thread TID, which publishes aux_head only if
 * that event is on the CPU. It leaves no gap in user-space trace. Returns false if there is no such
 * event.
 */
bool event_mmap_publish_thread(struct event_mmap *mmap, int32_t tid);

/* Returns the descriptor to poll, or -1 once all threads have ended. */
int event_mmap_poll_fd(struct event_mmap *mmap);

#endif
