/* Parses -e as perf does: events, terms, modifiers and groups. */
#ifndef CAPTURE_PLAN_EVENT_LIST_H
#define CAPTURE_PLAN_EVENT_LIST_H

#include <stdbool.h>
#include <stddef.h>

#include "arch/event.h"

enum {
	MAX_EVENTS = 64
};

/* Start with { 0 }. */
struct event_list {
	struct event *events;
	size_t count;
	unsigned groups;
};

/*
 * Adds the events that TEXT names. A PMU name without its number adds one event for each such PMU.
 * Fails with a usage error if TEXT is misspelt, or an ordinary error if this machine lacks the
 * event.
 */
bool event_list_parse(struct event_list *list, const char *text, struct error *err);

void event_list_free(struct event_list *list);

#endif
