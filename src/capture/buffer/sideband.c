/* Stores sideband records, and tracks which thread was running at the oldest one. */
#include "capture/buffer/sideband.h"

void sideband_start(struct sideband *sideband, uint64_t capacity)
{
	*sideband = (struct sideband){ .history.capacity = capacity, .running.tid = -1 };
}

void sideband_free(struct sideband *sideband)
{
	history_free(&sideband->history);
}

static bool is_switch(const struct record *record)
{
	return record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

static bool switches_out(const struct record *record)
{
	return is_switch(record) && (record->misc & PERF_RECORD_MISC_SWITCH_OUT);
}

uint64_t sideband_track_running(struct sample_id *running, const struct record *record)
{
	struct sample_id sample_id;

	record_sample_id(record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id);
	if (switches_out(record))
		running->tid = -1;
	else if (is_switch(record) || record->type == PERF_RECORD_ITRACE_START)
		*running = sample_id;
	return sample_id.time;
}

void sideband_add(struct sideband *sideband, const struct record *record)
{
	struct record dropped;

	history_add(&sideband->history, record);
	while (history_overflow(&sideband->history, &dropped)) {
		sideband->dropped_ns = sideband_track_running(&sideband->running, &dropped);
		sideband->unsaved_drops += sideband->history.oldest > sideband->saved;
	}
}

uint64_t sideband_find(const struct sideband *sideband, uint64_t since_ns,
		       struct sample_id *running)
{
	uint64_t at = sideband->history.oldest, start = at;
	struct sample_id now_running = sideband->running;
	bool switched = false;
	struct record record;

	*running = now_running;
	for (; history_at(&sideband->history, at, &record); at += record.size) {
		struct sample_id before = now_running;

		if (sideband_track_running(&now_running, &record) >= since_ns)
			break;
		/*
		 * Keep the last switch-out record, because some decoders identify the running
		 * thread only from that.
		 */
		if (switches_out(&record)) {
			switched = true;
			start = at;
			*running = before;
		} else if (!switched) {
			start = at + record.size;
			*running = now_running;
		}
	}
	return start;
}
