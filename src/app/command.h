/* A subcommand. Each area of the program exports a table of them, ended by an empty row. */
#ifndef APP_COMMAND_H
#define APP_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define DEFAULT_RING "auxtop-snapshots"

enum option_value {
	VALUE_NONE,
	VALUE_NEEDED,
	VALUE_OPTIONAL, /* only when attached: -S1M, --snapshot=1M */
};

/* One row feeds the parser and --help. A table ends with an empty row. */
struct command_option {
	const char *name; /* without the dashes; NULL if there is only a letter */
	int key;          /* its letter, or from OPTION_NO_LETTER up */
	enum option_value value;
	const char *value_name;
	const char *help; /* NULL hides it */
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
	size_t least_operands;
	size_t most_operands;
	bool runs_program; /* the first operand ends the options */
};

struct operands {
	char **words; /* ended by NULL */
	size_t count;
};

/* Takes one option, with its value or NULL. Returns false, having filled ERR, to refuse it. */
typedef bool (*option_handler)(void *context, int key, const char *value, struct error *err);

/*
 * Gives each option to HANDLE, and leaves the rest in OPERANDS. -h and --help print the help and
 * end the program. Fails with a usage error for a bad option or number of operands.
 */
bool command_parse(const struct command *command, int argc, char **argv, option_handler handle,
		   void *context, struct operands *operands, struct error *err);

void command_print_options(const struct command *command);

#endif
