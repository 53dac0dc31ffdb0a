/* Reads the records that describe waits. */
#include "decode/machine/wait_marks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "decode/machine/tracepoints.h"

/* From enum trace_flag_type in the kernel's trace_events.h. */
enum {
	TRACE_FLAG_HARDIRQ = 0x08,
	TRACE_FLAG_SOFTIRQ = 0x10,
	TRACE_FLAG_NMI = 0x40,
};

/* The bits of prev_state since Linux 4.14. Those above STATE_ANY mean preemption. */
enum {
	STATE_UNINTERRUPTIBLE = 0x02,
	STATE_STOPPED = 0x04 | 0x08,
	STATE_DEAD = 0x10 | 0x20,
	STATE_ANY = 0xff,
};

struct mark_reader {
	struct wait_marks *marks;
	struct wait_log *log;
	const struct snapshot *snapshot;
	const struct machine_state *machine;
	struct tracepoint *tracepoints;
	/*
	 * A tracepoint's fields have the IDs of the root PID namespace, and a sample ID has those
	 * of the recorder's. IDS maps the first to the second wherever a sample shows that they
	 * differ.
	 */
	struct map ids;
	struct map names; /* by the ID in the root namespace */
};

struct logged_thread *wait_log_add_thread(struct wait_log *log, int32_t tid)
{
	struct logged_thread *thread = map_get(&log->threads, (uint32_t)tid);

	if (!thread) {
		thread = must_alloc(1, sizeof(*thread));
		*thread = (struct logged_thread){ .pid = -1, .tid = tid };
		map_put(&log->threads, (uint32_t)tid, thread);
	}
	return thread;
}

static struct wait_mark *add_mark(struct mark_reader *reader, struct wait_mark mark,
				  enum mark_kind kind)
{
	struct wait_mark *added = ARRAY_ADD(reader->marks->all, reader->marks->count);

	*added = mark;
	added->kind = (uint8_t)kind;
	return added;
}

/* The latest name is kept, since an exec or a prctl may have changed it. */
static int32_t read_thread(struct mark_reader *reader, const struct tracepoint *tracepoint,
			   const struct sample *sample, enum tracepoint_field id,
			   enum tracepoint_field name)
{
	int32_t tid = (int32_t)tracepoint_number(tracepoint, id, sample);
	char *text = tid > 0 ? tracepoint_text(tracepoint, name, sample) : NULL;

	if (text)
		free(map_put(&reader->names, (uint32_t)tid, text));
	return tid;
}

static enum leaving leaving_of(uint64_t state)
{
	if (state == UNKNOWN)
		return LEFT_UNKNOWN;
	if (!(state & STATE_ANY))
		return LEFT_PREEMPTED;
	if (state & STATE_DEAD)
		return LEFT_EXITED;
	if (state & STATE_STOPPED)
		return LEFT_STOPPED;
	return state & STATE_UNINTERRUPTIBLE ? LEFT_UNINTERRUPTIBLE : LEFT_BLOCKED;
}

static enum wake_context context_of(const struct tracepoint *tracepoint, uint64_t flags)
{
	if (tracepoint->remote || flags == UNKNOWN)
		return WAKE_UNATTRIBUTED;
	if (flags & (TRACE_FLAG_HARDIRQ | TRACE_FLAG_NMI))
		return WAKE_IN_HARDIRQ;
	return flags & TRACE_FLAG_SOFTIRQ ? WAKE_IN_SOFTIRQ : WAKE_IN_THREAD;
}

static void on_tracepoint(struct mark_reader *reader, const struct tracepoint *tracepoint,
			  const struct sample *sample, struct wait_mark mark)
{
	int32_t current =
		read_thread(reader, tracepoint, sample, FIELD_CURRENT, FIELD_PREVIOUS_NAME);

	if (current > 0 && mark.tid > 0 && current != mark.tid)
		map_put(&reader->ids, (uint32_t)current,
			wait_log_add_thread(reader->log, mark.tid));
	if (tracepoint->kind == TRACEPOINT_SWITCH) {
		mark.tid = current;
		add_mark(reader, mark, MARK_OUT_TRACEPOINT)->detail = (uint8_t)leaving_of(
			tracepoint_number(tracepoint, FIELD_PREVIOUS_STATE, sample));
	}
	mark.tid = read_thread(reader, tracepoint, sample, FIELD_TID, FIELD_NAME);
	mark.waker_tid = current;
	mark.detail =
		(uint8_t)context_of(tracepoint, tracepoint_number(tracepoint, FIELD_FLAGS, sample));
	add_mark(reader, mark,
		 tracepoint->kind == TRACEPOINT_SWITCH ? MARK_IN_TRACEPOINT : MARK_WAKING);
}

static bool has_user_stack(const struct sample *sample)
{
	uint64_t last = UNKNOWN;

	if (sample->callchain_count)
		memcpy(&last, sample->callchain + (sample->callchain_count - 1) * sizeof(last),
		       sizeof(last));
	return sample->stack_size || !is_kernel_address(last);
}

static void note_sampled(struct logged_thread *thread, uint64_t time)
{
	thread->sampled.from_ns =
		thread->sampled.to_ns ? min_u64(thread->sampled.from_ns, time) : time;
	thread->sampled.to_ns = max_u64(thread->sampled.to_ns, time);
}

static void on_sample(struct mark_reader *reader, const struct record *record,
		      struct wait_mark mark, struct record_place place)
{
	const struct snapshot_event *event = event_finder_event(&reader->machine->events, record);
	const struct tracepoint *tracepoint =
		&reader->tracepoints[event - reader->snapshot->events];
	const struct perf_event_attr *attr = &event->attr.attr;
	struct sample sample;

	if (!record_read_sample(record, attr, &sample))
		return;
	mark.stacks = (uint8_t)((sample.callchain_count > 0) + has_user_stack(&sample) +
				(sample.stack_size > 0));
	if (mark.stacks)
		mark.place = place;
	if (mark.tid > 0 && event_is_for_waits(attr) && event->name &&
	    strcmp(event->name, RUNNING_THREAD_EVENT) == 0) {
		struct logged_thread *thread = wait_log_add_thread(reader->log, mark.tid);

		if (mark.time_ns > thread->stuck_sample.time_ns)
			thread->stuck_sample = (struct kernel_sample){ mark.time_ns, place, 0 };
	} else if (mark.tid > 0 && event_is_for_waits(attr) && event_is_clock(attr)) {
		struct logged_thread *thread = wait_log_add_thread(reader->log, mark.tid);

		*ARRAY_ADD(thread->kernel_samples, thread->kernel_sample_count) =
			(struct kernel_sample){ mark.time_ns, place,
						sample.period ? sample.period
						: attr->freq
							? NS_PER_S / max_u64(attr->sample_freq, 1)
							: attr->sample_period };
	}
	if (mark.tid > 0) {
		struct logged_thread *thread = wait_log_add_thread(reader->log, mark.tid);

		thread->has_user_stacks |=
			tracepoint->kind != TRACEPOINT_WAKING && has_user_stack(&sample);
		if (!event_comes_in_bursts(attr))
			note_sampled(thread, mark.time_ns);
	}
	if (event_reads_proc(attr))
		add_mark(reader, mark, MARK_BLOCKED)->place = place;
	else if (event_is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES))
		add_mark(reader, mark, MARK_OUT_SAMPLE);
	else if (tracepoint->kind == TRACEPOINT_IRQ_ENTRY)
		add_mark(reader, mark, MARK_IRQ_ENTRY);
	else if (tracepoint->kind == TRACEPOINT_IRQ_EXIT)
		add_mark(reader, mark, MARK_IRQ_EXIT);
	else if (tracepoint->kind != TRACEPOINT_OTHER)
		on_tracepoint(reader, tracepoint, &sample, mark);
}

/* An export to perf.data keeps the events, but not the stream. */
static bool is_for_waits(const struct mark_reader *reader, const struct chunk *chunk,
			 const struct record *record)
{
	return chunk_has_waits(chunk) ||
	       event_is_for_waits(&event_finder_event(&reader->machine->events, record)->attr.attr);
}

static void on_note(struct mark_reader *reader, const struct chunk *chunk,
		    const struct record *record)
{
	struct wait_note note;
	struct wait_mark mark = { .cpu = -1, .in_stream = true };

	if (!is_for_waits(reader, chunk, record) || !wait_note_read(record, &note))
		return;
	if (note.kind != WAIT_NOTE_OFF_CPU) {
		*ARRAY_ADD(reader->marks->notes, reader->marks->note_count) = note;
		return;
	}
	mark.tid = note.tid;
	mark.time_ns = note.from_ns;
	add_mark(reader, mark, MARK_OUT_RECORD)->detail =
		note.value == 1 ? LEFT_PREEMPTED : LEFT_BLOCKED;
	mark.time_ns = note.to_ns;
	add_mark(reader, mark, MARK_IN_RECORD);
}

/* The name of a waker that no switch names. */
static void on_name(struct mark_reader *reader, const struct record *record)
{
	struct logged_thread *thread;
	struct comm_record comm;

	if (!record_read_comm(record, &comm) || comm.tid <= 0)
		return;
	thread = wait_log_add_thread(reader->log, comm.tid);
	if (!thread->name)
		thread->name = must_strdup(comm.name);
}

static void on_record(struct mark_reader *reader, const struct chunk *chunk,
		      const struct record *record, struct record_place place)
{
	struct context_switch change;
	bool is_switch = machine_read_switch(reader->machine, record, &change);
	struct wait_log *log = reader->log;
	struct wait_mark mark;
	struct sample_id id;

	if (record->type == PERF_RECORD_UNTHROTTLE)
		on_note(reader, chunk, record);
	if (record->type == PERF_RECORD_COMM && chunk_has_waits(chunk))
		on_name(reader, record);
	if (!is_switch && record->type != PERF_RECORD_SAMPLE)
		return;
	id = event_finder_sample_id(&reader->machine->events, record);
	if (!id.time || id.time == UNKNOWN)
		return;
	mark = (struct wait_mark){ id.time, .tid = id.tid,
				   .cpu = id.cpu < 0 ? chunk->cpu : id.cpu };
	mark.in_stream = !is_switch && is_for_waits(reader, chunk, record);
	/* The stream has each wait from its start, however long before the others that was. */
	if (!mark.in_stream)
		log->period.from_ns = min_u64(log->period.from_ns, id.time);
	log->period.to_ns = max_u64(log->period.to_ns, id.time);
	if (id.tid > 0 && id.pid > 0)
		wait_log_add_thread(log, id.tid)->pid = id.pid;
	if (!is_switch)
		on_sample(reader, record, mark, place);
	else if (switch_is_out(&change))
		add_mark(reader, mark, MARK_OUT_RECORD)->detail =
			change.kind == SWITCH_PREEMPTED ? LEFT_PREEMPTED : LEFT_BLOCKED;
	else
		add_mark(reader, mark, MARK_IN_RECORD);
}

static bool read_chunk(struct mark_reader *reader, uint32_t index, struct error *err)
{
	const struct chunk *chunk = &reader->snapshot->chunks[index];
	struct record_reader records = { .from = &chunk->bytes };
	struct record record;

	while (record_reader_next(&records, &record, err))
		on_record(reader, chunk, &record,
			  (struct record_place){ records.at - record.size, index, record.size });
	return record_reader_end(&records);
}

/* Returns -1 for a thread that no sample has shown to be in the recorder's namespace. */
static int32_t local_id(const struct mark_reader *reader, int32_t tid)
{
	const struct logged_thread *thread;

	if (!reader->ids.count || tid <= 0)
		return tid;
	thread = map_get(&reader->ids, (uint32_t)tid);
	return thread ? thread->tid : -1;
}

static void translate_ids(struct mark_reader *reader)
{
	const struct wait_marks *marks = reader->marks;

	for (size_t i = 0; i < marks->count; i++) {
		struct wait_mark *mark = &marks->all[i];

		if (mark->kind != MARK_OUT_TRACEPOINT && mark->kind != MARK_IN_TRACEPOINT &&
		    mark->kind != MARK_WAKING)
			continue;
		mark->tid = local_id(reader, mark->tid);
		mark->waker_tid = local_id(reader, mark->waker_tid);
	}
	for (size_t i = 0; i < reader->names.capacity; i++) {
		const struct map_slot *slot = &reader->names.slots[i];
		int32_t tid = slot->value ? local_id(reader, (int32_t)slot->key) : -1;
		struct logged_thread *thread =
			tid > 0 ? wait_log_add_thread(reader->log, tid) : NULL;

		if (thread && !thread->name)
			thread->name = must_strdup(slot->value);
	}
}

bool wait_marks_read(struct wait_marks *marks, struct wait_log *log,
		     const struct snapshot *snapshot, const struct machine_state *machine,
		     struct error *err)
{
	struct mark_reader reader = { marks, log, snapshot, machine,
				      .tracepoints = tracepoints_read(snapshot) };
	bool good = true;

	*marks = (struct wait_marks){ 0 };
	log->period = (struct period){ UNKNOWN, 0 };
	for (uint32_t i = 0; good && snapshot->event_count && i < snapshot->chunk_count; i++)
		good = snapshot->chunks[i].kind == CHUNK_TRACE || read_chunk(&reader, i, err);
	translate_ids(&reader);
	map_free(&reader.names, free);
	map_free(&reader.ids, NULL);
	free(reader.tracepoints);
	return good;
}
