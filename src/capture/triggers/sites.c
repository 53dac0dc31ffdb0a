#include "capture/triggers/sites.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "arch/pmu.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/system/kernel.h"
#include "capture/triggers/points.h"

enum {
	MAX_FUNCTIONS = 32, /* with one name: overloads, clones and copies in several files */
	MAX_USDT_LOCATIONS = 64,
};

static struct pmu uprobe_pmu(void)
{
	struct pmu pmu = { .type = UINT32_MAX };

	pmu_find(&pmu, kernel_pmu_folder(), "uprobe");
	return pmu;
}

/*
 * The kernel raises the semaphore in each process while the uprobe exists (update_ref_ctr()), so
 * it is lowered even if auxtop is killed. Linux 4.20 added this.
 */
static struct field semaphore_field(void)
{
	struct pmu pmu = uprobe_pmu();

	return pmu_field(&pmu, "ref_ctr_offset");
}

union event_attr sites_uprobe_at(const char *path, uint64_t offset, bool on_return)
{
	union event_attr attr = { .attr = { .config1 = (uintptr_t)path, .config2 = offset } };
	struct pmu pmu = uprobe_pmu();

	attr.attr.type = pmu.type;
	field_set(&attr, pmu_field(&pmu, "retprobe"), on_return);
	return attr;
}

bool sites_can_use_uprobes(void)
{
	/*
	 * perf_uprobe_event_init() checks the privilege before the path. With no path, EINVAL
	 * therefore means that uprobes are allowed, and nothing is installed.
	 */
	union event_attr attr = sites_uprobe_at(NULL, 0, false);
	int fd;

	attr.attr.size = PERF_ATTR_SIZE_VER6;
	fd = kernel_open(&attr, -1, 0, -1);
	if (fd < 0)
		return errno == EINVAL;
	close(fd);
	return true;
}

/*
 * The uprobe is system-wide, because a per-thread one would miss threads created later, and an
 * inherited one makes fork fail.
 */
static bool open_uprobes(const struct sites *sites, const struct uprobe_site *site,
			 struct error *err)
{
	char path[64];

	text_format(path, sizeof(path), "/proc/self/fd/%d", site->fd);
	for (const struct probe_point *point = site->points; point < site->points + site->count;
	     point++) {
		union event_attr attr =
			sites_uprobe_at(path, point->offset, point->role == ROLE_RETURN);

		if (point->semaphore)
			field_set(&attr, semaphore_field(), point->semaphore);
		if (probes_add(sites->context->probes, attr, NOT_OUR_THREADS, NULL,
			       (struct probe){ sites->trigger, point->role,
					       .reading = point->reading }))
			continue;
		error_set_errno(err, errno, "cannot place a uprobe on %s", sites->spec->name);
		return fail_remedy(
			err, "try its caller: some instructions and file systems cannot be probed");
	}
	return true;
}

static bool add_uprobes(struct sites *sites, const struct mapped_program *mapped,
			const struct probe_point *points, size_t count, struct error *err)
{
	struct uprobe_site *site = ARRAY_ADD(sites->uprobes, sites->uprobe_count);

	*site = (struct uprobe_site){ fcntl(mapped->program->file.fd, F_DUPFD_CLOEXEC, 0),
				      must_copy(points, count, sizeof(*points)), count };
	return open_uprobes(sites, site, err);
}

bool sites_reopen_uprobes(const struct sites *sites, struct error *err)
{
	for (; sites; sites = sites->end)
		for (size_t i = 0; i < sites->uprobe_count; i++)
			if (!open_uprobes(sites, &sites->uprobes[i], err))
				return false;
	return true;
}

static bool add_breakpoints(struct sites *sites, const struct mapped_program *mapped,
			    const struct probe_point *points, size_t count, struct error *err)
{
	struct breakpoint_request request = { sites->trigger, mapped->mapping, points, count,
					      .length = mapped->program->machine == EM_AARCH64
								? 4
								: sizeof(long) };

	if (breakpoints_add(sites->context->probes, sites->context->members, &request, err))
		return true;
	sites->needs_uprobes = true;
	return fail_remedy(err,
			   "remove a trigger or detach a debugger that holds breakpoints, or %s",
			   sites_can_use_uprobes() ? "give --probe uprobe"
						   : "run with sudo, which allows uprobes");
}

static bool add_points(struct sites *sites, const struct mapped_program *mapped,
		       const struct points *points, struct error *err)
{
	if (!sites->method)
		sites->method = sites->context->uprobes ? "uprobe" : METHOD_BREAKPOINT;
	return (sites->context->uprobes ? add_uprobes : add_breakpoints)(
		sites, mapped, points->list, points->count, err);
}

bool sites_add_function(struct sites *sites, const struct mapped_program *mapped,
			const struct symbol *function, struct error *err)
{
	struct points points;

	if (sites->count++ == MAX_FUNCTIONS && sites->context->uprobes) {
		error_set(err, "more than %d functions are named %s", MAX_FUNCTIONS,
			  sites->spec->name);
		return fail_remedy(err, "add its parameters, or @OBJECT");
	}
	return points_of_function(sites, mapped->program, function, &points, err) &&
	       add_points(sites, mapped, &points, err);
}

/* A semaphore that auxtop raised itself would stay raised if auxtop were killed. */
static bool check_semaphore(struct sites *sites, uint64_t offset, struct error *err)
{
	if (!sites->context->uprobes) {
		sites->needs_uprobes = true;
		error_set(err, "%s has a semaphore, which only a uprobe can set",
			  sites->spec->name);
		return fail_remedy(err, "%s",
				   sites_can_use_uprobes() ? "leave out --probe breakpoint"
							   : "uprobes need root, so run with sudo");
	}
	if (offset <= field_largest(semaphore_field()))
		return true;
	error_set(err, "this kernel cannot set the semaphore of %s", sites->spec->name);
	return fail_remedy(err, "use Linux 4.20 or later");
}

bool sites_add_usdt(struct sites *sites, const struct mapped_program *mapped,
		    const struct usdt_probe *probe, struct error *err)
{
	struct points points;

	if (sites->count++ == MAX_USDT_LOCATIONS && sites->context->uprobes) {
		error_set(err, "%s is in more than %d places", sites->spec->name,
			  MAX_USDT_LOCATIONS);
		return fail_remedy(err, "add @OBJECT, or choose another probe");
	}
	return points_of_usdt(sites, mapped->program, probe, &points, err) &&
	       (!probe->semaphore || check_semaphore(sites, points.list[0].semaphore, err)) &&
	       add_points(sites, mapped, &points, err);
}

void sites_reset(struct sites *sites)
{
	for (; sites; sites = sites->end) {
		for (size_t i = 0; i < sites->uprobe_count; i++) {
			file_close(&sites->uprobes[i].fd);
			free(sites->uprobes[i].points);
		}
		free(sites->uprobes);
		map_free(&sites->seen, NULL);
		found_reset(&sites->found);
		*sites = (struct sites){ sites->context, sites->spec, sites->trigger,
					 sites->role,    sites->end,  .found = sites->found };
	}
}
