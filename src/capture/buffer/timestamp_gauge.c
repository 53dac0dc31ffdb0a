/* A binary search over the timestamps of the sync points in a live AUX area. */
#include "capture/buffer/timestamp_gauge.h"

#include <stdlib.h>

#include "base/clock.h"
#include "capture/buffer/head.h"

/* A TSC packet holds only the low 56 bits of the counter. */
#define TIMESTAMP_MASK ((UINT64_C(1) << 56) - 1)
/* The traced CPU's counter may be this far ahead of this CPU's: a few milliseconds. */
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
 * A timestamp in the future is half written, or dates from before a suspend that reset the counter.
 * Accepting it would make every later timestamp look old.
 */
static bool is_in_future(struct sync_point point)
{
	return point.ticks > (clock_ticks() & TIMESTAMP_MASK) + MAX_SKEW_TICKS;
}

/* Finds the first sync point between OFFSET and END. POINT->aux_offset is not unwrapped. */
static bool point_from(const struct aux_state *aux, uint64_t offset, uint64_t end,
		       struct sync_point *point)
{
	/*
	 * If there is no sync point within this distance, that part of the buffer was never
	 * written.
	 */
	uint64_t size = min_u64(4 * aux->sync_period + STATUS_SIZE, aux->wrap - offset);
	uint64_t limit = offset + min_u64(size, sub_sat(end, offset) + STATUS_SIZE);
	size_t at;

	for (; aux->source->first_timestamp(aux->areas[0].bytes + offset, limit - offset, &at,
					    &point->ticks);
	     offset = point->aux_offset + 1) {
		point->aux_offset = offset + at;
		if (!is_in_future(*point))
			return point->aux_offset < end;
	}
	return false;
}

bool sync_point_remains_before(const struct aux_state *aux, struct sync_point point, uint64_t end)
{
	uint64_t offset = point.aux_offset % aux->wrap, ticks;
	uint64_t size = min_u64((end - point.aux_offset) % aux->wrap, aux->wrap - offset);
	size_t at;

	return aux->source->first_timestamp(aux->areas[0].bytes + offset,
					    min_u64(size, STATUS_SIZE + 1), &at, &ticks) &&
	       at == 0 && ticks == point.ticks;
}

bool sync_point_remains(const struct aux_state *aux, struct sync_point point)
{
	return sync_point_remains_before(aux, point, point.aux_offset + aux->wrap - 1);
}

/*
 * Finds the last sync point that is no older than the first in the area. That is the one that the
 * hardware wrote most recently.
 */
static bool find_newest(const struct aux_state *aux, struct sync_point *first,
			struct sync_point *newest)
{
	uint64_t end = aux->wrap;

	if (!point_from(aux, 0, end, first))
		return false;
	*newest = *first;
	while (end - newest->aux_offset > STATUS_SIZE) {
		uint64_t middle = newest->aux_offset + (end - newest->aux_offset) / 2;
		struct sync_point point;

		if (point_from(aux, middle, end, &point) && point.ticks >= newest->ticks)
			*newest = point;
		else
			end = middle;
	}
	return true;
}

/*
 * The oldest sync point is just ahead of the hardware, or at the start of the area if there is none
 * ahead.
 */
static struct sync_point find_oldest(const struct aux_state *aux, struct sync_point first,
				     struct sync_point newest)
{
	struct sync_point point = newest;

	while (point_from(aux, point.aux_offset + 1, aux->wrap, &point))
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
 * Later sync points are further along the stream. Unwrapping them in timestamp order can therefore
 * miss a lap but never add one, even if the hardware writes during the search.
 */
static void advance(struct timestamp_gauge *gauge, const struct aux_state *aux,
		    struct sync_point oldest, struct sync_point newest)
{
	struct sync_point points[LANDMARKS + 2] = { oldest, newest };
	size_t count = 2;

	for (uint64_t i = 0; i < LANDMARKS; i++)
		count += point_from(aux, aux->wrap / LANDMARKS * i, aux->wrap, &points[count]);
	qsort(points, count, sizeof(*points), by_ticks);
	for (size_t i = 0; i < count && points[i].ticks <= newest.ticks; i++) {
		if (points[i].ticks <= gauge->newest.ticks)
			continue;
		gauge->newest.aux_offset =
			head_unwrap(aux, gauge->newest.aux_offset, points[i].aux_offset);
		gauge->newest.ticks = points[i].ticks;
	}
}

bool timestamp_gauge_read(struct timestamp_gauge *gauge, const struct aux_state *aux)
{
	struct sync_point before, first, newest, oldest;
	uint64_t held, attempt = 0;
	bool overtaken;

	if (is_in_future(gauge->newest))
		gauge->newest.ticks = 0;
	before = gauge->newest;
	gauge->missed_laps = false;
	do {
		if (!find_newest(aux, &first, &newest))
			return false;
		oldest = find_oldest(aux, first, newest);
	} while (!sync_point_remains(aux, first) && ++attempt < ATTEMPTS);
	if (newest.ticks <= before.ticks)
		return false;
	overtaken = before.ticks ? !sync_point_remains(aux, before)
				 : oldest.aux_offset != first.aux_offset;
	advance(gauge, aux, oldest, newest);
	gauge->missed_laps = overtaken;

	held = (newest.aux_offset + aux->wrap - oldest.aux_offset) % aux->wrap;
	gauge->holds_ticks = sub_sat(newest.ticks, oldest.ticks);
	/*
	 * Extrapolate over the trace on both sides of the write offset, which has no timestamp of
	 * its own.
	 */
	if (oldest.aux_offset > newest.aux_offset && aux->wrap - held <= 4 * aux->sync_period)
		gauge->holds_ticks = scale(gauge->holds_ticks, aux->wrap, held);
	if (before.ticks && !overtaken) {
		gauge->recent_bytes = gauge->newest.aux_offset - before.aux_offset;
		gauge->recent_ticks = gauge->newest.ticks - before.ticks;
	} else {
		gauge->recent_bytes = held;
		gauge->recent_ticks = sub_sat(newest.ticks, oldest.ticks);
	}
	return true;
}

void timestamp_gauge_realign(struct timestamp_gauge *gauge, const struct aux_state *aux)
{
	uint64_t behind = sub_sat(aux->areas[0].head, gauge->newest.aux_offset + 1);

	gauge->newest.aux_offset += behind - behind % aux->wrap;
}
