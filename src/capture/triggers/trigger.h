/* A trigger as it is spelled, and as it is doing. Plain data. */
#ifndef CAPTURE_TRIGGERS_TRIGGER_H
#define CAPTURE_TRIGGERS_TRIGGER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
	MAX_TRIGGERS = 16,
	LONGEST_TRIGGER = 512,
	DURATION_BUCKETS = 32,
};

enum trigger_kind {
	TRIGGER_EVERY,
	TRIGGER_FILL,
	TRIGGER_CALL,
	TRIGGER_SLOW,
	TRIGGER_TRACEPOINT,
	TRIGGER_CRASH,
	TRIGGER_EXIT,
};

struct trigger_spec {
	enum trigger_kind kind;
	char text[LONGEST_TRIGGER];
	uint64_t amount; /* every's interval and slow's threshold in ns; fill's percentage */
	char name[LONGEST_TRIGGER];  /* a function, or a tracepoint */
	char place[LONGEST_TRIGGER]; /* its object, which may be empty; or its group */
	char filter[LONGEST_TRIGGER];
};

/* Fails with a usage error. */
bool trigger_parse(const char *text, struct trigger_spec *spec, struct error *err);

/* Whether it is call: or slow:. */
bool trigger_is_on_function(const struct trigger_spec *spec);

/* The word before the first colon. */
const char *trigger_word(enum trigger_kind kind);

/* What stands between a trigger that goes off and a snapshot. 0 turns each off. */
struct trigger_policy {
	uint64_t warm_up_ns;
	uint64_t cool_down_ns;
	uint64_t max;
	uint64_t delay_ns;
	bool return_probes; /* where a function's exits cannot be found */
};

struct trigger_status {
	uint32_t id; /* from 1, in the order they were added */
	char spec[LONGEST_TRIGGER];
	char method[24];       /* "uprobe", "breakpoint", ...; METHOD_WAITING for its function */
	uint64_t threshold_ns; /* 0 unless it times calls */
	uint64_t hits;         /* how often it was reached; for slow, the calls that were timed */
	uint64_t fired;        /* snapshots that it asked for */
	uint64_t suppressed;   /* by a policy, a pause or a full queue */
	uint64_t lost;         /* probe records of any trigger that the kernel dropped */
	uint64_t longest_ns;
	uint64_t durations[DURATION_BUCKETS]; /* see duration_bucket */
};

#define METHOD_WAITING "waiting"

bool trigger_is_waiting(const struct trigger_status *status);

/* Bucket N counts durations from duration_floor(N) up to the next bucket's. */
unsigned duration_bucket(uint64_t ns);
uint64_t duration_floor(unsigned bucket);

#endif
