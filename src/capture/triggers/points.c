#include "capture/triggers/points.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "symbols/go_table.h"

static struct probe_point *add_point(struct points *points, const struct program *program,
				     uint64_t address, enum probe_role role,
				     struct probe_reading reading)
{
	struct probe_point *point = &points->list[points->count++];

	*point = (struct probe_point){ .role = role, .reading = reading };
	program_offset(program, address, &point->offset);
	return point;
}

/* Adds a function's entry, or a USDT probe. The end of a span needs no arguments. */
static struct probe_point *add_own_point(const struct sites *sites, struct points *points,
					 const struct program *program, uint64_t address,
					 struct probe_reading reading)
{
	if (sites->spec->kind == TRIGGER_BETWEEN)
		reading.pairing = PAIR_BY_THREAD;
	if (sites->role == ROLE_EXIT)
		reading.arguments = (struct argument_places){ 0 };
	else
		reading.string_number = sites->context->string_number;
	return add_point(points, program, address, sites->role, reading);
}

static void add_exits(struct points *points, const struct program *program,
		      const struct exits *exits, struct probe_reading reading)
{
	for (size_t i = 0; i < exits->count; i++)
		add_point(points, program, exits->addresses[i], ROLE_EXIT, reading);
	if (exits->restart)
		add_point(points, program, exits->restart, ROLE_RESTART, reading);
}

static bool refuse_timing(const struct sites *sites, struct error *err)
{
	error_prefix(err, "%s cannot be timed", sites->spec->name);
	return fail_remedy(err, "time its caller");
}

static bool add_exit_points(struct sites *sites, const struct program *program,
			    const struct symbol *function, struct points *points, struct error *err)
{
	const struct site_context *context = sites->context;
	const struct probe_reading reading = { .pairing = PAIR_BY_STACK };
	struct exits exits;
	bool found = exits_find(program, function, &exits, err);

	/*
	 * The kernel can neither single-step nor simulate retaa and retab
	 * (arm_probe_decode_insn()).
	 */
	if (found && !(exits.authenticated && context->uprobes)) {
		add_exits(points, program, &exits, reading);
	} else if (exits.entry_ambiguous) {
		return refuse_timing(sites, err);
	} else if (context->return_probes && context->uprobes) {
		sites->method = "return probe";
		add_point(points, program, function->address, ROLE_RETURN, reading);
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

static bool check_instruction(const struct sites *sites, const struct program *program,
			      uint64_t address, struct error *err)
{
	if (!sites->context->uprobes || !is_mistaken_for_branch(program, address))
		return true;
	error_set(err, "%s starts with a vector instruction that a uprobe can skip",
		  sites->spec->name);
	return fail_remedy(err, "use call: with --probe breakpoint, or use its caller");
}

static bool times_calls(const struct sites *sites)
{
	return sites->role == ROLE_ENTRY && sites->spec->kind != TRIGGER_BETWEEN;
}

static bool can_follow_goroutines(const struct sites *sites, enum go_abi abi, struct error *err)
{
	if (abi != GO_ABI_REGISTERS) {
		error_set(err, "%s cannot be timed, because it was built before Go 1.18",
			  sites->spec->name);
		return fail_remedy(err, "build it with a newer Go, or use call:");
	}
	/* An exit and a later entry on other threads would make two calls look like one. */
	if (sites->context->members->target->tid_count) {
		error_set(err, "%s cannot be timed with -t, because goroutines change threads",
			  sites->spec->name);
		return fail_remedy(err, "give -p PID");
	}
	return true;
}

/* Never use a return probe here: Go's runtime aborts when it finds the changed return address. */
static bool add_go_points(struct sites *sites, const struct program *program,
			  const struct symbol *function, enum go_abi abi, struct points *points,
			  struct error *err)
{
	struct probe_reading reading = { .pairing = PAIR_BY_STACK };
	uint64_t address = function->address;
	struct exits exits;
	bool found;

	sites->in_go = true;
	if (sites->role != ROLE_MARK && !can_follow_goroutines(sites, abi, err))
		return false;
	found = exits_find(program, function, &exits, err);
	if (abi == GO_ABI_REGISTERS)
		reading.goroutine_register = goroutine_register(program->machine);
	if (times_calls(sites)) {
		if (!found)
			return refuse_timing(sites, err);
		/* A leaf's stack stays in place, and one in assembly may reuse the register. */
		reading.pairing = exits.has_calls ? PAIR_BY_GO_FRAME : PAIR_BY_STACK;
		add_exits(points, program, &exits, reading);
	} else if (exits.body) {
		/* The entry can be passed several times in one call, but the body only once. */
		address = exits.body;
	}
	if (abi == GO_ABI_REGISTERS)
		reading.arguments = arguments_of_function(program->machine, ARGUMENTS_GO);
	add_own_point(sites, points, program, address, reading);
	return check_instruction(sites, program, address, err);
}

bool points_of_function(struct sites *sites, const struct program *program,
			const struct symbol *function, struct points *points, struct error *err)
{
	enum go_abi abi = go_table_abi(program->file.elf, function->address);

	points->count = 0;
	if (abi != GO_ABI_NONE)
		return add_go_points(sites, program, function, abi, points, err);
	if (!check_instruction(sites, program, function->address, err) ||
	    (times_calls(sites) && !add_exit_points(sites, program, function, points, err)))
		return false;
	add_own_point(sites, points, program, function->address,
		      (struct probe_reading){
			      .arguments = arguments_of_function(program->machine, ARGUMENTS_C) });
	return true;
}

/* <sys/sdt.h> writes a nop. Other headers may write x86's five-byte form. */
static bool is_nop(const struct program *program, uint64_t address)
{
	uint8_t code[5] = { 0 };

	program_read(program, address, code, sizeof(code));
	if (program->machine == EM_AARCH64)
		return memcmp(code, "\x1f\x20\x03\xd5", 4) == 0;
	return code[0] == 0x90 || memcmp(code, "\x0f\x1f\x44\x00\x00", 5) == 0;
}

bool points_of_usdt(struct sites *sites, const struct program *program,
		    const struct usdt_probe *probe, struct points *points, struct error *err)
{
	struct probe_reading reading = { .arguments = arguments_of_usdt(program->machine,
									probe->arguments) };
	struct probe_point *point;

	points->count = 0;
	point = add_own_point(sites, points, program, probe->address, reading);
	if (is_nop(program, probe->address) &&
	    (!probe->semaphore || program_offset(program, probe->semaphore, &point->semaphore)))
		return true;
	error_set(err,
		  "the note of %s, for address 0x%" PRIx64 ", does not match the file's contents",
		  sites->spec->name, probe->address);
	return fail_remedy(err, "use a build that was not rewritten after linking");
}
