/* Keeps track of which descendants of the target are traced, and tells the user. */
#ifndef CAPTURE_SESSION_DESCENDANTS_H
#define CAPTURE_SESSION_DESCENDANTS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/system/notice.h"

enum descendant_state {
	DESCENDANT_UNKNOWN, /* no attempt was made to open events on it */
	DESCENDANT_TRACED,
	DESCENDANT_DENIED,
	DESCENDANT_NO_FILES, /* its events would have used up the file descriptors */
};

/* Start with { 0 }. */
struct descendants {
	struct map by_pid;
};

void descendants_set(struct descendants *descendants, int32_t pid, enum descendant_state state);
enum descendant_state descendants_get(const struct descendants *descendants, int32_t pid);

/* Removes the processes that have ended. */
void descendants_prune(struct descendants *descendants);

/* Returns how many are known not to be traced. */
uint64_t descendants_untraced(const struct descendants *descendants);

/*
 * Warns of the processes that have become untraced since the last call. With FIRST, it also lists
 * the traced ones.
 */
void descendants_report(struct descendants *descendants, bool first,
			const struct listener *listener);

void descendants_free(struct descendants *descendants);

#endif
