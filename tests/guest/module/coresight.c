// SPDX-License-Identifier: GPL-2.0
/*
 * CoreSight. ETR and ETF are sinks with memory of their own, which the last tracer to stop
 * copies to its AUX buffer. TRBE writes straight to the AUX buffer. Heads only grow.
 */
#include <linux/bitfield.h>

#include "fakeaux.h"

#define PRESET GENMASK_ULL(3, 0)
#define SINK_ID GENMASK_ULL(31, 0)
#define CONFIG_ID GENMASK_ULL(63, 32)
#define AUTOFDO_ID 0xa07f0d00
#define AUTOFDO_PRESETS 9
#define FIRST_TRBE_ID 0x1e7b0001
#define ADDRESS_COMPARATORS 8
#define LEGACY_FIRST_TRACE_ID 0x10
#define HW_ID_MINOR_VERSION_1 BIT_ULL(56)
/* Only newer kernels export what sends PERF_RECORD_AUX_OUTPUT_HW_ID. */
#define HAS_HW_ID (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0))

static bool shared, busy, errata, ids_by_sink;
static char *registers;
static unsigned int sink_size, trace_ids = 111, first_trace_id = LEGACY_FIRST_TRACE_ID;
module_param(shared, bool, 0444);
MODULE_PARM_DESC(shared, "etr: one sink for all CPUs, with an ETF beside it");
module_param(busy, bool, 0644);
MODULE_PARM_DESC(busy, "etr, etf: someone holds the sink through sysfs");
module_param(errata, bool, 0444);
MODULE_PARM_DESC(errata, "trbe: the driver works around the errata of Neoverse N2");
module_param(ids_by_sink, bool, 0444);
MODULE_PARM_DESC(ids_by_sink, "etr, trbe: each CPU's own sink gives it the same trace ID");
module_param(registers, charp, 0444);
MODULE_PARM_DESC(registers, "the cpuN files: etm4, ete or none (default: ete for trbe, else etm4)");
module_param(sink_size, uint, 0444);
MODULE_PARM_DESC(sink_size, "bytes in an ETF (64 KiB); the least in an ETR (1 MiB)");
module_param(trace_ids, uint, 0644);
MODULE_PARM_DESC(trace_ids, "how many CPUs can have a trace ID");
module_param(first_trace_id, uint, 0444);
MODULE_PARM_DESC(first_trace_id, "CPU 0's trace ID, on kernels that can report it");

struct sink {
	u32 id;
	unsigned long size;
	bool grows;             /* to the size of the AUX buffer */
	struct session *holder; /* under sinks_lock */
};

/* The memory of one sink, as used by the events that one thread opened, or by one event. */
struct session {
	struct stream stream;
	struct list_head list;
	struct sink *sink;
	pid_t owner;
	bool exclusive;       /* an ETR gives each per-thread event memory of its own */
	unsigned int buffers; /* under setup_lock */
	unsigned int tracers; /* under sinks_lock */
};

static struct sink etr = { 0x1e7a0001, 1 << 20, true };
static struct sink etf = { 0x1e7f0001, 64 << 10, false };
static DEFINE_RAW_SPINLOCK(sinks_lock);

static DEFINE_MUTEX(setup_lock);
static LIST_HEAD(sessions);
static struct cpumask cpus_with_id;
static unsigned int buffer_count;

static const struct text_file etm_format[] = {
	{ "preset", "config:0-3" },
	{ "branch_broadcast", "config:8" },
	{ "cycacc", "config:12" },
	{ "contextid", "config:14" },
	{ "contextid1", "config:14" },
	{ "contextid2", "config:15" },
	{ "timestamp", "config:28" },
	{ "retstack", "config:29" },
	{ "sinkid", "config2:0-31" },
	{ "configid", "config2:32-63" },
	{},
};

static const struct text_file etm4_registers[] = {
	{ "trcidr/trcidr0", "0x28000ea1" },
	{ "trcidr/trcidr1", "0x4100f421" },
	{ "trcidr/trcidr2", "0x20001088" },
	{ "trcidr/trcidr8", "0x0" },
	{ "mgmt/trcauthstatus", "0xcc" },
	{ "mgmt/trcdevarch", "0x47724a13" },
	{ "ts_source", "-1" },
	{},
};

static const struct text_file ete_registers[] = {
	{ "trcidr/trcidr0", "0x28800ea1" },
	{ "trcidr/trcidr1", "0x4100fff0" },
	{ "trcidr/trcidr2", "0xc0001088" },
	{ "trcidr/trcidr8", "0x0" },
	{ "mgmt/trcauthstatus", "0xcc" },
	{ "mgmt/trcdevarch", "0x47715a13" },
	{ "ts_source", "1" },
	{},
};

static bool sinks_are_shared(void)
{
	return (shared && model == &etr_model) || model == &etf_model;
}

static unsigned int trace_id_of(int cpu)
{
	return (HAS_HW_ID ? first_trace_id : LEGACY_FIRST_TRACE_ID) +
	       (HAS_HW_ID && ids_by_sink ? 0 : 2 * cpu);
}

static void describe_cpu(struct unit *unit, int cpu)
{
	const char *flavour = registers ?: model == &trbe_model ? "ete" : "etm4";
	char path[32];

	if (model == &trbe_model) {
		snprintf(path, sizeof(path), "sinks/trbe%d", cpu);
		add_file(unit, path, "%#x", FIRST_TRBE_ID + cpu);
	} else if (!sinks_are_shared()) {
		snprintf(path, sizeof(path), "sinks/tmc_etr%d", cpu);
		add_file(unit, path, "%#x", etr.id + cpu);
	}
	if (!strcmp(flavour, "none"))
		return;
	snprintf(path, sizeof(path), "cpu%d", cpu);
	add_registers(unit, path, strcmp(flavour, "ete") ? etm4_registers : ete_registers, cpu);
	snprintf(path, sizeof(path), "cpu%d/mgmt/trctraceid", cpu);
	add_file(unit, path, "%#x", trace_id_of(cpu));
}

static void coresight_describe(struct unit *unit)
{
	int cpu;

	add_files(unit, "format", etm_format);
	add_file(unit, "events/autofdo", "configid=%#x", AUTOFDO_ID);
	if (model == &etr_model && shared)
		add_file(unit, "sinks/tmc_etr0", "%#x", etr.id);
	if (sinks_are_shared())
		add_file(unit, "sinks/tmc_etf0", "%#x", etf.id);
	for_each_cpu (cpu, &unit->cpus)
		describe_cpu(unit, cpu);
}

static unsigned int coresight_filter_count(void)
{
	return ADDRESS_COMPARATORS;
}

/* Either ranges to trace within, or single addresses to start and stop at. */
static int coresight_check_filters(struct list_head *filters)
{
	struct perf_addr_filter *filter;
	unsigned int ranges = 0, addresses = 0;

	list_for_each_entry (filter, filters, entry) {
		if (filter->size && filter->action != PERF_ADDR_FILTER_ACTION_FILTER)
			return -EOPNOTSUPP;
		++*(filter->size ? &ranges : &addresses);
	}
	return (ranges && addresses) || ranges + addresses > ADDRESS_COMPARATORS ? -EOPNOTSUPP : 0;
}

/* ---- Mapping and unmapping, under setup_lock ---- */

/* IDs go back only when the last buffer does. */
static int take_trace_ids(struct perf_event *event)
{
	static struct cpumask wanted;

	if (!buffer_count)
		cpumask_clear(&cpus_with_id);
	cpumask_or(&wanted, &cpus_with_id,
		   event->cpu < 0 ? cpu_present_mask : cpumask_of(event->cpu));
	if (cpumask_weight(&wanted) > trace_ids)
		return -ENOSPC;
	cpumask_copy(&cpus_with_id, &wanted);
	return 0;
}

/* As in the driver, an id that names no sink picks the default. */
static struct sink *choose_sink(struct perf_event *event)
{
	bool named = FIELD_GET(SINK_ID, event->attr.config2) == etf.id;

	return model == &etf_model || (shared && named) ? &etf : &etr;
}

static struct session *find_or_make_session(struct sink *sink, pid_t owner, bool exclusive,
					    unsigned long aux_size)
{
	unsigned long size = round_up(sink_size ?: sink->size, CELL);
	struct session *session;
	u8 *memory;

	list_for_each_entry (session, &sessions, list)
		if (sinks_are_shared() && session->sink == sink && session->owner == owner &&
		    !exclusive && !session->exclusive)
			return session;
	if (sink->grows)
		size = max(size, aux_size);
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	memory = vzalloc(size);
	if (!session || !memory) {
		kfree(session);
		vfree(memory);
		return NULL;
	}
	session->sink = sink;
	session->owner = owner;
	session->exclusive = exclusive;
	stream_init(&session->stream, memory, size);
	list_add(&session->list, &sessions);
	return session;
}

static int join_session(struct buffer *buffer, struct perf_event *event)
{
	pid_t owner = event->owner ? task_pid_nr(event->owner) : 0;
	struct sink *sink = choose_sink(event);
	struct session *session =
		find_or_make_session(sink, owner, sink == &etr && event->cpu < 0, buffer->size);

	if (!session)
		return -ENOMEM;
	session->buffers++;
	buffer->session = session;
	buffer->stream = &session->stream;
	return 0;
}

/* The session whose memory the buffer's trace goes to, which need not be its own. */
static struct session *session_of(const struct buffer *buffer)
{
	return container_of(buffer->stream, struct session, stream);
}

/* Memory that another event still writes to stays until that event is released too. */
static void leave_session(struct session *left)
{
	struct session *session, *next;

	left->buffers--;
	list_for_each_entry_safe (session, next, &sessions, list) {
		if (session->buffers || READ_ONCE(session->tracers))
			continue;
		list_del(&session->list);
		stream_exit(&session->stream);
		vfree(session->stream.base);
		kfree(session);
	}
}

static int coresight_setup(struct buffer *buffer, struct perf_event *event)
{
	u32 config = FIELD_GET(CONFIG_ID, event->attr.config2);
	int error;

	if ((config && config != AUTOFDO_ID) ||
	    (model == &trbe_model && buffer->size < 2 * PAGE_SIZE))
		return -EINVAL;
	mutex_lock(&setup_lock);
	error = take_trace_ids(event);
	if (!error && model != &trbe_model)
		error = join_session(buffer, event);
	buffer_count += !error;
	mutex_unlock(&setup_lock);
	return error;
}

static void coresight_release(struct buffer *buffer)
{
	mutex_lock(&setup_lock);
	if (model != &trbe_model)
		leave_session(buffer->session);
	buffer_count--;
	mutex_unlock(&setup_lock);
}

/* ---- Tracing ---- */

static bool has_bad_preset(const struct perf_event *event)
{
	return FIELD_GET(CONFIG_ID, event->attr.config2) &&
	       FIELD_GET(PRESET, event->attr.config) > AUTOFDO_PRESETS;
}

static void announce_trace_id(struct tracer *tracer, u64 sink_id)
{
#if HAS_HW_ID
	int cpu = smp_processor_id();

	if (!cpumask_test_and_set_cpu(cpu, &tracer->buffer->announced))
		perf_report_aux_output_id(tracer->event,
					  HW_ID_MINOR_VERSION_1 | sink_id << 8 | trace_id_of(cpu));
#endif
}

static void coresight_make_cell(const struct tracer *tracer, u64 seq, u64 tag, u64 *words)
{
	words[0] = 'C' | 'S' << 8 | seq << 16;
	words[1] = seq >> 48 | 'c' << 16 | (u64)'s' << 24 | tag << 32;
}

static int sink_begin(struct tracer *tracer)
{
	struct session *session = tracer->buffer->session;
	struct sink *sink = session->sink;
	bool taken;

	if (has_bad_preset(tracer->event))
		return -EINVAL;
	raw_spin_lock(&sinks_lock);
	taken = READ_ONCE(busy) || (sink->holder && sink->holder->owner != session->owner);
	/* A sink that runs for the same owner goes on writing where it does. */
	if (!taken && sink->holder)
		session = sink->holder;
	tracer->buffer->stream = &session->stream;
	if (!taken && !session->tracers++) {
		session->stream.position = session->stream.written = 0;
		sink->holder = sinks_are_shared() ? session : NULL;
	}
	raw_spin_unlock(&sinks_lock);
	if (taken)
		return -EBUSY;
	announce_trace_id(tracer, sink->id + (sinks_are_shared() ? 0 : smp_processor_id()));
	return 0;
}

/* Copies the newest part of the sink to the AUX buffer, and returns its size. */
static unsigned long drain_sink(struct perf_output_handle *handle, struct buffer *buffer)
{
	struct stream *stream = buffer->stream;
	unsigned long size = min_t(u64, stream->written, stream->size), done, from, length;

	if (!buffer->overwrite)
		size = min(size, round_down(handle->size, CELL));
	from = (stream->position + stream->size - size) % stream->size;
	if (size < stream->written) {
		memset64((u64 *)(stream->base + from), BARRIER_WORD, CELL / sizeof(u64));
		if (!buffer->overwrite)
			perf_aux_output_flag(handle, PERF_AUX_FLAG_TRUNCATED);
	}
	for (done = 0; done < size; done += length) {
		unsigned long to = (handle->head + done) % buffer->size;

		length = min3(size - done, buffer->size - to, stream->size - from);
		memcpy(buffer->base + to, stream->base + from, length);
		from = (from + length) % stream->size;
	}
	if (buffer->overwrite)
		handle->head += size;
	return size;
}

static unsigned long sink_end(struct tracer *tracer)
{
	struct session *session = session_of(tracer->buffer);
	unsigned long size = 0;

	raw_spin_lock(&sinks_lock);
	if (!--session->tracers) {
		/* In another event's memory the trace is lost, and no flag says so. */
		if (session == tracer->buffer->session)
			size = drain_sink(&tracer->handle, tracer->buffer);
		session->sink->holder = NULL;
	}
	raw_spin_unlock(&sinks_lock);
	return size;
}

/* Pads a writable buffer up to a page boundary with two pages free behind it. Returns all that is.
 */
static unsigned long skip_to_usable_pages(struct perf_output_handle *handle, unsigned long size)
{
	for (unsigned long space = -handle->head % PAGE_SIZE;;) {
		if (space && perf_aux_output_skip(handle, space))
			return 0;
		space = min(size - handle->head % size, round_down(handle->size, PAGE_SIZE));
		if (handle->wakeup > handle->head)
			space = min_t(u64, space,
				      round_up(handle->wakeup - handle->head, PAGE_SIZE));
		if (space != PAGE_SIZE)
			return space;
	}
}

/* With the errata, trace starts on a page boundary and ends a page early. Returns its room. */
static unsigned long room_with_errata(struct perf_output_handle *handle, struct buffer *buffer)
{
	unsigned long space = buffer->overwrite ? buffer->size - handle->head % buffer->size
						: skip_to_usable_pages(handle, buffer->size);

	return handle->head % PAGE_SIZE || space <= PAGE_SIZE ? 0 : space - PAGE_SIZE;
}

static int trbe_begin(struct tracer *tracer)
{
	struct buffer *buffer = tracer->buffer;
	unsigned long room = errata ? room_with_errata(&tracer->handle, buffer) : 0;

	if (has_bad_preset(tracer->event) || (errata && !room) || begin_at_head(tracer))
		return -EINVAL;
	if (errata)
		tracer->room = room / CELL;
	else if (buffer->overwrite)
		tracer->room = (buffer->size - buffer->stream->position) / CELL;
	perf_aux_output_flag(&tracer->handle, PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	announce_trace_id(tracer, FIRST_TRBE_ID + smp_processor_id());
	return 0;
}

static unsigned long trbe_end(struct tracer *tracer)
{
	struct buffer *buffer = tracer->buffer;

	if (buffer->overwrite)
		tracer->handle.head += buffer->stream->written;
	return buffer->stream->written;
}

#define CORESIGHT_MODEL                                                                            \
	.pmu_name = "cs_etm", .cell_size = CELL, .describe = coresight_describe,                   \
	.make_cell = coresight_make_cell, .filter_count = coresight_filter_count,                  \
	.check_filters = coresight_check_filters, .setup = coresight_setup,                        \
	.release = coresight_release

const struct model etr_model = {
	CORESIGHT_MODEL,
	.mode = "etr",
	.begin = sink_begin,
	.end = sink_end,
};

const struct model etf_model = {
	CORESIGHT_MODEL,
	.mode = "etf",
	.begin = sink_begin,
	.end = sink_end,
};

const struct model trbe_model = {
	CORESIGHT_MODEL,     .mode = "trbe",  .interrupt_flags = PERF_AUX_FLAG_COLLISION,
	.begin = trbe_begin, .end = trbe_end,
};
