/* Computes shell completions from the tables of commands and options. */
#include "app/cli/completion.h"

#include <stdio.h>
#include <string.h>

#include "arch/source.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/system/proc.h"

static void suggest(const char *typed, const char *candidate, const char *description)
{
	if (text_starts(candidate, typed))
		printf("%s\t%s\n", candidate, description);
}

static void suggest_sources(const char *typed)
{
	char event[64];

	for (const struct source *const *source = sources; *source; source++) {
		text_format(event, sizeof(event), "%s//u", (*source)->name);
		suggest(typed, event, (*source)->title);
	}
}

static void suggest_processes(const char *typed)
{
	struct ids pids = proc_processes();
	char number[16], name[PROC_NAME_SIZE], plain[4 * PROC_NAME_SIZE];

	for (size_t i = 0; i < pids.count; i++) {
		text_format(number, sizeof(number), "%d", pids.ids[i]);
		if (proc_name(pids.ids[i], name))
			suggest(typed, number, text_plain(plain, sizeof(plain), name));
	}
	ids_free(&pids);
}

/* The completions for a placeholder in the help text, or for the value of the option NAME. */
static const struct value {
	const char *name;
	const char *shell_adds;
	const char *words;
	void (*suggest_more)(const char *typed);
} values[] = {
	{ "DIR", "folders", "", NULL },
	{ "FILE", "files", "", NULL },
	{ "PATH", "files", "", NULL },
	{ "NAME=VALUE", "nothing",
	  "buffer= snapshot= sample= rate= mode=snapshot mode=sample mode=full", NULL },
	{ "SPEC", "nothing",
	  "loop: syscall: runqueue: slow: stuck: between: call: usdt: tracepoint: every: fill: "
	  "crash exit",
	  NULL },
	{ "EVENT", "nothing", "cpu-clock cycles", suggest_sources },
	{ "call-graph", "nothing", "auto fp dwarf no", NULL },
	{ "compare", "files", "", NULL },
	{ "control", "nothing", "fifo: fd:", NULL },
	{ "format", "nothing", "perf raw folded perfetto csv", NULL },
	{ "freq", "nothing", "max", NULL },
	{ "mode", "nothing", "snapshot sample full", NULL },
	{ "pid", "nothing", "", suggest_processes },
	{ "probe", "nothing", "auto breakpoint uprobe", NULL },
	{ "tid", "nothing", "", suggest_processes },
	{ "unit", "nothing", "count time wall", NULL },
};

static const struct value free_text = { "", "nothing", "", NULL };

/* The parser's state after the words that are already complete. */
struct line {
	const struct command *command;
	const struct command_option *waiting; /* the next word is its value */
	size_t operand_count;
	bool options_ended;
};

static const struct value *find_value(const char *name)
{
	for (size_t i = 0; name && i < COUNT_OF(values); i++)
		if (!strcmp(values[i].name, name))
			return &values[i];
	return &free_text;
}

static void suggest_words(const char *typed, const struct value *value)
{
	char word[64];

	for (const char *rest = value->words; *rest; rest += strspn(rest, " ")) {
		text_format(word, sizeof(word), "%.*s", (int)strcspn(rest, " "), rest);
		suggest(typed, word, "");
		rest += strlen(word);
	}
	if (value->suggest_more)
		value->suggest_more(typed);
}

static void complete_value(const struct command_option *option, const char *typed)
{
	const struct value *value = option ? find_value(option->name) : &free_text;

	if (option && value == &free_text)
		value = find_value(option->value_name);
	puts(value->shell_adds);
	suggest_words(typed, value);
}

/* Looks up operand number INDEX in a usage string such as "[DIR] NAME=VALUE...". */
static const struct value *find_operand(const char *usage, size_t index)
{
	char name[32];

	for (; index && strchr(usage, ' '); index--)
		usage = strchr(usage, ' ') + 1;
	if (index && !strstr(usage, "..."))
		return &free_text;
	usage += *usage == '[';
	text_format(name, sizeof(name), "%.*s", (int)strcspn(usage, " ].|"), usage);
	return find_value(name);
}

static void complete_operand(const struct line *line, const char *typed)
{
	const char *usage = line->command->operands;
	const struct value *value = find_operand(usage, line->operand_count);

	puts(value->shell_adds);
	suggest_words(typed, value);
	if (!line->operand_count && usage[0] == '[' && strchr(usage, ' '))
		suggest_words(typed, find_operand(usage, 1));
}

static void complete_option(const struct command *command, const char *typed, bool is_first)
{
	char word[64];

	puts("nothing");
	FOR_EACH_OPTION (option, command) {
		text_format(word, sizeof(word), "-%c", option->key);
		if (option->help && option->key < OPTION_NO_LETTER)
			suggest(typed, word, option->help);
		text_format(word, sizeof(word), "--%s", option->name ? option->name : "");
		if (option->help && option->name)
			suggest(typed, word, option->help);
	}
	suggest(typed, "-h", HELP_ON_HELP);
	suggest(typed, "--help", HELP_ON_HELP);
	if (is_first) {
		suggest(typed, "-V", HELP_ON_VERSION);
		suggest(typed, "--version", HELP_ON_VERSION);
	}
}

static void complete_command(const struct command *const *tables, const char *typed)
{
	const struct command *command;

	puts("nothing");
	for (size_t i = 0; (command = command_at(tables, i)); i++)
		if (command->name[0])
			suggest(typed, command->name, command->summary);
}

/* WORD is "--name" or "--name=value". */
static const struct command_option *find_long_option(const struct command *command,
						     const char *word)
{
	size_t length = strcspn(word + 2, "=");

	FOR_EACH_OPTION (option, command) {
		if (option->name && !strncmp(option->name, word + 2, length) &&
		    !option->name[length])
			return option;
	}
	return NULL;
}

/* Returns the option in WORD that takes the next word as its value, or NULL. */
static const struct command_option *find_waiting(const struct command *command, const char *word)
{
	const struct command_option *option = NULL;

	if (text_starts(word, "--")) {
		option = strchr(word, '=') ? NULL : find_long_option(command, word);
	} else {
		do
			option = command_find_option(command, *++word);
		while (option && option->value == VALUE_NONE && word[1]);
		option = word[1] ? NULL : option;
	}
	return option && option->value == VALUE_NEEDED ? option : NULL;
}

/* Returns false if WORD is the name of the program to run. */
static bool consume_word(struct line *line, const char *word)
{
	if (line->waiting)
		line->waiting = NULL;
	else if (line->options_ended || word[0] != '-' || !word[1])
		line->operand_count++;
	else if (!strcmp(word, "--"))
		line->options_ended = true;
	else
		line->waiting = find_waiting(line->command, word);
	return !line->operand_count || !line->command->runs_program;
}

void completion_print(const struct command *const *tables, char **words, size_t count)
{
	const char *typed = count ? words[count - 1] : "";
	const struct command *named = count > 1 ? command_find(tables, words[0]) : NULL;
	struct line line = { .command = named ? named : command_find(tables, "") };
	size_t at = named ? 1 : 0;
	bool is_option;

	while (at + 1 < count && consume_word(&line, words[at]))
		at++;
	is_option = typed[0] == '-' && !line.options_ended && at + 1 == count;
	if (line.waiting)
		complete_value(line.waiting, typed);
	else if (is_option && text_starts(typed, "--") && strchr(typed, '='))
		complete_value(find_long_option(line.command, typed), strchr(typed, '=') + 1);
	else if (is_option)
		complete_option(line.command, typed, count == 1);
	else if ((count <= 1 && !strchr(typed, '/')) || (count == 2 && !strcmp(words[0], "help")))
		complete_command(tables, typed);
	else if (line.command->runs_program)
		printf("program %zu\n", at);
	else
		complete_operand(&line, typed);
}
