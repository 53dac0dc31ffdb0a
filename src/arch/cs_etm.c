/* CoreSight: ETMv3, ETMv4 and ETE trace units, with ETR, ETF and TRBE sinks. */
#include "arch/cs_etm.h"

#include <errno.h>
#include <string.h>

#include "arch/cpu.h"
#include "arch/source.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum {
	ETE_ARCHITECTURE = 0x5a13, /* the low half of TRCDEVARCH */
	/*
	 * There is a wakeup at each quarter of the buffer, and trbe_normal_offset() may skip two
	 * pages for each wakeup.
	 */
	TRBE_ERRATA_MIN_PAGES = 16,
};

/* The ID registers of ETMv4 and ETE, in AUXTRACE_INFO's order. */
enum {
	IDR0,
	IDR1,
	IDR2,
	IDR8,
	AUTHSTATUS,
	DEVARCH,
	MAX_REGISTERS,
};

/* A CPU's trace unit. The event's cache has one for each CPU number. */
struct trace_unit {
	uint64_t magic; /* 0 until it has been read */
	uint64_t registers[MAX_REGISTERS];
	size_t register_count;
	uint64_t clock_source;
	const char *unreadable; /* the first register that sysfs lacks, or NULL */
};

static bool read_register(const struct event *event, int cpu, const char *name, uint64_t *value)
{
	return file_read_number(value, 0, "%s/cpu%d/%s", event->pmu.path, cpu, name);
}

static uint64_t bits(uint64_t value, unsigned low, unsigned high)
{
	return value >> low & ((UINT64_C(2) << (high - low)) - 1);
}

static struct trace_unit read_unit(const struct event *event, int cpu)
{
	static const char *const etm3[] = { "mgmt/etmccer", "mgmt/etmidr" };
	static const char *const etm4[] = { "trcidr/trcidr0", "trcidr/trcidr1", "trcidr/trcidr2",
					    "trcidr/trcidr8", "mgmt/trcauthstatus" };
	bool old = file_exists("%s/cpu%d/mgmt/etmidr", event->pmu.path, cpu);
	size_t count = old ? COUNT_OF(etm3) : COUNT_OF(etm4);
	struct trace_unit unit = { .magic = old ? ETM_MAGIC_V3 : ETM_MAGIC_V4,
				   .register_count = count,
				   .clock_source = UINT64_MAX };
	const char *const *names = old ? etm3 : etm4;

	for (size_t i = 0; i < count && !unit.unreadable; i++)
		if (!read_register(event, cpu, names[i], &unit.registers[i]))
			unit.unreadable = names[i];
	if (read_register(event, cpu, "mgmt/trcdevarch", &unit.registers[DEVARCH]) &&
	    bits(unit.registers[DEVARCH], 0, 15) == ETE_ARCHITECTURE) {
		unit.magic = ETM_MAGIC_ETE;
		unit.register_count = MAX_REGISTERS;
	}
	read_register(event, cpu, "ts_source", &unit.clock_source);
	return unit;
}

static bool is_online(int cpu)
{
	struct cpus online;

	return cpus_read("/sys/devices/system/cpu/online", &online) && cpus_has(&online, cpu);
}

/*
 * Returns NULL if CPU has been offline at every call so far. Reading a register interrupts the CPU
 * (etmv4_cross_read()), so the values are cached. On an offline CPU the read succeeds, but returns
 * garbage.
 */
static const struct trace_unit *unit_of(const struct event *event, int cpu)
{
	struct trace_unit *unit = (struct trace_unit *)event->cache + cpu;

	if (!unit->magic && is_online(cpu)) {
		*unit = read_unit(event, cpu);
		if (!is_online(cpu))
			unit->magic = 0;
	}
	return unit->magic ? unit : NULL;
}

/*
 * Removes the CPUs that have no trace unit. Returns false, leaving CPUS as it is, if none has one.
 */
static bool keep_cpus_with_units(const struct event *event, struct cpus *cpus)
{
	struct cpus units = { 0 };

	FOR_EACH_CPU (cpu, cpus)
		if (file_exists("%s/cpu%d", event->pmu.path, cpu))
			cpus_add(&units, cpu);
	if (cpus_count(&units))
		*cpus = units;
	return cpus_count(&units) > 0;
}

/* Returns the first enabled term that CPU's trace unit does not support, or NULL. */
static const char *unsupported_term(const struct event *event, int cpu)
{
	const struct trace_unit *unit = unit_of(event, cpu);
	uint64_t idr0, idr2;

	if (!unit || unit->unreadable || unit->magic == ETM_MAGIC_V3)
		return NULL;
	idr0 = unit->registers[IDR0];
	idr2 = unit->registers[IDR2];
	if (event_term(event, "contextid1") && bits(idr2, 5, 9) != 4)
		return "contextid1";
	if (event_term(event, "contextid2") && (!bits(idr2, 29, 30) || bits(idr2, 10, 14) < 4))
		return "contextid2";
	if (event_term(event, "timestamp") && !bits(idr0, 24, 28))
		return "timestamp";
	if (event_term(event, "branch_broadcast") && !bits(idr0, 5, 5))
		return "branch_broadcast";
	if (event_term(event, "cycacc") && !bits(idr0, 7, 7))
		return "cycacc";
	return NULL;
}

/* An unsupported term is an error if the user gave it, and is dropped if it is only a default. */
static bool check_terms(struct event *event, struct error *err)
{
	FOR_EACH_CPU (cpu, &event->cpus) {
		for (const char *term; (term = unsupported_term(event, cpu));) {
			if (event_term_given(event, term))
				return event_refuse_term(event, term, err);
			event_default_term(event, term, 0);
		}
	}
	return true;
}

static bool choose_sink(struct event *event, struct error *err)
{
	struct names sinks;
	uint64_t id;

	if (!event->sink[0])
		return true;
	if (file_read_number(&id, 16, "%s/sinks/%s", event->pmu.path, event->sink)) {
		event_default_term(event, "sinkid", id);
		return true;
	}
	sinks = file_list("%s/sinks", event->pmu.path);
	error_set_usage(err, "there is no CoreSight sink '%s'", event->sink);
	error_set_remedy(err, sinks.count ? "name one of:"
					  : "load a sink's driver, such as coresight-tmc");
	for (size_t i = 0; i < sinks.count; i++)
		text_append(err->remedy, sizeof(err->remedy), " @%s", sinks.names[i]);
	names_free(&sinks);
	return false;
}

static bool configure(struct event *event, const struct event_usage *usage, struct error *err)
{
	size_t unit_count = 0;

	keep_cpus_with_units(event, &event->cpus);
	FOR_EACH_CPU (cpu, &event->cpus)
		unit_count = (size_t)cpu + 1;
	event->cache = must_alloc(unit_count, sizeof(struct trace_unit));
	if (event_term(event, "preset") && !event_term(event, "configid")) {
		error_set_usage(err, "the term 'preset' needs a CoreSight configuration");
		return fail_remedy(err, "name one, as in cs_etm/autofdo,preset=9/");
	}
	if (usage->per_cpu) {
		event_default_term(event, "timestamp", 1);
		event_default_term(event, "contextid", 1);
	}
	return choose_sink(event, err) && check_terms(event, err);
}

/*
 * Returns the number of candidates for the default sink, and the name of the first. The kernel
 * prefers a CPU's own TRBE, then an ETR, then any other sink.
 */
static size_t default_sinks(const struct event *event, char *name, size_t size)
{
	static const char *const kinds[] = { "trbe", "tmc_etr", "" };
	struct names sinks = file_list("%s/sinks", event->pmu.path);
	size_t count = 0;

	for (size_t kind = 0; !count && kind < COUNT_OF(kinds); kind++)
		for (size_t i = 0; i < sinks.count; i++)
			if (text_starts(sinks.names[i], kinds[kind]) && !count++)
				text_copy(name, size, sinks.names[i]);
	names_free(&sinks);
	return count;
}

/*
 * Because of errata 2119858, 2139208, 2224489 and 2253138, the TRBE driver needs the head to be
 * page-aligned and before the last page. It adds the padding for that only in a writable buffer. In
 * an overwritten buffer, trbe_apply_work_around_before_enable() warns and fails after the first
 * stop.
 */
static bool has_trbe_errata(const struct cpus *cpus)
{
	FOR_EACH_CPU (cpu, cpus) {
		enum arm_core core = cpu_arm_core(cpu);

		if (core == ARM_NEOVERSE_N2 || core == ARM_COBALT_100 || core == ARM_CORTEX_A710 ||
		    core == ARM_CORTEX_X2)
			return true;
	}
	return false;
}

static void find_sink(const struct event *event, struct sink *sink)
{
	struct cpus cpus = event->cpus;
	size_t count = 1;

	text_copy(sink->name, sizeof(sink->name), event->sink);
	if (!sink->name[0])
		count = default_sinks(event, sink->name, sizeof(sink->name));
	sink->copies = !text_starts(sink->name, "trbe");
	sink->shared = sink->copies && count == 1 && keep_cpus_with_units(event, &cpus);
	sink->no_overwrite = !sink->copies && has_trbe_errata(&event->cpus);
	sink->min_pages = sink->no_overwrite ? TRBE_ERRATA_MIN_PAGES : 0;
	if (!sink->shared)
		sink->name[0] = '\0';
}

/* TRCCONFIGR, as the driver programs it for these terms. */
static uint64_t configuration_register(const struct event *event)
{
	static const struct {
		const char *term;
		uint64_t bits;
	} terms[] = {
		{ "branch_broadcast", 1U << 3 },
		{ "cycacc", 1U << 4 },
		{ "contextid1", 1U << 6 },
		{ "contextid2", 1U << 7 | 1U << 15 },
		{ "timestamp", ETM_TRCCONFIGR_TIMESTAMP },
		{ "retstack", 1U << 12 },
	};
	uint64_t value = 0;

	for (size_t i = 0; i < COUNT_OF(terms); i++)
		if (event_term(event, terms[i].term))
			value |= terms[i].bits;
	return value;
}

static void describe_unit(const struct event *event, int cpu, uint8_t trace_id, struct bytes *words)
{
	const struct trace_unit *unit = unit_of(event, cpu);
	bool old = unit->magic == ETM_MAGIC_V3;
	uint64_t etmcr = event->attr.attr.config |
			 (event_term(event, "timestamp") ? ETM_CONFIG_TIMESTAMP : 0);

	bytes_add_u64(words, unit->magic);
	bytes_add_u64(words, (uint64_t)cpu);
	bytes_add_u64(words, 2 + unit->register_count + !old);
	bytes_add_u64(words, old ? etmcr : configuration_register(event));
	bytes_add_u64(words, trace_id);
	bytes_add(words, unit->registers, unit->register_count * sizeof(*unit->registers));
	if (!old)
		bytes_add_u64(words, unit->clock_source);
}

/*
 * Formatted trace identifies its CPU by trace ID, so an ID that the kernel reported must be kept. A
 * kernel that reports no IDs uses a fixed formula. Any other IDs only have to be unique, because
 * perf otherwise rejects the file.
 */
static uint8_t trace_id(const struct auxtrace_context *context, int cpu, bool *taken)
{
	unsigned id = 0x10 + 2 * (unsigned)cpu;

	if (etm_trace_id(context->hw_ids[cpu]) && !context->raw)
		return etm_trace_id(context->hw_ids[cpu]);
	if (id > ETM_LAST_TRACE_ID || taken[id])
		for (id = ETM_LAST_TRACE_ID; id > 1 && taken[id];)
			id--;
	taken[id] = true;
	return (uint8_t)id;
}

static bool describe(const struct event *event, const struct auxtrace_context *context,
		     struct bytes *words, struct error *err)
{
	bool taken[UINT8_MAX + 1] = { false };
	struct cpus cpus = { 0 };

	FOR_EACH_CPU (cpu, context->cpus) {
		const struct trace_unit *unit = unit_of(event, cpu);

		if (!unit)
			continue;
		if (unit->unreadable)
			return fail(err, "%s/cpu%d/%s cannot be read, and a decoder needs it",
				    event->pmu.path, cpu, unit->unreadable);
		cpus_add(&cpus, cpu);
		taken[etm_trace_id(context->hw_ids[cpu])] = !context->raw;
	}
	bytes_add_u64(words, 1); /* the newest version that perf 6.1 reads */
	bytes_add_u64(words, (uint64_t)event->pmu.type << 32 | cpus_count(&cpus));
	bytes_add_u64(words, context->usage.mode == MODE_SNAPSHOT);
	FOR_EACH_CPU (cpu, &cpus)
		describe_unit(event, cpu, trace_id(context, cpu, taken), words);
	return true;
}

/* The driver reports every failure to set up the buffer as ENOMEM. */
static bool explain(const struct event *event, int errnum, bool mapping, struct error *err)
{
	char sink[64];

	if (!mapping || errnum != ENOMEM)
		return false;
	if (!default_sinks(event, sink, sizeof(sink))) {
		error_set(err, "CoreSight has no sink to write its trace to");
		error_set_remedy(err, "load a sink's driver: coresight-tmc or coresight-trbe");
	} else {
		error_set(
			err,
			"CoreSight refused the buffer: it is out of trace IDs (a sink has %d), the "
			"CPU has no path to the sink, or memory is short",
			ETM_LAST_TRACE_ID);
		error_set_remedy(err,
				 "trace fewer CPUs with -C, end other CoreSight sessions, name "
				 "another @sink, or ask for a smaller buffer");
	}
	return true;
}

static bool hidden(struct error *why)
{
	if (!cpu_is_arm64() || !(file_exists("/sys/bus/acpi/devices/ARMHC500:00") ||
				 file_exists("/sys/bus/coresight")))
		return false;
	error_set(why, "this machine has CoreSight, but no driver provides cs_etm");
	error_set_remedy(why, "run 'modprobe -a coresight-etm4x coresight-tmc coresight-funnel'");
	return true;
}

/* A sink that has wrapped overwrites its oldest frame with this barrier packet. */
static bool marks_overflow(const uint8_t *frame)
{
	static const uint32_t barrier[] = { 0x7fffffff, 0x7fffffff, 0x7fffffff, 0x7fffffff };

	return memcmp(frame, barrier, sizeof(barrier)) == 0;
}

const struct source cs_etm_source = {
	.name = "cs_etm",
	.title = "Arm CoreSight",
	.format = TRACE_CS_ETM,
	.head = HEAD_COUNTER,
	.by_default = true,
	.restarts = true,
	.has_trace_ids = true,
	.min_pages = 2,
	.record_size = ETM_FRAME_SIZE,
	.configure = configure,
	.describe = describe,
	.find_sink = find_sink,
	.explain = explain,
	.hidden = hidden,
	.marks_overflow = marks_overflow,
	.needs_code = true,
	.perf_needs_aux = true,
	.snapshot_word = ETM_SNAPSHOT_WORD,
	.pmu_type = etm_pmu_type,
	.export_info = etm_export_info,
	.export_config = etm_export_config,
	.merge_info = etm_merge_info,
};
