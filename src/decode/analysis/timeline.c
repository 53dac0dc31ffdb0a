/* Collects spans into rows of slices, and joins short slices to stay within the budget. */
#include "decode/analysis/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Operations have no duration, so those this close together count as one run on the CPU. */
#define OPERATION_SLACK_NS (100 * NS_PER_US)

struct timeline_builder {
	struct timeline *timeline;
	struct map threads, occupancies;
	struct timeline_thread *last_thread;
	struct occupancy *last_occupancy;
	size_t count, budget;
};

static bool join(struct slice *last, const struct slice *next, uint64_t grain_ns)
{
	struct slice joined = *last;

	if (next->period.to_ns - last->period.from_ns > grain_ns)
		return false;
	if (period_length(next->period) / next->count > period_length(last->period) / last->count)
		joined = *next;
	joined.period = (struct period){ last->period.from_ns, next->period.to_ns };
	joined.count = (uint32_t)min_u64((uint64_t)last->count + next->count, UINT32_MAX);
	joined.gap = last->gap || next->gap;
	*last = joined;
	return true;
}

static size_t thin_span_row(struct span_row *row, uint64_t grain_ns)
{
	size_t kept = 1;

	if (!row->count)
		return 0;
	for (size_t i = 1; i < row->count; i++)
		if (!join(&row->slices[kept - 1], &row->slices[i], grain_ns))
			row->slices[kept++] = row->slices[i];
	row->slices = must_realloc(row->slices, kept, sizeof(*row->slices));
	row->count = row->room = kept;
	return kept;
}

static size_t thin_thread(struct timeline_thread *thread, uint64_t grain_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < thread->span_row_count; i++)
		kept += thin_span_row(&thread->span_rows[i], grain_ns);
	for (size_t i = 0; i < thread->event_row_count; i++)
		kept += thin_span_row(&thread->event_rows[i].samples, grain_ns);
	return kept;
}

static void thin_out(struct timeline_builder *builder)
{
	struct timeline *timeline = builder->timeline;
	uint64_t length = period_length(timeline->period);

	do {
		timeline->grain_ns = max_u64(2 * timeline->grain_ns, length / builder->budget + 2);
		builder->count = 0;
		for (size_t i = 0; i < timeline->thread_count; i++)
			builder->count += thin_thread(timeline->threads[i], timeline->grain_ns);
		for (size_t i = 0; i < timeline->occupancy_count; i++)
			builder->count += thin_span_row(&timeline->occupancies[i]->span_row,
							timeline->grain_ns);
	} while (builder->count > builder->budget / 4 * 3 && timeline->grain_ns < length / 2);
	/* Each row needs a few slices, however many rows there are. */
	builder->budget = max_u64(builder->budget, builder->count / 3 * 4 + 4);
}

static void cover(struct timeline *timeline, struct period period)
{
	timeline->period.from_ns = min_u64(timeline->period.from_ns, period.from_ns);
	timeline->period.to_ns = max_u64(timeline->period.to_ns, period.to_ns);
}

static void add_slice(struct timeline_builder *builder, struct span_row *row, struct slice slice)
{
	struct slice *last = row->count ? &row->slices[row->count - 1] : NULL;

	if (last)
		slice.period.from_ns = max_u64(slice.period.from_ns, last->period.to_ns);
	slice.period.to_ns = max_u64(slice.period.to_ns, slice.period.from_ns + 1);
	cover(builder->timeline, slice.period);
	if (last && join(last, &slice, builder->timeline->grain_ns))
		return;
	if (!row->slices || row->count == row->room) {
		row->room += row->room / 2 + 2;
		row->slices = must_realloc(row->slices, row->room, sizeof(slice));
	}
	row->slices[row->count++] = slice;
	if (++builder->count > builder->budget)
		thin_out(builder);
}

static struct timeline_thread *thread_of(struct timeline_builder *builder,
					 const struct traced_thread *traced)
{
	struct timeline *timeline = builder->timeline;
	struct timeline_thread *thread = builder->last_thread;

	if (!thread || thread->thread.tid != traced->tid)
		thread = map_get(&builder->threads, (uint32_t)traced->tid);
	if (!thread) {
		thread = must_alloc(1, sizeof(*thread));
		thread->thread = *traced;
		thread->span_rows = must_alloc(1, sizeof(*thread->span_rows));
		thread->span_row_count = 1;
		*ARRAY_ADD(timeline->threads, timeline->thread_count) = thread;
		map_put(&builder->threads, (uint32_t)traced->tid, thread);
	}
	return builder->last_thread = thread;
}

static struct span_row *span_row_of(struct timeline_thread *thread, int64_t level)
{
	while (level < thread->first_level ||
	       level >= thread->first_level + (int64_t)thread->span_row_count - 1) {
		size_t at = level < thread->first_level ? 1 : thread->span_row_count;

		thread->first_level -= level < thread->first_level;
		thread->span_rows = must_realloc(thread->span_rows, thread->span_row_count + 1,
						 sizeof(struct span_row));
		memmove(&thread->span_rows[at + 1], &thread->span_rows[at],
			(thread->span_row_count++ - at) * sizeof(struct span_row));
		thread->span_rows[at] = (struct span_row){ 0 };
	}
	return &thread->span_rows[1 + level - thread->first_level];
}

static void note_length(struct timeline *timeline, const struct call_span *span)
{
	struct call_place *longest = map_get(&timeline->longest, span->function->id);

	if (!longest) {
		longest = must_alloc(1, sizeof(*longest));
		map_put(&timeline->longest, span->function->id, longest);
	}
	if (span->to_ns - span->from_ns > period_length(longest->period))
		*longest = (struct call_place){ span->thread->tid,
						span->level,
						{ span->from_ns, span->to_ns } };
}

static bool on_span(void *context, const struct call_span *span, struct error *err)
{
	struct timeline_builder *builder = context;
	struct timeline *timeline = builder->timeline;
	struct slice slice = {
		{ span->from_ns, span->to_ns }, { span->function }, 1, span->whole, false, 0
	};
	struct timeline_thread *thread;

	(void)err;
	if (span->level > MAX_LEVELS || span->level < -MAX_LEVELS) {
		timeline->too_deep = true;
		return true;
	}
	timeline->sampled |= span->sampled;
	timeline->untimed |= span->untimed;
	if (span->function)
		note_length(timeline, span);
	if (span->to_ns < timeline->asked.from_ns || span->from_ns > timeline->asked.to_ns)
		return true;
	/* A wait that is short enough to be joined loses its details, which bounds their number. */
	if (span->wait && period_length(slice.period) >= timeline->grain_ns) {
		*ARRAY_ADD(timeline->waits, timeline->wait_count) = *span->wait;
		slice.wait = timeline->wait_count & ((1U << 30) - 1);
	}
	thread = thread_of(builder, span->thread);
	add_slice(builder, span->function ? span_row_of(thread, span->level) : thread->span_rows,
		  slice);
	return true;
}

static struct occupancy *occupancy_of(struct timeline_builder *builder,
				      const struct traced_event *event)
{
	struct timeline *timeline = builder->timeline;
	struct occupancy *occupancy = builder->last_occupancy;
	int32_t tid = event->cpu < 0 && event->thread ? event->thread->tid : -1;
	uint64_t key = (uint64_t)(uint32_t)tid << 32 | (uint32_t)event->cpu;

	if (!occupancy || occupancy->cpu != event->cpu || occupancy->tid != tid)
		occupancy = map_get(&builder->occupancies, key);
	if (!occupancy) {
		occupancy = must_alloc(1, sizeof(*occupancy));
		occupancy->cpu = event->cpu;
		occupancy->tid = tid;
		*ARRAY_ADD(timeline->occupancies, timeline->occupancy_count) = occupancy;
		map_put(&builder->occupancies, key, occupancy);
	}
	return builder->last_occupancy = occupancy;
}

static void occupy(struct timeline_builder *builder, const struct traced_event *event,
		   const struct traced_thread *thread)
{
	struct occupancy *occupancy = occupancy_of(builder, event);
	struct span_row *row = &occupancy->span_row;
	struct slice *last = occupancy->open ? &row->slices[row->count - 1] : NULL;
	struct slice slice = { { event->time_ns, event->time_ns }, .thread = thread, .count = 1 };
	uint64_t slack = event->kind == TRACED_RANGE ? UNKNOWN : OPERATION_SLACK_NS;

	if (event->kind == TRACED_SAMPLE && event->duration_ns != UNKNOWN)
		slice.period.to_ns += slack = event->duration_ns;
	if (last && last->thread == thread &&
	    sub_sat(event->time_ns, last->period.to_ns) <= slack) {
		last->period.to_ns = max_u64(last->period.to_ns, slice.period.to_ns);
		cover(builder->timeline, last->period);
		return;
	}
	add_slice(builder, row, slice);
	occupancy->open = true;
}

static void add_other_sample(struct timeline_builder *builder, const struct traced_event *event)
{
	const struct period *asked = &builder->timeline->asked;
	struct timeline_thread *thread;
	size_t at = 0;

	if (event->time_ns < asked->from_ns || event->time_ns > asked->to_ns)
		return;
	thread = thread_of(builder, event->thread);
	while (at < thread->event_row_count && thread->event_rows[at].event != event->perf_event)
		at++;
	if (at == thread->event_row_count)
		ARRAY_ADD(thread->event_rows, thread->event_row_count)->event = event->perf_event;
	add_slice(builder, &thread->event_rows[at].samples,
		  (struct slice){ .period = { event->time_ns, event->time_ns },
				  .count = (uint32_t)min_u64(event->count, UINT32_MAX) });
}

static bool on_event(void *context, const struct traced_event *event, struct error *err)
{
	struct timeline_builder *builder = context;
	const struct period *asked = &builder->timeline->asked;
	bool wanted = event->time_ns != UNKNOWN && !asked->from_ns && asked->to_ns == UNKNOWN;
	struct timeline_thread *thread;

	(void)err;
	switch (event->kind) {
	case TRACED_RANGE:
	case TRACED_SAMPLE:
	case TRACED_OPERATION:
		thread = thread_of(builder, event->thread);
		thread->weight += event->kind == TRACED_RANGE ? event->count : 1;
		if (wanted)
			occupy(builder, event, &thread->thread);
		break;
	case TRACED_GAP:
	case TRACED_SWITCH_OUT:
		if (wanted)
			occupancy_of(builder, event)->open = false;
		if (wanted && event->kind == TRACED_GAP)
			add_slice(builder, &occupancy_of(builder, event)->span_row,
				  (struct slice){ .period = { event->time_ns, event->time_ns },
						  .count = 1,
						  .gap = true });
		break;
	case TRACED_OTHER_SAMPLE:
		add_other_sample(builder, event);
		break;
	case TRACED_ENTER:
	case TRACED_LEAVE:
	case TRACED_VALUE:
	case TRACED_SWITCH_IN:
	case TRACED_OFF_CPU:
	case TRACED_HOLE:
		break;
	}
	return true;
}

static int compare_threads(const void *left, const void *right)
{
	const struct timeline_thread *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->weight != b->weight)
		return compare_u64(b->weight, a->weight);
	return compare_u64((uint32_t)a->thread.tid, (uint32_t)b->thread.tid);
}

static int compare_occupancies(const void *left, const void *right)
{
	const struct occupancy *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->cpu != b->cpu)
		return compare_u64((uint32_t)a->cpu, (uint32_t)b->cpu);
	return compare_u64((uint32_t)a->tid, (uint32_t)b->tid);
}

struct timeline *timeline_build(struct decoding *decoding, const struct timeline_request *request,
				size_t budget, struct progress *progress, struct error *err)
{
	struct timeline *timeline = must_alloc(1, sizeof(*timeline));
	struct timeline_builder builder = { .timeline = timeline, .budget = budget };
	struct walk_options options = { .filter = EVERYTHING,
					.progress = progress,
					.other_events = true,
					.waits = true,
					.joined_ranges = true };
	struct span_handlers handlers = { on_span, on_event, &builder };
	bool good;

	timeline->asked = request->period;
	timeline->window_only = request->window_only;
	timeline->period.from_ns = UNKNOWN;
	if (request->window_only) {
		options.filter.from_ns = request->period.from_ns;
		options.filter.to_ns = request->period.to_ns;
	}
	good = spans_walk(decoding, &options, &handlers, &timeline->result, err);
	map_free(&builder.threads, NULL);
	map_free(&builder.occupancies, NULL);
	if (!good) {
		timeline_free(timeline);
		return NULL;
	}
	if (timeline->thread_count)
		qsort(timeline->threads, timeline->thread_count, sizeof(void *), compare_threads);
	if (timeline->occupancy_count)
		qsort(timeline->occupancies, timeline->occupancy_count, sizeof(void *),
		      compare_occupancies);
	return timeline;
}

void timeline_free(struct timeline *timeline)
{
	for (size_t i = 0; i < timeline->thread_count; i++) {
		for (size_t k = 0; k < timeline->threads[i]->span_row_count; k++)
			free(timeline->threads[i]->span_rows[k].slices);
		for (size_t k = 0; k < timeline->threads[i]->event_row_count; k++)
			free(timeline->threads[i]->event_rows[k].samples.slices);
		free(timeline->threads[i]->event_rows);
		free(timeline->threads[i]->span_rows);
		free(timeline->threads[i]);
	}
	for (size_t i = 0; i < timeline->occupancy_count; i++) {
		free(timeline->occupancies[i]->span_row.slices);
		free(timeline->occupancies[i]);
	}
	map_free(&timeline->longest, free);
	walk_result_free(&timeline->result);
	free(timeline->waits);
	free(timeline->threads);
	free(timeline->occupancies);
	free(timeline);
}

const struct call_place *timeline_longest(const struct timeline *timeline,
					  const struct function *function)
{
	return map_get(&timeline->longest, function->id);
}

const struct wait *timeline_wait(const struct timeline *timeline, const struct slice *slice)
{
	return slice && slice->wait ? &timeline->waits[slice->wait - 1] : NULL;
}

size_t span_row_seek(const struct span_row *row, uint64_t time_ns)
{
	size_t low = 0, high = row->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (row->slices[middle].period.to_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
