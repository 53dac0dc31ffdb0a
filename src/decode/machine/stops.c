/* Finds the threads that ran while tracing was off, by replaying the context switches. */
#include "decode/machine/stops.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/search.h"

enum {
	ANY_THREAD = -1
};

/* A thread ran during a stop. */
struct untraced_run {
	int32_t tid;
	uint64_t from_ns; /* the earliest start of this and the thread's later runs */
	uint64_t to_ns;
};

/* The state of one CPU's or one thread's buffer while the switches are replayed. */
struct replayed_buffer {
	bool switched_out;
	const struct trace_stop *stop; /* the latest stop that has begun */
	bool listed;                   /* that stop has been added to the result */
};

struct replay {
	struct stops *stops;
	const struct schedule *schedule;
	struct map buffers;
};

void stops_add(struct stops *stops, const struct trace_stop *stop)
{
	*ARRAY_ADD(stops->all, stops->count) = *stop;
}

static struct replayed_buffer *buffer_of(struct replay *replay, int32_t cpu, int32_t tid)
{
	uint64_t key = cpu >= 0 ? (uint32_t)cpu : UINT64_C(1) << 32 | (uint32_t)tid;
	struct replayed_buffer *buffer = map_get(&replay->buffers, key);

	if (!buffer) {
		buffer = must_alloc(1, sizeof(*buffer));
		map_put(&replay->buffers, key, buffer);
	}
	return buffer;
}

static void add_run(struct stops *stops, const struct trace_stop *stop, int32_t tid)
{
	*ARRAY_ADD(stops->runs, stops->run_count) =
		(struct untraced_run){ tid, stop->from_ns, stop->to_ns };
}

static void note_task(struct replay *replay, struct replayed_buffer *buffer, int32_t tid)
{
	if (!buffer->listed) {
		stops_add(replay->stops, buffer->stop);
		add_run(replay->stops, buffer->stop, ANY_THREAD);
		buffer->listed = true;
	}
	if (tid != ANY_THREAD)
		add_run(replay->stops, buffer->stop, tid);
}

static void begin_stop(struct replay *replay, const struct trace_stop *stop)
{
	struct replayed_buffer *buffer = buffer_of(replay, stop->cpu, stop->tid);
	struct validity ignored = ALWAYS;
	const struct cpu_task *task;

	buffer->stop = stop;
	buffer->listed = false;
	if (buffer->switched_out)
		return;
	task = schedule_task(replay->schedule, stop->cpu, stop->from_ns, &ignored);
	if (task)
		note_task(replay, buffer, task->tid);
	else if (stop->cpu < 0 || !replay->stops->by_thread)
		note_task(replay, buffer, stop->tid);
}

static void replay_switch(struct replay *replay, struct replayed_buffer *buffer,
			  const struct context_switch *change)
{
	buffer->switched_out = switch_is_out(change);
	if (!buffer->switched_out && buffer->stop && change->time_ns <= buffer->stop->to_ns)
		note_task(replay, buffer, change->task.tid);
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct trace_stop *)a)->from_ns,
			   ((const struct trace_stop *)b)->from_ns);
}

static int by_stream_offset(const void *a, const void *b)
{
	const struct trace_stop *first = a, *second = b;

	if (first->idx != second->idx)
		return compare_u64(first->idx, second->idx);
	if (first->generation != second->generation)
		return compare_u64(first->generation, second->generation);
	return compare_u64(first->stream_offset, second->stream_offset);
}

static int by_thread_and_end(const void *a, const void *b)
{
	const struct untraced_run *first = a, *second = b;

	if (first->tid != second->tid)
		return first->tid < second->tid ? -1 : 1;
	return compare_u64(first->to_ns, second->to_ns);
}

/*
 * Replays the switches together with the COUNT stops in RECORDED, which are sorted by start time.
 */
static void find_tasks(struct replay *replay, const struct trace_stop *recorded, size_t count)
{
	struct switch_reader reader = schedule_read(replay->schedule);
	const struct context_switch *change = &reader.change;
	size_t next = 0;

	while (next < count || !reader.ended) {
		if (next < count && (reader.ended || recorded[next].from_ns <= change->time_ns)) {
			begin_stop(replay, &recorded[next++]);
			continue;
		}
		if (change->task.cpu >= 0)
			replay_switch(replay, buffer_of(replay, change->task.cpu, -1), change);
		replay_switch(replay, buffer_of(replay, -1, change->task.tid), change);
		switch_reader_advance(&reader);
	}
}

void stops_finish(struct stops *stops, const struct schedule *schedule)
{
	struct replay replay = { stops, schedule, .buffers = { 0 } };
	struct stops recorded = *stops;

	if (!recorded.count)
		return;
	*stops = (struct stops){ .by_thread = schedule->has_switches };
	qsort(recorded.all, recorded.count, sizeof(*recorded.all), by_start);
	find_tasks(&replay, recorded.all, recorded.count);
	map_free(&replay.buffers, free);
	stops_free(&recorded);
	if (!stops->count)
		return;
	qsort(stops->all, stops->count, sizeof(*stops->all), by_stream_offset);
	qsort(stops->runs, stops->run_count, sizeof(*stops->runs), by_thread_and_end);
	for (struct untraced_run *run = stops->runs + stops->run_count - 1; run > stops->runs;
	     run--)
		if (run[-1].tid == run->tid)
			run[-1].from_ns = min_u64(run[-1].from_ns, run->from_ns);
}

void stops_free(struct stops *stops)
{
	free(stops->all);
	free(stops->runs);
}

/* Returns the thread's first run that ended at TIME_NS or later, or NULL. */
static const struct untraced_run *next_run(const struct stops *stops, int32_t tid, uint64_t time_ns)
{
	struct untraced_run key = { stops->by_thread ? tid : ANY_THREAD, .to_ns = time_ns };
	size_t at =
		lower_bound(&key, stops->runs, stops->run_count, sizeof(key), by_thread_and_end);

	return at < stops->run_count && stops->runs[at].tid == key.tid ? &stops->runs[at] : NULL;
}

bool stops_overlap(const struct stops *stops, int32_t tid, uint64_t from_ns, uint64_t to_ns,
		   bool middle)
{
	const struct untraced_run *run = next_run(stops, tid, from_ns);

	for (; run && run->from_ns <= to_ns; run = next_run(stops, tid, run->to_ns + 1)) {
		uint64_t middle_ns = run->from_ns + (run->to_ns - run->from_ns) / 2;

		if (!middle || (from_ns <= middle_ns && middle_ns <= to_ns))
			return true;
		if (run->to_ns >= to_ns)
			break;
	}
	return false;
}

bool stops_end_between(const struct stops *stops, int32_t tid, uint64_t from_ns, uint64_t to_ns)
{
	const struct untraced_run *run = next_run(stops, tid, from_ns);

	return run && run->to_ns < to_ns;
}

uint64_t stops_next_stream_offset(const struct stops *stops, const struct chunk *chunk,
				  uint64_t stream_offset)
{
	struct trace_stop key = { .idx = chunk->idx,
				  .generation = chunk->generation,
				  .stream_offset = stream_offset };
	size_t at = lower_bound(&key, stops->all, stops->count, sizeof(key), by_stream_offset);

	/*
	 * A chunk without a time was imported from a plain perf.data, and the import renumbers the
	 * stream offsets.
	 */
	if (at == stops->count || chunk->time_ns == UNKNOWN || stops->all[at].idx != key.idx ||
	    stops->all[at].generation != key.generation)
		return UNKNOWN;
	return stops->all[at].stream_offset;
}
