/*
 * Waits for CMD to end, and follows it if it becomes a daemon. auxtop adopts CMD's orphans for this
 * purpose, and therefore reaps them too. auxtop-record(1) has the rule for what is a daemon.
 */
#ifndef APP_RECORDING_REAPER_H
#define APP_RECORDING_REAPER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "app/recording/child.h"
#include "app/recording/hook.h"
#include "app/recording/settings.h"
#include "capture/system/proc.h"

struct reaper {
	const struct settings *settings;
	struct child *child;
	struct hook *hook; /* or NULL */
	struct log *log;
	struct stat program; /* CMD's file */
	pid_t home_session;  /* the session in which CMD was started */
	pid_t pid;           /* CMD, or the daemon that replaced it; 0 after the end */
	char name[PROC_NAME_SIZE];
	bool is_daemon;
	int status;        /* from waitpid(), once ENDED_NS is set */
	uint64_t ended_ns; /* when PID was reaped, or 0 */
	bool must_retry;
};

enum reaper_news {
	REAPER_NOTHING,
	REAPER_FOLLOWS, /* the reaper's PID and NAME are now those of a daemon */
	REAPER_ENDED,   /* the process has ended with STATUS, and left no daemon to follow */
};

/* Call it after child_fork(), and before child_release(). */
void reaper_init(struct reaper *reaper, const struct settings *settings, struct child *child,
		 struct hook *hook, struct log *log);

/* Call it after each SIGCHLD. With REAPER_ENDED, *PID is the process that ended. */
enum reaper_news reaper_check(struct reaper *reaper, pid_t *pid);

/* Returns whether reaper_check() must be called again in REAPER_RETRY_MS, even without a signal. */
bool reaper_is_busy(const struct reaper *reaper);

enum {
	REAPER_RETRY_MS = 10
};

/* Logs that a daemon is left running, if one is. */
void reaper_finish(const struct reaper *reaper);

#endif
