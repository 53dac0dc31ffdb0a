#include "capture/triggers/calls.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"

/* At arm64's retaa the link register is still signed. The signature never uses bits below 36. */
#define UNSIGNED_BITS ((UINT64_C(1) << 36) - 1)

static uint64_t key_of(const struct hit *hit)
{
	return hit->stack ^
	       ((uint64_t)hit->trigger << 32 | (uint32_t)hit->pid) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Drops the calls that have been open for longer than the average. */
static void drop_oldest(struct calls *calls)
{
	uint64_t mean_ns = 0;
	struct map kept = { 0 };
	struct hit *entry;

	for (size_t at = 0; (entry = map_next(&calls->open, &at));)
		mean_ns += entry->time_ns / calls->open.count + 1;
	for (size_t at = 0; (entry = map_next(&calls->open, &at));) {
		if (entry->time_ns > mean_ns)
			map_put(&kept, key_of(entry), entry);
		else
			free(entry);
	}
	map_free(&calls->open, NULL);
	calls->open = kept;
}

bool calls_process_hit(struct calls *calls, const struct hit *hit, uint64_t *duration_ns)
{
	struct hit *entry;
	bool paired;

	/* If one call's exit and the next call's entry were lost, the two would look like one. */
	if (hit->role == ROLE_LOST) {
		calls_free(calls);
		calls->lost_until_ns = max_u64(calls->lost_until_ns, hit->lost_until_ns);
	}
	if (hit->role == ROLE_MARK || hit->role == ROLE_LOST ||
	    hit->time_ns <= calls->lost_until_ns)
		return false;
	if (hit->role == ROLE_ENTRY) {
		if (calls->open.count >= MAX_OPEN_CALLS)
			drop_oldest(calls);
		free(map_put(&calls->open, key_of(hit), must_copy(hit, 1, sizeof(*hit))));
		return false;
	}
	entry = map_remove(&calls->open, key_of(hit));
	if (!entry)
		return false;
	/* After a tail call, the exit is in another function, which has other callers too. */
	paired = entry->trigger == hit->trigger && entry->pid == hit->pid &&
		 (!entry->return_address || !hit->return_address ||
		  !((entry->return_address ^ hit->return_address) & UNSIGNED_BITS));
	*duration_ns = hit->time_ns - entry->time_ns;
	free(entry);
	return paired;
}

void calls_free(struct calls *calls)
{
	map_free(&calls->open, free);
}
