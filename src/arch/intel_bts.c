/* Intel Branch Trace Store. It slows a program many times over, so it is never the default. */
#include <errno.h>

#include "arch/cpu.h"
#include "arch/source.h"

static bool describe(const struct event *event, const struct auxtrace_context *context,
		     struct bytes *words, struct error *err)
{
	(void)err;
	bytes_add_u64(words, event->pmu.type);
	bytes_add_u64(words, context->conversion.shift);
	bytes_add_u64(words, context->conversion.mult);
	bytes_add_u64(words, context->conversion.zero);
	bytes_add_u64(words, context->conversion.has_zero);
	/*
	 * Clear the snapshot flag, or perf would mistake loop iterations for overlap and drop them.
	 */
	bytes_add_u64(words, 0);
	return true;
}

static bool explain(const struct event *event, int errnum, bool mapping, struct error *err)
{
	(void)event;
	if (mapping && errnum == ENOMEM) {
		error_set(err, "intel_bts needs a physically contiguous buffer, and none of that "
			       "size is free");
		error_set_remedy(err, "ask for a smaller buffer, or use --mode full");
		return true;
	}
	if (!mapping && errnum == EACCES) {
		error_set(err, "intel_bts needs permission to trace the kernel, even with 'u'");
		error_set_remedy(err, "run as root, or: sudo sysctl kernel.perf_event_paranoid=1");
		return true;
	}
	return false;
}

static bool hidden(struct error *why)
{
	if (cpu_has_flag("bts") && cpu_isolates_page_tables()) {
		error_set(why, "this CPU has BTS, but page-table isolation turns it off");
		error_set_remedy(why,
				 "use intel_pt, or boot with pti=off if Meltdown is not a concern");
	} else if (cpu_is_intel() && cpu_has_flag("hypervisor")) {
		error_set(why, "this is a virtual machine, and its hypervisor hides BTS");
		error_set_remedy(why, "trace on the host or on a bare-metal instance");
	} else {
		return false;
	}
	return true;
}

const struct source intel_bts_source = {
	.name = "intel_bts",
	.title = "Intel Branch Trace Store",
	.format = TRACE_INTEL_BTS,
	.head = HEAD_OFFSET,
	.per_thread = true,
	.min_pages = 1,
	.max_overwritten = 4 * MIB,
	.record_size = 24,
	.describe = describe,
	.explain = explain,
	.hidden = hidden,
	.needs_code = true,
	.perf_skips = 24, /* the last record: see intel_bts_process_buffer() */
	.snapshot_word = 5,
};
