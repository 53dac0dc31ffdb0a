/* The self-test's end-to-end check: a trigger fires, and the snapshot is decoded. */
#ifndef APP_DOCTOR_DECODE_CHECK_H
#define APP_DOCTOR_DECODE_CHECK_H

#include "app/doctor/trial.h"

/*
 * Traces a call of the workload under a slow: trigger, and compares the decoded calls or samples
 * with the workload's own timing. The check is skipped if this build cannot decode the source. If
 * no probe can be set, it runs without the trigger and says so in the detail.
 */
enum verdict check_decoding(struct trial *trial);

#endif
