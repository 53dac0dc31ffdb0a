/* Saves queued snapshots to the ring, and retries when the disk fails. */
#include "app/recording/disk_writer.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/thread.h"

#define RING_REMOVED "the ring has been removed, so no snapshot can be saved"

enum {
	RETRY_MS = 1000,
	LARGE_BLOCK = 512 << 10,
};

struct job {
	struct capture *capture; /* NULL once the snapshot is complete */
	struct snapshot *snapshot;
	uint64_t bytes;
	uint64_t ticket;
};

struct disk_writer {
	struct disk_writer_setup setup;
	pthread_t thread;
	int wakeup_fd;
	/*
	 * Maps a buffer index to a tally of dropped trace, which the next snapshot reports as lost.
	 */
	struct map dropped;
	bool gave_up;

	pthread_mutex_t lock; /* protects the fields below */
	struct queue jobs;    /* the oldest is being written */
	uint64_t queued_bytes;
	uint64_t kept_limit; /* 0 while the queue is empty */
	uint64_t saved;
	uint64_t refused;
	uint64_t outranked;
	struct ring_usage usage;
	char trouble[sizeof(((struct status *)0)->trouble)];
	bool ending; /* the recording's last snapshots are being taken */
	bool finishing;
	bool ring_removed;
};

/*
 * The buffers treat trace as saved once a snapshot is taken. If the snapshot is then dropped, its
 * trace must be added to the loss of the next one.
 */
static void remember_dropped(struct disk_writer *writer, const struct summary *summary)
{
	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct buffer_summary *buffer = &summary->buffers[i];
		struct tally lost =
			tally_add(buffer->lost, (struct tally){ .value = buffer->bytes -
									 buffer->repeated_bytes });

		free(map_put(&writer->dropped, buffer->index, must_copy(&lost, 1, sizeof(lost))));
	}
}

static void add_dropped_to_lost(struct disk_writer *writer, struct summary *summary)
{
	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct tally *lost = map_get(&writer->dropped, summary->buffers[i].index);

		if (lost)
			summary->buffers[i].lost = tally_add(summary->buffers[i].lost, *lost);
	}
	map_free(&writer->dropped, free);
}

static void report_saved(const struct disk_writer *writer, const struct job *job,
			 const struct ring_saved *saved)
{
	const struct summary *summary = &job->snapshot->summary;
	struct tally lost = summary_lost(summary);
	char loss[64] = "";

	if (lost.certainty == CERTAINTY_UNKNOWN)
		text_copy(loss, sizeof(loss), ", loss unknown");
	else if (lost.value)
		text_format(loss, sizeof(loss), ", %s%s lost",
			    lost.certainty == CERTAINTY_EXACT ? "" : "at least ",
			    format_size(lost.value).text);
	log_add(writer->setup.log, LOG_SNAPSHOT, "saved %s/%s (%s): %s in %s%s",
		writer->setup.ring_path, saved->file,
		summary->detail ? summary->detail : summary->trigger,
		format_size(summary_trace_bytes(summary)).text, format_size(saved->file_bytes).text,
		loss);
	if (writer->setup.hook)
		hook_submit(writer->setup.hook, summary, saved);
	if (saved->warning[0])
		log_add(writer->setup.log, LOG_WARNING, "%s", saved->warning);
	reply(&writer->setup.replies, job->ticket,
	      json_pack("{soss}", "id", json_count(saved->id), "file", saved->file), NULL);
}

/* Answers all waiting clients with the error now, because the disk may stay full for days. */
static void report_trouble(struct disk_writer *writer, struct error *err)
{
	bool is_new;

	error_prefix(err, "cannot save yet, so snapshots wait in memory");
	pthread_mutex_lock(&writer->lock);
	is_new = !writer->trouble[0];
	text_copy(writer->trouble, sizeof(writer->trouble), err->cause);
	for (size_t i = 0; i < writer->jobs.count; i++) {
		struct job *job = queue_at(&writer->jobs, i);

		reply(&writer->setup.replies, job->ticket, NULL, err);
		job->ticket = 0;
	}
	pthread_mutex_unlock(&writer->lock);
	if (is_new)
		log_add_error(writer->setup.log, LOG_ERROR, err);
}

/* Removes the oldest job. COUNT points to the counter for its outcome. */
static void retire(struct disk_writer *writer, uint64_t *count)
{
	bool saved = count != &writer->refused;
	struct ring_usage usage = ring_usage(writer->setup.ring);
	bool recovered;

	pthread_mutex_lock(&writer->lock);
	writer->queued_bytes -= ((struct job *)queue_oldest(&writer->jobs))->bytes;
	queue_pop(&writer->jobs);
	if (!writer->jobs.count)
		writer->kept_limit = 0;
	++*count;
	writer->usage = usage;
	recovered = saved && writer->trouble[0];
	writer->trouble[0] = '\0';
	writer->gave_up |= !saved && (writer->ending || writer->finishing);
	pthread_mutex_unlock(&writer->lock);
	if (recovered)
		log_add(writer->setup.log, LOG_NOTICE, "saving works again");
}

/* Returns false if the job must be retried later. */
static bool save_job(struct disk_writer *writer, const struct job *job, bool last_try)
{
	struct summary *summary = &job->snapshot->summary;
	struct ring_saved saved;
	struct error err;
	bool done;

	if (job->capture) {
		capture_complete(job->capture, job->snapshot);
		add_dropped_to_lost(writer, summary);
	}
	done = ring_save(writer->setup.ring, job->snapshot, &saved, &err);
	if (!done && err.errnum && !last_try) {
		report_trouble(writer, &err);
		return false;
	}
	retire(writer, !done ? &writer->refused : saved.id ? &writer->saved : &writer->outranked);
	if (done && !saved.id) {
		log_add(writer->setup.log, LOG_DETAIL, "discarded by --keep-worst: %s",
			summary->detail);
	} else if (done) {
		report_saved(writer, job, &saved);
	} else {
		error_prefix(&err, "a snapshot with %s of trace is lost",
			     format_size(summary_trace_bytes(summary)).text);
		log_add_error(writer->setup.log, LOG_ERROR, &err);
		reply(&writer->setup.replies, job->ticket, NULL, &err);
		remember_dropped(writer, summary);
	}
	snapshot_free(job->snapshot);
	return true;
}

/* Reports the loss of the ring now, because the next snapshot may be the one that matters. */
static void check_ring(struct disk_writer *writer)
{
	if (writer->ring_removed || !ring_is_removed(writer->setup.ring))
		return;
	pthread_mutex_lock(&writer->lock);
	writer->ring_removed = true;
	pthread_mutex_unlock(&writer->lock);
	log_add(writer->setup.log, LOG_ERROR,
		RING_REMOVED "; end this recording (pid %d) and start another", getpid());
}

static void *run(void *context)
{
	struct disk_writer *writer = context;

	for (;;) {
		struct ring_usage usage = ring_usage(writer->setup.ring);
		struct job job = { 0 }, *oldest;
		bool finishing;

		check_ring(writer);
		wakeup_fd_clear(writer->wakeup_fd);
		pthread_mutex_lock(&writer->lock);
		writer->usage = usage;
		finishing = writer->finishing;
		oldest = queue_oldest(&writer->jobs);
		if (oldest) {
			job = *oldest;
			oldest->capture = NULL;
		}
		pthread_mutex_unlock(&writer->lock);
		if (!job.snapshot && finishing)
			return NULL;
		if (!job.snapshot || !save_job(writer, &job, finishing))
			poll(&(struct pollfd){ .fd = writer->wakeup_fd, .events = POLLIN }, 1,
			     RETRY_MS);
	}
}

struct disk_writer *disk_writer_start(const struct disk_writer_setup *setup, struct error *err)
{
	struct disk_writer *writer = must_alloc(1, sizeof(*writer));

	*writer = (struct disk_writer){ *setup, .wakeup_fd = wakeup_fd_new(),
					.jobs = QUEUE_OF(struct job),
					.usage = ring_usage(setup->ring) };
	pthread_mutex_init(&writer->lock, NULL);
	/*
	 * By default, glibc raises its mmap threshold dynamically (see mallopt(3)). It would then
	 * keep the memory that each save frees, in several arenas.
	 */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	if (thread_start(&writer->thread, "writer", run, writer, err))
		return writer;
	disk_writer_free(writer);
	return NULL;
}

bool disk_writer_has_room(struct disk_writer *writer, uint64_t max_bytes)
{
	bool has_room;

	pthread_mutex_lock(&writer->lock);
	has_room = writer->jobs.count < MAX_QUEUED &&
		   writer->queued_bytes < max_u64(max_bytes, writer->kept_limit);
	pthread_mutex_unlock(&writer->lock);
	return has_room;
}

void disk_writer_keep_limit(struct disk_writer *writer, uint64_t max_bytes)
{
	pthread_mutex_lock(&writer->lock);
	if (writer->jobs.count)
		writer->kept_limit = max_bytes;
	pthread_mutex_unlock(&writer->lock);
}

uint64_t disk_writer_queued_bytes(struct disk_writer *writer)
{
	uint64_t bytes;

	pthread_mutex_lock(&writer->lock);
	bytes = writer->queued_bytes;
	pthread_mutex_unlock(&writer->lock);
	return bytes;
}

void disk_writer_submit(struct disk_writer *writer, struct capture *capture,
			struct snapshot *snapshot, uint64_t ticket)
{
	struct job job = { capture, snapshot, snapshot->state.size, ticket };

	for (size_t i = 0; i < snapshot->chunk_count; i++)
		job.bytes += snapshot->chunks[i].bytes.size;
	pthread_mutex_lock(&writer->lock);
	queue_push(&writer->jobs, &job);
	writer->queued_bytes += job.bytes;
	pthread_mutex_unlock(&writer->lock);
	wakeup_fd_signal(writer->wakeup_fd);
}

void disk_writer_status(struct disk_writer *writer, struct status *status)
{
	pthread_mutex_lock(&writer->lock);
	status->ring_files = writer->usage.files;
	status->ring_bytes = writer->usage.bytes;
	status->saved = writer->saved;
	status->outranked = writer->outranked;
	status->queued = writer->jobs.count;
	status->refused += writer->refused;
	text_copy(status->trouble, sizeof(status->trouble),
		  writer->ring_removed ? RING_REMOVED : writer->trouble);
	pthread_mutex_unlock(&writer->lock);
}

void disk_writer_expect_end(struct disk_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->ending = true;
	pthread_mutex_unlock(&writer->lock);
}

bool disk_writer_finish(struct disk_writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->finishing = true;
	pthread_mutex_unlock(&writer->lock);
	wakeup_fd_signal(writer->wakeup_fd);
	pthread_join(writer->thread, NULL);
	return !writer->gave_up;
}

void disk_writer_free(struct disk_writer *writer)
{
	if (!writer)
		return;
	map_free(&writer->dropped, free);
	queue_free(&writer->jobs);
	file_close(&writer->wakeup_fd);
	free(writer);
}
