#include "capture/triggers/probes.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "arch/cpu.h"
#include "base/cpus.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"

#define AREA_SIZE (512 * KIB)
#define UNPRIVILEGED_AREA_SIZE (64 * KIB)
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* higher bits may hold a signature */

/* The records of one trap are written this close together. */
#define SAME_TRAP_NS NS_PER_MS

enum {
	MAX_HIT_SIZE = 256 + MAX_ARGUMENT_STACK,
	MAX_EVENTS = 16384, /* each costs a descriptor, and time whenever its thread forks */
};

/* All probes share the data areas, so their records must start with the same fields. */
static void set_common_attributes(struct perf_event_attr *attr)
{
	struct call_convention convention = cpu_call_convention();

	attr->size = PERF_ATTR_SIZE_VER6;
	attr->sample_period = 1;
	attr->sample_type = SAMPLE_ID_FIELDS;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	if (!convention.registers)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = convention.registers;
	attr->sample_stack_user = sizeof(uint64_t);
}

void probe_set_attributes(struct perf_event_attr *attr, enum probe_role role)
{
	set_common_attributes(attr);
	/*
	 * Entries do not wake the reader: they matter only at the exit, and wakeups slow the
	 * target.
	 */
	attr->wakeup_events = role != ROLE_ENTRY && role != ROLE_RESTART;
	if (role == ROLE_KERNEL)
		kernel_hit_set_attributes(attr);
}

static uint64_t recorded_registers(const struct probe *probe)
{
	return cpu_call_convention().registers | probe->reading.goroutine_register |
	       arguments_registers(&probe->reading.arguments);
}

static void set_reading_attributes(struct perf_event_attr *attr, const struct probe *probe)
{
	attr->sample_regs_user = recorded_registers(probe);
	attr->sample_stack_user = (uint32_t)max_u64(
		attr->sample_stack_user, arguments_stack_size(&probe->reading.arguments));
	/* The string must be read before the call ends. */
	attr->wakeup_events |= probe->reading.string_number != 0;
}

static bool map_area(struct probe_area *area, uint64_t size)
{
	union event_attr attr = { .attr = { .type = PERF_TYPE_SOFTWARE,
					    .config = PERF_COUNT_SW_DUMMY,
					    .disabled = 1,
					    .exclude_kernel = 1 } };

	set_common_attributes(&attr.attr);
	area->fd = kernel_open(&attr, 0, area->cpu, -1);
	return area->fd >= 0 && pages_map_data(&area->pages, area->fd, size, false);
}

static void unmap_areas(struct probes *probes)
{
	for (size_t i = 0; i < probes->area_count; i++) {
		pages_unmap(&probes->areas[i].pages);
		file_close(&probes->areas[i].fd);
	}
	free(probes->areas);
	probes->areas = NULL;
	probes->area_count = 0;
}

static bool map_areas(struct probes *probes, const struct cpus *cpus, uint64_t size)
{
	FOR_EACH_CPU (cpu, cpus) {
		struct probe_area *area = ARRAY_ADD(probes->areas, probes->area_count);

		*area = (struct probe_area){ cpu, hotplug_online_id(cpu, 0), .fd = -1 };
		if (area->online_id && !map_area(area, size))
			return false;
	}
	return true;
}

bool probes_start(struct probes *probes, struct error *err)
{
	uint64_t size = max_u64(geteuid() ? UNPRIVILEGED_AREA_SIZE : AREA_SIZE, kernel_page_size());
	struct cpus cpus = { 0 };

	if (probes->areas)
		return true;
	cpus_read("/sys/devices/system/cpu/present", &cpus);
	for (; size >= kernel_page_size(); size /= 2) {
		if (map_areas(probes, &cpus, size))
			return true;
		error_set_errno(err, errno, "cannot map the data areas for the probes");
		unmap_areas(probes);
	}
	return fail_remedy(err, "make the buffers smaller, so that some locked memory is left, or "
				"see 'auxtop doctor'");
}

void probe_close(struct probe *probe)
{
	file_close(&probe->fd);
}

static void free_probe(void *probe)
{
	probe_close(probe);
	free(probe);
}

void probes_free(struct probes *probes)
{
	map_free(&probes->events, free_probe);
	unmap_areas(probes);
	free(probes->hits);
	bytes_free(&probes->drained);
	*probes = (struct probes){ .mark_cpus = probes->mark_cpus,
				   .cgroup = probes->cgroup,
				   .lost = probes->lost };
}

bool probes_outdated(const struct probes *probes)
{
	for (size_t i = 0; i < probes->area_count; i++) {
		const struct probe_area *area = &probes->areas[i];
		uint64_t online_id = hotplug_online_id(area->cpu, area->online_id);

		if (online_id && online_id != area->online_id)
			return true;
	}
	return false;
}

static bool open_probe(struct probes *probes, union event_attr attr, const char *filter,
		       int32_t tid, const struct probe_area *area, struct probe probe)
{
	const struct cgroup *cgroup = probe.ignores_cgroup ? NULL : probes->cgroup;

	probe.fd = hotplug_open_in(cgroup, &attr, tid, area->cpu, -1);
	/* Both flags are new in Linux 5.13. */
	if (probe.fd < 0 && errno == EINVAL &&
	    (attr.attr.remove_on_exec || attr.attr.inherit_thread)) {
		attr.attr.remove_on_exec = attr.attr.inherit_thread = 0;
		probe.fd = hotplug_open_in(cgroup, &attr, tid, area->cpu, -1);
	}
	if (probe.fd < 0)
		return errno == ESRCH || errno == ENODEV;
	kernel_control(probe.fd, PERF_EVENT_IOC_ID, (uintptr_t)&probe.id);
	map_put(&probes->events, probe.id, must_copy(&probe, 1, sizeof(probe)));
	return kernel_control(probe.fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)area->fd) &&
	       (!filter ||
		kernel_control(probe.fd, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)filter)) &&
	       kernel_control(probe.fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* Half of the descriptors are left for the trace and the snapshots. */
static bool has_room(const struct probes *probes, size_t threads)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return probes->events.count + threads * probes->area_count <=
	       min_u64(MAX_EVENTS, limit.rlim_cur / 2);
}

static bool is_probed(const struct probes *probes, const struct probe_area *area,
		      enum probe_role role)
{
	return area->fd >= 0 &&
	       (role != ROLE_MARK || !probes->mark_cpus || cpus_has(probes->mark_cpus, area->cpu));
}

bool probes_add(struct probes *probes, union event_attr attr, const char *filter,
		const struct ids *tids, struct probe probe)
{
	if (tids && !has_room(probes, tids->count)) {
		errno = EMFILE;
		return false;
	}
	probe.per_task = tids != NULL;
	probe_set_attributes(&attr.attr, probe.role);
	if (probe.role != ROLE_KERNEL)
		set_reading_attributes(&attr.attr, &probe);
	else if (probe.kernel.event == KERNEL_SYSCALL_COUNT)
		attr.attr.sample_period = SYSCALLS_PER_COUNT;
	attr.attr.disabled = 1;
	for (size_t i = 0; i < (tids ? tids->count : 1); i++)
		for (size_t k = 0; k < probes->area_count; k++)
			if (is_probed(probes, &probes->areas[k], probe.role) &&
			    !open_probe(probes, attr, filter, tids ? tids->ids[i] : -1,
					&probes->areas[k], probe))
				return false;
	return true;
}

void probes_enable(struct probes *probes, uint32_t trigger, bool enabled)
{
	const struct probe *probe;

	for (size_t at = 0; (probe = map_next(&probes->events, &at));)
		if (probe->trigger == trigger && probe->fd >= 0)
			kernel_control(probe->fd,
				       enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void probes_remove(struct probes *probes, uint32_t trigger)
{
	struct probe *probe;

	for (size_t at = 0; (probe = map_next(&probes->events, &at));)
		if (probe->trigger == trigger)
			probe_close(probe);
	probes->has_closed = true;
}

void probes_close_ended(struct probes *probes)
{
	struct probe *probe;

	/* The kernel reports POLLHUP once every inherited copy has gone too (is_event_hup()). */
	for (size_t at = 0; (probe = map_next(&probes->events, &at));) {
		struct pollfd fd = { .fd = probe->fd };

		if (probe->per_task && poll(&fd, 1, 0) > 0 && (fd.revents & POLLHUP))
			probe_close(probe);
		probes->has_closed |= probe->fd < 0;
	}
}

static bool keep_if_open(void *context, void *value)
{
	struct probe *probe = value;

	(void)context;
	if (probe->fd >= 0)
		return true;
	free(probe);
	return false;
}

/*
 * A thread that started while probes were being opened can have one twice: inherited, and its own.
 * Both then report the same trap.
 */
static bool is_duplicate(const struct probe *probe, const struct sample_id *id,
			 const struct probe *last, const struct sample_id *last_id)
{
	return last && probe != last && probe->per_task && probe->trigger == last->trigger &&
	       probe->role == last->role && probe->place.address == last->place.address &&
	       id->tid == last_id->tid && id->time - last_id->time < SAME_TRAP_NS;
}

static void read_frame(const struct probe *probe, const struct sample *sample, struct hit *hit)
{
	struct call_convention convention = cpu_call_convention();
	const struct probe_reading *reading = &probe->reading;
	struct cursor stack = cursor_over(sample->stack, sample->stack_size);
	uint64_t recorded = recorded_registers(probe), link = cpu_link_register();

	hit->pairing = reading->pairing;
	hit->goroutine = sample_register(sample, recorded, reading->goroutine_register);
	hit->string_number = reading->string_number;
	hit->arguments = arguments_read(&reading->arguments, sample, recorded);
	hit->stack = sample_register(sample, recorded, convention.registers & ~link);
	hit->return_address =
		ADDRESS_MASK & (convention.pushes_return ? cursor_u64(&stack)
							 : sample_register(sample, recorded, link));
	if (hit->role != ROLE_RETURN)
		return;
	hit->return_address = 0;
	hit->stack -= convention.pushes_return ? sizeof(uint64_t) : 0;
}

/*
 * Returns false if RECORD is not from a probe of ROLE_KERNEL, whose records have their own layout.
 */
static bool read_kernel_hit(struct probes *probes, const struct record *record, uint64_t *last_ns)
{
	const struct probe *probe;
	struct kernel_hit kernel = { 0 };
	struct sample_id id;

	if (!record_sample_id(record, SAMPLE_ID_FIELDS, &id))
		return false;
	probe = map_get(&probes->events, id.id);
	if (!probe || probe->role != ROLE_KERNEL ||
	    !kernel_hit_read(record, probe->kernel, &kernel))
		return false;
	*last_ns = id.time;
	kernel.cpu = id.cpu;
	*ARRAY_ADD(probes->hits, probes->hit_count) = (struct hit){ .time_ns = id.time,
								    .trigger = probe->trigger,
								    .role = ROLE_KERNEL,
								    .pid = id.pid,
								    .tid = id.tid,
								    .per_task = probe->per_task,
								    .kernel = kernel };
	return true;
}

/* Returns the time of the area's last record. */
static uint64_t read_hits(struct probes *probes)
{
	struct perf_event_attr attr = { 0 };
	const struct probe *last = NULL;
	struct sample_id last_id = { 0 };
	uint64_t last_ns = 0;
	struct record record;
	struct sample sample;

	set_common_attributes(&attr);
	FOR_EACH_RECORD (record, &probes->drained) {
		const struct probe *probe;
		struct hit *hit;

		probes->lost += record_lost_count(&record);
		if (read_kernel_hit(probes, &record, &last_ns) ||
		    record.type != PERF_RECORD_SAMPLE ||
		    !record_sample_id(&record, SAMPLE_ID_FIELDS, &sample.sample_id))
			continue;
		last_ns = sample.sample_id.time;
		probe = map_get(&probes->events, sample.sample_id.id);
		if (!probe || is_duplicate(probe, &sample.sample_id, last, &last_id))
			continue;
		attr.sample_regs_user = recorded_registers(probe);
		if (!record_read_sample(&record, &attr, &sample))
			continue;
		last = probe;
		last_id = sample.sample_id;
		hit = ARRAY_ADD(probes->hits, probes->hit_count);
		*hit = (struct hit){ last_ns,
				     probe->trigger,
				     probe->role,
				     .pid = sample.sample_id.pid,
				     .tid = sample.sample_id.tid,
				     .per_task = probe->per_task };
		read_frame(probe, &sample, hit);
	}
	return last_ns;
}

/*
 * The kernel reports a loss only with the area's next record (__perf_output_begin()), which may be
 * too late. So a nearly full area is treated as a loss.
 */
static void drain_area(struct probes *probes, const struct event_pages *pages)
{
	uint64_t last_ns;
	bool was_full;

	probes->drained.size = 0;
	was_full = pages_drain(pages, &probes->drained) < MAX_HIT_SIZE;
	last_ns = read_hits(probes);
	if (was_full)
		*ARRAY_ADD(probes->hits, probes->hit_count) = (struct hit){
			.time_ns = last_ns, .role = ROLE_LOST, .lost_until_ns = clock_monotonic_ns()
		};
}

static int by_time(const void *a, const void *b)
{
	const struct hit *first = a, *second = b;

	return first->time_ns != second->time_ns ? compare_u64(first->time_ns, second->time_ns)
						 : compare_u64(first->role, second->role);
}

/*
 * Hits newer than the start of this call are held back, because an earlier hit of the same thread
 * may have reached an area just after that was drained.
 */
const struct hit *probes_drain(struct probes *probes, size_t *count, bool *more)
{
	uint64_t start_ns = clock_monotonic_ns();

	probes->hit_count -= probes->returned;
	if (probes->hit_count)
		memmove(probes->hits, probes->hits + probes->returned,
			probes->hit_count * sizeof(*probes->hits));
	for (size_t i = 0; i < probes->area_count; i++)
		if (probes->areas[i].fd >= 0)
			drain_area(probes, &probes->areas[i].pages);
	if (probes->has_closed)
		map_retain(&probes->events, keep_if_open, NULL);
	probes->has_closed = false;
	if (probes->hit_count)
		qsort(probes->hits, probes->hit_count, sizeof(*probes->hits), by_time);
	for (probes->returned = 0; probes->returned < probes->hit_count &&
				   probes->hits[probes->returned].time_ns < start_ns;)
		probes->returned++;
	*count = probes->returned;
	*more = false;
	for (size_t i = probes->returned; i < probes->hit_count; i++)
		*more |= probes->hits[i].role != ROLE_KERNEL;
	return probes->hits;
}
