/* Finds a trigger's functions and USDT probes in the files that the target maps. */
#ifndef CAPTURE_TRIGGERS_SITE_SEARCH_H
#define CAPTURE_TRIGGERS_SITE_SEARCH_H

#include "capture/triggers/sites.h"

/*
 * Searches everything that PIDS currently map, and places the probes. Fails if the function cannot
 * be probed, or if it is missing and unlikely to be loaded later.
 */
bool sites_arm(struct sites *sites, const struct ids *pids, struct error *err);

/*
 * Searches a new mapping. Fails if the function cannot be probed, or if the file that the trigger
 * names does not have it.
 */
bool sites_scan_mapping(struct sites *sites, const struct mapping_record *mapping,
			struct error *err);

/*
 * Searches again for what the loader had not bound, and checks that PIDS still run the probed code.
 * Call it at sites_review_due_ns(). Fails if the probes can no longer be hit.
 */
bool sites_review(struct sites *sites, const struct ids *pids, struct error *err);
uint64_t sites_review_due_ns(const struct sites *sites);

#endif
