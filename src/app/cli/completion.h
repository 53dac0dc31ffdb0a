/*
 * `auxtop --complete WORD...`, which the scripts in completions/ call. It is not a public
 * interface.
 */
#ifndef APP_CLI_COMPLETION_H
#define APP_CLI_COMPLETION_H

#include "app/cli/command.h"

/*
 * Prints completions. WORDS are the words after "auxtop", up to and including the one being typed,
 * which may be empty.
 *
 * The first line says what the shell should add itself: "nothing", "files", "folders", or "program
 * N" if the words from index N on are another program's command line. Each further line is a
 * candidate, a tab and its description. After "--option=", all of this applies to the value only.
 */
void completion_print(const struct command *const *tables, char **words, size_t count);

#endif
