// SPDX-License-Identifier: GPL-2.0
/* Intel PT and BTS: in overwrite mode the head is an offset, published only at a stop. */
#include <linux/bitfield.h>
#include <linux/timex.h>

#include "fakeaux.h"
#include "pt_request.h"

#define PT_MTC_PERIOD (15ULL << PT_MTC_PERIOD_SHIFT)
#define PT_CYC_THRESH (15ULL << PT_CYC_THRESH_SHIFT)
#define PT_PSB_PERIOD (15ULL << PT_PSB_PERIOD_SHIFT)
/* pwr_evt, event and notnt are in format/ but not in caps/, as on most CPUs. */
#define PT_SUPPORTED                                                                               \
	(PT_PASSTHROUGH | PT_CYC | PT_FUP_ON_PTW | PT_MTC | PT_TSC | PT_NORETCOMP | PT_PTW |       \
	 PT_BRANCH | PT_MTC_PERIOD | PT_CYC_THRESH | PT_PSB_PERIOD)

/* A bit for each legal value. */
#define MTC_PERIODS 0x249
#define CYCLE_THRESHOLDS 0x3fff
#define PSB_PERIODS 0x3f

static bool loop;
static unsigned int ranges = 2;
module_param(loop, bool, 0444);
MODULE_PARM_DESC(loop, "pt, bts: a tight loop's trace, which repeats except for timestamps");
module_param(ranges, uint, 0444);
MODULE_PARM_DESC(ranges, "pt: the number of address filters");

static const struct text_file pt_format[] = {
	{ "pt", "config:0" },
	{ "cyc", "config:1" },
	{ "pwr_evt", "config:4" },
	{ "fup_on_ptw", "config:5" },
	{ "mtc", "config:9" },
	{ "tsc", "config:10" },
	{ "noretcomp", "config:11" },
	{ "ptw", "config:12" },
	{ "branch", "config:13" },
	{ "mtc_period", "config:14-17" },
	{ "cyc_thresh", "config:19-22" },
	{ "psb_period", "config:24-27" },
	{ "event", "config:31" },
	{ "notnt", "config:55" },
	{},
};

static const struct text_file pt_caps[] = {
	{ "max_subleaf", "1" },
	{ "cr3_filtering", "1" },
	{ "psb_cyc", "1" },
	{ "mtc", "1" },
	{ "ptwrite", "1" },
	{ "power_event_trace", "0" },
	{ "event_trace", "0" },
	{ "tnt_disable", "0" },
	{ "topa_output", "1" },
	{ "topa_multiple_entries", "1" },
	{ "single_range_output", "1" },
	{ "output_subsys", "0" },
	{ "payloads_lip", "0" },
	{},
};

static void pt_describe(struct unit *unit)
{
	add_files(unit, "format", pt_format);
	add_files(unit, "caps", pt_caps);
	add_file(unit, "caps/mtc_periods", "%x", MTC_PERIODS);
	add_file(unit, "caps/cycle_thresholds", "%x", CYCLE_THRESHOLDS);
	add_file(unit, "caps/psb_periods", "%x", PSB_PERIODS);
	add_file(unit, "caps/ip_filtering", "%d", ranges > 0);
	add_file(unit, "caps/num_address_ranges", "%x", ranges);
	add_file(unit, "max_nonturbo_ratio", "%d", PT_BUS_RATIO);
	add_file(unit, "tsc_art_ratio", "%d:2", 2 * PT_CRYSTAL_RATIO);
}

static int pt_check_event(struct perf_event *event)
{
	u64 config = event->attr.config;

	if (config & ~PT_SUPPORTED || !(MTC_PERIODS & BIT(FIELD_GET(PT_MTC_PERIOD, config))) ||
	    !(CYCLE_THRESHOLDS & BIT(FIELD_GET(PT_CYC_THRESH, config))) ||
	    !(PSB_PERIODS & BIT(FIELD_GET(PT_PSB_PERIOD, config))))
		return -EINVAL;
	if ((config & PT_FUP_ON_PTW && !(config & PT_PTW)) ||
	    (config & PT_BRANCH && !(config & PT_PASSTHROUGH)))
		return -EINVAL;
	return 0;
}

static unsigned int pt_filter_count(void)
{
	return ranges;
}

/* PT has ranges only, to trace within or to stop at. */
static int pt_check_filters(struct list_head *filters)
{
	struct perf_addr_filter *filter;
	unsigned int count = 0;

	list_for_each_entry (filter, filters, entry)
		if (++count > ranges || !filter->size ||
		    filter->action == PERF_ADDR_FILTER_ACTION_START)
			return -EOPNOTSUPP;
	return 0;
}

static int intel_begin(struct tracer *tracer)
{
	/* As perf_event_itrace_started(), which is not exported: ITRACE_START comes only once. */
	tracer->event->attach_state |= PERF_ATTACH_ITRACE;
	return begin_at_head(tracer);
}

static void pt_make_cell(const struct tracer *tracer, u64 seq, u64 tag, u64 *words)
{
	if (seq % PSB_CELLS == 0) {
		words[0] = words[1] = PSB_WORD;
	} else if (seq % PSB_CELLS == 1) {
		bool timed = tracer->event->attr.config & PT_TSC;

		words[0] = timed ? TSC_HEADER | (u64)get_cycles() << 8 : 0;
		words[1] = PSB_END_WORD;
	} else if (loop) {
		words[0] = words[1] = PT_LOOP_WORD;
	} else {
		words[0] = 0x3202 | seq << 16;
		words[1] = seq >> 48 | 0x1202 << 16 | tag << 32;
	}
}

static unsigned long intel_end(struct tracer *tracer)
{
	struct buffer *buffer = tracer->buffer;

	if (!buffer->overwrite)
		return buffer->stream->written;
	/* The drivers claim the whole buffer, however little was written. */
	tracer->handle.head = buffer->stream->position;
	return buffer->size;
}

const struct model pt_model = {
	.mode = "pt",
	.pmu_name = "intel_pt",
	.cell_size = CELL,
	.samples_aux = true,
	.describe = pt_describe,
	.begin = intel_begin,
	.make_cell = pt_make_cell,
	.end = intel_end,
	.check_event = pt_check_event,
	.filter_count = pt_filter_count,
	.check_filters = pt_check_filters,
};

#ifdef CONFIG_X86_64
static int executed_begin(struct tracer *tracer)
{
	bool first = !(tracer->event->attach_state & PERF_ATTACH_ITRACE);
	int error = intel_begin(tracer);

	if (!error)
		executed_start(tracer, first);
	return error;
}

static unsigned long executed_end(struct tracer *tracer)
{
	executed_stop(tracer);
	return intel_end(tracer);
}

static void executed_flush(struct tracer *tracer)
{
	executed_stop(tracer);
	executed_start(tracer, false);
}

const struct model executed_pt_model = {
	.mode = "pt",
	.pmu_name = "intel_pt",
	.cell_size = 1,
	.samples_aux = true,
	.describe = pt_describe,
	.begin = executed_begin,
	.end = executed_end,
	.check_event = pt_check_event,
	.filter_count = pt_filter_count,
	.check_filters = pt_check_filters,
	.probe = executed_probe,
	.setup = executed_setup,
	.release = executed_release,
	.flush = executed_flush,
	.show_executed = executed_show,
};
#endif

static void bts_describe(struct unit *unit)
{
}

/* BTS shows kernel addresses even when it is told not to. */
static int bts_check_event(struct perf_event *event)
{
	return allow_kernel();
}

static unsigned long bytes_left_in_block(const struct tracer *tracer)
{
	return tracer->buffer->block_size - tracer->handle.head % tracer->buffer->block_size;
}

/* Records lie at multiples of their size. One that would cross a block's end is skipped. */
static int bts_begin(struct tracer *tracer)
{
	struct buffer *buffer = tracer->buffer;
	unsigned long to_end = buffer->size - tracer->handle.head % buffer->size;
	int error = 0;

	if (buffer->overwrite)
		return intel_begin(tracer);
	if (bytes_left_in_block(tracer) < BTS_CELL)
		error = perf_aux_output_skip(&tracer->handle, min_t(u64, to_end, BTS_CELL));
	error = error ?: intel_begin(tracer);
	tracer->room = min_t(u64, tracer->room, bytes_left_in_block(tracer) / BTS_CELL);
	return error;
}

static void bts_make_cell(const struct tracer *tracer, u64 seq, u64 tag, u64 *words)
{
	words[0] = loop ? BTS_LOOP_FROM : BTS_FROM + seq;
	words[1] = loop ? BTS_LOOP_TO : BTS_TO + tag;
	words[2] = BTS_PREDICTED;
}

const struct model bts_model = {
	.mode = "bts",
	.pmu_name = "intel_bts",
	.cell_size = BTS_CELL,
	/* With this the perf core refuses an overwrite buffer that is not one block. */
	.capabilities = PERF_PMU_CAP_AUX_NO_SG,
	.describe = bts_describe,
	.begin = bts_begin,
	.make_cell = bts_make_cell,
	.end = intel_end,
	.check_event = bts_check_event,
};
