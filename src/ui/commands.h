/* The commands that open a screen. */
#ifndef UI_COMMANDS_H
#define UI_COMMANDS_H

#include "app/command.h"

/* The row named "" is the live screen. */
extern const struct command screen_commands[];

#endif
