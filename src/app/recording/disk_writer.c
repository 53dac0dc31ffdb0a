#include "app/recording/disk_writer.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/thread.h"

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
	/* Tallies by buffer index: trace that the next snapshot must own up to. */
	struct map dropped;
	bool gave_up;

	pthread_mutex_t lock; /* for what follows */
	struct queue jobs;    /* the oldest is being written */
	uint64_t queued_bytes;
	uint64_t saved;
	uint64_t refused;
	uint64_t outranked;
	struct ring_usage usage;
	char trouble[sizeof(((struct status *)0)->trouble)];
	bool finishing;
};

static void answer(const struct disk_writer *disk_writer, uint64_t ticket, json_t *result,
		   const struct error *err)
{
	disk_writer->setup.reply_sink.answer(disk_writer->setup.reply_sink.context, ticket, result,
					     err);
}

/* The buffers count a snapshot as saved once it is taken, so one that is dropped is lost later. */
static void remember_dropped(struct disk_writer *disk_writer, const struct summary *summary)
{
	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct buffer_summary *buffer = &summary->buffers[i];
		struct tally lost =
			tally_add(buffer->lost, (struct tally){ .value = buffer->bytes -
									 buffer->repeated_bytes });

		free(map_put(&disk_writer->dropped, buffer->index,
			     must_copy(&lost, 1, sizeof(lost))));
	}
}

static void own_up_to_dropped(struct disk_writer *disk_writer, struct summary *summary)
{
	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct tally *lost =
			map_get(&disk_writer->dropped, summary->buffers[i].index);

		if (lost)
			summary->buffers[i].lost = tally_add(summary->buffers[i].lost, *lost);
	}
	map_free(&disk_writer->dropped, free);
}

static void announce(const struct disk_writer *disk_writer, const struct job *job,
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
	log_add(disk_writer->setup.log, LOG_SNAPSHOT, "saved %s/%s (%s): %s in %s%s",
		disk_writer->setup.ring_path, saved->file,
		summary->detail ? summary->detail : summary->trigger,
		format_size(summary_trace_bytes(summary)).text, format_size(saved->file_bytes).text,
		loss);
	if (disk_writer->setup.hook)
		hook_submit(disk_writer->setup.hook, summary, saved);
	if (saved->warning[0])
		log_add(disk_writer->setup.log, LOG_WARNING, "%s", saved->warning);
	answer(disk_writer, job->ticket,
	       json_pack("{soss}", "id", json_count(saved->id), "file", saved->file), NULL);
}

/* Nobody should wait for a disk that may stay full for days. */
static void report_trouble(struct disk_writer *disk_writer, struct error *err)
{
	bool is_new;

	error_prefix(err, "cannot save yet, so snapshots wait in memory");
	pthread_mutex_lock(&disk_writer->lock);
	is_new = !disk_writer->trouble[0];
	text_copy(disk_writer->trouble, sizeof(disk_writer->trouble), err->cause);
	for (size_t i = 0; i < disk_writer->jobs.count; i++) {
		struct job *job = queue_at(&disk_writer->jobs, i);

		answer(disk_writer, job->ticket, NULL, err);
		job->ticket = 0;
	}
	pthread_mutex_unlock(&disk_writer->lock);
	if (is_new)
		log_add_error(disk_writer->setup.log, LOG_ERROR, err);
}

/* COUNT is the writer's count of what became of it. */
static void retire(struct disk_writer *disk_writer, uint64_t *count)
{
	bool saved = count != &disk_writer->refused;
	struct ring_usage usage = ring_usage(disk_writer->setup.ring);
	bool recovered;

	pthread_mutex_lock(&disk_writer->lock);
	disk_writer->queued_bytes -= ((struct job *)queue_oldest(&disk_writer->jobs))->bytes;
	queue_pop(&disk_writer->jobs);
	++*count;
	disk_writer->usage = usage;
	recovered = saved && disk_writer->trouble[0];
	disk_writer->trouble[0] = '\0';
	disk_writer->gave_up |= !saved && disk_writer->finishing;
	pthread_mutex_unlock(&disk_writer->lock);
	if (recovered)
		log_add(disk_writer->setup.log, LOG_NOTICE, "saving works again");
}

/* Returns false if the job is to be tried again later. */
static bool work(struct disk_writer *disk_writer, const struct job *job, bool last_try)
{
	struct summary *summary = &job->snapshot->summary;
	struct ring_saved saved;
	struct error err;
	bool done;

	if (job->capture) {
		capture_complete(job->capture, job->snapshot);
		own_up_to_dropped(disk_writer, summary);
	}
	done = ring_save(disk_writer->setup.ring, job->snapshot, &saved, &err);
	if (!done && err.errnum && !last_try) {
		report_trouble(disk_writer, &err);
		return false;
	}
	retire(disk_writer, !done      ? &disk_writer->refused
			    : saved.id ? &disk_writer->saved
				       : &disk_writer->outranked);
	if (done && !saved.id) {
		log_add(disk_writer->setup.log, LOG_DETAIL, "not among the worst: %s",
			summary->detail);
	} else if (done) {
		announce(disk_writer, job, &saved);
	} else {
		error_prefix(&err, "a snapshot with %s of trace is lost",
			     format_size(summary_trace_bytes(summary)).text);
		log_add_error(disk_writer->setup.log, LOG_ERROR, &err);
		answer(disk_writer, job->ticket, NULL, &err);
		remember_dropped(disk_writer, summary);
	}
	snapshot_free(job->snapshot);
	return true;
}

static void *run(void *context)
{
	struct disk_writer *disk_writer = context;

	for (;;) {
		struct ring_usage usage = ring_usage(disk_writer->setup.ring);
		struct job job = { 0 }, *oldest;
		bool finishing;

		wakeup_fd_clear(disk_writer->wakeup_fd);
		pthread_mutex_lock(&disk_writer->lock);
		disk_writer->usage = usage;
		finishing = disk_writer->finishing;
		oldest = queue_oldest(&disk_writer->jobs);
		if (oldest) {
			job = *oldest;
			oldest->capture = NULL;
		}
		pthread_mutex_unlock(&disk_writer->lock);
		if (!job.snapshot && finishing)
			return NULL;
		if (!job.snapshot || !work(disk_writer, &job, finishing))
			poll(&(struct pollfd){ .fd = disk_writer->wakeup_fd, .events = POLLIN }, 1,
			     RETRY_MS);
	}
}

struct disk_writer *disk_writer_start(const struct disk_writer_setup *setup, struct error *err)
{
	struct disk_writer *disk_writer = must_alloc(1, sizeof(*disk_writer));

	*disk_writer = (struct disk_writer){ *setup, .wakeup_fd = wakeup_fd_new(),
					     .jobs = QUEUE_OF(struct job),
					     .usage = ring_usage(setup->ring) };
	pthread_mutex_init(&disk_writer->lock, NULL);
	/* Left to itself, glibc would keep what each save frees, and in several arenas. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	if (thread_start(&disk_writer->thread, "writer", run, disk_writer, err))
		return disk_writer;
	disk_writer_free(disk_writer);
	return NULL;
}

bool disk_writer_has_room(struct disk_writer *disk_writer, uint64_t max_bytes)
{
	bool has_room;

	pthread_mutex_lock(&disk_writer->lock);
	has_room = disk_writer->jobs.count < MAX_QUEUED && disk_writer->queued_bytes < max_bytes;
	pthread_mutex_unlock(&disk_writer->lock);
	return has_room;
}

void disk_writer_submit(struct disk_writer *disk_writer, struct capture *capture,
			struct snapshot *snapshot, uint64_t ticket)
{
	struct job job = { capture, snapshot, snapshot->state.size, ticket };

	for (size_t i = 0; i < snapshot->chunk_count; i++)
		job.bytes += snapshot->chunks[i].bytes.size;
	pthread_mutex_lock(&disk_writer->lock);
	queue_push(&disk_writer->jobs, &job);
	disk_writer->queued_bytes += job.bytes;
	pthread_mutex_unlock(&disk_writer->lock);
	wakeup_fd_signal(disk_writer->wakeup_fd);
}

void disk_writer_status(struct disk_writer *disk_writer, struct status *status)
{
	pthread_mutex_lock(&disk_writer->lock);
	status->ring_files = disk_writer->usage.files;
	status->ring_bytes = disk_writer->usage.bytes;
	status->saved = disk_writer->saved;
	status->outranked = disk_writer->outranked;
	status->queued = disk_writer->jobs.count;
	status->refused += disk_writer->refused;
	text_copy(status->trouble, sizeof(status->trouble), disk_writer->trouble);
	pthread_mutex_unlock(&disk_writer->lock);
}

bool disk_writer_finish(struct disk_writer *disk_writer)
{
	pthread_mutex_lock(&disk_writer->lock);
	disk_writer->finishing = true;
	pthread_mutex_unlock(&disk_writer->lock);
	wakeup_fd_signal(disk_writer->wakeup_fd);
	pthread_join(disk_writer->thread, NULL);
	return !disk_writer->gave_up;
}

void disk_writer_free(struct disk_writer *disk_writer)
{
	if (!disk_writer)
		return;
	map_free(&disk_writer->dropped, free);
	queue_free(&disk_writer->jobs);
	file_close(&disk_writer->wakeup_fd);
	free(disk_writer);
}
