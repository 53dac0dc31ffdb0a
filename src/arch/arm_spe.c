/* Arm Statistical Profiling Extension. */
#include "arch/arm_spe.h"

#include <errno.h>
#include <inttypes.h>

#include "arch/cpu.h"
#include "arch/source.h"
#include "base/file.h"
#include "base/pid_namespace.h"

enum {
	END = 0x01,
	TIMESTAMP = 0x71,
	LONGEST_PACKET = 10,
	LARGEST_RECORD = 2048,
	PERIOD_STEP = 256,
	DEFAULT_PERIOD = 65536,
};

#define LONGEST_PERIOD UINT64_C(0xffffff00) /* PMSIRR_EL1.INTERVAL */

/*
 * At the shortest period, which is perf's default, a busy core fills 4 MiB in about 20 ms. At
 * DEFAULT_PERIOD it takes over a second. A latency or event filter already drops most records, so a
 * filtered event gets the shortest period.
 */
static void choose_period(struct event *event, uint64_t min)
{
	bool filtered = event_term(event, "min_latency") || event_term(event, "event_filter");

	event->attr.attr.sample_period = filtered ? min : DEFAULT_PERIOD;
	/* A fixed period can synchronize with a loop, and always sample the same instruction. */
	event_default_term(event, "jitter", 1);
}

static bool configure(struct event *event, const struct event_usage *usage, struct error *err)
{
	struct perf_event_attr *attr = &event->attr.attr;
	uint64_t min = pmu_cap(&event->pmu, "min_interval", 10, 4096);

	(void)usage;
	if (attr->freq) {
		error_set_usage(err, "%s samples once per period of operations, not at a frequency",
				event->pmu.name);
		return fail_remedy(err, "give a period instead: -c %" PRIu64, min);
	}
	if (attr->exclude_idle) {
		error_set_usage(err, "%s cannot exclude the idle task", event->pmu.name);
		return fail_remedy(err, "leave the modifier 'I' out");
	}
	if (event_term(event, "discard")) {
		error_set_usage(err, "with the term 'discard' there is no trace to record");
		return fail_remedy(err, "leave 'discard' out");
	}
	if (!attr->sample_period)
		choose_period(event, min);
	/* The driver would silently round the period, and the file should record the real one. */
	attr->sample_period = max_u64(attr->sample_period / PERIOD_STEP * PERIOD_STEP, min);
	attr->sample_period = min_u64(attr->sample_period, LONGEST_PERIOD);
	/*
	 * Because auxtop's records have timestamps, perf decodes in time order
	 * (arm_spe__is_timeless_decoding()). It would treat trace without timestamps as older than
	 * every mapping.
	 */
	event_default_term(event, "ts_enable", 1);
	attr->sample_type |= PERF_SAMPLE_DATA_SRC;
	if (event_term(event, "pa_enable"))
		attr->sample_type |= PERF_SAMPLE_PHYS_ADDR;
	return true;
}

/* Writes version 1 of the layout. Given version 2, older perf silently produces no samples. */
static bool describe(const struct event *event, const struct auxtrace_context *context,
		     struct bytes *words, struct error *err)
{
	(void)err;
	bytes_add_u64(words, event->pmu.type);
	bytes_add_u64(words, (context->usage.per_cpu ? SPE_INFO_PER_CPU : 0) |
				     (in_root_pid_namespace() ? 0 : SPE_INFO_FOREIGN_CONTEXTS));
	return true;
}

static bool explain(const struct event *event, int errnum, bool mapping, struct error *err)
{
	if (mapping)
		return false;
	if (errnum == EOPNOTSUPP) {
		error_set(err, "this CPU's %s does not support one of the requested filters",
			  event->pmu.name);
		error_set_remedy(err, "remove the *_filter and min_latency terms, one at a time");
		return true;
	}
	if (errnum == EACCES &&
	    (event_term(event, "pa_enable") || event_term(event, "pct_enable"))) {
		error_set(err, "pa_enable and pct_enable need permission to trace the kernel");
		error_set_remedy(err, "leave them out, or run as root");
		return true;
	}
	return false;
}

static bool hidden(struct error *why)
{
	/* The firmware describes the device even if the driver then fails to probe it. */
	bool described = file_exists("/sys/bus/platform/devices/arm,spe-v1") ||
			 file_exists("/sys/bus/platform/devices/spe-pmu");

	if (!cpu_is_arm64())
		return false;
	if (cpu_isolates_page_tables()) {
		error_set(why, "page-table isolation is on, which hides SPE if this CPU has it");
		error_set_remedy(why, "boot with kpti=off if Meltdown is not a concern");
	} else if (described) {
		error_set(why, "this CPU has SPE, but no driver provides its PMU");
		error_set_remedy(why,
				 "run 'modprobe arm_spe_pmu'; if the kernel log then says that "
				 "the buffer is inaccessible, boot with kpti=off");
	} else {
		error_set(why,
			  "firmware reports no SPE: the CPU lacks it, or firmware or a hypervisor "
			  "hides it");
		error_set_remedy(why, "enable SPE in the firmware, or use a bare-metal instance");
	}
	return true;
}

static bool ends_record(uint8_t header)
{
	return header == END || header == TIMESTAMP;
}

/*
 * SPE has no sync marker, but among any ten consecutive bytes, one starts a packet. This parses
 * from all ten offsets at once. The parses soon converge, and from that point on they are correct.
 */
static bool find_record(const uint8_t *trace, size_t size, size_t *at)
{
	uint32_t starts = (1U << LONGEST_PACKET) - 1; /* bit N: a parse expects a packet at I + N */

	for (size_t i = 0; i < size; i++, starts >>= 1) {
		size_t length;

		if (!(starts & 1))
			continue;
		length = spe_packet_size(trace, size, i);
		if (starts == 1 && ends_record(trace[i]) && length <= size - i) {
			*at = i + length;
			return true;
		}
		starts |= 1U << length;
	}
	return false;
}

static size_t whole_records(const uint8_t *trace, size_t size)
{
	size_t whole = 0;

	for (size_t at = 0; at < size;) {
		bool last = ends_record(trace[at]) || (at == whole && trace[at] == 0);

		at += spe_packet_size(trace, size, at);
		if (last && at <= size)
			whole = at;
	}
	return whole;
}

/* Version 2 of the AUXTRACE_INFO layout is longer, and has the PMU type in its third word. */
static uint64_t pmu_type(const struct snapshot *snapshot)
{
	return info_word(snapshot, snapshot->trace_info_count > SPE_INFO_WORDS ? 2 : 0);
}

/* Converts version 2, which an imported file may have, to version 1. */
static bool export_info(const struct snapshot *snapshot, struct bytes *out, struct error *err)
{
	size_t count = snapshot->trace_info_count;

	(void)err;
	bytes_add_u64(out, pmu_type(snapshot));
	if (count >= SPE_INFO_WORDS)
		bytes_add_u64(out,
			      count > SPE_INFO_WORDS ? SPE_INFO_PER_CPU : snapshot->trace_info[1]);
	return true;
}

const struct source arm_spe_source = {
	.name = "arm_spe",
	.title = "Arm Statistical Profiling Extension",
	.format = TRACE_ARM_SPE,
	.head = HEAD_WRAPPING,
	.by_default = true,
	.takes_period = true,
	.takes_frequency = true,
	.min_pages = 2,
	.record_size = 1,
	.max_padding = LARGEST_RECORD,
	.configure = configure,
	.describe = describe,
	.explain = explain,
	.hidden = hidden,
	.find_record = find_record,
	.whole_records = whole_records,
	.pmu_type = pmu_type,
	.export_info = export_info,
};
