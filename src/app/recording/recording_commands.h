/* The commands that record without a screen, or control a running recording. */
#ifndef APP_RECORDING_RECORDING_COMMANDS_H
#define APP_RECORDING_RECORDING_COMMANDS_H

#include "app/cli/command.h"

extern const struct command recording_commands[];

#endif
