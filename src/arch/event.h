/* One event of a recording: parsed from the command line, and prepared for perf_event_open. */
#ifndef ARCH_EVENT_H
#define ARCH_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/pmu.h"

struct source;

struct event {
	char name[256];
	struct pmu pmu;              /* empty for the generic events */
	const struct source *source; /* NULL unless it writes to an AUX area */
	union event_attr attr;
	union event_attr given; /* the bits of ATTR that the user's terms set */
	bool has_privilege;     /* a modifier chose among user, kernel and hypervisor */
	bool has_default_rate;  /* no term or option set its frequency */
	bool max_precise;       /* the modifier P: lower precise_ip until the PMU accepts it */
	char sink[64];          /* from @NAME */
	char tracepoint[160];   /* "sched/sched_switch", or empty */
	uint64_t sample_size;   /* from aux-sample-size= */
	bool has_sample_size;
	unsigned group;   /* events with the same number other than 0 are scheduled together */
	struct cpus cpus; /* where it can be opened */
	char *filter;     /* in the kernel's syntax, or NULL */
	void *cache;      /* the source's cache of sysfs values: one block from malloc, or NULL */
};

/* Returns a term's value, or 0 if the PMU has no such term. */
uint64_t event_term(const struct event *event, const char *term);

bool event_term_given(const struct event *event, const char *term);

/* Sets a term, unless the user has set it or the PMU does not have it. */
void event_default_term(struct event *event, const char *term, uint64_t value);

/* Reports that this CPU does not support TERM. Always returns false. */
bool event_refuse_term(const struct event *event, const char *term, struct error *err);

#endif
