/* Sums a thread's waits by place, and follows them to the threads that they depended on. */
#include "decode/explain/account.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "decode/explain/inference.h"

enum {
	MAX_STEPS = 8,
	MAX_FOLLOWED = 3, /* threads for each share */
	MAX_ACCOUNTS = 256,
	MIN_CAUSE_PERCENT = 2,   /* of a stall, for a share's threads to be followed */
	MIN_STEP_PERCENT = 25,   /* of a culprit's time, likewise */
	MIN_THREAD_PERCENT = 10, /* of a share, for one thread */
};

/* The threads on the way from a stall to the account that is being made. */
struct chain {
	int32_t tid;
	unsigned steps;
	const struct chain *before;
};

bool decoding_traces_thread(const struct decoding *decoding, int32_t tid, uint64_t time)
{
	const struct logged_thread *logged = wait_log_thread(decoding->wait_log, tid);
	struct validity ignored = ALWAYS;
	const struct address_space *space;
	int32_t pid;

	if (logged && (logged->has_user_stacks || logged->sampled.to_ns))
		return true;
	decoding_thread_name(decoding, tid, time, &pid);
	space = machine_address_space(&decoding->machine, pid, time, &ignored);
	return space && (space->region_count || space->parent);
}

const struct snapshot_event *decoding_profile_event(const struct decoding *decoding)
{
	const struct snapshot *snapshot = decoding->snapshot;

	if (decoding->content != CONTENT_SAMPLES)
		return decoding->event;
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (event_is_clock(&snapshot->events[i].attr.attr) &&
		    event_is_requested(&snapshot->events[i].attr.attr))
			return &snapshot->events[i];
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (!event_comes_in_bursts(&snapshot->events[i].attr.attr) &&
		    event_is_requested(&snapshot->events[i].attr.attr))
			return &snapshot->events[i];
	return NULL;
}

static void keep_longest(struct period *longest, struct period period)
{
	if (period_length(period) > period_length(*longest))
		*longest = period;
}

/* PLACE tells apart the shares of one kind. It is 0 for those that have only one. */
static struct share *share_of(struct account *account, enum cause_kind kind,
			      enum missing_data missing, uint32_t place)
{
	uint64_t key = (uint64_t)kind << 48 | (uint64_t)missing << 32 | place;
	struct share *share = map_get(&account->share_index, key);

	if (!share) {
		share = must_alloc(1, sizeof(*share));
		share->cause = (struct cause){ .kind = kind, .cpu = -1, .missing = missing };
		map_put(&account->share_index, key, share);
		*ARRAY_ADD(account->shares, account->share_count) = share;
	}
	return share;
}

/* Returns whether PERIOD is the longest so far. */
static bool add_time(struct share *share, struct period period)
{
	share->cause.ns += period_length(period);
	share->cause.count++;
	keep_longest(&share->cause.longest, period);
	return share->cause.longest.from_ns == period.from_ns;
}

void account_add_missing(struct account *account, enum cause_kind kind, enum missing_data missing,
			 struct period period)
{
	struct share *share = share_of(account, kind, missing, 0);

	share->cause.on_cpu = kind != CAUSE_UNKNOWN;
	add_time(share, period);
}

static struct dependency *depend(struct share *share, int32_t tid, struct period period)
{
	struct dependency *found = share->dependencies;

	while (found && found < share->dependencies + share->dependency_count && found->tid != tid)
		found++;
	if (!found || found == share->dependencies + share->dependency_count)
		found = ARRAY_ADD(share->dependencies, share->dependency_count);
	found->tid = tid;
	found->ns += period_length(period);
	keep_longest(&found->longest, period);
	*ARRAY_ADD(found->periods, found->period_count) = period;
	return found;
}

static void set_site(struct cause *cause, const struct wait_site *site)
{
	cause->syscall = site->syscall;
	cause->stack = site->user;
	cause->kernel_stack = site->kernel;
}

/* A stop or a fault comes at any instruction, so its place is not the whole stack. */
static uint32_t place_of(const struct wait_site *site)
{
	if (site->kind == CAUSE_STOPPED)
		return 0;
	if (site->user)
		return (site->kind == CAUSE_FAULT ? stack_own_frame(site->user) : site->user)->id;
	if (site->syscall)
		return XXH32(site->syscall, strlen(site->syscall), 0) | UINT32_C(1) << 31;
	return site->kernel ? site->kernel->id : 0;
}

static enum missing_data missing_of(const struct account *account, const struct wait_log *log,
				    const struct wait_site *site)
{
	if (site->user || site->kernel)
		return MISSING_NOTHING;
	if (!account->traced)
		return MISSING_UNTRACED;
	return log->has_sites ? MISSING_SITE : MISSING_SITES;
}

static void add_blocked(struct account *account, const struct wait_log *log,
			const struct piece *piece)
{
	const struct wait_site *site = piece->wait.site;
	const struct waker *waker = &piece->wait.waker;
	struct share *share =
		share_of(account, site->kind, missing_of(account, log, site), place_of(site));

	if (add_time(share, piece->period))
		set_site(&share->cause, site);
	share->cause.stackless += piece->borrowed;
	share->woken_ns[waker->kind] += period_length(piece->period);
	if (waker->kind == WAKER_THREAD && waker->tid != account->tid)
		depend(share, waker->tid, piece->period);
}

static void add_runnable(struct account *account, const struct wait_log *log,
			 const struct piece *piece)
{
	const struct wait_site *site = piece->wait.site;
	bool throttled = piece->throttled;
	struct share *share =
		share_of(account, throttled ? CAUSE_THROTTLED : CAUSE_RUNQUEUE, MISSING_NOTHING, 0);
	const struct logged_cpu *cpu = throttled ? NULL : wait_log_cpu(log, piece->cpu);
	size_t first = cpu ? logged_runs_until(cpu, piece->period.from_ns) : 0;

	if (!throttled && piece->logged->maybe_throttled)
		share->cause.maybe_throttled_ns += period_length(piece->period);
	if (add_time(share, piece->period)) {
		share->cause.stack = site->user;
		share->cause.cpu = throttled ? -1 : piece->cpu;
	}
	for (size_t i = first ? first - 1 : 0;
	     cpu && i < cpu->run_count && cpu->runs[i].period.from_ns < piece->period.to_ns; i++) {
		const struct cpu_run *run = &cpu->runs[i];
		struct period period = period_within(run->period, piece->period);
		bool inexact = run->period.to_ns == UNKNOWN && !log->has_all_switches;

		if (i + 1 < cpu->run_count)
			period.to_ns = min_u64(period.to_ns, run[1].period.from_ns);
		/* An earlier thread whose switch out is missing may have left long before. */
		if (period_length(period) && run->tid >= 0 && run->tid != account->tid &&
		    (!inexact || run->period.from_ns >= piece->period.from_ns))
			depend(share, run->tid, period)->inexact |= inexact;
	}
}

static void add_run(struct account *account, struct piece piece, struct period period)
{
	if (!period_length(period))
		return;
	piece.period = period;
	*ARRAY_ADD(account->runs, account->run_count) = piece;
	account->run_ns += period_length(period);
}

static void add_running(struct account *account, const struct wait_log *log,
			const struct piece *piece)
{
	const struct logged_cpu *cpu = wait_log_cpu(log, piece->cpu);
	struct period left = piece->period;

	for (size_t i = cpu ? logged_interrupts_before(cpu, left.from_ns) : 0;
	     cpu && i < cpu->interrupt_count && cpu->interrupts[i].from_ns < left.to_ns; i++) {
		struct period interrupt = period_within(cpu->interrupts[i], left);

		if (!period_length(interrupt))
			continue;
		add_run(account, *piece, (struct period){ left.from_ns, interrupt.from_ns });
		account_add_missing(account, CAUSE_INTERRUPT, MISSING_NOTHING, interrupt);
		left.from_ns = interrupt.to_ns;
	}
	add_run(account, *piece, left);
}

static void add_period(struct accounts *accounts, struct account *account, struct period period)
{
	struct history history =
		history_of(accounts->decoding, accounts->reader, account->tid, period);
	const struct wait_log *log = accounts->decoding->wait_log;

	history_complete(&history);
	account->ns += period_length(period);
	for (size_t i = 0; i < history.count; i++) {
		const struct piece *piece = &history.pieces[i];

		if (piece->kind == PIECE_BLOCKED)
			add_blocked(account, log, piece);
		else if (piece->kind == PIECE_RUNNABLE)
			add_runnable(account, log, piece);
		else if (piece->kind == PIECE_UNKNOWN)
			account_add_missing(account, CAUSE_UNKNOWN,
					    account->traced ? piece->missing : MISSING_UNTRACED,
					    piece->period);
		else if (account->traced)
			add_running(account, log, piece);
		else
			account_add_missing(account,
					    (piece->assumed && !log->has_all_switches) ||
							    wait_log_has_loss(log, piece->period)
						    ? CAUSE_UNKNOWN
						    : CAUSE_RUNNING,
					    MISSING_UNTRACED, piece->period);
	}
	free(history.pieces);
}

static int by_waited_time(const void *a, const void *b)
{
	return compare_u64(((const struct dependency *)b)->ns, ((const struct dependency *)a)->ns);
}

static int by_share_time(const void *a, const void *b)
{
	return compare_u64((*(struct share *const *)b)->cause.ns,
			   (*(struct share *const *)a)->cause.ns);
}

static bool is_in_chain(const struct chain *chain, int32_t tid)
{
	while (chain && chain->tid != tid)
		chain = chain->before;
	return chain;
}

static struct account *add_account(struct accounts *accounts, const struct period *periods,
				   size_t count, const struct chain *chain);

static void follow_share(struct accounts *accounts, struct share *share, const struct chain *chain)
{
	for (size_t i = 0; i < min_u64(share->dependency_count, MAX_FOLLOWED); i++) {
		struct dependency *on = &share->dependencies[i];
		/* Why a thread had the CPU is no part of the chain. */
		struct chain next = { on->tid,
				      share->cause.kind == CAUSE_RUNQUEUE ? MAX_STEPS
									  : chain->steps + 1,
				      chain };

		if (on->tid > 0 && !on->inexact && !is_in_chain(chain, on->tid) &&
		    accounts->count < MAX_ACCOUNTS &&
		    (!i || on->ns >= scale(share->cause.ns, MIN_THREAD_PERCENT, 100)))
			on->account = add_account(accounts, on->periods, on->period_count, &next);
	}
}

static struct account *add_account(struct accounts *accounts, const struct period *periods,
				   size_t count, const struct chain *chain)
{
	struct account *account = must_alloc(1, sizeof(*account));
	uint64_t time = count ? periods[count - 1].to_ns : UNKNOWN;

	account->tid = chain->tid;
	account->thread =
		decoding_thread_name(accounts->decoding, account->tid, time, &account->pid);
	account->traced = decoding_traces_thread(accounts->decoding, account->tid, time);
	account->same_thread = map_put(&accounts->by_thread, (uint32_t)account->tid, account);
	*ARRAY_ADD(accounts->all, accounts->count) = account;
	for (size_t i = 0; i < count; i++)
		add_period(accounts, account, periods[i]);
	if (account->share_count)
		qsort(account->shares, account->share_count, sizeof(void *), by_share_time);
	for (size_t i = 0; i < account->share_count; i++) {
		struct share *share = account->shares[i];
		uint64_t percent = chain->steps ? MIN_STEP_PERCENT : MIN_CAUSE_PERCENT;

		if (share->dependency_count)
			qsort(share->dependencies, share->dependency_count,
			      sizeof(*share->dependencies), by_waited_time);
		if (chain->steps < MAX_STEPS && share->cause.ns >= scale(account->ns, percent, 100))
			follow_share(accounts, share, chain);
	}
	return account;
}

struct account *accounts_add(struct accounts *accounts, int32_t tid, const struct period *periods,
			     size_t count, bool follow)
{
	return add_account(accounts, periods, count,
			   &(struct chain){ tid, follow ? 0 : MAX_STEPS, NULL });
}

static void free_share(void *item)
{
	struct share *share = item;

	for (size_t i = 0; i < share->dependency_count; i++)
		free(share->dependencies[i].periods);
	free(share->dependencies);
	free(share);
}

void accounts_free(struct accounts *accounts)
{
	for (size_t i = 0; i < accounts->count; i++) {
		struct account *account = accounts->all[i];

		map_free(&account->share_index, free_share);
		map_free(&account->weights, free);
		map_free(&account->calls, free);
		map_free(&account->loads, free);
		free(account->shares);
		free(account->runs);
		free(account);
	}
	free(accounts->all);
	map_free(&accounts->by_thread, NULL);
	wait_reader_close(accounts->reader);
}
