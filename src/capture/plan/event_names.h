/* The names of the generic events, which are written without a PMU. */
#ifndef CAPTURE_PLAN_EVENT_NAMES_H
#define CAPTURE_PLAN_EVENT_NAMES_H

#include <stdbool.h>

#include "arch/event.h"
#include "base/text.h"

/*
 * Sets the type and config for a name such as "cycles", "cpu-clock", "L1-dcache-load-misses" or
 * "r1a8". Returns false if NAME is not a generic event.
 */
bool event_name_generic(const char *name, struct perf_event_attr *attr);

/* Adds every generic name as a candidate for a spelling suggestion. */
void event_names_offer(struct near_name *near);

#endif
