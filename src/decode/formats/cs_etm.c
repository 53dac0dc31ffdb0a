/*
 * Sets up an OpenCSD decoder for each ETMv4 or ETE trace unit in the recording, and feeds it trace.
 */
#include "decode/formats/cs_etm.h"

#include <stdlib.h>

#include "arch/cs_etm.h"
#include "base/memory.h"

/* A unit's parameters in AUXTRACE_INFO. The source of timestamps follows, in newer files. */
enum {
	CONFIGR,
	TRACEIDR,
	IDR0,
	IDR1,
	IDR2,
	IDR8,
	AUTHSTATUS,
	ETM4_PARAMETERS,
	DEVARCH = ETM4_PARAMETERS,
	ETE_PARAMETERS,
};

enum {
	HEADER_WORDS = 3,
	CONFIG_PID_IN_VMID = 1 << 15,
	VIRTUAL_TIMESTAMPS = 1,
};

/* OpenCSD keeps its trees in lists that have no lock. */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

struct description {
	uint64_t magic;
	int32_t cpu;
	const uint64_t *parameters;
	size_t count;
};

/*
 * Reads the unit at word *AT, and advances *AT. Returns false at the end, or at a unit that is
 * neither ETMv4 nor ETE.
 */
static bool next_description(const struct snapshot *snapshot, size_t *at, struct description *unit)
{
	const uint64_t *words = snapshot->trace_info;
	size_t header, min_count;

	if (*at + 3 > snapshot->trace_info_count)
		return false;
	header = words[0] ? 3 : 2;
	min_count = words[*at] == ETM_MAGIC_ETE ? ETE_PARAMETERS : ETM4_PARAMETERS;
	*unit = (struct description){ words[*at], (int32_t)words[*at + 1], words + *at + header,
				      words[0] ? words[*at + 2] : min_count };
	if ((unit->magic != ETM_MAGIC_V4 && unit->magic != ETM_MAGIC_ETE) ||
	    unit->count < min_count || unit->count > snapshot->trace_info_count - *at - header)
		return false;
	*at += header + unit->count;
	return true;
}

static bool prepare(struct decoding *decoding, struct error *err)
{
	struct description unit;
	size_t at = HEADER_WORDS;

	/* A shared sink delivers all its trace to the buffer of whichever CPU stops last. */
	for (size_t i = 0; i < decoding->track_count; i++)
		if (decoding->tracks[i].decoder == &cs_etm_decoder &&
		    !(decoding->tracks[i].chunks[0]->aux_flags & AUX_FLAG_RAW))
			decoding->tracks[i].cpu = -1;
	if (next_description(decoding->snapshot, &at, &unit))
		return true;
	error_set(err, "the recording has no ETMv4 or ETE trace unit; auxtop decodes only those");
	return fail_remedy(err,
			   "use 'auxtop export' and decode it with perf, which also reads ETMv3");
}

/* OpenCSD keeps this count in a signed integer. No real unit comes near the limit. */
static uint32_t max_speculation(const struct description *unit)
{
	return (uint32_t)min_u64(unit->parameters[IDR8], UINT16_MAX);
}

static bool create_decoder(struct etm_state *state, const struct description *unit, uint8_t id)
{
	const uint64_t *value = unit->parameters;
	int flags = state->sink ? OCSD_CREATE_FLG_PACKET_PROC : OCSD_CREATE_FLG_FULL_DECODER;
	/* ETMv4.4 and later have the branch instructions of pointer authentication. */
	ocsd_etmv4_cfg etm4 = { .reg_idr0 = (uint32_t)value[IDR0],
				.reg_idr1 = (uint32_t)value[IDR1],
				.reg_idr2 = (uint32_t)value[IDR2],
				.reg_idr8 = max_speculation(unit),
				.reg_configr = (uint32_t)value[CONFIGR],
				.reg_traceidr = id,
				.arch_ver = (value[IDR1] >> 4 & 15) >= 4 ? ARCH_AA64 : ARCH_V8,
				.core_prof = profile_CortexA };

	/*
	 * The C API of OpenCSD 1.3 delivers no ETE packets. Its ETMv4 decoder does, if given ETE's
	 * version number.
	 */
	if (unit->magic == ETM_MAGIC_ETE) {
		uint32_t architecture = (uint32_t)value[DEVARCH];

		etm4.reg_idr1 = (etm4.reg_idr1 & ~0xff0U) | (architecture >> 4 & 0xf00) |
				(architecture >> 12 & 0xf0);
		etm4.arch_ver = ARCH_AA64;
	}
	return !ocsd_dt_create_decoder(state->tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &etm4, &id);
}

/* The value of the CPU's HW_ID record, or 0. */
static uint64_t hw_id_of(const struct etm_state *state, int32_t cpu)
{
	return (uintptr_t)map_get(&state->decoding->machine.trace_ids, (uint32_t)cpu);
}

static void add_unit(struct etm_state *state, const struct description *description)
{
	uint8_t announced = etm_trace_id(hw_id_of(state, description->cpu));
	size_t source = description->magic == ETM_MAGIC_ETE ? ETE_PARAMETERS : ETM4_PARAMETERS;
	uint8_t id = (uint8_t)(announced ? announced : description->parameters[TRACEIDR]);
	struct etm_unit unit = { state, description->cpu, .time_ns = UNKNOWN, .context = -1,
				 .owner = NOBODY };

	/* Raw trace has no IDs, and its one decoder is number 0. */
	unit.id = state->raw ? 0 : id;
	if ((!state->raw && (!id || id > ETM_LAST_TRACE_ID)) || state->units[unit.id] ||
	    !create_decoder(state, description, unit.id))
		return;
	if (state->raw)
		unit.cpu = state->segment->cpu;
	unit.timed = description->count > source &&
		     description->parameters[source] == VIRTUAL_TIMESTAMPS;
	unit.pid_in_vmid = description->parameters[CONFIGR] & CONFIG_PID_IN_VMID;
	unit.guard.max_speculation = max_speculation(description);
	state->units[unit.id] = must_copy(&unit, 1, sizeof(unit));
	ocsd_dt_attach_packet_callback(state->tree, unit.id, OCSD_C_API_CB_PKT_MON,
				       (void *)(state->sink ? etm_list_packet : etm_check_packet),
				       state->units[unit.id]);
}

/* These functions exist only in a build with LeakSanitizer. */
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));

/* IDs are unique only within a sink, so where two CPUs have one ID, the closer one gets it. */
enum closeness {
	SAME_CPU,
	SAME_SINK,
	ELSEWHERE,
};

static enum closeness closeness_to_buffer(const struct etm_state *state, int32_t cpu)
{
	uint32_t sink = etm_sink_id(hw_id_of(state, state->segment->chunk->cpu));

	if (cpu == state->segment->cpu)
		return SAME_CPU;
	return sink && sink == etm_sink_id(hw_id_of(state, cpu)) ? SAME_SINK : ELSEWHERE;
}

static void build_tree(struct etm_state *state)
{
	const struct snapshot *snapshot = state->decoding->snapshot;
	struct description unit;

	state->raw = state->segment->chunk->aux_flags & AUX_FLAG_RAW;
	pthread_mutex_lock(&library_lock);
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
	state->tree = ocsd_create_dcd_tree(
		state->raw ? OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
		OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	for (enum closeness closeness = SAME_CPU; state->tree && closeness <= ELSEWHERE;
	     closeness++)
		for (size_t at = HEADER_WORDS; next_description(snapshot, &at, &unit);)
			if (closeness_to_buffer(state, unit.cpu) == closeness)
				add_unit(state, &unit);
	if (state->tree && !state->sink) {
		/* OpenCSD 1.3 never frees the 32 bytes that it wraps this callback in. */
		if (__lsan_disable)
			__lsan_disable();
		ocsd_dt_set_gen_elem_outfn(state->tree, etm_on_element, state);
		if (__lsan_enable)
			__lsan_enable();
		ocsd_dt_add_callback_trcid_mem_acc(state->tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
						   etm_read_code, state);
	}
	pthread_mutex_unlock(&library_lock);
}

static void *open_state(const struct decoding *decoding)
{
	struct etm_state *state = must_alloc(1, sizeof(*state));

	state->decoding = decoding;
	return state;
}

static void close_state(void *context)
{
	struct etm_state *state = context;

	pthread_mutex_lock(&library_lock);
	if (state->tree)
		ocsd_destroy_dcd_tree(state->tree);
	pthread_mutex_unlock(&library_lock);
	for (size_t i = 0; i < TRACE_IDS; i++)
		free(state->units[i]);
	free(state);
}

static void send(struct etm_state *state, ocsd_datapath_op_t op)
{
	(void)ocsd_dt_process_data(state->tree, op, 0, 0, NULL, NULL);
}

void etm_process(struct etm_state *state, const struct segment *segment)
{
	size_t step, size;

	state->segment = segment;
	if (!state->tree)
		build_tree(state);
	step = state->raw ? 1 : ETM_FRAME_SIZE;
	size = state->tree ? segment->size - segment->size % step : 0;
	state->skipped = segment->size - size;
	for (size_t i = 0; segment->opening != GAP_NONE && i < TRACE_IDS; i++) {
		struct etm_unit *unit = state->units[i];

		if (!unit)
			continue;
		unit->time_ns = UNKNOWN;
		unit->context = -1;
		unit->owner = NOBODY;
		unit->synced = false;
	}
	if (segment->opening != GAP_NONE)
		send(state, OCSD_OP_RESET);
	for (size_t at = 0; at < size;) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response = ocsd_dt_process_data(
			state->tree, OCSD_OP_DATA, (ocsd_trc_index_t)(segment->offset + at),
			(uint32_t)(size - at), segment->bytes + at, &used);

		if (!OCSD_DATA_RESP_IS_CONT(response) || !used) {
			used = (uint32_t)round_up(max_u64(used, 1), step);
			state->skipped += step;
			send(state, OCSD_OP_RESET);
		}
		at += used;
	}
	if (segment->closing)
		send(state, OCSD_OP_EOT);
}

const struct decoder cs_etm_decoder = {
	.source = &cs_etm_source,
	.content = CONTENT_FLOW,
	.unit = "instructions",
	.chained = true,
	.prepare = prepare,
	.open = open_state,
	.close = close_state,
	.list = etm_list,
	.decode = etm_decode,
};
