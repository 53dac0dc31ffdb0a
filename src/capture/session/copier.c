/* Decides which buffers are copied live, and orders the copies. copier.h has an example. */
#include "capture/session/copier.h"

#include "capture/buffer/trace_buffer.h"

/* The tripwires are checked after each piece of this size. */
#define PIECE (256 * KIB)
/* The cost of the publications, for each event fd of a buffer. */
#define EVENT_FD_NS (6 * NS_PER_US)

enum {
	PLANNED_LOSS = 16, /* trace may keep running if it should overwrite less than 1/16 */
	MAX_LOSS = 12,     /* it is stopped anyway once it has overwritten 1/12 */
	OLDEST_PART = 8,   /* so it stays within the oldest 1/8, which is validated first */
	COLD_COST = 4,     /* memory that is not faulted in is this much slower to copy to */
};

#define FOR_EACH_TRACE(buffer, session)                                                            \
	FOR_EACH_BUFFER (buffer, session)                                                          \
		if (buffer_has_aux_state(buffer))

struct copier {
	struct session *session;
	const struct copy_request *request;
	uint64_t bytes; /* the bytes copied to prefaulted memory, which took NS */
	uint64_t ns;
};

static struct trace_buffer *trace_of(const struct buffer *buffer)
{
	return buffer->state;
}

static void stop(struct buffer *buffer)
{
	trace_of(buffer)->copy_state = COPY_STOPPED;
	buffer_freeze(buffer);
}

/*
 * Sets the buffer's time budget, and stops the buffer if it cannot be copied live. Returns the cost
 * of its copy, as a number of bytes copied to prefaulted memory.
 */
static uint64_t estimate(struct buffer *buffer, const struct copy_request *request)
{
	struct trace_buffer *trace = trace_of(buffer);
	const struct aux_state *aux = &trace->aux;
	struct reading reading = { 0 };
	uint64_t size, rate;

	buffer->kind->read(buffer, request->max, &reading);
	rate = reading.state == BUFFER_IDLE ? 0 : reading.bytes_per_s.value;
	size = aux->written - aux->saved;
	/*
	 * Timestamps give the true write offset. The other gauges can miss a lap, so extrapolate
	 * from the rate.
	 */
	if (reading.method != GAUGE_TIMESTAMPS)
		size += scale(rate, sub_sat(buffer_now(buffer), aux->time_ns), NS_PER_S);
	size = min_u64(max_u64(size, reading.unsaved), aux->retained);
	if (request->whole)
		size += aux->saved;
	size = min_u64(size, min_u64(request->max, aux->retained));
	trace->budget_ns = scale(aux->retained - size + size / PLANNED_LOSS, NS_PER_S, rate + 1);
	if (reading.bytes_per_s.certainty != CERTAINTY_EXACT ||
	    !live_copy_prepare(&trace->live, &trace->gauge))
		stop(buffer);
	return size + (COLD_COST - 1) * sub_sat(size, trace->copy_buffer.faulted);
}

/* Stops the buffers that cannot keep running until all copies are made. */
static void choose_live_buffers(const struct copier *copier)
{
	struct session *session = copier->session;
	uint64_t work = 0, copy_ns = 0;

	FOR_EACH_TRACE (buffer, session) {
		struct trace_buffer *trace = trace_of(buffer);
		bool may_live_copy = buffer->on && !session->plan.freezes &&
				     live_copy_is_possible(&trace->gauge);

		buffer->pause_ns = 0;
		trace->copy_state = may_live_copy ? COPY_LIVE : COPY_STOPPED;
		/* If this fails, there may still be room for the size that is really needed. */
		if (trace->aux.overwritten)
			copy_buffer_reserve(&trace->copy_buffer, trace->aux.retained);
	}
	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->copy_state == COPY_STOPPED)
			stop(buffer);
	FOR_EACH_TRACE (buffer, session) {
		if (trace_of(buffer)->copy_state != COPY_LIVE)
			continue;
		work += estimate(buffer, copier->request);
		copy_ns += buffer->mmaps[0]->event_fd_count * EVENT_FD_NS;
	}
	copy_ns += scale(work, NS_PER_S, session->copy_bytes_per_s);
	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->copy_state == COPY_LIVE &&
		    trace_of(buffer)->budget_ns < copy_ns)
			stop(buffer);
}

/* Publishes the head and returns it. Records are collected afterwards, so they cover that head. */
static uint64_t publish(struct session *session, struct buffer *buffer)
{
	uint64_t head;

	buffer_publish(buffer);
	head = pages_aux_head(&buffer->mmaps[0]->records);
	session_collect(session, buffer);
	return head;
}

static void mark_end(const struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);
	struct aux_state *aux = &trace->aux;
	const struct copy_range *range = &trace->range;
	uint64_t head = publish(copier->session, buffer), size;

	if (!live_copy_mark_end(&trace->live, aux, head, buffer_now(buffer))) {
		stop(buffer);
		return;
	}
	trace_gauge_update(&trace->gauge, !aux->loss_inexact);
	trace->chosen = trace_buffer_choose(buffer, copier->request);
	size = range->end - range->stream_offset;
	if (!trace->chosen || !size) {
		trace->copy_state = COPY_DONE;
		return;
	}
	live_copy_set_tripwire(&trace->live, aux, range->stream_offset + size / MAX_LOSS);
	aux->pinned = true;
	trace->at_risk = aux->retained < size + size / OLDEST_PART;
}

/* The estimate cannot foresee a burst of trace, or a delay of this thread. */
static void stop_on_tripwire(const struct session *session)
{
	FOR_EACH_TRACE (buffer, session) {
		const struct trace_buffer *trace = trace_of(buffer);

		if (trace->copy_state == COPY_LIVE &&
		    live_copy_tripwire_hit(&trace->live, &trace->aux))
			buffer_freeze(buffer);
	}
}

static void copy_up_to(struct copier *copier, struct trace_buffer *trace, uint64_t end)
{
	struct copy_range *range = &trace->range;

	while (range->copied < end) {
		uint64_t start_ns = clock_monotonic_ns();
		uint64_t size = copy_range_copy(&trace->aux, range, trace->copy_buffer.bytes,
						min_u64(PIECE, end - range->copied));

		if (size == PIECE &&
		    range->copied - range->stream_offset <= trace->copy_buffer.faulted) {
			copier->bytes += size;
			copier->ns += clock_monotonic_ns() - start_ns;
		}
		stop_on_tripwire(copier->session);
	}
}

static void copy_stopped(struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);

	session_collect(copier->session, buffer);
	trace_buffer_update_head(buffer);
	trace->chosen = trace_buffer_choose(buffer, copier->request);
	if (trace->chosen)
		copy_up_to(copier, trace, trace->range.end);
	buffer_thaw(buffer);
}

/*
 * Copies and validates the oldest part of a buffer that is at risk, or otherwise all that is left.
 * If validation fails, stops the buffer and copies it again.
 */
static void copy_live(struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);
	struct copy_range *range = &trace->range;
	uint64_t end = range->end, head, intact;

	if (trace->at_risk && !buffer->frozen_ns)
		end = range->stream_offset + (end - range->stream_offset) / OLDEST_PART;
	trace->at_risk = false;
	copy_up_to(copier, trace, end);
	pages_end_reading();
	head = publish(copier->session, buffer);
	if (!live_copy_validate(&trace->live, &trace->aux, head, &intact) ||
	    !copy_range_trim(&trace->aux, range, intact)) {
		stop(buffer);
		aux_state_unpin(&trace->aux);
		copy_stopped(copier, buffer);
	} else if (end == range->end) {
		trace->copy_state = COPY_DONE;
		buffer_thaw(buffer);
	}
}

/*
 * A buffer that was stopped by its tripwire goes first, then one that is losing its oldest trace.
 */
static int urgency(const struct buffer *buffer)
{
	return buffer->frozen_ns ? 2 : trace_of(buffer)->at_risk;
}

/* Returns the most urgent live buffer, or NULL if none is left. */
static struct buffer *next_live_buffer(const struct session *session)
{
	struct buffer *next = NULL;

	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->copy_state == COPY_LIVE &&
		    (!next || urgency(buffer) > urgency(next)))
			next = buffer;
	return next;
}

void copier_run(struct session *session, const struct copy_request *request)
{
	struct copier copier = { session, request, .bytes = 0 };

	choose_live_buffers(&copier);
	FOR_EACH_TRACE (buffer, session) {
		if (trace_of(buffer)->copy_state == COPY_LIVE)
			mark_end(&copier, buffer);
		/* Without overwrite mode, the stop was needed only to flush the newest trace. */
		if (!trace_of(buffer)->aux.overwritten) {
			buffer_thaw(buffer);
			session_collect(session, buffer);
			trace_of(buffer)->copy_state = COPY_DONE;
		}
	}
	FOR_EACH_TRACE (buffer, session)
		if (trace_of(buffer)->copy_state == COPY_STOPPED)
			copy_stopped(&copier, buffer);
	for (struct buffer *buffer; (buffer = next_live_buffer(session));)
		copy_live(&copier, buffer);
	/* Average with the old speed, so that one delayed copy can at worst halve it. */
	if (copier.ns)
		session->copy_bytes_per_s =
			(session->copy_bytes_per_s + scale(copier.bytes, NS_PER_S, copier.ns) + 1) /
			2;
}
