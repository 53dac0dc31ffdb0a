/* Packs each wait into one entry of the history for its length. */
#include "capture/waits/wait_store.h"

#include <string.h>

#include "base/memory.h"

enum {
	MAX_GAPS = 256,
	PARTS = 4,
};

/* A history holds records, so an entry starts like one. The wait's records follow it. */
struct entry {
	struct perf_event_header header;
	struct wait_facts facts;
	uint16_t sizes[PARTS];
};

/* The sizes add up to WAIT_STORE_UNITS. */
void wait_store_start(struct wait_store *store, uint64_t unit)
{
	*store = (struct wait_store){ .gaps = QUEUE_OF(struct wait_gap) };
	for (size_t i = 0; i < WAIT_LENGTHS; i++) {
		store->target[i].history.capacity = i ? unit : 3 * unit;
		store->others[i].history.capacity = i ? unit / 2 : unit + unit / 2;
		store->stacks[i].history.capacity = 2 * unit;
	}
	store->routine_stacks.history.capacity = 2 * unit;
	store->samples.history.capacity = unit;
}

void wait_store_free(struct wait_store *store)
{
	for (size_t i = 0; i < WAIT_LENGTHS; i++) {
		history_free(&store->target[i].history);
		history_free(&store->others[i].history);
		history_free(&store->stacks[i].history);
	}
	history_free(&store->routine_stacks.history);
	history_free(&store->samples.history);
	queue_free(&store->gaps);
	bytes_free(&store->scratch);
}

/*
 * The wait of a thread outside the target also records how long that thread ran before it. A thread
 * that hogs a CPU waits only briefly, so its wait is filed by the length of that run.
 */
static size_t length_of(const struct wait_facts *facts)
{
	uint64_t ns = sub_sat(facts->to_ns, facts->from_ns);
	uint64_t run_ns = sub_sat(facts->from_ns, facts->ran_since_ns);

	if (!facts->is_target && run_ns >= 8 * SHORT_WAIT_NS)
		ns = max_u64(ns, run_ns);
	return (size_t)(ns >= SHORT_WAIT_NS) + (ns >= 8 * SHORT_WAIT_NS) +
	       (ns >= 64 * SHORT_WAIT_NS);
}

static void add_entry(struct wait_store *store, struct wait_tier *tier,
		      const struct whole_wait *wait)
{
	const struct record *parts[PARTS] = { &wait->out, &wait->waking, &wait->stack, &wait->in };
	struct entry entry = { .header.size = sizeof(entry), .facts = wait->facts };
	struct bytes *bytes = &store->scratch;
	struct record record;

	bytes->size = 0;
	bytes_extend(bytes, sizeof(entry));
	for (size_t i = 0; i < PARTS; i++) {
		entry.sizes[i] = parts[i]->size;
		if (parts[i]->size)
			bytes_add(bytes, parts[i]->bytes, parts[i]->size);
	}
	if (bytes->size > UINT16_MAX)
		return;
	entry.header.size = (uint16_t)bytes->size;
	memcpy(bytes->data, &entry, sizeof(entry));
	history_add(&tier->history,
		    &(struct record){ .size = entry.header.size, .bytes = bytes->data });
	while (history_overflow(&tier->history, &record)) {
		memcpy(&entry, record.bytes, sizeof(entry));
		tier->dropped_ns = max_u64(tier->dropped_ns, entry.facts.to_ns);
		tier->longest_dropped_ns = max_u64(tier->longest_dropped_ns,
						   sub_sat(entry.facts.to_ns, entry.facts.from_ns));
	}
}

void wait_store_add(struct wait_store *store, const struct whole_wait *wait,
		    const struct record *without_stack)
{
	size_t length = length_of(&wait->facts);
	struct whole_wait part = *wait;

	part.stack = *without_stack;
	add_entry(store, wait->facts.is_target ? &store->target[length] : &store->others[length],
		  &part);
	if (wait->stack.size == without_stack->size)
		return;
	/* Threads that sleep in a loop would soon push out the stack of a rare wait. */
	add_entry(store,
		  length && wait->facts.is_routine ? &store->routine_stacks
						   : &store->stacks[length],
		  &(struct whole_wait){ wait->facts, .stack = wait->stack });
}

void wait_store_add_record(struct wait_store *store, const struct record *record, uint64_t time_ns)
{
	add_entry(store, &store->samples,
		  &(struct whole_wait){ { time_ns, time_ns, UNKNOWN, .is_target = true },
					.stack = *record });
}

void wait_store_add_note(struct wait_store *store, const struct wait_note *note, uint64_t id)
{
	struct whole_wait wait = { .facts = { note->from_ns, note->to_ns, UNKNOWN,
					      .is_target = true } };
	struct bytes bytes = { 0 };

	wait_note_add(&bytes, note, id);
	record_at(bytes.data, bytes.size, &wait.in);
	add_entry(store, &store->target[length_of(&wait.facts)], &wait);
	bytes_free(&bytes);
}

void wait_store_add_gap(struct wait_store *store, struct wait_gap gap)
{
	struct wait_gap *newest = queue_newest(&store->gaps), oldest;

	if (newest && gap.from_ns <= newest->to_ns) {
		*newest = (struct wait_gap){ min_u64(newest->from_ns, gap.from_ns),
					     max_u64(newest->to_ns, gap.to_ns) };
		return;
	}
	queue_push(&store->gaps, &gap);
	if (store->gaps.count > MAX_GAPS && queue_take(&store->gaps, &oldest))
		((struct wait_gap *)queue_oldest(&store->gaps))->from_ns = oldest.from_ns;
}

static void add_note(struct wait_list *list, enum wait_note_kind kind, struct wait_gap period,
		     uint64_t value)
{
	*ARRAY_ADD(list->notes, list->note_count) =
		(struct wait_note){ kind, period.from_ns, period.to_ns, value, -1, -1 };
}

static void list_entries(const struct history *history, uint64_t since_ns, struct wait_list *list)
{
	struct record record;

	for (uint64_t at = history->oldest; history_at(history, at, &record); at += record.size) {
		const uint8_t *bytes = record.bytes + sizeof(struct entry);
		struct whole_wait wait = { 0 };
		struct record *parts[PARTS] = { &wait.out, &wait.waking, &wait.stack, &wait.in };
		struct entry entry;

		memcpy(&entry, record.bytes, sizeof(entry));
		if (entry.facts.to_ns < since_ns)
			continue;
		wait.facts = entry.facts;
		for (size_t i = 0; i < PARTS; bytes += entry.sizes[i++])
			if (entry.sizes[i])
				record_at(bytes, entry.sizes[i], parts[i]);
		*ARRAY_ADD(list->waits, list->count) = wait;
	}
}

static void list_tier(const struct wait_tier *tier, enum wait_note_kind missing, uint64_t since_ns,
		      struct wait_list *list)
{
	list_entries(&tier->history, since_ns, list);
	if (tier->dropped_ns > since_ns)
		add_note(list, missing, (struct wait_gap){ since_ns, tier->dropped_ns },
			 tier->longest_dropped_ns);
}

void wait_store_list(const struct wait_store *store, uint64_t since_ns, struct wait_list *list)
{
	for (size_t i = 0; i < WAIT_LENGTHS; i++) {
		list_tier(&store->target[i], WAIT_NOTE_NO_TARGET_WAITS, since_ns, list);
		list_tier(&store->others[i], WAIT_NOTE_NO_OTHER_WAITS, since_ns, list);
		list_tier(&store->stacks[i], WAIT_NOTE_NO_USER_STACKS, since_ns, list);
	}
	list_tier(&store->routine_stacks, WAIT_NOTE_NO_USER_STACKS, since_ns, list);
	list_tier(&store->samples, WAIT_NOTE_NO_KERNEL_CLOCK, since_ns, list);
	for (size_t i = 0; i < store->gaps.count; i++) {
		const struct wait_gap *gap = queue_at(&store->gaps, i);

		if (gap->to_ns < since_ns)
			continue;
		add_note(list, WAIT_NOTE_NO_TARGET_WAITS, *gap, UNKNOWN);
		add_note(list, WAIT_NOTE_NO_OTHER_WAITS, *gap, UNKNOWN);
	}
}
