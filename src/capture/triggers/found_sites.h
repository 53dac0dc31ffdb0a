/*
 * Where a trigger's function was found, whether the target still runs that code, and if not, why.
 */
#ifndef CAPTURE_TRIGGERS_FOUND_SITES_H
#define CAPTURE_TRIGGERS_FOUND_SITES_H

#include <time.h>

#include "capture/system/code_map.h"
#include "capture/system/proc.h"
#include "capture/triggers/trigger.h"

/* Start with { 0 }. */
struct found_sites {
	struct found_site {
		uint64_t inode; /* as a mapping reports it; 0 for the vdso */
		uint64_t offset;
		int fd;
		struct timespec modified;
		char name[64];
	} * all;
	size_t count;

	bool unbound;                 /* the loader has not yet chosen the code of an IFUNC */
	bool has_ifunc;               /* the code of an IFUNC has probes */
	bool skipped_version;         /* a version that nothing imports has no probes */
	bool has_new_code;            /* a file was mapped since then, which may import it */
	bool absent;                  /* no process of the target maps any of the sites */
	struct error obstacle;        /* why an IFUNC cannot be probed, if its cause is set */
	char waiting[LONGEST_REASON]; /* why there are no sites */
	char note[256];               /* which calls the probes miss */
	uint64_t since_ns;            /* when the last file was mapped */
	uint64_t due_ns;
	uint64_t rest_ns; /* no review may start earlier */

	/* These outlast found_reset(). */
	bool was_present; /* the target has run the function's code */
	bool saw_untrusted;
	bool announced_ifunc;
};

/* Records a site in the file FD. Returns false if it was known. */
bool found_add(struct found_sites *found, const struct mapping_record *mapping, int fd,
	       uint64_t offset);

/* Closes the files and forgets the sites. */
void found_reset(struct found_sites *found);

/* Formats why the trigger on NAME cannot fire, or misses calls. It is empty if all is well. */
void found_reason(const struct found_sites *found, const char *name, char reason[LONGEST_REASON]);

/* Returns whether a file with a site was changed in place, so that its offsets are now wrong. */
bool found_is_stale(const struct found_sites *found);

/* Updates ABSENT. With UPROBES, it fails if the only code that PIDS run is a copy. */
bool found_check(struct found_sites *found, const struct ids *pids, bool uprobes,
		 struct error *err);

/* Always fails: it explains that a uprobe cannot reach the copy in MAPPING. */
bool found_refuse_copy(const struct mapping_record *mapping, struct error *err);

/* Notes a new mapping of the target, which may make a review due. */
void found_mapping_added(struct found_sites *found, const struct mapping_record *mapping);

/* Schedules the next review. START_NS is when the one that has just ended began. */
void found_schedule(struct found_sites *found, uint64_t start_ns);

/* Returns when the next review is due. */
uint64_t found_due_ns(const struct found_sites *found);

#endif
