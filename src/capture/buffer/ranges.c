/* Merges saved ranges, and counts their overlap. */
#include "capture/buffer/ranges.h"

#include "base/memory.h"
#include "base/numbers.h"

uint64_t ranges_add(struct ranges *ranges, struct range range, uint64_t oldest, uint64_t *leading)
{
	struct range joined = range;
	uint64_t repeated = 0;
	size_t count = 0;

	*leading = 0;
	for (size_t i = 0; i < ranges->count; i++) {
		struct range old = ranges->list[i];
		uint64_t shared =
			sub_sat(min_u64(old.end, range.end), max_u64(old.start, range.start));

		repeated += shared;
		*leading += old.start <= range.start ? shared : 0;
		if (old.start <= range.end && old.end >= range.start)
			joined = (struct range){ min_u64(joined.start, old.start),
						 max_u64(joined.end, old.end) };
		else if (old.end > oldest)
			ranges->list[count++] = old;
	}
	ranges->count = count;
	*ARRAY_ADD(ranges->list, ranges->count) = joined;
	return repeated;
}
