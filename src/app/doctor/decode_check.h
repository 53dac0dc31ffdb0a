/* The self-test's check of the whole path: a trigger, a snapshot, and decoding it. */
#ifndef APP_DOCTOR_DECODE_CHECK_H
#define APP_DOCTOR_DECODE_CHECK_H

#include "app/doctor/trial.h"

/*
 * Traces a call of the workload under a slow: trigger, and compares the decoded calls or samples
 * with the workload's own clock. Skipped if this build cannot decode the source. Where no probe can
 * be set it goes on without the trigger, and says so.
 */
enum verdict check_decoding(struct trial *trial);

#endif
