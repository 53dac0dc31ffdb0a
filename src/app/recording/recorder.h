/*
 * A recording, from start to finish. Keys, signals and the control socket all submit the same
 * requests to it. It runs on its own threads, and no call here waits for the kernel or the disk
 * unless its comment says so.
 */
#ifndef APP_RECORDING_RECORDER_H
#define APP_RECORDING_RECORDER_H

#include <stdbool.h>
#include <stdint.h>

#include "app/control/log.h"
#include "app/control/request.h"
#include "app/control/status.h"
#include "app/recording/settings.h"
#include "base/error.h"

struct recorder;

/*
 * Opens the ring and the events, starts CMD, and returns once tracing is on. On failure it cleans
 * up and returns NULL. SETTINGS must outlive the recorder.
 *
 * Call it before any other thread exists, because it blocks SIGUSR2, SIGINT, SIGTERM, SIGHUP and
 * SIGCHLD and handles them itself. SIGUSR2 requests a snapshot, and the next three stop the
 * recording. Its threads block signals, so all other signals go to the calling thread.
 */
struct recorder *recorder_start(const struct settings *settings, struct error *err);

/* Submits a request. Its success or failure is reported in the log. */
void recorder_submit(struct recorder *recorder, const struct request *request);

/*
 * Has the gauge read every INTERVAL_NS, for a screen. An interval of 0 stops the readings. They are
 * off at first, because reading the gauge disturbs some sources.
 */
void recorder_watch(struct recorder *recorder, uint64_t interval_ns);

/* Copies the latest status. Release it with status_free(). */
void recorder_status(struct recorder *recorder, struct status *status);

struct log *recorder_log(struct recorder *recorder);

/* The descriptor becomes readable when the recording begins to stop, and stays readable. */
int recorder_stopping_fd(const struct recorder *recorder);

/*
 * Stops the recording, waits for queued snapshots, and releases the recorder. Log lines after
 * number SHOWN, except CMD's output, are printed to stderr. Returns the exit status.
 */
int recorder_finish(struct recorder *recorder, uint64_t shown);

#endif
