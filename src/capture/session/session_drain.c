/* Drains the data areas, and dispatches their records in time order. */
#include <stdlib.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "capture/session/session.h"

enum {
	LOST_RECORD_SIZE = 56,
	FIRST_ARRIVALS = 4096,
	MAX_PASSES = 8, /* over the data areas of a shared sink */
};

struct arrival {
	uint64_t time_ns;
	size_t at; /* the record's offset in the collected bytes */
	struct event_mmap *mmap;
};

static struct record record_of(const struct collected *collected, const struct arrival *arrival)
{
	struct record record;

	record_at(collected->bytes.data + arrival->at, collected->bytes.size - arrival->at,
		  &record);
	return record;
}

static int by_time(const void *a, const void *b)
{
	const struct arrival *first = a, *second = b;

	return first->time_ns != second->time_ns ? compare_u64(first->time_ns, second->time_ns)
						 : compare_u64(first->at, second->at);
}

static void handle_task(struct session *session, const struct record *record, uint64_t time_ns)
{
	struct task_record task;

	if (record->type == PERF_RECORD_FORK && record_read_task(record, &task)) {
		/*
		 * Ignore a child that inherits no events, because its EXIT record would never
		 * arrive.
		 */
		if (!session->plan.inherit && !session->plan.cpu_wide)
			return;
		if (session->covered)
			map_put(session->covered, (uint32_t)task.tid, session->covered);
	}
	tasks_handle_record(&session->shared->tasks, record, time_ns);
}

static void handle_trace_id(struct session *session, const struct record *record)
{
	struct cursor cursor = record_body(record);
	struct sample_id sample_id;

	if (record_sample_id(record, SAMPLE_ID_FIELDS, &sample_id) && sample_id.cpu >= 0 &&
	    sample_id.cpu < MAX_CPUS)
		session->hw_ids[sample_id.cpu] = cursor_u64(&cursor);
}

static void deliver(struct session *session, struct event_mmap *mmap, const struct record *record,
		    uint64_t time_ns)
{
	struct aux_record aux = { 0 };

	switch (record->type) {
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		handle_task(session, record, time_ns);
		return;
	case RECORD_HW_ID:
		handle_trace_id(session, record);
		return;
	case PERF_RECORD_AUX:
		record_read_aux(record, &aux);
		break;
	case PERF_RECORD_LOST:
		if (!session->lost_since_ns)
			session->lost_since_ns = max_u64(session->drained_ns, 1);
		break;
	default:
		break;
	}
	/* An AUX state got its records earlier, in session_collect. */
	if (mmap->buffer && !buffer_has_aux_state(mmap->buffer) &&
	    buffer_handle_record(mmap->buffer, mmap, record, time_ns))
		return;
	if (record->type == PERF_RECORD_LOST && !record_lost_count(record))
		return;
	/*
	 * If each AUX record delimits a chunk, the file gets new AUX records that match its chunks
	 * instead.
	 */
	if (!aux.size || !session->plan.source->restarts)
		sideband_add(&mmap->sideband, record);
}

static void note_arrival(struct session *session, struct arrival arrival)
{
	struct collected *collected = &session->collected;

	/* The array is reused, so that there is seldom an allocation while the trace is stopped. */
	if (collected->count == collected->room) {
		collected->room = max_u64(2 * collected->room, FIRST_ARRIVALS);
		collected->arrivals =
			must_realloc(collected->arrivals, collected->room, sizeof(arrival));
	}
	collected->arrivals[collected->count++] = arrival;
}

static void collect_mmap(struct session *session, struct event_mmap *mmap)
{
	struct bytes *bytes = &session->collected.bytes;
	size_t at = bytes->size;
	uint64_t room = pages_drain(&mmap->records, bytes), time_ns = 0;
	struct record record;
	struct sample_id sample_id;

	for (; at < bytes->size && record_at(bytes->data + at, bytes->size - at, &record);
	     at += record.size) {
		/*
		 * An interrupt can put two timestamps out of order, but the order in the data area
		 * is correct.
		 */
		if (record_sample_id(&record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id))
			time_ns = max_u64(time_ns, sample_id.time);
		mmap->largest_record = max_u64(mmap->largest_record, record.size);
		note_arrival(session, (struct arrival){ time_ns, at, mmap });
	}
	bytes->size = at;
	if (room > mmap->largest_record + LOST_RECORD_SIZE)
		return;
	/*
	 * __perf_output_begin() writes a LOST record only along with the next record that fits. The
	 * data area was nearly full, so one may be pending: add one with a count of 0.
	 */
	record_begin(bytes, PERF_RECORD_LOST, 0);
	bytes_add_zeros(bytes, 2 * sizeof(uint64_t));
	record_end(bytes, at, SAMPLE_ID_FIELDS, &(struct sample_id){ 0 });
	note_arrival(session, (struct arrival){ time_ns, at, mmap });
}

/*
 * A shared ETR or ETF is copied to whichever CPU stops last (tmc_update_etr_buffer()), so only the
 * times of the AUX records give the order of its trace. A record may also arrive in an area that
 * was just read, before a later one in an area that was not; a pass that finds nothing rules
 * that out.
 */
void session_collect(struct session *session, const struct buffer *buffer)
{
	struct collected *collected = &session->collected;
	size_t first = collected->count, before, passes = 0;
	bool shared = buffer->mmap_count > 1;

	do {
		before = collected->count;
		for (size_t i = 0; i < buffer->mmap_count; i++)
			collect_mmap(session, buffer->mmaps[i]);
	} while (shared && collected->count > before && ++passes < MAX_PASSES);
	if (shared && collected->count > first)
		qsort(collected->arrivals + first, collected->count - first,
		      sizeof(*collected->arrivals), by_time);
	for (size_t i = first; buffer_has_aux_state(buffer) && i < collected->count; i++) {
		const struct arrival *arrival = &collected->arrivals[i];
		struct record record = record_of(collected, arrival);
		struct aux_record aux;

		if (record.type == PERF_RECORD_AUX && record_read_aux(&record, &aux))
			session->raw |= (aux.flags & AUX_FLAG_RAW) != 0;
		buffer_handle_record(arrival->mmap->buffer, arrival->mmap, &record,
				     arrival->time_ns);
	}
}

void session_drain(struct session *session)
{
	uint64_t now_ns = perf_clock_now(&session->shared->clock);
	struct collected *collected = &session->collected;

	FOR_EACH_BUFFER (buffer, session)
		session_collect(session, buffer);
	FOR_EACH_MMAP (mmap, session)
		if (event_mmap_is_open(mmap) && !mmap->buffer)
			collect_mmap(session, mmap);
	if (collected->count)
		qsort(collected->arrivals, collected->count, sizeof(*collected->arrivals), by_time);
	for (size_t i = 0; i < collected->count; i++) {
		const struct arrival *arrival = &collected->arrivals[i];
		struct record record = record_of(collected, arrival);

		deliver(session, arrival->mmap, &record, arrival->time_ns);
	}
	collected->bytes.size = collected->count = 0;
	if (!session->lost_since_ns)
		session->drained_ns = sub_sat(now_ns, NS_PER_S);
}
