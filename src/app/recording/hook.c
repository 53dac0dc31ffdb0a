/* Runs the --on-snapshot command, with the snapshot described in its environment. */
#include "app/recording/hook.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/recording/child.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/thread.h"

#define TIMEOUT_NS (10 * NS_PER_S)

enum {
	MAX_WAITING = 256,
	CHECK_MS = 10,
	KEPT_OUTPUT = 65536,
	SHOWN_OUTPUT = 200,
	KEPT_SESSIONS = 64,
};

struct hook_run {
	uint64_t id;
	struct names variables;
};

struct hook {
	const char *command;
	char *ring;
	struct log *log;
	pthread_t thread;
	int wakeup_fd;
	pthread_mutex_t lock; /* protects the fields below */
	struct queue runs;
	uint64_t deadline_ns; /* UNKNOWN until the recording ends */
	pid_t running;
	pid_t sessions[KEPT_SESSIONS]; /* of the latest runs */
	size_t run_count;
};

static void add_text(struct names *variables, const char *name, const char *value)
{
	*ARRAY_ADD(variables->names, variables->count) =
		must_format("AUXTOP_%s=%s", name, value ? value : "");
}

static void add_number(struct names *variables, const char *name, uint64_t value)
{
	char text[24] = "";

	if (value != UNKNOWN)
		text_format(text, sizeof(text), "%" PRIu64, value);
	add_text(variables, name, text);
}

void hook_submit(struct hook *hook, const struct summary *summary, const struct ring_saved *saved)
{
	char *path = must_format("%s/%s", hook->ring, saved->file);
	struct hook_run run = { .id = saved->id };
	bool queued;

	add_text(&run.variables, "FILE", path);
	add_text(&run.variables, "RING", hook->ring);
	add_number(&run.variables, "ID", saved->id);
	add_text(&run.variables, "TIME", format_wall_time(summary->wall_ns).text);
	add_text(&run.variables, "TRIGGER", summary->trigger);
	add_text(&run.variables, "DETAIL", summary->detail);
	add_text(&run.variables, "SOURCE", summary->source);
	add_text(&run.variables, "RECORDING", summary->recording);
	add_number(&run.variables, "CALL_NS", summary->call_ns);
	add_number(&run.variables, "TID",
		   summary->trigger_tid < 0 ? UNKNOWN : (uint64_t)summary->trigger_tid);
	add_number(&run.variables, "TRACE_BYTES", summary_trace_bytes(summary));
	add_number(&run.variables, "FILE_BYTES", saved->file_bytes);
	free(path);
	pthread_mutex_lock(&hook->lock);
	queued = hook->runs.count < MAX_WAITING;
	if (queued)
		queue_push(&hook->runs, &run);
	pthread_mutex_unlock(&hook->lock);
	wakeup_fd_signal(hook->wakeup_fd);
	if (queued)
		return;
	log_add(hook->log, LOG_WARNING, "--on-snapshot is %d snapshots behind, and skips %s",
		MAX_WAITING, saved->file);
	names_free(&run.variables);
}

static int spawn(const struct hook *hook, const struct hook_run *run, int output, pid_t *pid)
{
	char *argv[] = { "sh", "-c", (char *)hook->command, NULL }, **environment = NULL;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	size_t count = 0;
	sigset_t none;
	int errnum;

	/* If a variable appears twice, the shell uses the last value. */
	for (char **variable = environ; *variable; variable++)
		*ARRAY_ADD(environment, count) = *variable;
	for (size_t i = 0; i <= run->variables.count; i++)
		*ARRAY_ADD(environment, count) =
			i < run->variables.count ? run->variables.names[i] : NULL;
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	errnum = posix_spawn(pid, "/bin/sh", &actions, &attributes, argv, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	free(environment);
	return errnum;
}

static bool is_overdue(struct hook *hook)
{
	bool overdue;

	pthread_mutex_lock(&hook->lock);
	overdue = clock_monotonic_ns() >= hook->deadline_ns;
	pthread_mutex_unlock(&hook->lock);
	return overdue;
}

static void report_failure(const struct hook *hook, const struct hook_run *run, int output,
			   int status)
{
	uint64_t size = (uint64_t)lseek(output, 0, SEEK_END), shown = min_u64(size, SHOWN_OUTPUT);
	char tail[SHOWN_OUTPUT + 1] = "";

	if (file_read_at(output, size - shown, tail, shown) && shown && tail[shown - 1] == '\n')
		tail[shown - 1] = '\0';
	log_add(hook->log, LOG_WARNING,
		"--on-snapshot ended with status %d for snapshot %" PRIu64 "%s%s",
		child_shell_status(status), run->id, tail[0] ? ": " : "", tail);
}

/* The output goes to a memfd rather than a pipe, so that the command can outlive auxtop. */
static void run_command(struct hook *hook, const struct hook_run *run)
{
	int output = memfd_create("hook", MFD_CLOEXEC), status = 0, errnum;
	pid_t pid = 0;

	fcntl(output, F_SETFL, O_APPEND);
	pthread_mutex_lock(&hook->lock);
	errnum = output < 0 ? errno : spawn(hook, run, output, &pid);
	hook->running = hook->sessions[hook->run_count++ % KEPT_SESSIONS] = pid;
	pthread_mutex_unlock(&hook->lock);
	while (!errnum && waitpid(pid, &status, WNOHANG) == 0) {
		if (is_overdue(hook)) {
			log_add(hook->log, LOG_WARNING, "--on-snapshot (pid %d) is left running",
				pid);
			break;
		}
		if (lseek(output, 0, SEEK_END) > KEPT_OUTPUT && ftruncate(output, 0) != 0)
			break;
		poll(NULL, 0, CHECK_MS);
	}
	pthread_mutex_lock(&hook->lock);
	hook->running = 0;
	pthread_mutex_unlock(&hook->lock);
	if (errnum)
		log_add(hook->log, LOG_WARNING, "cannot start --on-snapshot: %s",
			strerrordesc_np(errnum));
	else if (status)
		report_failure(hook, run, output, status);
	file_close(&output);
}

static void *serve(void *context)
{
	struct hook *hook = context;
	size_t skipped = 0;

	for (bool ending = false, found = true; found || !ending;) {
		struct hook_run run;

		if (!found)
			poll(&(struct pollfd){ .fd = hook->wakeup_fd, .events = POLLIN }, 1, -1);
		wakeup_fd_clear(hook->wakeup_fd);
		pthread_mutex_lock(&hook->lock);
		ending = hook->deadline_ns != UNKNOWN;
		found = queue_take(&hook->runs, &run);
		pthread_mutex_unlock(&hook->lock);
		if (!found)
			continue;
		if (is_overdue(hook))
			skipped++;
		else
			run_command(hook, &run);
		names_free(&run.variables);
	}
	if (skipped)
		log_add(hook->log, LOG_WARNING,
			"--on-snapshot was not run for the last %zu snapshots", skipped);
	return NULL;
}

static void release(struct hook *hook)
{
	queue_free(&hook->runs);
	file_close(&hook->wakeup_fd);
	free(hook->ring);
	free(hook);
}

struct hook *hook_start(const char *command, const char *ring, struct log *log, struct error *err)
{
	struct hook *hook = must_alloc(1, sizeof(*hook));
	char *whole = realpath(ring, NULL);

	*hook = (struct hook){ command,
			       whole ? whole : must_strdup(ring),
			       log,
			       .wakeup_fd = wakeup_fd_new(),
			       .runs = QUEUE_OF(struct hook_run),
			       .deadline_ns = UNKNOWN };
	pthread_mutex_init(&hook->lock, NULL);
	if (thread_start(&hook->thread, "hook", serve, hook, err))
		return hook;
	release(hook);
	return NULL;
}

bool hook_is_running(struct hook *hook, pid_t pid)
{
	bool running;

	if (!hook)
		return false;
	pthread_mutex_lock(&hook->lock);
	running = hook->running == pid;
	pthread_mutex_unlock(&hook->lock);
	return running;
}

bool hook_has_session(struct hook *hook, pid_t session)
{
	bool found = false;

	if (!hook || !session)
		return false;
	pthread_mutex_lock(&hook->lock);
	for (size_t i = 0; i < KEPT_SESSIONS; i++)
		found |= hook->sessions[i] == session;
	pthread_mutex_unlock(&hook->lock);
	return found;
}

void hook_finish(struct hook *hook)
{
	if (!hook)
		return;
	pthread_mutex_lock(&hook->lock);
	hook->deadline_ns = clock_monotonic_ns() + TIMEOUT_NS;
	pthread_mutex_unlock(&hook->lock);
	wakeup_fd_signal(hook->wakeup_fd);
	pthread_join(hook->thread, NULL);
	release(hook);
}
