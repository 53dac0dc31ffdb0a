#include "ui/shelf.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/text.h"
#include "store/listing.h"

struct job {
	enum shelf_change change;
	uint64_t id;
	char *note;
};

struct outcome {
	bool good;
	struct error report; /* of a success too */
};

struct shelf {
	char *path;
	pthread_t thread;
	bool has_thread;
	int news_fd;
	struct shelf_contents shown; /* the screen's */

	struct listing *listing; /* the thread's, with the next two */
	uint64_t version;
	bool current;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t wake;
	bool look;
	bool closing;
	struct queue jobs;
	struct queue outcomes;
	struct shelf_contents found;
};

static void contents_free(struct shelf_contents *contents)
{
	for (size_t i = 0; i < contents->count; i++) {
		free(contents->items[i].note);
		free(contents->items[i].damage);
		free(contents->items[i].trigger);
		free(contents->items[i].origin);
	}
	free(contents->items);
	*contents = (struct shelf_contents){ 0 };
}

static const char *or_else(const char *text, const char *otherwise)
{
	return text ? text : otherwise;
}

static uint64_t span_of(const struct summary *summary)
{
	uint64_t from = UNKNOWN, to = 0;

	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct buffer_summary *buffer = &summary->buffers[i];

		if (!buffer->bytes)
			continue;
		if (buffer->from_ns == UNKNOWN || buffer->to_ns == UNKNOWN)
			return UNKNOWN;
		from = min_u64(from, buffer->from_ns);
		to = max_u64(to, buffer->to_ns);
	}
	return excess(to, from);
}

static void take_summary(struct shelf_item *item, const struct summary *summary)
{
	item->trigger = must_format("%s%s%s%s", or_else(summary->trigger, "unknown"),
				    summary->detail ? " " : "", or_else(summary->detail, ""),
				    summary->whole ? ", whole" : "");
	item->origin = must_format("%s%s  %s mode  %s", or_else(summary->event, "unknown"),
				   summary->sampled ? "  sampling" : "", mode_name(summary->mode),
				   or_else(summary->target, ""));
	item->wall_ns = summary->wall_ns;
	item->trace_bytes = summary_trace_bytes(summary);
	item->span_ns = span_of(summary);
	item->pause_ns = summary->pause_ns;
	item->gap_ns = summary->gap_ns;
	item->lost = summary_lost(summary);
}

static struct shelf_item item_of(const struct listed *listed)
{
	struct shelf_item item = {
		.id = listed->id,
		.file_bytes = listed->file_bytes,
		.pinned = listed->pinned,
		.kept_by = listed->kept_by,
		.note = must_strdup(or_else(listed->note, "")),
		.damage = must_strdup(or_else(listed->damage, "")),
		.lost = { 0, CERTAINTY_UNKNOWN },
	};

	text_copy(item.file, sizeof(item.file), listed->file);
	if (listed->labelled) {
		take_summary(&item, &listed->label.summary);
		return item;
	}
	item.trigger = must_strdup("unknown");
	item.origin = must_strdup("");
	item.wall_ns = item.trace_bytes = item.span_ns = item.pause_ns = item.gap_ns = UNKNOWN;
	return item;
}

static void publish(struct shelf *shelf, const struct shelf_contents *contents)
{
	pthread_mutex_lock(&shelf->lock);
	contents_free(&shelf->found);
	shelf->found = *contents;
	pthread_mutex_unlock(&shelf->lock);
	eventfd_write(shelf->news_fd, 1);
}

static void read_folder(struct shelf *shelf)
{
	struct shelf_contents contents = { .read = true };
	struct error err;

	if (!shelf->listing)
		shelf->listing = listing_open(shelf->path, &err);
	if (!shelf->listing || !listing_refresh(shelf->listing, &err)) {
		text_copy(contents.trouble, sizeof(contents.trouble), err.cause);
		shelf->current = false;
		publish(shelf, &contents);
		return;
	}
	if (shelf->current && shelf->version == shelf->listing->version)
		return;
	shelf->current = true;
	shelf->version = shelf->listing->version;
	contents.count = shelf->listing->count;
	contents.items = must_alloc(contents.count + 1, sizeof(*contents.items));
	for (size_t i = 0; i < contents.count; i++)
		contents.items[i] = item_of(shelf->listing->items[contents.count - 1 - i]);
	publish(shelf, &contents);
}

static bool do_job(struct listing *listing, const struct job *job, struct error *report)
{
	const struct listed *listed = listing ? listing_find(listing, job->id) : NULL;
	const char *done = "deleted";
	bool good;

	if (!listed)
		return fail(report, "snapshot #%" PRIu64 " is no longer in the ring", job->id);
	if (job->change == SHELF_TOGGLE_PIN) {
		done = listed->pinned ? "unpinned" : "pinned";
		good = listing_pin(listing, job->id, !listed->pinned, report);
	} else if (job->change == SHELF_NOTE) {
		done = job->note[0] ? "noted" : "removed the note of";
		good = listing_note(listing, job->id, job->note, report);
	} else {
		good = listing_remove(listing, &job->id, 1, report);
	}
	if (good)
		error_set(report, "%s snapshot #%" PRIu64, done, job->id);
	return good;
}

/* Waits for a job, or for the time to look again: JOB's note is NULL then. False at the end. */
static bool next_job(struct shelf *shelf, struct job *job)
{
	struct timespec limit;
	bool closing;

	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec++;
	*job = (struct job){ 0 };
	pthread_mutex_lock(&shelf->lock);
	while (!shelf->jobs.count && !shelf->look && !shelf->closing &&
	       !pthread_cond_clockwait(&shelf->wake, &shelf->lock, CLOCK_MONOTONIC, &limit))
		continue;
	if (shelf->jobs.count) {
		*job = *(struct job *)queue_oldest(&shelf->jobs);
		queue_pop(&shelf->jobs);
	}
	shelf->look = false;
	closing = shelf->closing;
	pthread_mutex_unlock(&shelf->lock);
	return job->note || !closing;
}

static void *work(void *context)
{
	struct shelf *shelf = context;
	struct job job = { 0 };

	do {
		if (job.note) {
			struct outcome outcome;

			outcome.good = do_job(shelf->listing, &job, &outcome.report);
			free(job.note);
			pthread_mutex_lock(&shelf->lock);
			queue_push(&shelf->outcomes, &outcome);
			pthread_mutex_unlock(&shelf->lock);
			eventfd_write(shelf->news_fd, 1);
		}
		read_folder(shelf);
	} while (next_job(shelf, &job));
	if (shelf->listing)
		listing_close(shelf->listing);
	return NULL;
}

struct shelf *shelf_open(const char *path)
{
	struct shelf *shelf = must_alloc(1, sizeof(*shelf));
	struct error err;
	int errnum;

	shelf->path = must_strdup(path);
	shelf->jobs = QUEUE_OF(struct job);
	shelf->outcomes = QUEUE_OF(struct outcome);
	shelf->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_mutex_init(&shelf->lock, NULL);
	pthread_cond_init(&shelf->wake, NULL);
	errnum = pthread_create(&shelf->thread, NULL, work, shelf);
	shelf->has_thread = !errnum;
	if (errnum) {
		error_set_errno(&err, errnum, "cannot start a thread to read the ring");
		text_copy(shelf->shown.trouble, sizeof(shelf->shown.trouble), err.cause);
	}
	return shelf;
}

static void raise_flag(struct shelf *shelf, bool *flag)
{
	pthread_mutex_lock(&shelf->lock);
	*flag = true;
	pthread_cond_signal(&shelf->wake);
	pthread_mutex_unlock(&shelf->lock);
}

void shelf_close(struct shelf *shelf)
{
	raise_flag(shelf, &shelf->closing);
	if (shelf->has_thread)
		pthread_join(shelf->thread, NULL);
	contents_free(&shelf->shown);
	contents_free(&shelf->found);
	queue_free(&shelf->jobs);
	queue_free(&shelf->outcomes);
	pthread_cond_destroy(&shelf->wake);
	pthread_mutex_destroy(&shelf->lock);
	file_close(&shelf->news_fd);
	free(shelf->path);
	free(shelf);
}

const char *shelf_path(const struct shelf *shelf)
{
	return shelf->path;
}

const struct shelf_contents *shelf_contents(const struct shelf *shelf)
{
	return &shelf->shown;
}

void shelf_update(struct shelf *shelf, struct screen *screen)
{
	eventfd_t ignored;

	screen_wake_on(screen, shelf->news_fd);
	eventfd_read(shelf->news_fd, &ignored);
	pthread_mutex_lock(&shelf->lock);
	if (shelf->found.read) {
		contents_free(&shelf->shown);
		shelf->shown = shelf->found;
		shelf->found = (struct shelf_contents){ 0 };
		screen_touch(screen);
	}
	for (; shelf->outcomes.count; queue_pop(&shelf->outcomes)) {
		const struct outcome *outcome = queue_oldest(&shelf->outcomes);

		if (outcome->good)
			screen_say(screen, TONE_SUCCESS, "%s", outcome->report.cause);
		else
			screen_say_error(screen, &outcome->report);
	}
	pthread_mutex_unlock(&shelf->lock);
}

void shelf_look(struct shelf *shelf)
{
	raise_flag(shelf, &shelf->look);
}

void shelf_change(struct shelf *shelf, enum shelf_change change, uint64_t id, const char *note)
{
	pthread_mutex_lock(&shelf->lock);
	queue_push(&shelf->jobs, &(struct job){ change, id, must_strdup(note) });
	pthread_cond_signal(&shelf->wake);
	pthread_mutex_unlock(&shelf->lock);
}
