/* Opens, maps, enables and closes the events of one CPU or thread. */
#include "capture/buffer/event_mmap.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "capture/buffer/head.h"
#include "capture/buffer/trace_buffer.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"

#define SIDEBAND_ONLY_RECORDS (256 * KIB)

/* The arguments and progress of one call to event_mmap_add_thread. */
struct opening {
	struct event_mmap *mmap;
	int32_t tid;
	const struct area_sizes *sizes;
	bool on_exec;
	size_t first_fd;
	struct event_mmap_failure *failure;
};

static bool belongs(const struct event_mmap *mmap, size_t index)
{
	const struct plan *plan = mmap->plan;

	if (mmap->sideband_only)
		return index == plan->dummy;
	if (index < plan->trace_count)
		return index == mmap->trace;
	/* A thread with a buffer for each kind of CPU needs its other events only once. */
	return mmap->cpu >= 0 ? cpus_has(&plan->list.events[index].cpus, mmap->cpu)
			      : mmap->trace == 0;
}

static int group_fd(const struct opening *opening, const struct event *event)
{
	const struct event_mmap *mmap = opening->mmap;

	for (size_t i = opening->first_fd; event->group && i < mmap->event_fd_count; i++)
		if (mmap->plan->list.events[mmap->event_fds[i].event].group == event->group)
			return mmap->event_fds[i].fd;
	return -1;
}

static bool failed(const struct opening *opening, const struct event *event,
		   enum event_mmap_step step)
{
	opening->failure->attempt.event = event;
	opening->failure->attempt.tid = opening->tid;
	opening->failure->attempt.cpu = opening->mmap->cpu;
	opening->failure->attempt.in_cgroup = opening->mmap->plan->cgroup != NULL;
	opening->failure->attempt.errnum = errno;
	opening->failure->step = step;
	return false;
}

static int open_event(const struct opening *opening, const struct event *event, int group,
		      bool toggled)
{
	const struct plan *plan = opening->mmap->plan;
	union event_attr attr = event->attr;
	/* The dummy sees every process, because any of them may join the cgroup later. */
	const struct cgroup *cgroup =
		event == &plan->list.events[plan->dummy] ? NULL : plan->cgroup;
	int fd;

	attr.attr.context_switch &= !opening->mmap->sideband_only;
	attr.attr.disabled = toggled;
	attr.attr.enable_on_exec = toggled && opening->on_exec;
	attr.attr.watermark = !attr.attr.write_backward;
	attr.attr.wakeup_watermark =
		attr.attr.watermark ? (uint32_t)(opening->sizes->records / 4) : 0;
	if (event->source && (plan->mode == MODE_FULL || plan_keeps_half(plan)))
		attr.attr.aux_watermark = (uint32_t)(opening->sizes->buffer / 4);
	for (;;) {
		fd = hotplug_open_in(cgroup, &attr, opening->tid, opening->mmap->cpu, group);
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
	const struct plan *plan = opening->mmap->plan;
	bool backward = event->attr.attr.write_backward;
	struct event_mmap *mmap = opening->mmap;
	struct event_pages *pages = backward ? &mmap->samples : &mmap->records;
	int *owner = backward ? &mmap->samples_fd : &mmap->records_fd;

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
	struct event_mmap *mmap = opening->mmap;
	const struct event *event = &mmap->plan->list.events[index];
	int group = group_fd(opening, event);
	bool toggled = group < 0 && index != mmap->plan->dummy;
	int fd = open_event(opening, event, group, toggled);
	struct event_fd *event_fd;

	if (fd < 0)
		return failed(opening, event, FAILED_OPEN);
	event_fd = ARRAY_ADD(mmap->event_fds, mmap->event_fd_count);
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

bool event_mmap_add_thread(struct event_mmap *mmap, int32_t tid, const struct area_sizes *sizes,
			   bool on_exec, struct event_mmap_failure *failure)
{
	struct area_sizes small = { 0, min_u64(sizes->records, SIDEBAND_ONLY_RECORDS) };
	const struct area_sizes *used = mmap->sideband_only ? &small : sizes;
	struct opening opening = { mmap, tid, used, on_exec, mmap->event_fd_count, failure };

	for (size_t i = 0; i < mmap->plan->list.count; i++)
		if (belongs(mmap, i) && !add_event(&opening, i))
			return false;
	return true;
}

void event_mmap_close(struct event_mmap *mmap)
{
	pages_unmap(&mmap->records);
	pages_unmap(&mmap->samples);
	while (mmap->event_fd_count)
		close(mmap->event_fds[--mmap->event_fd_count].fd);
	free(mmap->event_fds);
	mmap->event_fds = NULL;
	sideband_free(&mmap->sideband);
}

bool event_mmap_is_open(const struct event_mmap *mmap)
{
	return mmap->records.control != NULL;
}

bool event_mmap_is_traced(const struct event_mmap *mmap)
{
	return event_mmap_is_open(mmap) && !mmap->sideband_only;
}

/*
 * The threads keep running while auxtop has the trace off, and the trace does not show it. Each
 * such stop is therefore recorded in the sideband, so that the decoder can mark the gap.
 */
static void begin_stop(struct event_mmap *mmap)
{
	if (mmap->buffer && event_mmap_is_traced(mmap) && !mmap->stopped_ns)
		mmap->stopped_ns = buffer_now(mmap->buffer);
}

/* Returns the stream offset of the published head, or UNKNOWN if there is no stop or no stream. */
static uint64_t stop_offset(const struct event_mmap *mmap)
{
	const struct trace_buffer *trace;
	const struct aux_area *area;
	uint64_t aux_offset;

	if (!mmap->stopped_ns || !buffer_has_aux_state(mmap->buffer))
		return UNKNOWN;
	trace = mmap->buffer->state;
	area = &trace->aux.areas[mmap->area];
	aux_offset = head_unwrap(&trace->aux, max_u64(area->head, area->reached),
				 pages_aux_head(&mmap->records));
	return trace->aux.written + (aux_offset - area->head);
}

/* Records the stop, if one has begun. STREAM_OFFSET is the stop_offset from while it lasted. */
static void end_stop(struct event_mmap *mmap, uint64_t stream_offset)
{
	struct bytes bytes = { 0 };
	struct record record;

	if (!mmap->stopped_ns)
		return;
	record_add_stop(&bytes, &(struct stop_record){ mmap->stopped_ns, stream_offset },
			&(struct sample_id){ -1, mmap->tid, buffer_now(mmap->buffer),
					     mmap->event_fds[0].id, mmap->cpu });
	if (record_at(bytes.data, bytes.size, &record))
		sideband_add(&mmap->sideband, &record);
	bytes_free(&bytes);
	mmap->stopped_ns = 0;
}

void event_mmap_set_enabled(struct event_mmap *mmap, bool on)
{
	uint64_t stream_offset = stop_offset(mmap);

	if (!on)
		begin_stop(mmap);
	/* The ioctl fails only if the event is gone, so the result is ignored. */
	for (size_t i = 0; i < mmap->event_fd_count; i++)
		if (mmap->event_fds[i].toggled)
			kernel_control(mmap->event_fds[i].fd,
				       on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	if (on)
		end_stop(mmap, stream_offset);
}

/*
 * __perf_event_period() stops and restarts the driver with interrupts off, but it does not reach
 * inherited events.
 */
static bool restart(struct event_mmap *mmap, const struct event_fd *event_fd)
{
	const struct perf_event_attr *attr = &mmap->plan->list.events[mmap->trace].attr.attr;
	uint64_t period = attr->sample_period;
	bool done;

	/* Only kernel code runs during such a restart, so user-space trace has no gap. */
	if (!attr->exclude_kernel)
		begin_stop(mmap);
	done = kernel_control(event_fd->fd, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period);
	end_stop(mmap, stop_offset(mmap));
	return done;
}

void event_mmap_publish(struct event_mmap *mmap)
{
	bool done = !mmap->plan->inherit;

	for (size_t i = 0; done && i < mmap->event_fd_count; i++)
		if (mmap->event_fds[i].event == mmap->trace)
			done = restart(mmap, &mmap->event_fds[i]);
	if (!done) {
		event_mmap_set_enabled(mmap, false);
		event_mmap_set_enabled(mmap, true);
	}
}

bool event_mmap_publish_thread(struct event_mmap *mmap, int32_t tid)
{
	for (size_t i = 0; i < mmap->event_fd_count; i++)
		if (mmap->event_fds[i].event == mmap->trace && mmap->event_fds[i].tid == tid)
			return restart(mmap, &mmap->event_fds[i]);
	return false;
}

int event_mmap_poll_fd(struct event_mmap *mmap)
{
	for (; mmap->polled < mmap->event_fd_count; mmap->polled++)
		if (!mmap->plan->list.events[mmap->event_fds[mmap->polled].event]
			     .attr.attr.write_backward)
			return mmap->event_fds[mmap->polled].fd;
	return -1;
}
