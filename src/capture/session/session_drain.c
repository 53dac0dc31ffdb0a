/* Empties the data areas, and gives each record to whom it concerns. */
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
	size_t at; /* among the collected bytes */
	struct event_mmap *event_mmap;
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
	tasks_follow(&session->shared->tasks, record, time_ns);
}

static void follow_trace_id(struct session *session, const struct record *record)
{
	struct cursor cursor = cursor_over(record->bytes, record->size);
	struct sample_id sample_id;

	cursor_take(&cursor, sizeof(struct perf_event_header));
	if (record_sample_id(record, SAMPLE_ID_FIELDS, &sample_id) && sample_id.cpu >= 0 &&
	    sample_id.cpu < MAX_CPUS)
		session->hw_ids[sample_id.cpu] = cursor_u64(&cursor);
}

/* A ledger gets its records as soon as they are collected, ahead of the rest. */
static bool has_aux_state(const struct event_mmap *event_mmap)
{
	return event_mmap->buffer && buffer_has_aux_state(event_mmap->buffer);
}

static void deliver(struct session *session, struct event_mmap *event_mmap,
		    const struct record *record, uint64_t time_ns)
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
		record_read_aux(record, &aux);
		break;
	case PERF_RECORD_LOST:
		if (!session->blind_since_ns)
			session->blind_since_ns = max_u64(session->drained_ns, 1);
		break;
	default:
		break;
	}
	if (event_mmap->buffer && !has_aux_state(event_mmap) &&
	    buffer_follow(event_mmap->buffer, event_mmap, record, time_ns))
		return;
	if (record->type == PERF_RECORD_LOST && !record_lost_count(record))
		return;
	/* Where each AUX record frames a chunk, the file gets those that match its chunks. */
	if (!aux.size || !session->plan.source->restarts)
		sideband_add(&event_mmap->sideband, record);
}

/* Stands for the LOST record that the kernel may owe: it has no count. */
static void add_suspicion(struct bytes *out)
{
	size_t start = record_begin(out, PERF_RECORD_LOST, 0);

	bytes_add_zeros(out, 2 * sizeof(uint64_t));
	record_end(out, start, SAMPLE_ID_FIELDS, &(struct sample_id){ 0 });
}

static void note_arrival(struct session *session, struct arrival arrival)
{
	struct collected *collected = &session->collected;

	/* The room is kept, so that there is seldom an allocation while the trace is stopped. */
	if (collected->count == collected->room) {
		collected->room = max_u64(2 * collected->room, FIRST_ARRIVALS);
		collected->arrivals =
			must_realloc(collected->arrivals, collected->room, sizeof(arrival));
	}
	collected->arrivals[collected->count++] = arrival;
}

static void collect_event_mmap(struct session *session, struct event_mmap *event_mmap)
{
	struct bytes *bytes = &session->collected.bytes;
	size_t at = bytes->size;
	uint64_t room = pages_drain(&event_mmap->records, bytes), time_ns = 0;
	struct record record;
	struct sample_id sample_id;

	for (; at < bytes->size && record_at(bytes->data + at, bytes->size - at, &record);
	     at += record.size) {
		/* An interrupt can swap two times, but an area's order is the true one. */
		if (record_sample_id(&record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id))
			time_ns = max_u64(time_ns, sample_id.time);
		event_mmap->largest_record = max_u64(event_mmap->largest_record, record.size);
		note_arrival(session, (struct arrival){ time_ns, at, event_mmap });
	}
	bytes->size = at;
	if (room > event_mmap->largest_record + LOST_RECORD_SIZE)
		return;
	add_suspicion(bytes);
	note_arrival(session, (struct arrival){ time_ns, at, event_mmap });
}

static void follow_aux_state(struct session *session, const struct arrival *arrival)
{
	struct record record = record_of(&session->collected, arrival);
	struct aux_record aux;

	if (record.type == PERF_RECORD_AUX && record_read_aux(&record, &aux))
		session->raw |= (aux.flags & AUX_FLAG_RAW) != 0;
	buffer_follow(arrival->event_mmap->buffer, arrival->event_mmap, &record, arrival->time_ns);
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
	bool shared = buffer->event_mmap_count > 1;

	do {
		before = collected->count;
		for (size_t i = 0; i < buffer->event_mmap_count; i++)
			collect_event_mmap(session, buffer->event_mmaps[i]);
	} while (shared && collected->count > before && ++passes < MAX_PASSES);
	if (shared && collected->count > first)
		qsort(collected->arrivals + first, collected->count - first,
		      sizeof(*collected->arrivals), by_time);
	for (size_t i = first; buffer_has_aux_state(buffer) && i < collected->count; i++)
		follow_aux_state(session, &collected->arrivals[i]);
}

void session_drain(struct session *session)
{
	uint64_t now_ns = perf_clock_now(&session->shared->clock);
	struct collected *collected = &session->collected;

	FOR_EACH_BUFFER (buffer, session)
		session_collect(session, buffer);
	for (struct event_mmap *event_mmap = session->event_mmaps;
	     event_mmap < session->event_mmaps + session->event_mmap_count; event_mmap++)
		if (event_mmap_is_open(event_mmap) && !event_mmap->buffer)
			collect_event_mmap(session, event_mmap);
	if (collected->count)
		qsort(collected->arrivals, collected->count, sizeof(*collected->arrivals), by_time);
	for (size_t i = 0; i < collected->count; i++) {
		const struct arrival *arrival = &collected->arrivals[i];
		struct record record = record_of(collected, arrival);

		deliver(session, arrival->event_mmap, &record, arrival->time_ns);
	}
	collected->bytes.size = collected->count = 0;
	if (!session->blind_since_ns)
		session->drained_ns = sub_sat(now_ns, NS_PER_S);
}
