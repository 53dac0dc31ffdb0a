/* A recording's recent messages. It is bounded, and any thread may use it. */
#ifndef APP_CONTROL_LOG_H
#define APP_CONTROL_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum log_kind {
	LOG_DETAIL, /* only with -v */
	LOG_NOTICE,
	LOG_SNAPSHOT, /* one is on disk */
	LOG_WARNING,
	LOG_ERROR,
	LOG_OUTPUT, /* a line that CMD printed */
};

enum {
	LOG_LINES = 2000 /* of CMD's output, and as many of auxtop's own */
};

struct log_line {
	uint64_t number; /* from 1, rising */
	uint64_t wall_ns;
	enum log_kind kind;
	char text[1000]; /* raw: pass it through text_plain before showing it */
};

struct log;

struct log *log_new(void);
void log_free(struct log *log);

void log_add(struct log *log, enum log_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* A line that was written at another time, in another process. */
void log_add_at(struct log *log, enum log_kind kind, uint64_t wall_ns, const char *text);

/* Hears capture's notices and warnings; LOG is the context. */
void log_notify(void *log, bool is_warning, const char *text);

/* Adds the cause, then the remedy, as one line. */
void log_add_error(struct log *log, enum log_kind kind, const struct error *err);

/* The oldest line whose number is above AFTER. False if there is none. */
bool log_next(struct log *log, uint64_t after, struct log_line *line);

/* The same, for a second reader: it leaves log_fd as it is. */
bool log_peek(struct log *log, uint64_t after, struct log_line *line);

/* Readable once a line has been added; log_next empties it when it finds no line. */
int log_fd(const struct log *log);

/* Prints auxtop's own lines after number AFTER to stderr. Returns the last line's number. */
uint64_t log_print(struct log *log, uint64_t after, int verbosity);

#endif
