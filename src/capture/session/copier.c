#include "capture/session/copier.h"

#include "capture/buffer/trace_buffer.h"

/* The writers are looked at after each piece. */
#define PIECE (256 * KIB)
/* What the publications cost for each event that a buffer has open. */
#define HANDLE_NS (6 * NS_PER_US)

enum {
	PLANNED_LOSS = 16, /* a writer may run on if it is expected to overwrite less than 1/16 */
	MAX_LOSS = 12,     /* and is stopped after all once it has overwritten 1/12 */
	OLDEST_PART = 8,   /* so it never passes the oldest 1/8, which is copied and proved first */
	COLD_COST = 4,     /* memory that is not faulted in is this much slower to copy to */
};

#define FOR_EACH_TRACE(buffer, session)                                                            \
	FOR_EACH_BUFFER (buffer, session)                                                          \
		if (buffer_has_aux_state(buffer))

struct copier {
	struct session *session;
	const struct copy_request *request;
	uint64_t bytes; /* copied to warm memory, in NS */
	uint64_t ns;
};

static struct trace_buffer *trace_of(const struct buffer *buffer)
{
	return buffer->state;
}

static void stop(struct buffer *buffer)
{
	trace_of(buffer)->way = COPY_STOPPED;
	buffer_freeze(buffer);
}

/* Sets the buffer's grace. Returns the work of its copy, in bytes to warm memory. */
static uint64_t forecast(struct buffer *buffer, const struct copy_request *request)
{
	struct trace_buffer *trace = trace_of(buffer);
	const struct aux_state *aux_state = &trace->aux_state;
	struct reading reading = { 0 };
	uint64_t size, rate;

	buffer->kind->read(buffer, request->max, &reading);
	rate = reading.state == BUFFER_IDLE ? 0 : reading.bytes_per_s.value;
	size = aux_state->written - aux_state->saved;
	/* Timestamps show where the writer is. The other gauges can miss a lap, so estimate it. */
	if (reading.method != GAUGE_TIMESTAMPS)
		size += scale(rate, sub_sat(buffer_now(buffer), aux_state->time_ns), NS_PER_S);
	size = min_u64(max_u64(size, reading.unsaved), aux_state->reach);
	if (request->whole)
		size += aux_state->saved;
	size = min_u64(size, min_u64(request->max, aux_state->reach));
	trace->grace_ns = scale(aux_state->reach - size + size / PLANNED_LOSS, NS_PER_S, rate + 1);
	if (reading.bytes_per_s.certainty != CERTAINTY_EXACT ||
	    !live_copy_prepare(&trace->live_copy, &trace->gauge))
		stop(buffer);
	return size + (COLD_COST - 1) * sub_sat(size, trace->copy_buffer.warm);
}

/* Stops the writers that cannot run on until all copies are made. */
static void choose_live_buffers(const struct copier *copier)
{
	struct session *session = copier->session;
	uint64_t work = 0, copy_ns = 0;

	FOR_EACH_TRACE (buffer, session) {
		struct trace_buffer *trace = trace_of(buffer);
		bool may_live_copy = buffer->on && !session->plan.freezes &&
				     live_copy_is_possible(&trace->gauge);

		buffer->pause_ns = 0;
		trace->way = may_live_copy ? COPY_LIVE : COPY_STOPPED;
		/* If this fails, there may still be room for the size that is really needed. */
		if (trace->aux_state.overwritten)
			copy_buffer_reserve(&trace->copy_buffer, trace->aux_state.reach);
	}
	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->way == COPY_STOPPED)
			stop(buffer);
	FOR_EACH_TRACE (buffer, session) {
		if (trace_of(buffer)->way != COPY_LIVE)
			continue;
		work += forecast(buffer, copier->request);
		copy_ns += buffer->event_mmaps[0]->event_fd_count * HANDLE_NS;
	}
	copy_ns += scale(work, NS_PER_S, session->copy_bytes_per_s);
	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->way == COPY_LIVE && trace_of(buffer)->grace_ns < copy_ns)
			stop(buffer);
}

static uint64_t publish(struct buffer *buffer)
{
	buffer_publish(buffer);
	return pages_aux_head(&buffer->event_mmaps[0]->records);
}

static void mark(const struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);
	struct aux_state *aux_state = &trace->aux_state;
	const struct copy_range *copy_range = &trace->copy_range;
	uint64_t head = publish(buffer), size;

	session_collect(copier->session, buffer);
	if (!live_copy_mark_end(&trace->live_copy, aux_state, head, buffer_now(buffer))) {
		stop(buffer);
		return;
	}
	trace_gauge_settle(&trace->gauge, !aux_state->doubt);
	trace->chosen = trace_buffer_choose(buffer, copier->request);
	size = copy_range->end - copy_range->stream_offset;
	if (!trace->chosen || !size) {
		trace->way = COPY_DONE;
		return;
	}
	live_copy_set_tripwire(&trace->live_copy, aux_state,
			       copy_range->stream_offset + size / MAX_LOSS);
	aux_state_pin(aux_state);
	trace->exposed = aux_state->reach < size + size / OLDEST_PART;
}

/* A burst, or a copier that was held up, is not in any forecast. */
static void stop_the_greedy(const struct session *session)
{
	FOR_EACH_TRACE (buffer, session) {
		const struct trace_buffer *trace = trace_of(buffer);

		if (trace->way == COPY_LIVE &&
		    live_copy_tripwire_hit(&trace->live_copy, &trace->aux_state))
			buffer_freeze(buffer);
	}
}

static void copy_up_to(struct copier *copier, struct trace_buffer *trace, uint64_t end)
{
	struct copy_range *copy_range = &trace->copy_range;

	while (copy_range->copied < end) {
		uint64_t start_ns = clock_monotonic_ns();
		uint64_t size =
			copy_range_copy(&trace->aux_state, copy_range, trace->copy_buffer.bytes,
					min_u64(PIECE, end - copy_range->copied));

		if (size == PIECE &&
		    copy_range->copied - copy_range->stream_offset <= trace->copy_buffer.warm) {
			copier->bytes += size;
			copier->ns += clock_monotonic_ns() - start_ns;
		}
		stop_the_greedy(copier->session);
	}
}

static void copy_stopped(struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);

	session_collect(copier->session, buffer);
	trace_buffer_settle(buffer);
	trace->chosen = trace_buffer_choose(buffer, copier->request);
	if (trace->chosen)
		copy_up_to(copier, trace, trace->copy_range.end);
	buffer_thaw(buffer);
}

/* Copies and proves the oldest part of an exposed buffer, or else all the rest. */
static void copy_racing(struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);
	struct copy_range *copy_range = &trace->copy_range;
	uint64_t end = copy_range->end, head, intact;

	if (trace->exposed && !buffer->frozen_ns)
		end = copy_range->stream_offset + (end - copy_range->stream_offset) / OLDEST_PART;
	trace->exposed = false;
	copy_up_to(copier, trace, end);
	pages_end_reading();
	head = publish(buffer);
	session_collect(copier->session, buffer);
	if (!live_copy_validate(&trace->live_copy, &trace->aux_state, head, &intact) ||
	    !copy_range_trim(&trace->aux_state, copy_range, intact)) {
		stop(buffer);
		aux_state_unpin(&trace->aux_state);
		copy_stopped(copier, buffer);
	} else if (end == copy_range->end) {
		trace->way = COPY_DONE;
		buffer_thaw(buffer);
	}
}

/* One that had to be stopped after all goes first, and then one that is losing history. */
static int urgency(const struct buffer *buffer)
{
	return buffer->frozen_ns ? 2 : trace_of(buffer)->exposed;
}

/* NULL if none is left. */
static struct buffer *next_live_buffer(const struct session *session)
{
	struct buffer *next = NULL;

	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->way == COPY_LIVE &&
		    (!next || urgency(buffer) > urgency(next)))
			next = buffer;
	return next;
}

void copier_run(struct session *session, const struct copy_request *request)
{
	struct copier copier = { session, request, .bytes = 0 };

	choose_live_buffers(&copier);
	FOR_EACH_TRACE (buffer, session) {
		if (trace_of(buffer)->way == COPY_LIVE)
			mark(&copier, buffer);
		/* Where nothing is overwritten, the stop was only to get the newest trace out. */
		if (!trace_of(buffer)->aux_state.overwritten) {
			buffer_thaw(buffer);
			session_collect(session, buffer);
			trace_of(buffer)->way = COPY_DONE;
		}
	}
	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->way == COPY_STOPPED)
			copy_stopped(&copier, buffer);
	for (struct buffer *buffer; (buffer = next_live_buffer(session));)
		copy_racing(&copier, buffer);
	/* An average, so that one copy that was held up halves it at worst. */
	if (copier.ns)
		session->copy_bytes_per_s =
			(session->copy_bytes_per_s + scale(copier.bytes, NS_PER_S, copier.ns) + 1) /
			2;
}
