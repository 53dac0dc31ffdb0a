/*
 * perf knows one build ID for each path. Where a snapshot has several files of one path, from two
 * containers or from before and after a deploy, the later ones are given other spellings of it:
 * "/opt/./gateway", "/opt/././gateway".
 */
#ifndef STORE_PERFDATA_PERF_ALIASES_H
#define STORE_PERFDATA_PERF_ALIASES_H

#include <stdbool.h>

#include "base/error.h"
#include "base/snapshot.h"

/* The path under which perf is to know each object; NULL for one that it cannot be told of. */
struct perf_aliases {
	char **paths;
	size_t count;
	struct extent state; /* the snapshot's, respelled; empty if no path is */
};

/* Fails if the state cannot be read. Free ALIASES either way. */
bool perf_aliases_of(const struct snapshot *snapshot, struct perf_aliases *aliases,
		     struct error *err);
void perf_aliases_free(struct perf_aliases *aliases);

#endif
