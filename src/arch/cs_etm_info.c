/* Reads, merges and exports CoreSight's AUXTRACE_INFO words, which describe each trace unit. */
#include <stdlib.h>

#include "arch/cs_etm.h"
#include "base/cpus.h"
#include "base/cursor.h"
#include "base/records.h"

enum {
	ETM_COUNT_WORD = 1, /* the PMU type in the upper half, the number of units in the lower */
	ETM_HEADER_WORDS = 3,
};

/* The first words of each trace unit's description, in version 1 and later. */
enum {
	UNIT_MAGIC,
	UNIT_CPU,
	UNIT_PARAMETER_COUNT,
	UNIT_CONFIG,
	UNIT_TRACE_ID,
};

uint64_t etm_pmu_type(const struct snapshot *snapshot)
{
	return snapshot->trace_info_count > 1 ? info_word(snapshot, ETM_COUNT_WORD) >> 32
					      : info_word(snapshot, 0);
}

/* Returns the length in words of the trace unit at word AT, or 0 if no valid unit starts there. */
static size_t unit_length(const struct snapshot *snapshot, size_t at)
{
	uint64_t parameters = info_word(snapshot, at + UNIT_PARAMETER_COUNT);

	if (snapshot->trace_format != TRACE_CS_ETM || !info_word(snapshot, 0) ||
	    at + UNIT_TRACE_ID >= snapshot->trace_info_count || parameters < 2 ||
	    parameters > snapshot->trace_info_count - at - UNIT_CONFIG ||
	    info_word(snapshot, at + UNIT_CPU) >= MAX_CPUS)
		return 0;
	return UNIT_CONFIG + parameters;
}

#define FOR_EACH_UNIT(at, snapshot)                                                                \
	for (size_t(at) = ETM_HEADER_WORDS; unit_length((snapshot), (at));                         \
	     (at) += unit_length((snapshot), (at)))

/* Whether the words after the header consist entirely of valid trace units. */
static bool has_whole_units(const struct snapshot *snapshot)
{
	size_t end = 0;

	FOR_EACH_UNIT (at, snapshot)
		end = at + unit_length(snapshot, at);
	return end && end == snapshot->trace_info_count;
}

/* Appends the unit at word AT of FROM to WORDS, which already has a header. Returns the copy. */
static uint64_t *add_unit(struct bytes *words, const struct snapshot *from, size_t at)
{
	size_t length = unit_length(from, at);
	uint64_t *all;

	bytes_add(words, from->trace_info + at, length * sizeof(*all));
	all = (uint64_t *)(void *)words->data;
	all[ETM_COUNT_WORD]++;
	return all + words->size / sizeof(*all) - length;
}

void etm_merge_info(struct snapshot *newer, const struct snapshot *older)
{
	struct cpus described = { 0 };
	struct bytes words = { 0 };

	if (!has_whole_units(newer))
		return;
	FOR_EACH_UNIT (at, newer)
		cpus_add(&described, (int)info_word(newer, at + UNIT_CPU));
	bytes_add(&words, newer->trace_info, newer->trace_info_count * sizeof(uint64_t));
	FOR_EACH_UNIT (at, older)
		if (!cpus_has(&described, (int)info_word(older, at + UNIT_CPU)))
			add_unit(&words, older, at);
	free(newer->trace_info);
	newer->trace_info = (uint64_t *)(void *)words.data;
	newer->trace_info_count = words.size / sizeof(uint64_t);
}

/*
 * perf 6.12 tests ETM_CONFIG_TIMESTAMP (cs_etm__setup_timeless_decoding()), but newer kernels use
 * bits 4 to 7 instead. This sets the old bit if the trace has timestamps.
 */
uint64_t etm_export_config(const struct snapshot *snapshot, const struct perf_event_attr *attr)
{
	bool timed = unit_length(snapshot, ETM_HEADER_WORDS) &&
		     attr->type == etm_pmu_type(snapshot) &&
		     (info_word(snapshot, ETM_HEADER_WORDS + UNIT_CONFIG) &
		      (info_word(snapshot, ETM_HEADER_WORDS + UNIT_MAGIC) == ETM_MAGIC_V3
			       ? ETM_CONFIG_TIMESTAMP
			       : ETM_TRCCONFIGR_TIMESTAMP));

	return attr->config | (timed ? ETM_CONFIG_TIMESTAMP : 0);
}

/* How a snapshot's trace units were used, according to its records and chunks. */
struct unit_use {
	uint8_t hw_trace_id[MAX_CPUS]; /* the trace IDs from HW_ID records, or 0 */
	bool has_hw_ids;
	struct cpus ran;
	bool raw;
};

static bool find_unit_use(const struct snapshot *snapshot, struct unit_use *use, struct error *err)
{
	struct record_reader reader = { .from = &snapshot->state };
	struct event_finder events = event_finder_of(snapshot);
	struct record record;

	while (record_reader_next(&reader, &record, err)) {
		struct cursor body = record_body(&record);
		int32_t cpu = record.type == RECORD_HW_ID
				      ? event_finder_sample_id(&events, &record).cpu
				      : -1;

		if (cpu < 0 || cpu >= MAX_CPUS)
			continue;
		use->hw_trace_id[cpu] = etm_trace_id(cursor_u64(&body));
		use->has_hw_ids = true;
		cpus_add(&use->ran, cpu);
	}
	event_finder_free(&events);
	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		if (snapshot->chunks[i].kind != CHUNK_TRACE)
			continue;
		cpus_add(&use->ran, snapshot->chunks[i].cpu);
		use->raw |= (snapshot->chunks[i].aux_flags & AUX_FLAG_RAW) != 0;
	}
	return record_reader_end(&reader);
}

/* Version 2 has the trace IDs only in HW_ID records. Version 1 has them in the units. */
static uint64_t trace_id_of(const struct snapshot *snapshot, const struct unit_use *use, size_t at)
{
	uint8_t hw_trace_id = use->hw_trace_id[info_word(snapshot, at + UNIT_CPU)];

	return hw_trace_id ? hw_trace_id : info_word(snapshot, at + UNIT_TRACE_ID);
}

static bool repeats_a_trace_id(const struct snapshot *snapshot, const struct unit_use *use)
{
	bool taken[UINT8_MAX + 1] = { false };

	FOR_EACH_UNIT (at, snapshot) {
		uint8_t id = (uint8_t)trace_id_of(snapshot, use, at);

		if (taken[id])
			return true;
		taken[id] = true;
	}
	return false;
}

/*
 * perf rejects two units with the same trace ID (cs_etm__insert_trace_id_node()), unless both have
 * raw trace or HW_ID records assign them to different sinks. If IDs repeat, this therefore
 * describes only the CPUs that ran, and renumbers the IDs of raw trace, which have no meaning.
 *
 * The raw trace of a thread does not identify a CPU, and perf 6.12 fails on it unless exactly one
 * unit is described. Without HW_ID records, perf also fails on a CPU's raw trace if another CPU is
 * described but has no trace, because it then creates two decoders for one stream
 * (cs_etm__map_trace_id_v0()).
 */
bool etm_export_info(const struct snapshot *snapshot, struct bytes *out, struct error *err)
{
	struct unit_use use = { 0 };
	struct bytes words = { 0 };
	uint64_t count = 0;
	bool prunes, renumbers;

	if (!has_whole_units(snapshot)) {
		bytes_add(out, snapshot->trace_info, snapshot->trace_info_count * sizeof(uint64_t));
		return true;
	}
	if (!find_unit_use(snapshot, &use, err))
		return false;
	prunes = (use.raw && (!use.has_hw_ids || !cpus_count(&use.ran))) ||
		 (repeats_a_trace_id(snapshot, &use) && (use.has_hw_ids || !cpus_count(&use.ran)));
	renumbers = use.raw && !use.has_hw_ids &&
		    (repeats_a_trace_id(snapshot, &use) || !cpus_count(&use.ran));
	if (!cpus_count(&use.ran))
		cpus_add(&use.ran, (int)info_word(snapshot, ETM_HEADER_WORDS + UNIT_CPU));
	bytes_add_u64(&words, info_word(snapshot, 0) == 2 ? 1 : info_word(snapshot, 0));
	bytes_add_u64(&words, etm_pmu_type(snapshot) << 32);
	bytes_add_u64(&words, info_word(snapshot, ETM_SNAPSHOT_WORD));
	FOR_EACH_UNIT (at, snapshot)
		if (!prunes || cpus_has(&use.ran, (int)info_word(snapshot, at + UNIT_CPU)))
			add_unit(&words, snapshot, at)[UNIT_TRACE_ID] =
				renumbers ? 1 + count++ % ETM_LAST_TRACE_ID
					  : trace_id_of(snapshot, &use, at);
	bytes_add(out, words.data, words.size);
	bytes_free(&words);
	return true;
}
