/* `auxtop doctor`: reports what this machine can trace, and what prevents tracing. */
#ifndef APP_DOCTOR_DOCTOR_H
#define APP_DOCTOR_DOCTOR_H

#include "app/cli/command.h"

extern const struct command doctor_commands[];

#endif
