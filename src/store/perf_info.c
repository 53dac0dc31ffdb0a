#include "store/perf_info.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/records.h"

enum {
	PT_SNAPSHOT_WORD = 8,
	BTS_SNAPSHOT_WORD = 5,
	ETM_SNAPSHOT_WORD = 2,
	ETM_HEADER_WORDS = 3,
	ETM_CPU_HEADER_WORDS = 3, /* magic, CPU, number of parameters */
	ETM_TRACE_ID_WORD = 4,    /* within a CPU's block, for every kind of trace unit */
	SPE_V1_WORDS = 2,
	SPE_V2_PMU_WORD = 2,
};

static uint64_t word(const struct snapshot *snapshot, size_t at)
{
	return at < snapshot->trace_info_count ? snapshot->trace_info[at] : UNKNOWN;
}

uint64_t perf_info_pmu_type(const struct snapshot *snapshot)
{
	if (snapshot->trace_format == TRACE_CS_ETM && snapshot->trace_info_count > 1)
		return word(snapshot, 1) >> 32;
	if (snapshot->trace_format == TRACE_ARM_SPE && snapshot->trace_info_count > SPE_V1_WORDS)
		return word(snapshot, SPE_V2_PMU_WORD);
	return word(snapshot, 0);
}

static size_t snapshot_word(const struct snapshot *snapshot)
{
	switch (snapshot->trace_format) {
	case TRACE_INTEL_PT:
		return PT_SNAPSHOT_WORD;
	case TRACE_INTEL_BTS:
		return BTS_SNAPSHOT_WORD;
	case TRACE_CS_ETM:
		return ETM_SNAPSHOT_WORD;
	default:
		return SIZE_MAX;
	}
}

bool perf_info_says_snapshot(const struct snapshot *snapshot)
{
	return word(snapshot, snapshot_word(snapshot)) == 1;
}

static void set_trace_id(uint64_t *words, size_t count, int32_t cpu, uint64_t trace_id)
{
	for (size_t at = ETM_HEADER_WORDS; at + ETM_TRACE_ID_WORD < count;) {
		if (words[at + 1] == (uint64_t)cpu)
			words[at + ETM_TRACE_ID_WORD] = trace_id;
		at += ETM_CPU_HEADER_WORDS + min_u64(words[at + 2], count);
	}
}

/* Version 2 leaves the trace IDs to HW_ID records. Version 1 has them in place. */
static bool settle_etm(const struct snapshot *snapshot, uint64_t *words, struct error *err)
{
	struct record_reader reader = { .from = &snapshot->state };
	struct event_finder events = event_finder_of(snapshot);
	struct record record;

	words[0] = 1;
	while (record_reader_next(&reader, &record, err)) {
		struct cursor body = record_body(&record);

		if (record.type == RECORD_HW_ID)
			set_trace_id(words, snapshot->trace_info_count,
				     event_finder_stamp(&events, &record).cpu, cursor_u8(&body));
	}
	event_finder_free(&events);
	return record_reader_end(&reader);
}

bool perf_info_write(const struct snapshot *snapshot, struct bytes *out, struct error *err)
{
	size_t count = snapshot->trace_info_count;
	uint64_t *words = must_copy(snapshot->trace_info, count, sizeof(*words));
	bool good = true;

	/* As a snapshot, each PT record is decoded by itself; but BTS would lose true repeats. */
	if (snapshot_word(snapshot) < count && snapshot->trace_format != TRACE_CS_ETM)
		words[snapshot_word(snapshot)] = snapshot->trace_format == TRACE_INTEL_PT;
	if (snapshot->trace_format == TRACE_CS_ETM && word(snapshot, 0) == 2)
		good = settle_etm(snapshot, words, err);
	if (snapshot->trace_format == TRACE_ARM_SPE && count > SPE_V1_WORDS) {
		words[0] = perf_info_pmu_type(snapshot);
		words[1] = 1; /* "per CPU", which no reader uses */
		count = SPE_V1_WORDS;
	}
	bytes_add(out, words, count * sizeof(*words));
	free(words);
	return good;
}
