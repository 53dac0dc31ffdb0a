/* The traced command, CMD. It is forked, blocked until its events are open, and then released. */
#ifndef APP_RECORDING_CHILD_H
#define APP_RECORDING_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "app/control/log.h"

struct child {
	pid_t pid; /* 0 if there is none, or it has been reaped */
	const char *name;
	bool detached; /* it runs in its own session, and its output is relayed to OUTPUT */
	int sync_fd;   /* a socket that releases it, and reports a failed exec */
	int output;
	char partial[1000]; /* an incomplete line of output */
	size_t partial_size;
};

#define NO_CHILD ((struct child){ .sync_fd = -1, .output = -1 })

/*
 * Forks the child, which waits for child_release() and then starts with the signal mask MASK. Call
 * it before any thread is started. Fails if the fork does.
 */
bool child_fork(struct child *child, char **argv, bool detached, const sigset_t *mask,
		struct error *err);

/* Lets the child call exec, and waits until it has. Fails if the exec does. */
bool child_release(struct child *child, struct error *err);

/* Moves pending output to LOG, and closes OUTPUT at EOF. */
void child_read_output(struct child *child, struct log *log);

/* If the child has ended, reaps it, stores its waitpid() status and returns true. */
bool child_reap(struct child *child, int *status);

/* Converts a waitpid() status to the exit status that a shell would report. */
int child_shell_status(int status);

/* Sends SIGTERM and waits briefly. Returns false if the child is still running. */
bool child_end(struct child *child);

#endif
