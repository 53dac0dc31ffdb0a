/* Explains scripted recordings, in which the right answer is known to the millisecond. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/events/wait_reasons.h"
#include "decode/machine/wait_log.h"
#include "support/unit.h"
#include "support/waiting.h"

#define MS NS_PER_MS
#define ON_FUTEX "__schedule futex_wait __x64_sys_futex "

enum {
	MAIN = TRACED_PID,
	SECOND,
	THIRD,
};

static struct {
	struct snapshot *snapshot;
	struct decoding *decoding;
	struct explanation *explanation;
} opened;

static int close_all(void **state)
{
	(void)state;
	explanation_free(opened.explanation);
	decoding_close(opened.decoding);
	snapshot_free(opened.snapshot);
	memset(&opened, 0, sizeof(opened));
	return 0;
}

static const struct stall *explain_snapshot(struct snapshot *snapshot,
					    struct explain_request request)
{
	struct error err;

	close_all(NULL);
	opened.snapshot = snapshot;
	opened.decoding = decoding_open(snapshot, NULL, &err);
	assert_non_null(opened.decoding);
	opened.explanation = explanation_build(opened.decoding, &request, &err);
	assert_non_null(opened.explanation);
	assert_true(opened.explanation->stall_count > 0);
	assert_true(causes_add_up(opened.explanation));
	return opened.explanation->stalls;
}

static const struct stall *explain(struct script *script, uint64_t from_ms, uint64_t to_ms)
{
	return explain_snapshot(
		script_snapshot(script),
		(struct explain_request){ .tid = MAIN, .period = { from_ms * MS, to_ms * MS } });
}

static void assert_cause(const struct cause *cause, enum cause_kind kind, uint64_t ms,
			 const char *function)
{
	assert_string_equal(cause_kind_name(cause->kind), cause_kind_name(kind));
	assert_int_equal(cause->ns, ms * MS);
	assert_string_equal(cause->function ? cause->function->name : "", function);
}

/* MAIN waits for SECOND, which waits for THIRD, and then for the CPU that THIRD still has. */
static void write_chain(struct script *script)
{
	script_switch(script, 1, 0, 0, 0, MAIN, "");
	script_switch(script, 2, 1, 0, 0, SECOND, "");
	script_switch(script, 5, 1, SECOND, STATE_SLEEPING, THIRD, ON_FUTEX "d a");
	script_switch(script, 10, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "b a");
	script_run(script, 5, 98, 1, THIRD, "f e");
	script_waking(script, 99, 1, THIRD, IN_THREAD, SECOND, "e");
	script_switch(script, 99, 0, 0, 0, SECOND, "");
	script_waking(script, 100, 0, SECOND, IN_THREAD, MAIN, "a");
	script_switch(script, 104, 1, THIRD, STATE_SLEEPING, MAIN, "");
	script_switch(script, 104, 0, SECOND, STATE_SLEEPING, 0, "");
}

static void follows_wake_ups_in_any_pid_namespace(void **state)
{
	(void)state;
	for (int32_t offset = 0; offset <= 1000; offset += 1000) {
		struct script script = { .id_offset = offset };
		const struct stall *stall;

		write_chain(&script);
		stall = explain(&script, 10, 104);
		assert_int_equal(stall->cause_count, 2);
		assert_cause(stall->causes, CAUSE_LOCK, 90, "b");
		assert_int_equal(stall->causes->culprit_count, 2);
		assert_int_equal(stall->causes->culprits[0].tid, SECOND);
		assert_int_equal(stall->causes->culprits[0].ns, 89 * MS);
		assert_int_equal(stall->causes->culprits[1].tid, THIRD);
		assert_cause(&stall->causes[1], CAUSE_RUNQUEUE, 4, "b");
		assert_int_equal(stall->causes[1].culprits->tid, THIRD);
		assert_string_equal(stall->summary,
				    "Waited 90 ms on a futex in b, woken by thread 8, which "
				    "waited on a futex in d, "
				    "woken by thread 9, which spent that time in f.");
	}
}

/* THIRD's switch out is missing, which is what a recording of single tasks would look like too. */
static void one_missing_switch_does_not_hide_that_whole_cpus_were_recorded(void **state)
{
	enum evidence {
		NONE,
		IDLE_TASK,
		ID_INDEX
	};

	(void)state;
	for (enum evidence evidence = NONE; evidence <= ID_INDEX; evidence++) {
		struct script script = { 0 };
		struct snapshot *snapshot;

		if (evidence == IDLE_TASK)
			script_switch(&script, 1, 0, 0, 0, MAIN, "");
		script_switch(&script, 2, 0, MAIN, STATE_SLEEPING, THIRD, "");
		for (uint64_t ms = 10; ms < 30; ms += 2) {
			script_switch(&script, ms, 0, SECOND, STATE_SLEEPING, MAIN, "");
			script_switch(&script, ms + 1, 0, MAIN, STATE_SLEEPING, SECOND, "");
		}
		snapshot = script_snapshot(&script);
		for (size_t i = 0; i < snapshot->event_count; i++) {
			snapshot->events[i].ids->cpu = 0;
			snapshot->events[i].ids->tid = evidence == ID_INDEX ? -1 : MAIN;
		}
		explain_snapshot(snapshot, (struct explain_request){
						   .tid = MAIN, .period = { 11 * MS, 12 * MS } });
		assert_int_equal(opened.decoding->wait_log->has_all_switches, evidence != NONE);
	}
}

static void an_interrupt_does_not_blame_the_running_thread(void **state)
{
	static const struct {
		uint8_t flags;
		const char *stack;
		enum waker_kind by;
	} cases[] = {
		{ IN_HARDIRQ, "hrtimer_wakeup asm_sysvec_apic_timer_interrupt e", WAKER_TIMER },
		{ IN_HARDIRQ, "", WAKER_INTERRUPT },
		{ IN_SOFTIRQ,
		  "sock_def_readable process_backlog handle_softirqs "
		  "asm_sysvec_apic_timer_interrupt __dev_queue_xmit e",
		  WAKER_NETWORK },
		/* The sender delivers a packet on the loopback device itself. */
		{ IN_SOFTIRQ,
		  "sock_def_readable process_backlog handle_softirqs __dev_queue_xmit e",
		  WAKER_THREAD },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct script script = { 0 };
		const struct cause *cause;

		script_switch(&script, 10, 0, MAIN, STATE_SLEEPING, SECOND,
			      "__schedule ep_poll b a");
		script_waking(&script, 50, 0, SECOND, cases[i].flags, MAIN, cases[i].stack);
		script_switch(&script, 50, 0, SECOND, STATE_PREEMPTED, MAIN, "");
		cause = explain(&script, 10, 50)->causes;
		assert_cause(cause, CAUSE_PEER, 40, "b");
		assert_int_equal(cause->woken_by, cases[i].by);
		assert_int_equal(cause->culprit_count, cases[i].by == WAKER_THREAD);
	}
}

static void a_wait_that_a_timeout_interrupts_keeps_its_culprit(void **state)
{
	struct script script = { 0 };
	const struct cause *cause;

	(void)state;
	script_switch(&script, 10, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "b a");
	script_waking(&script, 90, 0, 0, IN_HARDIRQ, MAIN, "hrtimer_wakeup");
	script_switch(&script, 90, 0, 0, 0, MAIN, "");
	script_switch(&script, 91, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "b a");
	script_waking(&script, 100, 1, SECOND, IN_THREAD, MAIN, "");
	script_switch(&script, 100, 0, 0, 0, MAIN, "");
	cause = explain(&script, 10, 100)->causes;
	assert_cause(cause, CAUSE_LOCK, 89, "b");
	assert_int_equal(cause->count, 2);
	assert_int_equal(cause->culprits->waited_ns, 89 * MS);
}

static void a_wait_that_only_timed_out_is_not_said_to_be_for_a_lock(void **state)
{
	(void)state;
	for (int has_stack = 0; has_stack < 2; has_stack++) {
		struct script script = { 0 };

		script_switch(&script, 10, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "b a");
		script_waking(&script, 90, 0, 0, IN_HARDIRQ, MAIN,
			      has_stack ? "hrtimer_wakeup" : "");
		script_switch(&script, 90, 0, 0, 0, MAIN, "");
		assert_string_equal(explain(&script, 10, 90)->summary,
				    "Waited 80 ms until a timeout in b.");
	}
}

/* Between its two waits, the thread takes a major fault and runs for RUN_MS. */
static uint64_t time_blamed_on_the_last_waker(uint64_t run_ms)
{
	struct script script = { 0 };

	script_switch(&script, 10, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "b a");
	script_waking(&script, 1010, 0, 0, IN_HARDIRQ, MAIN, "hrtimer_wakeup");
	script_switch(&script, 1010, 0, 0, 0, MAIN, "");
	script_switch(&script, 1011, 0, MAIN, STATE_DISK_SLEEP, 0,
		      "io_schedule exc_page_fault c a");
	script_switch(&script, 1050, 0, 0, 0, MAIN, "");
	script_switch(&script, 1049 + run_ms, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "b a");
	script_waking(&script, 1149 + run_ms, 1, SECOND, IN_THREAD, MAIN, "");
	script_switch(&script, 1149 + run_ms, 0, 0, 0, MAIN, "");
	return explain(&script, 10, 1149 + run_ms)->causes->culprits->waited_ns;
}

static void a_long_wait_is_resumed_after_a_fault_but_not_after_work(void **state)
{
	(void)state;
	assert_int_equal(time_blamed_on_the_last_waker(5), 1100 * MS);
	assert_int_equal(time_blamed_on_the_last_waker(50), 100 * MS);
}

static void only_the_stack_of_a_lock_makes_a_futex_a_lock(void **state)
{
	static const struct {
		char *inner, *outer;
		enum lock_use use;
	} cases[] = {
		{ "__GI___lll_lock_wait", "___pthread_mutex_lock", USE_LOCK },
		{ NULL, "__pthread_mutex_clocklock_common", USE_LOCK },
		{ "__pthread_mutex_cond_lock", "pthread_cond_wait", USE_LOCK },
		{ "__new_sem_wait_slow64.constprop.0", "PGSemaphoreLock", USE_LOCK },
		{ "__pthread_clockjoin_ex", "unlock_pool", USE_JOIN },
		{ NULL, "pthread_cond_wait@@GLIBC_2.3.2", USE_CONDITION },
		{ NULL, "pthread_barrier_wait", USE_BARRIER },
		{ "__new_sem_wait_slow64.constprop.0", "main", USE_SEMAPHORE },
		{ NULL, "main", USE_FUTEX },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct function inner = { .name = cases[i].inner },
				      outer = { .name = cases[i].outer };
		const struct stack caller = { &outer, .depth = 1 },
				   stack = { &inner, &caller, .depth = 2 };

		assert_int_equal(reason_lock_use("futex", &stack), cases[i].use);
	}
	assert_int_equal(reason_lock_use("flock", NULL), USE_LOCK);
}

/* MAIN waits for SECOND, and each of LENGTH threads but the last for the next, with no stack. */
static const struct stall *explain_chain_without_stacks(int32_t length)
{
	struct script script = { 0 };

	for (int32_t i = 1; i < length; i++)
		script_switch(&script, 5, i, MAIN + i, STATE_SLEEPING, 0, "");
	script_switch(&script, 5, length, 0, 0, MAIN + length, "");
	script_switch(&script, 10, 0, MAIN, STATE_SLEEPING, 0,
		      "__schedule pipe_read ksys_read b a");
	script_run(&script, 10, 100, length, MAIN + length, "f");
	for (int32_t i = length; i--;) {
		script_waking(&script, 100, i + 1, MAIN + i + 1, IN_THREAD, MAIN + i, "");
		script_switch(&script, 100, i, 0, 0, MAIN + i, "");
	}
	return explain(&script, 10, 100);
}

static void a_chain_is_one_readable_sentence(void **state)
{
	(void)state;
	assert_string_equal(
		explain_chain_without_stacks(3)->summary,
		"Waited 90 ms on read in b, woken by thread 8, which waited for thread 9, "
		"which waited for thread 10, which spent that time in f.");
	assert_string_equal(explain_chain_without_stacks(5)->summary,
			    "Waited 90 ms on read in b, woken by thread 8, which waited, through 3 "
			    "other threads, for thread 12, which spent that time in f.");
}

static void the_few_runs_that_are_left_are_not_blamed_for_a_long_wait(void **state)
{
	struct script script = { 0 };
	const struct stall *stall;

	(void)state;
	script_switch(&script, 5, 1, MAIN, STATE_SLEEPING, 0, ON_FUTEX "b a");
	script_waking(&script, 10, 1, 0, IN_HARDIRQ, MAIN, "");
	script_switch(&script, 95, 0, 0, 0, SECOND, "");
	script_switch(&script, 100, 0, SECOND, STATE_SLEEPING, MAIN, "");
	stall = explain(&script, 10, 100);
	assert_string_equal(stall->summary, "Waited 90 ms for a CPU.");
	assert_non_null(strstr(stall->notes[0], "does not show what had the CPU"));
}

static void a_culprit_in_no_mapping_has_no_stack(void **state)
{
	struct script script = { 0 };

	(void)state;
	script_switch(&script, 10, 0, MAIN, STATE_SLEEPING, SECOND, ON_FUTEX "b a");
	script_run(&script, 10, 49, 0, SECOND, "z");
	script_waking(&script, 50, 0, SECOND, IN_THREAD, MAIN, "");
	script_switch(&script, 50, 0, SECOND, STATE_SLEEPING, MAIN, "");
	assert_null(explain(&script, 10, 50)->causes->culprits->stack);
}

static void none_of_many_small_culprits_is_named(void **state)
{
	struct script script = { 0 };
	int32_t running = MAIN;

	(void)state;
	for (int32_t i = 0; i <= 20; i++) {
		int32_t next = i < 20 ? THIRD + i : MAIN;

		script_switch(&script, 10 + 2 * (uint64_t)i, 0, running, STATE_PREEMPTED, next, "");
		running = next;
	}
	assert_string_equal(explain(&script, 10, 50)->summary,
			    "Waited 40 ms for a CPU, behind many threads.");
}

static void an_empty_argument_may_have_been_overwritten(void **state)
{
	static const struct {
		struct call_details call;
		size_t notes;
	} cases[] = {
		{ { .string = { STRING_IN_TIME, .number = 3 } }, 1 },
		{ { .string = { STRING_IN_TIME, .number = 3, .text = "select 1" } }, 0 },
		/* Go passes the length, so this text is known to be empty. */
		{ { .arguments.source = ARGUMENTS_GO, .string = { STRING_IN_TIME, .number = 3 } },
		  0 },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct script script = { 0 };
		struct snapshot *snapshot;
		const struct stall *stall;

		script_switch(&script, 10, 0, 0, 0, MAIN, "");
		script_run(&script, 10, 20, 0, MAIN, "b a");
		snapshot = script_snapshot(&script);
		snapshot->summary.time_ns = 20 * MS;
		snapshot->summary.call_ns = 10 * MS;
		snapshot->summary.trigger_tid = MAIN;
		snapshot->call = cases[i].call;
		stall = explain_snapshot(snapshot, EXPLAIN_REQUEST);
		assert_int_equal(stall->note_count, cases[i].notes);
		if (cases[i].notes)
			assert_non_null(strstr(stall->notes[0], "Argument 3 was empty"));
	}
}

static void recursion_is_written_once(void **state)
{
	struct script script = { 0 };

	(void)state;
	script_switch(&script, 10, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "c c c b b a");
	script_switch(&script, 90, 0, 0, 0, MAIN, "");
	assert_string_equal(explain(&script, 10, 90)->rows->text, "futex in c < b < a");
}

/* Each wait lasts 2 ms, and only every third has a stack. */
static const struct stall *explain_short_waits(const char *even, const char *odd)
{
	struct script script = { 0 };

	for (uint64_t i = 0; i < 60; i++) {
		script_switch(&script, 10 + 3 * i, 0, MAIN, STATE_SLEEPING, 0,
			      i % 3   ? ""
			      : i % 2 ? odd
				      : even);
		script_switch(&script, 12 + 3 * i, 0, 0, 0, MAIN, "");
	}
	return explain(&script, 10, 189);
}

static void short_waits_borrow_a_stack_only_if_the_others_agree(void **state)
{
	const struct stall *stall = explain_short_waits(ON_FUTEX "b a", ON_FUTEX "b a");

	(void)state;
	assert_cause(stall->causes, CAUSE_LOCK, 120, "b");
	assert_int_equal(stall->causes->stackless, 40);
	assert_cause(explain_short_waits(ON_FUTEX "b a", ON_FUTEX "c a")->causes, CAUSE_BLOCKED, 80,
		     "");
}

static void short_disk_waits_borrow_from_waits_whose_state_is_lost(void **state)
{
	struct script script = { 0 };

	(void)state;
	for (uint64_t i = 0; i < 60; i++) {
		script_switch(&script, 10 + 3 * i, 0, MAIN,
			      i < 15 ? STATE_SLEEPING : STATE_DISK_SLEEP, 0,
			      i < 15 ? "__schedule io_schedule b a" : "");
		script_switch(&script, 12 + 3 * i, 0, 0, 0, MAIN, "");
	}
	assert_cause(explain(&script, 10, 189)->causes, CAUSE_DISK, 120, "b");
}

static void a_choice_among_waits_without_stacks_says_what_it_misses(void **state)
{
	struct script script = { 0 };

	(void)state;
	script_switch(&script, 10, 0, 0, 0, MAIN, "");
	script_run(&script, 10, 20, 0, MAIN, "b a");
	script_switch(&script, 21, 0, MAIN, STATE_SLEEPING, 0, "");
	explain_snapshot(script_snapshot(&script), EXPLAIN_REQUEST);
	assert_non_null(strstr(opened.explanation->notes[0], "count as idle time"));
}

static void time_on_the_cpu_is_grouped_under_shared_functions(void **state)
{
	struct script script = { 0 };
	const struct stall *stall;

	(void)state;
	script_switch(&script, 10, 0, 0, 0, MAIN, "");
	script_run(&script, 10, 40, 0, MAIN, "d c b a");
	script_run(&script, 40, 60, 0, MAIN, "e c b a");
	/* These stacks have lost their callers. */
	script_run(&script, 60, 75, 0, MAIN, "c");
	script_run(&script, 75, 95, 0, MAIN, "f");
	script_run(&script, 95, 105, 0, MAIN, "exc_page_fault f");
	script_run(&script, 105, 110, 0, MAIN, "handle_softirqs exc_page_fault f");
	script_switch(&script, 111, 0, MAIN, STATE_SLEEPING, 0, "");
	stall = explain(&script, 10, 110);
	assert_int_equal(stall->cause_count, 4);
	assert_cause(&stall->causes[0], CAUSE_RUNNING, 65, "c");
	assert_int_equal(stall->causes->part_count, 2);
	assert_string_equal(stall->causes->parts[0].function->name, "d");
	assert_int_equal(stall->causes->parts[0].ns, 30 * MS);
	assert_cause(&stall->causes[1], CAUSE_RUNNING, 20, "f");
	assert_cause(&stall->causes[2], CAUSE_FAULT, 10, "f");
	assert_cause(&stall->causes[3], CAUSE_INTERRUPT, 5, "f");
}

/* Explains samples of STACKS, each for 10 ms, in which "a" to "f" have these NAMES. */
static const struct stall *explain_named(const char *const names[6], const char *const *stacks)
{
	struct script script = { 0 };
	struct snapshot *snapshot;
	char map[512] = "";
	uint64_t ms = 10;

	script_switch(&script, ms, 0, 0, 0, MAIN, "");
	for (; *stacks; ms += 10)
		script_run(&script, ms, ms + 10, 0, MAIN, *stacks++);
	script_switch(&script, ms + 1, 0, MAIN, STATE_SLEEPING, 0, "");
	snapshot = script_snapshot(&script);
	for (int i = 0; i < 6 && names[i]; i++)
		text_append(map, sizeof(map), "%c00 100 %s\n", 'a' + i, names[i]);
	extent_release(&snapshot->objects->contents);
	snapshot->objects->contents = extent_adopt(must_strdup(map), strlen(map));
	return explain_snapshot(
		snapshot, (struct explain_request){ .tid = MAIN, .period = { 10 * MS, ms * MS } });
}

#define EXPLAIN_NAMED(names, ...) explain_named(names, (const char *[]){ __VA_ARGS__, NULL })

static void an_interpreter_does_not_hide_the_functions_that_it_calls(void **state)
{
	static const char *const node[] = { "JS:emit",
					    "Builtins_InterpreterEntryTrampoline",
					    "Builtins_CEntry_Return1_ArgvOnStack_BuiltinExit",
					    "JsonParse",
					    "JS:price",
					    "Builtins_MulSmiHandler" };
	static const char *const java[] = { "main", "Interpreter", "put", "next", "e", NULL };
	static const char *const python[] = { "main",      "py::serve", "_PyEval_EvalFrameDefault",
					      "py::price", "e",         "f" };
	const struct stall *stall;

	(void)state;
	stall = EXPLAIN_NAMED(node, "d c b a", "d c b a", "d c b a", "f e b a", "e b a", "f b a");
	assert_string_equal(stall->summary,
			    "Ran for 30 ms of 60 ms in JsonParse, and ran for 20 ms in JS:price.");
	assert_string_equal(stall->rows->text,
			    "JsonParse < ... < Builtins_InterpreterEntryTrampoline < JS:emit");
	assert_cause(&stall->causes[2], CAUSE_RUNNING, 10, node[1]);
	assert_int_equal(stall->note_count, 1);
	assert_non_null(strstr(stall->notes[0], "--interpreted-frames-native-stack"));
	assert_int_equal(EXPLAIN_NAMED(node, "e b a")->note_count, 0);

	assert_cause(EXPLAIN_NAMED(java, "c b a", "c b a", "d b a", "b b a")->causes, CAUSE_RUNNING,
		     20, "put");
	stall = EXPLAIN_NAMED(java, "b b a");
	assert_string_equal(stall->summary, "Ran for 10 ms in interpreted Java code.");
	assert_non_null(strstr(stall->notes[0], "Compiler.perfmap"));
	/* The map is older than this code, which is not the interpreter's. */
	assert_string_equal(EXPLAIN_NAMED(java, "f b a")->summary,
			    "Ran for 10 ms in JIT code that has no name.");

	assert_string_equal(EXPLAIN_NAMED(python, "c d c b a", "e c d c b a")->summary,
			    "Ran for 20 ms in py::price.");
	assert_string_equal(EXPLAIN_NAMED(python, "c c a", "e c a", "f c a")->summary,
			    "Ran for 30 ms in interpreted Python code.");
}

static void time_without_samples_or_switches_is_unknown(void **state)
{
	struct script script = { 0 };
	const struct stall *stall;

	(void)state;
	script_switch(&script, 10, 0, 0, 0, MAIN, "");
	script_run(&script, 10, 20, 0, MAIN, "b a");
	script_run(&script, 80, 90, 0, MAIN, "b a");
	script_switch(&script, 91, 0, MAIN, STATE_SLEEPING, 0, ON_FUTEX "c a");
	/* The switch in between these two is lost. */
	script_switch(&script, 120, 1, MAIN, STATE_SLEEPING, 0, ON_FUTEX "c a");
	stall = explain(&script, 10, 120);
	assert_cause(&stall->causes[0], CAUSE_UNKNOWN, 60, "");
	assert_int_equal(stall->causes[0].missing, MISSING_SAMPLES);
	assert_cause(&stall->causes[1], CAUSE_UNKNOWN, 29, "");
	assert_int_equal(stall->causes[1].missing, MISSING_SWITCH);
	assert_cause(&stall->causes[2], CAUSE_RUNNING, 21, "b");

	script_switch(&script, 10, 0, 0, 0, MAIN, "");
	script_run(&script, 10, 12, 0, MAIN, "b a");
	script_switch(&script, 13, 0, MAIN, STATE_SLEEPING, 0, "");
	stall = explain(&script, 10, 13);
	assert_cause(stall->causes, CAUSE_RUNNING, 3, "");
	assert_int_equal(stall->causes->missing, MISSING_FEW_SAMPLES);
}

static void a_preempted_thread_whose_cpu_idles_is_throttled(void **state)
{
	(void)state;
	for (int32_t next = 0; next <= SECOND; next += SECOND) {
		struct script script = { 0 };

		script_switch(&script, 10, 0, MAIN, STATE_PREEMPTED, next, "b a");
		script_switch(&script, 60, 0, next, 0, MAIN, "");
		assert_cause(explain(&script, 10, 60)->causes,
			     next ? CAUSE_RUNQUEUE : CAUSE_THROTTLED, 50, "b");
	}
}

/* The thread idles in "b" for longer than it stalls, and once waits for a pipe within its work. */
static void an_idle_wait_is_not_chosen(void **state)
{
	struct script script = { 0 };
	const struct stall *stall;

	(void)state;
	for (uint64_t ms = 100; ms <= 600; ms += 100) {
		script_switch(&script, ms, 0, 0, 0, MAIN, "");
		if (ms == 300) {
			script_switch(&script, ms + 1, 0, MAIN, STATE_SLEEPING, 0,
				      "__schedule pipe_read ksys_read d c a");
			script_switch(&script, ms + 31, 0, 0, 0, MAIN, "");
		}
		script_switch(&script, ms + (ms == 300 ? 32 : 2), 0, MAIN, STATE_SLEEPING, 0,
			      "__schedule ep_poll b a");
	}
	stall = explain_snapshot(script_snapshot(&script), EXPLAIN_REQUEST);
	assert_int_equal(opened.explanation->stall_count, 1);
	assert_int_equal(stall->origin, STALL_CHOSEN);
	assert_int_equal(period_length(stall->period), 32 * MS);
	assert_cause(stall->causes, CAUSE_PEER, 30, "d");
	assert_string_equal(stall->causes->syscall, "read");
}

static void add_load(struct bytes *out, uint64_t ms, uint64_t address, uint16_t latency)
{
	bytes_add(out, "\xb0", 1);
	bytes_add_u64(out, UINT64_C(1) << 63 | address);
	bytes_add(out, "\x64", 1);
	bytes_add_u32(out, MAIN);
	bytes_add(out, "\x49\0\x98", 3);
	bytes_add_u16(out, latency);
	bytes_add(out, "\x71", 1);
	bytes_add_u64(out, ms * MS);
}

static void spe_names_the_loads_whose_latency_rose(void **state)
{
	struct bytes trace = { 0 };
	struct snapshot *snapshot;
	const struct normal_calls *normal;

	(void)state;
	for (uint64_t ms = 1; ms < 100; ms++) {
		add_load(&trace, ms, 0xb10, 8);
		add_load(&trace, ms, 0xc20, ms > 50 ? 400 : 4);
		if (ms > 50)
			add_load(&trace, ms, 0xd30, 100);
	}
	snapshot = trace_snapshot(KIND_SPE, trace.data, trace.size);
	bytes_free(&trace);
	snapshot->summary.time_ns = 100 * MS;
	snapshot->summary.call_ns = 49 * MS;
	snapshot->summary.trigger_tid = MAIN;
	for (uint64_t ms = 0; ms < 50; ms += 5)
		*ARRAY_ADD(snapshot->normal_calls, snapshot->normal_call_count) =
			(struct normal_call){ MAIN, ms * MS + 1, (ms + 1 + ms / 15) * MS + 1 };
	normal = &explain_snapshot(snapshot, EXPLAIN_REQUEST)->normal;
	assert_int_equal(normal->count, 10);
	assert_int_equal(normal->median_ns, 2 * MS);
	assert_int_equal(normal->p99_ns, 4 * MS);
	assert_int_equal(normal->load_count, 2);
	assert_string_equal(normal->loads[0].function->name, "c");
	assert_int_equal(normal->loads[0].latency, 400);
	assert_int_equal(normal->loads[0].normal_latency, 4);
	assert_false(normal->loads[0].only_here);
	assert_string_equal(normal->loads[1].function->name, "d");
	assert_true(normal->loads[1].only_here);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_wake_ups_in_any_pid_namespace),
		cmocka_unit_test(one_missing_switch_does_not_hide_that_whole_cpus_were_recorded),
		cmocka_unit_test(an_interrupt_does_not_blame_the_running_thread),
		cmocka_unit_test(a_wait_that_a_timeout_interrupts_keeps_its_culprit),
		cmocka_unit_test(a_wait_that_only_timed_out_is_not_said_to_be_for_a_lock),
		cmocka_unit_test(the_few_runs_that_are_left_are_not_blamed_for_a_long_wait),
		cmocka_unit_test(a_culprit_in_no_mapping_has_no_stack),
		cmocka_unit_test(none_of_many_small_culprits_is_named),
		cmocka_unit_test(an_empty_argument_may_have_been_overwritten),
		cmocka_unit_test(a_long_wait_is_resumed_after_a_fault_but_not_after_work),
		cmocka_unit_test(only_the_stack_of_a_lock_makes_a_futex_a_lock),
		cmocka_unit_test(a_chain_is_one_readable_sentence),
		cmocka_unit_test(recursion_is_written_once),
		cmocka_unit_test(short_waits_borrow_a_stack_only_if_the_others_agree),
		cmocka_unit_test(short_disk_waits_borrow_from_waits_whose_state_is_lost),
		cmocka_unit_test(a_choice_among_waits_without_stacks_says_what_it_misses),
		cmocka_unit_test(time_on_the_cpu_is_grouped_under_shared_functions),
		cmocka_unit_test(an_interpreter_does_not_hide_the_functions_that_it_calls),
		cmocka_unit_test(time_without_samples_or_switches_is_unknown),
		cmocka_unit_test(a_preempted_thread_whose_cpu_idles_is_throttled),
		cmocka_unit_test(an_idle_wait_is_not_chosen),
		cmocka_unit_test(spe_names_the_loads_whose_latency_rose),
	};

	return cmocka_run_group_tests(tests, NULL, close_all);
}
