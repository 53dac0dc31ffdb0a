/* Converts --filter, which may name symbols, into the address ranges that the kernel accepts. */
#ifndef CAPTURE_PLAN_ADDRESS_FILTER_H
#define CAPTURE_PLAN_ADDRESS_FILTER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct address_filters {
	char *text; /* for PERF_EVENT_IOC_SET_FILTER; the caller frees it */
	size_t count;
	bool name_files;
};

/*
 * TEXT is a list of "filter|start|stop|tracestop START [/ SIZE] [@FILE]". START and SIZE are
 * numbers or functions, and START may be "*" for all of FILE. Fails on bad syntax, an empty range,
 * or a file or symbol that is not found. Free FILTERS->text even then.
 */
bool address_filters_resolve(const char *text, struct address_filters *filters, struct error *err);

#endif
