/*
 * Work that runs on a thread of its own, so that a screen never waits for it. A chore keeps its
 * parent, and so the parent's result, alive. One thread starts, asks and drops them.
 */
#ifndef APP_SAVED_JOB_H
#define APP_SAVED_JOB_H

#include "decode/decoding.h"

struct job;

struct job_ops {
	const char *doing; /* for people: "Decoding" */
	bool exclusive;    /* of such chores with one eldest ancestor, one runs at a time */
	/* Returns the result; or NULL, having filled the chore's ERR. */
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

/* Copies SIZE bytes of ARGUMENTS. PARENT, unless it is NULL, must be done. */
struct job *job_start(const struct job_ops *ops, struct job *parent, const void *arguments,
		      size_t size);

enum job_state job_state(const struct job *job);

/* Blocks until it has ended. */
void job_wait(const struct job *job);

/* NULL unless the chore is done. JOB may be NULL, here and below. */
void *job_result(const struct job *job);

void job_cancel(struct job *job);

/* Replaces *JOB with a new one that does the same. */
void job_restart(struct job **job);

/* Cancels *JOB, lets go of it without waiting, and makes it NULL. */
void job_drop(struct job **job);

/* Readable when a chore has ended or advanced. */
int jobs_wakeup_fd(void);

/* Whether that has happened since the last call. */
bool jobs_have_news(void);

/* For the end, since chores that were dropped may still run. It gives up after TIMEOUT_NS. */
void jobs_wait(uint64_t timeout_ns);

#endif
