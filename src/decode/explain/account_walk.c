/* Finds where each account's time on the CPU went, in one walk over the time that they span. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/search.h"
#include "decode/events/wait_reasons.h"
#include "decode/explain/account.h"

/* A run that has no sample for this many periods, and this long, was not sampled throughout. */
#define SILENT_PERIODS 4
#define MIN_SILENCE_NS (2 * NS_PER_MS)
/* In frequency mode the kernel adjusts a hardware event's period only at each tick. */
#define COUNTER_SILENCE_NS (20 * NS_PER_MS)
/* With varied recursion, nearly every sample has a new stack. */
#define MAX_WHOLE_STACKS (1 << 17)

/* A time for which a CPU, or every CPU if it is -1, has no samples or trace. */
struct blind_period {
	struct period period;
	int32_t cpu, tid;
	enum missing_data missing;
};

struct account_walk {
	struct accounts *accounts;
	const struct snapshot_event *event;
	uint64_t sample_ns;  /* the time between samples, or 0 */
	uint64_t silence_ns; /* or UNKNOWN if the absence of samples says nothing */
	struct blind_period *blind;
	size_t blind_count;
	struct map flow_ns; /* by CPU: a pointer to the time of its latest flow */
};

static void move_to_share(struct account *account, enum cause_kind kind, enum missing_data missing,
			  struct period period)
{
	account->run_ns -= period_length(period);
	account_add_missing(account, kind, missing, period);
}

/* PERIOD is a part of RUN that has no sample. */
static void check_silence(const struct account_walk *walk, struct account *account,
			  const struct piece *run, struct period period)
{
	const struct wait_log *log = walk->accounts->decoding->wait_log;
	const struct logged_thread *thread = wait_log_thread(log, account->tid);
	bool on_cpu = !run->assumed || (thread && thread->wait_count);

	if (period_length(period) <= walk->silence_ns)
		return;
	period.from_ns += walk->sample_ns;
	if (!on_cpu)
		move_to_share(account, CAUSE_UNKNOWN,
			      log->has_switches ? MISSING_SWITCH : MISSING_SWITCHES, period);
	else if (walk->event->attr.attr.exclude_kernel)
		move_to_share(account, CAUSE_RUNNING, MISSING_KERNEL, period);
	else
		move_to_share(account, CAUSE_UNKNOWN, MISSING_SAMPLES, period);
}

/* Moves the parts of PERIOD that are not covered to shares. Returns how much is left. */
static uint64_t cover(const struct account_walk *walk, struct account *account,
		      const struct piece *run, struct period period)
{
	uint64_t before = account->run_ns, length = period_length(period);

	while (account->next_hole < walk->blind_count &&
	       walk->blind[account->next_hole].period.to_ns <= period.from_ns)
		account->next_hole++;
	for (size_t i = account->next_hole; i < walk->blind_count; i++) {
		const struct blind_period *blind = &walk->blind[i];
		struct period hidden = period_within(blind->period, period);

		if (!period_length(hidden) ||
		    (blind->cpu >= 0 && run->cpu >= 0 && blind->cpu != run->cpu) ||
		    (blind->cpu < 0 && blind->tid >= 0 && blind->tid != account->tid))
			continue;
		check_silence(walk, account, run,
			      (struct period){ period.from_ns, hidden.from_ns });
		move_to_share(account, CAUSE_UNKNOWN, blind->missing, hidden);
		period.from_ns = hidden.to_ns;
	}
	check_silence(walk, account, run, period);
	return length - (before - account->run_ns);
}

/* Returns how much time on the CPU the account has had since the previous call. */
static uint64_t advance(const struct account_walk *walk, struct account *account, uint64_t time)
{
	uint64_t ns = 0;

	for (; time > account->walked_ns && account->next_run < account->run_count;
	     account->next_run++) {
		const struct piece *run = &account->runs[account->next_run];
		struct period part =
			period_within(run->period, (struct period){ account->walked_ns, time });

		if (period_length(part))
			ns += cover(walk, account, run, part);
		if (time <= run->period.to_ns)
			break;
	}
	account->walked_ns = max_u64(account->walked_ns, time);
	return ns;
}

static int ends_before(const void *run, const void *time)
{
	return ((const struct piece *)run)->period.to_ns < *(const uint64_t *)time ? -1 : 1;
}

static bool is_running(const struct account *account, uint64_t time)
{
	size_t at = lower_bound(&time, account->runs, account->run_count, sizeof(*account->runs),
				ends_before);

	return at < account->run_count && account->runs[at].period.from_ns <= time;
}

static void add_weight(struct account *account, struct stack_weight item)
{
	uint64_t key = (uint64_t)(item.user ? item.user->id : 0) << 32 |
		       (item.kernel ? item.kernel->id : 0);
	struct stack_weight *sum = map_get(&account->weights, key);

	if (sum)
		sum->weight += item.weight;
	else if (item.weight)
		map_put(&account->weights, key, must_copy(&item, 1, sizeof(item)));
}

/* Returns the account's oldest kernel sample up to TIME that is not used up, or NULL. */
static const struct kernel_sample *next_kernel_sample(const struct account_walk *walk,
						      struct account *account, uint64_t time)
{
	const struct logged_thread *thread =
		wait_log_thread(walk->accounts->decoding->wait_log, account->tid);

	for (; thread && account->next_kernel_sample < thread->kernel_sample_count;
	     account->next_kernel_sample++) {
		const struct kernel_sample *sample =
			&thread->kernel_samples[account->next_kernel_sample];

		if (sample->time_ns > time)
			break;
		if (account->kernel_used_ns < sample->period_ns &&
		    is_running(account, sample->time_ns))
			return sample;
		account->kernel_used_ns = 0;
	}
	return NULL;
}

/*
 * Flow in user space includes the kernel's time. Each sample of the kernel's stack claims one of
 * its periods of the flow that follows it.
 */
static void add_flow(const struct account_walk *walk, struct account *account, uint64_t time,
		     uint64_t ns)
{
	struct stack_weight item = account->latest;

	for (const struct kernel_sample *sample;
	     ns && (sample = next_kernel_sample(walk, account, time));) {
		item.kernel = wait_reader_kernel_stack(walk->accounts->reader, sample->place);
		item.weight = min_u64(ns, sample->period_ns - account->kernel_used_ns);
		account->kernel_used_ns += item.weight;
		ns -= item.weight;
		add_weight(account, item);
	}
	item = account->latest;
	item.weight = ns;
	add_weight(account, item);
}

/* Beside samples of user space, the kernel's samples tell only the kind of its time. */
static void add_kernel_samples(const struct account_walk *walk, struct account *account,
			       uint64_t time)
{
	for (const struct kernel_sample *sample;
	     (sample = next_kernel_sample(walk, account, time));) {
		enum cause_kind kind = reason_of_sample(
			wait_reader_kernel_stack(walk->accounts->reader, sample->place));

		advance(walk, account, sample->time_ns);
		account->kernel_used_ns = sample->period_ns;
		account->kernel_ns[kind] += sample->period_ns;
	}
}

static void set_latest(const struct account_walk *walk, struct account *account,
		       const struct traced_event *event)
{
	bool is_long = event->kind == TRACED_RANGE && event->duration_ns >= NS_PER_MS;

	walk->accounts->has_rare_paths |=
		!stacks_of_frames_within(walk->accounts->decoding, event->frames, event->depth,
					 is_long ? SIZE_MAX : MAX_WHOLE_STACKS,
					 &account->latest.user, &account->latest.kernel);
	account->latest.weight = 1;
}

static void add_load(struct account *account, const struct traced_event *event)
{
	uint64_t key = load_key(event->function, event->image_address);
	struct load_sums *sums = map_get(&account->loads, key);

	if (event->operation->kind != OPERATION_LOAD || event->operation->latency == UNKNOWN)
		return;
	if (!sums) {
		sums = must_alloc(1, sizeof(*sums));
		*sums = (struct load_sums){ event->function, event->image_address, 0, 0 };
		map_put(&account->loads, key, sums);
	}
	sums->count++;
	sums->latency += event->operation->latency;
}

static void add_call(struct account *account, const struct traced_event *event)
{
	struct function_calls *calls = map_get(&account->calls, event->function->id);

	if (!calls) {
		calls = must_alloc(1, sizeof(*calls));
		calls->function = event->function;
		map_put(&account->calls, event->function->id, calls);
	}
	calls->calls += event->frames[event->depth - 1].entry == ENTRY_CALLED;
}

/* The flow knows the stack of a wait that has no sample. */
static void add_switch_out(const struct account_walk *walk, struct account *account,
			   const struct traced_event *event)
{
	for (size_t i = 0; event->depth && i < account->share_count; i++) {
		struct cause *cause = &account->shares[i]->cause;
		uint64_t from_ns = cause->longest.from_ns;
		const struct stack *kernel;

		if (!cause->stack && cause->kind != CAUSE_UNKNOWN && !cause->on_cpu &&
		    max_u64(from_ns, event->time_ns) - min_u64(from_ns, event->time_ns) <
			    SAME_SWITCH_NS &&
		    period_length(cause->longest) >= cause->ns / 2)
			stacks_of_frames(walk->accounts->decoding, event->frames, event->depth,
					 &cause->stack, &kernel);
	}
}

static void add_event(const struct account_walk *walk, struct account *account,
		      const struct traced_event *event)
{
	uint64_t ns;

	switch (event->kind) {
	case TRACED_SAMPLE:
	case TRACED_OPERATION:
		add_kernel_samples(walk, account, event->time_ns);
		advance(walk, account, event->time_ns);
		if (!is_running(account, event->time_ns))
			break;
		set_latest(walk, account, event);
		add_weight(account, account->latest);
		if (event->operation)
			add_load(account, event);
		break;
	case TRACED_RANGE:
		ns = advance(walk, account, event->time_ns);
		if (!ns)
			break;
		set_latest(walk, account, event);
		add_flow(walk, account, event->time_ns, ns);
		break;
	case TRACED_ENTER:
		if (is_running(account, event->time_ns))
			add_call(account, event);
		break;
	case TRACED_SWITCH_OUT:
		add_switch_out(walk, account, event);
		break;
	default:
		break;
	}
}

static uint64_t *flow_time_of(struct account_walk *walk, int32_t cpu)
{
	uint64_t *time = map_get(&walk->flow_ns, (uint32_t)cpu);

	if (!time) {
		time = must_alloc(1, sizeof(*time));
		map_put(&walk->flow_ns, (uint32_t)cpu, time);
	}
	return time;
}

static bool on_event(void *context, const struct traced_event *event, struct error *err)
{
	struct account_walk *walk = context;
	int32_t tid = event->thread ? event->thread->tid : -1;

	(void)err;
	if (event->kind == TRACED_HOLE)
		*ARRAY_ADD(walk->blind, walk->blind_count) =
			(struct blind_period){ event->hole->period, event->hole->cpu,
					       event->hole->tid, missing_in_hole(event->hole) };
	else if (event->kind == TRACED_GAP && event->reason != GAP_NO_CODE &&
		 walk->accounts->decoding->content == CONTENT_FLOW)
		*ARRAY_ADD(walk->blind, walk->blind_count) =
			(struct blind_period){ { *flow_time_of(walk, event->cpu), event->time_ns },
					       event->cpu,
					       tid,
					       MISSING_TRACE };
	else if (event->kind == TRACED_RANGE)
		*flow_time_of(walk, event->cpu) = event->time_ns;
	for (struct account *account = map_get(&walk->accounts->by_thread, (uint32_t)tid); account;
	     account = account->same_thread)
		add_event(walk, account, event);
	return true;
}

static void set_silence(struct account_walk *walk)
{
	const struct perf_event_attr *attr = walk->event ? &walk->event->attr.attr : NULL;

	walk->silence_ns = UNKNOWN;
	if (!attr || walk->accounts->decoding->content != CONTENT_SAMPLES ||
	    (!attr->freq && !event_is_clock(attr)))
		return;
	walk->sample_ns = attr->freq ? NS_PER_S / max_u64(attr->sample_freq, 1)
				     : min_u64(attr->sample_period, UNKNOWN / SILENT_PERIODS);
	walk->silence_ns = max_u64(SILENT_PERIODS * walk->sample_ns,
				   event_is_clock(attr) ? MIN_SILENCE_NS : COUNTER_SILENCE_NS);
}

/* The time after the last range, as in a system call, belongs to the stack that it had. */
static void finish(const struct account_walk *walk, struct account *account)
{
	if (walk->accounts->decoding->content == CONTENT_FLOW && account->latest.weight) {
		add_flow(walk, account, UNKNOWN, advance(walk, account, UNKNOWN));
		return;
	}
	add_kernel_samples(walk, account, UNKNOWN);
	advance(walk, account, UNKNOWN);
	for (enum cause_kind kind = 0; kind <= CAUSE_INTERRUPT; kind++) {
		uint64_t ns = min_u64(account->kernel_ns[kind], account->run_ns);

		if (ns)
			move_to_share(account, kind, MISSING_USER_STACK,
				      (struct period){ account->runs->period.from_ns,
						       account->runs->period.from_ns + ns });
	}
}

bool accounts_walk(struct accounts *accounts, struct progress *progress, struct walk_result *result,
		   struct error *err)
{
	struct account_walk walk = { accounts,
				     .event = decoding_profile_event(accounts->decoding) };
	struct walk_options options = { .filter = { -1, -1, -1, UNKNOWN, 0 },
					.progress = progress,
					.event = walk.event,
					.only_symbol_notes = true };
	bool done = true;

	*result = (struct walk_result){ 0 };
	set_silence(&walk);
	for (size_t i = 0; i < accounts->count; i++) {
		const struct account *account = accounts->all[i];

		if (!account->run_count)
			continue;
		options.filter.from_ns =
			min_u64(options.filter.from_ns, account->runs->period.from_ns);
		options.filter.to_ns = max_u64(options.filter.to_ns,
					       account->runs[account->run_count - 1].period.to_ns +
						       SAME_SWITCH_NS);
	}
	if (walk.event && options.filter.to_ns)
		done = events_walk(accounts->decoding, &options, on_event, &walk, result, err);
	for (size_t i = 0; i < accounts->count; i++)
		finish(&walk, accounts->all[i]);
	map_free(&walk.flow_ns, free);
	free(walk.blind);
	return done;
}
