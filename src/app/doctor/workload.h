/* A thread that runs only on request, for the self-test to trace. */
#ifndef APP_DOCTOR_WORKLOAD_H
#define APP_DOCTOR_WORKLOAD_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

#include "app/doctor/timed_call.h"
#include "base/error.h"

struct workload {
	pthread_t thread;
	int32_t tid;
	sem_t go;
	sem_t done;
	struct timed_call *call; /* the call to make instead of a timed run, or NULL */
	uint64_t run_ns;         /* 0 ends the thread */
};

bool workload_start(struct workload *workload, struct error *err);

/*
 * Starts a run that executes branches for RUN_NS of CPU time. Call workload_wait() before the next
 * run.
 */
void workload_run(struct workload *workload, uint64_t run_ns);

/* Has the thread make CALL, and waits until it has finished. */
void workload_call(struct workload *workload, struct timed_call *call);

/* Waits until the thread is asleep again. */
void workload_wait(struct workload *workload);

/* Pins the thread to CPU. Returns false if it may not run there. */
bool workload_move(struct workload *workload, int cpu);

void workload_stop(struct workload *workload);

#endif
