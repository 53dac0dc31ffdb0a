/* Looks up the kernel's tracepoints in tracefs. For root, that need not be mounted. */
#ifndef CAPTURE_PLAN_TRACEPOINT_H
#define CAPTURE_PLAN_TRACEPOINT_H

#include <stdbool.h>

#include "arch/event.h"
#include "base/extent.h"

/* Sets EVENT to the tracepoint GROUP:NAME. Fails if tracefs is not readable or does not list it. */
bool tracepoint_find(struct event *event, const char *group, const char *name, struct error *err);

/* Finds FIELD in the records of EVENT, which is a tracepoint. Fails if they have no such field. */
bool tracepoint_field_offset(const struct event *event, const char *field, uint32_t *offset,
			     struct error *err);

/* Returns perf's TRACING_DATA for the tracepoints among EVENTS. It is empty if there are none. */
struct extent tracepoint_formats(const struct event *events, size_t count);

#endif
