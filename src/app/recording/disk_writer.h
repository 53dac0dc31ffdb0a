/* The thread that puts snapshots on disk, and the bounded queue before it. */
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
	struct reply_sink reply_sink;
	struct hook *hook; /* or NULL */
};

struct disk_writer;

/* It is the only user of the ring until it finishes. NULL if no thread can be started. */
struct disk_writer *disk_writer_start(const struct disk_writer_setup *setup, struct error *err);

/* Whether the queue holds fewer than MAX_QUEUED snapshots, and fewer than MAX_BYTES. */
bool disk_writer_has_room(struct disk_writer *writer, uint64_t max_bytes);

/*
 * Takes over SNAPSHOT, which CAPTURE made. TICKET is answered when it is on disk or has failed to
 * get there. After a failure that may pass, it is kept and tried again.
 */
void disk_writer_submit(struct disk_writer *writer, struct capture *capture,
			struct snapshot *snapshot, uint64_t ticket);

/* Fills in the ring's figures, saved, queued, outranked and trouble, and adds to refused. */
void disk_writer_status(struct disk_writer *writer, struct status *status);

/* Writes what is queued and ends the thread. False if any of that had to be given up. */
bool disk_writer_finish(struct disk_writer *writer);

void disk_writer_free(struct disk_writer *writer);

#endif
