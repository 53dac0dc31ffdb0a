/* The commands that decode a recording: report and dump. */
#ifndef APP_SAVED_DECODE_COMMANDS_H
#define APP_SAVED_DECODE_COMMANDS_H

#include "app/cli/command.h"

extern const struct command decode_commands[];

#endif
