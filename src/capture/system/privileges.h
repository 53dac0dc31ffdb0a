/* What the kernel lets this process do, found by asking it. */
#ifndef CAPTURE_SYSTEM_PRIVILEGES_H
#define CAPTURE_SYSTEM_PRIVILEGES_H

#include <stdbool.h>
#include <stdint.h>

enum {
	PARANOID_UNKNOWN = -100
};

struct privileges {
	int paranoid;
	/* Each is 0 if allowed, else the errno of the refusal. */
	int own_tasks;
	int kernel;
	int whole_cpus;
	bool capable;          /* has CAP_PERFMON or CAP_SYS_ADMIN, at least in its own namespace */
	bool filtered;         /* runs under a seccomp filter */
	uint64_t locked_limit; /* for all buffers together; UNKNOWN if there is none */
	uint64_t max_frequency;
};

/* Also raises the soft limits on locked memory and open files to the hard ones. */
void privileges_find(struct privileges *privileges);

#endif
