/*
 * Decodes a few of the newest samples during a recording, to tell the user of broken or unnamed
 * stacks before the snapshot that matters is taken.
 */
#ifndef APP_RECORDING_STACK_CHECK_H
#define APP_RECORDING_STACK_CHECK_H

#include "app/control/log.h"
#include "app/control/status.h"
#include "capture/session/capture.h"

struct stack_check;

struct stack_check *stack_check_new(struct log *log);

/*
 * For the capture thread. Starts a check on a thread of its own if one is due: soon after the
 * start, and later only while the status is WATCHED.
 */
void stack_check_poll(struct stack_check *check, struct capture *capture, bool watched);

/* Sets the result of the latest check in STATUS. Any thread may call it. */
void stack_check_status(struct stack_check *check, struct status *status);

/* Cancels a running check. Call it before the capture is freed. */
void stack_check_free(struct stack_check *check);

#endif
