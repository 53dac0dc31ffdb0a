/* A thread that runs only when it is told to, for the self-test to trace. */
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
	struct timed_call *call; /* to make instead of a run, or NULL */
	uint64_t run_ns;         /* 0 ends the thread */
};

bool workload_start(struct workload *workload, struct error *err);

/* Has it branch for this much CPU time. Call workload_wait before the next. */
void workload_run(struct workload *workload, uint64_t run_ns);

/* Has it make CALL, and waits for that. */
void workload_call(struct workload *workload, struct timed_call *call);

/* Returns once it sleeps again. */
void workload_wait(struct workload *workload);

/* Keeps it to one CPU. False if it may not run there. */
bool workload_move(struct workload *workload, int cpu);

void workload_stop(struct workload *workload);

#endif
