#include "capture/buffer/tap.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "capture/buffer/stop_log.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"

#define BYSTANDER_RECORDS (256 * KIB)

/* What tap_add_thread is doing. */
struct opening {
	struct tap *tap;
	int32_t tid;
	const struct area_sizes *sizes;
	bool on_exec;
	size_t first_handle;
	struct tap_failure *failure;
};

static bool belongs(const struct tap *tap, size_t index)
{
	const struct plan *plan = tap->plan;

	if (tap->bystander)
		return index + 1 == plan->list.count;
	if (index < plan->trace_count)
		return index == tap->trace;
	/* A thread with a buffer for each kind of CPU needs its other events only once. */
	return tap->cpu >= 0 ? cpus_has(&plan->list.events[index].cpus, tap->cpu) : tap->trace == 0;
}

static int group_fd(const struct opening *opening, const struct event *event)
{
	const struct tap *tap = opening->tap;

	for (size_t i = opening->first_handle; event->group && i < tap->handle_count; i++)
		if (tap->plan->list.events[tap->handles[i].event].group == event->group)
			return tap->handles[i].fd;
	return -1;
}

static bool failed(const struct opening *opening, const struct event *event, enum tap_step step)
{
	opening->failure->attempt.event = event;
	opening->failure->attempt.tid = opening->tid;
	opening->failure->attempt.cpu = opening->tap->cpu;
	opening->failure->attempt.errnum = errno;
	opening->failure->step = step;
	return false;
}

static int open_event(const struct opening *opening, const struct event *event, int group,
		      bool toggled)
{
	const struct plan *plan = opening->tap->plan;
	union event_attr attr = event->attr;
	int fd;

	attr.attr.context_switch &= !opening->tap->bystander;
	attr.attr.disabled = toggled;
	attr.attr.enable_on_exec = toggled && opening->on_exec;
	attr.attr.watermark = !attr.attr.write_backward;
	attr.attr.wakeup_watermark =
		attr.attr.watermark ? (uint32_t)(opening->sizes->records / 4) : 0;
	if (event->source && (plan->mode == MODE_FULL || plan_keeps_half(plan)))
		attr.attr.aux_watermark = (uint32_t)(opening->sizes->buffer / 4);
	for (;;) {
		fd = hotplug_open(&attr, opening->tid, opening->tap->cpu, group);
		if (fd >= 0 || !event->most_precise || !attr.attr.precise_ip ||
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
	const struct plan *plan = opening->tap->plan;
	bool backward = event->attr.attr.write_backward;
	struct tap *tap = opening->tap;
	struct event_pages *pages = backward ? &tap->samples : &tap->records;
	int *owner = backward ? &tap->samples_fd : &tap->records_fd;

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
	struct tap *tap = opening->tap;
	const struct event *event = &tap->plan->list.events[index];
	int group = group_fd(opening, event);
	bool toggled = group < 0 && index + 1 < tap->plan->list.count;
	int fd = open_event(opening, event, group, toggled);
	struct handle *handle;

	if (fd < 0)
		return failed(opening, event, FAILED_OPEN);
	handle = ARRAY_ADD(tap->handles, tap->handle_count);
	*handle = (struct handle){ fd, 0, index, opening->tid, toggled };
	if (!kernel_control(fd, PERF_EVENT_IOC_ID, (uintptr_t)&handle->id))
		return failed(opening, event, FAILED_OPEN);
	if (!attach_areas(opening, event, fd))
		return failed(opening, event, FAILED_MAP);
	if (event->filter &&
	    !kernel_control(fd, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)event->filter))
		return failed(opening, event, FAILED_FILTER);
	return true;
}

bool tap_add_thread(struct tap *tap, int32_t tid, const struct area_sizes *sizes, bool on_exec,
		    struct tap_failure *failure)
{
	struct area_sizes small = { 0, min_u64(sizes->records, BYSTANDER_RECORDS) };
	struct opening opening = {
		tap, tid, tap->bystander ? &small : sizes, on_exec, tap->handle_count, failure
	};

	for (size_t i = 0; i < tap->plan->list.count; i++)
		if (belongs(tap, i) && !add_event(&opening, i))
			return false;
	return true;
}

void tap_close(struct tap *tap)
{
	pages_unmap(&tap->records);
	pages_unmap(&tap->samples);
	while (tap->handle_count)
		close(tap->handles[--tap->handle_count].fd);
	free(tap->handles);
	tap->handles = NULL;
	sideband_free(&tap->sideband);
}

bool tap_is_open(const struct tap *tap)
{
	return tap->records.control != NULL;
}

bool tap_is_traced(const struct tap *tap)
{
	return tap_is_open(tap) && !tap->bystander;
}

void tap_turn(struct tap *tap, bool on)
{
	uint64_t position = stop_log_position(tap);

	if (!on)
		stop_log_begin(tap);
	/* It can fail only for an event that is gone, and then there is nothing to turn. */
	for (size_t i = 0; i < tap->handle_count; i++)
		if (tap->handles[i].toggled)
			kernel_control(tap->handles[i].fd,
				       on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on)
		stop_log_end(tap, position);
}

void tap_publish(struct tap *tap)
{
	const struct perf_event_attr *attr = &tap->plan->list.events[tap->trace].attr.attr;
	uint64_t period = attr->sample_period;
	/* Setting the period restarts the driver with interrupts off, but skips inherited events.
	 */
	bool done = !tap->plan->inherit;

	/* Only kernel code runs during such a restart. */
	if (!attr->exclude_kernel)
		stop_log_begin(tap);
	for (size_t i = 0; done && i < tap->handle_count; i++)
		if (tap->handles[i].event == tap->trace)
			done = kernel_control(tap->handles[i].fd, PERF_EVENT_IOC_PERIOD,
					      (uintptr_t)&period);
	if (done) {
		stop_log_end(tap, stop_log_position(tap));
	} else {
		tap_turn(tap, false);
		tap_turn(tap, true);
	}
}

int tap_poll_fd(struct tap *tap)
{
	for (; tap->polled < tap->handle_count; tap->polled++)
		if (!tap->plan->list.events[tap->handles[tap->polled].event]
			     .attr.attr.write_backward)
			return tap->handles[tap->polled].fd;
	return -1;
}
