/* Tests how loop:, syscall: and runqueue: find their intervals in the kernel's records. */
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "capture/triggers/intervals.h"
#include "support/unit.h"

/* These are from arch/x86/entry/syscalls and include/linux/errno.h. */
enum {
	READ = 0,
	POLL = 7,
	NANOSLEEP = 35,
	EXECVE = 59,
	FSYNC = 74,
	RESTART = 219,
	EPOLL_WAIT = 232,
	POLL_32 = 168,
	ERESTARTSYS = 512,
	ERESTART_RESTARTBLOCK = 516,
	TID = 7,
};

static struct syscall_set set;
static struct intervals intervals;
static bool compat;

static void start_on(const char *arch, const char *text)
{
	struct trigger_spec spec;
	struct error err;

	assert_true(trigger_parse(text, &spec, &err) && syscall_set_init(&set, &spec, arch, &err));
	intervals_clear(&intervals);
	intervals = (struct intervals){ spec.kind, spec.amount, .syscalls = &set };
	compat = false;
}

static void start(const char *text)
{
	start_on("x86_64", text);
}

/* Times are in milliseconds. Returns the length of the interval that the hit ends, or 0. */
static uint64_t feed(uint64_t time, int32_t tid, struct kernel_hit kernel)
{
	struct hit hit = { .time_ns = time * NS_PER_MS, .role = ROLE_KERNEL, .tid = tid };
	const struct interval *interval;

	hit.kernel = kernel;
	hit.kernel.compat = compat;
	interval = intervals_process_hit(&intervals, &hit);
	return interval ? time - interval->from_ns / NS_PER_MS : 0;
}

static uint64_t enter(uint64_t time, int64_t number)
{
	return feed(time, TID, (struct kernel_hit){ KERNEL_SYSCALL_ENTRY, .number = number });
}

static uint64_t leave(uint64_t time, int64_t number, int64_t result)
{
	return feed(time, TID,
		    (struct kernel_hit){ KERNEL_SYSCALL_EXIT, .number = number, .result = result });
}

static uint64_t schedule(uint64_t time, enum kernel_event event)
{
	return feed(time, TID, (struct kernel_hit){ .event = event });
}

static void wake(uint64_t time, int32_t tid)
{
	assert_int_equal(feed(time, 0, (struct kernel_hit){ KERNEL_WAKEUP, .number = tid }), 0);
}

static void a_turn_runs_from_a_return_to_the_next_call(void **state)
{
	(void)state;
	start("loop:1s");
	assert_int_equal(enter(10, EPOLL_WAIT) + leave(100, EPOLL_WAIT, 1), 0);
	/* A sleep that is restarted is still part of the turn. */
	assert_int_equal(enter(105, RESTART) + leave(110, RESTART, 0), 0);
	assert_int_equal(enter(130, POLL), 30);
	/* A poll that is restarted goes on waiting. */
	leave(200, POLL, -ERESTART_RESTARTBLOCK);
	assert_int_equal(enter(201, RESTART), 1);
	leave(900, RESTART, 1);
	assert_int_equal(enter(905, POLL), 5);
	/* A new program has a new loop. */
	leave(910, POLL, 1);
	leave(920, EXECVE, 0);
	assert_int_equal(enter(2000, POLL), 0);
}

/* A poll of WAIT ms from *TIME, and then a turn. Returns whether the turn is left out. */
static bool is_left_out(uint64_t *time, int64_t number, int32_t pid, uint64_t wait, uint64_t turn)
{
	struct hit hit = { .role = ROLE_KERNEL, .pid = pid, .tid = TID };

	leave(*time + wait, number, 1);
	*time += wait + turn;
	hit.time_ns = *time * NS_PER_MS;
	hit.kernel = (struct kernel_hit){ KERNEL_SYSCALL_ENTRY, .number = number };
	return intervals_is_between_jobs(&intervals, intervals_process_hit(&intervals, &hit), &hit,
					 0);
}

static void a_worker_that_polls_now_and_then_is_no_loop(void **state)
{
	uint64_t time = 60000;

	(void)state;
	start("loop:50ms");
	enter(time, POLL);
	for (int i = 0; i < 100; i++)
		assert_true(is_left_out(&time, POLL, 1, 100, 300));
	assert_false(is_left_out(&time, POLL, TID, 1, 300));
	/* A busy loop hardly waits, but its turns are short. */
	for (int i = 0; i < 40; i++)
		assert_false(is_left_out(&time, POLL, 1, 0, 10));
	assert_false(is_left_out(&time, POLL, 1, 0, 300));
	assert_false(is_left_out(&time, POLL, 1, 1000, 60000));
	assert_true(is_left_out(&time, POLL, 1, 1, 300));
	assert_false(is_left_out(&time, EPOLL_WAIT, 1, 1, 300));
	/* This one has been in its poll since before the trigger was armed. */
	start("loop:50ms");
	assert_false(is_left_out(&time, POLL, 1, 0, 300));
}

static void each_size_of_program_has_its_own_numbers(void **state)
{
	(void)state;
	start("loop:1s");
	leave(10, POLL_32, 0);
	assert_int_equal(enter(20, POLL_32), 0);
	compat = true;
	leave(30, POLL_32, 1);
	assert_int_equal(enter(35, POLL), 0);
	assert_int_equal(enter(40, POLL_32), 10);
	leave(50, POLL_32, -ERESTART_RESTARTBLOCK);
	assert_int_equal(enter(900, POLL_32), 0);

	start_on("aarch64", "loop:1s");
	assert_int_equal(syscall_set_use(&set, false, 22), SYSCALL_FOLLOWED); /* epoll_pwait */
	assert_int_equal(syscall_set_use(&set, false, 73), SYSCALL_POLL);     /* ppoll */
	assert_int_equal(syscall_set_use(&set, true, 252), SYSCALL_FOLLOWED); /* epoll_wait */
	assert_int_equal(syscall_set_use(&set, false, EPOLL_WAIT), SYSCALL_IGNORED);
	start_on("aarch64", "syscall:1s:fsync,fdatasync");
	assert_string_equal(set.filter, "id>=82&&(id<=83||id>=118&&(id<=118||id>=128&&(id<=128||"
					"id>=148&&(id<=148))))");
}

static void a_restarted_call_is_one_call(void **state)
{
	(void)state;
	start("syscall:1s:nanosleep,read");
	enter(10, NANOSLEEP);
	assert_int_equal(leave(20, NANOSLEEP, -ERESTART_RESTARTBLOCK), 0);
	enter(500, RESTART);
	assert_int_equal(leave(610, RESTART, 0), 600);
	/* This restarts a call that is not followed. */
	enter(700, RESTART);
	assert_int_equal(leave(800, RESTART, 0), 0);

	enter(1000, READ);
	leave(1100, READ, -ERESTARTSYS);
	enter(1101, READ);
	assert_int_equal(leave(1200, READ, 1), 200);
	/* The program did something else before it called again. */
	enter(2000, READ);
	leave(2100, READ, -ERESTARTSYS);
	enter(2900, READ);
	assert_int_equal(leave(4000, READ, -ERESTARTSYS), 1100);
	enter(4000, READ);
	assert_int_equal(leave(4005, READ, 1), 5);
}

static void the_default_leaves_out_waiting_for_work(void **state)
{
	(void)state;
	start("syscall:1s");
	assert_int_equal(syscall_set_use(&set, false, FSYNC), SYSCALL_FOLLOWED);
	assert_int_equal(syscall_set_use(&set, false, READ), SYSCALL_ON_FILES);
	assert_int_equal(syscall_set_use(&set, false, EPOLL_WAIT), SYSCALL_IGNORED);
	assert_int_equal(syscall_set_use(&set, false, 455), SYSCALL_IGNORED); /* futex_wait */
	assert_int_equal(syscall_set_use(&set, true, POLL_32), SYSCALL_IGNORED);
	assert_int_equal(syscall_set_use(&set, false, -1), SYSCALL_IGNORED);
	assert_in_range(strlen(set.filter), 1, sizeof(set.filter) - 2);
}

static void a_wait_begins_at_a_wakeup_or_a_preemption(void **state)
{
	(void)state;
	start("runqueue:1s");
	wake(10, TID);
	assert_int_equal(schedule(13, KERNEL_SWITCH_IN), 3);
	schedule(20, KERNEL_PREEMPTED);
	assert_int_equal(schedule(25, KERNEL_SWITCH_IN), 5);
	/* It is woken while it runs, and sleeps later. */
	wake(30, TID);
	schedule(40, KERNEL_BLOCKED);
	assert_int_equal(schedule(50, KERNEL_SWITCH_IN), 0);

	intervals.in_namespace = true;
	feed(60, TID, (struct kernel_hit){ KERNEL_THREAD_ID, .number = 4121 });
	schedule(60, KERNEL_BLOCKED);
	wake(70, 4121);
	wake(75, TID);
	assert_int_equal(schedule(80, KERNEL_SWITCH_IN), 10);
}

/* Every 10 ms, an interval of 3 ms begins. Records are dropped in runs, but not all of them. */
static void lost_records_give_no_false_duration(void **state)
{
	static const char *const specs[] = { "loop:1s", "syscall:1s", "runqueue:1s" };
	static const struct kernel_hit edges[][2] = {
		{ { KERNEL_SYSCALL_EXIT, .number = POLL },
		  { KERNEL_SYSCALL_ENTRY, .number = POLL } },
		{ { KERNEL_SYSCALL_ENTRY, .number = FSYNC },
		  { KERNEL_SYSCALL_EXIT, .number = FSYNC } },
		{ { .event = KERNEL_PREEMPTED }, { .event = KERNEL_SWITCH_IN } },
	};
	unsigned seed = 1;

	(void)state;
	for (size_t kind = 0; kind < COUNT_OF(specs); kind++) {
		uint64_t lost_until = 0, timed = 0;

		start(specs[kind]);
		for (uint64_t step = 2; step < 20000; step++) {
			uint64_t time = step / 2 * 10 + step % 2 * 3, length;

			if (time <= lost_until && rand_r(&seed) % 2)
				continue;
			length = feed(time, TID, edges[kind][step % 2]);
			assert_true(length == 0 || length == 3);
			timed += length == 3;
			if (rand_r(&seed) % 50)
				continue;
			lost_until = max_u64(lost_until, time + (uint64_t)rand_r(&seed) % 100);
			intervals_process_hit(
				&intervals,
				&(struct hit){ .role = ROLE_LOST,
					       .lost_until_ns = lost_until * NS_PER_MS });
		}
		assert_in_range(timed, 7000, 10000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_turn_runs_from_a_return_to_the_next_call),
		cmocka_unit_test(a_worker_that_polls_now_and_then_is_no_loop),
		cmocka_unit_test(each_size_of_program_has_its_own_numbers),
		cmocka_unit_test(a_restarted_call_is_one_call),
		cmocka_unit_test(the_default_leaves_out_waiting_for_work),
		cmocka_unit_test(a_wait_begins_at_a_wakeup_or_a_preemption),
		cmocka_unit_test(lost_records_give_no_false_duration),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
