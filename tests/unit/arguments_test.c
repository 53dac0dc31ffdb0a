/* Tests where arguments are found, on both architectures, and the reading of strings. */
#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/numbers.h"
#include "capture/triggers/arguments.h"
#include "support/unit.h"

#define STACK UINT64_C(0x7ffc0000)
#define PATTERN UINT64_C(0xf1e2d3c4b5a68700)

/*
 * Register N holds PATTERN + N, but the stack pointer holds STACK, and the frame pointer is 64
 * above it. Byte N of the stack is N. Only what PLACES asks for is in the sample.
 */
static struct argument_values read_at(unsigned machine, struct argument_places places)
{
	unsigned sp = machine == EM_X86_64 ? 7 : 31, fp = machine == EM_X86_64 ? 6 : 29;
	uint64_t recorded = arguments_registers(&places), registers[64], *next = registers;
	uint8_t stack[MAX_ARGUMENT_STACK];
	struct sample sample = { .registers = (uint8_t *)registers,
				 .stack = stack,
				 .stack_size = arguments_stack_size(&places) };

	for (unsigned reg = 0; reg < 64; reg++)
		if (recorded >> reg & 1)
			*next++ = reg == sp ? STACK : reg == fp ? STACK + 64 : PATTERN + reg;
	for (size_t i = 0; i < sizeof(stack); i++)
		stack[i] = (uint8_t)i;
	assert_true(sample.stack_size % 8 == 0 && sample.stack_size <= sizeof(stack));
	return arguments_read(&places, &sample, recorded);
}

static void check(struct argument_values found, const uint64_t *expected, size_t count)
{
	assert_int_equal(found.count, count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(found.unknown_mask >> i & 1 ? UNKNOWN : found.values[i],
				 expected[i]);
}

#define VALUES(...) (uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((uint64_t[]){ __VA_ARGS__ }))
#define CHECK_USDT(machine, text, ...)                                                             \
	check(read_at(machine, arguments_of_usdt(machine, text)), VALUES(__VA_ARGS__))

static void x86_usdt_arguments(void **state)
{
	(void)state;
	CHECK_USDT(EM_X86_64, "8@%rbx -4@%edi 2@%r15w 1@%sil 1@%ah -1@%r8b %rdx", PATTERN + 1,
		   0xffffffffb5a68705, 0x8717, 4, 0x87, 16, PATTERN + 3);
	CHECK_USDT(EM_X86_64, "-4@$-7 8@$0x10 1@$200", (uint64_t)-7, 16, 200);
	CHECK_USDT(EM_X86_64, "2@(%rsp) -1@200(%rsp) 4@-16(%rbp)", 0x100, (uint64_t)-56,
		   0x33323130);
	CHECK_USDT(EM_X86_64,
		   "8@-8(%rsp) 8@508(%rsp) 8@16(%rdi) 4@count(%rip) 8@(%rax,%rbx,8) 1@$1", UNKNOWN,
		   UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, 1);
	CHECK_USDT(EM_X86_64, "8f@%rax 8@%xmm0 3@%rax 0@%rax 8@%r16 8@ 8@8(%esp) 16@%rax", UNKNOWN,
		   UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN);
	assert_int_equal(arguments_of_usdt(EM_X86_64, "").count, 0);
	assert_int_equal(arguments_of_usdt(EM_386, "4@%eax").count, 0);
}

static void arm64_usdt_arguments(void **state)
{
	(void)state;
	CHECK_USDT(EM_AARCH64, "8@x19 -4@x0 4@w2 -4@-7 8@#9 8@xzr 8@sp", PATTERN + 19,
		   0xffffffffb5a68700, 0xb5a68702, (uint64_t)-7, 9, 0, STACK);
	CHECK_USDT(EM_AARCH64, "2@[sp] 1@[sp, 14] 1@[x29, -4] 1@[sp, #3] 8@x1", 0x100, 14, 60, 3,
		   PATTERN + 1);
	CHECK_USDT(EM_AARCH64, "8@[x0] 8@[x0, x1, lsl 3] 8@[x1, #:lo12:count] 8@x31 8@v0 1@5",
		   UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, 5);
}

static void functions_have_their_abis_registers(void **state)
{
	const uint64_t p = PATTERN;

	(void)state;
	check(read_at(EM_X86_64, arguments_of_function(EM_X86_64, ARGUMENTS_C)),
	      VALUES(p + 5, p + 4, p + 3, p + 2, p + 16, p + 17));
	check(read_at(EM_X86_64, arguments_of_function(EM_X86_64, ARGUMENTS_GO)),
	      VALUES(p, p + 1, p + 2, p + 5, p + 4, p + 16, p + 17, p + 18, p + 19));
	check(read_at(EM_AARCH64, arguments_of_function(EM_AARCH64, ARGUMENTS_C)),
	      VALUES(p, p + 1, p + 2, p + 3, p + 4, p + 5, p + 6, p + 7));
}

static struct argument_string string_at(enum argument_source source, const char *text,
					uint64_t length)
{
	struct argument_values values = { source, 2, .values = { (uintptr_t)text, length } };

	return arguments_read_string(&values, 1, gettid());
}

static void strings_end_at_a_nul_a_length_or_the_limit(void **state)
{
	size_t page = (size_t)getpagesize();
	char *text =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct argument_string string;

	(void)state;
	munmap(text + page, page);
	memset(text, 'a', page);
	string = string_at(ARGUMENTS_C, text, 0);
	assert_true(string.truncated && strlen(string.text) == ARGUMENT_STRING_SIZE - 1);
	string = string_at(ARGUMENTS_GO, text, 3);
	assert_true(!string.truncated && !strcmp(string.text, "aaa"));
	assert_true(string_at(ARGUMENTS_GO, text, 256).truncated);
	assert_int_equal(string_at(ARGUMENTS_GO, NULL, 0).state, STRING_IN_TIME);
	string = string_at(ARGUMENTS_C, text + page - 2, 0);
	assert_true(string.truncated && !strcmp(string.text, "aa"));
	text[page - 1] = '\0';
	string = string_at(ARGUMENTS_C, text + page - 2, 0);
	assert_true(!string.truncated && !strcmp(string.text, "a"));
	assert_int_equal(string_at(ARGUMENTS_C, NULL, 0).state, STRING_UNREADABLE);
	assert_int_equal(string_at(ARGUMENTS_GO, text, 0).text[0], 0);
	munmap(text, page);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_usdt_arguments),
		cmocka_unit_test(arm64_usdt_arguments),
		cmocka_unit_test(functions_have_their_abis_registers),
		cmocka_unit_test(strings_end_at_a_nul_a_length_or_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
