/* Tests the jitdump parser, and the names of JIT code. */
#include "symbols/jitdump.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "support/jitdump_writer.h"
#include "support/unit.h"
#include "symbols/jit_names.h"

static char *written;
static size_t written_size;

static FILE *begin(uint32_t padding)
{
	FILE *file = open_memstream(&written, &written_size);

	dump_header(file, 1, padding, 0);
	return file;
}

static struct jitdump *finish(FILE *file, size_t cut)
{
	fclose(file);
	return jitdump_parse((uint8_t *)written, written_size - cut);
}

static void an_address_has_the_code_of_its_time(void **state)
{
	struct dumped_code old = { 10, 0xffc, 1, "old", "abcdefgh", 8 };
	FILE *file = begin(0);
	struct jit_match match;
	struct jitdump *dump;

	(void)state;
	dump_load(file, old);
	dump_load(file, (struct dumped_code){ 20, 0x1002, 2, "new", "wxyz", 4 });
	old.time = 30;
	dump_move(file, old, 0x5000);
	dump = finish(file, 0);
	match = jitdump_find(dump, 0x1002, 19);
	assert_string_equal(match.code->name, "old");
	assert_true(match.since == 10 && match.until == 20);
	assert_string_equal(jitdump_find(dump, 0x1002, 5).code->name, "old");
	assert_null(jitdump_find(dump, 0x1006, 25).code);
	match = jitdump_find(dump, 0x1002, 20);
	assert_memory_equal(jitdump_code(dump, match.code->image_address)->bytes, "wxyz", 4);
	assert_string_equal(jitdump_code(dump, 0x1002)->name, "old");
	assert_memory_equal(jitdump_find(dump, 0x5007, 30).code->bytes, "abcdefgh", 8);
	/* A branch leads to what was at its target when the branch was compiled. */
	assert_int_equal(jitdump_branch_target(dump, 0x5000, 0x1002), match.code->image_address);
	assert_int_equal(jitdump_branch_target(dump, match.code->image_address,
					       match.code->image_address - 6),
			 0xffc);
	jitdump_free(dump);
}

static void lines_of_v8_are_shifted_back_and_impossible_ones_dropped(void **state)
{
	FILE *file = begin(0xdeadbeef);
	struct jitdump *dump;

	(void)state;
	dump_line(file, 0x1000, 0x1042, "a.js", 7);
	dump_load(file, (struct dumped_code){ 1, 0x1000, 1, "a", "abcd", 4 });
	dump_line(file, 0x2000, 0x1000, "b.js", 8);
	dump_load(file, (struct dumped_code){ 2, 0x2000, 2, "b", "abcd", 4 });
	dump = finish(file, 0);
	assert_null(jitdump_line(dump, 0x1001));
	assert_int_equal(jitdump_line(dump, 0x1002)->line, 7);
	assert_string_equal(jitdump_line(dump, 0x1003)->file, "a.js");
	assert_null(jitdump_line(dump, 0x2003));
	jitdump_free(dump);
}

static void stray_file_names_of_v8_are_replaced_by_the_script(void **state)
{
	static const char stray[] = "\vm\2\0\0\0\0\0\361";
	static const char *const names[] = { "JS:*get f /a b/c.js:1:2",
					     "JS:*f /other-length.js:1:2" };
	FILE *file = begin(0xdeadbeef);
	struct jitdump *dump;

	(void)state;
	for (uint64_t i = 0, address = 0x1000; i < COUNT_OF(names); i++, address += 0x1000) {
		DUMP_PUT(file, uint32_t, 2, 32 + 2 * (16 + sizeof(stray)));
		DUMP_PUT(file, uint64_t, 0, address, 2);
		for (uint32_t entry = 0; entry < 2; entry++) {
			DUMP_PUT(file, uint64_t, address + 0x40 + entry);
			DUMP_PUT(file, uint32_t, 7 + entry, 0);
			fwrite(stray, sizeof(stray), 1, file);
		}
		dump_load(file, (struct dumped_code){ 1, address, i, names[i], "abcd", 4 });
	}
	dump = finish(file, 0);
	assert_non_null(jitdump_line(dump, 0x1001));
	assert_int_equal(jitdump_line(dump, 0x1001)->line, 8);
	assert_string_equal(jitdump_line(dump, 0x1001)->file, "/a b/c.js");
	assert_null(jitdump_line(dump, 0x2001));
	jitdump_free(dump);
}

static void damage_loses_only_the_damaged_records(void **state)
{
	struct dumped_code code = { 1, 0x1000, 1, "a", "abcd", 4 };
	FILE *file = begin(0);
	struct jitdump *dump;

	(void)state;
	dump_move(file, code, 0x2000);
	dump_load(file, code);
	dump_load(file, code);
	dump = finish(file, 1);
	assert_true(dump->count == 1 && dump->bad_records == 1 && dump->cut_short);
	jitdump_free(dump);
	assert_null(finish(begin(0), 1));
}

static void tiers_have_one_name(void **state)
{
	static const char *const names[][2] = {
		{ "JS:~f a.js:1:2", "JS:f a.js:1:2" },
		{ "JS:^f", "JS:f" },
		{ "JS:+f", "JS:f" },
		{ "JS:*'f", "JS:f" },
		{ "LazyCompile:*f", "JS:f" },
		{ "Eval:~ a.js:1:1", "JS: a.js:1:1" },
		{ "JS:wasm-function[3]-3-liftoff", "JS:wasm-function[3]-3" },
		{ "JS::~Thing", "JS::~Thing" },
		{ "RegExp:^a*", "RegExp:^a*" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		char *name = jit_function_name(names[i][0]);

		assert_string_equal(name, names[i][1]);
		free(name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_address_has_the_code_of_its_time),
		cmocka_unit_test(lines_of_v8_are_shifted_back_and_impossible_ones_dropped),
		cmocka_unit_test(stray_file_names_of_v8_are_replaced_by_the_script),
		cmocka_unit_test(damage_loses_only_the_damaged_records),
		cmocka_unit_test(tiers_have_one_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
