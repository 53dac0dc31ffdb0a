/* `auxtop` with no command: records and opens the live screen. */
#ifndef UI_LIVE_COMMAND_H
#define UI_LIVE_COMMAND_H

#include "app/cli/command.h"

/* The command named "" is the live screen. */
extern const struct command screen_commands[];

#endif
