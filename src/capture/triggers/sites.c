#include "capture/triggers/sites.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "arch/pmu.h"
#include "capture/system/kernel.h"
#include "capture/triggers/exits.h"

enum {
	MAX_FUNCTIONS = 32, /* with one name: overloads, clones and copies in several files */
};

static union event_attr uprobe_at(const char *path, uint64_t offset, bool on_return)
{
	union event_attr attr = { .attr = { .config1 = (uintptr_t)path, .config2 = offset } };
	struct pmu pmu = { .type = UINT32_MAX };

	pmu_find(&pmu, kernel_pmu_folder(), "uprobe");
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
	union event_attr attr = uprobe_at(NULL, 0, false);
	int fd;

	attr.attr.size = PERF_ATTR_SIZE_VER6;
	fd = kernel_open(&attr, -1, 0, -1);
	if (fd < 0)
		return errno == EINVAL;
	close(fd);
	return true;
}

/* auxtop calls libc so often while reading symbols that its hits would crowd out the target's. */
#define NOT_OUR_THREADS "!(comm ~ \"auxtop*\")"

/*
 * The uprobe is system-wide, because a per-thread one would miss threads created later, and an
 * inherited one makes fork fail.
 */
static bool add_uprobe(const struct sites *sites, const struct mapped_program *mapped,
		       uint64_t offset, enum probe_role role)
{
	char path[64];

	text_format(path, sizeof(path), "/proc/self/fd/%d", mapped->program->file.fd);
	return probes_add(sites->context->probes, uprobe_at(path, offset, role == ROLE_RETURN),
			  NOT_OUR_THREADS, NULL, sites->trigger, role);
}

static bool add_breakpoint(const struct sites *sites, const struct mapped_program *mapped,
			   uint64_t offset, enum probe_role role)
{
	const struct mapping_record *mapping = mapped->mapping;
	union event_attr attr = {
		.attr = { .type = PERF_TYPE_BREAKPOINT,
			  .bp_type = HW_BREAKPOINT_X,
			  .bp_addr = mapping->start + offset - mapping->offset,
			  .bp_len = mapped->program->machine == EM_AARCH64 ? 4 : sizeof(long),
			  .exclude_kernel = 1,
			  .exclude_hv = 1,
			  .inherit = 1,
			  .remove_on_exec = 1 }
	};
	struct ids tids = proc_threads(mapping->pid);
	bool added = probes_add(sites->context->probes, attr, NULL, &tids, sites->trigger, role);
	int errnum = errno;

	ids_free(&tids);
	errno = errnum;
	return added;
}

static bool add_probe(const struct sites *sites, const struct mapped_program *mapped,
		      uint64_t address, enum probe_role role, struct error *err)
{
	bool uprobes = sites->context->uprobes;
	uint64_t offset = 0;

	program_offset(mapped->program, address, &offset);
	if ((uprobes ? add_uprobe : add_breakpoint)(sites, mapped, offset, role))
		return true;
	if (!uprobes && errno == ENOSPC)
		error_set(err, "no hardware breakpoints are left; without root, "
			       "each function entry and exit needs one");
	else
		error_set_errno(err, errno, "cannot place a %s on %s",
				uprobes ? "uprobe" : "breakpoint", sites->spec->name);
	return fail_remedy(
		err, uprobes ? "try its caller: some instructions and file systems cannot be probed"
			     : "run with sudo, which allows uprobes");
}

/* The exit probes are placed first, so that no entry is recorded without its exit. */
static bool time_function(struct sites *sites, const struct mapped_program *mapped,
			  const struct symbol *function, struct error *err)
{
	const struct site_context *context = sites->context;
	struct exits exits;
	bool found = exits_find(mapped->program, function, &exits, err);

	/*
	 * The kernel can neither single-step nor simulate retaa and retab
	 * (arm_probe_decode_insn()).
	 */
	if (found && !(exits.authenticated && context->uprobes)) {
		for (size_t i = 0; i < exits.count; i++)
			if (!add_probe(sites, mapped, exits.addresses[i], ROLE_EXIT, err))
				return false;
	} else if (exits.entry_ambiguous) {
		error_prefix(err, "%s cannot be timed", sites->spec->name);
		return fail_remedy(err, "time its caller");
	} else if (context->return_probes && context->uprobes) {
		sites->method = "return probe";
		if (!add_probe(sites, mapped, function->address, ROLE_RETURN, err))
			return false;
	} else if (found) {
		error_set(err,
			  "%s returns through retaa or retab, on which the kernel cannot put a "
			  "uprobe",
			  sites->spec->name);
		return fail_remedy(
			err, "give --return-probes, which can crash a program that switches stacks "
			     "or throws through it; or build it with -march=armv8.2-a or older");
	} else {
		error_prefix(err, "the exits of %s cannot be found", sites->spec->name);
		return fail_remedy(err,
				   "time its caller; or, as root, give --return-probes, which can "
				   "crash a program that switches stacks or throws through it");
	}
	return add_probe(sites, mapped, function->address, ROLE_ENTRY, err);
}

bool sites_add_function(struct sites *sites, const struct mapped_program *mapped,
			const struct symbol *function, struct error *err)
{
	if (sites->count++ == MAX_FUNCTIONS && sites->context->uprobes) {
		error_set(err, "more than %d functions are named %s", MAX_FUNCTIONS,
			  sites->spec->name);
		return fail_remedy(err, "add its parameters, or @OBJECT");
	}
	if (!sites->method)
		sites->method = sites->context->uprobes ? "uprobe" : "breakpoint";
	return sites->spec->kind == TRIGGER_SLOW
		       ? time_function(sites, mapped, function, err)
		       : add_probe(sites, mapped, function->address, ROLE_MARK, err);
}

void sites_reset(struct sites *sites)
{
	map_free(&sites->seen, NULL);
	*sites = (struct sites){ sites->context, sites->spec, sites->trigger, .count = 0 };
}
