/* The state and helpers that the checks of the self-test share. */
#ifndef APP_DOCTOR_TRIAL_H
#define APP_DOCTOR_TRIAL_H

#include "app/doctor/workload.h"
#include "capture/session/capture.h"

enum verdict {
	PASSED,
	FAILED,
	SKIPPED,
};

/* The capture and the snapshot are released after each check. */
struct trial {
	struct event_option event;
	uint64_t small_buffer;
	struct workload workload;
	struct capture *capture;
	struct snapshot *snapshot; /* the latest */
	char detail[1000];
};

/* Sets the detail, and returns VERDICT. */
PRINTF_LIKE(3, 4)
enum verdict trial_result(struct trial *trial, enum verdict verdict, const char *format, ...);

static inline enum verdict passed_if(bool good)
{
	return good ? PASSED : FAILED;
}

/*
 * Opens the capture with the trial's event. If OPTIONS has no target, it traces the workload's
 * thread into a buffer of its own. On failure the detail says why.
 */
bool trial_begin(struct trial *trial, struct record_options options);

#endif
