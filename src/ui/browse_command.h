/* `auxtop browse`: the snapshot browser, without a running recording. */
#ifndef UI_BROWSE_COMMAND_H
#define UI_BROWSE_COMMAND_H

#include "app/cli/command.h"

extern const struct command browse_commands[];

#endif
