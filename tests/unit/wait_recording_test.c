/* The tracker, the store and the writer of waits, fed with a made-up schedule. */
#include <stdlib.h>
#include <string.h>

#include "capture/waits/stack_budget.h"
#include "capture/waits/wait_tracker.h"
#include "capture/waits/wait_writer.h"
#include "support/unit.h"

enum {
	STACK = 2048,
	THREADS = 8,
	FIRST_TID = 0x3fff00, /* the largest IDs, so that /proc is unlikely to have them */
	RAW_SIZE = 20,
	BLOCKED = 1,
	DEAD = 0x10,
};

struct rig {
	struct plan plan;
	struct event events[WAIT_EVENTS];
	struct wait_tracker tracker;
	uint64_t now_ns;
	struct bytes written;
};

static void start(struct rig *rig)
{
	const uint64_t fields = SAMPLE_ID_FIELDS | PERF_SAMPLE_IP;

	*rig = (struct rig){ .now_ns = NS_PER_S };
	rig->plan.waits = (struct wait_plan){ rig->events, { 0, 4, 8, 0, 4, 8 }, .unit = 16 * KIB };
	for (int i = 0; i < WAIT_EVENTS; i++) {
		rig->events[i].name[0] = 'x';
		rig->events[i].attr.attr.sample_type = fields | PERF_SAMPLE_RAW;
	}
	rig->events[WAIT_STACKS].attr.attr.sample_type = fields | PERF_SAMPLE_STACK_USER;
	rig->events[WAIT_BLOCKED].attr = rig->events[WAIT_STACKS].attr;
	wait_tracker_start(&rig->tracker, &rig->plan, WAIT_BLOCKED + 1);
	rig->tracker.same_ids = true;
	rig->tracker.started_ns = rig->now_ns;
}

static void finish(struct rig *rig)
{
	wait_tracker_free(&rig->tracker);
	bytes_free(&rig->written);
}

/* An event's ID is its number plus 1. RAW is NULL for a sample with a stack. */
static struct record make_sample(struct rig *rig, enum wait_event event, uint32_t tid,
				 const uint32_t *raw, struct bytes *out)
{
	struct record record;

	record_begin(out, PERF_RECORD_SAMPLE, 0);
	bytes_add_u64(out, event + 1);
	bytes_add_u64(out, 0);
	bytes_add_u32(out, tid);
	bytes_add_u32(out, tid);
	bytes_add_u64(out, ++rig->now_ns);
	bytes_add_u64(out, 0);
	if (raw) {
		bytes_add_u32(out, RAW_SIZE);
		bytes_add(out, raw, RAW_SIZE);
	} else {
		bytes_add_u64(out, 2 * (uint64_t)STACK);
		bytes_add_zeros(out, 2 * (size_t)STACK);
		bytes_add_u64(out, STACK);
	}
	record_end(out, 0, 0, NULL);
	assert_true(record_at(out->data, out->size, &record));
	return record;
}

static void feed(struct rig *rig, enum wait_event event, uint32_t tid, const uint32_t *raw)
{
	struct bytes bytes = { 0 };
	struct record record = make_sample(rig, event, tid, raw, &bytes);

	wait_tracker_handle(&rig->tracker, event, &record);
	bytes_free(&bytes);
}

static void switch_to(struct rig *rig, uint32_t previous, uint32_t state, uint32_t next)
{
	feed(rig, WAIT_SWITCHES, previous, (uint32_t[5]){ previous, state, next });
}

static void block_with_stack(struct rig *rig, uint32_t previous, uint32_t next)
{
	switch_to(rig, previous, BLOCKED, next);
	feed(rig, WAIT_STACKS, previous, NULL);
}

static void wake(struct rig *rig, uint32_t waker, uint32_t woken, uint32_t flags)
{
	feed(rig, WAIT_WAKINGS, waker, (uint32_t[5]){ woken, waker, flags });
}

static void write_snapshot(struct rig *rig)
{
	struct wait_list list = { 0 };

	wait_tracker_list(&rig->tracker, NS_PER_S, rig->now_ns, &list);
	bytes_free(&rig->written);
	rig->written = waits_write(&list, &rig->plan.waits, WAIT_BLOCKED + 1);
	free(list.waits);
	free(list.notes);
}

static bool read_sample(const struct rig *rig, const struct record *record, enum wait_event event,
			struct sample *sample)
{
	return record->type == PERF_RECORD_SAMPLE &&
	       record_read_sample(record, &rig->events[event].attr.attr, sample) &&
	       sample->sample_id.id == event + 1;
}

static size_t count_samples(const struct rig *rig, enum wait_event event, uint32_t tid,
			    uint64_t stack_size)
{
	struct record record;
	struct sample sample;
	size_t count = 0;

	FOR_EACH_RECORD (record, &rig->written)
		count += read_sample(rig, &record, event, &sample) &&
			 sample.sample_id.tid == (int32_t)tid && sample.stack_size == stack_size;
	return count;
}

/* Returns the largest value of the notes of KIND, or 0. */
static uint64_t note_value(const struct rig *rig, enum wait_note_kind kind)
{
	struct wait_note note;
	struct record record;
	uint64_t value = 0;

	FOR_EACH_RECORD (record, &rig->written)
		if (wait_note_read(&record, &note) && note.kind == kind)
			value = max_u64(value, note.value);
	return value;
}

/* Two threads take turns for 20,000 switches, and FIRST runs before and after. */
static void storm(struct rig *rig, uint32_t first)
{
	for (uint32_t i = 0; i < 20000; i++) {
		rig->now_ns += 5 * NS_PER_US;
		wake(rig, first + i % 2, first + !(i % 2), 0);
		block_with_stack(rig, first + i % 2, first + !(i % 2));
	}
}

static void test_short_waits_do_not_push_out_a_long_one(void **state)
{
	const uint32_t waiter = FIRST_TID, busy = FIRST_TID + 2;
	struct rig rig;

	(void)state;
	start(&rig);
	block_with_stack(&rig, waiter, busy);
	storm(&rig, busy);
	write_snapshot(&rig);
	assert_int_equal(count_samples(&rig, WAIT_STACKS, waiter, STACK), 1);

	wake(&rig, busy, waiter, 0);
	switch_to(&rig, busy, 0, waiter);
	switch_to(&rig, waiter, DEAD, busy);
	storm(&rig, busy);
	write_snapshot(&rig);
	assert_int_equal(count_samples(&rig, WAIT_STACKS, waiter, STACK), 1);
	assert_int_equal(count_samples(&rig, WAIT_STACKS, waiter, 0), 0);
	assert_true(rig.written.size <= WAIT_STORE_UNITS * rig.plan.waits.unit);
	/* The stacks of short waits go before the waits do, and the notes say what has gone. */
	assert_true(count_samples(&rig, WAIT_STACKS, busy, 0) >
		    count_samples(&rig, WAIT_STACKS, busy, STACK));
	assert_in_range(note_value(&rig, WAIT_NOTE_NO_TARGET_WAITS), 1, SHORT_WAIT_NS);
	assert_in_range(note_value(&rig, WAIT_NOTE_NO_USER_STACKS), 1, SHORT_WAIT_NS);
	finish(&rig);
}

/* Whatever is dropped, each wait that a reader puts together must be one that happened. */
static void test_dropping_never_makes_up_a_wait(void **state)
{
	uint64_t out_ns[THREADS] = { 0 }, seed = 1;
	struct map ends = { 0 }; /* the end of each wait, by its start */
	uint32_t running = 0;
	struct record record;
	struct sample sample;
	size_t checked = 0;
	struct rig rig;

	(void)state;
	start(&rig);
	for (uint32_t i = 0; i < THREADS / 2; i++)
		wait_tracker_add_target(&rig.tracker, (int32_t)(FIRST_TID + i), false, rig.now_ns);
	for (int i = 0; i < 50000; i++) {
		uint32_t next;

		seed = seed * UINT64_C(6364136223846793005) + 1;
		next = (running + 1 + (uint32_t)(seed >> 33) % (THREADS - 1)) % THREADS;
		rig.now_ns += seed >> 56 ? (seed >> 40) % 9000 : (seed >> 20) % (80 * NS_PER_MS);
		wake(&rig, FIRST_TID + running, FIRST_TID + next, 0);
		switch_to(&rig, FIRST_TID + running, BLOCKED, FIRST_TID + next);
		map_put(&ends, out_ns[next], (void *)rig.now_ns);
		out_ns[running] = rig.now_ns;
		running = next;
	}
	write_snapshot(&rig);
	memset(out_ns, 0, sizeof(out_ns));
	FOR_EACH_RECORD (record, &rig.written) {
		uint32_t raw[3];

		if (!read_sample(&rig, &record, WAIT_SWITCHES, &sample))
			continue;
		memcpy(raw, sample.raw, sizeof(raw));
		assert_int_equal((uint32_t)sample.sample_id.tid, raw[0]);
		if (raw[0] != UINT32_MAX) {
			assert_int_equal(out_ns[raw[0] - FIRST_TID], 0);
			out_ns[raw[0] - FIRST_TID] = sample.sample_id.time;
		}
		if (out_ns[raw[2] - FIRST_TID]) {
			assert_int_equal((uintptr_t)map_get(&ends, out_ns[raw[2] - FIRST_TID]),
					 sample.sample_id.time);
			checked++;
		}
		out_ns[raw[2] - FIRST_TID] = 0;
	}
	assert_in_range(checked, 200, 5000);
	map_free(&ends, NULL);
	finish(&rig);
}

static void test_other_threads_are_kept_only_if_they_explain_a_wait(void **state)
{
	const uint32_t target = FIRST_TID, waker = target + 1, its_waker = target + 2;
	const uint32_t interrupted = target + 3, unrelated = target + 4;
	struct rig rig;

	(void)state;
	start(&rig);
	block_with_stack(&rig, target, waker);
	switch_to(&rig, waker, BLOCKED, unrelated);
	switch_to(&rig, unrelated, BLOCKED, interrupted);
	switch_to(&rig, interrupted, 0, 0);
	switch_to(&rig, 0, 0, interrupted);
	wake(&rig, interrupted, its_waker, 0x08);
	switch_to(&rig, interrupted, BLOCKED, its_waker);
	wake(&rig, its_waker, waker, 0);
	switch_to(&rig, its_waker, BLOCKED, waker);
	wake(&rig, waker, target, 0);
	switch_to(&rig, waker, BLOCKED, target);
	write_snapshot(&rig);
	assert_int_equal(count_samples(&rig, WAIT_SWITCHES, waker, 0), 2);
	assert_int_equal(count_samples(&rig, WAIT_SWITCHES, its_waker, 0), 1);
	assert_int_equal(count_samples(&rig, WAIT_SWITCHES, interrupted, 0), 0);
	assert_int_equal(count_samples(&rig, WAIT_SWITCHES, unrelated, 0), 0);
	finish(&rig);
}

static void test_short_waits_do_not_push_out_the_run_of_a_hog(void **state)
{
	const uint32_t target = FIRST_TID, hog = target + THREADS, other = hog + 1;
	struct rig rig;

	(void)state;
	start(&rig);
	block_with_stack(&rig, target, hog);
	wake(&rig, hog, target, 0x08);
	rig.now_ns += 900 * NS_PER_MS;
	switch_to(&rig, hog, 0, target);
	block_with_stack(&rig, target, hog);
	switch_to(&rig, hog, BLOCKED, other);
	for (uint32_t i = 0; i < 20000; i++)
		switch_to(&rig, other + i % 2, 0, other + !(i % 2));
	write_snapshot(&rig);
	assert_int_equal(count_samples(&rig, WAIT_SWITCHES, hog, 0), 1);
	finish(&rig);
}

static void test_a_stack_read_after_its_wait_ended_is_discarded(void **state)
{
	(void)state;
	for (int late = 0; late < 2; late++) {
		struct blocked_thread blocked;
		struct bytes bytes = { 0 };
		struct record record;
		struct rig rig;

		start(&rig);
		wait_tracker_add_target(&rig.tracker, FIRST_TID, false, rig.now_ns);
		switch_to(&rig, FIRST_TID, BLOCKED, 0);
		assert_int_equal(wait_tracker_stackless(&rig.tracker, rig.now_ns, &blocked, 1, 0),
				 0);
		rig.now_ns += READ_PROC_AFTER_NS;
		assert_int_equal(wait_tracker_stackless(&rig.tracker, rig.now_ns, &blocked, 1, 0),
				 1);
		record = make_sample(&rig, WAIT_BLOCKED, FIRST_TID, NULL, &bytes);
		wait_tracker_add_stack(&rig.tracker, &blocked, &record);
		rig.now_ns -= late ? NS_PER_US : 0;
		switch_to(&rig, 0, 0, FIRST_TID);
		write_snapshot(&rig);
		assert_int_equal(count_samples(&rig, WAIT_BLOCKED, FIRST_TID, STACK), !late);
		bytes_free(&bytes);
		finish(&rig);
	}
}

static void test_a_few_short_waits_are_sampled(void **state)
{
	struct blocked_thread blocked[THREADS];
	struct rig rig;

	(void)state;
	start(&rig);
	for (uint32_t i = 0; i < 4; i++) {
		wait_tracker_add_target(&rig.tracker, (int32_t)(FIRST_TID + i), false, rig.now_ns);
		switch_to(&rig, FIRST_TID + i, i ? BLOCKED : 0, 0);
	}
	assert_int_equal(rig.tracker.target_switches[0], 4);
	assert_int_equal(wait_tracker_stackless(&rig.tracker, rig.now_ns, blocked, THREADS, 2), 0);
	rig.now_ns += SAMPLE_PROC_AFTER_NS;
	assert_int_equal(wait_tracker_stackless(&rig.tracker, rig.now_ns, blocked, THREADS, 2), 2);
	/* The first thread was only preempted, so its stack gives no reason. */
	assert_int_equal(blocked[0].tid, FIRST_TID + 1);
	assert_int_equal(wait_tracker_stackless(&rig.tracker, rig.now_ns, blocked, THREADS, 2), 1);
	finish(&rig);
}

/* A storm of 200 switches in each ms ends at STORM_MS. Returns when stacks last came back on. */
static uint64_t stacks_resume_ms(uint64_t storm_ms, uint64_t *stacks)
{
	struct stack_budget budget = { 0 };
	uint64_t switches = 0;

	*stacks = 0;
	for (uint64_t ms = 1; ms < storm_ms + 5000; ms++) {
		uint64_t count = ms < storm_ms ? 200 : ms % 2, taken = budget.is_off ? 0 : count;

		switches += count;
		*stacks += ms < storm_ms ? taken : 0;
		stack_budget_charge(&budget, taken, ms * NS_PER_MS, 2);
		budget.is_off ^= stack_budget_should_toggle(&budget, switches, ms * NS_PER_MS);
	}
	assert_false(budget.is_off);
	return budget.on_ns / NS_PER_MS;
}

static void test_stacks_are_rare_in_a_storm_and_resume_soon_after_it(void **state)
{
	uint64_t stacks;

	(void)state;
	for (uint64_t storm_ms = 10000; storm_ms < 13000; storm_ms += 70) {
		assert_in_range(stacks_resume_ms(storm_ms, &stacks), storm_ms - 10, storm_ms + 500);
		assert_in_range(stacks, 1000, storm_ms / 3);
	}
}

static void test_very_many_waiting_threads_keep_to_the_limits(void **state)
{
	const uint32_t count = 5000;
	struct rig rig;

	(void)state;
	start(&rig);
	for (uint32_t tid = 1; tid <= count; tid++) {
		rig.now_ns += NS_PER_MS;
		block_with_stack(&rig, FIRST_TID - tid, 0);
		assert_true(rig.tracker.stack_bytes <= WAIT_OPEN_UNITS * rig.plan.waits.unit);
		assert_true(rig.tracker.threads.count < count / 10);
	}
	write_snapshot(&rig);
	assert_int_equal(count_samples(&rig, WAIT_STACKS, FIRST_TID - count, STACK), 1);
	assert_int_equal(count_samples(&rig, WAIT_SWITCHES, FIRST_TID - 1, 0), 0);
	assert_int_equal(note_value(&rig, WAIT_NOTE_NO_TARGET_WAITS), UNKNOWN);
	finish(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_short_waits_do_not_push_out_a_long_one),
		cmocka_unit_test(test_dropping_never_makes_up_a_wait),
		cmocka_unit_test(test_other_threads_are_kept_only_if_they_explain_a_wait),
		cmocka_unit_test(test_short_waits_do_not_push_out_the_run_of_a_hog),
		cmocka_unit_test(test_a_stack_read_after_its_wait_ended_is_discarded),
		cmocka_unit_test(test_a_few_short_waits_are_sampled),
		cmocka_unit_test(test_stacks_are_rare_in_a_storm_and_resume_soon_after_it),
		cmocka_unit_test(test_very_many_waiting_threads_keep_to_the_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
