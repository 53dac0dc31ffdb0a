/*
 * The protocol of the control socket. A client sends one line of JSON and receives one line.
 * auxtop-record(1) documents the fields.
 */
#ifndef APP_CONTROL_CONTROL_H
#define APP_CONTROL_CONTROL_H

#include <stdbool.h>
#include <sys/un.h>

#include "app/control/request.h"
#include "store/ring/folder.h"

/*
 * Returns the socket address for the ring that is open as FOLDER_FD. It goes through /proc/self/fd,
 * because the ring's path may not fit in sun_path.
 */
struct sockaddr_un control_address(int folder_fd);

/*
 * Returns the abstract address at which the recording on the ring PATH also listens. Unlike the
 * socket in the ring, it cannot be deleted. PATH need not exist.
 */
struct sockaddr_un control_spare_address(const char *path);

/* Fails with a usage error if LINE is not a valid request. */
bool control_read_request(const char *line, struct request *request, struct error *err);

json_t *control_write_request(const struct request *request);

/*
 * Formats RESULT, and takes ownership of it. If RESULT is NULL, formats ERR instead. The caller
 * frees the line.
 */
char *control_write_answer(json_t *result, const struct error *err);

/*
 * Sends REQUEST to the recording on RING, and waits until the recording has answered and closed the
 * connection. Takes ownership of REQUEST. Returns the result, or NULL with ERR set if no recording
 * is running or it rejected the request. If the recording is suspended, it says so on stderr and
 * waits.
 */
json_t *control_ask(const char *ring, json_t *request, struct error *err);

/*
 * Like control_ask(), but prints nothing, and gives up after TIMEOUT_S seconds unless that is 0.
 * ERR->errnum is EAGAIN after a timeout, and ENOENT if no recording is running.
 */
json_t *control_ask_within(const char *ring, json_t *request, int timeout_s, struct error *err);

#endif
