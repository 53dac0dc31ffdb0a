/* Joins an account's waits and its time on the CPU, and lists the culprits of each wait. */
#include "decode/explain/causes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "decode/explain/on_cpu.h"
#include "decode/explain/wording.h"

enum {
	MAX_LISTED = 3,       /* culprits of one share */
	MIN_PERCENT = 10,     /* of the cause */
	MIN_CPU_PERCENT = 25, /* of a wait for a CPU, that the known runs must cover */
	MAX_COMPARED = 16,
	STARVED_FACTOR = 10,
};

static int by_time(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return a->ns != b->ns ? compare_u64(b->ns, a->ns) : (int)a->kind - (int)b->kind;
}

static struct cause cause_of(const struct share *share)
{
	struct cause cause = share->cause;

	for (enum waker_kind kind = WAKER_THREAD; kind <= WAKER_INTERRUPT; kind++)
		if (share->woken_ns[kind] > share->woken_ns[cause.woken_by])
			cause.woken_by = kind;
	return cause;
}

static struct cause *list_causes(const struct decoding *decoding, const struct account *account,
				 size_t *count)
{
	struct cause *causes = NULL;

	*count = 0;
	for (size_t i = 0; i < account->share_count; i++)
		*ARRAY_ADD(causes, *count) = cause_of(account->shares[i]);
	on_cpu_add_causes(decoding, account, &causes, count);
	if (!*count)
		*ARRAY_ADD(causes, *count) =
			(struct cause){ CAUSE_UNKNOWN, .cpu = -1, .missing = MISSING_OUTSIDE };
	for (size_t i = 0; i < *count; i++)
		causes[i].function =
			causes[i].stack ? stack_own_frame(causes[i].stack)->function : NULL;
	return causes;
}

/* Returns the time of all causes that have the same function as CAUSE, other than waits for a CPU.
 */
static uint64_t time_in_function(const struct cause *causes, size_t count,
				 const struct cause *cause)
{
	uint64_t ns = 0;

	for (const struct cause *other = causes; other < causes + count; other++)
		if (other->kind != CAUSE_RUNQUEUE &&
		    (other == cause || (cause->function && other->function == cause->function)))
			ns += other->ns;
	return ns;
}

/*
 * A culprit that shared its CPU, or took faults, was still at work in the same function. So its
 * main activity is the largest cause in the function that has the most time. It is the wait for a
 * CPU only if the thread hardly ran.
 */
static void find_activity(const struct decoding *decoding, const struct account *account,
			  struct culprit *culprit)
{
	size_t count;
	struct cause *causes = list_causes(decoding, account, &count);
	const struct cause *top = causes;
	uint64_t most = 0, on_cpu_ns = 0, runnable_ns = 0;

	qsort(causes, count, sizeof(*causes), by_time);
	for (size_t i = 0; i < count; i++) {
		uint64_t ns = i < MAX_COMPARED && causes[i].kind != CAUSE_RUNQUEUE
				      ? time_in_function(causes, count, &causes[i])
				      : 0;

		on_cpu_ns += causes[i].on_cpu ? causes[i].ns : 0;
		runnable_ns += causes[i].kind == CAUSE_RUNQUEUE ? causes[i].ns : 0;
		if (ns > most) {
			most = ns;
			top = &causes[i];
		}
	}
	if (most < runnable_ns / (top->on_cpu ? STARVED_FACTOR : 1))
		top = causes;
	if (top->on_cpu && on_cpu_ns)
		culprit->runnable_ns = scale(runnable_ns, min_u64(most, on_cpu_ns), on_cpu_ns);
	culprit->kind = top->kind;
	culprit->ns = top->ns;
	culprit->function_ns = max_u64(most + culprit->runnable_ns, top->ns);
	culprit->syscall = top->syscall;
	/* A kernel thread's samples have no user space, which leaves one frame in no mapping. */
	if (top->stack && (top->stack->caller || top->stack->function->image->path))
		culprit->stack = top->stack;
	culprit->woken_by = top->woken_by;
	free(causes);
}

/* The largest is always listed. Further down a chain, a small part would only distract. */
static bool is_listed(const struct cause *cause, const struct share *share,
		      const struct dependency *on, unsigned step)
{
	uint64_t percent = share->cause.kind == CAUSE_RUNQUEUE ? MIN_CPU_PERCENT : MIN_PERCENT;

	if (step > 1)
		return on->account && on->ns >= scale(cause->ns, percent, 100);
	return on == share->dependencies || on->ns >= scale(cause->ns, MIN_PERCENT, 100);
}

/*
 * The short waits of other threads are the first to be dropped. The few that are left would blame
 * whichever thread happens to have long ones.
 */
static bool knows_few_runs(const struct share *share)
{
	uint64_t known_ns = 0;

	for (size_t i = 0; i < share->dependency_count; i++)
		known_ns += share->dependencies[i].ns;
	return share->cause.kind == CAUSE_RUNQUEUE &&
	       !is_percent_of(known_ns, MIN_CPU_PERCENT, share->cause.ns);
}

static void add_culprits(const struct decoding *decoding, struct cause *cause,
			 const struct share *share, unsigned step)
{
	if (knows_few_runs(share))
		return;
	for (size_t i = 0; i < min_u64(share->dependency_count, MAX_LISTED); i++) {
		const struct dependency *on = &share->dependencies[i];
		const struct account *account = on->account;
		struct culprit culprit = { .tid = on->tid,
					   .step = step,
					   .waited_in = share->cause.kind,
					   .waited_ns = on->inexact ? UNKNOWN : on->ns,
					   .kind = CAUSE_UNKNOWN,
					   .longest = on->longest };

		if (!on->tid) {
			cause->idle_ns += step == 1 && !on->inexact ? on->ns : 0;
			continue;
		}
		if (!is_listed(cause, share, on, step))
			continue;
		culprit.ns = culprit.waited_ns;
		culprit.thread =
			decoding_thread_name(decoding, on->tid, on->longest.to_ns, &culprit.pid);
		culprit.traced = decoding_traces_thread(decoding, on->tid, on->longest.to_ns);
		if (account)
			find_activity(decoding, account, &culprit);
		*ARRAY_ADD(cause->culprits, cause->culprit_count) = culprit;
		for (size_t k = 0; account && k < account->share_count; k++)
			add_culprits(decoding, cause, account->shares[k], step + 1);
	}
}

struct cause *account_causes(const struct decoding *decoding, const struct account *account,
			     size_t *count)
{
	struct cause *causes = list_causes(decoding, account, count);

	for (size_t i = 0; i < account->share_count; i++)
		add_culprits(decoding, &causes[i], account->shares[i], 1);
	qsort(causes, *count, sizeof(*causes), by_time);
	return causes;
}

void account_causes_free(struct cause *causes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(causes[i].culprits);
	free(causes);
}
