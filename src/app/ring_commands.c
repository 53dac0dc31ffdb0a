#include "app/ring_commands.h"

#include "app/ring_list.h"

const struct command ring_commands[] = {
	{ "ls", "[DIR]", "List the snapshots in a ring.", ls_options, ls_run, 0, 1, false },
	{ 0 },
};
