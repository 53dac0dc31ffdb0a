/* The state of each thread: running, or in a wait whose records are being collected. */
#include "capture/waits/wait_tracker.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/memory.h"
#include "base/pid_namespace.h"

/* try_to_wake_up() can trace a wake-up while the thread is still leaving its CPU. */
#define EARLY_WAKING_NS (20 * NS_PER_US)
#define LONG_DELAY_NS NS_PER_MS
/* Marks a tid that stands in for the thread's ID in the tracepoints, which is not yet known. */
#define ONLY_TID 0x80000000U

enum {
	MAX_SCHED_RECORD = 416,
	MAX_DELAYS = 256,
	/* prev_state, since Linux 4.14 */
	STATE_BLOCKED = 0xff,
	STATE_DEAD = 0x30,
};

struct small_record {
	uint16_t size;
	uint8_t bytes[MAX_SCHED_RECORD];
};

struct tracked_thread {
	struct wait_facts facts; /* while it runs, FROM_NS is the end of its last wait */
	int32_t pid, tid, cpu;   /* the first two are 0 until they are known */
	bool is_waiting;
	bool is_preempted;
	bool is_listed; /* in the tracker's stackless threads */
	bool was_read;  /* from /proc, during this wait */
	uint64_t woken_ns;
	uint64_t registers[MAX_FRAME_REGISTERS];
	uint64_t last_place, last_length_ns; /* of the previous wait that was not short */
	struct bytes stack;
	uint64_t stack_ns;
	enum wait_event stack_event;
	struct small_record out, waking;
};

void wait_tracker_start(struct wait_tracker *tracker, const struct plan *plan, uint64_t note_id)
{
	*tracker = (struct wait_tracker){ &plan->waits, .inherits = plan->inherit || plan->cgroup,
					  .note_id = note_id, .own_pid = getpid() };
	tracker->traced_cpus = plan->cpu_wide && !plan->cgroup ? &plan->cpus : NULL;
	tracker->same_ids = !wait_plan_has(&plan->waits, WAIT_SWITCHES) || in_root_pid_namespace();
	tracker->last_out = must_alloc(MAX_CPUS, sizeof(*tracker->last_out));
	tracker->target_switches = must_alloc(MAX_CPUS, sizeof(*tracker->target_switches));
	wait_store_start(&tracker->store, plan->waits.unit);
}

static void free_thread(void *thread)
{
	bytes_free(&((struct tracked_thread *)thread)->stack);
	free(thread);
}

void wait_tracker_free(struct wait_tracker *tracker)
{
	map_free(&tracker->threads, free_thread);
	map_free(&tracker->members, NULL);
	wait_store_free(&tracker->store);
	bytes_free(&tracker->scratch);
	free(tracker->last_out);
	free(tracker->target_switches);
	free(tracker->stackless);
	free(tracker->delays);
}

static void keep_record(struct small_record *kept, const struct record *record)
{
	kept->size = record && record->size <= MAX_SCHED_RECORD ? record->size : 0;
	if (kept->size)
		memcpy(kept->bytes, record->bytes, kept->size);
}

static struct record record_of(const uint8_t *bytes, size_t size)
{
	struct record record = { 0 };

	if (size)
		record_at(bytes, size, &record);
	return record;
}

/* Copies a sample that ends with its user stack, and keeps at most MAX bytes of that. */
static void copy_sample(const struct record *record, const struct perf_event_attr *attr,
			uint64_t max, struct bytes *out)
{
	struct sample sample;
	uint64_t size;

	out->size = 0;
	if (!record->size || !record_read_sample(record, attr, &sample))
		return;
	if (!sample.stack) {
		bytes_add(out, record->bytes, record->size);
		return;
	}
	size = min_u64(sample.stack_size, max) / 8 * 8;
	bytes_add(out, record->bytes, (size_t)(sample.stack - record->bytes) - sizeof(size));
	bytes_add_u64(out, size);
	if (size) {
		bytes_add(out, sample.stack, size);
		bytes_add_u64(out, size);
	}
	record_end(out, 0, 0, NULL);
}

static void drop_stack(struct wait_tracker *tracker, struct tracked_thread *thread)
{
	tracker->stack_bytes -= thread->stack.size;
	if (thread->stack.data)
		bytes_free(&thread->stack);
}

/* Takes the sample in the tracker's scratch bytes. */
static void replace_stack(struct wait_tracker *tracker, struct tracked_thread *thread)
{
	size_t size = tracker->scratch.size;

	drop_stack(tracker, thread);
	if (size)
		thread->stack =
			(struct bytes){ must_copy(tracker->scratch.data, size, 1), size, size };
	tracker->stack_bytes += size;
}

/* Puts the thread's sample in the tracker's scratch bytes, without the user stack. */
static struct record without_user_stack(struct wait_tracker *tracker,
					const struct tracked_thread *thread)
{
	struct record whole = record_of(thread->stack.data, thread->stack.size);

	copy_sample(&whole, &tracker->plan->events[thread->stack_event].attr.attr, 0,
		    &tracker->scratch);
	return record_of(tracker->scratch.data, tracker->scratch.size);
}

/* Of very many waiting threads, those that have waited longest are the likeliest to be idle. */
static void drop_older_user_stacks(struct wait_tracker *tracker, uint64_t now_ns)
{
	struct tracked_thread *thread;
	uint64_t ages = 0, bytes = 0;

	for (size_t at = 0; (thread = map_next(&tracker->threads, &at));) {
		ages += sub_sat(now_ns, thread->stack_ns) / NS_PER_MS * (thread->stack.size / KIB);
		bytes += thread->stack.size / KIB;
	}
	for (size_t at = 0; (thread = map_next(&tracker->threads, &at));) {
		if (sub_sat(now_ns, thread->stack_ns) / NS_PER_MS < ages / max_u64(bytes, 1))
			continue;
		without_user_stack(tracker, thread);
		replace_stack(tracker, thread);
	}
}

static void set_stack(struct wait_tracker *tracker, struct tracked_thread *thread,
		      enum wait_event event, const struct record *record, uint64_t time_ns)
{
	if (tracker->stack_bytes + record->size > WAIT_OPEN_UNITS * tracker->plan->unit)
		drop_older_user_stacks(tracker, time_ns);
	copy_sample(record, &tracker->plan->events[event].attr.attr, UINT64_MAX, &tracker->scratch);
	replace_stack(tracker, thread);
	thread->stack_event = event;
	thread->stack_ns = time_ns;
}

static struct whole_wait wait_of(const struct tracked_thread *thread, uint64_t to_ns)
{
	struct whole_wait wait = { thread->facts, record_of(thread->out.bytes, thread->out.size),
				   record_of(thread->waking.bytes, thread->waking.size),
				   record_of(thread->stack.data, thread->stack.size), .in = { 0 } };

	wait.facts.to_ns = max_u64(to_ns, wait.facts.from_ns);
	wait.facts.runnable_ns = thread->is_preempted  ? wait.facts.from_ns
				 : thread->waking.size ? thread->woken_ns
						       : UNKNOWN;
	if (!thread->waking.size)
		wait.facts.waker = 0;
	return wait;
}

static struct wait_note off_cpu_note(const struct tracked_thread *thread, uint64_t to_ns)
{
	return (struct wait_note){ WAIT_NOTE_OFF_CPU,    thread->facts.from_ns, to_ns,
				   thread->is_preempted, thread->pid,           thread->tid };
}

static bool needs_note(const struct wait_tracker *tracker, const struct tracked_thread *thread,
		       uint64_t to_ns)
{
	return !wait_plan_has(tracker->plan, WAIT_SWITCHES) && thread->is_waiting &&
	       thread->cpu >= 0 && to_ns >= thread->facts.from_ns + SHORT_WAIT_NS;
}

static bool is_routine(struct tracked_thread *thread, uint64_t length_ns)
{
	uint64_t place = 0;
	bool repeats;

	if (length_ns < SHORT_WAIT_NS)
		return false;
	for (size_t i = 0; i < MAX_FRAME_REGISTERS; i++)
		place = place * 31 + thread->registers[i];
	repeats = place && place == thread->last_place && length_ns < 2 * thread->last_length_ns;
	thread->last_place = place;
	thread->last_length_ns = length_ns;
	return repeats;
}

static void note_delay(struct wait_tracker *tracker, const struct tracked_thread *thread,
		       const struct wait_facts *facts)
{
	if (facts->is_target && facts->runnable_ns != UNKNOWN &&
	    facts->to_ns >= facts->runnable_ns + LONG_DELAY_NS && tracker->delay_count < MAX_DELAYS)
		*ARRAY_ADD(tracker->delays, tracker->delay_count) =
			(struct delay){ thread->pid, thread->tid, facts->runnable_ns,
					facts->to_ns };
}

/* IN is the sample of sched_switch that ends the wait, or NULL. */
static void end_wait(struct wait_tracker *tracker, struct tracked_thread *thread,
		     const struct record *in, uint64_t time_ns)
{
	struct record small = { 0 };
	struct whole_wait wait;

	/* The thread ran again before /proc had been read to the end. */
	if (thread->stack_ns > time_ns)
		drop_stack(tracker, thread);
	wait = wait_of(thread, time_ns);
	if (in)
		wait.in = *in;
	if (needs_note(tracker, thread, time_ns)) {
		struct wait_note off_cpu = off_cpu_note(thread, time_ns);

		wait_store_add_note(&tracker->store, &off_cpu, tracker->note_id);
	}
	if (wait.stack.size)
		small = without_user_stack(tracker, thread);
	wait.facts.is_routine = is_routine(thread, wait.facts.to_ns - wait.facts.from_ns);
	if (wait.out.size || wait.in.size || wait.stack.size)
		wait_store_add(&tracker->store, &wait, &small);
	note_delay(tracker, thread, &wait.facts);
	drop_stack(tracker, thread);
	thread->is_waiting = thread->is_preempted = false;
	thread->out.size = thread->waking.size = 0;
	thread->facts.from_ns = time_ns;
}

static void forget(struct wait_tracker *tracker, struct tracked_thread *thread, uint64_t time_ns)
{
	end_wait(tracker, thread, NULL, time_ns);
	free_thread(map_remove(&tracker->threads, thread->facts.thread));
}

/*
 * Drops the threads that are not the target's or, if they are too few, also those that have gone
 * longest without a switch. Their waits are not stored, because the ends would be missing.
 */
static void make_room(struct wait_tracker *tracker, uint64_t time_ns)
{
	struct tracked_thread **all = must_alloc(tracker->threads.count, sizeof(void *)), *thread;
	uint64_t old_ns = 0, total = tracker->threads.count;
	size_t count = 0, others = 0;

	for (size_t at = 0; (thread = map_next(&tracker->threads, &at)); all[count++] = thread) {
		others += !thread->facts.is_target;
		old_ns += thread->facts.from_ns / total + 1;
	}
	if (others < count / 8)
		wait_store_add_gap(&tracker->store, (struct wait_gap){ time_ns, time_ns });
	else
		old_ns = 0;
	for (size_t i = 0; i < count; i++) {
		if (all[i]->facts.is_target && all[i]->facts.from_ns > old_ns)
			continue;
		drop_stack(tracker, all[i]);
		free_thread(map_remove(&tracker->threads, all[i]->facts.thread));
	}
	free(all);
}

/* A thread that is new to the tracker may have been waiting since the start. */
static struct tracked_thread *thread_of(struct wait_tracker *tracker, uint32_t id, uint64_t time_ns)
{
	struct tracked_thread *thread = map_get(&tracker->threads, id);

	if (thread)
		return thread;
	if ((tracker->threads.count + 1) * sizeof(*thread) >
	    WAIT_THREAD_UNITS * tracker->plan->unit)
		make_room(tracker, time_ns);
	thread = must_alloc(1, sizeof(*thread));
	thread->cpu = -1;
	thread->facts = (struct wait_facts){
		.from_ns = tracker->started_ns,
		.thread = id,
		.is_target = tracker->same_ids && map_get(&tracker->members, id),
	};
	map_put(&tracker->threads, id, thread);
	return thread;
}

static void list_as_stackless(struct wait_tracker *tracker, struct tracked_thread *thread)
{
	thread->was_read = false;
	if (thread->is_listed || !thread->facts.is_target)
		return;
	thread->is_listed = true;
	*ARRAY_ADD(tracker->stackless, tracker->stackless_count) = thread->facts.thread;
}

void wait_tracker_add_target(struct wait_tracker *tracker, int32_t tid, bool may_wait,
			     uint64_t now_ns)
{
	struct tracked_thread *thread =
		thread_of(tracker, (uint32_t)tid | (tracker->same_ids ? 0 : ONLY_TID), now_ns);

	map_put(&tracker->members, (uint32_t)tid, tracker);
	thread->tid = tid;
	thread->facts.is_target = true;
	thread->is_waiting = may_wait;
	thread->facts.from_ns = now_ns;
	list_as_stackless(tracker, thread);
}

/* The first switch of a thread shows which tid it has. */
static void identify(struct wait_tracker *tracker, struct tracked_thread *thread,
		     const struct sample_id *sample_id)
{
	struct tracked_thread *stand_in =
		map_get(&tracker->threads, (uint32_t)sample_id->tid | ONLY_TID);

	thread->pid = sample_id->pid;
	thread->tid = sample_id->tid;
	if (stand_in)
		forget(tracker, stand_in, thread->facts.from_ns);
}

static struct tracked_thread *begin_wait(struct wait_tracker *tracker, uint32_t id,
					 const struct sample_id *sample_id, bool preempted)
{
	struct tracked_thread *thread = thread_of(tracker, id, sample_id->time);

	/* It was running when it was added, or the end of its last wait was lost. */
	if (thread->is_waiting) {
		if (thread->cpu < 0)
			drop_stack(tracker, thread);
		end_wait(tracker, thread, NULL, sample_id->time);
	}
	if (sample_id->tid > 0 && (thread->tid != sample_id->tid || !thread->pid))
		identify(tracker, thread, sample_id);
	if (preempted || thread->woken_ns + EARLY_WAKING_NS < sample_id->time)
		thread->waking.size = 0;
	if (tracker->traced_cpus)
		thread->facts.is_target = thread->tid && thread->pid != tracker->own_pid &&
					  cpus_has(tracker->traced_cpus, sample_id->cpu);
	else if (!thread->facts.is_target)
		thread->facts.is_target = map_get(&tracker->members, (uint32_t)thread->tid);
	thread->facts.ran_since_ns = thread->facts.from_ns;
	thread->facts.from_ns = sample_id->time;
	thread->woken_ns = max_u64(thread->woken_ns, sample_id->time);
	thread->cpu = sample_id->cpu;
	thread->is_waiting = true;
	thread->is_preempted = preempted;
	if (thread->facts.is_target)
		tracker->last_target = thread->tid;
	list_as_stackless(tracker, thread);
	return thread;
}

static uint32_t raw_field(const struct sample *sample, uint32_t offset)
{
	uint32_t value = 0;

	if (offset + sizeof(value) <= sample->raw_size)
		memcpy(&value, sample->raw + offset, sizeof(value));
	return value;
}

static void on_switch(struct wait_tracker *tracker, const struct record *record,
		      const struct sample *sample)
{
	const struct wait_plan *plan = tracker->plan;
	uint32_t previous = raw_field(sample, plan->fields.prev_pid);
	uint32_t next = raw_field(sample, plan->fields.next_pid);
	uint32_t state = raw_field(sample, plan->fields.prev_state);
	uint64_t time_ns = sample->sample_id.time;

	tracker->last_out[sample->sample_id.cpu] = previous;
	if (previous) {
		struct tracked_thread *thread =
			begin_wait(tracker, previous, &sample->sample_id, !(state & STATE_BLOCKED));

		tracker->target_switches[sample->sample_id.cpu] += thread->facts.is_target;
		keep_record(&thread->out, record);
		memset(thread->registers, 0, sizeof(thread->registers));
		if (sample->registers)
			memcpy(thread->registers, sample->registers,
			       8 * (size_t)__builtin_popcountll(cpu_frame_registers()));
		if (state & STATE_DEAD)
			forget(tracker, thread, time_ns);
	}
	if (next)
		end_wait(tracker, thread_of(tracker, next, time_ns), record, time_ns);
}

static void on_waking(struct wait_tracker *tracker, const struct record *record,
		      const struct sample *sample)
{
	const struct sched_fields *fields = &tracker->plan->fields;
	struct tracked_thread *thread =
		thread_of(tracker, raw_field(sample, fields->woken_pid), sample->sample_id.time);

	/* A wake-up in an interrupt comes twice, in either order: with its stack, and without. */
	if (thread->waking.size > record->size &&
	    sample->sample_id.time < thread->woken_ns + EARLY_WAKING_NS)
		return;
	keep_record(&thread->waking, record);
	thread->woken_ns = sample->sample_id.time;
	thread->facts.waker = raw_field(sample, fields->flags) & FLAGS_IN_INTERRUPT
				      ? 0
				      : raw_field(sample, fields->waker_pid);
}

/* __schedule() traces sched_switch first, then samples, and writes the switch record last. */
static void on_stack(struct wait_tracker *tracker, const struct record *record,
		     const struct sample_id *sample_id)
{
	bool traced = wait_plan_has(tracker->plan, WAIT_SWITCHES);
	struct tracked_thread *thread =
		traced ? map_get(&tracker->threads, tracker->last_out[sample_id->cpu])
		       : thread_of(tracker, (uint32_t)sample_id->tid, sample_id->time);

	if (!thread || (traced && (thread->tid != sample_id->tid || !thread->is_waiting)))
		return;
	if (!thread->facts.is_target)
		map_put(&tracker->members, (uint32_t)sample_id->tid, tracker);
	if (!traced && thread->is_waiting)
		end_wait(tracker, thread, NULL, sample_id->time);
	thread->facts.is_target = true;
	set_stack(tracker, thread, WAIT_STACKS, record, sample_id->time);
}

static void on_own_switch(struct wait_tracker *tracker, const struct record *record)
{
	struct tracked_thread *thread;
	struct sample_id sample_id;

	if (!record_sample_id(record, SAMPLE_ID_FIELDS, &sample_id) || sample_id.tid <= 0 ||
	    sample_id.pid == tracker->own_pid)
		return;
	thread = thread_of(tracker, (uint32_t)sample_id.tid, sample_id.time);
	thread->facts.is_target = true;
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		begin_wait(tracker, (uint32_t)sample_id.tid, &sample_id,
			   record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
	else
		end_wait(tracker, thread, NULL, sample_id.time);
}

static void on_task(struct wait_tracker *tracker, const struct record *record)
{
	struct tracked_thread *thread;
	struct task_record task;

	if (!record_read_task(record, &task) || task.tid <= 0)
		return;
	if (record->type == PERF_RECORD_FORK) {
		if (tracker->inherits && map_get(&tracker->members, (uint32_t)task.parent_tid))
			map_put(&tracker->members, (uint32_t)task.tid, tracker);
		if (tracker->same_ids)
			thread_of(tracker, (uint32_t)task.tid, task.time)->facts.from_ns =
				task.time;
		return;
	}
	map_remove(&tracker->members, (uint32_t)task.tid);
	/* Otherwise the thread's last switch is still to come. */
	if (!wait_plan_has(tracker->plan, WAIT_SWITCHES) &&
	    (thread = map_get(&tracker->threads, (uint32_t)task.tid)))
		forget(tracker, thread, task.time);
}

void wait_tracker_handle(struct wait_tracker *tracker, enum wait_event event,
			 const struct record *record)
{
	const struct event *events = tracker->plan->events;
	const struct sample_id *sample_id;
	struct sample sample;

	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		on_own_switch(tracker, record);
	if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		on_task(tracker, record);
	if (record->type != PERF_RECORD_SAMPLE ||
	    !record_read_sample(record, &events[event].attr.attr, &sample))
		return;
	sample_id = &sample.sample_id;
	if (sample_id->cpu < 0 || sample_id->cpu >= MAX_CPUS)
		return;
	if (event == WAIT_SWITCHES)
		on_switch(tracker, record, &sample);
	else if (event == WAIT_WAKINGS || event == WAIT_IRQ_WAKINGS)
		on_waking(tracker, record, &sample);
	else if (sample_id->tid <= 0 || sample_id->pid == tracker->own_pid)
		return;
	else if (event == WAIT_STACKS)
		on_stack(tracker, record, sample_id);
	else
		wait_store_add_record(&tracker->store, record, sample_id->time);
}

size_t wait_tracker_stackless(struct wait_tracker *tracker, uint64_t now_ns,
			      struct blocked_thread *out, size_t max, size_t max_short)
{
	size_t count = 0, kept = 0;

	for (size_t i = 0; i < tracker->stackless_count; i++) {
		struct tracked_thread *thread = map_get(&tracker->threads, tracker->stackless[i]);
		uint64_t age_ns;
		bool is_short;

		if (!thread || !thread->is_listed)
			continue;
		if (!thread->is_waiting || thread->was_read || thread->stack.size) {
			thread->is_listed = false;
			continue;
		}
		/* A thread that has not been seen to switch began its wait before the recording. */
		age_ns = thread->cpu < 0 ? UINT64_MAX : sub_sat(now_ns, thread->facts.from_ns);
		is_short = age_ns < READ_PROC_AFTER_NS;
		if (count == max || (is_short && (!max_short || age_ns < SAMPLE_PROC_AFTER_NS ||
						  thread->is_preempted || thread->waking.size))) {
			tracker->stackless[kept++] = tracker->stackless[i];
			continue;
		}
		max_short -= is_short;
		out[count] = (struct blocked_thread){ .pid = thread->pid,
						      .tid = thread->tid,
						      .cpu = thread->cpu < 0 ? 0 : thread->cpu,
						      .thread = thread->facts.thread,
						      .from_ns = thread->facts.from_ns };
		memcpy(out[count++].registers, thread->registers, sizeof(thread->registers));
		thread->was_read = true;
		thread->is_listed = false;
	}
	tracker->stackless_count = kept;
	return count;
}

void wait_tracker_add_stack(struct wait_tracker *tracker, const struct blocked_thread *blocked,
			    const struct record *sample)
{
	struct tracked_thread *thread = map_get(&tracker->threads, blocked->thread);
	struct sample_id sample_id;

	if (thread && thread->is_waiting && thread->facts.from_ns == blocked->from_ns &&
	    !thread->stack.size &&
	    record_sample_id(sample, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id))
		set_stack(tracker, thread, WAIT_BLOCKED, sample, sample_id.time);
}

void wait_tracker_skip(struct wait_tracker *tracker, struct wait_gap gap)
{
	struct tracked_thread *thread;

	for (size_t at = 0; (thread = map_next(&tracker->threads, &at));)
		end_wait(tracker, thread, NULL, gap.from_ns);
	map_free(&tracker->threads, free_thread);
	tracker->stackless_count = 0;
	tracker->started_ns = gap.to_ns;
	wait_store_add_gap(&tracker->store, gap);
}

void wait_tracker_list(const struct wait_tracker *tracker, uint64_t since_ns, uint64_t now_ns,
		       struct wait_list *list)
{
	const struct tracked_thread *thread;

	wait_store_list(&tracker->store, since_ns, list);
	for (size_t at = 0; (thread = map_next(&tracker->threads, &at));) {
		if (thread->is_waiting)
			*ARRAY_ADD(list->waits, list->count) = wait_of(thread, now_ns);
		if (needs_note(tracker, thread, now_ns))
			*ARRAY_ADD(list->notes, list->note_count) = off_cpu_note(thread, now_ns);
	}
}
