/* Joins marks into each thread's waits and each CPU's runs. */
#include "decode/machine/wait_log.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/search.h"
#include "decode/machine/wait_marks.h"

/* Two events of one kind that record the same switch do so within this time. */
#define REPEAT_NS (2 * NS_PER_US)
/* try_to_wake_up() traces the wake-up first, and then waits for the thread to leave its CPU. */
#define EARLY_WAKING_NS NS_PER_MS

struct wait_joiner {
	struct logged_thread *thread;
	struct logged_wait *open; /* the wait that no switch in has ended, or NULL */
	unsigned seen;            /* a bit for each kind of mark that the latest wait has had */
	uint8_t stacks;           /* of the sample that is its site */
	const struct wait_mark *early; /* a wake-up that came while the thread was on the CPU */
};

static struct logged_wait *open_wait(struct wait_joiner *joiner, const struct wait_mark *mark)
{
	joiner->open = ARRAY_ADD(joiner->thread->waits, joiner->thread->wait_count);
	*joiner->open =
		(struct logged_wait){ UNKNOWN,       UNKNOWN,      UNKNOWN,        mark->time_ns,
				      .out_cpu = -1, .in_cpu = -1, .waker_tid = -1 };
	joiner->seen = joiner->stacks = 0;
	return joiner->open;
}

static bool repeats(const struct wait_joiner *joiner, const struct wait_mark *mark, uint64_t time)
{
	return !(joiner->seen & 1U << mark->kind) || mark->time_ns - time <= REPEAT_NS;
}

static bool same_cpu(int32_t a, int32_t b)
{
	return a == b || a < 0 || b < 0;
}

static void on_out(struct wait_joiner *joiner, const struct wait_mark *mark)
{
	struct logged_wait *wait = joiner->open;

	if (!wait || wait->out_ns == UNKNOWN || !same_cpu(wait->out_cpu, mark->cpu) ||
	    !repeats(joiner, mark, wait->out_ns)) {
		wait = open_wait(joiner, mark);
		wait->out_ns = mark->time_ns;
	}
	if (mark->cpu >= 0)
		wait->out_cpu = mark->cpu;
	wait->whole |= mark->in_stream && mark->kind != MARK_OUT_SAMPLE;
	if (mark->detail > wait->leaving)
		wait->leaving = mark->detail;
	if (mark->stacks > joiner->stacks) {
		wait->site = mark->place;
		joiner->stacks = mark->stacks;
	}
}

/*
 * The thread may have been woken while /proc was read, so such a sample begins only a first wait.
 */
static void on_blocked(struct wait_joiner *joiner, const struct wait_mark *mark)
{
	struct logged_wait *wait =
		joiner->thread->wait_count ? joiner->open : open_wait(joiner, mark);

	if (!wait || wait->leaving == LEFT_PREEMPTED)
		return;
	wait->whole |= wait->out_ns == UNKNOWN;
	if (!wait->site.size || mark->stacks > joiner->stacks) {
		wait->site = mark->place;
		joiner->stacks = mark->stacks;
	}
}

static void set_waking(struct logged_wait *wait, const struct wait_mark *mark)
{
	wait->woken_ns = max_u64(mark->time_ns, wait->first_ns);
	wait->waking = mark->place;
	wait->waker_tid = mark->waker_tid;
	wait->wake_context = mark->detail;
}

static void on_waking(struct wait_joiner *joiner, const struct wait_mark *mark)
{
	struct logged_wait *wait = joiner->open;

	if (!wait && joiner->thread->wait_count) {
		joiner->early = mark;
		return;
	}
	/* A thread can be preempted after it has prepared to sleep. It stays runnable. */
	if (wait && wait->leaving == LEFT_PREEMPTED)
		return;
	if (wait && wait->woken_ns != UNKNOWN && repeats(joiner, mark, wait->woken_ns))
		return;
	if (!wait || wait->woken_ns != UNKNOWN)
		wait = open_wait(joiner, mark);
	set_waking(wait, mark);
}

static void on_in(struct wait_joiner *joiner, const struct wait_mark *mark)
{
	const struct logged_thread *thread = joiner->thread;
	const struct wait_mark *early = joiner->early;
	struct logged_wait *wait = joiner->open;

	if (!wait && thread->wait_count) {
		struct logged_wait *last = &thread->waits[thread->wait_count - 1];

		if (same_cpu(last->in_cpu, mark->cpu) && repeats(joiner, mark, last->in_ns)) {
			last->in_cpu = mark->cpu < 0 ? last->in_cpu : mark->cpu;
			return;
		}
	}
	if (!wait)
		wait = open_wait(joiner, mark);
	if (early && wait->woken_ns == UNKNOWN && wait->leaving != LEFT_PREEMPTED &&
	    mark->time_ns - early->time_ns < EARLY_WAKING_NS)
		set_waking(wait, early);
	wait->in_ns = mark->time_ns;
	wait->in_cpu = mark->cpu;
	joiner->thread->has_both_switches |= wait->out_ns != UNKNOWN;
	joiner->open = NULL;
	joiner->early = NULL;
}

static int compare_marks(const void *left, const void *right)
{
	const struct wait_mark *a = left, *b = right;

	return a->time_ns != b->time_ns ? compare_u64(a->time_ns, b->time_ns) : a->kind - b->kind;
}

static void join_wait(struct wait_log *log, struct map *joiners, const struct wait_mark *mark)
{
	struct wait_joiner *joiner = map_get(joiners, (uint32_t)mark->tid);

	if (!joiner) {
		joiner = must_alloc(1, sizeof(*joiner));
		joiner->thread = wait_log_add_thread(log, mark->tid);
		map_put(joiners, (uint32_t)mark->tid, joiner);
	}
	if (mark_is_out(mark))
		on_out(joiner, mark);
	else if (mark_is_in(mark))
		on_in(joiner, mark);
	else if (mark->kind == MARK_BLOCKED)
		on_blocked(joiner, mark);
	else
		on_waking(joiner, mark);
	joiner->seen |= 1U << mark->kind;
	joiner->thread->has_both_switches |=
		mark->kind == MARK_OUT_RECORD || mark->kind == MARK_IN_RECORD;
}

/* A hardirq may nest in a softirq. An interrupt whose exit is lost ends up with no length. */
static void join_interrupt(struct logged_cpu *cpu, uint64_t *depth, const struct wait_mark *mark)
{
	if (mark->kind == MARK_IRQ_ENTRY && (!*depth || *depth > 1)) {
		*ARRAY_ADD(cpu->interrupts, cpu->interrupt_count) =
			(struct period){ mark->time_ns, mark->time_ns };
		*depth = 1;
	} else if (mark->kind == MARK_IRQ_ENTRY) {
		++*depth;
	} else if (mark->kind == MARK_IRQ_EXIT && *depth) {
		cpu->interrupts[cpu->interrupt_count - 1].to_ns = mark->time_ns;
		--*depth;
	} else if (mark_is_out(mark)) {
		*depth = 0;
	}
}

struct cpu_joiner {
	struct logged_cpu cpu; /* first, so that freeing it frees all */
	uint64_t irq_depth;
};

static void join_run(struct wait_log *log, const struct wait_mark *mark)
{
	struct cpu_joiner *joiner = map_get(&log->cpus, (uint32_t)mark->cpu);
	struct logged_cpu *cpu;
	struct cpu_run *last;
	uint64_t last_from_ns;
	bool continues;

	if (!joiner) {
		joiner = must_alloc(1, sizeof(*joiner));
		map_put(&log->cpus, (uint32_t)mark->cpu, joiner);
	}
	cpu = &joiner->cpu;
	join_interrupt(cpu, &joiner->irq_depth, mark);
	/* The stream has every switch while a thread is runnable, but not the one before that. */
	if (log->has_all_switches && log->stream_from_ns != UNKNOWN &&
	    mark->kind != MARK_OUT_TRACEPOINT && mark->kind != MARK_IN_TRACEPOINT)
		return;
	last = cpu->run_count ? &cpu->runs[cpu->run_count - 1] : NULL;
	last_from_ns = last ? last->period.from_ns : 0; /* ARRAY_ADD() may move LAST */
	continues = last && last->tid == mark->tid && last->period.to_ns == UNKNOWN;
	if (mark_is_out(mark) && continues)
		last->period.to_ns = mark->time_ns;
	else if (mark->kind == MARK_OUT_TRACEPOINT && log->has_all_switches &&
		 !(last && last->period.to_ns == mark->time_ns))
		*ARRAY_ADD(cpu->runs, cpu->run_count) =
			(struct cpu_run){ { last_from_ns, mark->time_ns }, mark->tid };
	else if (mark_is_in(mark) && !continues)
		*ARRAY_ADD(cpu->runs, cpu->run_count) =
			(struct cpu_run){ { mark->time_ns, UNKNOWN }, mark->tid };
}

/* Returns whether the ID index ties a tracepoint to a CPU and no thread, as for perf -a or -G. */
static bool has_cpu_wide_tracepoint(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct snapshot_event *event = &snapshot->events[i];

		if (event->attr.attr.type == PERF_TYPE_TRACEPOINT && event->id_count &&
		    event->ids->cpu >= 0 && event->ids->tid < 0)
			return true;
	}
	return false;
}

/*
 * A perf.data does not always say whether sched_switch saw every thread. A sample in the idle task
 * proves it. Failing that, it did if 99% of the threads that are shown getting a CPU are also shown
 * leaving it, or 90% if the event was opened on whole CPUs.
 */
static bool traces_all_switches(const struct wait_log *log, const struct wait_marks *marks,
				const struct snapshot *snapshot)
{
	const struct logged_cpu *cpu;
	size_t runs = 0, open = 0;
	bool traced = false;

	for (size_t i = 0; i < marks->count; i++) {
		if (marks->all[i].kind == MARK_OUT_TRACEPOINT && marks->all[i].tid == 0)
			return true;
		traced |= marks->all[i].kind == MARK_IN_TRACEPOINT;
	}
	for (size_t at = 0; (cpu = map_next(&log->cpus, &at));) {
		for (size_t i = 0; i + 1 < cpu->run_count; i++) {
			runs += cpu->runs[i].tid != 0;
			open += cpu->runs[i].tid && cpu->runs[i].period.to_ns == UNKNOWN;
		}
	}
	return traced && runs && open <= runs / (has_cpu_wide_tracepoint(snapshot) ? 10 : 100);
}

static void read_coverage(struct wait_log *log, const struct wait_marks *marks)
{
	log->stream_from_ns = UNKNOWN;
	for (size_t i = 0; i < marks->note_count; i++) {
		const struct wait_note *note = &marks->notes[i];

		if (note->kind == WAIT_NOTE_COVERED)
			log->stream_from_ns = min_u64(log->stream_from_ns, note->from_ns);
		if (note->kind == WAIT_NOTE_NO_TARGET_WAITS && note->value == UNKNOWN)
			*ARRAY_ADD(log->losses, log->loss_count) =
				(struct period){ note->from_ns, note->to_ns };
	}
	log->period.from_ns = min_u64(log->period.from_ns, log->stream_from_ns);
	for (size_t i = 0; !log->has_all_switches && i < marks->count; i++)
		log->has_all_switches =
			marks->all[i].in_stream && marks->all[i].kind == MARK_IN_TRACEPOINT;
}

static void add_throttling(struct wait_log *log, const struct wait_note *note)
{
	struct logged_thread *thread = map_get(&log->threads, (uint32_t)note->tid);
	size_t count = thread ? logged_waits_until(
					thread, note->from_ns + (note->to_ns - note->from_ns) / 2)
			      : 0;

	if (!count || thread->waits[count - 1].in_ns <= note->from_ns)
		return;
	if (note->kind == WAIT_NOTE_THROTTLED)
		thread->waits[count - 1].throttled_ns = note->value;
	else
		thread->waits[count - 1].maybe_throttled = true;
}

bool wait_log_has_loss(const struct wait_log *log, struct period period)
{
	for (size_t i = 0; i < log->loss_count; i++)
		if (period_overlap(log->losses[i], period))
			return true;
	return false;
}

static int by_sample_time(const void *a, const void *b)
{
	return compare_u64(((const struct kernel_sample *)a)->time_ns,
			   ((const struct kernel_sample *)b)->time_ns);
}

/* Merged snapshots may repeat a sample. */
static void finish_thread(const struct wait_log *log, struct logged_thread *thread)
{
	size_t kept = 0;

	for (size_t i = 0; log->loss_count && i < thread->wait_count; i++)
		thread->waits[i].whole &= !wait_log_has_loss(
			log, (struct period){ thread->waits[i].first_ns, thread->waits[i].in_ns });
	if (thread->kernel_sample_count)
		qsort(thread->kernel_samples, thread->kernel_sample_count,
		      sizeof(*thread->kernel_samples), by_sample_time);
	for (size_t i = 0; i < thread->kernel_sample_count; i++)
		if (!kept ||
		    thread->kernel_samples[i].time_ns != thread->kernel_samples[kept - 1].time_ns)
			thread->kernel_samples[kept++] = thread->kernel_samples[i];
	thread->kernel_sample_count = kept;
}

struct wait_log *wait_log_read(const struct snapshot *snapshot, const struct machine_state *machine,
			       struct error *err)
{
	struct wait_log *log = must_alloc(1, sizeof(*log));
	struct map joiners = { 0 };
	struct logged_thread *thread;
	struct wait_marks marks;
	bool good = wait_marks_read(&marks, log, snapshot, machine, err);

	log->has_all_switches = machine->cpu_wide;
	read_coverage(log, &marks);
	if (good && marks.count)
		qsort(marks.all, marks.count, sizeof(*marks.all), compare_marks);
	for (size_t i = 0; good && i < marks.count; i++) {
		const struct wait_mark *mark = &marks.all[i];

		log->has_switches |= mark_is_out(mark) || mark_is_in(mark);
		log->has_sites |= mark_is_out(mark) && mark->stacks;
		log->has_wakings |= mark->kind == MARK_WAKING;
		if (mark->cpu >= 0)
			join_run(log, mark);
		if (mark->tid > 0 && mark->kind < MARK_IRQ_ENTRY)
			join_wait(log, &joiners, mark);
	}
	log->has_all_switches = log->has_all_switches || traces_all_switches(log, &marks, snapshot);
	for (size_t i = 0; i < marks.note_count; i++)
		if (marks.notes[i].kind == WAIT_NOTE_THROTTLED ||
		    marks.notes[i].kind == WAIT_NOTE_MAYBE_THROTTLED)
			add_throttling(log, &marks.notes[i]);
	for (size_t at = 0; (thread = map_next(&log->threads, &at));)
		finish_thread(log, thread);
	free(marks.notes);
	map_free(&joiners, free);
	free(marks.all);
	if (good)
		return log;
	wait_log_free(log);
	return NULL;
}

static void free_thread(void *item)
{
	struct logged_thread *thread = item;

	free(thread->name);
	free(thread->waits);
	free(thread->kernel_samples);
	free(thread);
}

static void free_cpu(void *item)
{
	struct logged_cpu *cpu = item;

	free(cpu->runs);
	free(cpu->interrupts);
	free(cpu);
}

void wait_log_free(struct wait_log *log)
{
	if (!log)
		return;
	map_free(&log->threads, free_thread);
	map_free(&log->cpus, free_cpu);
	free(log->losses);
	free(log);
}

const struct logged_thread *wait_log_thread(const struct wait_log *log, int32_t tid)
{
	return map_get(&log->threads, (uint32_t)tid);
}

const struct logged_cpu *wait_log_cpu(const struct wait_log *log, int32_t cpu)
{
	return map_get(&log->cpus, (uint32_t)cpu);
}

static int wait_is_later(const void *wait, const void *time)
{
	return ((const struct logged_wait *)wait)->first_ns > *(const uint64_t *)time ? 1 : -1;
}

size_t logged_waits_until(const struct logged_thread *thread, uint64_t time)
{
	return lower_bound(&time, thread->waits, thread->wait_count, sizeof(*thread->waits),
			   wait_is_later);
}

static int run_is_later(const void *run, const void *time)
{
	return ((const struct cpu_run *)run)->period.from_ns > *(const uint64_t *)time ? 1 : -1;
}

size_t logged_runs_until(const struct logged_cpu *cpu, uint64_t time)
{
	return lower_bound(&time, cpu->runs, cpu->run_count, sizeof(*cpu->runs), run_is_later);
}

static int ends_later(const void *period, const void *time)
{
	return ((const struct period *)period)->to_ns > *(const uint64_t *)time ? 1 : -1;
}

size_t logged_interrupts_before(const struct logged_cpu *cpu, uint64_t time)
{
	return lower_bound(&time, cpu->interrupts, cpu->interrupt_count, sizeof(*cpu->interrupts),
			   ends_later);
}
