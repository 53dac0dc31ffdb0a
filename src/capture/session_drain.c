/* Empties the rings of records, and gives each record to whom it concerns. */
#include <stdlib.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "capture/session.h"

enum {
	LOST_RECORD_SIZE = 56
};

struct arrival {
	uint64_t time_ns;
	size_t at; /* among the drained bytes */
	struct tap *tap;
};

struct arrivals {
	struct arrival *list;
	size_t count;
};

static int by_time(const void *a, const void *b)
{
	const struct arrival *first = a, *second = b;

	return first->time_ns != second->time_ns ? compare_u64(first->time_ns, second->time_ns)
						 : compare_u64(first->at, second->at);
}

static void follow_task(struct session *session, const struct record *record, uint64_t time_ns)
{
	struct task_record task;

	if (record->type == PERF_RECORD_FORK && record_read_task(record, &task)) {
		/* A child that inherits no events would never be seen to end. */
		if (!session->plan.inherit && !session->plan.cpu_wide)
			return;
		if (session->covered)
			map_put(session->covered, (uint32_t)task.tid, session->covered);
	}
	tasks_follow(&session->setting->tasks, record, time_ns);
}

static void follow_trace_id(struct session *session, const struct record *record)
{
	struct cursor cursor = cursor_over(record->bytes, record->size);
	struct stamp stamp;

	cursor_take(&cursor, sizeof(struct perf_event_header));
	if (record_stamp(record, STAMP_FIELDS, &stamp) && stamp.cpu >= 0 && stamp.cpu < MOST_CPUS)
		session->trace_ids[stamp.cpu] = cursor_u8(&cursor);
}

static void deliver(struct session *session, struct tap *tap, const struct record *record,
		    uint64_t time_ns)
{
	struct aux_record aux = { 0 };

	switch (record->type) {
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		follow_task(session, record, time_ns);
		return;
	case RECORD_HW_ID:
		follow_trace_id(session, record);
		return;
	case PERF_RECORD_AUX:
		session->raw |= record_read_aux(record, &aux) && (aux.flags & AUX_FLAG_RAW);
		break;
	case PERF_RECORD_LOST:
		if (!session->blind_since_ns)
			session->blind_since_ns = max_u64(session->drained_ns, 1);
		break;
	default:
		break;
	}
	if (tap->buffer && buffer_follow(tap->buffer, tap, record, time_ns))
		return;
	if (record->type == PERF_RECORD_LOST && !record_lost_count(record))
		return;
	/* Where each AUX record frames a chunk, the file gets those that match its chunks. */
	if (!aux.size || !session->plan.source->restarts)
		sideband_add(&tap->sideband, record);
}

/* Stands for the LOST record that the kernel may owe: it has no count. */
static void add_suspicion(struct bytes *drained)
{
	size_t start = record_begin(drained, PERF_RECORD_LOST, 0);

	bytes_add_zeros(drained, 2 * sizeof(uint64_t));
	record_end(drained, start, STAMP_FIELDS, &(struct stamp){ 0 });
}

static void drain_tap(struct tap *tap, struct bytes *drained, struct arrivals *arrivals)
{
	size_t at = drained->size;
	uint64_t room = mapping_drain(&tap->records, drained), time_ns = 0;
	struct record record;
	struct stamp stamp;

	for (; at < drained->size && record_at(drained->data + at, drained->size - at, &record);
	     at += record.size) {
		/* An interrupt can swap two times, but a ring's order is the true one. */
		if (record_stamp(&record, STAMP_FIELDS | PERF_SAMPLE_IP, &stamp))
			time_ns = max_u64(time_ns, stamp.time);
		tap->largest_record = max_u64(tap->largest_record, record.size);
		*ARRAY_ADD(arrivals->list, arrivals->count) = (struct arrival){ time_ns, at, tap };
	}
	drained->size = at;
	if (room > tap->largest_record + LOST_RECORD_SIZE)
		return;
	add_suspicion(drained);
	*ARRAY_ADD(arrivals->list, arrivals->count) = (struct arrival){ time_ns, at, tap };
}

void session_drain(struct session *session)
{
	uint64_t now_ns = perf_clock_now(&session->setting->clock);
	struct bytes *drained = &session->drained;
	struct arrivals arrivals = { 0 };
	struct record record;

	drained->size = 0;
	for (struct tap *tap = session->taps; tap < session->taps + session->tap_count; tap++)
		if (tap_is_open(tap))
			drain_tap(tap, drained, &arrivals);
	if (arrivals.list)
		qsort(arrivals.list, arrivals.count, sizeof(*arrivals.list), by_time);
	for (size_t i = 0; i < arrivals.count; i++) {
		const struct arrival *arrival = &arrivals.list[i];

		record_at(drained->data + arrival->at, drained->size - arrival->at, &record);
		deliver(session, arrival->tap, &record, arrival->time_ns);
	}
	free(arrivals.list);
	if (!session->blind_since_ns)
		session->drained_ns = excess(now_ns, NS_PER_S);
}
