/*
 * The control socket's protocol: a client sends one line of JSON, and gets one back. The manual's
 * auxtop-record(1) has the fields.
 */
#ifndef APP_CONTROL_CONTROL_H
#define APP_CONTROL_CONTROL_H

#include <stdbool.h>
#include <sys/un.h>

#include "app/control/request.h"

#define CONTROL_SOCKET "control.sock"

/* The socket of the ring that is open as FOLDER_FD, however long the ring's path is. */
struct sockaddr_un control_address(int folder_fd);

/* Fails with a usage error if LINE is no request. */
bool control_read_request(const char *line, struct request *request, struct error *err);

json_t *control_write_request(const struct request *request);

/* Takes over RESULT, which is NULL with an ERR. The caller frees the line. */
char *control_write_answer(json_t *result, const struct error *err);

/*
 * Sends REQUEST, which it takes over, to the recording on RING, and waits until that has answered
 * and hung up. Returns the result, or NULL if there is no recording or it refused.
 */
json_t *control_ask(const char *ring, json_t *request, struct error *err);

/* Gives up after TIMEOUT_S seconds, with EAGAIN in ERR; ENOENT says that none is running. */
json_t *control_ask_timeout(const char *ring, json_t *request, int timeout_s, struct error *err);

#endif
