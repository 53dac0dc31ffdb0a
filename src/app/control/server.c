/* Accepts clients on the control socket, reads their requests and sends the answers. */
#include "app/control/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/control/control.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

enum {
	MAX_REQUEST_BYTES = 4096,
	REPAIR_EVERY_MS = 1000,
};

struct client {
	int fd; /* -1: the slot is free */
	uint64_t ticket;
	char *request; /* NULL once it has been read */
	size_t request_size;
	bool asked_stop;
	char *answer;
	size_t sent;
};

struct server {
	const struct ring *ring;
	int folder;
	int listener;
	int spare; /* listens at SPARE_ADDRESS; -1 if another process does */
	struct sockaddr_un spare_address;
	uint64_t repaired_ns;
	int wakeup_fd;
	uid_t owner;
	pthread_mutex_t lock; /* protects the clients' tickets and answers */
	struct client clients[MAX_CLIENTS];
	uint64_t tickets;
};

#define FOR_EACH_CLIENT(client, server)                                                            \
	for (struct client * (client) = (server)->clients;                                         \
	     (client) < (server)->clients + MAX_CLIENTS; (client)++)

static int new_socket(void)
{
	return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Creates the socket in the ring's folder. Returns false, with errno set, on failure. */
static bool listen_in_ring(struct server *server)
{
	struct sockaddr_un address = control_address(server->folder);

	file_close(&server->listener);
	server->listener = new_socket();
	/*
	 * On Linux, bind() creates the file with the socket's mode. Setting the mode first leaves
	 * no moment at which other users could connect.
	 */
	if (server->listener < 0 || fchmod(server->listener, S_IRUSR | S_IWUSR) != 0 ||
	    bind(server->listener, (struct sockaddr *)&address, sizeof(address)) != 0)
		return false;
	if (ring_give(server->ring, CONTROL_SOCKET) && listen(server->listener, SOMAXCONN) == 0)
		return true;
	server_unlink(server);
	return false;
}

/* Listens at the spare address for the ring's current path, which changes if the ring is moved. */
static void listen_at_spare(struct server *server)
{
	struct sockaddr_un address;
	char path[32];

	text_format(path, sizeof(path), "/proc/self/fd/%d", server->folder);
	address = control_spare_address(path);
	if (server->spare >= 0 &&
	    !memcmp(address.sun_path, server->spare_address.sun_path, sizeof(address.sun_path)))
		return;
	/* The path of a folder that has been removed cannot be resolved. */
	if (ring_is_removed(server->ring))
		return;
	file_close(&server->spare);
	server->spare_address = address;
	server->spare = new_socket();
	if (bind(server->spare, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    listen(server->spare, SOMAXCONN) != 0)
		file_close(&server->spare);
}

static bool start_listening(struct server *server)
{
	struct stat status;

	/*
	 * This process has locked the ring, so an existing socket is left over from a killed
	 * recording.
	 */
	if (fstatat(server->folder, CONTROL_SOCKET, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISSOCK(status.st_mode))
		unlinkat(server->folder, CONTROL_SOCKET, 0);
	if (fstat(server->folder, &status) != 0)
		return false;
	server->owner = status.st_uid;
	listen_at_spare(server);
	return listen_in_ring(server);
}

int server_repair(struct server *server, struct log *log)
{
	uint64_t now_ns = clock_monotonic_ns();
	struct stat status;

	if (now_ns - server->repaired_ns < REPAIR_EVERY_MS * NS_PER_MS)
		return REPAIR_EVERY_MS;
	server->repaired_ns = now_ns;
	listen_at_spare(server);
	if (fstatat(server->folder, CONTROL_SOCKET, &status, AT_SYMLINK_NOFOLLOW) == 0 ||
	    errno != ENOENT)
		return REPAIR_EVERY_MS;
	if (listen_in_ring(server))
		log_add(log, LOG_NOTICE, CONTROL_SOCKET " was deleted, and has been created again");
	else
		file_close(&server->listener);
	return REPAIR_EVERY_MS;
}

struct server *server_open(const struct ring *ring, struct error *err)
{
	struct server *server = must_alloc(1, sizeof(*server));

	pthread_mutex_init(&server->lock, NULL);
	FOR_EACH_CLIENT (client, server)
		client->fd = -1;
	server->ring = ring;
	server->listener = server->spare = -1;
	server->folder = ring_folder_fd(ring);
	server->wakeup_fd = wakeup_fd_new();
	if (start_listening(server))
		return server;
	error_set_errno(err, errno, "cannot create the ring's " CONTROL_SOCKET);
	error_set_remedy(err, "remove that file, or put the ring on a local file system");
	server_close(server, NULL);
	return NULL;
}

void server_answer(struct server *server, uint64_t ticket, json_t *result, const struct error *err)
{
	char *line = control_write_answer(result, err);

	pthread_mutex_lock(&server->lock);
	FOR_EACH_CLIENT (client, server) {
		if (ticket && client->ticket == ticket && !client->answer) {
			client->answer = line;
			line = NULL;
			wakeup_fd_signal(server->wakeup_fd);
		}
	}
	pthread_mutex_unlock(&server->lock);
	free(line);
}

static void hang_up(struct server *server, struct client *client)
{
	pthread_mutex_lock(&server->lock);
	file_close(&client->fd);
	free(client->request);
	free(client->answer);
	*client = (struct client){ .fd = -1 };
	pthread_mutex_unlock(&server->lock);
}

/*
 * Returns a free slot. If there is none and most clients have not sent a request, returns the slot
 * of the oldest such client, which is then disconnected. Otherwise returns NULL: pending answers
 * will soon free a slot, and the idle client may have only just connected.
 */
static struct client *find_slot(struct server *server)
{
	struct client *oldest = NULL;
	size_t idle = 0;

	FOR_EACH_CLIENT (client, server) {
		if (client->fd < 0)
			return client;
		idle += client->request != NULL;
		if (client->request && (!oldest || client->ticket < oldest->ticket))
			oldest = client;
	}
	return idle > MAX_CLIENTS / 2 ? oldest : NULL;
}

void server_fill_fds(struct server *server, struct pollfd *fds)
{
	bool has_room = find_slot(server);

	wakeup_fd_clear(server->wakeup_fd);
	*fds++ = (struct pollfd){ .fd = has_room ? server->listener : -1, .events = POLLIN };
	*fds++ = (struct pollfd){ .fd = has_room ? server->spare : -1, .events = POLLIN };
	*fds++ = (struct pollfd){ .fd = server->wakeup_fd, .events = POLLIN };
	pthread_mutex_lock(&server->lock);
	FOR_EACH_CLIENT (client, server)
		*fds++ = (struct pollfd){ .fd = client->fd,
					  .events = (short)(client->request  ? POLLIN
							    : client->answer ? POLLOUT
									     : 0) };
	pthread_mutex_unlock(&server->lock);
}

static void accept_client(struct server *server, int listener)
{
	struct client *client = find_slot(server);
	int fd = client ? accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK) : -1;
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
	    (peer.uid && peer.uid != server->owner && peer.uid != geteuid())) {
		file_close(&fd);
		return;
	}
	hang_up(server, client);
	pthread_mutex_lock(&server->lock);
	*client = (struct client){ fd, ++server->tickets, must_alloc(MAX_REQUEST_BYTES + 1, 1),
				   .sent = 0 };
	pthread_mutex_unlock(&server->lock);
}

/* Returns true once a complete, valid request has arrived. */
static bool read_request(struct server *server, struct client *client, struct request *request)
{
	ssize_t got = read(client->fd, client->request + client->request_size,
			   MAX_REQUEST_BYTES - client->request_size);
	struct error err;
	bool good;

	if (got < 0 && errno == EAGAIN)
		return false;
	client->request_size += got > 0 ? (size_t)got : 0;
	if (got > 0 && !strchr(client->request, '\n') && client->request_size < MAX_REQUEST_BYTES)
		return false;
	client->request[strcspn(client->request, "\n")] = '\0';
	good = control_read_request(client->request, request, &err);
	free(client->request);
	client->request = NULL;
	if (!good || request->no_wait)
		server_answer(server, client->ticket, good ? json_object() : NULL, &err);
	else
		request->ticket = client->ticket;
	client->asked_stop = good && request->kind == REQUEST_STOP;
	return good;
}

/* Returns true while there is more to send. */
static bool send_answer(struct client *client)
{
	size_t left = strlen(client->answer + client->sent);
	ssize_t put = send(client->fd, client->answer + client->sent, left, MSG_NOSIGNAL);

	client->sent += put > 0 ? (size_t)put : 0;
	return put < 0 ? errno == EAGAIN : (size_t)put < left;
}

void server_serve(struct server *server, const struct pollfd *fds,
		  void (*submit)(void *context, const struct request *request), void *context)
{
	const struct pollfd *polled = fds + SERVER_FDS - MAX_CLIENTS;

	FOR_EACH_CLIENT (client, server) {
		short events = polled++->revents;
		struct request request;

		if (events && client->request) {
			if (read_request(server, client, &request))
				submit(context, &request);
		} else if (events && !((events & POLLOUT) && send_answer(client))) {
			hang_up(server, client);
		}
	}
	if (fds[0].revents)
		accept_client(server, server->listener);
	if (fds[1].revents)
		accept_client(server, server->spare);
}

void server_unlink(struct server *server)
{
	unlinkat(server->folder, CONTROL_SOCKET, 0);
}

void server_close(struct server *server, const struct error *err)
{
	if (!server)
		return;
	/*
	 * Do this first, because a client may start the next recording as soon as it has its
	 * answer.
	 */
	file_close(&server->spare);
	FOR_EACH_CLIENT (client, server) {
		if (client->asked_stop)
			server_answer(server, client->ticket, err ? NULL : json_object(), err);
		if (client->answer)
			send_answer(client);
		hang_up(server, client);
	}
	file_close(&server->listener);
	file_close(&server->wakeup_fd);
	free(server);
}
