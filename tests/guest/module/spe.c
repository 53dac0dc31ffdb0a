// SPDX-License-Identifier: GPL-2.0
/* Arm SPE: in overwrite mode the head is an offset, published at each half of the buffer. */
#include "fakeaux.h"

#define MAX_RECORD 64
#define ADDRESS_PACKET 0xb0
#define BROKEN_RECORD_SIZE 5
#define PA_ENABLE BIT_ULL(1)
#define PCT_ENABLE BIT_ULL(2)
/* The events that the first version of SPE can filter on. */
#define FILTERABLE_EVENTS 0xffff0000ff00f0aaULL

static int truncate_cpu = -1, collide_cpu = -1;
module_param(truncate_cpu, int, 0644);
MODULE_PARM_DESC(truncate_cpu, "spe: this CPU breaks off inside a record and stops, once");
module_param(collide_cpu, int, 0644);
MODULE_PARM_DESC(collide_cpu, "spe: this CPU's next AUX record says COLLISION");

static const struct text_file spe_format[] = {
	{ "ts_enable", "config:0" },       { "pa_enable", "config:1" },
	{ "pct_enable", "config:2" },      { "jitter", "config:16" },
	{ "branch_filter", "config:32" },  { "load_filter", "config:33" },
	{ "store_filter", "config:34" },   { "event_filter", "config1:0-63" },
	{ "min_latency", "config2:0-11" }, {},
};

static void spe_describe(struct unit *unit)
{
	add_files(unit, "format", spe_format);
	add_file(unit, "caps/arch_inst", "1");
	add_file(unit, "caps/ernd", "0");
	add_file(unit, "caps/count_size", "12");
	/* Different kinds of core have different caps. */
	add_file(unit, "caps/min_interval", "%d", 1024 * (unit->index + 1));
	add_file(unit, "cpumask", "%*pbl", cpumask_pr_args(&unit->cpus));
}

static int spe_check_event(struct perf_event *event)
{
	if (event->attr.config1 & ~FILTERABLE_EVENTS || event->attr.exclude_idle)
		return -EOPNOTSUPP;
	if (event->attr.freq)
		return -EINVAL;
	return event->attr.config & (PA_ENABLE | PCT_ENABLE) ? allow_kernel() : 0;
}

static int spe_setup(struct buffer *buffer, struct perf_event *event)
{
	return buffer->size < 2 * PAGE_SIZE ? -EINVAL : 0;
}

/* Only a broken record leaves the head unaligned. */
static int begin_aligned(struct tracer *tracer)
{
	struct perf_output_handle *handle = &tracer->handle;
	unsigned long padding = min(-handle->head % CELL, handle->size);

	memset(tracer->buffer->base + handle->head % tracer->buffer->size, 0, padding);
	if (padding && perf_aux_output_skip(handle, padding))
		return -ENOSPC;
	return begin_at_head(tracer);
}

static int spe_begin(struct tracer *tracer)
{
	struct buffer *buffer = tracer->buffer;
	unsigned long half = buffer->size / 2, offset = tracer->handle.head % buffer->size;
	unsigned long left = half - offset % half;

	if (!buffer->overwrite)
		return begin_aligned(tracer);
	if (left < MAX_RECORD) {
		memset(buffer->base + offset, 0, left);
		tracer->handle.head = (offset + left) % buffer->size;
		left = half;
	}
	tracer->room = left / CELL;
	return begin_at_head(tracer);
}

static void spe_make_cell(const struct tracer *tracer, u64 seq, u64 tag, u64 *words)
{
	words[0] = ADDRESS_PACKET | seq << 8;
	words[1] = seq >> 56 | 0x64 << 8 | tag << 16 | 1ULL << 56;
}

static unsigned long spe_end(struct tracer *tracer)
{
	struct buffer *buffer = tracer->buffer;

	/* Not wrapped again, so the head can equal the size. */
	if (buffer->overwrite)
		tracer->handle.head = tracer->handle.head % buffer->size + buffer->stream->written;
	return buffer->stream->written;
}

static bool take_request(int *cpu)
{
	int here = smp_processor_id();

	return READ_ONCE(*cpu) == here && cmpxchg(cpu, here, -1) == here;
}

static bool spe_faults(struct tracer *tracer)
{
	struct stream *stream = tracer->buffer->stream;

	if (take_request(&collide_cpu))
		perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_COLLISION);
	if (!take_request(&truncate_cpu))
		return false;
	/* The partial record gets no sequence number, so dropping it leaves no gap. */
	memset(stream->base + stream->position, ADDRESS_PACKET, BROKEN_RECORD_SIZE);
	stream->written += BROKEN_RECORD_SIZE;
	perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	return true;
}

const struct model spe_model = {
	.mode = "spe",
	.pmu_name = "arm_spe_%d",
	.cell_size = CELL,
	.describe = spe_describe,
	.begin = spe_begin,
	.make_cell = spe_make_cell,
	.end = spe_end,
	.check_event = spe_check_event,
	.setup = spe_setup,
	.faults = spe_faults,
};
