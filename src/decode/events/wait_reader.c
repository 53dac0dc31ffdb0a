/* Reads the samples that a wait log points to, and resolves their stacks. */
#include "decode/events/wait_reader.h"

#include <stdlib.h>
#include <string.h>

#include "decode/events/stacks.h"
#include "decode/events/wait_reasons.h"

/* A CPU that takes this long to run a preempted thread again, and is idle, may not run it. */
#define THROTTLED_IDLE_NS NS_PER_MS

/* A sample from later than this, as with --trigger-delay, says little about the firing. */
#define LATEST_STUCK_SAMPLE_NS (50 * NS_PER_MS)

enum {
	MAX_RECORD_SIZE = 1 << 16
};

struct wait_reader {
	struct walk walk; /* only for its lookups; it reports one sample at a time */
	struct walk_result result;
	const struct stack *user, *kernel; /* of the latest sample */
	uint8_t record[MAX_RECORD_SIZE];
};

const struct wait_site unrecorded_site = { .kind = CAUSE_BLOCKED };

bool stacks_of_frames_within(struct decoding *decoding, const struct call_frame *frames,
			     size_t depth, size_t limit, const struct stack **user,
			     const struct stack **kernel)
{
	size_t full = max_u64(limit, decoding->stacks.count + 1);
	bool whole = true;

	*user = *kernel = NULL;
	for (size_t i = 0; i < depth; i++) {
		enum object_kind kind = frames[i].function->image->kind;
		const struct stack **stack =
			*kernel || kind == OBJECT_KERNEL || kind == OBJECT_MODULE ? kernel : user;

		if (stack == user && decoding->stacks.count >= full)
			whole = false;
		else
			*stack = stack_extend(decoding, *stack, frames[i].function);
	}
	return whole;
}

void stacks_of_frames(struct decoding *decoding, const struct call_frame *frames, size_t depth,
		      const struct stack **user, const struct stack **kernel)
{
	stacks_of_frames_within(decoding, frames, depth, SIZE_MAX, user, kernel);
}

static bool keep_stacks(void *context, const struct traced_event *event, struct error *err)
{
	struct wait_reader *reader = context;

	(void)err;
	stacks_of_frames(reader->walk.decoding, event->frames, event->depth, &reader->user,
			 &reader->kernel);
	return true;
}

struct wait_reader *wait_reader_open(struct decoding *decoding, struct error *err)
{
	struct wait_reader *reader;

	if (!decoding->wait_log)
		decoding->wait_log = wait_log_read(decoding->snapshot, &decoding->machine, err);
	if (!decoding->wait_log)
		return NULL;
	reader = must_alloc(1, sizeof(*reader));
	reader->walk = (struct walk){ .decoding = decoding,
				      .options = { .filter = EVERYTHING, .all_events = true },
				      .handle = keep_stacks,
				      .context = reader,
				      .result = &reader->result,
				      .call_tid = INT32_MIN };
	walk_open(&reader->walk);
	return reader;
}

void wait_reader_close(struct wait_reader *reader)
{
	if (!reader)
		return;
	walk_close(&reader->walk);
	free(reader);
}

/* TEXT has the names of the kernel's functions, innermost first, after its first line. */
static const struct stack *stack_of_lines(struct decoding *decoding, const char *text, size_t size)
{
	char *copy = must_format("%.*s", (int)size, size ? text : "");
	const struct stack *stack = NULL;

	for (char *line; (line = strrchr(copy, '\n')); *line = '\0')
		if (line[1])
			stack = stack_extend(
				decoding, stack,
				image_named_frame(decoding->machine.images.kernel, line + 1));
	free(copy);
	return stack;
}

static void read_stacks(struct wait_reader *reader, struct record_place place, bool with_user)
{
	const struct decoding *decoding = reader->walk.decoding;
	struct event_sample taken;
	struct record record;
	struct error ignored;

	reader->user = reader->kernel = NULL;
	if (!place.size ||
	    !extent_read(&decoding->snapshot->chunks[place.chunk].bytes, place.offset,
			 reader->record, place.size, &ignored) ||
	    !record_at(reader->record, place.size, &record))
		return;
	taken.event = event_finder_event(&decoding->machine.events, &record);
	if (!record_read_sample(&record, &taken.event->attr.attr, &taken.sample))
		return;
	if (!with_user)
		taken.sample.registers = NULL;
	stacks_add_sample(&reader->walk, &taken);
	if (event_reads_proc(&taken.event->attr.attr))
		reader->kernel =
			stack_of_lines(reader->walk.decoding, (const char *)taken.sample.raw,
				       taken.sample.raw_size);
}

/*
 * The scheduler has no tracepoint for throttling. But nothing else leaves a CPU idle for long while
 * a thread that was taken off it is runnable.
 */
static bool was_throttled(const struct wait_log *log, const struct logged_wait *wait)
{
	const struct logged_cpu *cpu = wait_log_cpu(log, wait->out_cpu);
	struct period waiting = { wait->out_ns, wait->in_ns };
	size_t first = cpu && wait->in_ns != UNKNOWN ? logged_runs_until(cpu, wait->out_ns) : 0;

	for (size_t i = first ? first - 1 : 0;
	     cpu && wait->in_ns != UNKNOWN && i < cpu->run_count &&
	     cpu->runs[i].period.from_ns < wait->in_ns;
	     i++) {
		struct period run = cpu->runs[i].period;

		if (i + 1 < cpu->run_count)
			run.to_ns = min_u64(run.to_ns, cpu->runs[i + 1].period.from_ns);
		if (!cpu->runs[i].tid && run.from_ns >= wait->out_ns &&
		    period_overlap(run, waiting) >= THROTTLED_IDLE_NS)
			return true;
	}
	return false;
}

static const struct wait_site *site_of(struct wait_reader *reader, const struct logged_wait *logged)
{
	struct decoding *decoding = reader->walk.decoding;
	enum cause_kind kind = CAUSE_BLOCKED;
	struct wait_site *site;
	uint64_t key;

	if (logged->leaving == LEFT_PREEMPTED)
		kind = logged->throttled_ns > sub_sat(logged->in_ns, logged->out_ns) / 2 ||
				       was_throttled(decoding->wait_log, logged)
			       ? CAUSE_THROTTLED
			       : CAUSE_RUNQUEUE;
	else if (logged->leaving == LEFT_STOPPED)
		kind = CAUSE_STOPPED;
	read_stacks(reader, logged->site, true);
	key = (uint64_t)kind << 60 ^ (uint64_t)(reader->user ? reader->user->id : 0) << 30 ^
	      (reader->kernel ? reader->kernel->id : 0);
	site = map_get(&decoding->wait_sites, key);
	if (site)
		return site;
	site = must_alloc(1, sizeof(*site));
	*site = (struct wait_site){ kind, NULL, reader->user, reader->kernel };
	if (kind == CAUSE_BLOCKED) {
		site->syscall = reason_syscall(site->kernel, site->user);
		site->kind = reason_of_wait(site->kernel, site->syscall);
	}
	map_put(&decoding->wait_sites, key, site);
	return site;
}

const char *decoding_thread_name(const struct decoding *decoding, int32_t tid, uint64_t time,
				 int32_t *pid)
{
	struct validity ignored = ALWAYS;
	const struct thread_record *record =
		machine_thread(&decoding->machine, tid, time, &ignored);
	const struct logged_thread *logged = wait_log_thread(decoding->wait_log, tid);

	*pid = record ? record->pid : logged ? logged->pid : -1;
	if (record && (record->label || record->name))
		return record->label ? record->label : record->name;
	return logged ? logged->name : NULL;
}

struct wait wait_reader_describe(struct wait_reader *reader, const struct logged_wait *logged)
{
	struct wait wait = { site_of(reader, logged),
			     logged->woken_ns,
			     { WAKER_UNKNOWN, -1, -1, NULL } };
	struct waker *waker = &wait.waker;

	if (logged->leaving == LEFT_PREEMPTED)
		wait.woken_ns = logged->out_ns;
	if (logged->woken_ns == UNKNOWN || logged->leaving == LEFT_PREEMPTED)
		return wait;
	read_stacks(reader,
		    logged->wake_context == WAKE_IN_THREAD ? (struct record_place){ 0 }
							   : logged->waking,
		    false);
	waker->kind = reason_of_waking(reader->kernel, logged->wake_context, wait.site);
	/* The idle task wakes nothing of its own accord. */
	if (waker->kind == WAKER_THREAD && logged->waker_tid <= 0)
		waker->kind = logged->waker_tid ? WAKER_UNKNOWN : WAKER_INTERRUPT;
	if (waker->kind == WAKER_THREAD) {
		waker->tid = logged->waker_tid;
		waker->name = decoding_thread_name(reader->walk.decoding, waker->tid,
						   logged->woken_ns, &waker->pid);
	}
	return wait;
}

/* A pause stops the switch records only if they come from the event that samples stacks. */
bool hole_hides_switches(const struct decoding *decoding, const struct hole *hole, int32_t tid)
{
	return hole_affects(hole, tid) &&
	       (hole->reason != HOLE_PAUSED || decoding->content == CONTENT_SAMPLES);
}

struct hole holes_hiding_switches(const struct decoding *decoding, int32_t tid,
				  struct period period)
{
	const struct coverage *coverage = &decoding->machine.coverage;
	struct hole all = { { 0, 0 }, .reason = HOLE_OVERWRITTEN };

	for (size_t i = 0; i < coverage->hole_count; i++) {
		const struct hole *hole = &coverage->holes[i];
		struct period part = period_within(hole->period, period);

		if (!period_length(part) || !hole_hides_switches(decoding, hole, tid))
			continue;
		if (!period_length(all.period))
			all = (struct hole){ part, .reason = hole->reason };
		all.period.to_ns = max_u64(all.period.to_ns, part.to_ns);
	}
	return all;
}

static const struct logged_wait *logged_at(const struct wait_log *log, int32_t tid, uint64_t time)
{
	const struct logged_thread *thread = wait_log_thread(log, tid);
	size_t next;

	if (!thread)
		return NULL;
	next = logged_waits_until(thread, time);
	if (next && thread->waits[next - 1].in_ns >= time)
		return &thread->waits[next - 1];
	/* The first record of a wait whose start is missing may come later. */
	return next < thread->wait_count && thread->waits[next].out_ns == UNKNOWN
		       ? &thread->waits[next]
		       : NULL;
}

bool wait_reader_find(struct wait_reader *reader, int32_t tid, uint64_t time, struct wait *wait)
{
	const struct decoding *decoding = reader->walk.decoding;
	const struct logged_wait *logged = logged_at(decoding->wait_log, tid, time);

	if (!logged)
		return false;
	*wait = wait_reader_describe(reader, logged);
	if (!logged->whole && logged->out_ns != UNKNOWN &&
	    period_length(
		    holes_hiding_switches(decoding, tid, (struct period){ logged->out_ns, time })
			    .period))
		wait->site = &unrecorded_site;
	return true;
}

uint64_t wait_reader_start(const struct wait_reader *reader, int32_t tid, uint64_t time)
{
	const struct logged_thread *thread = wait_log_thread(reader->walk.decoding->wait_log, tid);
	size_t count = thread ? logged_waits_until(thread, time) : 0;
	const struct logged_wait *logged = count ? &thread->waits[count - 1] : NULL;

	return logged && logged->whole && sub_sat(time, logged->in_ns) < SAME_SWITCH_NS
		       ? logged->out_ns
		       : UNKNOWN;
}

bool wait_reader_switches(const struct wait_reader *reader, const struct event_sample *taken,
			  struct context_switch changes[2])
{
	const struct decoding *decoding = reader->walk.decoding;
	const struct sample_id *id = &taken->sample.sample_id;
	const struct logged_cpu *cpu = wait_log_cpu(decoding->wait_log, id->cpu);
	size_t runs = cpu ? logged_runs_until(cpu, id->time) : 0;
	const struct logged_wait *left = logged_at(decoding->wait_log, id->tid, id->time);

	if (taken->event->attr.attr.type != PERF_TYPE_TRACEPOINT ||
	    !decoding->wait_log->has_all_switches || !runs ||
	    cpu->runs[runs - 1].period.from_ns != id->time)
		return false;
	changes[0] =
		(struct context_switch){ id->time,
					 { id->pid, id->tid, id->cpu },
					 left && left->leaving == LEFT_PREEMPTED ? SWITCH_PREEMPTED
										 : SWITCH_OUT };
	changes[1] = (struct context_switch){ id->time,
					      { -1, cpu->runs[runs - 1].tid, id->cpu },
					      SWITCH_IN };
	decoding_thread_name(decoding, changes[1].task.tid, id->time, &changes[1].task.pid);
	return true;
}

const struct stack *wait_reader_kernel_stack(struct wait_reader *reader, struct record_place place)
{
	read_stacks(reader, place, false);
	return reader->kernel;
}

const struct stack *wait_reader_stuck_stack(struct wait_reader *reader, int32_t tid, uint64_t time)
{
	const struct logged_thread *thread = wait_log_thread(reader->walk.decoding->wait_log, tid);
	struct wait wait;

	if (wait_reader_find(reader, tid, time, &wait) && wait.site->user)
		return wait.site->user;
	if (!thread || thread->stuck_sample.time_ns < time ||
	    thread->stuck_sample.time_ns - time > LATEST_STUCK_SAMPLE_NS)
		return NULL;
	read_stacks(reader, thread->stuck_sample.place, true);
	return reader->user;
}
