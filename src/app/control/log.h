/* A bounded, thread-safe log of a recording's recent messages. */
#ifndef APP_CONTROL_LOG_H
#define APP_CONTROL_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum log_kind {
	LOG_DETAIL, /* only with -v */
	LOG_NOTICE,
	LOG_SNAPSHOT, /* a snapshot was saved */
	LOG_WARNING,
	LOG_ERROR,
	LOG_OUTPUT, /* a line that CMD printed */
};

enum {
	LOG_LINES = 2000 /* the limit for CMD's output, and separately for auxtop's messages */
};

struct log_line {
	uint64_t number; /* increasing, from 1 */
	uint64_t wall_ns;
	enum log_kind kind;
	char text[1000]; /* raw: pass it through text_plain before showing it */
};

struct log;

struct log *log_new(void);
void log_free(struct log *log);

void log_add(struct log *log, enum log_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds a line with its original time, for a line that comes from another process. */
void log_add_at(struct log *log, enum log_kind kind, uint64_t wall_ns, const char *text);

/* The listener callback for capture's notices and warnings. LOG is its context. */
void log_notify(void *log, bool is_warning, const char *text);

/* Adds the cause, then the remedy, as one line. */
void log_add_error(struct log *log, enum log_kind kind, const struct error *err);

/* Gets the oldest line whose number is above AFTER. Returns false if there is none. */
bool log_next(struct log *log, uint64_t after, struct log_line *line);

/* Like log_next(), but never clears log_fd(), so that a second reader can use it. */
bool log_peek(struct log *log, uint64_t after, struct log_line *line);

/*
 * The descriptor becomes readable when a line is added. log_next() clears it when it finds no line.
 */
int log_fd(const struct log *log);

/* Prints auxtop's own lines after number AFTER to stderr. Returns the last line's number. */
uint64_t log_print(struct log *log, uint64_t after, int verbosity);

#endif
