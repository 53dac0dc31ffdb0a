#include "capture/tasks/titles.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/thread.h"
#include "capture/system/proc.h"
#include "capture/system/proc_title.h"

/* Most titles are set just after a fork, so the interval starts short and then grows. */
#define FIRST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (2 * NS_PER_S)
#define MAX_WAIT_NS (100 * NS_PER_MS)
/* A title that is read longer than this after a snapshot says little about that snapshot. */
#define MAX_DELAY_NS NS_PER_S

enum {
	MAX_ENDED = 4096,
	REST_FACTOR = 200, /* between snapshots, the thread uses at most 1/200 of a CPU */
};

struct watched {
	int32_t pid;
	uint64_t serial; /* changes with exec, and when the pid is reused */
	uint64_t due_ns; /* UNKNOWN once the process has ended */
	uint64_t interval_ns;
	uint64_t ended_ns; /* in perf's clock */
	char *text;
};

struct titles {
	pthread_t thread;
	struct cgroup *cgroup; /* a copy, because the thread may outlive the recording */
	pthread_mutex_t lock;  /* never held during a read */
	pthread_cond_t changed;
	struct map processes;
	uint64_t next_serial;
	int32_t ended[MAX_ENDED]; /* a ring of the ended processes that have a title */
	size_t ended_count;
	struct ids urgent; /* a snapshot waits for these */
	uint64_t requests;
	uint64_t answers;
	uint64_t reading_since_ns; /* UNKNOWN between reads */
	bool stopping;
	bool abandoned; /* the thread must free this structure */
};

static void free_watched(void *value)
{
	struct watched *watched = value;

	if (watched)
		free(watched->text);
	free(watched);
}

static void destroy(struct titles *titles)
{
	map_free(&titles->processes, free_watched);
	ids_free(&titles->urgent);
	cgroup_free(titles->cgroup);
	pthread_cond_destroy(&titles->changed);
	pthread_mutex_destroy(&titles->lock);
	free(titles);
}

static void wait_until(struct titles *titles, uint64_t time_ns)
{
	struct timespec time = { (time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S) };

	pthread_cond_clockwait(&titles->changed, &titles->lock, CLOCK_MONOTONIC, &time);
}

/* The lock must be held. It is released during the read. */
static void read_title(struct titles *titles, int32_t pid)
{
	struct watched *watched = map_get(&titles->processes, (uint32_t)pid);
	char text[PROC_TITLE_SIZE];
	uint64_t serial;
	bool known;

	if (!watched || watched->due_ns == UNKNOWN || titles->stopping)
		return;
	serial = watched->serial;
	titles->reading_since_ns = clock_monotonic_ns();
	watched->interval_ns = min_u64(4 * watched->interval_ns, LONGEST_INTERVAL_NS);
	/* Rounding makes many processes due at once, which saves wakeups. */
	watched->due_ns = round_up(titles->reading_since_ns + 1, watched->interval_ns);
	pthread_mutex_unlock(&titles->lock);
	known = (!titles->cgroup || cgroup_has(titles->cgroup, pid)) && proc_title(pid, text);
	pthread_mutex_lock(&titles->lock);
	titles->reading_since_ns = UNKNOWN;
	watched = map_get(&titles->processes, (uint32_t)pid);
	if (!known || !watched || watched->serial != serial)
		return;
	free(watched->text);
	watched->text = text[0] ? must_strdup(text) : NULL;
}

static void read_urgent(struct titles *titles)
{
	struct ids pids = titles->urgent;
	uint64_t requests = titles->requests;

	if (titles->answers == requests)
		return;
	titles->urgent = (struct ids){ 0 };
	for (size_t i = 0; i < pids.count; i++)
		read_title(titles, pids.ids[i]);
	ids_free(&pids);
	titles->answers = requests;
	pthread_cond_broadcast(&titles->changed);
}

/* Returns when the next title is due, or 0 if it has read any. */
static uint64_t read_due(struct titles *titles)
{
	uint64_t now_ns = clock_monotonic_ns(), next_ns = now_ns + LONGEST_INTERVAL_NS;
	const struct watched *watched;
	struct ids pids = { 0 };

	for (size_t at = 0; (watched = map_next(&titles->processes, &at));) {
		if (watched->due_ns <= now_ns)
			ids_add(&pids, watched->pid);
		next_ns = min_u64(next_ns, watched->due_ns <= now_ns ? 0 : watched->due_ns);
	}
	for (size_t i = 0; i < pids.count; i++) {
		read_urgent(titles);
		read_title(titles, pids.ids[i]);
	}
	ids_free(&pids);
	return next_ns;
}

static uint64_t thread_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static void *run(void *context)
{
	struct titles *titles = context;
	uint64_t rest_until_ns = 0;
	bool abandoned;

	pthread_mutex_lock(&titles->lock);
	while (!titles->stopping) {
		uint64_t next_ns = 0;

		if (clock_monotonic_ns() >= rest_until_ns) {
			uint64_t before_ns = thread_time_ns();

			next_ns = read_due(titles);
			rest_until_ns =
				clock_monotonic_ns() + REST_FACTOR * (thread_time_ns() - before_ns);
		}
		read_urgent(titles);
		if (!titles->stopping && titles->answers == titles->requests)
			wait_until(titles, max_u64(next_ns, rest_until_ns));
	}
	abandoned = titles->abandoned;
	pthread_mutex_unlock(&titles->lock);
	if (abandoned)
		destroy(titles);
	return NULL;
}

struct titles *titles_new(const struct cgroup *cgroup, struct error *err)
{
	struct titles *titles = must_alloc(1, sizeof(*titles));

	titles->reading_since_ns = UNKNOWN;
	titles->cgroup = cgroup ? cgroup_copy(cgroup) : NULL;
	pthread_mutex_init(&titles->lock, NULL);
	pthread_cond_init(&titles->changed, NULL);
	if (thread_start(&titles->thread, "titles", run, titles, err))
		return titles;
	destroy(titles);
	return NULL;
}

void titles_free(struct titles *titles)
{
	pthread_t thread;
	bool reading;

	if (!titles)
		return;
	pthread_mutex_lock(&titles->lock);
	thread = titles->thread;
	titles->stopping = true;
	reading = titles->abandoned = titles->reading_since_ns != UNKNOWN;
	pthread_cond_broadcast(&titles->changed);
	pthread_mutex_unlock(&titles->lock);
	if (reading) {
		pthread_detach(thread);
		return;
	}
	pthread_join(thread, NULL);
	destroy(titles);
}

void titles_watch(struct titles *titles, int32_t pid)
{
	struct watched watched = { pid, .due_ns = clock_monotonic_ns() + FIRST_INTERVAL_NS,
				   .interval_ns = FIRST_INTERVAL_NS };

	if (!titles)
		return;
	pthread_mutex_lock(&titles->lock);
	watched.serial = titles->next_serial++;
	free_watched(map_put(&titles->processes, (uint32_t)pid,
			     must_copy(&watched, 1, sizeof(watched))));
	pthread_cond_broadcast(&titles->changed);
	pthread_mutex_unlock(&titles->lock);
}

/* Keeps the title of PID in place of the one whose process ended longest ago. */
static void keep_ended(struct titles *titles, int32_t pid)
{
	int32_t *slot = &titles->ended[titles->ended_count++ % MAX_ENDED];
	const struct watched *oldest = map_get(&titles->processes, (uint32_t)*slot);

	if (oldest && oldest->due_ns == UNKNOWN && *slot != pid)
		free_watched(map_remove(&titles->processes, (uint32_t)*slot));
	*slot = pid;
}

void titles_end(struct titles *titles, int32_t pid, uint64_t time_ns)
{
	struct watched *watched;

	if (!titles)
		return;
	pthread_mutex_lock(&titles->lock);
	watched = map_get(&titles->processes, (uint32_t)pid);
	if (watched && watched->text) {
		watched->due_ns = UNKNOWN;
		watched->ended_ns = time_ns;
		keep_ended(titles, pid);
	} else {
		free_watched(map_remove(&titles->processes, (uint32_t)pid));
	}
	pthread_mutex_unlock(&titles->lock);
}

void titles_add_to(struct titles *titles, int32_t pid, struct snapshot *snapshot)
{
	const struct watched *watched;

	if (!titles)
		return;
	pthread_mutex_lock(&titles->lock);
	watched = map_get(&titles->processes, (uint32_t)pid);
	if (watched)
		*ARRAY_ADD(snapshot->titles, snapshot->title_count) = (struct process_title){
			pid,
			watched->due_ns == UNKNOWN ? watched->ended_ns : snapshot->summary.time_ns,
			watched->text ? must_strdup(watched->text) : NULL
		};
	pthread_mutex_unlock(&titles->lock);
}

static void refresh(struct titles *titles, struct snapshot *snapshot)
{
	uint64_t now_ns = clock_monotonic_ns();

	/* If the thread is blocked on some process, waiting would only delay every snapshot. */
	if (sub_sat(now_ns, titles->reading_since_ns) > MAX_WAIT_NS)
		return;
	for (size_t i = 0; i < snapshot->title_count; i++)
		ids_add(&titles->urgent, snapshot->titles[i].pid);
	titles->requests++;
	pthread_cond_broadcast(&titles->changed);
	while (titles->answers != titles->requests && clock_monotonic_ns() < now_ns + MAX_WAIT_NS)
		wait_until(titles, now_ns + MAX_WAIT_NS);
	for (size_t i = 0; i < snapshot->title_count; i++) {
		struct process_title *title = &snapshot->titles[i];
		const struct watched *watched = map_get(&titles->processes, (uint32_t)title->pid);

		if (watched && watched->text) {
			free(title->text);
			title->text = must_strdup(watched->text);
		}
	}
}

void titles_complete(struct titles *titles, struct snapshot *snapshot)
{
	size_t count = 0;

	if (!titles || !snapshot->title_count)
		return;
	pthread_mutex_lock(&titles->lock);
	if (sub_sat(clock_wall_ns(), snapshot->summary.wall_ns) < MAX_DELAY_NS)
		refresh(titles, snapshot);
	pthread_mutex_unlock(&titles->lock);
	for (size_t i = 0; i < snapshot->title_count; i++)
		if (snapshot->titles[i].text)
			snapshot->titles[count++] = snapshot->titles[i];
	snapshot->title_count = count;
}
