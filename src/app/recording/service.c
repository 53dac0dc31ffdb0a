/* Implements --detach and systemd's readiness notification. */
#include "app/recording/service.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

static _Noreturn void wait_until_ready(pid_t pid, int ready_fd)
{
	int status;
	char byte;

	if (read(ready_fd, &byte, 1) == 1)
		_exit(EXIT_DONE);
	_exit(waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status)
								   : EXIT_FAILED);
}

bool service_begin(struct service *service, bool detach, struct error *err)
{
	const char *manager = getenv("NOTIFY_SOCKET");
	int ready_fd[2];
	pid_t pid;

	*service = (struct service){ -1, manager ? must_strdup(manager) : NULL };
	/* Otherwise CMD could send notifications on behalf of this service. */
	unsetenv("NOTIFY_SOCKET");
	if (!detach)
		return true;
	pid = pipe2(ready_fd, O_CLOEXEC) == 0 ? fork() : -1;
	if (pid < 0)
		return fail_errno(err, errno, "cannot go into the background");
	close(ready_fd[pid ? 1 : 0]);
	if (pid)
		wait_until_ready(pid, ready_fd[0]);
	setsid();
	service->parent = ready_fd[1];
	return true;
}

/*
 * sd_notify(3) sends a single datagram, and documents the protocol as stable for reimplementation.
 */
static void notify(const struct service *service, const char *state)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = service->manager ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
	size_t size = offsetof(struct sockaddr_un, sun_path);

	if (fd < 0)
		return;
	text_copy(address.sun_path, sizeof(address.sun_path), service->manager);
	size += strlen(address.sun_path);
	if (address.sun_path[0] == '@')
		address.sun_path[0] = '\0';
	sendto(fd, state, strlen(state), MSG_DONTWAIT, (struct sockaddr *)&address,
	       (socklen_t)size);
	close(fd);
}

void service_ready(struct service *service)
{
	int nowhere;

	notify(service, "READY=1");
	if (service->parent < 0)
		return;
	nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	file_close(&nowhere);
	file_write_all(service->parent, "", 1);
	file_close(&service->parent);
}

void service_end(struct service *service)
{
	notify(service, "STOPPING=1");
	free(service->manager);
	service->manager = NULL;
}
