#include "app/command.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

static const struct command_option no_options[] = { { 0 } };

#define FOR_EACH_OPTION(option, command)                                                           \
	for (const struct command_option *(option) = (command)->options ? (command)->options       \
									: no_options;              \
	     (option)->key; (option)++)

static void spell_option(const struct command_option *option, char *out, size_t size)
{
	text_copy(out, size, "    ");
	if (option->key < OPTION_NO_LETTER)
		text_format(out, size, "-%c%s", option->key, option->name ? ", " : "");
	if (option->name)
		text_append(out, size, "--%s", option->name);
	if (option->value == VALUE_NEEDED)
		text_append(out, size, " %s", option->value_name);
	if (option->value == VALUE_OPTIONAL)
		text_append(out, size, "[%s%s]", option->name ? "=" : "", option->value_name);
}

void command_print_options(const struct command *command)
{
	char spelling[96];

	FOR_EACH_OPTION (option, command) {
		spell_option(option, spelling, sizeof(spelling));
		if (option->help)
			printf("  %-28s %s\n", spelling, option->help);
	}
	printf("  %-28s %s\n", "-h, --help", "show this help");
}

static const char *gap_before(const char *word)
{
	return word[0] ? " " : "";
}

static _Noreturn void show_help(const struct command *command)
{
	printf("usage: auxtop%s%s [OPTIONS]%s%s\n\n%s\n\n", gap_before(command->name),
	       command->name, gap_before(command->operands), command->operands, command->summary);
	command_print_options(command);
	exit(fflush(stdout) ? EXIT_FAILED : EXIT_DONE);
}

static bool point_to_help(const struct command *command, struct error *err)
{
	return fail_remedy(err, "see 'auxtop%s%s --help'", gap_before(command->name),
			   command->name);
}

static const struct command_option *find_option(const struct command *command, int key)
{
	FOR_EACH_OPTION (option, command) {
		if (option->key == key)
			return option;
	}
	return NULL;
}

static bool refuse_option(const struct command *command, const char *word, bool lacks_value,
			  struct error *err)
{
	char name[128];
	struct near_name near = { .word = name };

	if (lacks_value) {
		error_set_usage(err, "option '%s' needs a value", word);
		return point_to_help(command, err);
	}
	if (find_option(command, optopt)) {
		error_set_usage(err, "option '%s' takes no value", word);
		return point_to_help(command, err);
	}
	if (optopt) {
		error_set_usage(err, "there is no option '-%c'", optopt);
		return point_to_help(command, err);
	}
	word += strspn(word, "-");
	text_format(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
	FOR_EACH_OPTION (option, command) {
		if (option->name)
			near_name_offer(&near, option->name);
	}
	error_set_usage(err, "there is no option '--%s'", name);
	if (near.best[0])
		return fail_remedy(err, "did you mean '--%s'?", near.best);
	return point_to_help(command, err);
}

/* Fills LETTERS and returns the long options, both as getopt_long takes them. */
static struct option *getopt_tables(const struct command *command, char *letters, size_t size)
{
	static const int has_arg[] = { no_argument, required_argument, optional_argument };
	struct option *table = NULL;
	size_t count = 0;

	text_copy(letters, size, command->runs_program ? "+:h" : ":h");
	*ARRAY_ADD(table, count) = (struct option){ .name = "help", .val = 'h' };
	FOR_EACH_OPTION (option, command) {
		if (option->key < OPTION_NO_LETTER)
			text_append(letters, size, "%c%.*s", option->key, (int)option->value, "::");
		if (option->name)
			*ARRAY_ADD(table, count) =
				(struct option){ option->name, has_arg[option->value], NULL,
						 option->key };
	}
	(void)ARRAY_ADD(table, count);
	return table;
}

static bool check_operands(const struct command *command, const struct operands *operands,
			   struct error *err)
{
	if (operands->count < command->least_operands)
		error_set_usage(err, "'%s' needs %s", command->name, command->operands);
	else if (operands->count > command->most_operands)
		error_set_usage(err, "'%s' is one argument too many",
				operands->words[command->most_operands]);
	else
		return true;
	return point_to_help(command, err);
}

static void name_option(const struct command_option *option, struct error *err)
{
	if (option->key < OPTION_NO_LETTER)
		error_prefix(err, "-%c", option->key);
	else
		error_prefix(err, "--%s", option->name);
}

bool command_parse(const struct command *command, int argc, char **argv, option_handler handle,
		   void *context, struct operands *operands, struct error *err)
{
	char letters[3 * UCHAR_MAX];
	struct option *table = getopt_tables(command, letters, sizeof(letters));
	bool good = true;
	int key;

	optind = 0;
	while (good && (key = getopt_long(argc, argv, letters, table, NULL)) != -1) {
		const struct command_option *option = find_option(command, key);

		if (key == 'h') {
			free(table);
			show_help(command);
		}
		if (!option) {
			good = refuse_option(command, argv[optind - 1], key == ':', err);
		} else if (!handle(context, key, optarg, err)) {
			name_option(option, err);
			good = false;
		}
	}
	free(table);
	*operands = (struct operands){ argv + optind, (size_t)(argc - optind) };
	return good && check_operands(command, operands, err);
}
