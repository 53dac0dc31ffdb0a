/* The commands that explain a recording: report and dump. */
#ifndef APP_DECODE_COMMANDS_H
#define APP_DECODE_COMMANDS_H

#include "app/command.h"

extern const struct command decode_commands[];

#endif
