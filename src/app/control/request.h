/* The requests that a key, a signal or the control socket can make to a recording. */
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
	REQUEST_WATCH, /* for `auxtop attach`: the full status and the log */
	REQUEST_ADD_TRIGGER,
	REQUEST_REMOVE_TRIGGER,
	REQUEST_FUNCTIONS,
};

struct request {
	enum request_kind kind;
	char trigger[16];     /* REQUEST_SNAPSHOT: "key", "signal", "command", ... */
	bool whole;           /* REQUEST_SNAPSHOT: save the whole buffers */
	struct tuning tuning; /* REQUEST_TUNE */
	uint64_t ticket;      /* identifies the client that waits for the answer, or 0 */
	bool no_wait;         /* answer at once, and report the outcome in the log */
	bool fired;           /* REQUEST_SNAPSHOT: a trigger fired */
	struct firing firing;
	uint64_t interval_ns;       /* REQUEST_WATCH: the gauge's interval, or 0 to not read it */
	uint64_t after;             /* REQUEST_WATCH: the last log line that the client has */
	char text[LONGEST_TRIGGER]; /* a trigger, or part of a function name */
};

/*
 * The callback for answers. Any thread may call it, and it takes ownership of RESULT. On failure,
 * RESULT is NULL and ERR is set.
 */
struct reply_sink {
	void (*answer)(void *context, uint64_t ticket, json_t *result, const struct error *err);
	void *context;
};

static inline void reply(const struct reply_sink *sink, uint64_t ticket, json_t *result,
			 const struct error *err)
{
	sink->answer(sink->context, ticket, result, err);
}

#endif
