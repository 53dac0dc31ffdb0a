/* One event of a recording, between the words that the user typed and perf_event_open. */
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
	union event_attr given; /* the bits of ATTR that the user's terms decided */
	bool has_privilege;     /* a modifier chose among user, kernel and hypervisor */
	bool max_precise;       /* the modifier P: precise_ip may be lowered until the PMU agrees */
	char sink[64];          /* from @NAME */
	char tracepoint[160];   /* "sched/sched_switch", or empty */
	uint64_t sample_size;   /* from aux-sample-size= */
	bool has_sample_size;
	unsigned group;   /* events with the same number other than 0 are scheduled together */
	struct cpus cpus; /* where it can be opened */
	char *filter;     /* as the kernel takes it, or NULL */
	void *cache;      /* what the source has read from sysfs: one block from malloc, or NULL */
};

/* A term's value; 0 if the PMU has no such term. */
uint64_t event_term(const struct event *event, const char *term);

bool event_term_given(const struct event *event, const char *term);

/* Sets a term, unless the user did or the PMU lacks it. */
void event_default_term(struct event *event, const char *term, uint64_t value);

/* Always fails: this CPU cannot do what TERM asks. */
bool event_refuse_term(const struct event *event, const char *term, struct error *err);

#endif
