/* Lists the places in a target on which a trigger can be set. */
#ifndef CAPTURE_TRIGGERS_SITE_LIST_H
#define CAPTURE_TRIGGERS_SITE_LIST_H

#include "capture/system/proc.h"

/*
 * Calls VISIT with the name and file name of each USDT probe and function in the files that PIDS
 * map. A probe's name is "usdt:PROVIDER:NAME".
 */
void sites_list(const struct ids *pids,
		void (*visit)(void *context, const char *name, const char *object), void *context);

#endif
