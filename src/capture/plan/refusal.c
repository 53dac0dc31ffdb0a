/* The messages for each way that opening or mapping an event can fail. */
#include "capture/plan/refusal.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/resource.h>

#include "arch/cpu.h"
#include "arch/source.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/system/holders.h"
#include "capture/system/proc.h"

static bool refuse_by_filter(const struct privileges *privileges, struct error *err)
{
	error_set(err, "%s blocks perf_event_open",
		  privileges->filtered ? "a seccomp filter (usual in containers)"
				       : "a container or a security module");
	return fail_remedy(err, "start the container with --cap-add PERFMON (or SYS_ADMIN) and a "
				"profile that allows the call, or run auxtop on the host with -p");
}

bool refusal_of_privileges(const struct privileges *privileges, enum need need, struct error *err)
{
	static const char *const actions[] = { "record anything", "record the kernel",
					       "trace whole CPUs", "trace a cgroup" };
	int errnum = privileges->own_tasks ? privileges->own_tasks
		     : need == NEED_KERNEL ? privileges->kernel
					   : privileges->whole_cpus;
	int level = need == NEED_CGROUP ? 0 : 2 - (int)need;

	if (errnum == ENOSYS && !privileges->filtered) {
		error_set(err, "this kernel has no perf events");
		return fail_remedy(err, "use one built with CONFIG_PERF_EVENTS");
	}
	if (errnum != EACCES && errnum != EPERM && errnum != ENOSYS)
		return fail_errno(err, errnum, "the kernel refuses even a basic perf event");
	if (errnum != EACCES || privileges->paranoid <= level)
		return refuse_by_filter(privileges, err);
	error_set(err, "kernel.perf_event_paranoid is %d, so this user may not %s",
		  privileges->paranoid, actions[privileges->own_tasks ? NEED_OWN_TASKS : need]);
	if (privileges->paranoid > 2 && privileges->own_tasks)
		text_append(err->cause, sizeof(err->cause),
			    " (%s level needs CAP_SYS_ADMIN; CAP_PERFMON is not enough)",
			    privileges->paranoid == 3 ? "Debian's" : "Ubuntu's");
	error_set_remedy(err, "%s, or: sudo sysctl kernel.perf_event_paranoid=%d",
			 privileges->capable ? "run as root on the host, outside the user namespace"
					     : "run with sudo",
			 level);
	if (!privileges->own_tasks)
		text_append(
			err->remedy, sizeof(err->remedy), "%s",
			need == NEED_KERNEL
				? "; or record user space only, with the modifier 'u'"
				: "; or trace your own program: auxtop -- CMD, or auxtop -p PID");
	err->errnum = errnum;
	return false;
}

static void explain_old_kernel(const struct attempt *attempt, struct error *err)
{
	static const struct {
		size_t offset;
		const char *feature;
		const char *release;
	} additions[] = {
		{ offsetof(struct perf_event_attr, aux_watermark), "trace hardware", "4.1" },
		{ offsetof(struct perf_event_attr, aux_sample_size), "AUX sampling", "5.5" },
		{ 8 * (size_t)ATTR_CONFIG3_WORD, "terms in config3", "6.3" },
		{ 8 * (size_t)ATTR_CONFIG4_WORD, "terms in config4", "6.19" },
	};

	error_set(err, "this kernel is too old for %s", attempt->event->name);
	for (size_t i = 0; i < COUNT_OF(additions); i++) {
		if (additions[i].offset >= attempt->known_size &&
		    attempt->event->attr.words[additions[i].offset / 8]) {
			error_set(err, "this kernel is too old for %s (needs %s)",
				  additions[i].feature, additions[i].release);
			break;
		}
	}
	error_set_remedy(err, "%s, or boot a newer kernel",
			 attempt->event->attr.attr.aux_sample_size ? "use snapshot or full mode"
								   : "leave that feature out");
}

static void explain_busy(const struct event *event, struct error *err)
{
	char holders[256];

	holders_describe(event->source != NULL, holders, sizeof(holders));
	error_set(err, "%s is in use by %s", event->pmu.name[0] ? event->pmu.name : event->name,
		  holders[0] ? holders : "another program");
	error_set_remedy(err, "end that recording first: the hardware supports only one at a time");
}

static void explain_forbidden(const struct attempt *attempt, const struct privileges *privileges,
			      struct error *err)
{
	if (attempt->tid > 0 && !privileges->capable && !proc_is_ours(attempt->tid)) {
		error_set(err,
			  "this user may not trace thread %d: it belongs to another user, or is "
			  "protected",
			  attempt->tid);
		error_set_remedy(err, "run with sudo");
	} else {
		error_set(err, "the kernel does not let this user open %s", attempt->event->name);
		error_set_remedy(err,
				 "run with sudo; if you are root, look for a security module or "
				 "kernel lockdown in the kernel log");
	}
}

static void explain_unsupported(const struct attempt *attempt, struct error *err)
{
	const struct event *event = attempt->event;
	const struct perf_event_attr *attr = &event->attr.attr;
	bool is_counter = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
			  attr->type == PERF_TYPE_RAW;

	if (is_counter && attempt->errnum != EINVAL) {
		error_set(err, "this machine cannot sample %s%s", event->name,
			  cpu_has_flag("hypervisor") ? ": its hypervisor offers no such counter"
						     : "");
		error_set_remedy(err, "%ssample cpu-clock instead",
				 attr->precise_ip ? "leave the modifier 'p' out, or " : "");
	} else if (attr->aux_sample_size) {
		error_set(err, "the kernel cannot attach trace to samples of %s", event->name);
		error_set_remedy(err, "sample another event, such as cycles or cpu-clock");
	} else if (attempt->in_cgroup) {
		error_set(err, "the kernel does not accept %s for a cgroup", event->name);
		error_set_remedy(err, "check its terms and modifiers against 'auxtop doctor'; some "
				      "PMUs only trace whole CPUs (-a)");
	} else {
		error_set(err, "the kernel does not accept %s%s", event->name,
			  attempt->tid >= 0 ? " for a thread" : " for a whole CPU");
		error_set_remedy(err, "check its terms and modifiers against 'auxtop doctor'%s",
				 attempt->tid >= 0 ? "; some PMUs only trace whole CPUs (-a)" : "");
	}
}

static void explain_descriptors(struct error *err)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	error_set(err, "the limit of %lu open files is too low for each thread on each CPU",
		  (unsigned long)limit.rlim_cur);
	error_set_remedy(err, "raise the hard limit (ulimit -Hn), or trace whole CPUs with -a");
}

static bool source_explains(const struct attempt *attempt, bool mapping, struct error *err)
{
	const struct source *source = attempt->event->source;

	return source && source->explain &&
	       source->explain(attempt->event, attempt->errnum, mapping, err);
}

static void explain_open(const struct attempt *attempt, const struct privileges *privileges,
			 struct error *err)
{
	switch (attempt->errnum) {
	case E2BIG:
		explain_old_kernel(attempt, err);
		break;
	case EBUSY:
		explain_busy(attempt->event, err);
		break;
	case EACCES:
	case EPERM:
		explain_forbidden(attempt, privileges, err);
		break;
	case ENOENT:
	case ENODEV:
	case EINVAL:
	case EOPNOTSUPP:
		explain_unsupported(attempt, err);
		break;
	case EMFILE:
		explain_descriptors(err);
		break;
	case ESRCH:
		error_set(err, "there is no process or thread %d", attempt->tid);
		error_set_remedy(err, "check the number with ps");
		break;
	case ENOSPC:
		error_set(err, "the hardware has no free slot for %s", attempt->event->name);
		error_set_remedy(err, "ask for fewer events, or end other debuggers and profilers");
		break;
	default:
		error_set_errno(err, attempt->errnum, "cannot open %s", attempt->event->name);
		error_set_remedy(err, "see the kernel log, and 'auxtop doctor'");
	}
}

bool refusal_of_open(const struct attempt *attempt, const struct privileges *privileges,
		     struct error *err)
{
	if (!source_explains(attempt, false, err))
		explain_open(attempt, privileges, err);
	err->errnum = attempt->errnum;
	return false;
}

bool refusal_of_map(const struct attempt *attempt, const struct privileges *privileges,
		    uint64_t size, uint64_t fits, struct error *err)
{
	char smaller[64] = "";

	if (fits)
		text_format(smaller, sizeof(smaller), "a buffer of %s would fit; for more, ",
			    format_size(fits).text);
	if (attempt->errnum == EPERM) {
		error_set(err, "buffers of %s exceed this user's limit on locked memory",
			  format_size(size).text);
		if (privileges->locked_limit != UNKNOWN)
			text_append(err->cause, sizeof(err->cause), ", %s in total",
				    format_size(privileges->locked_limit).text);
		error_set_remedy(
			err, "%sraise 'ulimit -l' or kernel.perf_event_mlock_kb, or run with sudo",
			smaller);
	} else if (fits || !source_explains(attempt, true, err)) {
		error_set_errno(err, attempt->errnum, "the kernel refuses a buffer of %s for %s",
				format_size(size).text, attempt->event->name);
		error_set_remedy(
			err, "%s%s", smaller,
			fits ? "free some memory"
			     : "the driver may need a larger one, or another mode: see the "
			       "kernel log");
	}
	err->errnum = attempt->errnum;
	return false;
}
