/*
 * scripted pt|spe|sampled RING [ORDERS [NAME]]: writes two snapshots of a scripted program with two
 * threads. #1 is normal. In #2 one order stalls, and a slow: trigger fires when it ends. NAME
 * replaces the name of parse_order.
 */
#include "browser/scripted.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/ring/ring.h"

#define PROGRAM_PATH "/opt/exchange/gateway"

enum {
	CPUS = 2,
	ORDERS_AFTER_STALL = 9,
	OVERFLOWING_ORDER = 4000, /* only in runs that have this many orders */
	LOST_BYTES = 336,
};

static const struct script {
	const char *word, *name, *event;
	enum trace_format format;
	void (*write)(struct bytes *out, const struct run *run);
} sources[] = {
	{ "pt", "intel_pt", "intel_pt//u", TRACE_INTEL_PT, write_pt },
	{ "spe", "arm_spe_0", "arm_spe//", TRACE_ARM_SPE, write_spe },
	{ "sampled", "cpu-clock", "cpu-clock", TRACE_UNKNOWN, write_samples },
};

static void add_record(struct bytes *out, uint32_t type, const struct run *run, const char *text)
{
	struct sample_id sample_id = run_sample_id(run, 0);
	size_t start = record_begin(out, type, PERF_RECORD_MISC_USER);
	const uint64_t mapping[] = { LOAD_ADDRESS, 0x1000, 0 };

	bytes_add_u32(out, PID);
	bytes_add_u32(out, (uint32_t)sample_id.tid);
	if (type == PERF_RECORD_MMAP)
		bytes_add(out, mapping, sizeof(mapping));
	if (text)
		bytes_add_padded(out, text, 8);
	record_end(out, start, SAMPLE_ID_FIELDS, &sample_id);
}

static void describe(struct snapshot *snapshot, const struct script *source, const char *parser)
{
	struct snapshot_event *event = ARRAY_ADD(snapshot->events, snapshot->event_count);
	struct summary *summary = &snapshot->summary;
	struct bytes file = program_file(parser);

	summary->sampled = source->format == TRACE_UNKNOWN;
	summary->source = must_strdup(source->name);
	summary->event = must_strdup(source->event);
	summary->target = must_strdup("pid 4121 gateway");
	summary->recording = must_strdup("0123456789abcdef");
	summary->pause_ns = 41 * NS_PER_US;
	event->name = must_strdup(source->event);
	event->attr.attr = (struct perf_event_attr){
		.type = summary->sampled ? PERF_TYPE_SOFTWARE : 8,
		.size = PERF_ATTR_SIZE_VER5,
		.sample_period = summary->sampled ? SAMPLE_NS : 1,
		.sample_type = SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.context_switch = summary->sampled,
	};
	snapshot->machine = (struct machine){ must_strdup("x86_64"), must_strdup("exchange-3"),
					      must_strdup("6.1.0"), .cpus_available = CPUS,
					      .cpus_online = CPUS };
	snapshot->conversion = (struct time_conversion){ .mult = 1, .has_zero = true };
	snapshot->trace_format = source->format;
	snapshot->trace_info_count = !summary->sampled;
	snapshot->trace_info = summary->sampled ? NULL : must_copy(&(uint64_t){ 8 }, 1, 8);
	*ARRAY_ADD(snapshot->objects, snapshot->object_count) =
		(struct snapshot_object){ OBJECT_FILE, must_strdup(PROGRAM_PATH), .uses = 1,
					  .contents = extent_adopt(file.data, file.size) };
}

/* LOST is the number of bytes that the buffer lost just before the run. */
static void add_run(struct snapshot *snapshot, const struct script *source, const struct run *run,
		    uint64_t lost)
{
	static uint64_t stream_offsets[CPUS];
	struct summary *summary = &snapshot->summary;
	uint64_t end_ns = order_start(run, run->orders), *stream_offset = &stream_offsets[run->cpu];
	uint32_t idx = (uint32_t)run->cpu;
	struct bytes trace = { 0 };

	source->write(&trace, run);
	if (idx == summary->buffer_count)
		*ARRAY_ADD(summary->buffers, summary->buffer_count) =
			(struct buffer_summary){ .index = idx,
						 .cpu = run->cpu,
						 .tid = -1,
						 .size = 4 * MIB,
						 .from_ns = run->start_ns };
	summary->buffers[idx].bytes += trace.size;
	summary->buffers[idx].lost.value += lost;
	summary->buffers[idx].to_ns = end_ns;
	*stream_offset += lost;
	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) =
		(struct chunk){ snapshot->summary.sampled ? CHUNK_SAMPLES : CHUNK_TRACE,
				idx,
				0,
				idx,
				*stream_offset,
				.cpu = run->cpu,
				.tid = -1,
				.reference = end_ns,
				.time_ns = end_ns,
				.bytes = extent_adopt(trace.data, trace.size) };
	*stream_offset += trace.size;
}

static struct snapshot *play(const struct script *source, uint64_t orders, bool stalls,
			     const char *parser)
{
	uint64_t start_ns = 100 * NS_PER_S + stalls * orders * ORDER_NS;
	const struct run runs[] = {
		{ 0, start_ns, orders, stalls ? orders - 1 - ORDERS_AFTER_STALL : UNKNOWN,
		  UNKNOWN },
		{ 1, start_ns, orders / 4, UNKNOWN, OVERFLOWING_ORDER },
		{ 1, start_ns + orders / 3 * ORDER_NS, orders / 4, UNKNOWN, UNKNOWN },
	};
	struct snapshot *snapshot = snapshot_new();
	struct summary *summary = &snapshot->summary;
	struct bytes state = { 0 };

	describe(snapshot, source, parser);
	for (int cpu = 0; cpu < CPUS; cpu++) {
		add_record(&state, PERF_RECORD_COMM, &runs[cpu], cpu ? "replay" : "gateway");
		add_record(&state, PERF_RECORD_ITRACE_START, &runs[cpu], NULL);
		add_run(snapshot, source, &runs[cpu], 0);
	}
	add_run(snapshot, source, &runs[CPUS], LOST_BYTES);
	add_record(&state, PERF_RECORD_MMAP, runs, PROGRAM_PATH);
	snapshot->state = extent_adopt(state.data, state.size);
	summary->time_ns = order_start(runs, stalls ? runs->stalled + 1 : orders);
	summary->wall_ns = UINT64_C(1741523306) * NS_PER_S + summary->time_ns;
	summary->trigger = must_strdup(stalls ? "slow" : "key");
	if (stalls) {
		summary->detail = must_strdup("on_order took 2.45 ms");
		summary->call_ns = ORDER_NS + STALL_NS;
		summary->trigger_tid = PID;
	}
	return snapshot;
}

int main(int argc, char **argv)
{
	const struct script *source = NULL;
	struct ring_saved saved;
	struct error err;
	struct ring *ring;
	bool good = true;

	for (size_t i = 0; argc > 2 && i < COUNT_OF(sources); i++)
		if (strcmp(argv[1], sources[i].word) == 0)
			source = &sources[i];
	if (!source)
		return EXIT_USAGE;
	ring = ring_open(argv[2], &(struct ring_limits){ .bytes = 16 * GIB, .level = 1 }, &err);
	for (int stalls = 0; ring && good && stalls < 2; stalls++) {
		struct snapshot *snapshot =
			play(source, argc > 3 ? strtoull(argv[3], NULL, 10) : 120, stalls,
			     argc > 4 ? argv[4] : "parse_order");

		good = ring_save(ring, snapshot, &saved, &err);
		snapshot_free(snapshot);
	}
	ring_close(ring);
	return ring && good ? EXIT_DONE : error_report(&err);
}
