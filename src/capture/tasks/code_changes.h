/*
 * The TEXT_POKE and KSYMBOL records of a recording. The kernel's code is copied only once, so each
 * snapshot needs every change that is still in effect, however old.
 */
#ifndef CAPTURE_TASKS_CODE_CHANGES_H
#define CAPTURE_TASKS_CODE_CHANGES_H

#include "base/record.h"

/* Start with { 0 }, and release RECORDS. */
struct code_changes {
	struct bytes records;
	size_t compacted_size;
};

/*
 * Stores the changes among RECORDS, whose sample IDs have SAMPLE_ID_FIELDS. Once there are several
 * megabytes, it drops old changes that later ones have replaced.
 */
void code_changes_add(struct code_changes *changes, const struct bytes *records);

/*
 * Adds to OUT the changes from SINCE_NS on, and the earlier ones that were still in effect then.
 * They get the event ID, and are in no particular order.
 */
void code_changes_write(const struct code_changes *changes, uint64_t since_ns, uint64_t id,
			struct bytes *out);

#endif
