#include "capture/waits/running_sample.h"

#include <poll.h>
#include <sys/ioctl.h>

#include "arch/cpu.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/wait_records.h"
#include "capture/system/event_pages.h"
#include "capture/system/kernel.h"
#include "capture/system/proc.h"

#define PERIOD_NS (50 * NS_PER_US)
#define AREA_SIZE (64 * KIB) /* no record is larger */

enum {
	TIMEOUT_MS = 20
};

/* The event for blocked threads has the clock and the size of stack that this one needs too. */
static union event_attr attributes(const struct wait_plan *plan)
{
	union event_attr all = plan->events[WAIT_BLOCKED].attr;
	struct perf_event_attr *attr = &all.attr;

	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->sample_period = PERIOD_NS;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	attr->sample_regs_user = cpu_unwind_registers();
	attr->exclude_kernel = attr->exclude_callchain_kernel = !wait_plan_has(plan, WAIT_STACKS);
	attr->inherit = 0;
	attr->disabled = 1;
	attr->wakeup_events = 1;
	return all;
}

/* PERF_EVENT_IOC_REFRESH enables the event, and the kernel disables it after that many samples. */
static void read_sample(int fd, struct bytes *out)
{
	struct event_pages pages = { 0 };
	struct bytes drained = { 0 };
	struct record record;

	if (!pages_map_data(&pages, fd, max_u64(AREA_SIZE, kernel_page_size()), false))
		return;
	if (kernel_control(fd, PERF_EVENT_IOC_REFRESH, 1))
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, TIMEOUT_MS);
	pages_drain(&pages, &drained);
	pages_unmap(&pages);
	if (drained.size && record_at(drained.data, drained.size, &record) &&
	    record.type == PERF_RECORD_SAMPLE)
		bytes_add(out, record.bytes, record.size);
	bytes_free(&drained);
}

void running_sample_take(const struct wait_plan *plan, int32_t tid, struct snapshot *snapshot,
			 struct bytes *out)
{
	struct snapshot_event event = { .attr = attributes(plan) };
	struct event_id id = { .cpu = -1, .tid = tid };
	size_t before = out->size;
	int fd;

	event.attr.attr.config2 = 0;
	fd = proc_state(tid) == 'R' ? kernel_open(&event.attr, tid, -1, -1) : -1;
	if (fd >= 0 && kernel_control(fd, PERF_EVENT_IOC_ID, (uintptr_t)&id.id))
		read_sample(fd, out);
	file_close(&fd);
	if (out->size == before)
		return;
	event.attr.attr.config2 = WAITS_CONFIG2;
	event.name = must_strdup(RUNNING_THREAD_EVENT);
	*ARRAY_ADD(event.ids, event.id_count) = id;
	snapshot->events = must_realloc(snapshot->events, snapshot->event_count + 1,
					sizeof(*snapshot->events));
	snapshot->events[snapshot->event_count++] = event;
}
