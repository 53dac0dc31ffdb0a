/* Intel Processor Trace. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "arch/cpu.h"
#include "arch/source.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"

enum {
	USUAL_PERIOD = 3, /* of both PSB and MTC packets */
	PSB_SIZE = 16,
	SEARCH_WINDOW = 4096,
	TSC_HEADER = 0x19,
	TSC_PAYLOAD = 7,
	EXTENDED_HEADER = 0x02,
	PSBEND_OPCODE = 0x23,
	OVF_OPCODE = 0xf3,
};

static const uint8_t psb[PSB_SIZE] = { 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82,
				       0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82 };

/*
 * A nonzero term requires the capability CAP. If MASK names a capability too, its bits are the
 * valid values of the term.
 */
static const struct {
	const char *term;
	const char *cap;
	const char *mask;
} needs[] = {
	{ "cyc", "psb_cyc", NULL },
	{ "cyc_thresh", "psb_cyc", "cycle_thresholds" },
	{ "psb_period", "psb_cyc", "psb_periods" },
	{ "mtc", "mtc", NULL },
	{ "mtc_period", "mtc", "mtc_periods" },
	{ "ptw", "ptwrite", NULL },
	{ "fup_on_ptw", "ptwrite", NULL },
	{ "pwr_evt", "power_event_trace", NULL },
	{ "event", "event_trace", NULL },
	{ "notnt", "tnt_disable", NULL },
};

static uint64_t cap(const struct event *event, const char *name)
{
	return pmu_cap(&event->pmu, name, 16, 0);
}

/* Returns the largest valid value up to USUAL_PERIOD, or else the smallest one above it. */
static uint64_t usual_period(uint64_t legal)
{
	uint64_t low = legal & ((2U << USUAL_PERIOD) - 1);

	if (low)
		return 63 - (uint64_t)__builtin_clzll(low);
	return legal ? (uint64_t)__builtin_ctzll(legal) : 0;
}

static void apply_defaults(struct event *event, enum mode mode)
{
	uint64_t mtc_periods = cap(event, "mtc") ? cap(event, "mtc_periods") : 0;

	event_default_term(event, "tsc", 1);
	event_default_term(event, "pt", 1);
	event_default_term(event, "branch", event_term(event, "pt"));
	if (!mtc_periods)
		return;
	event_default_term(event, "mtc", 1);
	event_default_term(event, "mtc_period", usual_period(mtc_periods));
	/*
	 * An AUX sample is only a few KiB and must contain a PSB, so it keeps the shortest period.
	 */
	if (cap(event, "psb_cyc") && mode != MODE_SAMPLE)
		event_default_term(event, "psb_period", usual_period(cap(event, "psb_periods")));
}

static bool refuse_value(const char *term, uint64_t value, uint64_t legal, struct error *err)
{
	struct cpus values = { { legal } };
	char *list = cpus_format(&values);

	error_set(err, "this CPU's intel_pt does not support %s=%" PRIu64, term, value);
	error_set_remedy(err, "set %s to one of %s", term, list);
	free(list);
	return false;
}

static bool configure(struct event *event, const struct event_usage *usage, struct error *err)
{
	apply_defaults(event, usage->mode);
	for (size_t i = 0; i < COUNT_OF(needs); i++) {
		uint64_t value = event_term(event, needs[i].term);

		if (!value)
			continue;
		if (!cap(event, needs[i].cap))
			return event_refuse_term(event, needs[i].term, err);
		if (needs[i].mask && (value > 63 || !(cap(event, needs[i].mask) >> value & 1)))
			return refuse_value(needs[i].term, value, cap(event, needs[i].mask), err);
	}
	if (event_term(event, "fup_on_ptw") && !event_term(event, "ptw")) {
		error_set_usage(err, "the term 'fup_on_ptw' needs 'ptw'");
		return fail_remedy(err, "write intel_pt/ptw,fup_on_ptw/");
	}
	if (event_term(event, "branch") && !event_term(event, "pt")) {
		error_set_usage(err, "the term 'branch' needs 'pt'");
		return fail_remedy(err, "leave 'pt=0' out");
	}
	return true;
}

static void add_clock_ratio(const struct event *event, struct bytes *words)
{
	uint64_t numerator = 0, denominator = 0;
	char line[64], *end;

	if (file_read_line(line, sizeof(line), "%s/tsc_art_ratio", event->pmu.path)) {
		numerator = strtoull(line, &end, 10);
		denominator = *end == ':' ? strtoull(end + 1, NULL, 10) : 0;
	}
	bytes_add_u64(words, numerator);
	bytes_add_u64(words, denominator);
}

static bool describe(const struct event *event, const struct auxtrace_context *context,
		     struct bytes *words, struct error *err)
{
	const struct pmu *pmu = &event->pmu;
	uint64_t switches = !context->switches ? 0 : context->cpu_wide ? 3 : 2;
	uint64_t ratio = 0;

	(void)err;
	bytes_add_u64(words, pmu->type);
	bytes_add_u64(words, context->conversion.shift);
	bytes_add_u64(words, context->conversion.mult);
	bytes_add_u64(words, context->conversion.zero);
	bytes_add_u64(words, context->conversion.has_zero);
	bytes_add_u64(words, pmu_field(pmu, "tsc").mask);
	bytes_add_u64(words, pmu_field(pmu, "noretcomp").mask);
	bytes_add_u64(words, switches);
	bytes_add_u64(words, context->usage.mode != MODE_SAMPLE);
	bytes_add_u64(words, context->usage.per_cpu);
	bytes_add_u64(words, pmu_field(pmu, "mtc").mask);
	bytes_add_u64(words, pmu_field(pmu, "mtc_period").mask);
	add_clock_ratio(event, words);
	bytes_add_u64(words, pmu_field(pmu, "cyc").mask);
	file_read_number(&ratio, 10, "%s/max_nonturbo_ratio", pmu->path);
	bytes_add_u64(words, ratio);
	bytes_add_u64(words, event->filter ? strlen(event->filter) : 0);
	if (event->filter)
		bytes_add_padded(words, event->filter, 8);
	bytes_add_u64(words, cap(event, "event_trace"));
	return true;
}

static bool explain(const struct event *event, int errnum, bool mapping, struct error *err)
{
	if (!mapping || errnum != ENOMEM || cap(event, "topa_multiple_entries"))
		return false;
	error_set(err, "this CPU's intel_pt needs a physically contiguous buffer, and none of that "
		       "size is free");
	error_set_remedy(err, "ask for a buffer of 4M or less");
	return true;
}

static bool hidden(struct error *why)
{
	if (cpu_has_flag("intel_pt")) {
		error_set(why, "this CPU has Intel PT, but the kernel has no intel_pt PMU");
		error_set_remedy(why,
				 "use a kernel built with CONFIG_CPU_SUP_INTEL, and mount /sys");
	} else if (cpu_is_intel() && cpu_has_flag("hypervisor")) {
		error_set(why, "this is a virtual machine, and its hypervisor hides Intel PT");
		error_set_remedy(why, "trace on the host or on a bare-metal instance");
	} else {
		return false;
	}
	return true;
}

static uint64_t sync_period(const struct event *event)
{
	return UINT64_C(2048) << (event_term(event, "psb_period") & 15);
}

static bool timed(const struct event *event)
{
	return event_term(event, "tsc") != 0;
}

/*
 * The packet before a PSB may end in the same bytes as a PSB, so the real PSB is the last 16 bytes
 * of the repeating pattern.
 */
static bool next_psb(const uint8_t *trace, size_t size, size_t *at)
{
	const uint8_t *found = memmem(trace + *at, size - *at, psb, PSB_SIZE);

	if (!found)
		return false;
	*at = (size_t)(found - trace);
	while (size - *at >= PSB_SIZE + 2 && memcmp(trace + *at + PSB_SIZE, psb, 2) == 0)
		*at += 2;
	return true;
}

/*
 * Searches backwards one window at a time, so that the cost depends on the PSB period and not on
 * LIMIT.
 */
static bool last_sync(const uint8_t *trace, size_t size, size_t limit, size_t *at)
{
	bool found = false;

	limit = min_u64(limit, size);
	for (size_t start = limit + 1; start && !found; limit = start - 1) {
		start = sub_sat(start, SEARCH_WINDOW);
		size = min_u64(size, limit + 2 * (size_t)PSB_SIZE);
		for (size_t next = start;
		     next < size && next_psb(trace, size, &next) && next <= limit;
		     next += PSB_SIZE) {
			*at = next;
			found = true;
		}
	}
	return found;
}

/* Skips one packet of the PSB+ sequence, other than TSC. Returns false for any other packet. */
static bool skip_status_packet(struct cursor *cursor, uint8_t header)
{
	static const uint8_t address_sizes[] = { 0, 2, 4, 6, 6, 0, 8, 0 };

	if (header == 0x99 || header == 0x59) /* MODE, MTC */
		return cursor_take(cursor, 1);
	if ((header & 0x1f) == 0x1d) /* FUP */
		return cursor_take(cursor, address_sizes[header >> 5]);
	if ((header & 3) == 3) { /* CYC */
		for (bool more = header & 4; more;)
			more = cursor_u8(cursor) & 1;
		return true;
	}
	if (header != EXTENDED_HEADER)
		return header == 0; /* PAD */
	switch (cursor_u8(cursor)) {
	case 0x03: /* CBR */
		return cursor_take(cursor, 2);
	case 0x43: /* PIP */
		return cursor_take(cursor, 6);
	case 0x73: /* TMA */
	case 0xc8: /* VMCS */
		return cursor_take(cursor, 5);
	case 0xc3: /* MNT */
		return cursor_take(cursor, 9);
	default:
		return false;
	}
}

/* An OVF packet can replace the PSBEND. */
static bool at_end_of_status(struct cursor cursor)
{
	uint8_t header = cursor_u8(&cursor), opcode = cursor_u8(&cursor);

	return header == EXTENDED_HEADER && (opcode == PSBEND_OPCODE || opcode == OVF_OPCODE);
}

/*
 * Reads the timestamp from a PSB+ sequence. The CPU writes the sequence in several pieces, so in a
 * live buffer the TSC packet may end in stale bytes. The timestamp is valid only if the sequence
 * ends properly.
 */
static bool read_status(struct cursor cursor, uint64_t *ticks)
{
	bool found = false;

	while (!cursor.failed && !at_end_of_status(cursor)) {
		uint8_t header = cursor_u8(&cursor);

		if (header == TSC_HEADER && !found) {
			*ticks = cursor_number(&cursor, TSC_PAYLOAD);
			found = true;
		} else if (!skip_status_packet(&cursor, header)) {
			return false;
		}
	}
	return found && !cursor.failed;
}

static bool first_timestamp(const uint8_t *trace, size_t size, size_t *at, uint64_t *ticks)
{
	for (*at = 0; next_psb(trace, size, at); *at += PSB_SIZE)
		if (read_status(cursor_over(trace + *at + PSB_SIZE, size - *at - PSB_SIZE), ticks))
			return true;
	return false;
}

const struct source intel_pt_source = {
	.name = "intel_pt",
	.title = "Intel Processor Trace",
	.format = TRACE_INTEL_PT,
	.head = HEAD_OFFSET,
	.by_default = true,
	.can_sample = true,
	.min_pages = 1,
	.record_size = 1,
	.configure = configure,
	.describe = describe,
	.explain = explain,
	.hidden = hidden,
	.sync_period = sync_period,
	.timed = timed,
	.last_sync = last_sync,
	.first_timestamp = first_timestamp,
	.needs_code = true,
	.snapshot_word = 8,
	/* In snapshot mode, perf decodes each AUXTRACE record separately. */
	.export_as_snapshot = true,
};
