/* The server side of the control socket. It never blocks on a client. */
#ifndef APP_CONTROL_SERVER_H
#define APP_CONTROL_SERVER_H

#include <poll.h>
#include <stddef.h>

#include "app/control/log.h"
#include "app/control/request.h"
#include "store/ring/ring.h"

enum {
	MAX_CLIENTS = 128,
	SERVER_FDS = MAX_CLIENTS + 3,
};

struct server;

/*
 * Creates the socket in the ring's folder, and listens at the ring's spare address too. Only the
 * ring's owner, this user and root may connect. Returns NULL, with ERR set, on failure.
 */
struct server *server_open(const struct ring *ring, struct error *err);

/*
 * Queues the answer for TICKET, and takes ownership of RESULT. If RESULT is NULL, ERR is sent. Any
 * thread may call it.
 */
void server_answer(struct server *server, uint64_t ticket, json_t *result, const struct error *err);

/*
 * A single thread runs the server. It calls server_fill_fds() to fill SERVER_FDS entries, polls
 * them, and passes them to server_serve().
 */
void server_fill_fds(struct server *server, struct pollfd *fds);
void server_serve(struct server *server, const struct pollfd *fds,
		  void (*submit)(void *context, const struct request *request), void *context);

/*
 * Creates the socket again if it has been deleted. Call it before each server_fill_fds(). Returns
 * the longest time to poll for, in milliseconds.
 */
int server_repair(struct server *server, struct log *log);

/* Removes the socket from the ring's folder. */
void server_unlink(struct server *server);

/*
 * Answers the clients that requested a stop, with ERR unless it is NULL. Then closes all
 * connections and releases SERVER.
 */
void server_close(struct server *server, const struct error *err);

#endif
