/* `auxtop explain`. */
#ifndef APP_SAVED_EXPLAIN_COMMAND_H
#define APP_SAVED_EXPLAIN_COMMAND_H

#include "app/cli/command.h"

extern const struct command_option explain_options[];

int explain_run(const struct command *command, int argc, char **argv);

#endif
