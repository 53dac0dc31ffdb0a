/* The entry point: finds the subcommand and runs it. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/cli/completion.h"
#include "app/cli/version.h"
#include "app/doctor/doctor.h"
#include "app/recording/recording_commands.h"
#include "app/saved/decode_commands.h"
#include "app/saved/ring_commands.h"
#include "base/file.h"
#include "base/text.h"
#include "ui/attach_command.h"
#include "ui/browse_command.h"
#include "ui/live_command.h"

static const struct command *const tables[] = {
	screen_commands, attach_commands, browse_commands, recording_commands,
	ring_commands,   decode_commands, doctor_commands, NULL,
};

static int show_help(const char *name)
{
	const struct command *command = name ? command_find(tables, name) : NULL;

	if (command)
		command_print_help(command);
	else
		command_print_overview(tables);
	return EXIT_DONE;
}

/*
 * CMD can be given without "--". A word that is neither a command nor a program is probably a
 * typing mistake.
 */
static int report_unknown_word(const char *word)
{
	struct near_name near = { .word = word };
	const struct command *command;
	struct error err;

	for (size_t i = 0; (command = command_at(tables, i)); i++)
		near_name_offer(&near, command->name);
	error_set_usage(&err, "'%s' is neither a command of auxtop nor a program", word);
	if (access(word, F_OK) == 0)
		error_set_remedy(&err, "to open it, run 'auxtop browse %s'", word);
	else if (near.best[0])
		error_set_remedy(&err, "did you mean 'auxtop %s'?", near.best);
	else
		error_set_remedy(&err, "see 'auxtop --help'");
	return error_report(&err);
}

/* A path that does not exist counts as a program, so that the exec reports the error. */
static bool may_be_program(const char *word)
{
	char path[PATH_MAX];
	struct stat status;

	return file_find_program(word, path, sizeof(path)) &&
	       (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && (status.st_mode & 0111)));
}

static bool ignore_option(void *context, int key, const char *value, struct error *err)
{
	(void)context;
	(void)key;
	(void)value;
	(void)err;
	return true;
}

/* Rejects a subcommand after the options. Otherwise "auxtop -o ring rm 3" would run rm(1). */
static int run_without_command(const struct command *live, int argc, char **argv)
{
	struct operands program;
	struct error err;

	if (!command_parse(live, argc, argv, ignore_option, NULL, &program, &err) ||
	    !program.count || !program.words[0][0] || !command_find(tables, program.words[0]) ||
	    strcmp(program.words[-1], "--") == 0)
		return live->run(live, argc, argv);
	error_set_usage(&err, "'%s' is a command, and must come first", program.words[0]);
	error_set_remedy(&err, "begin with 'auxtop %s'; to trace a program, write '-- %s'",
			 program.words[0], program.words[0]);
	return error_report(&err);
}

static int run(int argc, char **argv)
{
	const char *word = argc > 1 ? argv[1] : "--";
	const struct command *command = word[0] ? command_find(tables, word) : NULL;

	if (command)
		return command->run(command, argc - 1, argv + 1);
	if (!strcmp(word, "-h") || !strcmp(word, "--help") || !strcmp(word, "help"))
		return show_help(argv[2]);
	if (!strcmp(word, "-V") || !strcmp(word, "--version")) {
		version_print();
		return EXIT_DONE;
	}
	if (!strcmp(word, "--complete")) {
		completion_print(tables, argv + 2, (size_t)argc - 2);
		return EXIT_DONE;
	}
	if (word[0] != '-' && !may_be_program(word))
		return report_unknown_word(word);
	return run_without_command(command_find(tables, ""), argc, argv);
}

int main(int argc, char **argv)
{
	int status = run(argc, argv);
	struct error err;

	if (status != EXIT_DONE || fflush(stdout) == 0 || errno == EPIPE)
		return status;
	error_set_errno(&err, errno, "cannot write to standard output");
	return error_report(&err);
}
