#include "capture/buffer/live_copy.h"

#include <stdlib.h>
#include <string.h>

#include "capture/buffer/head.h"
#include "capture/buffer/wrap_canary.h"

void live_copy_free(struct live_copy *live_copy)
{
	free(live_copy->canary.bytes);
}

bool live_copy_is_possible(const struct trace_gauge *gauge)
{
	return gauge->aux_state->overwritten &&
	       (gauge->method == GAUGE_TIMESTAMPS || gauge->method == GAUGE_CONTENTS);
}

static bool counts_laps(const struct aux_state *aux_state)
{
	return aux_state->source->head != HEAD_OFFSET;
}

static bool has_all_records(const struct aux_state *aux_state)
{
	return !aux_state->areas[0].blind && !aux_state->doubt;
}

bool live_copy_prepare(struct live_copy *live_copy, const struct trace_gauge *gauge)
{
	live_copy->anchor = gauge->timestamps.newest;
	live_copy->min = max_u64(gauge->aux_offset, gauge->aux_state->areas[0].min);
	return counts_laps(gauge->aux_state) ? has_all_records(gauge->aux_state)
					     : live_copy->anchor.ticks != 0;
}

/* A guard that was read beside a running writer counts only once it is known to be of that lap. */
static void adopt_canary(struct live_copy *live_copy, struct aux_state *aux_state)
{
	struct wrap_canary old = aux_state->canary;

	aux_state->canary = live_copy->canary;
	live_copy->canary = old;
	live_copy->canary_waits = false;
}

static bool mark_offset(struct live_copy *live_copy, struct aux_state *aux_state, uint64_t head,
			uint64_t time_ns)
{
	uint64_t aux_offset = head_unwrap(aux_state, live_copy->min, head);
	uint64_t advance = aux_offset - aux_state->areas[0].head;

	/* A head this far from the anchor is of a very fast writer, or was not published at all. */
	if ((aux_offset - live_copy->anchor.aux_offset) % aux_state->wrap > aux_state->wrap / 4)
		return false;
	/* The writer may have changed the guard only since the publication, so that proves no lap.
	 */
	if (advance < aux_state->wrap &&
	    wrap_canary_check(&aux_state->canary, aux_state, advance) != CANARY_INTACT)
		return false;
	wrap_canary_set(&live_copy->canary, aux_state, aux_offset);
	/* A head within the anchor is a lap further: its first bytes were written again, alike. */
	if (!sync_point_remains_before(aux_state, live_copy->anchor, aux_offset))
		return false;
	adopt_canary(live_copy, aux_state);
	head_move_to(aux_state, aux_offset, time_ns);
	return true;
}

bool live_copy_mark_end(struct live_copy *live_copy, struct aux_state *aux_state, uint64_t head,
			uint64_t time_ns)
{
	uint64_t aux_offset = aux_state->areas[0].head;

	if (!counts_laps(aux_state))
		return mark_offset(live_copy, aux_state, head, time_ns);
	if (!has_all_records(aux_state) ||
	    aux_offset + aux_state->source->max_padding < live_copy->min)
		return false;
	live_copy->canary_waits = aux_state->canary.bytes != NULL;
	if (live_copy->canary_waits)
		wrap_canary_set(&live_copy->canary, aux_state, aux_offset);
	return true;
}

bool live_copy_validate(struct live_copy *live_copy, struct aux_state *aux_state, uint64_t head,
			uint64_t *intact)
{
	uint64_t aux_offset = aux_state->areas[0].head;

	if (counts_laps(aux_state)) {
		/* Padding is written before a record tells of it. */
		*intact =
			aux_state_oldest_at(aux_state, aux_offset + aux_state->source->max_padding);
		if (has_all_records(aux_state) && live_copy->canary_waits)
			adopt_canary(live_copy, aux_state);
		return has_all_records(aux_state);
	}
	*intact = aux_state_oldest_at(aux_state, head_unwrap(aux_state, aux_offset, head));
	return sync_point_remains(aux_state, live_copy->anchor);
}

void live_copy_set_tripwire(struct live_copy *live_copy, const struct aux_state *aux_state,
			    uint64_t stream_offset)
{
	live_copy->tripwire_aux_offset = aux_state_aux_offset(aux_state, stream_offset);
	aux_state_read(aux_state, 0, live_copy->tripwire_aux_offset, live_copy->tripwire,
		       sizeof(live_copy->tripwire));
}

bool live_copy_tripwire_hit(const struct live_copy *live_copy, const struct aux_state *aux_state)
{
	uint8_t now[TRIPWIRE_SIZE];

	aux_state_read(aux_state, 0, live_copy->tripwire_aux_offset, now, sizeof(now));
	return memcmp(now, live_copy->tripwire, sizeof(now)) != 0;
}
