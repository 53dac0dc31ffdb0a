/* The disk writer: a thread that saves snapshots from a bounded queue. */
#ifndef APP_RECORDING_DISK_WRITER_H
#define APP_RECORDING_DISK_WRITER_H

#include <stdbool.h>
#include <stdint.h>

#include "app/control/log.h"
#include "app/control/request.h"
#include "app/control/status.h"
#include "app/recording/hook.h"
#include "capture/session/capture.h"
#include "store/ring/ring.h"

enum {
	MAX_QUEUED = 64
};

struct disk_writer_setup {
	struct ring *ring;
	const char *ring_path;
	struct log *log;
	struct reply_sink replies;
	struct hook *hook; /* or NULL */
};

struct disk_writer;

/*
 * The disk writer is the only user of the ring until it finishes. Returns NULL, with ERR set, if
 * its thread cannot be started.
 */
struct disk_writer *disk_writer_start(const struct disk_writer_setup *setup, struct error *err);

/* Returns whether the queue holds fewer than MAX_QUEUED snapshots and fewer than MAX_BYTES. */
bool disk_writer_has_room(struct disk_writer *writer, uint64_t max_bytes);
uint64_t disk_writer_queued_bytes(struct disk_writer *writer);

/* Until the queue is next empty, disk_writer_has_room() uses a limit of at least MAX_BYTES. */
void disk_writer_keep_limit(struct disk_writer *writer, uint64_t max_bytes);

/*
 * Queues SNAPSHOT, which CAPTURE took, and takes ownership of it. TICKET is answered when the
 * snapshot is saved or saving fails. After a failure that may be temporary, the snapshot stays
 * queued and is retried.
 */
void disk_writer_submit(struct disk_writer *writer, struct capture *capture,
			struct snapshot *snapshot, uint64_t ticket);

/* Sets the ring's usage, SAVED, QUEUED, OUTRANKED and TROUBLE in STATUS, and adds to REFUSED. */
void disk_writer_status(struct disk_writer *writer, struct status *status);

/* From now on, a snapshot that cannot be saved makes disk_writer_finish return false. */
void disk_writer_expect_end(struct disk_writer *writer);

/* Saves the queued snapshots and ends the thread. Returns false if any could not be saved. */
bool disk_writer_finish(struct disk_writer *writer);

void disk_writer_free(struct disk_writer *writer);

#endif
