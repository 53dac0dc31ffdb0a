/* What a key, a signal or the control socket can ask of a recording. */
#ifndef APP_CONTROL_REQUEST_H
#define APP_CONTROL_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

#include "app/control/tuning.h"
#include "base/json.h"
#include "capture/triggers/firing.h"

enum request_kind {
	REQUEST_SNAPSHOT,
	REQUEST_TUNE,
	REQUEST_PAUSE,
	REQUEST_RESUME,
	REQUEST_STOP,
	REQUEST_STATUS,
	REQUEST_WATCH, /* for a screen elsewhere: all of the status, and the log */
	REQUEST_ADD_TRIGGER,
	REQUEST_REMOVE_TRIGGER,
	REQUEST_FUNCTIONS,
};

struct request {
	enum request_kind kind;
	char trigger[16];     /* REQUEST_SNAPSHOT: "key", "signal", "command", ... */
	bool whole;           /* likewise */
	struct tuning tuning; /* REQUEST_TUNE */
	uint64_t ticket;      /* who waits for the answer; 0 if nobody does */
	bool no_wait;         /* answer at once: the outcome is in the log */
	bool fired;           /* REQUEST_SNAPSHOT: by a trigger */
	struct firing firing;
	uint64_t interval_ns; /* REQUEST_WATCH: between readings of the gauge, or 0 for none */
	uint64_t after;       /* likewise: the last log line that it has */
	char text[LONGEST_TRIGGER]; /* a trigger, or a part of a function's name */
};

/* Where answers go. Any thread may call it; it takes over RESULT, which is NULL with an ERR. */
struct reply_sink {
	void (*answer)(void *context, uint64_t ticket, json_t *result, const struct error *err);
	void *context;
};

#endif
