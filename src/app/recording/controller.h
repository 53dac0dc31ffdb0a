/* The capture thread: it owns the events, and carries out every request in the order it came. */
#ifndef APP_RECORDING_CONTROLLER_H
#define APP_RECORDING_CONTROLLER_H

#include <stdbool.h>
#include <stdint.h>

#include "app/control/request.h"
#include "app/recording/disk_writer.h"
#include "app/recording/settings.h"
#include "capture/triggers/triggers.h"

struct controller_setup {
	const struct settings *settings;
	int32_t child; /* CMD, still held; or 0 */
	struct log *log;
	struct disk_writer *disk_writer;
	struct triggers *triggers;
	struct reply_sink reply_sink;
	int stopping_fd; /* rung once it begins to stop */
};

struct controller;

/* Returns once the trace is on, or armed for CMD's exec; NULL on failure. */
struct controller *controller_start(const struct controller_setup *setup, struct error *err);

/* Any thread may make the next six calls, and none of them waits. */
void controller_submit(struct controller *controller, const struct request *request);
void controller_child_ended(struct controller *controller, int status);
/* False if too many snapshots are waiting, or tracing was off. */
bool controller_fire(struct controller *controller, const struct firing *firing);
/* A VISITING watcher must repeat itself, or it lapses. */
void controller_watch(struct controller *controller, uint64_t interval_ns, bool remote);
/* Has it look at the triggers again. */
void controller_wake(struct controller *controller);
void controller_status(struct controller *controller, struct status *status);

/*
 * Stops it, if nothing else has, and waits until the last snapshot is queued; with ABANDON there
 * is no last snapshot. Returns the exit status that the recording has earned.
 */
int controller_finish(struct controller *controller, bool abandon);

/* The writer must have finished. */
void controller_free(struct controller *controller);

#endif
