#include "capture/triggers/intervals.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

/* A call that is made again this soon after a signal is taken to be the same call. */
#define LONGEST_HANDLER_NS NS_PER_MS

/* A thread that has looped for this long counts as a loop, however long its slow turn is. */
#define ENOUGH_LOOPING_NS NS_PER_S
#define MAX_LOOPING_NS (10 * NS_PER_S)

/* sys_exit sees these results of include/linux/errno.h, which never reach the program. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

static struct interval *interval_of(struct intervals *intervals, int32_t tid)
{
	struct interval *interval = map_get(&intervals->threads, (uint32_t)tid);

	if (!interval) {
		interval = must_alloc(1, sizeof(*interval));
		interval->tid = tid;
		map_put(&intervals->threads, (uint32_t)tid, interval);
	}
	return interval;
}

static void begin(struct interval *interval, uint64_t time_ns)
{
	interval->state = INTERVAL_OPEN;
	interval->from_ns = time_ns;
}

/* Returns whether it was open. */
static bool end(struct interval *interval)
{
	bool was_open = interval->state == INTERVAL_OPEN;

	interval->state = INTERVAL_CLOSED;
	return was_open;
}

/*
 * After a signal without a handler, poll goes on waiting in restart_syscall. So does nanosleep,
 * which is part of a turn.
 */
static bool follow_loop(struct interval *turn, const struct hit *hit, enum syscall_use use)
{
	const struct kernel_hit *call = &hit->kernel;
	bool is_poll = use == SYSCALL_FOLLOWED || use == SYSCALL_POLL, ended;

	if (use == SYSCALL_EXEC) {
		turn->state = INTERVAL_CLOSED;
		turn->loop = (struct loop_history){ 0 };
	} else if (call->event == KERNEL_SYSCALL_ENTRY) {
		if (!is_poll && !turn->interrupted_ns)
			return false;
		ended = end(turn);
		turn->state = is_poll ? INTERVAL_CLOSED : INTERVAL_RESTARTED;
		turn->interrupted_ns = 0;
		turn->loop.entered_ns = hit->time_ns;
		return ended;
	} else if (is_poll || turn->state == INTERVAL_RESTARTED) {
		bool restarts = call->result == -ERESTART_RESTARTBLOCK;

		turn->interrupted_ns = restarts ? hit->time_ns : 0;
		turn->loop.uses_epoll |= use == SYSCALL_FOLLOWED;
		turn->loop.polled_ns = turn->loop.entered_ns;
		begin(turn, hit->time_ns);
		/* The restart_syscall of a 32-bit program is not seen. */
		if (restarts && call->compat)
			end(turn);
	}
	return false;
}

/*
 * An idle worker and a loop that waits for a lock make the same futex call, so only the thread's
 * history tells them apart: a loop spends its spare time in its poll. Main threads and users of
 * epoll are nearly always loops, and must fire even if every turn is slow.
 */
bool intervals_is_between_jobs(const struct intervals *intervals, struct interval *turn,
			       const struct hit *hit, uint64_t armed_ns)
{
	struct loop_history *loop = &turn->loop;
	uint64_t known_ns = max_u64(loop->polled_ns, max_u64(armed_ns, intervals->lost_until_ns));
	uint64_t looping_ns =
		min_u64(loop->looping_ns + sub_sat(turn->from_ns, known_ns), MAX_LOOPING_NS);
	uint64_t turn_ns = hit->time_ns - turn->from_ns;
	bool is_slow = turn_ns > intervals->threshold_ns;

	loop->looping_ns = is_slow ? sub_sat(looping_ns, turn_ns) : looping_ns + turn_ns;
	return is_slow && !loop->uses_epoll && hit->tid != hit->pid &&
	       looping_ns < min_u64(turn_ns, ENOUGH_LOOPING_NS);
}

static void enter_syscall(struct interval *interval, const struct hit *hit, enum syscall_use use)
{
	const struct kernel_hit *call = &hit->kernel;
	bool continues =
		interval->state == INTERVAL_INTERRUPTED &&
		!memcmp(call->arguments, interval->call.arguments, sizeof(call->arguments));

	if (use == SYSCALL_RESTART) {
		interval->state = continues ? INTERVAL_RESTARTED : INTERVAL_CLOSED;
	} else if (continues && call->number == interval->call.number &&
		   hit->time_ns - interval->interrupted_ns <= LONGEST_HANDLER_NS) {
		interval->state = INTERVAL_OPEN;
	} else {
		begin(interval, hit->time_ns);
		interval->call = *call;
		interval->on_any_file = use == SYSCALL_ON_FILES;
	}
}

/* An interrupted call that is slow already is reported at once, since it may not be restarted. */
static bool leave_syscall(struct interval *interval, const struct hit *hit, enum syscall_use use,
			  uint64_t threshold_ns)
{
	int64_t result = hit->kernel.result;
	bool interrupted = result == -ERESTART_RESTARTBLOCK ||
			   (result <= -ERESTARTSYS && result >= -ERESTARTNOHAND);
	bool paired = use == SYSCALL_RESTART ? interval->state == INTERVAL_RESTARTED
					     : interval->state == INTERVAL_OPEN &&
						       interval->call.number == hit->kernel.number;

	interval->state = INTERVAL_CLOSED;
	if (!paired || !interrupted || hit->time_ns - interval->from_ns > threshold_ns)
		return paired;
	interval->state = INTERVAL_INTERRUPTED;
	interval->interrupted_ns = hit->time_ns;
	return false;
}

static bool follow_syscalls(const struct intervals *intervals, struct interval *interval,
			    const struct hit *hit)
{
	const struct kernel_hit *call = &hit->kernel;
	enum syscall_use use = syscall_set_use(intervals->syscalls, call->compat, call->number);

	if (use == SYSCALL_IGNORED)
		return false;
	if (intervals->kind == TRIGGER_LOOP)
		return follow_loop(interval, hit, use);
	if (call->event == KERNEL_SYSCALL_EXIT)
		return leave_syscall(interval, hit, use, intervals->threshold_ns);
	enter_syscall(interval, hit, use);
	return false;
}

/*
 * A thread that is about to block can be woken before it has left the CPU. The wait that this
 * begins is never reported, because the thread's next switch is to leave the CPU.
 */
static void wake(struct intervals *intervals, const struct hit *hit)
{
	int32_t tid = (int32_t)hit->kernel.number;
	struct interval *wait = intervals->in_namespace
					? map_get(&intervals->by_kernel_tid, (uint32_t)tid)
					: interval_of(intervals, tid);

	if (wait)
		begin(wait, hit->time_ns);
}

static void set_kernel_tid(struct intervals *intervals, struct interval *interval, int32_t tid)
{
	struct interval *earlier;

	if (interval->kernel_tid)
		map_remove(&intervals->by_kernel_tid, (uint32_t)interval->kernel_tid);
	earlier = tid ? map_put(&intervals->by_kernel_tid, (uint32_t)tid, interval) : NULL;
	if (earlier)
		earlier->kernel_tid = 0;
	interval->kernel_tid = tid;
}

static bool follow_thread(struct intervals *intervals, struct interval *interval,
			  const struct hit *hit)
{
	switch (hit->kernel.event) {
	case KERNEL_THREAD_ID:
		set_kernel_tid(intervals, interval, (int32_t)hit->kernel.number);
		return false;
	case KERNEL_PREEMPTED:
		begin(interval, hit->time_ns);
		return false;
	case KERNEL_BLOCKED:
		end(interval);
		return false;
	case KERNEL_SWITCH_IN:
		return end(interval);
	default:
		return follow_syscalls(intervals, interval, hit);
	}
}

struct interval *intervals_process_hit(struct intervals *intervals, const struct hit *hit)
{
	struct interval *interval;

	/* If one interval's end and the next one's start were lost, the two would look like one. */
	if (hit->role == ROLE_LOST) {
		intervals_clear(intervals);
		intervals->lost_until_ns = max_u64(intervals->lost_until_ns, hit->lost_until_ns);
	}
	if (hit->role == ROLE_LOST || hit->time_ns <= intervals->lost_until_ns)
		return NULL;
	if (hit->kernel.event == KERNEL_WAKEUP) {
		wake(intervals, hit);
		return NULL;
	}
	/* 0 is the idle task or a thread outside this PID namespace, and -1 one that has ended. */
	if (hit->tid <= 0)
		return NULL;
	interval = interval_of(intervals, hit->tid);
	interval->in_target = true;
	return follow_thread(intervals, interval, hit) ? interval : NULL;
}

void intervals_prune(struct intervals *intervals,
		     bool (*keep)(void *context, const struct interval *interval), void *context)
{
	struct map kept = { 0 };
	struct interval *interval;

	for (size_t at = 0; (interval = map_next(&intervals->threads, &at));) {
		if (keep(context, interval)) {
			map_put(&kept, (uint32_t)interval->tid, interval);
			continue;
		}
		set_kernel_tid(intervals, interval, 0);
		free(interval);
	}
	map_free(&intervals->threads, NULL);
	intervals->threads = kept;
}

void intervals_clear(struct intervals *intervals)
{
	map_free(&intervals->threads, free);
	map_free(&intervals->by_kernel_tid, NULL);
}
