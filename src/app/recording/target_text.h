/* Describes the traced target, for example as "all CPUs" or "pid 4121 gateway". */
#ifndef APP_RECORDING_TARGET_TEXT_H
#define APP_RECORDING_TARGET_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "capture/plan/record_options.h"

/* COMMAND is CMD, or NULL. */
void target_text(const struct target *target, bool cpu_wide, char *const *command, char *out,
		 size_t size);

/* Returns whether CMD, if there is one, is the target and does not merely set the duration. */
bool target_is_command(const struct target *target);

#endif
