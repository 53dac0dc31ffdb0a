/* Checks that the key table is consistent, and that it matches the manual page. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "support/unit.h"
#include "ui/terminal/keys.h"

enum {
	LIST_SIZE = 4096
};

static void drop_backslashes(char *text)
{
	char *out = text;

	do {
		if (*text != '\\')
			*out++ = *text;
	} while (*text++);
}

/* One "SECTION: KEYS" line for each entry under KEYS. */
static void list_manual(char *list)
{
	char path[4096], line[256], section[64] = "";
	bool in_keys = false, is_tag = false;
	FILE *page;

	text_format(path, sizeof(path), "%s/man/auxtop.1", getenv("ROOT") ? getenv("ROOT") : ".");
	page = fopen(path, "r");
	assert_non_null(page);
	while (fgets(line, sizeof(line), page)) {
		line[strcspn(line, "\n")] = '\0';
		drop_backslashes(line);
		if (text_starts(line, ".SH "))
			in_keys = strcmp(line, ".SH KEYS") == 0;
		else if (text_starts(line, ".SS "))
			text_copy(section, sizeof(section), line + strlen(".SS "));
		else if (in_keys && is_tag)
			text_append(list, LIST_SIZE, "%s: %s\n", section, line + strlen(".B "));
		is_tag = text_starts(line, ".TP");
	}
	fclose(page);
}

static void manual_and_table_list_the_same_keys(void **state)
{
	char manual[LIST_SIZE] = "", table[LIST_SIZE] = "";

	(void)state;
	list_manual(manual);
	for (const struct binding *binding = bindings; binding->action; binding++) {
		if (binding->help)
			text_append(table, sizeof(table), "%s: %s\n", scope_title(binding->scope),
				    binding_keys(binding).text);
	}
	assert_non_null(strstr(table, "Everywhere: q, F10\n"));
	assert_string_equal(manual, table);
}

static void no_key_hides_another(void **state)
{
	(void)state;
	for (const struct binding *binding = bindings; binding->action; binding++) {
		for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++) {
			for (unsigned view = SCOPE_LIVE; view < SCOPE_ANY; view <<= 1) {
				unsigned scopes = SCOPE_ANY | SCOPE_RECORDING | view;

				if (binding->scope & scopes)
					assert_int_equal(key_action(binding->keys[i], scopes),
							 binding->action);
			}
		}
	}
}

static void a_key_acts_only_in_its_scope(void **state)
{
	(void)state;
	assert_int_equal(key_action('d', SCOPE_ANY | SCOPE_RECORDING | SCOPE_LIVE), ACTION_NONE);
	assert_int_equal(key_action('s', SCOPE_ANY | SCOPE_SNAPSHOTS), ACTION_NONE);
	assert_int_equal(key_action(0, ~0U), ACTION_NONE);
}

static void a_hint_shows_the_keys_that_it_stands_for(void **state)
{
	(void)state;
	for (const struct binding *binding = bindings; binding->action; binding++) {
		const char *keys = binding->hint.keys;

		if (keys && strlen(keys) == 2) {
			assert_int_equal(key_action(keys[0], binding->scope), binding[0].action);
			assert_int_equal(key_action(keys[1], binding->scope), binding[1].action);
		} else if (keys) {
			assert_true(text_starts(binding_keys(binding).text, keys));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(manual_and_table_list_the_same_keys),
		cmocka_unit_test(no_key_hides_another),
		cmocka_unit_test(a_key_acts_only_in_its_scope),
		cmocka_unit_test(a_hint_shows_the_keys_that_it_stands_for),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
