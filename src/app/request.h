/* What a key, a signal or the control socket can ask of a recording. */
#ifndef APP_REQUEST_H
#define APP_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

#include "app/tuning.h"
#include "base/json.h"

enum request_kind {
	REQUEST_SNAPSHOT,
	REQUEST_TUNE,
	REQUEST_PAUSE,
	REQUEST_RESUME,
	REQUEST_STOP,
	REQUEST_STATUS,
};

struct request {
	enum request_kind kind;
	char trigger[16];     /* REQUEST_SNAPSHOT: "key", "signal", "command", ... */
	bool whole;           /* likewise */
	struct tuning tuning; /* REQUEST_TUNE */
	uint64_t ticket;      /* who waits for the answer; 0 if nobody does */
};

/* Where answers go. Any thread may call it; it takes over RESULT, which is NULL with an ERR. */
struct answerer {
	void (*answer)(void *context, uint64_t ticket, json_t *result, const struct error *err);
	void *context;
};

#endif
