/* Runs reference-counted background jobs. */
#include "app/saved/job.h"

#include <poll.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"

#define NOTIFY_INTERVAL_NS (100 * NS_PER_MS)

enum {
	CHECK_MS = 2
};

/* The descriptor is never closed, because a dropped job may outlive the code that polls it. */
static int wakeup_fd = -1;
static atomic_bool news;
static atomic_uint running;

int jobs_wakeup_fd(void)
{
	if (wakeup_fd < 0)
		wakeup_fd = wakeup_fd_new();
	return wakeup_fd;
}

bool jobs_have_news(void)
{
	wakeup_fd_clear(jobs_wakeup_fd());
	return atomic_exchange(&news, false);
}

static void notify(void)
{
	news = true;
	wakeup_fd_signal(wakeup_fd);
}

static void tick(struct progress *progress)
{
	struct job *job = (struct job *)progress;
	uint64_t now_ns = clock_monotonic_ns();

	if (now_ns < job->notified_ns + NOTIFY_INTERVAL_NS)
		return;
	job->notified_ns = now_ns;
	notify();
}

static void release(struct job *job)
{
	while (job && atomic_fetch_sub(&job->references, 1) == 1) {
		struct job *parent = job->parent;

		if (job->result)
			job->ops->free(job->result);
		pthread_mutex_destroy(&job->exclusive_lock);
		free(job->arguments);
		free(job);
		job = parent;
	}
}

static void *work(void *context)
{
	struct job *job = context, *root = job;
	bool exclusive = job->ops->exclusive;

	thread_lower_priority();
	while (root->parent)
		root = root->parent;
	if (exclusive)
		pthread_mutex_lock(&root->exclusive_lock);
	if (!job->progress.cancel)
		job->result = job->ops->run(job, job->arguments);
	if (exclusive)
		pthread_mutex_unlock(&root->exclusive_lock);
	if (job->result)
		job->state = JOB_DONE;
	else
		job->state = job->progress.cancel ? JOB_CANCELLED : JOB_FAILED;
	notify();
	release(job);
	running--;
	return NULL;
}

struct job *job_start(const struct job_ops *ops, struct job *parent, const void *arguments,
		      size_t size)
{
	struct job *job = must_alloc(1, sizeof(*job));
	pthread_t thread;

	(void)jobs_wakeup_fd();
	job->progress.tick = tick;
	job->ops = ops;
	job->parent = parent;
	job->arguments = must_copy(arguments, 1, size);
	job->size = size;
	job->references = 2;
	pthread_mutex_init(&job->exclusive_lock, NULL);
	if (parent)
		parent->references++;
	running++;
	if (thread_start(&thread, "job", work, job, &job->err)) {
		pthread_detach(thread);
		return job;
	}
	running--;
	job->references = 1;
	job->state = JOB_FAILED;
	return job;
}

enum job_state job_state(const struct job *job)
{
	return job->state;
}

void job_wait(const struct job *job)
{
	while (job->state == JOB_RUNNING)
		(void)poll(NULL, 0, CHECK_MS);
}

void *job_result(const struct job *job)
{
	return job && job->state == JOB_DONE ? job->result : NULL;
}

void job_cancel(struct job *job)
{
	if (job)
		job->progress.cancel = true;
}

void job_restart(struct job **job)
{
	struct job *old = *job;

	*job = job_start(old->ops, old->parent, old->arguments, old->size);
	job_drop(&old);
}

void job_drop(struct job **job)
{
	job_cancel(*job);
	release(*job);
	*job = NULL;
}

void jobs_wait(uint64_t timeout_ns)
{
	uint64_t start_ns = clock_monotonic_ns();

	while (running && clock_monotonic_ns() - start_ns < timeout_ns)
		(void)poll(NULL, 0, CHECK_MS);
}
