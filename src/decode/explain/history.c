/* Follows a thread's waits through an interval, and leaves out what the holes may hide. */
#include "decode/explain/history.h"

#include "base/memory.h"

struct history_builder {
	struct decoding *decoding;
	struct wait_reader *reader;
	const struct logged_thread *thread;
	struct history history;
	struct period left; /* what has no piece yet */
};

struct period history_bounds(const struct decoding *decoding)
{
	struct period covered = decoding->machine.coverage.period,
		      logged = decoding->wait_log->period;

	if (!period_length(covered))
		return period_length(logged) ? logged : ALL_TIME;
	return (struct period){ min_u64(covered.from_ns, logged.from_ns),
				max_u64(covered.to_ns, logged.to_ns) };
}

/* Makes PIECE last until UNTIL. */
static void add(struct history_builder *builder, struct piece piece, uint64_t until)
{
	piece.period = period_within(builder->left, (struct period){ 0, until });
	if (!period_length(piece.period))
		return;
	*ARRAY_ADD(builder->history.pieces, builder->history.count) = piece;
	builder->left.from_ns = piece.period.to_ns;
}

static void add_unknown(struct history_builder *builder, enum missing_data missing, uint64_t until)
{
	add(builder, (struct piece){ PIECE_UNKNOWN, .cpu = -1, .missing = missing }, until);
}

/* For a time in which a switch must have been lost. */
static void add_lost(struct history_builder *builder, uint64_t since, uint64_t until)
{
	struct hole hole = holes_hiding_switches(builder->decoding, builder->thread->tid,
						 (struct period){ since, until });

	add_unknown(builder, period_length(hole.period) ? missing_in_hole(&hole) : MISSING_SWITCH,
		    until);
}

static void add_running(struct history_builder *builder, int32_t cpu, bool assumed, uint64_t until)
{
	add(builder, (struct piece){ PIECE_RUNNING, .cpu = cpu, .assumed = assumed }, until);
}

static void add_waiting(struct history_builder *builder, const struct logged_wait *logged,
			struct wait wait, uint64_t until)
{
	bool preempted = logged->leaving == LEFT_PREEMPTED && wait.site != &unrecorded_site;
	struct piece runnable = { PIECE_RUNNABLE,
				  .cpu = preempted ? logged->out_cpu : logged->in_cpu, .wait = wait,
				  .logged = logged };

	add(builder, (struct piece){ PIECE_BLOCKED, .cpu = -1, .wait = wait, .logged = logged },
	    min_u64(wait.woken_ns, until));
	runnable.throttled = true;
	if (wait.site->kind == CAUSE_THROTTLED)
		add(builder, runnable, until);
	else if (wait.woken_ns < until)
		add(builder, runnable,
		    wait.woken_ns + min_u64(logged->throttled_ns, until - wait.woken_ns));
	runnable.throttled = false;
	add(builder, runnable, until);
}

/* The thread may have run during a hole, and then the wait's two ends belong to different waits. */
static void add_wait(struct history_builder *builder, const struct logged_wait *logged,
		     uint64_t until)
{
	uint64_t since = logged->out_ns == UNKNOWN ? 0 : logged->out_ns;
	struct hole hole = holes_hiding_switches(builder->decoding, builder->thread->tid,
						 (struct period){ since, until });
	struct wait wait;

	if (until <= builder->left.from_ns || !period_length(builder->left))
		return;
	wait = wait_reader_describe(builder->reader, logged);
	if (logged->out_ns == UNKNOWN && logged->whole)
		add_lost(builder, 0,
			 min_u64(builder->decoding->wait_log->stream_from_ns, logged->first_ns));
	if (period_length(hole.period) && !logged->whole) {
		struct wait before = { wait.site, wait.woken_ns, { WAKER_UNKNOWN, -1, -1, NULL } };

		add_waiting(builder, logged, before, hole.period.from_ns);
		add_unknown(builder, missing_in_hole(&hole), hole.period.to_ns);
		wait.site = &unrecorded_site;
		if (wait.woken_ns < hole.period.to_ns)
			wait = (struct wait){ wait.site, UNKNOWN, before.waker };
	}
	add_waiting(builder, logged, wait, until);
}

/* Returns whether the thread's switches in both directions were to be recorded. */
static bool is_watched(const struct history_builder *builder)
{
	return builder->thread->has_both_switches || builder->decoding->wait_log->has_all_switches;
}

/* Adds the time from the end of the previous wait, if there is one, to the end of wait INDEX. */
static void add_next(struct history_builder *builder, size_t index)
{
	const struct logged_thread *thread = builder->thread;
	const struct logged_wait *wait = &thread->waits[index], *before = index ? wait - 1 : NULL;
	bool is_last = index + 1 == thread->wait_count;

	if (wait->out_ns != UNKNOWN && (!before || before->in_ns != UNKNOWN) &&
	    (!before || before->in_cpu == wait->out_cpu || before->in_cpu < 0 || wait->out_cpu < 0))
		add_running(builder, wait->out_cpu, !before, wait->out_ns);
	else if (before || !is_watched(builder))
		add_lost(builder, before ? before->first_ns : 0, wait->first_ns);
	if (wait->leaving == LEFT_EXITED)
		add_unknown(builder, MISSING_OUTSIDE, is_last ? UNKNOWN : wait[1].first_ns);
	else if (wait->in_ns != UNKNOWN)
		add_wait(builder, wait, wait->in_ns);
	else if (is_last && is_watched(builder) &&
		 thread->sampled.to_ns <= wait->first_ns + NS_PER_MS)
		add_wait(builder, wait, UNKNOWN);
	else if (wait->woken_ns != UNKNOWN && wait->out_ns != UNKNOWN)
		add_wait(builder, wait, wait->woken_ns);
	if (is_last && wait->in_ns != UNKNOWN)
		add_running(builder, wait->in_cpu, true, UNKNOWN);
}

static struct period life_of(const struct decoding *decoding, int32_t tid, struct period period)
{
	struct validity ignored = ALWAYS;
	const struct thread_record *record =
		machine_thread(&decoding->machine, tid, period.to_ns, &ignored);
	struct period life = history_bounds(decoding);

	if (record)
		life.from_ns = max_u64(life.from_ns, record->since_ns);
	if (record && record->exit_ns)
		life.to_ns = min_u64(life.to_ns, record->exit_ns);
	return period_within(period, life);
}

struct history history_of(struct decoding *decoding, struct wait_reader *reader, int32_t tid,
			  struct period period)
{
	const struct logged_thread *thread = wait_log_thread(decoding->wait_log, tid);
	struct logged_thread silent = { .tid = tid };
	struct history_builder builder = { decoding, reader, thread ? thread : &silent,
					   .left = period };
	struct period life = life_of(decoding, tid, period);
	size_t first = thread ? logged_waits_until(thread, period.from_ns) : 0;

	for (size_t i = first ? first - 1 : 0;
	     thread && i < thread->wait_count && thread->waits[i].out_ns < life.from_ns; i++)
		if (thread->waits[i].whole && thread->waits[i].in_ns > life.from_ns)
			life.from_ns = max_u64(thread->waits[i].out_ns, period.from_ns);
	add_unknown(&builder, MISSING_OUTSIDE, period_length(life) ? life.from_ns : UNKNOWN);
	builder.left.to_ns = life.to_ns;
	for (size_t i = first ? first - 1 : 0;
	     i < builder.thread->wait_count && period_length(builder.left); i++)
		add_next(&builder, i);
	if (builder.thread->wait_count)
		add_lost(&builder, builder.left.from_ns, UNKNOWN);
	else
		add_running(&builder, -1, true, UNKNOWN);
	builder.left.to_ns = period.to_ns;
	add_unknown(&builder, MISSING_OUTSIDE, UNKNOWN);
	return builder.history;
}
