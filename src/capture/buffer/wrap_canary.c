#include "capture/buffer/wrap_canary.h"

#include <string.h>

#include "base/memory.h"

enum {
	MIN_CANARY = 4096,
	/* Intel PT pads with runs of zeros: 21 in a row have been seen. Allow a cache line. */
	MAX_ZEROS = 64,
};

void wrap_canary_set(struct wrap_canary *canary, const struct aux_state *aux_state,
		     uint64_t aux_offset)
{
	/* Sync points come only roughly once a period; three periods are sure to hold one. */
	uint64_t size =
		min_u64(max_u64(3 * aux_state->sync_period, MIN_CANARY), aux_state->wrap / 2);

	if (!canary->bytes)
		canary->bytes = must_alloc(size, 1);
	canary->size = size;
	canary->aux_offset = aux_offset;
	aux_state_read(aux_state, 0, aux_offset + aux_state->wrap - size, canary->bytes, size);
}

static bool matches(const struct aux_state *aux_state, uint64_t aux_offset, const uint8_t *bytes,
		    size_t size)
{
	const uint8_t *area = aux_state->areas[0].bytes;
	uint64_t offset = aux_offset % aux_state->wrap;
	uint64_t first = min_u64(size, aux_state->wrap - offset);

	return memcmp(area + offset, bytes, first) == 0 &&
	       memcmp(area, bytes + first, size - first) == 0;
}

enum wrap_canary_state wrap_canary_check(const struct wrap_canary *canary,
					 const struct aux_state *aux_state, uint64_t advance)
{
	uint64_t size = min_u64(canary->size, aux_state->wrap - advance);
	const uint8_t *bytes = canary->bytes + canary->size - size;
	uint64_t ticks;
	size_t at;

	if (!matches(aux_state, canary->aux_offset + aux_state->wrap - size, bytes, size))
		return CANARY_CHANGED;
	/* On the first lap, the guard reaches back into what was never written. */
	if (size > canary->aux_offset + MAX_ZEROS)
		return CANARY_INTACT;
	if (aux_state->timed && aux_state->source->first_timestamp(bytes, size, &at, &ticks))
		return CANARY_INTACT;
	return CANARY_SAME;
}
