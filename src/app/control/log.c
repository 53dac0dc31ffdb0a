/* Stores and prints a recording's recent messages. */
#include "app/control/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/thread.h"

struct log_entry {
	uint64_t number;
	uint64_t wall_ns;
	enum log_kind kind;
	char *text;
};

struct log {
	pthread_mutex_t lock;
	/* The queues are separate so that heavy output from CMD cannot evict a warning. */
	struct queue own;
	struct queue output;
	uint64_t count;
	int wakeup_fd;
};

struct log *log_new(void)
{
	struct log *log = must_alloc(1, sizeof(*log));

	pthread_mutex_init(&log->lock, NULL);
	log->own = log->output = QUEUE_OF(struct log_entry);
	log->wakeup_fd = wakeup_fd_new();
	return log;
}

static void trim(struct queue *queue, size_t max)
{
	for (; queue->count > max; queue_pop(queue))
		free(((struct log_entry *)queue_oldest(queue))->text);
}

void log_free(struct log *log)
{
	if (!log)
		return;
	trim(&log->own, 0);
	trim(&log->output, 0);
	queue_free(&log->own);
	queue_free(&log->output);
	file_close(&log->wakeup_fd);
	free(log);
}

void log_add_at(struct log *log, enum log_kind kind, uint64_t wall_ns, const char *text)
{
	struct queue *queue = kind == LOG_OUTPUT ? &log->output : &log->own;

	pthread_mutex_lock(&log->lock);
	queue_push(queue, &(struct log_entry){ ++log->count, wall_ns, kind, must_strdup(text) });
	trim(queue, LOG_LINES);
	wakeup_fd_signal(log->wakeup_fd);
	pthread_mutex_unlock(&log->lock);
}

void log_add(struct log *log, enum log_kind kind, const char *format, ...)
{
	struct log_line line;
	va_list args;

	va_start(args, format);
	(void)vsnprintf(line.text, sizeof(line.text), format, args);
	va_end(args);
	log_add_at(log, kind, clock_wall_ns(), line.text);
}

void log_notify(void *log, bool is_warning, const char *text)
{
	log_add(log, is_warning ? LOG_WARNING : LOG_NOTICE, "%s", text);
}

void log_add_error(struct log *log, enum log_kind kind, const struct error *err)
{
	log_add(log, kind, "%s%s%s", err->cause, err->remedy[0] ? "; " : "", err->remedy);
}

static const struct log_entry *first_after(const struct queue *queue, uint64_t after)
{
	size_t low = 0, high = queue->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (((const struct log_entry *)queue_at(queue, middle))->number > after)
			high = middle;
		else
			low = middle + 1;
	}
	return low < queue->count ? queue_at(queue, low) : NULL;
}

static bool find_line(struct log *log, uint64_t after, struct log_line *line, bool clears)
{
	const struct log_entry *entry, *output;

	pthread_mutex_lock(&log->lock);
	entry = first_after(&log->own, after);
	output = first_after(&log->output, after);
	if (!entry || (output && output->number < entry->number))
		entry = output;
	if (entry) {
		*line = (struct log_line){ entry->number, entry->wall_ns, entry->kind, "" };
		text_copy(line->text, sizeof(line->text), entry->text);
	} else if (clears) {
		wakeup_fd_clear(log->wakeup_fd);
	}
	pthread_mutex_unlock(&log->lock);
	return entry != NULL;
}

bool log_next(struct log *log, uint64_t after, struct log_line *line)
{
	return find_line(log, after, line, true);
}

bool log_peek(struct log *log, uint64_t after, struct log_line *line)
{
	return find_line(log, after, line, false);
}

int log_fd(const struct log *log)
{
	return log->wakeup_fd;
}

uint64_t log_print(struct log *log, uint64_t after, int verbosity)
{
	enum log_kind min = verbosity > 0 ? LOG_DETAIL : verbosity < 0 ? LOG_ERROR : LOG_NOTICE;
	struct log_line line;
	char plain[4 * sizeof(line.text)];

	for (; log_next(log, after, &line); after = line.number)
		if (line.kind >= min && line.kind != LOG_OUTPUT)
			(void)fprintf(stderr, "auxtop: %s%s\n",
				      line.kind == LOG_WARNING ? "warning: " : "",
				      text_plain(plain, sizeof(plain), line.text));
	return after;
}
