/*
 * Subcommands and their options. Each part of the program exports a table of subcommands, which
 * ends with an empty row.
 */
#ifndef APP_CLI_COMMAND_H
#define APP_CLI_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define DEFAULT_RING "auxtop-snapshots"
#define HELP_ON_HELP "show this help"
#define HELP_ON_VERSION "show the version and the built-in decoders"

enum option_value {
	VALUE_NONE,
	VALUE_NEEDED,
	VALUE_OPTIONAL, /* only when attached: -S1M, --snapshot=1M */
};

/*
 * One row describes an option for the parser, --help and completion. A table ends with an empty
 * row.
 */
struct command_option {
	const char *name; /* without the dashes; NULL if there is only a letter */
	int key;          /* its letter, or from OPTION_NO_LETTER up */
	enum option_value value;
	const char *value_name;
	const char *help; /* NULL for a perf option that is accepted only for compatibility */
};

enum {
	OPTION_NO_LETTER = 256
};

struct command {
	const char *name; /* "" for the live screen */
	const char *operands;
	const char *summary;
	const struct command_option *options;
	/* ARGV[0] is the command's name. Returns the exit status. */
	int (*run)(const struct command *command, int argc, char **argv);
	size_t min_operands;
	size_t max_operands;
	bool runs_program; /* the first operand ends the options */
};

#define FOR_EACH_OPTION(option, command)                                                           \
	for (const struct command_option *(option) = (command)->options;                           \
	     (option) && (option)->key; (option)++)

/* Returns command number INDEX, counted across all TABLES, or NULL. TABLES ends with NULL. */
const struct command *command_at(const struct command *const *tables, size_t index);

/* These return NULL if there is none. */
const struct command *command_find(const struct command *const *tables, const char *name);
const struct command_option *command_find_option(const struct command *command, int key);

struct operands {
	char **words; /* ended by NULL */
	size_t count;
};

/* Handles one option. VALUE is NULL if it has none. Returns false, with ERR set, to reject it. */
typedef bool (*option_handler)(void *context, int key, const char *value, struct error *err);

/*
 * Passes each option to HANDLE, and puts the remaining arguments in OPERANDS. -h and --help print
 * the help and exit. Fails with a usage error for a bad option or a wrong number of operands.
 */
bool command_parse(const struct command *command, int argc, char **argv, option_handler handle,
		   void *context, struct operands *operands, struct error *err);

/* Always fails, with a usage error that says that the two options exclude each other. */
bool command_fail_conflict(const char *first, const char *second, struct error *err);

/* Stores the value of an -o option that names a ring. Fails with a usage error for "-". */
bool command_parse_ring(const char *value, const char **ring, struct error *err);

/* Prints the path of a saved snapshot on a line. FILE must be safe for a terminal. */
void command_print_path(const char *ring, const char *file);

void command_print_help(const struct command *command);

/* Prints the top-level help, which lists the commands and the options of the live screen. */
void command_print_overview(const struct command *const *tables);

#endif
