#include "capture/session/descendants.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/system/proc.h"

enum {
	MAX_LISTED = 8
};

struct descendant {
	int32_t pid;
	enum descendant_state state;
	enum descendant_state reported;
};

void descendants_set(struct descendants *descendants, int32_t pid, enum descendant_state state)
{
	struct descendant *descendant = map_get(&descendants->by_pid, (uint32_t)pid);

	if (!descendant) {
		descendant = must_alloc(1, sizeof(*descendant));
		descendant->pid = pid;
		map_put(&descendants->by_pid, (uint32_t)pid, descendant);
	}
	descendant->state = state;
}

enum descendant_state descendants_get(const struct descendants *descendants, int32_t pid)
{
	const struct descendant *descendant = map_get(&descendants->by_pid, (uint32_t)pid);

	return descendant ? descendant->state : DESCENDANT_UNKNOWN;
}

static bool keep_if_alive(void *context, void *value)
{
	struct descendant *descendant = value;

	(void)context;
	if (proc_state(descendant->pid))
		return true;
	free(descendant);
	return false;
}

void descendants_prune(struct descendants *descendants)
{
	map_retain(&descendants->by_pid, keep_if_alive, NULL);
}

uint64_t descendants_untraced(const struct descendants *descendants)
{
	const struct descendant *descendant;
	uint64_t count = 0;

	for (size_t at = 0; (descendant = map_next(&descendants->by_pid, &at));)
		count += descendant->state != DESCENDANT_TRACED;
	return count;
}

static int by_number(const void *a, const void *b)
{
	return *(const int32_t *)a - *(const int32_t *)b;
}

/*
 * Describes the processes in STATE that were not yet reported as such, for example as
 * "2 descendants of the target (41 nginx, 42 nginx)". Returns false if there are none.
 */
static bool describe_new(struct descendants *descendants, enum descendant_state state, char *out,
			 size_t size)
{
	struct descendant *descendant;
	char name[PROC_NAME_SIZE];
	struct ids pids = { 0 };

	for (size_t at = 0; (descendant = map_next(&descendants->by_pid, &at));) {
		if (descendant->state != state || descendant->reported == state)
			continue;
		descendant->reported = state;
		ids_add(&pids, descendant->pid);
	}
	if (!pids.count)
		return false;
	qsort(pids.ids, pids.count, sizeof(*pids.ids), by_number);
	text_format(out, size, "%zu descendant%s of the target (", pids.count,
		    pids.count > 1 ? "s" : "");
	for (size_t i = 0; i < min_u64(pids.count, MAX_LISTED); i++) {
		proc_name(pids.ids[i], name);
		text_append(out, size, "%s%d %s", i ? ", " : "", pids.ids[i], name);
	}
	text_append(out, size, "%s)", pids.count > MAX_LISTED ? ", ..." : "");
	ids_free(&pids);
	return true;
}

void descendants_report(struct descendants *descendants, bool first,
			const struct listener *listener)
{
	char text[384];

	if (describe_new(descendants, DESCENDANT_TRACED, text, sizeof(text)) && first)
		notice(listener, "also tracing %s; -i leaves descendants out", text);
	if (describe_new(descendants, DESCENDANT_DENIED, text, sizeof(text)))
		warning(listener,
			"cannot trace %s: owned by another user, or not dumpable; run with sudo",
			text);
	if (describe_new(descendants, DESCENDANT_NO_FILES, text, sizeof(text)))
		warning(listener,
			"cannot trace %s: too few file descriptors; raise 'ulimit -Hn', or use -a",
			text);
}

void descendants_free(struct descendants *descendants)
{
	map_free(&descendants->by_pid, free);
}
