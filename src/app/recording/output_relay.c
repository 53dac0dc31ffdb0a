/* Passes CMD's output on to auxtop, and discards what auxtop does not take. */
#include "app/recording/output_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
	MAX_BLOCKS = 64,
	FROM_CMD = STDIN_FILENO,
	TO_AUXTOP = STDOUT_FILENO,
};

/* A circular list of the blocks that have not been sent. */
struct backlog {
	struct output_block *blocks;
	size_t first;
	size_t count;
};

static struct output_block *block_at(const struct backlog *backlog, size_t index)
{
	return &backlog->blocks[(backlog->first + index) % MAX_BLOCKS];
}

static void remove_oldest(struct backlog *backlog)
{
	backlog->first = --backlog->count ? (backlog->first + 1) % MAX_BLOCKS : 0;
}

static struct output_block *block_with_room(struct backlog *backlog)
{
	struct output_block *block = backlog->count ? block_at(backlog, backlog->count - 1) : NULL;

	if (block && block->size < sizeof(block->text))
		return block;
	if (backlog->count == MAX_BLOCKS) {
		block = block_at(backlog, 0);
		remove_oldest(backlog);
		block_at(backlog, 0)->skipped = block->skipped + block->size;
	}
	block = block_at(backlog, backlog->count++);
	block->skipped = block->size = 0;
	return block;
}

/* Returns false at the end of CMD's output. */
static bool receive(struct backlog *backlog)
{
	struct output_block *block = block_with_room(backlog);
	ssize_t got = read(FROM_CMD, block->text + block->size, sizeof(block->text) - block->size);

	block->size += got > 0 ? (size_t)got : 0;
	return got > 0 || (got < 0 && errno == EINTR);
}

/* Returns false if auxtop is gone. */
static bool send_oldest(struct backlog *backlog)
{
	const struct output_block *block = block_at(backlog, 0);

	if (send(TO_AUXTOP, block, offsetof(struct output_block, text) + block->size,
		 MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return errno != EPIPE && errno != ECONNRESET;
	remove_oldest(backlog);
	return true;
}

static void relay(void)
{
	struct backlog backlog = { .blocks = must_alloc(MAX_BLOCKS, sizeof(*backlog.blocks)) };
	bool reading = true, sending = true;

	while (reading || backlog.count) {
		struct pollfd fds[] = { { reading ? FROM_CMD : -1, POLLIN, 0 },
					{ backlog.count ? TO_AUXTOP : -1, POLLOUT, 0 } };

		poll(fds, COUNT_OF(fds), -1);
		if (fds[0].revents)
			reading = receive(&backlog);
		if (fds[1].revents)
			sending = send_oldest(&backlog);
		if (!sending)
			backlog.count = 0;
	}
}

/* pidof and "pkill -f" match the arguments, which the kernel reads from the process's memory. */
static void rename_process(void)
{
	FILE *arguments = fopen("/proc/self/cmdline", "re");
	size_t size = 0;

	prctl(PR_SET_NAME, RELAY_NAME);
	if (!arguments)
		return;
	while (getc(arguments) != EOF)
		size++;
	(void)fclose(arguments);
	memset(program_invocation_name, 0, size);
	text_copy(program_invocation_name, size, RELAY_NAME);
}

/* Forks again, so that the relay is not auxtop's child. Exits with 0 or an errno value. */
static _Noreturn void start_relay(int from_cmd, int to_auxtop)
{
	sigset_t all;
	pid_t pid;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	rename_process();
	/* It may outlive auxtop, so it must not keep a terminal, a pipe or a mount busy. */
	to_auxtop = fcntl(to_auxtop, F_DUPFD, TO_AUXTOP + 1);
	if (dup2(from_cmd, FROM_CMD) < 0 || dup2(to_auxtop, TO_AUXTOP) < 0 || chdir("/") != 0)
		_exit(errno);
	closefrom(TO_AUXTOP + 1);
	pid = fork();
	if (pid == 0)
		relay();
	_exit(pid < 0 ? errno : 0);
}

bool output_relay_start(int *writer, int *reader)
{
	int from_cmd[2] = { -1, -1 }, to_auxtop[2] = { -1, -1 }, status, errnum;
	pid_t pid = -1;

	if (pipe2(from_cmd, O_CLOEXEC) == 0 &&
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, to_auxtop) == 0)
		pid = fork();
	if (pid == 0)
		start_relay(from_cmd[0], to_auxtop[1]);
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
		errnum = errno;
	else
		errnum = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	*writer = from_cmd[1];
	*reader = to_auxtop[0];
	file_close(&from_cmd[0]);
	file_close(&to_auxtop[1]);
	if (errnum) {
		file_close(writer);
		file_close(reader);
	}
	errno = errnum;
	return !errnum;
}

ssize_t output_relay_read(int reader, struct output_block *block)
{
	block->skipped = block->size = 0;
	return recv(reader, block, sizeof(*block), MSG_DONTWAIT);
}
