/* Starts the traced command, collects its output, and ends it. */
#include "app/recording/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "app/recording/output_relay.h"
#include "base/file.h"
#include "base/units.h"

enum {
	NOT_STARTED = 127,
	END_WAIT_MS = 2000,
	END_STEP_MS = 5,
};

static _Noreturn void exec_child(char **argv, int sync_fd, int output, const sigset_t *mask)
{
	int errnum;
	char go;

	if (output >= 0) {
		/*
		 * Without a controlling terminal, CMD cannot draw on the screen or read its keys.
		 */
		setsid();
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		dup2(output, STDERR_FILENO);
	}
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (read(sync_fd, &go, 1) == 1) {
		execvp(argv[0], argv);
		errnum = errno;
		send(sync_fd, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(NOT_STARTED);
}

bool child_fork(struct child *child, char **argv, bool detached, const sigset_t *mask,
		struct error *err)
{
	int sync_fd[2] = { -1, -1 }, output[2] = { -1, -1 };
	pid_t pid = -1;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sync_fd) == 0 &&
	    (!detached || output_relay_start(&output[1], &output[0])))
		pid = fork();
	if (pid == 0) {
		close(sync_fd[0]);
		exec_child(argv, sync_fd[1], output[1], mask);
	}
	if (pid < 0)
		error_set_errno(err, errno, "cannot start %s", argv[0]);
	*child = (struct child){ pid > 0 ? pid : 0, argv[0],   detached,
				 sync_fd[0],        output[0], .partial_size = 0 };
	file_close(&sync_fd[1]);
	file_close(&output[1]);
	return pid > 0;
}

bool child_release(struct child *child, struct error *err)
{
	int errnum = 0;
	ssize_t got;

	send(child->sync_fd, "", 1, MSG_NOSIGNAL);
	do
		got = read(child->sync_fd, &errnum, sizeof(errnum));
	while (got < 0 && errno == EINTR);
	file_close(&child->sync_fd);
	if (!errnum)
		return true;
	error_set_errno(err, errnum, "cannot run '%s'", child->name);
	if (errnum == ENOENT)
		error_set_remedy(err, "check its name, or give its path");
	return false;
}

static void end_line(struct child *child, struct log *log)
{
	size_t size = child->partial_size;

	size -= size && child->partial[size - 1] == '\r';
	log_add(log, LOG_OUTPUT, "%.*s", (int)size, child->partial);
	child->partial_size = 0;
}

void child_read_output(struct child *child, struct log *log)
{
	struct output_block block;
	ssize_t got = output_relay_read(child->output, &block);

	if (block.skipped && child->partial_size)
		end_line(child, log);
	if (block.skipped)
		log_add(log, LOG_OUTPUT, "[auxtop fell behind, and skipped %s of output]",
			format_size(block.skipped).text);
	for (size_t i = 0; i < block.size; i++) {
		if (block.text[i] != '\n' && block.text[i] != '\0')
			child->partial[child->partial_size++] = block.text[i];
		if (block.text[i] == '\n' || child->partial_size + 1 == sizeof(child->partial))
			end_line(child, log);
	}
	if (got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR)))
		return;
	if (child->partial_size)
		end_line(child, log);
	file_close(&child->output);
}

bool child_reap(struct child *child, int *status)
{
	if (!child->pid || waitpid(child->pid, status, WNOHANG) != child->pid)
		return false;
	child->pid = 0;
	return true;
}

int child_shell_status(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool child_end(struct child *child)
{
	int status;

	file_close(&child->sync_fd);
	if (child->pid && (!child->detached || kill(-child->pid, SIGTERM) != 0))
		kill(child->pid, SIGTERM);
	for (int waited = 0; child->pid && waited < END_WAIT_MS; waited += END_STEP_MS)
		if (!child_reap(child, &status))
			poll(NULL, 0, END_STEP_MS);
	file_close(&child->output);
	return !child->pid;
}
