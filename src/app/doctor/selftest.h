/* Tests that this machine's driver behaves as auxtop assumes, by tracing a thread of auxtop. */
#ifndef APP_DOCTOR_SELFTEST_H
#define APP_DOCTOR_SELFTEST_H

#include <stdbool.h>

#include "base/json.h"

/*
 * Runs every check, and returns an array of objects with the keys "check", "result" and "detail".
 * The result is "ok", "failed" or "skipped". Nothing is written to disk.
 */
json_t *selftest_run(const char *event, bool sampled);

#endif
