/*
 * Background jobs. Each runs on its own thread, so that the screen never waits for it. A job holds
 * a reference to its parent, which keeps the parent's result valid. Only one thread may start,
 * query and drop jobs.
 */
#ifndef APP_SAVED_JOB_H
#define APP_SAVED_JOB_H

#include "decode/decoding.h"

struct job;

struct job_ops {
	const char *doing; /* shown to the user: "Decoding" */
	bool exclusive;    /* exclusive jobs with the same root job run one at a time */
	/* Returns the result, or NULL after setting the job's ERR. */
	void *(*run)(struct job *job, const void *arguments);
	void (*free)(void *result);
};

enum job_state {
	JOB_RUNNING,
	JOB_DONE,
	JOB_FAILED,
	JOB_CANCELLED,
};

struct job {
	struct progress progress;
	struct error err;
	const struct job_ops *ops;
	struct job *parent; /* or NULL */
	/* The rest is private. */
	void *arguments;
	size_t size;
	void *result;
	uint64_t notified_ns;
	pthread_mutex_t exclusive_lock;
	_Atomic enum job_state state;
	atomic_uint references;
};

/*
 * Starts a job with a copy of the SIZE bytes at ARGUMENTS. PARENT must be NULL or done. If no
 * thread can be started, the job is returned in the state JOB_FAILED.
 */
struct job *job_start(const struct job_ops *ops, struct job *parent, const void *arguments,
		      size_t size);

enum job_state job_state(const struct job *job);

/* Blocks until the job has ended. */
void job_wait(const struct job *job);

/* Returns NULL unless the job is done. JOB may be NULL here, in job_cancel() and in job_drop(). */
void *job_result(const struct job *job);

void job_cancel(struct job *job);

/* Replaces *JOB with a new job that does the same work. */
void job_restart(struct job **job);

/* Cancels *JOB, releases it without waiting, and sets it to NULL. */
void job_drop(struct job **job);

/* The descriptor becomes readable when a job has ended or made progress. */
int jobs_wakeup_fd(void);

/* Returns whether a job has ended or made progress since the last call. */
bool jobs_have_news(void);

/*
 * Waits up to TIMEOUT_NS for all jobs. Call it before exiting, because dropped jobs may still run.
 */
void jobs_wait(uint64_t timeout_ns);

#endif
