/* CMD: forked, held until its events are open, and then let go. */
#ifndef APP_RECORDING_CHILD_H
#define APP_RECORDING_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "app/control/log.h"

struct child {
	pid_t pid; /* 0 if there is none, or it has been reaped */
	const char *name;
	bool detached; /* in a session of its own, with its output going to OUTPUT */
	int sync_fd;   /* to let it go, and to hear whether its exec failed */
	int output;
	char partial[1000]; /* a line of output that has not ended yet */
	size_t partial_size;
};

#define NO_CHILD ((struct child){ .sync_fd = -1, .output = -1 })

/* Call it while there is one thread. The program will start with the signal mask MASK. */
bool child_fork(struct child *child, char **argv, bool detached, const sigset_t *mask,
		struct error *err);

/* Returns once it has exec'd. Fails if it could not. */
bool child_release(struct child *child, struct error *err);

/* Moves the output that is waiting to LOG, and closes OUTPUT at its end. */
void child_read_output(struct child *child, struct log *log);

/* If it has ended: reaps it, and gives its status as waitpid does. */
bool child_reap(struct child *child, int *status);

/* That status as a shell would give it. */
int child_shell_status(int status);

/* Sends SIGTERM and waits a moment. False if it is still running. */
bool child_end(struct child *child);

#endif
