/* The commands that work on saved snapshots: ls, verify, pin, unpin, note, rm, import, export. */
#ifndef APP_RING_COMMANDS_H
#define APP_RING_COMMANDS_H

#include "app/command.h"

extern const struct command ring_commands[];

#endif
