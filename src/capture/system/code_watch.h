/*
 * Events that report changes to the kernel's code, as TEXT_POKE and KSYMBOL records. The kernel
 * sends such a record only to events on the CPU or task that made the change, so every CPU needs an
 * event, whatever is being traced.
 */
#ifndef CAPTURE_SYSTEM_CODE_WATCH_H
#define CAPTURE_SYSTEM_CODE_WATCH_H

#include "capture/system/event_pages.h"

/* Start with { 0 }, which watches nothing. */
struct code_watch {
	union event_attr attr;
	uint64_t area_size;
	struct watched_cpu {
		int32_t cpu;
		uint64_t online_id; /* see hotplug_online_id */
		int fd;             /* -1 if the CPU is not watched */
		struct event_pages pages;
	} * cpus;
	size_t count;
};

struct code_watch_options {
	bool pokes;     /* report patched instructions as well as symbols */
	bool monotonic; /* timestamp the records with CLOCK_MONOTONIC */
	bool scarce;    /* locked memory is limited */
};

/* Cannot fail: whatever the kernel is too old for, or the user may not do, is left out. */
void code_watch_start(struct code_watch *watch, struct code_watch_options options);

/* Opens the events of CPUs that have come online. Drain the watch first. */
void code_watch_check_cpus(struct code_watch *watch);

/*
 * Appends the new records, which carry SAMPLE_ID_FIELDS, to OUT. Returns false if the kernel may
 * have dropped some.
 */
bool code_watch_drain(const struct code_watch *watch, struct bytes *out);

/* Returns the locked memory that the watch uses, in bytes. */
uint64_t code_watch_locked(const struct code_watch *watch);

void code_watch_free(struct code_watch *watch);

#endif
