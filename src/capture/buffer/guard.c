#include "capture/buffer/guard.h"

#include <string.h>

#include "base/memory.h"

enum {
	LEAST_GUARD = 4096,
	/* Intel PT pads with runs of zeros: 21 in a row have been seen. Allow a cache line. */
	MAX_ZEROS = 64,
};

void guard_set(struct guard *guard, const struct ledger *ledger, uint64_t place)
{
	/* Sync points come only roughly once a period; three periods are sure to hold one. */
	uint64_t size = min_u64(max_u64(3 * ledger->sync_period, LEAST_GUARD), ledger->wrap / 2);

	if (!guard->bytes)
		guard->bytes = must_alloc(size, 1);
	guard->size = size;
	guard->place = place;
	ledger_read(ledger, 0, place + ledger->wrap - size, guard->bytes, size);
}

static bool matches(const struct ledger *ledger, uint64_t place, const uint8_t *bytes, size_t size)
{
	const uint8_t *area = ledger->areas[0].bytes;
	uint64_t offset = place % ledger->wrap;
	uint64_t first = min_u64(size, ledger->wrap - offset);

	return memcmp(area + offset, bytes, first) == 0 &&
	       memcmp(area, bytes + first, size - first) == 0;
}

enum guard_verdict guard_check(const struct guard *guard, const struct ledger *ledger,
			       uint64_t advance)
{
	uint64_t size = min_u64(guard->size, ledger->wrap - advance);
	const uint8_t *bytes = guard->bytes + guard->size - size;
	uint64_t ticks;
	size_t at;

	if (!matches(ledger, guard->place + ledger->wrap - size, bytes, size))
		return GUARD_CHANGED;
	/* On the first lap, the guard reaches back into what was never written. */
	if (size > guard->place + MAX_ZEROS)
		return GUARD_INTACT;
	if (ledger->timed && ledger->source->first_timestamp(bytes, size, &at, &ticks))
		return GUARD_INTACT;
	return GUARD_SAME;
}
