/* Finds out what this machine can trace. */
#ifndef APP_DOCTOR_SURVEY_H
#define APP_DOCTOR_SURVEY_H

#include <stdbool.h>

#include "base/json.h"

/* Returns the report of `doctor --json`. With SELFTEST, it also tests each usable source. */
json_t *survey_machine(bool selftest);

#endif
