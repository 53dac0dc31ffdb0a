/* Decides which buffers are copied live, and orders the copies. copier.h has an example. */
#include "capture/session/copier.h"

#include "capture/buffer/trace_buffer.h"

/* The tripwires are checked after each piece: 1/64 of a buffer, within these limits. */
#define MIN_PIECE (16 * KIB)
#define MAX_PIECE (256 * KIB)
/* The cost of the publications, for each event fd of a buffer. */
#define EVENT_FD_NS (6 * NS_PER_US)

enum {
	PLANNED_LOSS = 16, /* trace may keep running if it should overwrite less than 1/16 */
	MAX_LOSS = 12,     /* it is stopped anyway once it has overwritten 1/12 */
	OLDEST_PART = 8,   /* so it stays within the oldest 1/8, which is validated first */
	MIN_LEAD = 16,     /* it is also stopped if the copier's lead is less than 1/16 */
	PIECES = 64,       /* less than a third of that lead, which is the tripwires' margin */
	LEAD_MARGIN = 2,   /* stopped trace resumes with twice the lead that it should need */
	MAX_FAST = 2,      /* if more buffers are too fast, each is stopped for its whole copy */
	COLD_COST = 4,     /* memory that is not faulted in is this much slower to copy to */
};

enum urgency {
	URGENCY_NONE,
	URGENCY_IDLE,
	URGENCY_RUNNING,
	URGENCY_STOPPED,
	URGENCY_SHORT_LEAD,
	URGENCY_NO_LEAD,
};

#define FOR_EACH_TRACE(buffer, session)                                                            \
	FOR_EACH_BUFFER (buffer, session)                                                          \
		if (buffer_has_aux_state(buffer))

struct copier {
	struct session *session;
	const struct copy_request *request;
	uint64_t work;  /* what is left to copy, as a number of bytes copied to prefaulted memory */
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
 * Sets the buffer's time budget, and stops the buffer if it cannot be copied live. With MAY_WAIT,
 * an idle buffer is left for later. Returns the cost of its copy, as a number of bytes copied to
 * prefaulted memory.
 */
static uint64_t estimate(struct buffer *buffer, const struct copy_request *request, bool may_wait)
{
	struct trace_buffer *trace = trace_of(buffer);
	const struct aux_state *aux = &trace->aux;
	struct reading reading = { 0 };
	uint64_t size, rate;

	buffer->kind->read(buffer, request->max, &reading);
	/* A snapshot of limited size keeps the newest bytes, so its end must be marked at once. */
	if (may_wait && reading.state == BUFFER_IDLE && request->max >= aux->retained) {
		trace->copy_state = COPY_IDLE;
		tripwire_set(&trace->stop_wire, aux, reading.head + aux->retained / MAX_LOSS);
		return 0;
	}
	trace->copy_state = COPY_LIVE;
	trace->bytes_per_s = rate = reading.state == BUFFER_IDLE ? 0 : reading.bytes_per_s.value;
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

static bool is_too_fast(const struct buffer *buffer, uint64_t copy_ns)
{
	return trace_of(buffer)->copy_state == COPY_LIVE && trace_of(buffer)->budget_ns < copy_ns;
}

/* Stops the buffers that cannot keep running, until each has a lead or is copied. */
static void choose_live_buffers(struct copier *copier)
{
	struct session *session = copier->session;
	uint64_t copy_ns = 0;
	size_t fast = 0;

	FOR_EACH_TRACE (buffer, session) {
		struct trace_buffer *trace = trace_of(buffer);
		bool may_live_copy = buffer->on && !session->plan.freezes &&
				     live_copy_is_possible(&trace->gauge);

		buffer->pause_ns = 0;
		trace->unplanned_stops = 0;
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
		copier->work += estimate(buffer, copier->request, true);
		if (trace_of(buffer)->copy_state != COPY_IDLE)
			copy_ns += buffer->mmaps[0]->event_fd_count * EVENT_FD_NS;
	}
	/* By half-way through the work, every buffer has been validated once or twice. */
	copy_ns += scale(copier->work / 2, NS_PER_S, session->copy_bytes_per_s);
	FOR_EACH_TRACE (buffer, session)
		fast += is_too_fast(buffer, 2 * copy_ns);
	/*
	 * With many fast buffers, a slow call to stop one of them lets the hardware overtake the
	 * copy in the others. So each is stopped for its whole copy if it is too fast for the time
	 * of all the work, which is about twice COPY_NS.
	 */
	FOR_EACH_TRACE (buffer, session) {
		if (fast > MAX_FAST && is_too_fast(buffer, 2 * copy_ns))
			stop(buffer);
		else if (is_too_fast(buffer, copy_ns))
			buffer_freeze(buffer);
	}
}

/* Records are collected after the head is read, so that they cover it. */
static uint64_t read_head(struct session *session, const struct buffer *buffer)
{
	uint64_t head = pages_aux_head(&buffer->mmaps[0]->records);

	session_collect(session, buffer);
	return head;
}

/*
 * Disabling inherited events takes a system call for each thread, although only the thread on the
 * CPU has anything to publish. The switch records suggest which one that is. The driver moves the
 * head only with the hardware stopped, so any new head covers all that was written before this
 * call.
 */
static bool publish_running_thread(struct session *session, struct buffer *buffer, uint64_t *head)
{
	const struct trace_buffer *trace = trace_of(buffer);
	uint64_t old_head = read_head(session, buffer), start_ns = clock_monotonic_ns();
	bool restarted = event_mmap_publish_thread(buffer->mmaps[0], trace->running.tid);

	buffer->pause_ns += clock_monotonic_ns() - start_ns;
	*head = read_head(session, buffer);
	return restarted && *head != old_head && live_copy_has_records_up_to(&trace->aux, *head);
}

/* Publishes the head and returns it. */
static uint64_t publish(struct session *session, struct buffer *buffer)
{
	uint64_t head;

	if (session->plan.inherit && !buffer->frozen_ns &&
	    publish_running_thread(session, buffer, &head))
		return head;
	buffer_publish(buffer);
	return read_head(session, buffer);
}

static void set_wire(struct trace_buffer *trace, struct tripwire *wire, uint64_t stream_offset)
{
	tripwire_set(wire, &trace->aux, aux_state_aux_offset(&trace->aux, stream_offset));
}

static void finish(struct buffer *buffer)
{
	trace_of(buffer)->copy_state = COPY_DONE;
	buffer_thaw(buffer);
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
		finish(buffer);
		return;
	}
	set_wire(trace, &trace->stop_wire, range->stream_offset + size / MAX_LOSS);
	trace->validate_wire = trace->stop_wire;
	aux->pinned = true;
	trace->at_risk = aux->retained < size + size / OLDEST_PART;
	trace->part_end = range->stream_offset + size / OLDEST_PART;
}

/* One such stop may come from a delay. After a second, the trace stays stopped for its whole copy.
 */
static void stop_for_lead(struct buffer *buffer)
{
	trace_of(buffer)->unplanned_stops++;
	buffer_freeze(buffer);
}

/* The estimate cannot foresee a burst of trace, or a delay of this thread. */
static void check_tripwires(const struct copier *copier)
{
	FOR_EACH_TRACE (buffer, copier->session) {
		struct trace_buffer *trace = trace_of(buffer);
		bool live = trace->copy_state == COPY_LIVE;

		if (buffer->frozen_ns || (!live && trace->copy_state != COPY_IDLE))
			continue;
		if (tripwire_hit(&trace->stop_wire, &trace->aux)) {
			stop_for_lead(buffer);
		} else if (live && copier->work > trace->work_at_lead / 2 &&
			   tripwire_hit(&trace->validate_wire, &trace->aux)) {
			trace->at_risk = true;
		}
	}
}

/* Copies the next piece before END. Returns false if there is none. */
static bool copy_piece(struct copier *copier, struct trace_buffer *trace, uint64_t end)
{
	struct copy_range *range = &trace->range;
	uint64_t piece = min_u64(max_u64(trace->aux.retained / PIECES, MIN_PIECE), MAX_PIECE);
	uint64_t start_ns, size;

	if (range->copied >= end)
		return false;
	start_ns = clock_monotonic_ns();
	size = copy_range_copy(&trace->aux, range, trace->copy_buffer.bytes,
			       min_u64(piece, end - range->copied));
	if (size == piece && range->copied - range->stream_offset <= trace->copy_buffer.faulted) {
		copier->bytes += size;
		copier->ns += clock_monotonic_ns() - start_ns;
	}
	copier->work = sub_sat(copier->work, size);
	check_tripwires(copier);
	return true;
}

static void copy_stopped(struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);

	session_collect(copier->session, buffer);
	trace_buffer_update_head(buffer);
	trace->chosen = trace_buffer_choose(buffer, copier->request);
	while (trace->chosen && copy_piece(copier, trace, trace->range.end))
		;
	finish(buffer);
}

/*
 * The lead is the validated copy between INTACT, where the hardware is, and the rest of the range.
 * If the hardware got past it, all of the lead would be lost, since a range has no holes. So the
 * trace is stopped once two thirds are used up. To avoid that, the lead is doubled at one third,
 * unless half of the work is done by then.
 */
static void resume_with_lead(const struct copier *copier, struct buffer *buffer, uint64_t intact)
{
	struct trace_buffer *trace = trace_of(buffer);
	const struct copy_range *range = &trace->range;
	uint64_t from = max_u64(intact, range->start), lead = sub_sat(range->validated, from);

	trace->at_risk = false;
	if (lead <= (range->end - range->stream_offset) / MIN_LEAD) {
		trace->part_end = min_u64(from + (range->end - range->stream_offset) / OLDEST_PART,
					  range->end);
		stop_for_lead(buffer);
		return;
	}
	trace->part_end = min_u64(range->validated + lead, range->end);
	trace->work_at_lead = copier->work;
	set_wire(trace, &trace->validate_wire, from + lead / 3);
	set_wire(trace, &trace->stop_wire, from + lead * 2 / 3);
	buffer_thaw(buffer);
}

/* Validates what is copied so far. If that fails, stops the buffer and copies it again. */
static void validate(struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);
	struct copy_range *range = &trace->range;
	uint64_t head, intact;

	pages_end_reading();
	head = publish(copier->session, buffer);
	if (!live_copy_validate(&trace->live, &trace->aux, head, &intact) ||
	    !copy_range_trim(&trace->aux, range, intact)) {
		stop(buffer);
		aux_state_unpin(&trace->aux);
		copy_stopped(copier, buffer);
	} else if (range->copied == range->end) {
		finish(buffer);
	} else {
		resume_with_lead(copier, buffer, intact);
	}
}

/* Returns the speed of the copy so far, or else that of the earlier ones. */
static uint64_t copy_bytes_per_s(const struct copier *copier)
{
	return copier->ns ? scale(copier->bytes, NS_PER_S, copier->ns) + 1
			  : copier->session->copy_bytes_per_s;
}

/* Returns the stream offset at which the buffer's copy should next be validated. */
static uint64_t next_validation(const struct copier *copier, const struct buffer *buffer)
{
	const struct trace_buffer *trace = trace_of(buffer);
	const struct copy_range *range = &trace->range;
	uint64_t speed = min_u64(copy_bytes_per_s(copier), copier->session->copy_bytes_per_s);
	uint64_t lead = LEAD_MARGIN * scale(copier->work, trace->bytes_per_s, speed);

	if (buffer->frozen_ns) {
		if (trace->unplanned_stops > 1)
			return range->end;
	} else if (trace->at_risk) {
		/* Running trace loses history until it is validated, so its lead is limited. */
		lead = min_u64(lead, 2 * (range->end - range->stream_offset) / OLDEST_PART);
	} else {
		return range->end;
	}
	return min_u64(max_u64(range->start + lead, trace->part_end), range->end);
}

/* Running trace that is at risk goes first, since stopped trace loses no history by waiting. */
static enum urgency urgency(const struct buffer *buffer)
{
	const struct trace_buffer *trace = trace_of(buffer);

	if (trace->copy_state == COPY_DONE)
		return URGENCY_NONE;
	if (trace->copy_state == COPY_STOPPED || buffer->frozen_ns)
		return URGENCY_STOPPED;
	if (trace->copy_state == COPY_IDLE)
		return URGENCY_IDLE;
	if (!trace->at_risk)
		return URGENCY_RUNNING;
	return trace->range.validated ? URGENCY_SHORT_LEAD : URGENCY_NO_LEAD;
}

/* Returns the most urgent buffer, or NULL if all are copied. */
static struct buffer *next_buffer(const struct session *session)
{
	struct buffer *next = NULL;

	FOR_EACH_TRACE (buffer, session)
		if (urgency(buffer) > (next ? urgency(next) : URGENCY_NONE))
			next = buffer;
	return next;
}

static void take_step(struct copier *copier, struct buffer *buffer)
{
	struct trace_buffer *trace = trace_of(buffer);

	if (trace->copy_state == COPY_IDLE) {
		copier->work += estimate(buffer, copier->request, false);
		if (trace->copy_state == COPY_LIVE)
			mark_end(copier, buffer);
	} else if (trace->copy_state == COPY_STOPPED) {
		copy_stopped(copier, buffer);
	} else if (!copy_piece(copier, trace, next_validation(copier, buffer))) {
		validate(copier, buffer);
	}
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
	for (struct buffer *buffer; (buffer = next_buffer(session));)
		take_step(&copier, buffer);
	/* Average with the old speed, so that one delayed copy can at worst halve it. */
	session->copy_bytes_per_s = (session->copy_bytes_per_s + copy_bytes_per_s(&copier)) / 2;
}
