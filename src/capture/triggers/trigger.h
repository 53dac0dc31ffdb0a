/* The parsed form and the status of a trigger. Both are plain data. */
#ifndef CAPTURE_TRIGGERS_TRIGGER_H
#define CAPTURE_TRIGGERS_TRIGGER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
	MAX_TRIGGERS = 16,
	LONGEST_TRIGGER = 512,
	LONGEST_REASON = 768,
	DURATION_BUCKETS = 32,
	PPM = 1000000,      /* shares are in parts per million */
	COSTLY_PPM = 50000, /* probes that take more of the target's time are warned of */
};

enum trigger_kind {
	TRIGGER_EVERY,
	TRIGGER_FILL,
	TRIGGER_CALL,
	TRIGGER_SLOW,
	TRIGGER_TRACEPOINT,
	TRIGGER_CRASH,
	TRIGGER_EXIT,
	TRIGGER_LOOP,
	TRIGGER_SYSCALL,
	TRIGGER_RUNQUEUE,
	TRIGGER_STUCK,
	TRIGGER_USDT,
	TRIGGER_BETWEEN,
};

/* A function or a USDT probe. The fields mean what they do in struct trigger_spec. */
struct trigger_point {
	char name[LONGEST_TRIGGER];
	char place[LONGEST_TRIGGER];
	char provider[LONGEST_TRIGGER];
	uint64_t address;
};

struct trigger_spec {
	enum trigger_kind kind;
	char text[LONGEST_TRIGGER];
	uint64_t amount; /* the TIME in nanoseconds, or a percentage for fill: */
	/* A function, a USDT probe, a tracepoint, or the system calls with commas between them. */
	char name[LONGEST_TRIGGER];
	/* The file of the function or USDT probe (may be empty), or the tracepoint's group. */
	char place[LONGEST_TRIGGER];
	char provider[LONGEST_TRIGGER]; /* empty unless NAME is a USDT probe */
	char filter[LONGEST_TRIGGER];
	struct trigger_point end; /* between: ends here, and starts at NAME */
	bool lacks_unit;          /* every: was given a bare number */
	uint64_t address;         /* of a function that is spelled FILE+0xADDRESS; otherwise 0 */
};

#define USDT_PREFIX "usdt:"

#define LACKS_UNIT_WARNING "the TIME in %s has no unit, so it is taken as seconds"

/* Parses the argument of --trigger. Fails with a usage error. */
bool trigger_parse(const char *text, struct trigger_spec *spec, struct error *err);

/* Returns whether the trigger is on functions or USDT probes in the target's files. */
bool trigger_is_on_function(const struct trigger_spec *spec);

/* Returns whether the trigger is loop:, syscall: or runqueue:. */
bool trigger_is_on_kernel(const struct trigger_spec *spec);

/* Returns whether the trigger measures durations, and fires on those that exceed its TIME. */
bool trigger_is_timed(const struct trigger_spec *spec);

/* Returns whether the trigger needs perf events of its own. */
bool trigger_uses_probes(const struct trigger_spec *spec);

/* Returns the name of the kind, which is the word before the first colon. */
const char *trigger_word(enum trigger_kind kind);

enum probe_choice {
	PROBE_AUTO, /* breakpoints where they fit, and otherwise uprobes */
	PROBE_BREAKPOINT,
	PROBE_UPROBE,
};

/* Limits on when a firing produces a snapshot. 0 disables a limit. */
struct trigger_policy {
	uint64_t warm_up_ns;
	uint64_t cool_down_ns;
	uint64_t max;
	uint64_t delay_ns;
	bool return_probes; /* use them where a function's exits cannot be found */
	enum probe_choice probe;
	uint64_t budget_ppm;    /* of the target's time, for all probes */
	uint64_t string_number; /* the argument that is read as a string, from 1 */
};

enum trigger_state {
	TRIGGER_ARMED,
	TRIGGER_DISARMED, /* for now, to keep within the budget */
	TRIGGER_SPENT,    /* it can no longer fire, and its probes are removed */
};

const char *trigger_state_name(unsigned state);

struct trigger_status {
	uint32_t id; /* from 1, in the order they were added */
	char spec[LONGEST_TRIGGER];
	char method[24];       /* "uprobe", "breakpoint", ..., or METHOD_WAITING */
	char fallback[256];    /* why --probe auto chose uprobes, or empty */
	uint64_t threshold_ns; /* 0 unless it times calls */
	uint64_t hits;         /* times hit; for slow:, the calls that were timed */
	uint64_t fired;        /* snapshots requested */
	uint64_t suppressed;   /* by a policy, a pause or a full queue */
	uint64_t lost;         /* dropped probe records, of this or any other trigger */
	enum trigger_state state;
	uint64_t cost_ns;  /* the estimated time that its probes took from the target, or UNKNOWN */
	uint64_t cost_ppm; /* that as a share of the target's time in the last second, or UNKNOWN */
	uint64_t disarmed_ns;
	uint64_t longest_ns;
	uint64_t durations[DURATION_BUCKETS]; /* see duration_bucket */
	char reason[LONGEST_REASON]; /* why it cannot fire, or misses some calls; or empty */
};

#define UPROBES_WARNING                                                                            \
	"uprobes slow every process that runs the function, and crash a program that copies its "  \
	"own code, as for huge pages; --probe breakpoint forbids them"

#define METHOD_WAITING "waiting"
#define METHOD_BREAKPOINT "breakpoint"
#define METHOD_FAILED "failed" /* it has no probes, and will get none */

bool trigger_is_waiting(const struct trigger_status *status);
bool trigger_has_failed(const struct trigger_status *status);

/* Returns what the trigger costs now, or 0 if that is not known. */
uint64_t trigger_cost_ppm(const struct trigger_status *status);

/* Bucket N counts the durations from duration_floor(N) up to duration_floor(N + 1). */
unsigned duration_bucket(uint64_t ns);
uint64_t duration_floor(unsigned bucket);

#endif
