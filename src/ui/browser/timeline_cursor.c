#include "ui/browser/timeline_cursor.h"

#include <string.h>

#include "base/memory.h"
#include "ui/browser/pages.h"

enum {
	MIN_VISIBLE_NS = 20,
	FULL_MATCH = 1000,
	MAX_VISIBLE_PER_MATCH = 16, /* a match fills at least 1/16 of the width */
};

static int64_t level_of(const struct timeline_thread *thread, size_t span_row)
{
	return span_row ? thread->first_level + (int64_t)span_row - 1 : OFF_CPU_LEVEL;
}

static uint64_t middle_of(struct period period)
{
	return period.from_ns + period_length(period) / 2;
}

static uint64_t distance_to(struct period period, uint64_t time_ns)
{
	return sub_sat(period.from_ns, time_ns) + sub_sat(time_ns + 1, period.to_ns);
}

const struct timeline_thread *timeline_find_thread(const struct timeline *timeline, int32_t tid)
{
	for (size_t i = 0; i < timeline->thread_count; i++)
		if (timeline->threads[i]->thread.tid == tid)
			return timeline->threads[i];
	return NULL;
}

static void add_thread_rows(struct timeline_rows *rows, const struct timeline_thread *thread,
			    const struct timeline_cursor *cursor)
{
	struct timeline_row heading = { thread, NULL, OFF_CPU_LEVEL, NULL };
	size_t before = rows->count;

	*ARRAY_ADD(rows->items, rows->count) = heading;
	for (size_t k = 0; k < thread->event_row_count; k++)
		if (cursor_slice(cursor, &thread->event_rows[k].samples))
			*ARRAY_ADD(rows->items, rows->count) =
				(struct timeline_row){ thread, NULL, OFF_CPU_LEVEL,
						       &thread->event_rows[k] };
	for (size_t k = 0; k < thread->span_row_count; k++) {
		struct timeline_row row = { thread, &thread->span_rows[k], level_of(thread, k),
					    NULL };
		bool current = thread->thread.tid == cursor->tid && row.level == cursor->level;

		if (current)
			rows->current = rows->count;
		if (current || cursor_slice(cursor, row.span_row))
			*ARRAY_ADD(rows->items, rows->count) = row;
	}
	if (rows->count == before + 1)
		rows->count = before;
}

struct timeline_rows timeline_rows(const struct timeline *timeline,
				   const struct timeline_cursor *cursor, int32_t first_tid)
{
	const struct timeline_thread *first =
		first_tid < 0 ? NULL : timeline_find_thread(timeline, first_tid);
	struct timeline_rows rows = { .current = SIZE_MAX };

	if (first)
		add_thread_rows(&rows, first, cursor);
	for (size_t i = 0; i < timeline->thread_count; i++)
		if (timeline->threads[i] != first)
			add_thread_rows(&rows, timeline->threads[i], cursor);
	rows.current = min_u64(rows.current, rows.count);
	return rows;
}

const struct slice *cursor_slice(const struct timeline_cursor *cursor,
				 const struct span_row *span_row)
{
	size_t at = span_row_seek(span_row, cursor->time_ns);
	const struct slice *best = NULL;

	for (size_t i = sub_sat(at, 1); i <= at && i < span_row->count; i++) {
		const struct slice *slice = &span_row->slices[i];

		if (period_overlap(slice->period, cursor->visible) &&
		    (!best || distance_to(slice->period, cursor->time_ns) <
				      distance_to(best->period, cursor->time_ns)))
			best = slice;
	}
	return best;
}

static void show(struct timeline_cursor *cursor, uint64_t from_ns, uint64_t length_ns)
{
	struct period bounds = cursor->bounds;

	length_ns = min_u64(length_ns, period_length(bounds));
	from_ns = min_u64(max_u64(from_ns, bounds.from_ns), bounds.to_ns - length_ns);
	cursor->visible = (struct period){ from_ns, from_ns + length_ns };
	cursor->time_ns = min_u64(max_u64(cursor->time_ns, from_ns), from_ns + length_ns - 1);
}

void cursor_zoom(struct timeline_cursor *cursor, uint64_t length_ns)
{
	length_ns = max_u64(length_ns, MIN_VISIBLE_NS);
	show(cursor, sub_sat(cursor->time_ns, length_ns / 2), length_ns);
}

void cursor_pan(struct timeline_cursor *cursor, bool later)
{
	uint64_t length = period_length(cursor->visible), from = cursor->visible.from_ns;

	show(cursor, later ? from + length / 4 : sub_sat(from, length / 4), length);
}

static void go_to(struct timeline_cursor *cursor, const struct call_place *place,
		  uint64_t length_ns)
{
	cursor->tid = place->tid;
	cursor->level = place->level;
	cursor->time_ns = middle_of(place->period);
	cursor_zoom(cursor, length_ns);
}

void cursor_fit(struct timeline_cursor *cursor, const struct call_place *place)
{
	go_to(cursor, place, period_length(place->period) + period_length(place->period) / 4);
}

static void select_period(struct timeline_cursor *cursor, struct period period)
{
	bool is_visible = period_overlap(period, cursor->visible);

	cursor->time_ns = middle_of(is_visible ? period_within(period, cursor->visible) : period);
	if (!is_visible)
		cursor_zoom(cursor, period_length(cursor->visible));
}

void cursor_step(struct timeline_cursor *cursor, const struct span_row *span_row, bool later,
		 uint64_t cell_ns)
{
	const struct slice *slice = cursor_slice(cursor, span_row);
	size_t here = slice ? (size_t)(slice - span_row->slices)
			    : span_row_seek(span_row, cursor->time_ns);
	size_t far = span_row_seek(span_row, later ? cursor->time_ns + cell_ns
						   : sub_sat(cursor->time_ns, cell_ns));

	if (later && here + !!slice < span_row->count)
		select_period(
			cursor,
			span_row->slices[min_u64(max_u64(here + !!slice, far), span_row->count - 1)]
				.period);
	else if (!later && here)
		select_period(cursor, span_row->slices[min_u64(here - 1, far)].period);
}

/* The cursor can always enter a thread's outermost calls and its off-CPU row. */
static bool is_entry_row(const struct timeline_row *row)
{
	return row[-1].level == OFF_CPU_LEVEL;
}

bool cursor_change_row(struct timeline_cursor *cursor, struct timeline_rows *rows, bool down)
{
	const struct slice *from = cursor_slice(cursor, rows->items[rows->current].span_row);
	struct period period =
		from ? period_within(from->period, cursor->visible) : cursor->visible;
	size_t step = down ? 1 : SIZE_MAX;

	for (size_t at = rows->current + step; at < rows->count; at += step) {
		const struct timeline_row *row = &rows->items[at];
		const struct slice *slice =
			row->span_row ? span_row_occupant(row->span_row, period).slice : NULL;

		if (!row->span_row || (!slice && !is_entry_row(row)))
			continue;
		rows->current = at;
		cursor->tid = row->thread->thread.tid;
		cursor->level = row->level;
		if (!slice)
			slice = cursor_slice(cursor, row->span_row);
		if (slice && distance_to(slice->period, cursor->time_ns))
			select_period(cursor, slice->period);
		return true;
	}
	return false;
}

/* Returns true if DETAIL starts with the function's name. */
static bool is_named_in(const struct function *function, const char *detail)
{
	const char *name = function && function_is_known(function) ? function_label(function) : "";
	size_t length = strcspn(name, "(");

	return detail && length && strncmp(detail, name, length) == 0 &&
	       strchr(" (@", detail[length]);
}

/* Returns a score that is higher the better SLICE matches PLACE, and at least 1. */
static uint64_t similarity(const struct slice *slice, const struct timeline_place *place,
			   const char *detail)
{
	uint64_t overlap = period_overlap(slice->period, place->part);
	uint64_t either = period_length(slice->period) + period_length(place->part) - overlap;
	uint64_t score = scale(overlap, FULL_MATCH, max_u64(either, 1)) + 1;

	if (slice->function ? slice->function == place->function : place->is_wait)
		return score + 2 * (uint64_t)FULL_MATCH;
	return is_named_in(slice->function, detail) ? score + score / 2 : score;
}

void cursor_to_place(struct timeline_cursor *cursor, const struct timeline *timeline,
		     const struct timeline_place *place, const char *detail)
{
	const struct timeline_thread *thread = timeline_find_thread(timeline, place->tid);
	const struct slice *best = NULL;
	uint64_t best_score = 0;

	/* Keep the whole period visible, even if the trace has only a part of it. */
	cursor_fit(cursor, &(struct call_place){ place->tid, OFF_CPU_LEVEL, place->period });
	for (size_t k = 0; thread && k < thread->span_row_count; k++) {
		const struct slice *slice =
			span_row_occupant(&thread->span_rows[k], place->part).slice;
		uint64_t score = slice ? similarity(slice, place, detail) : 0;

		/* Of the frames that match equally well, the innermost says the most. */
		if (!score || score < best_score ||
		    (score == best_score && is_in_kernel(slice->function)))
			continue;
		best = slice;
		best_score = score;
		cursor->level = level_of(thread, k);
	}
	if (best)
		select_period(cursor, period_within(best->period, place->part));
}

void cursor_find_level(struct timeline_cursor *cursor, const struct timeline *timeline,
		       const struct slice *slice)
{
	struct timeline_cursor found = *cursor;

	cursor_to_place(&found, timeline,
			&(struct timeline_place){ cursor->tid, slice->period, slice->period,
						  slice->function, !slice->function },
			NULL);
	cursor->level = found.level;
}

void cursor_to_trigger(struct timeline_cursor *cursor, const struct timeline *timeline,
		       const struct summary *summary)
{
	const struct timeline_thread *thread =
		summary->trigger_tid < 0 ? NULL
					 : timeline_find_thread(timeline, summary->trigger_tid);
	struct period call = summary_call_period(summary);

	thread = thread ? thread : timeline->threads[0];
	cursor->tid = thread->thread.tid;
	cursor->level = level_of(thread, thread->span_row_count > 1);
	cursor->time_ns = timeline->untimed ? UNKNOWN : summary->time_ns;
	show(cursor, 0, UNKNOWN);
	if (summary->call_ns != UNKNOWN && !timeline->untimed &&
	    period_overlap(call, cursor->bounds))
		cursor_to_place(cursor, timeline,
				&(struct timeline_place){ cursor->tid, call, call, NULL, false },
				summary->detail);
}

bool cursor_find(struct timeline_cursor *cursor, const struct timeline *timeline,
		 const char *needle, uint64_t from_ns, bool later)
{
	struct call_place best = { 0 };
	uint64_t nearest = 0;
	bool found = false;

	for (size_t i = 0; i < timeline->thread_count; i++) {
		const struct timeline_thread *thread = timeline->threads[i];

		for (size_t k = 1; k < thread->span_row_count; k++) {
			for (size_t n = 0; n < thread->span_rows[k].count; n++) {
				const struct slice *slice = &thread->span_rows[k].slices[n];
				/* Unsigned wraparound sorts calls behind the cursor last. */
				uint64_t distance = later ? slice->period.from_ns - from_ns - 1
							  : from_ns - slice->period.from_ns - 1;

				if ((found && distance >= nearest) ||
				    !function_matches(slice->function, needle))
					continue;
				best = (struct call_place){ thread->thread.tid, level_of(thread, k),
							    slice->period };
				nearest = distance;
				found = true;
			}
		}
	}
	if (found)
		go_to(cursor, &best,
		      min_u64(period_length(cursor->visible),
			      period_length(best.period) * MAX_VISIBLE_PER_MATCH));
	return found;
}
