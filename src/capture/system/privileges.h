/* Finds out what the kernel allows this process to do, by trying it. */
#ifndef CAPTURE_SYSTEM_PRIVILEGES_H
#define CAPTURE_SYSTEM_PRIVILEGES_H

#include <stdbool.h>
#include <stdint.h>

enum {
	PARANOID_UNKNOWN = -100
};

struct privileges {
	int paranoid;
	/* Each is 0 if such an event can be opened, or else the errno of the attempt. */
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
