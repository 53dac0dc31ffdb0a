/* The state that controller.c shares with the capture thread. */
#ifndef APP_RECORDING_CONTROLLER_STATE_H
#define APP_RECORDING_CONTROLLER_STATE_H

#include <semaphore.h>
#include <stdatomic.h>

#include "app/recording/controller.h"
#include "app/recording/request_queue.h"
#include "app/recording/shared_status.h"
#include "app/recording/stack_check.h"
#include "app/recording/timetable.h"

struct controller {
	struct controller_setup setup;
	pthread_t thread;
	sem_t opened;
	struct error open_error;
	uint64_t started_ns;
	struct request_queue requests;
	struct shared_status shared;
	struct stack_check *stack_check;
	atomic_bool abandoned;
	_Atomic uint64_t off_since_ns; /* UNKNOWN while tracing is on */
	_Atomic uint64_t usual_queue;  /* from capture_memory, for the triggers' thread */

	/* Only the capture thread modifies the fields below. */
	struct capture *capture;
	char recording[17];
	bool paused;
	bool target_ended;
	bool ending;
	bool wants_reopen;
	bool has_snapshot;
	int exit_status;
	uint64_t unsaved_gap_ns;
	struct timetable timetable;
};

/*
 * The body of the capture thread, whose CONTEXT is the controller. It opens the events and posts
 * OPENED. If that has failed, CAPTURE is NULL and OPEN_ERROR says why. Otherwise it goes on to
 * record.
 */
void *capture_thread_run(void *context);

/* Logs ERR and answers REQUEST with it. Any thread may call it, without the status's lock. */
void controller_refuse(struct controller *controller, const struct request *request,
		       const struct error *err);

/* Answers a request that has come after the recording began to end. Any thread may call it. */
void controller_refuse_late(struct controller *controller, const struct request *request);

#endif
