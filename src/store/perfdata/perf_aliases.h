/*
 * perf supports only one build ID for each path. A snapshot can have several files with the same
 * path, from two containers or from before and after a deployment. All but the first get an
 * equivalent path as an alias: "/opt/./gateway", "/opt/././gateway".
 */
#ifndef STORE_PERFDATA_PERF_ALIASES_H
#define STORE_PERFDATA_PERF_ALIASES_H

#include <stdbool.h>

#include "base/error.h"
#include "base/snapshot.h"

/* The path to export for each object, or NULL for an object that cannot be exported. */
struct perf_aliases {
	char **paths;
	size_t count;
	struct extent
		state; /* the snapshot's state with the aliases applied; empty if there are none */
};

/* Fails if the snapshot's state cannot be read. Free ALIASES in either case. */
bool perf_aliases_of(const struct snapshot *snapshot, struct perf_aliases *aliases,
		     struct error *err);
void perf_aliases_free(struct perf_aliases *aliases);

#endif
