/* The first cause of each stall in a ring, found in the background for one snapshot at a time. */
#ifndef UI_BROWSER_CAUSES_H
#define UI_BROWSER_CAUSES_H

#include "app/saved/analysis.h"
#include "ui/browser/catalog.h"

/* Initialize with { 0 }. */
struct causes {
	struct map texts; /* by snapshot ID */
	struct job *job;
	uint64_t job_id;
};

/*
 * Returns the text for ITEM, such as "lock in lookup_row". It is empty if no stall fired the
 * trigger, and NULL if it has not been found yet.
 */
const char *causes_text(const struct causes *causes, const struct catalog_item *item);

/* Stores the result of the search if it has ended, and returns whether it had. */
bool causes_collect(struct causes *causes);

/* Starts the search for the one snapshot that REQUEST names. No search may be under way. */
void causes_search(struct causes *causes, const struct analysis_request *request);

/* Abandons the search that is under way, if any. */
void causes_stop(struct causes *causes);

void causes_free(struct causes *causes);

#endif
