/* The checks that validate a live copy. live_copy.h explains the sequence. */
#include "capture/buffer/live_copy.h"

#include <stdlib.h>
#include <string.h>

#include "capture/buffer/head.h"
#include "capture/buffer/wrap_canary.h"

void live_copy_start(struct live_copy *live, const struct aux_state *aux)
{
	if (aux->canary.bytes)
		wrap_canary_set(&live->canary, aux, 0);
}

void live_copy_free(struct live_copy *live)
{
	free(live->canary.bytes);
}

bool live_copy_is_possible(const struct trace_gauge *gauge)
{
	return gauge->aux->overwritten &&
	       (gauge->method == GAUGE_TIMESTAMPS || gauge->method == GAUGE_CONTENTS);
}

static bool counts_laps(const struct aux_state *aux)
{
	return aux->source->head != HEAD_OFFSET;
}

static bool has_all_records(const struct aux_state *aux)
{
	return !aux->areas[0].records_lost && !aux->loss_inexact;
}

bool live_copy_prepare(struct live_copy *live, const struct trace_gauge *gauge)
{
	live->anchor = gauge->timestamps.newest;
	live->reached = max_u64(gauge->aux_offset, gauge->aux->areas[0].reached);
	return counts_laps(gauge->aux) ? has_all_records(gauge->aux) : live->anchor.ticks != 0;
}

/*
 * The new canary was copied while the hardware was writing. Use it only after confirming that the
 * buffer did not wrap meanwhile.
 */
static void adopt_canary(struct live_copy *live, struct aux_state *aux)
{
	struct wrap_canary old = aux->canary;

	aux->canary = live->canary;
	live->canary = old;
	live->canary_pending = false;
}

static bool mark_offset(struct live_copy *live, struct aux_state *aux, uint64_t head,
			uint64_t time_ns)
{
	uint64_t aux_offset = head_unwrap(aux, live->reached, head);
	uint64_t advance = aux_offset - aux->areas[0].head;

	/*
	 * If the head is this far from the anchor, the trace is very fast or the head was not
	 * published.
	 */
	if ((aux_offset - live->anchor.aux_offset) % aux->wrap > aux->wrap / 4)
		return false;
	/*
	 * A changed canary does not prove a lap here, because the hardware may have changed it
	 * after the head was published.
	 */
	if (advance < aux->wrap && wrap_canary_check(&aux->canary, aux, advance) != CANARY_INTACT)
		return false;
	wrap_canary_set(&live->canary, aux, aux_offset);
	/*
	 * A head inside the anchor is one lap further on: the first bytes of every PSB are the
	 * same, so the anchor only looks intact.
	 */
	if (!sync_point_remains_before(aux, live->anchor, aux_offset))
		return false;
	adopt_canary(live, aux);
	head_move_to(aux, aux_offset, time_ns);
	return true;
}

bool live_copy_mark_end(struct live_copy *live, struct aux_state *aux, uint64_t head,
			uint64_t time_ns)
{
	uint64_t aux_offset = aux->areas[0].head;

	if (!counts_laps(aux))
		return mark_offset(live, aux, head, time_ns);
	if (!has_all_records(aux) || aux_offset + aux->source->max_padding < live->reached)
		return false;
	live->canary_pending = aux->canary.bytes != NULL;
	if (live->canary_pending)
		wrap_canary_set(&live->canary, aux, aux_offset);
	return true;
}

bool live_copy_validate(struct live_copy *live, struct aux_state *aux, uint64_t head,
			uint64_t *intact)
{
	uint64_t aux_offset = aux->areas[0].head;

	if (counts_laps(aux)) {
		/*
		 * arm_spe_pmu_next_snapshot_off() writes padding that only the next AUX record
		 * reveals.
		 */
		*intact = aux_state_oldest_at(aux, aux_offset + aux->source->max_padding);
		if (has_all_records(aux) && live->canary_pending)
			adopt_canary(live, aux);
		return has_all_records(aux);
	}
	*intact = aux_state_oldest_at(aux, head_unwrap(aux, aux_offset, head));
	return sync_point_remains(aux, live->anchor);
}

/*
 * perf_output_put_handle() holds back a record that interrupted the writing of another, so aux_head
 * can be visible before its AUX record.
 */
bool live_copy_has_records_up_to(const struct aux_state *aux, uint64_t head)
{
	uint64_t reported = aux->areas[0].head;

	if (aux->source->head == HEAD_COUNTER)
		return reported >= head;
	return !counts_laps(aux) || head_unwrap(aux, reported, head) == reported;
}

void tripwire_set(struct tripwire *wire, const struct aux_state *aux, uint64_t aux_offset)
{
	wire->aux_offset = aux_offset;
	aux_state_read(aux, 0, aux_offset, wire->bytes, sizeof(wire->bytes));
}

bool tripwire_hit(const struct tripwire *wire, const struct aux_state *aux)
{
	uint8_t now[TRIPWIRE_SIZE];

	aux_state_read(aux, 0, wire->aux_offset, now, sizeof(now));
	return memcmp(now, wire->bytes, sizeof(now)) != 0;
}
