/* What is known about one period that a thread spent off the CPU. */
#ifndef DECODE_EVENTS_WAIT_H
#define DECODE_EVENTS_WAIT_H

#include "decode/events/stack_table.h"

/* What a thread was doing. auxtop-explain(1) defines each kind. */
enum cause_kind {
	CAUSE_RUNNING,
	CAUSE_FAULT,
	CAUSE_INTERRUPT,
	CAUSE_RUNQUEUE,
	CAUSE_THROTTLED,
	CAUSE_LOCK,
	CAUSE_DISK,
	CAUSE_PEER,
	CAUSE_SLEEP,
	CAUSE_STOPPED,
	CAUSE_BLOCKED,
	CAUSE_UNKNOWN,
	CAUSE_KINDS,
};

/* Returns "running", "lock", and so on. */
const char *cause_kind_name(enum cause_kind kind);

/*
 * Why and where a thread left the CPU. Equal sites are the same pointer, which is valid as long as
 * the decoding.
 */
struct wait_site {
	/*
	 * CAUSE_RUNQUEUE or CAUSE_THROTTLED if it was preempted; CAUSE_BLOCKED if nothing says why.
	 */
	enum cause_kind kind;
	const char *syscall;               /* "futex", or NULL; untrusted text */
	const struct stack *user, *kernel; /* each is NULL if it was not recorded */
};

enum waker_kind {
	WAKER_UNKNOWN, /* no wake-up was recorded, or the thread was only preempted */
	WAKER_THREAD,
	WAKER_TIMER,
	WAKER_DISK,
	WAKER_NETWORK,
	WAKER_INTERRUPT, /* of another device, or of one that is not known */
};

/* Returns "thread", "timer", "disk", "network" or "interrupt", or NULL for WAKER_UNKNOWN. */
const char *waker_kind_name(enum waker_kind kind);

struct waker {
	enum waker_kind kind;
	int32_t pid, tid; /* -1 unless it is a thread */
	const char *name; /* untrusted text that is valid as long as the decoding, or NULL */
};

/* It may be copied. What it points to is valid as long as the decoding. */
struct wait {
	const struct wait_site *site; /* never NULL */
	/*
	 * The thread was blocked before this time, and runnable after it. It is the start of the
	 * wait if the thread was preempted, and UNKNOWN if no wake-up was recorded. It may lie
	 * outside the part of the wait that an event or a span covers.
	 */
	uint64_t woken_ns;
	struct waker waker;
};

/*
 * Returns the end of PERIOD in which the thread had been woken and was waiting for a CPU. It is
 * empty if WAIT is NULL, if no wake-up was recorded, or if the thread was only preempted.
 */
struct period wait_runnable_part(const struct wait *wait, struct period period);

/* The label of that part. */
#define RUNNABLE_NAME "runnable"

struct wait_text {
	char text[256]; /* untrusted */
};

/* "lock: futex in lookup_row", "runqueue", or "off CPU" if SITE is NULL or says nothing. */
struct wait_text wait_site_describe(const struct wait_site *site);

/* "janitor (4130)", "a timer", "a disk interrupt". The text is empty for WAKER_UNKNOWN. */
struct wait_text waker_describe(const struct waker *waker);

#endif
