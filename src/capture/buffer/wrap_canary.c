/* Copies the bytes behind the head, and compares them later. */
#include "capture/buffer/wrap_canary.h"

#include <string.h>

#include "base/memory.h"

enum {
	MIN_CANARY = 4096,
	/* Intel PT pads with runs of zeros: 21 in a row have been seen. Allow a cache line. */
	MAX_ZEROS = 64,
};

void wrap_canary_set(struct wrap_canary *canary, const struct aux_state *aux, uint64_t aux_offset)
{
	/* The distance between sync points varies, but three periods always contain one. */
	uint64_t size = min_u64(max_u64(3 * aux->sync_period, MIN_CANARY), aux->wrap / 2);

	if (!canary->bytes)
		canary->bytes = must_alloc(size, 1);
	canary->size = size;
	canary->aux_offset = aux_offset;
	aux_state_read(aux, 0, aux_offset + aux->wrap - size, canary->bytes, size);
}

static bool matches(const struct aux_state *aux, uint64_t aux_offset, const uint8_t *bytes,
		    size_t size)
{
	const uint8_t *area = aux->areas[0].bytes;
	uint64_t offset = aux_offset % aux->wrap;
	uint64_t first = min_u64(size, aux->wrap - offset);

	return memcmp(area + offset, bytes, first) == 0 &&
	       memcmp(area, bytes + first, size - first) == 0;
}

enum wrap_canary_state wrap_canary_check(const struct wrap_canary *canary,
					 const struct aux_state *aux, uint64_t advance)
{
	uint64_t size = min_u64(canary->size, aux->wrap - advance);
	const uint8_t *bytes = canary->bytes + canary->size - size;
	uint64_t ticks;
	size_t at;

	if (!matches(aux, canary->aux_offset + aux->wrap - size, bytes, size))
		return CANARY_CHANGED;
	/*
	 * On the first lap the canary includes memory that was never written, which any lap would
	 * change.
	 */
	if (size > canary->aux_offset + MAX_ZEROS)
		return CANARY_INTACT;
	if (aux->timed && aux->source->first_timestamp(bytes, size, &at, &ticks))
		return CANARY_INTACT;
	return CANARY_SAME;
}
