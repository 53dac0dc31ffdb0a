#include "capture/buffer/timestamp_gauge.h"

#include <stdlib.h>

#include "base/clock.h"
#include "capture/buffer/head.h"

/* A TSC packet holds only the low 56 bits of the counter. */
#define TIMESTAMP_MASK ((UINT64_C(1) << 56) - 1)
/* The counter of the traced CPU may be this far ahead of ours: some milliseconds. */
#define MAX_SKEW_TICKS (UINT64_C(1) << 24)

enum {
	STATUS_SIZE = 256, /* a sync point ends within this many bytes, with its timestamp */
	LANDMARKS = 4,
	ATTEMPTS = 4,
};

uint64_t sync_point_age(struct sync_point point)
{
	return sub_sat(clock_ticks() & TIMESTAMP_MASK, point.ticks);
}

/*
 * Such a timestamp is half written, or dates from before a suspend that reset the counter. If it
 * were accepted, every true one after it would look old.
 */
static bool is_in_future(struct sync_point point)
{
	return point.ticks > (clock_ticks() & TIMESTAMP_MASK) + MAX_SKEW_TICKS;
}

/* The first sync point from OFFSET on, before END. Its place is only an offset. */
static bool point_from(const struct aux_state *aux_state, uint64_t offset, uint64_t end,
		       struct sync_point *point)
{
	/* Further than this without one, the buffer has not been written there. */
	uint64_t size = min_u64(4 * aux_state->sync_period + STATUS_SIZE, aux_state->wrap - offset);
	uint64_t limit = offset + min_u64(size, sub_sat(end, offset) + STATUS_SIZE);
	size_t at;

	for (; aux_state->source->first_timestamp(aux_state->areas[0].bytes + offset,
						  limit - offset, &at, &point->ticks);
	     offset = point->aux_offset + 1) {
		point->aux_offset = offset + at;
		if (!is_in_future(*point))
			return point->aux_offset < end;
	}
	return false;
}

bool sync_point_remains_before(const struct aux_state *aux_state, struct sync_point point,
			       uint64_t end)
{
	uint64_t offset = point.aux_offset % aux_state->wrap, ticks;
	uint64_t size =
		min_u64((end - point.aux_offset) % aux_state->wrap, aux_state->wrap - offset);
	size_t at;

	return aux_state->source->first_timestamp(aux_state->areas[0].bytes + offset,
						  min_u64(size, STATUS_SIZE + 1), &at, &ticks) &&
	       at == 0 && ticks == point.ticks;
}

bool sync_point_remains(const struct aux_state *aux_state, struct sync_point point)
{
	return sync_point_remains_before(aux_state, point, point.aux_offset + aux_state->wrap - 1);
}

/* The last point that is no older than the first: the one that the writer has just left. */
static bool find_newest(const struct aux_state *aux_state, struct sync_point *first,
			struct sync_point *newest)
{
	uint64_t end = aux_state->wrap;

	if (!point_from(aux_state, 0, end, first))
		return false;
	*newest = *first;
	while (end - newest->aux_offset > STATUS_SIZE) {
		uint64_t middle = newest->aux_offset + (end - newest->aux_offset) / 2;
		struct sync_point point;

		if (point_from(aux_state, middle, end, &point) && point.ticks >= newest->ticks)
			*newest = point;
		else
			end = middle;
	}
	return true;
}

/* The oldest point lies just ahead of the writer, or at the start if nothing does. */
static struct sync_point find_oldest(const struct aux_state *aux_state, struct sync_point first,
				     struct sync_point newest)
{
	struct sync_point point = newest;

	while (point_from(aux_state, point.aux_offset + 1, aux_state->wrap, &point))
		if (point.ticks < first.ticks)
			return point;
	return first;
}

static int by_ticks(const void *a, const void *b)
{
	return compare_u64(((const struct sync_point *)a)->ticks,
			   ((const struct sync_point *)b)->ticks);
}

/*
 * Later points lie further along the stream, so walking through them in the order of their
 * timestamps can miss laps but never invent one, however the writer races with the search.
 */
static void advance(struct timestamp_gauge *gauge, const struct aux_state *aux_state,
		    struct sync_point oldest, struct sync_point newest)
{
	struct sync_point points[LANDMARKS + 2] = { oldest, newest };
	size_t count = 2;

	for (uint64_t i = 0; i < LANDMARKS; i++)
		count += point_from(aux_state, aux_state->wrap / LANDMARKS * i, aux_state->wrap,
				    &points[count]);
	qsort(points, count, sizeof(*points), by_ticks);
	for (size_t i = 0; i < count && points[i].ticks <= newest.ticks; i++) {
		if (points[i].ticks <= gauge->newest.ticks)
			continue;
		gauge->newest.aux_offset =
			head_unwrap(aux_state, gauge->newest.aux_offset, points[i].aux_offset);
		gauge->newest.ticks = points[i].ticks;
	}
}

bool timestamp_gauge_read(struct timestamp_gauge *gauge, const struct aux_state *aux_state)
{
	struct sync_point before, first, newest, oldest;
	uint64_t held, attempt = 0;
	bool overtaken;

	if (is_in_future(gauge->newest))
		gauge->newest.ticks = 0;
	before = gauge->newest;
	gauge->missed_laps = false;
	do {
		if (!find_newest(aux_state, &first, &newest))
			return false;
		oldest = find_oldest(aux_state, first, newest);
	} while (!sync_point_remains(aux_state, first) && ++attempt < ATTEMPTS);
	if (newest.ticks <= before.ticks)
		return false;
	overtaken = before.ticks ? !sync_point_remains(aux_state, before)
				 : oldest.aux_offset != first.aux_offset;
	advance(gauge, aux_state, oldest, newest);
	gauge->missed_laps = overtaken;

	held = (newest.aux_offset + aux_state->wrap - oldest.aux_offset) % aux_state->wrap;
	gauge->holds_ticks = sub_sat(newest.ticks, oldest.ticks);
	/* The trace on either side of the writer is held too, and has no timestamp of its own. */
	if (oldest.aux_offset > newest.aux_offset &&
	    aux_state->wrap - held <= 4 * aux_state->sync_period)
		gauge->holds_ticks = scale(gauge->holds_ticks, aux_state->wrap, held);
	if (before.ticks && !overtaken) {
		gauge->recent_bytes = gauge->newest.aux_offset - before.aux_offset;
		gauge->recent_ticks = gauge->newest.ticks - before.ticks;
	} else {
		gauge->recent_bytes = held;
		gauge->recent_ticks = sub_sat(newest.ticks, oldest.ticks);
	}
	return true;
}

void timestamp_gauge_realign(struct timestamp_gauge *gauge, const struct aux_state *aux_state)
{
	uint64_t behind = sub_sat(aux_state->areas[0].head, gauge->newest.aux_offset + 1);

	gauge->newest.aux_offset += behind - behind % aux_state->wrap;
}
