/* Tests exit search and unwinding on the arm64 functions in tests/arm64/code.S. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/triggers/exits.h"
#include "decode/events/events.h"
#include "support/specimen.h"
#include "support/traces.h"
#include "support/unit.h"

/* This fits in the 39-bit address space of Android and the Raspberry Pi. */
#define LOAD_ADDRESS UINT64_C(0x7f80000000)
#define STACK_ADDRESS UINT64_C(0x7fff000000)
#define REGISTER(number) (UINT64_C(1) << (number))

enum {
	FP = 29,
	LR,
	SP,
	PC,
	VG = 46,
	NAMES_SIZE = 128,
};

static char path[PATH_MAX];
static struct program program;

static int open_code(void **state)
{
	struct error err;

	(void)state;
	text_format(path, sizeof(path), "%s/tests/arm64/code.so", getenv("BUILD"));
	return file_exists("%s", path) &&
	       !program_open(&program, open(path, O_RDONLY | O_CLOEXEC), path, &err);
}

static int close_code(void **state)
{
	(void)state;
	if (program.file.elf)
		program_close(&program);
	return 0;
}

static const struct symbol *function_named(const char *name)
{
	size_t i = 0;

	if (!program.file.elf)
		skip_because("needs aarch64-linux-gnu-gcc: make ci-packages");
	while (i < program.symbols.function_count &&
	       strcmp(program.symbols.functions[i].name, name) != 0)
		i++;
	assert_true(i < program.symbols.function_count);
	return &program.symbols.functions[i];
}

static uint64_t instruction(const char *function, uint64_t index)
{
	return function_named(function)->address + 4 * index;
}

static bool find_exits(const char *function, struct exits *exits, struct error *err)
{
#ifndef HAVE_CAPSTONE
	skip_because("this build has no Capstone");
#endif
	return exits_find(&program, function_named(function), exits, err);
}

static void exits_are_found_among_newer_instructions(void **state)
{
	struct exits exits;
	struct error err;

	(void)state;
	assert_true(find_exits("atomics", &exits, &err));
	assert_int_equal(exits.count, 2);
	assert_int_equal(exits.addresses[0], instruction("atomics", 5));
	assert_int_equal(exits.addresses[1], instruction("atomics", 7));
	assert_int_equal(exits.authenticated, 0);

	assert_true(find_exits("consistent_branch", &exits, &err));
	assert_int_equal(exits.count, 3);
	assert_int_equal(exits.addresses[1], instruction("atomics", 5));

	assert_true(find_exits("signed_return", &exits, &err));
	assert_int_equal(exits.count, 2);
	assert_int_equal(exits.addresses[0], instruction("signed_return", 3));
	assert_int_equal(exits.authenticated, instruction("signed_return", 4));
}

static void unresolved_branches_are_errors(void **state)
{
	struct exits exits;
	struct error err;

	(void)state;
	assert_false(find_exits("signed_jump", &exits, &err));
	assert_has(err.cause, "jumps through a pointer");
	assert_false(find_exits("unknown_branch", &exits, &err));
	assert_has(err.cause, "cannot be disassembled");
}

struct sampled {
	uint64_t chain[4]; /* ended by 0 */
	uint64_t mask;     /* of the registers */
	uint64_t registers[VG + 1];
	uint64_t stack[8]; /* left out if there is a chain */
};

static uint64_t loaded(const char *function, uint64_t index)
{
	return LOAD_ADDRESS + instruction(function, index);
}

static struct bytes sample_record(const struct sampled *sampled)
{
	const uint64_t head[] = { 0, sampled->chain[0] ? sampled->chain[0] : sampled->registers[PC],
				  (uint64_t)TRACED_PID << 32 | TRACED_PID, 1, 0 };
	struct bytes out = { 0 };
	size_t start = record_begin(&out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER), length = 0;

	while (sampled->chain[length])
		length++;
	bytes_add(&out, head, sizeof(head));
	bytes_add_u64(&out, 1 + length);
	bytes_add_u64(&out, PERF_CONTEXT_USER);
	bytes_add(&out, sampled->chain, length * sizeof(uint64_t));
	bytes_add_u64(&out, PERF_SAMPLE_REGS_ABI_64);
	for (unsigned number = 0; number <= VG; number++)
		if (sampled->mask & REGISTER(number))
			bytes_add_u64(&out, sampled->registers[number]);
	bytes_add_u64(&out, length ? 0 : sizeof(sampled->stack));
	if (!length) {
		bytes_add(&out, sampled->stack, sizeof(sampled->stack));
		bytes_add_u64(&out, sizeof(sampled->stack));
	}
	record_end(&out, start, 0, NULL);
	return out;
}

static bool name_frames(void *names, const struct traced_event *event, struct error *err)
{
	(void)err;
	for (size_t i = 0; event->kind == TRACED_SAMPLE && i < event->depth; i++)
		text_append(names, NAMES_SIZE, "%s%s", i ? " " : "",
			    event->frames[i].function->name);
	return true;
}

static void assert_stack(const struct sampled *sampled, const char *expected)
{
	const uint32_t mapping[] = {
		TRACED_PID, TRACED_PID, (uint32_t)LOAD_ADDRESS, LOAD_ADDRESS >> 32, 0x1000, 0, 0, 0
	};
	struct bytes record = sample_record(sampled), state = { 0 };
	struct snapshot *snapshot = trace_snapshot(KIND_SAMPLES, record.data, record.size);
	struct walk_result result = { 0 };
	char names[NAMES_SIZE] = "";
	struct decoding *decoding;
	struct error err;

	trace_add_record(&state, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
			 (struct sample_id){ .pid = TRACED_PID, .tid = TRACED_PID }, mapping,
			 COUNT_OF(mapping), path);
	extent_release(&snapshot->state);
	snapshot->state = extent_adopt(state.data, state.size);
	free(snapshot->machine.arch);
	snapshot->machine.arch = must_strdup("aarch64");
	snapshot->events->attr.attr.sample_regs_user = sampled->mask;
	decoding = decoding_open(snapshot, NULL, &err);
	assert_non_null(decoding);
	assert_true(events_walk(decoding, &(struct walk_options){ .filter = EVERYTHING },
				name_frames, names, &result, &err));
	walk_result_free(&result);
	decoding_close(decoding);
	snapshot_free(snapshot);
	bytes_free(&record);
	assert_string_equal(names, expected);
}

static void the_link_register_names_the_caller_of_a_leaf(void **state)
{
	struct sampled sampled = { { loaded("leaf", 0), loaded("outer", 2) },
				   .mask = REGISTER(LR) };

	(void)state;
	sampled.registers[LR] = loaded("middle", 2);
	assert_stack(&sampled, "outer middle leaf");
	sampled.registers[LR] |= UINT64_C(0x5a) << 48;
	assert_stack(&sampled, "outer middle leaf");
	/* Once a function has saved the register, it holds whatever the last call left in it. */
	sampled.chain[0] = loaded("middle", 2);
	assert_stack(&sampled, "outer middle");
	/* The call chain already contains the caller. */
	sampled.chain[0] = loaded("leaf", 0);
	sampled.registers[LR] = sampled.chain[1];
	assert_stack(&sampled, "outer leaf");
}

static void signatures_of_any_width_are_removed(void **state)
{
	static const uint64_t signatures[] = { 0, UINT64_C(0x5b) << 48, UINT64_C(0xb5a5) << 39 };
	struct sampled sampled = { .mask = REGISTER(PC + 1) - 1 };

	(void)state;
	sampled.registers[PC] = loaded("leaf", 0);
	sampled.registers[SP] = STACK_ADDRESS;
	for (size_t i = 0; i < COUNT_OF(signatures); i++) {
		sampled.registers[LR] = loaded("middle", 2) | signatures[i];
		sampled.stack[1] = loaded("outer", 2) | signatures[i];
		assert_stack(&sampled, "outer middle leaf");
	}
}

static void a_frame_with_vectors_needs_their_length(void **state)
{
	struct sampled sampled = { .mask = REGISTER(PC + 1) - 1 };

	(void)state;
	sampled.registers[PC] = loaded("vector_frame", 2);
	sampled.registers[SP] = STACK_ADDRESS;
	sampled.registers[VG] = 4;
	sampled.stack[1] = loaded("middle", 2); /* what a length of 0 would find */
	sampled.stack[5] = loaded("outer", 2);
	assert_stack(&sampled, "vector_frame");
	sampled.mask |= REGISTER(VG);
	assert_stack(&sampled, "outer vector_frame");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exits_are_found_among_newer_instructions),
		cmocka_unit_test(unresolved_branches_are_errors),
		cmocka_unit_test(the_link_register_names_the_caller_of_a_leaf),
		cmocka_unit_test(signatures_of_any_width_are_removed),
		cmocka_unit_test(a_frame_with_vectors_needs_their_length),
	};

	return cmocka_run_group_tests(tests, open_code, close_code);
}
