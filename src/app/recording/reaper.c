/* Reaps CMD and its orphans, and decides whether one of the orphans continues CMD as a daemon. */
#include "app/recording/reaper.h"

#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/recording/output_relay.h"
#include "app/recording/target_text.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/*
 * The parent often exits before the daemon has called setsid(). Orphans get the shorter time to do
 * that, or the longer time while they are runnable.
 */
#define MIN_WAIT_NS (100 * NS_PER_MS)
#define MAX_WAIT_NS NS_PER_S

enum {
	PF_FORKNOEXEC = 0x40 /* the task flag that ps(1) shows as "forked but didn't exec" */
};

struct orphan {
	pid_t pid;
	char name[PROC_NAME_SIZE];
	struct proc_stat stat;
};

struct orphans {
	bool any;
	bool unsettled;       /* one of them may be about to become a daemon */
	struct orphan daemon; /* the oldest that can be followed */
	struct orphan other;  /* one that has its own session, but is not to be followed */
};

void reaper_init(struct reaper *reaper, const struct settings *settings, struct child *child,
		 struct hook *hook, struct log *log)
{
	char path[PATH_MAX];

	*reaper = (struct reaper){ settings,
				   child,
				   hook,
				   log,
				   .pid = child->pid,
				   .home_session = child->detached ? child->pid : getsid(0) };
	if (!child->pid || settings->no_follow_daemons)
		return;
	if (file_find_program(child->name, path, sizeof(path)))
		(void)stat(path, &reaper->program);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void reap(struct reaper *reaper)
{
	for (;;) {
		siginfo_t info = { 0 };
		int status;

		waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
		/* The hook's thread needs this status. Until it has it, no other can be seen. */
		reaper->must_retry = info.si_pid && hook_is_running(reaper->hook, info.si_pid);
		if (!info.si_pid || reaper->must_retry)
			return;
		if (info.si_pid != reaper->pid || reaper->ended_ns) {
			waitpid(info.si_pid, &status, WNOHANG);
			continue;
		}
		/* The name can be read only until the process is reaped. */
		proc_name(reaper->pid, reaper->name);
		if (reaper->is_daemon ? waitpid(reaper->pid, &reaper->status, WNOHANG) > 0
				      : child_reap(reaper->child, &reaper->status))
			reaper->ended_ns = clock_monotonic_ns();
	}
}

static bool runs_same_program(const struct reaper *reaper, const struct orphan *orphan)
{
	struct stat program;
	char path[32];

	text_format(path, sizeof(path), "/proc/%d/exe", orphan->pid);
	return !strcmp(orphan->name, reaper->name) ||
	       (stat(path, &program) == 0 && program.st_dev == reaper->program.st_dev &&
		program.st_ino == reaper->program.st_ino);
}

/*
 * A build may start an agent or a compiler cache, and whoever waits for its exit status must not
 * wait for those. A daemon may start its successor with exec, as nginx does in an upgrade.
 */
static bool is_wanted(const struct reaper *reaper, const struct orphan *orphan)
{
	const struct settings *settings = reaper->settings;

	return settings->follow_daemons || settings->detach || settings->live ||
	       (runs_same_program(reaper, orphan) &&
		(reaper->is_daemon || (orphan->stat.flags & PF_FORKNOEXEC)));
}

static bool read_orphan(const struct reaper *reaper, pid_t pid, struct orphan *orphan)
{
	orphan->pid = pid;
	/* If auxtop is the first process of a container, it adopts the relay too. */
	return proc_stat(pid, &orphan->stat) && orphan->stat.parent == getpid() &&
	       proc_name(pid, orphan->name) && strcmp(orphan->name, RELAY_NAME) != 0 &&
	       !hook_has_session(reaper->hook, orphan->stat.session);
}

static struct orphans find_orphans(const struct reaper *reaper)
{
	struct ids pids = proc_processes();
	struct orphans found = { 0 };
	struct orphan orphan;

	for (size_t i = 0; i < pids.count; i++) {
		if (!read_orphan(reaper, pids.ids[i], &orphan))
			continue;
		found.any = true;
		/* Its own child may have been forked after the processes were listed. */
		if (orphan.stat.state == 'Z' && proc_status(orphan.pid, "Threads") <= 1)
			found.unsettled = true;
		else if (orphan.stat.session == reaper->home_session ||
			 orphan.stat.session == getsid(0))
			found.unsettled |=
				strchr("RD", orphan.stat.state) && is_wanted(reaper, &orphan);
		else if (!is_wanted(reaper, &orphan))
			found.other = orphan;
		else if (!found.daemon.pid ||
			 orphan.stat.start_ticks < found.daemon.stat.start_ticks)
			found.daemon = orphan;
	}
	ids_free(&pids);
	return found;
}

static bool follow(struct reaper *reaper, const struct orphan *daemon)
{
	const struct target *target = &reaper->settings->options.target;

	if ((target->no_inherit || target->per_thread) && target_is_command(target)) {
		log_add(reaper->log, LOG_WARNING,
			"%s left the daemon %s (pid %d), which is not traced because of %s",
			reaper->name, daemon->name, daemon->pid,
			target->per_thread ? "--per-thread" : "-i");
		return false;
	}
	log_add(reaper->log, LOG_NOTICE,
		"%s left the daemon %s (pid %d); recording until that ends, or until 'auxtop stop'",
		reaper->name, daemon->name, daemon->pid);
	reaper->pid = daemon->pid;
	reaper->is_daemon = true;
	reaper->ended_ns = 0;
	text_copy(reaper->name, sizeof(reaper->name), daemon->name);
	return true;
}

static bool has_children(void)
{
	return waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) == 0;
}

enum reaper_news reaper_check(struct reaper *reaper, pid_t *pid)
{
	const struct settings *settings = reaper->settings;
	struct orphans found = { 0 };
	uint64_t waited_ns;

	reap(reaper);
	if (!reaper->ended_ns)
		return REAPER_NOTHING;
	waited_ns = clock_monotonic_ns() - reaper->ended_ns;
	if (!reaper->status && !settings->no_follow_daemons && has_children())
		found = find_orphans(reaper);
	if (!found.daemon.pid && found.any &&
	    waited_ns < (found.unsettled ? MAX_WAIT_NS : MIN_WAIT_NS))
		return REAPER_NOTHING;
	if (found.daemon.pid && follow(reaper, &found.daemon))
		return REAPER_FOLLOWS;
	if (found.other.pid)
		log_add(reaper->log, LOG_WARNING,
			"%s left the daemon %s (pid %d), but the recording ends here; "
			"use --follow-daemons to keep recording it",
			reaper->name, found.other.name, found.other.pid);
	log_add(reaper->log, settings->live || reaper->is_daemon ? LOG_NOTICE : LOG_DETAIL,
		"%s ended with status %d", reaper->is_daemon ? reaper->name : reaper->child->name,
		child_shell_status(reaper->status));
	*pid = reaper->pid;
	reaper->pid = 0;
	reaper->ended_ns = 0;
	return REAPER_ENDED;
}

bool reaper_is_busy(const struct reaper *reaper)
{
	return reaper->ended_ns || reaper->must_retry;
}

void reaper_finish(const struct reaper *reaper)
{
	if (reaper->is_daemon && reaper->pid && !reaper->ended_ns)
		log_add(reaper->log, LOG_NOTICE, "the daemon %s (pid %d) is left running",
			reaper->name, reaper->pid);
}
