/* The thread that the self-test traces. */
#include "app/doctor/workload.h"

#include <sched.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "base/numbers.h"
#include "base/thread.h"
#include "capture/system/proc.h"

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0)
		continue;
}

static void *run(void *context)
{
	struct workload *workload = context;
	volatile uint64_t state = 1;

	workload->tid = gettid();
	for (;;) {
		uint64_t end_ns;

		sem_post(&workload->done);
		wait_for(&workload->go);
		if (workload->call) {
			timed_call_run(workload->call);
			continue;
		}
		if (!workload->run_ns)
			return NULL;
		/*
		 * Branch pseudo-randomly, so that no lap of the buffer looks like the previous one.
		 */
		for (end_ns = clock_cpu_ns() + workload->run_ns; clock_cpu_ns() < end_ns;)
			for (uint64_t steps = 1000 + state % 64; steps; steps--)
				state = state >> 63 ? state * 3 + 1 : state * 5 + 3;
	}
}

void workload_wait(struct workload *workload)
{
	wait_for(&workload->done);
	while (proc_state(workload->tid) == 'R')
		usleep(100);
	/* The thread's state changes to sleeping shortly before it is switched out. */
	usleep(1000);
}

bool workload_start(struct workload *workload, struct error *err)
{
	sem_init(&workload->go, 0, 0);
	sem_init(&workload->done, 0, 0);
	if (!thread_start(&workload->thread, "selftest", run, workload, err))
		return false;
	/* auxtop's uprobes ignore threads whose names start with "auxtop". */
	pthread_setname_np(workload->thread, "selftest");
	workload_wait(workload);
	return true;
}

void workload_run(struct workload *workload, uint64_t run_ns)
{
	workload->run_ns = run_ns;
	sem_post(&workload->go);
}

void workload_call(struct workload *workload, struct timed_call *call)
{
	workload->call = call;
	sem_post(&workload->go);
	workload_wait(workload);
	workload->call = NULL;
}

bool workload_move(struct workload *workload, int cpu)
{
	struct cpus only = { 0 };

	cpus_add(&only, cpu);
	return sched_setaffinity(workload->tid, sizeof(only.words),
				 (cpu_set_t *)(void *)only.words) == 0;
}

void workload_stop(struct workload *workload)
{
	workload->run_ns = 0;
	sem_post(&workload->go);
	pthread_join(workload->thread, NULL);
}
