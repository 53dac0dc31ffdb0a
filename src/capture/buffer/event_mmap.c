#include "capture/buffer/event_mmap.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "capture/buffer/stop_log.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"

#define BYSTANDER_RECORDS (256 * KIB)

/* What event_mmap_add_thread is doing. */
struct opening {
	struct event_mmap *event_mmap;
	int32_t tid;
	const struct area_sizes *sizes;
	bool on_exec;
	size_t first_handle;
	struct event_mmap_failure *failure;
};

static bool belongs(const struct event_mmap *event_mmap, size_t index)
{
	const struct plan *plan = event_mmap->plan;

	if (event_mmap->sideband_only)
		return index == plan->dummy;
	if (index < plan->trace_count)
		return index == event_mmap->trace;
	/* A thread with a buffer for each kind of CPU needs its other events only once. */
	return event_mmap->cpu >= 0 ? cpus_has(&plan->list.events[index].cpus, event_mmap->cpu)
				    : event_mmap->trace == 0;
}

static int group_fd(const struct opening *opening, const struct event *event)
{
	const struct event_mmap *event_mmap = opening->event_mmap;

	for (size_t i = opening->first_handle; event->group && i < event_mmap->event_fd_count; i++)
		if (event_mmap->plan->list.events[event_mmap->event_fds[i].event].group ==
		    event->group)
			return event_mmap->event_fds[i].fd;
	return -1;
}

static bool failed(const struct opening *opening, const struct event *event,
		   enum event_mmap_step step)
{
	opening->failure->attempt.event = event;
	opening->failure->attempt.tid = opening->tid;
	opening->failure->attempt.cpu = opening->event_mmap->cpu;
	opening->failure->attempt.errnum = errno;
	opening->failure->step = step;
	return false;
}

static int open_event(const struct opening *opening, const struct event *event, int group,
		      bool toggled)
{
	const struct plan *plan = opening->event_mmap->plan;
	union event_attr attr = event->attr;
	int fd;

	attr.attr.context_switch &= !opening->event_mmap->sideband_only;
	attr.attr.disabled = toggled;
	attr.attr.enable_on_exec = toggled && opening->on_exec;
	attr.attr.watermark = !attr.attr.write_backward;
	attr.attr.wakeup_watermark =
		attr.attr.watermark ? (uint32_t)(opening->sizes->records / 4) : 0;
	if (event->source && (plan->mode == MODE_FULL || plan_keeps_half(plan)))
		attr.attr.aux_watermark = (uint32_t)(opening->sizes->buffer / 4);
	for (;;) {
		fd = hotplug_open(&attr, opening->tid, opening->event_mmap->cpu, group);
		if (fd >= 0 || !event->max_precise || !attr.attr.precise_ip ||
		    (errno != EINVAL && errno != EOPNOTSUPP))
			break;
		attr.attr.precise_ip = (attr.attr.precise_ip - 1U) & 3;
	}
	opening->failure->attempt.known_size = attr.attr.size;
	return fd;
}

static bool attach_areas(const struct opening *opening, const struct event *event, int fd)
{
	const struct area_sizes *sizes = opening->sizes;
	const struct plan *plan = opening->event_mmap->plan;
	bool backward = event->attr.attr.write_backward;
	struct event_mmap *event_mmap = opening->event_mmap;
	struct event_pages *pages = backward ? &event_mmap->samples : &event_mmap->records;
	int *owner = backward ? &event_mmap->samples_fd : &event_mmap->records_fd;

	if (pages->control)
		return kernel_control(fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)*owner);
	*owner = fd;
	if (!pages_map_data(pages, fd, backward ? sizes->buffer : sizes->records, backward))
		return false;
	if (!event->source)
		return true;
	if (plan_keeps_half(plan))
		return pages_map_aux(pages, fd, 2 * sizes->buffer, false);
	return pages_map_aux(pages, fd, sizes->buffer, plan->mode != MODE_FULL);
}

static bool add_event(const struct opening *opening, size_t index)
{
	struct event_mmap *event_mmap = opening->event_mmap;
	const struct event *event = &event_mmap->plan->list.events[index];
	int group = group_fd(opening, event);
	bool toggled = group < 0 && index != event_mmap->plan->dummy;
	int fd = open_event(opening, event, group, toggled);
	struct event_fd *event_fd;

	if (fd < 0)
		return failed(opening, event, FAILED_OPEN);
	event_fd = ARRAY_ADD(event_mmap->event_fds, event_mmap->event_fd_count);
	*event_fd = (struct event_fd){ fd, 0, index, opening->tid, toggled };
	if (!kernel_control(fd, PERF_EVENT_IOC_ID, (uintptr_t)&event_fd->id))
		return failed(opening, event, FAILED_OPEN);
	if (!attach_areas(opening, event, fd))
		return failed(opening, event, FAILED_MAP);
	if (event->filter &&
	    !kernel_control(fd, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)event->filter))
		return failed(opening, event, FAILED_FILTER);
	return true;
}

bool event_mmap_add_thread(struct event_mmap *event_mmap, int32_t tid,
			   const struct area_sizes *sizes, bool on_exec,
			   struct event_mmap_failure *failure)
{
	struct area_sizes small = { 0, min_u64(sizes->records, BYSTANDER_RECORDS) };
	struct opening opening = { event_mmap,
				   tid,
				   event_mmap->sideband_only ? &small : sizes,
				   on_exec,
				   event_mmap->event_fd_count,
				   failure };

	for (size_t i = 0; i < event_mmap->plan->list.count; i++)
		if (belongs(event_mmap, i) && !add_event(&opening, i))
			return false;
	return true;
}

void event_mmap_close(struct event_mmap *event_mmap)
{
	pages_unmap(&event_mmap->records);
	pages_unmap(&event_mmap->samples);
	while (event_mmap->event_fd_count)
		close(event_mmap->event_fds[--event_mmap->event_fd_count].fd);
	free(event_mmap->event_fds);
	event_mmap->event_fds = NULL;
	sideband_free(&event_mmap->sideband);
}

bool event_mmap_is_open(const struct event_mmap *event_mmap)
{
	return event_mmap->records.control != NULL;
}

bool event_mmap_is_traced(const struct event_mmap *event_mmap)
{
	return event_mmap_is_open(event_mmap) && !event_mmap->sideband_only;
}

void event_mmap_set_enabled(struct event_mmap *event_mmap, bool on)
{
	uint64_t stream_offset = stop_log_stream_offset(event_mmap);

	if (!on)
		stop_log_begin(event_mmap);
	/* It can fail only for an event that is gone, and then there is nothing to turn. */
	for (size_t i = 0; i < event_mmap->event_fd_count; i++)
		if (event_mmap->event_fds[i].toggled)
			kernel_control(event_mmap->event_fds[i].fd,
				       on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on)
		stop_log_end(event_mmap, stream_offset);
}

void event_mmap_publish(struct event_mmap *event_mmap)
{
	const struct perf_event_attr *attr =
		&event_mmap->plan->list.events[event_mmap->trace].attr.attr;
	uint64_t period = attr->sample_period;
	/* Setting the period restarts the driver with interrupts off, but skips inherited events.
	 */
	bool done = !event_mmap->plan->inherit;

	/* Only kernel code runs during such a restart. */
	if (!attr->exclude_kernel)
		stop_log_begin(event_mmap);
	for (size_t i = 0; done && i < event_mmap->event_fd_count; i++)
		if (event_mmap->event_fds[i].event == event_mmap->trace)
			done = kernel_control(event_mmap->event_fds[i].fd, PERF_EVENT_IOC_PERIOD,
					      (uintptr_t)&period);
	if (done) {
		stop_log_end(event_mmap, stop_log_stream_offset(event_mmap));
	} else {
		event_mmap_set_enabled(event_mmap, false);
		event_mmap_set_enabled(event_mmap, true);
	}
}

int event_mmap_poll_fd(struct event_mmap *event_mmap)
{
	for (; event_mmap->polled < event_mmap->event_fd_count; event_mmap->polled++)
		if (!event_mmap->plan->list.events[event_mmap->event_fds[event_mmap->polled].event]
			     .attr.attr.write_backward)
			return event_mmap->event_fds[event_mmap->polled].fd;
	return -1;
}
