/* Tests JIT maps, kallsyms, the lookup of functions by name, and disassembly. */
#include <string.h>

#include "base/memory.h"
#include "support/specimen.h"
#include "support/unit.h"
#include "symbols/disassembly.h"
#include "symbols/symbol_lookup.h"

#define KERNEL UINT64_C(0xffffffff81000000)

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
	const struct symbol *symbol = symbol_at(table->symbols, table->count, address);

	return symbol ? symbol->name : "nothing";
}

static void jit_map_format_variants_are_accepted(void **state)
{
	struct symbol_table table = symbol_table_of_jit_map(
		must_strdup("\xef\xbb\xbf"
			    "100 10 after a mark\r\n\n"
			    "0x0000000000000200 0x0000000000000010 void Java.main(int)\r"
			    "  3A0\t1F\tLazyCompile:*tabs  \n"
			    "400   10   no newline"));

	(void)state;
	assert_string_equal(name_at(&table, 0x100), "after a mark");
	assert_string_equal(name_at(&table, 0x20f), "void Java.main(int)");
	assert_string_equal(name_at(&table, 0x210), "nothing");
	assert_string_equal(name_at(&table, 0x3be), "LazyCompile:*tabs");
	assert_string_equal(name_at(&table, 0x400), "no newline");
	assert_int_equal(table.bad_lines, 0);
	symbol_table_free(&table);
}

static void lines_that_cannot_be_read_are_counted(void **state)
{
	struct symbol_table table = symbol_table_of_jit_map(must_strdup(
		"100 10 good\r\naddress size name\n200,10,commas\n300 -1 negative\n400 10\n"));

	(void)state;
	assert_int_equal(table.count, 1);
	assert_int_equal(table.bad_lines, 4);
	assert_int_equal(table.first_bad_line, 2);
	symbol_table_free(&table);
}

static void later_jit_code_replaces_what_it_overlaps(void **state)
{
	struct symbol_table table = symbol_table_of_jit_map(
		must_strdup("120 40 old\n200 80 older\n100 40 new\n240 10 newer\n"));

	(void)state;
	assert_string_equal(name_at(&table, 0x130), "new");
	assert_string_equal(name_at(&table, 0x150), "nothing");
	assert_string_equal(name_at(&table, 0x200), "nothing");
	assert_string_equal(name_at(&table, 0x240), "newer");
	symbol_table_free(&table);
}

static void a_kernel_function_ends_at_data_or_a_size_limit(void **state)
{
	struct symbol_table table = symbol_table_of_kallsyms(
		must_strdup("ffffffff81000000 D marker\r\nffffffff81000000 t "
			    "__alias\r\nffffffff81000000 T first\r\n"
			    "ffffffff81008000 r table\nffffffffc0000000 t "
			    "probe\t[module]\nffffffffc1000000 t far [bpf]\n"));

	(void)state;
	assert_string_equal(name_at(&table, KERNEL + 0x7fff), "first");
	assert_string_equal(name_at(&table, KERNEL + 0x8000), "nothing");
	assert_string_equal(name_at(&table, 0xffffffffc0000010), "probe");
	assert_string_equal(name_at(&table, 0xffffffffc0010000), "nothing");
	assert_string_equal(name_at(&table, 0xffffffffc1000010), "far");
	assert_int_equal(table.bad_lines, 0);
	symbol_table_free(&table);
}

static void kernel_aliases_can_be_found_by_name(void **state)
{
	struct symbol_table table = symbol_table_of_kallsyms(
		must_strdup("20 t later\n10 t __alias\n10 T first\n10 T first\n18 d data\n"));

	(void)state;
	assert_int_equal(table.count, 2);
	assert_int_equal(table.function_count, 3);
	assert_string_equal(table.functions[1].name, "__alias");
	assert_string_equal(table.functions[2].name, "later");
	symbol_table_free(&table);
}

static void all_anonymous_memory_may_hold_jit_code(void **state)
{
	(void)state;
	assert_true(is_jit_mapping("//anon") && is_jit_mapping("/memfd:jit (deleted)"));
	assert_true(is_jit_mapping("[heap]") && is_jit_mapping("/anon_hugepage (deleted)"));
	assert_false(is_jit_mapping("[vdso]") || is_jit_mapping("/usr/lib/libc.so.6"));
}

static void a_function_is_looked_up_by_occurrence(void **state)
{
	const char *self = "/proc/self/exe";
	struct code_range only, other;
	struct error err;

	(void)state;
	assert_true(symbol_lookup(self, "main", OCCURRENCE_ONLY, &only, &err));
	assert_true(only.start && only.size);
	assert_true(symbol_lookup(self, "main", OCCURRENCE_GLOBAL, &other, &err));
	assert_int_equal(other.start, only.start);
	assert_true(symbol_lookup(self, "main", 1, &other, &err));
	assert_false(symbol_lookup(self, "main", 2, &other, &err));
	assert_has(err.remedy, "'main #1' to '#1'");
	assert_false(symbol_lookup(self, "symbol_lookop", OCCURRENCE_ONLY, &other, &err));
	assert_has(err.remedy, "did you mean 'symbol_lookup'");
}

/* The encodings and targets come from GNU objdump, for code at 0x1000. */
static void arm64_branches_have_their_targets(void **state)
{
	static const struct {
		uint32_t word;
		const char *text;
		uint64_t target;
	} cases[] = {
		{ 0xa9bf7bfd, "stp     x29, x30, [sp, #-0x10]!", UNKNOWN },
		{ 0x94000010, "bl      #0x1040", 0x1040 },
		{ 0x17fffffc, "b       #0xff0", 0xff0 },
		{ 0x54000081, "b.ne    #0x1010", 0x1010 },
		{ 0xb4000080, "cbz     x0, #0x1010", 0x1010 },
		{ 0x37180080, "tbnz    w0, #3, #0x1010", 0x1010 },
		{ 0xb0000000, "adrp    x0, #0x2000", UNKNOWN },
		{ 0xd63f0020, "blr     x1", UNKNOWN },
		{ 0xd65f03c0, "ret", UNKNOWN },
		{ 0xffffffff, ".inst   0xffffffff", UNKNOWN },
	};
	struct elf_segment elf_segment = { 0x1000, 0, 4 };
	struct image image = { .opened = true, .segments = { &elf_segment, 1 } };
	struct error err;
	struct disassembler *disassembler = disassembler_open("aarch64", &err);
	struct instruction instruction;

	(void)state;
	if (!disassembler) {
		assert_has(err.cause, "built without");
		return;
	}
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		image.file.bytes = (const uint8_t *)&cases[i].word;
		assert_true(disassemble(disassembler, &image, 0x1000, &instruction));
		assert_has(instruction.text, cases[i].text);
		assert_int_equal(instruction.target, cases[i].target);
		assert_int_equal(instruction.size, 4);
	}
	assert_false(disassemble(disassembler, &image, 0x1004, &instruction));
	disassembler_close(disassembler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jit_map_format_variants_are_accepted),
		cmocka_unit_test(lines_that_cannot_be_read_are_counted),
		cmocka_unit_test(later_jit_code_replaces_what_it_overlaps),
		cmocka_unit_test(a_kernel_function_ends_at_data_or_a_size_limit),
		cmocka_unit_test(kernel_aliases_can_be_found_by_name),
		cmocka_unit_test(all_anonymous_memory_may_hold_jit_code),
		cmocka_unit_test(a_function_is_looked_up_by_occurrence),
		cmocka_unit_test(arm64_branches_have_their_targets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
