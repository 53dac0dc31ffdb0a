/* Finds a trigger's function or USDT probe in one program or library, and places its probes. */
#ifndef CAPTURE_TRIGGERS_PROGRAM_SEARCH_H
#define CAPTURE_TRIGGERS_PROGRAM_SEARCH_H

#include "capture/triggers/sites.h"

/*
 * Adds what it finds in MAPPED to SITES. Sets *UNFINISHED to whether searching the file again may
 * find more. Fails if a match cannot be probed, or if no function starts at the trigger's address.
 */
bool sites_search_program(struct sites *sites, const struct mapped_program *mapped,
			  bool *unfinished, struct error *err);

#endif
