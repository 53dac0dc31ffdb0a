/* Selects the waits that matter, sorts their records, and removes the repeated ones. */
#include "capture/waits/wait_writer.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "capture/system/proc.h"

enum {
	MAX_WAKER_STEPS = 8,
	MAX_NAMED_WAKERS = 256,
	/* In a sample, pid and tid follow the header, the identifier and the address. */
	SAMPLE_PID_OFFSET = 24,
};

struct selection {
	struct map wakers; /* a set of threads */
	struct map named;  /* a set of tids */
	struct map runs;   /* the set of run_key()s that reach into a runnable period */
	struct wait_gap *runnable;
	size_t runnable_count;
};

struct item {
	struct record record;
	uint64_t time_ns;
	uint64_t id; /* 0 for a note */
	bool only_ends;
};

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct wait_gap *)a)->from_ns,
			   ((const struct wait_gap *)b)->from_ns);
}

static bool is_of_chain(const struct selection *selection, const struct wait_facts *facts)
{
	return facts->is_target || map_get(&selection->wakers, facts->thread);
}

static void find_wakers(const struct wait_list *list, struct selection *selection)
{
	size_t before = SIZE_MAX;

	for (int step = 0; step < MAX_WAKER_STEPS && before != selection->wakers.count; step++) {
		before = selection->wakers.count;
		for (const struct whole_wait *wait = list->waits; wait < list->waits + list->count;
		     wait++)
			if (wait->facts.waker && is_of_chain(selection, &wait->facts))
				map_put(&selection->wakers, wait->facts.waker, selection);
	}
}

/* Afterwards, each period ends no earlier than those that start before it. */
static void find_runnable(const struct wait_list *list, struct selection *selection)
{
	for (const struct whole_wait *wait = list->waits; wait < list->waits + list->count; wait++)
		if (wait->facts.is_target && wait->facts.runnable_ns != UNKNOWN)
			*ARRAY_ADD(selection->runnable, selection->runnable_count) =
				(struct wait_gap){ wait->facts.runnable_ns, wait->facts.to_ns };
	if (selection->runnable_count)
		qsort(selection->runnable, selection->runnable_count, sizeof(struct wait_gap),
		      by_start);
	for (size_t i = 1; i < selection->runnable_count; i++)
		selection->runnable[i].to_ns =
			max_u64(selection->runnable[i].to_ns, selection->runnable[i - 1].to_ns);
}

static bool is_runnable_at(const struct selection *selection, uint64_t time_ns)
{
	size_t low = 0, high = selection->runnable_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (selection->runnable[middle].from_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low && time_ns <= selection->runnable[low - 1].to_ns;
}

static uint64_t run_key(uint32_t thread, uint64_t since_ns)
{
	return since_ns ^ (uint64_t)thread << 42;
}

/* The thread that had the CPU when a runnable period began got it earlier. */
static void find_runs(const struct wait_list *list, struct selection *selection)
{
	for (const struct whole_wait *wait = list->waits; wait < list->waits + list->count; wait++)
		if (!wait->facts.is_target && wait->out.size &&
		    is_runnable_at(selection, wait->facts.from_ns))
			map_put(&selection->runs,
				run_key(wait->facts.thread, wait->facts.ran_since_ns), selection);
}

static bool matters(const struct selection *selection, const struct whole_wait *wait)
{
	return is_of_chain(selection, &wait->facts) ||
	       map_get(&selection->runs, run_key(wait->facts.thread, wait->facts.to_ns)) ||
	       (wait->out.size && is_runnable_at(selection, wait->facts.from_ns)) ||
	       (wait->in.size && is_runnable_at(selection, wait->facts.to_ns));
}

/* A waker that keeps its CPU is in no switch, which is where the other threads have their names. */
static void name_waker(struct selection *selection, const struct whole_wait *wait, uint64_t id,
		       struct bytes *out)
{
	char name[PROC_NAME_SIZE];
	struct sample_id waker;
	size_t start;

	if (!wait->facts.waker || !wait->waking.size ||
	    selection->named.count >= MAX_NAMED_WAKERS ||
	    wait->facts.to_ns < wait->facts.from_ns + SHORT_WAIT_NS ||
	    !record_sample_id(&wait->waking, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &waker) ||
	    waker.tid <= 0 || map_put(&selection->named, (uint32_t)waker.tid, selection) ||
	    !proc_name(waker.tid, name))
		return;
	waker.id = id;
	start = record_begin(out, PERF_RECORD_COMM, 0);
	bytes_add_u32(out, (uint32_t)waker.pid);
	bytes_add_u32(out, (uint32_t)waker.tid);
	bytes_add_padded(out, name, 8);
	record_end(out, start, SAMPLE_ID_FIELDS, &waker);
}

static void add_item(struct item **items, size_t *count, const struct record *record, bool is_in)
{
	struct sample_id sample_id;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;

	if (record->size && record_sample_id(record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id))
		*ARRAY_ADD(*items, *count) =
			(struct item){ *record, sample_id.time, is_sample ? sample_id.id : 0,
				       is_in && is_sample };
}

/* Of the copies of one sample, the one that says most comes first. */
static int by_time(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return compare_u64(a->time_ns, b->time_ns);
	if (a->id != b->id)
		return compare_u64(a->id, b->id);
	if (a->only_ends != b->only_ends)
		return a->only_ends - b->only_ends;
	return compare_u64(b->record.size, a->record.size);
}

/* A reader would otherwise see a wait begin whose end is missing, and take it for a long one. */
static void hide_previous_thread(uint8_t *bytes, size_t size, const struct wait_plan *plan)
{
	struct record record;
	struct sample sample;
	uint32_t thread;
	uint8_t *field;

	if (!record_at(bytes, size, &record) ||
	    !record_read_sample(&record, &plan->events[WAIT_SWITCHES].attr.attr, &sample) ||
	    sample.raw_size < plan->fields.prev_pid + sizeof(thread))
		return;
	field = bytes + (sample.raw - bytes) + plan->fields.prev_pid;
	memcpy(&thread, field, sizeof(thread));
	/* The idle task has no waits. */
	if (!thread)
		return;
	memset(field, 0xff, sizeof(thread));
	memset(bytes + SAMPLE_PID_OFFSET, 0xff, 2 * sizeof(thread));
}

struct bytes waits_write(const struct wait_list *list, const struct wait_plan *plan,
			 uint64_t note_id)
{
	struct selection selection = { 0 };
	struct bytes out = { 0 }, notes = { 0 };
	struct item *items = NULL;
	struct record record;
	size_t count = 0;

	find_wakers(list, &selection);
	find_runnable(list, &selection);
	find_runs(list, &selection);
	for (const struct whole_wait *wait = list->waits; wait < list->waits + list->count;
	     wait++) {
		if (!matters(&selection, wait))
			continue;
		name_waker(&selection, wait, note_id, &notes);
		add_item(&items, &count, &wait->out, false);
		add_item(&items, &count, &wait->waking, false);
		add_item(&items, &count, &wait->stack, false);
		add_item(&items, &count, &wait->in, true);
	}
	for (size_t i = 0; i < list->note_count; i++)
		wait_note_add(&notes, &list->notes[i], note_id);
	FOR_EACH_RECORD (record, &notes)
		add_item(&items, &count, &record, false);
	if (count)
		qsort(items, count, sizeof(*items), by_time);
	for (const struct item *item = items; item < items + count; item++) {
		size_t size = item->record.size;

		if (item > items && item->id && item->id == item[-1].id &&
		    item->time_ns == item[-1].time_ns)
			continue;
		bytes_add(&out, item->record.bytes, size);
		if (item->only_ends)
			hide_previous_thread(out.data + out.size - size, size, plan);
	}
	map_free(&selection.wakers, NULL);
	map_free(&selection.runs, NULL);
	map_free(&selection.named, NULL);
	free(selection.runnable);
	free(items);
	bytes_free(&notes);
	return out;
}
