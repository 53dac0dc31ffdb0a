/* The listening end of the control socket. It never waits for a client. */
#ifndef APP_CONTROL_SERVER_H
#define APP_CONTROL_SERVER_H

#include <poll.h>
#include <stddef.h>

#include "app/control/request.h"
#include "store/ring/ring.h"

enum {
	MAX_CLIENTS = 128,
	SERVER_FDS = MAX_CLIENTS + 2,
};

struct server;

/* Listens in the ring, for its owner and root alone. NULL on failure. */
struct server *server_open(const struct ring *ring, struct error *err);

/* Any thread may call it. It takes over RESULT, which is NULL with an ERR. */
void server_answer(struct server *server, uint64_t ticket, json_t *result, const struct error *err);

/* One thread serves: it fills SERVER_FDS entries, polls them, and hands them back. */
void server_fill_fds(struct server *server, struct pollfd *fds);
void server_serve(struct server *server, const struct pollfd *fds,
		  void (*submit)(void *context, const struct request *request), void *context);

/* Takes the socket out of the ring. */
void server_unlink(struct server *server);

/* Answers those who asked for a stop, with ERR or NULL, and hangs up on everybody. */
void server_close(struct server *server, const struct error *err);

#endif
