#include "capture/triggers/sites.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "arch/pmu.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/system/kernel.h"
#include "capture/triggers/exits.h"

enum {
	MAX_FUNCTIONS = 32, /* with one name: overloads, clones and copies in several files */
};

union event_attr sites_uprobe_at(const char *path, uint64_t offset, bool on_return)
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
		if (probes_add(sites->context->probes,
			       sites_uprobe_at(path, point->offset, point->role == ROLE_RETURN),
			       NOT_OUR_THREADS, NULL,
			       (struct probe){ .trigger = sites->trigger, .role = point->role }))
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

/* The probes of one function. */
struct points {
	struct probe_point list[MAX_EXITS + 1];
	size_t count;
};

static void add_point(struct points *points, const struct program *program, uint64_t address,
		      enum probe_role role)
{
	struct probe_point *point = &points->list[points->count++];

	*point = (struct probe_point){ .role = role };
	program_offset(program, address, &point->offset);
}

static bool add_exit_points(struct sites *sites, const struct program *program,
			    const struct symbol *function, struct points *points, struct error *err)
{
	const struct site_context *context = sites->context;
	struct exits exits;
	bool found = exits_find(program, function, &exits, err);

	/*
	 * The kernel can neither single-step nor simulate retaa and retab
	 * (arm_probe_decode_insn()).
	 */
	if (found && !(exits.authenticated && context->uprobes)) {
		for (size_t i = 0; i < exits.count; i++)
			add_point(points, program, exits.addresses[i], ROLE_EXIT);
	} else if (exits.entry_ambiguous) {
		error_prefix(err, "%s cannot be timed", sites->spec->name);
		return fail_remedy(err, "time its caller");
	} else if (context->return_probes && context->uprobes) {
		sites->method = "return probe";
		add_point(points, program, function->address, ROLE_RETURN);
	} else if (found) {
		error_set(err,
			  "%s returns through retaa or retab, on which the kernel cannot put a "
			  "uprobe",
			  sites->spec->name);
		return fail_remedy(
			err, "give --return-probes, which can crash a program that switches stacks "
			     "or throws through it; or build it with -march=armv8.2-a or older");
	} else {
		sites->needs_uprobes = context->return_probes;
		error_prefix(err, "the exits of %s cannot be found", sites->spec->name);
		return fail_remedy(err,
				   "time its caller; or, as root, give --return-probes, which uses "
				   "uprobes and can crash a program that switches stacks or throws "
				   "through it");
	}
	return true;
}

/*
 * Linux 6.12 overlooks a VEX or EVEX prefix when it decides to emulate a jump, call or nop
 * (branch_setup_xol_ops()). It then skips the vector instruction, and the program computes wrong
 * results. glibc's memset for AVX-512 starts with such an instruction.
 */
static bool is_mistaken_for_branch(const struct program *program, uint64_t address)
{
	uint8_t code[5] = { 0 }, opcode;

	program_read(program, address, code, sizeof(code));
	if (program->machine != EM_X86_64 ||
	    (code[0] != 0xc5 && code[0] != 0xc4 && code[0] != 0x62))
		return false;
	opcode = code[code[0] == 0xc5 ? 2 : code[0] == 0xc4 ? 3 : 4];
	return (opcode & 0xf0) == 0x70 || opcode == 0x90 || opcode == 0xe8 || opcode == 0xe9 ||
	       opcode == 0xeb;
}

bool sites_add_function(struct sites *sites, const struct mapped_program *mapped,
			const struct symbol *function, struct error *err)
{
	bool uprobes = sites->context->uprobes, timed = sites->spec->kind == TRIGGER_SLOW;
	struct points points = { .count = 0 };

	if (sites->count++ == MAX_FUNCTIONS && uprobes) {
		error_set(err, "more than %d functions are named %s", MAX_FUNCTIONS,
			  sites->spec->name);
		return fail_remedy(err, "add its parameters, or @OBJECT");
	}
	if (uprobes && is_mistaken_for_branch(mapped->program, function->address)) {
		error_set(err, "%s starts with a vector instruction that a uprobe can skip",
			  sites->spec->name);
		return fail_remedy(err, "use call: with --probe breakpoint, or use its caller");
	}
	if (!sites->method)
		sites->method = uprobes ? "uprobe" : METHOD_BREAKPOINT;
	/* The exit probes are placed first, so that no entry is recorded without its exit. */
	if (timed && !add_exit_points(sites, mapped->program, function, &points, err))
		return false;
	add_point(&points, mapped->program, function->address, timed ? ROLE_ENTRY : ROLE_MARK);
	return uprobes ? add_uprobes(sites, mapped, points.list, points.count, err)
		       : add_breakpoints(sites, mapped, points.list, points.count, err);
}

void sites_reset(struct sites *sites)
{
	for (size_t i = 0; i < sites->uprobe_count; i++) {
		file_close(&sites->uprobes[i].fd);
		free(sites->uprobes[i].points);
	}
	free(sites->uprobes);
	map_free(&sites->seen, NULL);
	found_reset(&sites->found);
	*sites = (struct sites){ sites->context, sites->spec, sites->trigger,
				 .found = sites->found };
}
