/* Assembles a snapshot from a session's buffers and the records needed to decode them. */
#include "base/memory.h"
#include "base/records.h"
#include "capture/session/copier.h"
#include "capture/tasks/synthesize.h"

#define PEEKED_SAMPLES 100 /* from each buffer, if they are of the largest size */
#define MAX_PEEKED_BYTES (2 * MIB)

struct snapshot *session_begin_snapshot(const struct session *session)
{
	struct snapshot *snapshot = snapshot_new();
	struct summary *summary = &snapshot->summary;

	summary->pause_ns = 0;
	summary->buffer_count = session->buffer_count;
	summary->buffers = must_alloc(session->buffer_count, sizeof(*summary->buffers));
	for (size_t i = 0; i < session->buffer_count; i++) {
		const struct buffer *buffer = &session->buffers[i];

		summary->buffers[i] = (struct buffer_summary){ .index = buffer->index,
							       .generation = session->generation,
							       .cpu = buffer->cpu,
							       .tid = buffer->tid,
							       .cpus = must_strdup(buffer->cpus),
							       .size = buffer->size,
							       .from_ns = UNKNOWN,
							       .to_ns = UNKNOWN,
							       .since_ns = buffer->covered_ns,
							       .until_ns = buffer->covered_ns };
	}
	return snapshot;
}

static void add_flags(struct loss_flags *sum, struct loss_flags *fresh)
{
	sum->truncated += fresh->truncated;
	sum->partial += fresh->partial;
	sum->collision += fresh->collision;
	sum->lost_records += fresh->lost_records;
	*fresh = (struct loss_flags){ 0 };
}

/* A snapshot that was limited in size left a gap, so not every byte before its end is a repeat. */
static uint64_t count_repeats(struct buffer *buffer, struct chunk *chunk)
{
	struct range range = { chunk->stream_offset, chunk->stream_offset + chunk->bytes.size };

	return ranges_add(&buffer->saved, range, sub_sat(range.start, buffer->meter.size),
			  &chunk->repeated);
}

void session_cover(struct buffer *buffer, const struct copy_request *request,
		   struct buffer_summary *summary)
{
	if (!buffer->started_ns)
		return;
	if (request->whole || !summary->since_ns)
		summary->since_ns = buffer->started_ns;
	summary->until_ns = buffer->covered_ns = buffer->on ? request->time_ns : buffer->off_ns;
	summary->limited = request->max != UINT64_MAX;
}

void session_take(struct session *session, size_t index, const struct copy_request *request,
		  struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[index];
	struct buffer *buffer = &session->buffers[index];
	struct chunk model = { .buffer = (uint32_t)index,
			       .generation = session->generation,
			       .idx = buffer->index,
			       .aux_flags = session->raw ? AUX_FLAG_RAW : 0,
			       .cpu = buffer->cpu,
			       .tid = buffer->tid,
			       .reference = clock_ticks() };
	size_t first_chunk = snapshot->chunk_count;
	struct copy_request made = *request;
	struct error err;

	if (!buffer->kind)
		return;
	/* Such a buffer is read only now, after the buffers before it have been copied. */
	if (buffer->kind == &backward_buffer_kind)
		made.time_ns = buffer_now(buffer);
	if (!buffer->kind->take(buffer, request, &model, snapshot, &err)) {
		warning(&session->shared->listener, "%s; it stays in its buffer", err.cause);
		return;
	}
	for (size_t i = first_chunk; i < snapshot->chunk_count; i++)
		summary->repeated_bytes += count_repeats(buffer, &snapshot->chunks[i]);
	session_cover(buffer, &made, summary);
	add_flags(&summary->flags, &buffer->fresh_flags);
	summary->to_ns = summary->bytes ? buffer->end_ns : UNKNOWN;
}

void session_take_all(struct session *session, const struct copy_request *request,
		      struct snapshot *snapshot)
{
	struct summary *summary = &snapshot->summary;

	if (session->plan.source && session->plan.mode != MODE_SAMPLE)
		copier_run(session, request);
	else
		session_drain(session);
	for (size_t i = 0; i < session->buffer_count; i++) {
		session_take(session, i, request, snapshot);
		summary->buffers[i].pause_ns = session->buffers[i].pause_ns;
		summary->pause_ns = max_u64(summary->pause_ns, summary->buffers[i].pause_ns);
	}
	/* Read the task records that arrived during the copy. */
	session_drain(session);
	summary->whole = request->whole;
}

/* Returns an ID of the dummy event. */
static uint64_t add_events(const struct session *session, struct snapshot *snapshot)
{
	const struct event_list *list = &session->plan.list;
	struct snapshot_event *events = must_alloc(list->count, sizeof(*events));
	uint64_t dummy_id;

	FOR_EACH_MMAP (mmap, session) {
		for (size_t i = 0; i < mmap->event_fd_count; i++) {
			const struct event_fd *event_fd = &mmap->event_fds[i];
			struct snapshot_event *event = &events[event_fd->event];
			struct event_id id = { event_fd->id, mmap->index, mmap->cpu,
					       event_fd->tid };

			*ARRAY_ADD(event->ids, event->id_count) = id;
		}
	}
	dummy_id = events[session->plan.dummy].ids[0].id;
	/* An event may be on none of the traced CPUs. */
	for (size_t i = 0; i < list->count; i++)
		if (events[i].id_count)
			events[snapshot->event_count++] =
				(struct snapshot_event){ must_strdup(list->events[i].name),
							 list->events[i].attr, events[i].ids,
							 events[i].id_count };
	snapshot->events = events;
	return dummy_id;
}

static void add_trace_info(const struct session *session, struct snapshot *snapshot)
{
	const struct plan *plan = &session->plan;
	struct cpus cpus = plan->per_thread ? plan->cpus : (struct cpus){ 0 };
	struct auxtrace_context context = { .usage = { plan->mode, !plan->per_thread },
					    .conversion = snapshot->conversion,
					    .cpu_wide = plan->cpu_wide,
					    .switches = plan->switches,
					    .raw = session->raw,
					    .cpus = &cpus,
					    .hw_ids = session->hw_ids };
	struct bytes words = { 0 };
	size_t trace = 0;
	struct error err;

	for (size_t i = session->mmap_count; i--;) {
		if (event_mmap_is_traced(&session->mmaps[i])) {
			cpus_add(&cpus, session->mmaps[i].cpu);
			trace = session->mmaps[i].trace;
		}
	}
	if (!plan->source->describe(&plan->list.events[trace], &context, &words, &err)) {
		snapshot->summary.undecodable = must_strdup(err.cause);
		bytes_free(&words);
		return;
	}
	snapshot->trace_format = plan->source->format;
	snapshot->trace_info = (uint64_t *)(void *)words.data;
	snapshot->trace_info_count = words.size / sizeof(uint64_t);
}

/* Dropped records matter only if they are newer than the oldest trace. */
static void report_sideband_drops(struct session *session, struct sideband *sideband,
				  uint64_t since_ns, struct buffer_summary *summary)
{
	struct capture_shared *shared = session->shared;
	uint64_t drops = sideband->dropped_ns > since_ns ? sideband->unsaved_drops : 0;

	summary->flags.lost_records += drops;
	sideband->saved = sideband->history.written;
	sideband->unsaved_drops = 0;
	if (!drops || shared->warned_of_sideband)
		return;
	shared->warned_of_sideband = true;
	warning(&shared->listener,
		"on CPU %s, context switches and other events' samples cover only the last %s, "
		"which is less than the trace; a larger buffer keeps more",
		summary->cpus,
		format_duration(sub_sat(perf_clock_now(&shared->clock), sideband->dropped_ns))
			.text);
}

static void add_sideband(struct session *session, struct event_mmap *mmap,
			 struct synthesizer *synth, struct snapshot *snapshot)
{
	size_t index = (size_t)(mmap->buffer - session->buffers);
	struct buffer_summary *summary = &snapshot->summary.buffers[index];
	struct chunk chunk = { .kind = CHUNK_SIDEBAND,
			       .buffer = (uint32_t)index,
			       .generation = session->generation,
			       .idx = mmap->index,
			       .cpu = mmap->cpu,
			       .tid = mmap->tid,
			       .time_ns = snapshot->summary.time_ns };
	/* Keep the samples of other events even for times when no trace was written. */
	uint64_t since_ns = summary->lost.value ? summary->from_ns
						: min_u64(summary->from_ns, session->taken_ns);
	struct sample_id running;
	struct error err;

	/* Readers take a time without switches or stops for a wait, so none may be left out. */
	if (summary->since_ns && !summary->wrapped && !summary->lost.value) {
		since_ns = min_u64(since_ns, summary->since_ns);
		summary->since_ns = max_u64(summary->since_ns,
					    min_u64(mmap->sideband.dropped_ns, summary->until_ns));
	}
	chunk.stream_offset = sideband_find(&mmap->sideband, since_ns, &running);
	report_sideband_drops(session, &mmap->sideband, since_ns, summary);
	synth->all_ran |= mmap->sideband.dropped_ns > since_ns || summary->flags.lost_records;
	if (running.tid >= 0 && session->plan.source)
		synthesize_running_task(synth, running);
	if (!history_copy(&mmap->sideband.history, chunk.stream_offset, &chunk.bytes, &err))
		warning(&session->shared->listener, "%s; the snapshot has no context switches",
			err.cause);
	if (chunk.bytes.size)
		*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) = chunk;
}

void session_drain_code_changes(struct session *session)
{
	struct capture_shared *shared = session->shared;
	struct bytes records = { 0 };

	if (!code_watch_drain(&shared->code_watch, &records) && !shared->warned_of_lost_changes) {
		shared->warned_of_lost_changes = true;
		warning(&shared->listener,
			"the kernel's code changed faster than auxtop could follow, so some of it "
			"may be decoded or named wrongly; start a new recording to avoid that");
	}
	code_changes_add(&shared->code_changes, &records);
	bytes_free(&records);
}

/*
 * The waits cover all the time that the snapshot was meant to, even if the trace of its start has
 * been overwritten. Returns the time from which their stacks need mappings.
 */
static uint64_t add_waits(struct session *session, struct synthesizer *synth,
			  struct snapshot *snapshot)
{
	const struct summary *summary = &snapshot->summary;
	uint64_t since_ns = summary->whole ? 0 : session->taken_ns, trace_ns = summary->time_ns;
	uint64_t oldest_ns = UNKNOWN;
	struct event_finder events;
	struct chunk *chunk;
	struct record record;

	for (size_t i = 0; i < summary->buffer_count; i++)
		trace_ns = min_u64(trace_ns, summary->buffers[i].from_ns);
	if (session->plan.snapshot_size && summary->buffers[0].limited)
		since_ns = max_u64(since_ns, trace_ns);
	chunk = waits_take(session->waits, since_ns, session->stuck_tid, snapshot);
	if (!chunk)
		return UNKNOWN;
	chunk->generation = session->generation;
	events = event_finder_of(snapshot);
	for (size_t at = 0;
	     record_at(extent_memory(&chunk->bytes) + at, chunk->bytes.size - at, &record);
	     at += record.size) {
		struct sample_id sample_id = event_finder_sample_id(&events, &record);

		if (record.type != PERF_RECORD_SAMPLE ||
		    !(event_finder_fields(&events, &record) & PERF_SAMPLE_STACK_USER))
			continue;
		/* With whole CPUs, a process that has only slept since the last snapshot is left
		 * out. */
		if (session->plan.cpu_wide && !session->plan.cgroup && sample_id.time < since_ns)
			continue;
		synthesize_count_records(synth, record.bytes, record.size);
		oldest_ns = min_u64(oldest_ns, max_u64(sample_id.time, since_ns));
	}
	event_finder_free(&events);
	return oldest_ns;
}

static void add_sideband_and_state(struct session *session, uint64_t dummy_id,
				   struct snapshot *snapshot)
{
	const struct capture_shared *shared = session->shared;
	const struct plan *plan = &session->plan;
	struct synthesizer synth = { .id = dummy_id,
				     .kernel_last = !plan->traces_kernel,
				     .all_ran =
					     !plan->cpu_wide || (plan->source && !plan->switches) };
	uint64_t now_ns = snapshot->summary.time_ns, since_ns = now_ns;

	FOR_EACH_MMAP (mmap, session)
		if (event_mmap_is_traced(mmap))
			add_sideband(session, mmap, &synth, snapshot);
	for (size_t i = 0; i < snapshot->chunk_count; i++)
		if (snapshot->chunks[i].kind != CHUNK_TRACE)
			synthesize_count_records(&synth, extent_memory(&snapshot->chunks[i].bytes),
						 snapshot->chunks[i].bytes.size);
	for (size_t i = 0; i < snapshot->summary.buffer_count; i++)
		since_ns = min_u64(since_ns, snapshot->summary.buffers[i].from_ns);
	if (since_ns < shared->tasks.forgotten_ns)
		notice(&shared->listener,
		       "too many processes have ended: those that ended over %s ago have no names",
		       format_duration(sub_sat(now_ns, shared->tasks.forgotten_ns)).text);
	since_ns = min_u64(since_ns, add_waits(session, &synth, snapshot));
	/*
	 * Allow a margin, because trace and its AUX records are not timestamped at quite the same
	 * moment.
	 */
	since_ns = sub_sat(since_ns, NS_PER_S / 10);
	session_drain_code_changes(session);
	code_changes_write(&shared->code_changes, since_ns, synth.id, &synth.code_changes);
	synthesize_finish(&synth, &shared->tasks, &shared->kernel, since_ns, snapshot);
}

/*
 * CoreSight's trace IDs are unique only within a sink, and only HW_ID records name the sink.
 * etm_event_start() sends each once, so every snapshot repeats them. Unformatted trace does not use
 * the IDs.
 */
static void add_hw_ids(const struct session *session, struct snapshot *snapshot)
{
	struct sample_id sample_id = { .pid = -1, .tid = -1, .id = snapshot->events[0].ids[0].id };
	struct bytes state = { 0 };

	FOR_EACH_CPU (cpu, &session->plan.cpus) {
		size_t start;

		if (session->raw || !session->hw_ids[cpu])
			continue;
		sample_id.cpu = cpu;
		start = record_begin(&state, RECORD_HW_ID, 0);
		bytes_add_u64(&state, session->hw_ids[cpu]);
		record_end(&state, start, SAMPLE_ID_FIELDS, &sample_id);
	}
	if (!state.size)
		return;
	bytes_add(&state, extent_memory(&snapshot->state), snapshot->state.size);
	extent_release(&snapshot->state);
	snapshot->state = extent_adopt(state.data, state.size);
}

void session_finish_snapshot(struct session *session, struct snapshot *snapshot)
{
	const struct plan *plan = &session->plan;
	struct summary *summary = &snapshot->summary;
	uint64_t dummy_id = add_events(session, snapshot);

	summary->mode = plan->mode;
	summary->sampled = !plan->source;
	summary->source = must_strdup(plan->source_name);
	summary->event = must_strdup(plan->list.events[0].name);
	snapshot->conversion = session->shared->clock.conversion;
	snapshot->monotonic_offset_ns = perf_clock_offset(&session->shared->clock);
	snapshot->tracing_data = extent_slice(&plan->tracing_data, 0, plan->tracing_data.size);
	if (plan->source)
		add_trace_info(session, snapshot);
	add_sideband_and_state(session, dummy_id, snapshot);
	if (plan->source && plan->source->has_trace_ids && !summary->undecodable)
		add_hw_ids(session, snapshot);
	session->taken_ns = summary->time_ns;
}

struct snapshot *session_peek(struct session *session)
{
	const struct plan *plan = &session->plan;
	struct snapshot *snapshot = session_begin_snapshot(session);
	struct synthesizer synth = { .id = add_events(session, snapshot) };
	struct copy_request request = { .max = PEEKED_SAMPLES * plan->largest_sample,
					.whole = true,
					.peeks = true };
	uint64_t since_ns = snapshot->summary.time_ns = perf_clock_now(&session->shared->clock);

	session_drain(session);
	for (size_t i = 0; i < session->buffer_count; i++) {
		struct buffer *buffer = &session->buffers[i];
		uint64_t saved_end = buffer->saved_end, end_ns = buffer->end_ns;
		struct chunk model = { .buffer = (uint32_t)i,
				       .idx = buffer->index,
				       .cpu = buffer->cpu,
				       .tid = buffer->tid };
		struct error ignored;

		if (buffer->kind && summary_trace_bytes(&snapshot->summary) < MAX_PEEKED_BYTES)
			buffer->kind->take(buffer, &request, &model, snapshot, &ignored);
		buffer->saved_end = saved_end;
		buffer->end_ns = end_ns;
		since_ns = min_u64(since_ns, snapshot->summary.buffers[i].from_ns);
	}
	for (size_t i = 0; i < snapshot->chunk_count; i++)
		synthesize_count_records(&synth, extent_memory(&snapshot->chunks[i].bytes),
					 snapshot->chunks[i].bytes.size);
	snapshot->summary.sampled = true;
	synthesize_finish(&synth, &session->shared->tasks, &(struct kernel_image){ 0 }, since_ns,
			  snapshot);
	return snapshot;
}
