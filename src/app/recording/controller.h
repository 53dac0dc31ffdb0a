/* The capture thread. It owns the events, and handles requests in the order of their arrival. */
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
	int32_t child; /* the pid of CMD, which is not yet released, or 0 */
	struct log *log;
	struct disk_writer *disk_writer;
	struct triggers *triggers;
	struct reply_sink replies;
	int stopping_fd; /* signalled when the recording begins to stop */
};

struct controller;

/*
 * Returns once tracing is on, or is set to start at CMD's exec. Returns NULL, with ERR set, if the
 * thread cannot be started or the events cannot be opened.
 */
struct controller *controller_start(const struct controller_setup *setup, struct error *err);

/* Any thread may make the next seven calls, and none of them blocks. */
void controller_submit(struct controller *controller, const struct request *request);
void controller_child_ended(struct controller *controller, int status);
void controller_follow_daemon(struct controller *controller, int32_t pid, const char *name);
/* Requests a snapshot. Returns false if too many are queued, or if tracing was off. */
bool controller_fire(struct controller *controller, const struct firing *firing);
/* Sets the gauge's interval. A REMOTE watch expires unless the call is repeated. */
void controller_watch(struct controller *controller, uint64_t interval_ns, bool remote);
/* Makes the capture thread poll the triggers again. */
void controller_wake(struct controller *controller);
void controller_status(struct controller *controller, struct status *status);

/*
 * Stops the capture thread if it is still running, and waits until the final snapshot is queued.
 * With ABANDON, no final snapshot is taken. Returns the recording's exit status.
 */
int controller_finish(struct controller *controller, bool abandon);

/* The disk writer must have finished first. */
void controller_free(struct controller *controller);

#endif
