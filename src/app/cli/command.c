/* Parses a subcommand's options with getopt_long(), and prints its help. */
#include "app/cli/command.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

enum {
	HELP_WIDTH = 80
};

const struct command *command_at(const struct command *const *tables, size_t index)
{
	for (; *tables; tables++)
		for (const struct command *command = *tables; command->name; command++)
			if (!index--)
				return command;
	return NULL;
}

const struct command *command_find(const struct command *const *tables, const char *name)
{
	const struct command *command;

	for (size_t i = 0; (command = command_at(tables, i)); i++)
		if (!strcmp(command->name, name))
			break;
	return command;
}

const struct command_option *command_find_option(const struct command *command, int key)
{
	FOR_EACH_OPTION (option, command) {
		if (option->key == key)
			return option;
	}
	return NULL;
}

static void format_option(const struct command_option *option, char *out, size_t size)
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

static void print_option(const char *spelling, const char *help)
{
	printf("  %-28s %s\n", spelling, help);
}

static void print_options(const struct command *command)
{
	char spelling[96];

	FOR_EACH_OPTION (option, command) {
		format_option(option, spelling, sizeof(spelling));
		if (option->help)
			print_option(spelling, option->help);
	}
	print_option("-h, --help", HELP_ON_HELP);
}

static void print_accepted_options(const struct command *command)
{
	char spelling[96];
	size_t column = 0;

	FOR_EACH_OPTION (option, command) {
		const char *text;

		if (option->help)
			continue;
		format_option(option, spelling, sizeof(spelling));
		text = spelling + strspn(spelling, " ");
		if (!column)
			printf("\nThese options are accepted for compatibility with perf:");
		if (!column || column + 2 + strlen(text) > HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		printf("  %s", text);
		column += 2 + strlen(text);
	}
	if (column)
		putchar('\n');
}

static const char *gap_before(const char *word)
{
	return word[0] ? " " : "";
}

void command_print_help(const struct command *command)
{
	printf("usage: auxtop%s%s [OPTIONS]%s%s\n\n%s\n\n", gap_before(command->name),
	       command->name, gap_before(command->operands), command->operands, command->summary);
	print_options(command);
	print_accepted_options(command);
}

void command_print_overview(const struct command *const *tables)
{
	const struct command *live = command_find(tables, ""), *command;

	printf("usage: auxtop [OPTIONS] %s\n", live->operands);
	printf("       auxtop COMMAND [OPTIONS] ...\n\n%s\n\nCommands:\n", live->summary);
	for (size_t i = 0; (command = command_at(tables, i)); i++)
		if (command != live)
			printf("  %-8s %s\n", command->name, command->summary);
	printf("\nOptions:\n");
	print_options(live);
	print_option("-V, --version", HELP_ON_VERSION);
	print_accepted_options(live);
	printf("\nFor details, see 'auxtop COMMAND --help' and auxtop(1).\n");
}

static bool point_to_help(const struct command *command, struct error *err)
{
	return fail_remedy(err, "see 'auxtop%s%s --help'", gap_before(command->name),
			   command->name);
}

/* Reports a long option that is unknown, or is a prefix of several options. */
static bool fail_unknown_option(const struct command *command, const char *name, struct error *err)
{
	struct near_name near = { .word = name };
	char longer[256] = "";

	FOR_EACH_OPTION (option, command) {
		if (!option->name)
			continue;
		near_name_offer(&near, option->name);
		if (name[0] && text_starts(option->name, name))
			text_append(longer, sizeof(longer), "%s--%s", longer[0] ? ", " : "",
				    option->name);
	}
	error_set_usage(err, "there is no option '--%s'", name);
	if (strcmp(name, "id") == 0 && strstr(command->operands, " ID"))
		return fail_remedy(err, "write 'auxtop %s %s'", command->name, command->operands);
	if (strchr(longer, ','))
		return fail_remedy(err, "write one of %s", longer);
	if (near.best[0])
		return fail_remedy(err, "did you mean '--%s'?", near.best);
	return point_to_help(command, err);
}

static bool fail_bad_option(const struct command *command, const char *word, bool lacks_value,
			    struct error *err)
{
	char name[128];

	if (lacks_value) {
		error_set_usage(err, "option '%s' needs a value", word);
	} else if (optopt == 'h' || command_find_option(command, optopt)) {
		error_set_usage(err, "option '%s' takes no value", word);
	} else if (optopt) {
		error_set_usage(err, "there is no option '-%c'", optopt);
	} else {
		word += strspn(word, "-");
		text_format(name, sizeof(name), "%.*s", (int)strcspn(word, "="), word);
		return fail_unknown_option(command, name, err);
	}
	return point_to_help(command, err);
}

/* Fills in LETTERS and returns the long options, both in the form that getopt_long() takes. */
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

/* 'auxtop pin ring 2' takes an ID after the ring, so users expect that of the other commands. */
static bool check_no_ids(const struct command *command, const struct operands *operands,
			 struct error *err)
{
	FOR_EACH_OPTION (option, command) {
		if (!option->name || strcmp(option->name, "id") != 0)
			continue;
		for (size_t i = 1; i < operands->count; i++) {
			const char *word = operands->words[i], *ids = word + (word[0] == '#');

			if (!ids[0] || ids[strspn(ids, "0123456789,-")] ||
			    !strspn(ids, "0123456789") || access(word, F_OK) == 0)
				continue;
			error_set(err, "there is no file or ring '%s'", word);
			return fail_remedy(err, "to select snapshots, write --id %s", ids);
		}
	}
	return true;
}

static bool check_operands(const struct command *command, const struct operands *operands,
			   struct error *err)
{
	if (operands->count < command->min_operands)
		error_set_usage(err, "'%s' needs %s", command->name, command->operands);
	else if (operands->count > command->max_operands)
		error_set_usage(err, "'%s' is an unexpected argument",
				operands->words[command->max_operands]);
	else
		return check_no_ids(command, operands, err);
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
		const struct command_option *option = command_find_option(command, key);

		if (key == 'h') {
			free(table);
			command_print_help(command);
			exit(fflush(stdout) ? EXIT_FAILED : EXIT_DONE);
		}
		if (!option) {
			good = fail_bad_option(command, argv[optind - 1], key == ':', err);
		} else if (!handle(context, key, optarg, err)) {
			name_option(option, err);
			good = false;
		}
	}
	free(table);
	*operands = (struct operands){ argv + optind, (size_t)(argc - optind) };
	return good && check_operands(command, operands, err);
}

bool command_fail_conflict(const char *first, const char *second, struct error *err)
{
	error_set_usage(err, "%s and %s cannot be used together", first, second);
	return fail_remedy(err, "give only one of them");
}

bool command_parse_ring(const char *value, const char **ring, struct error *err)
{
	*ring = value;
	if (strcmp(value, "-") != 0)
		return true;
	error_set_usage(err, "a ring is a folder, and cannot go to standard output");
	return fail_remedy(err, "name a folder, then pipe 'auxtop export DIR -o -'");
}

void command_print_path(const char *ring, const char *file)
{
	char plain[4 * PATH_MAX];

	printf("%s%s%s\n", text_plain(plain, sizeof(plain), ring), basename(ring)[0] ? "/" : "",
	       file);
}
