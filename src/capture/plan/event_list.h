/* Reads -e as perf does: events, terms, modifiers and groups. */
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
 * Adds the events that TEXT names; a PMU's name without its number adds one for each that there
 * is. Fails with a usage error for what is misspelt, and a plain one for what this machine lacks.
 */
bool event_list_parse(struct event_list *list, const char *text, struct error *err);

void event_list_free(struct event_list *list);

#endif
