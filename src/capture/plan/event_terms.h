/*
 * Parses the terms between an event's slashes and the modifiers after them. Bad input gives a usage
 * error.
 */
#ifndef CAPTURE_PLAN_EVENT_TERMS_H
#define CAPTURE_PLAN_EVENT_TERMS_H

#include <stdbool.h>

#include "arch/event.h"

/*
 * Applies a list such as "cyc,psb_period=2,@tmc_etr0": format terms, the PMU's event names, and
 * perf's own terms.
 */
bool event_apply_terms(struct event *event, const char *terms, struct error *err);

/* Applies modifiers such as "u" or "kpp". */
bool event_apply_modifiers(struct event *event, const char *modifiers, struct error *err);

bool are_event_modifiers(const char *text);

#endif
