/* Support for running unattended, in the background or under systemd. */
#ifndef APP_RECORDING_SERVICE_H
#define APP_RECORDING_SERVICE_H

#include <stdbool.h>

#include "base/error.h"

struct service {
	int parent;    /* a pipe to the parent that waits until tracing is on, or -1 */
	char *manager; /* systemd's socket, or NULL */
};

/*
 * Call it before any thread is started. With DETACH, it forks and returns in the child, in a new
 * session. The parent exits when the child is ready, or with the child's status if the child fails
 * first. Fails if the fork does.
 */
bool service_begin(struct service *service, bool detach, struct error *err);

/* Reports that tracing is on. A detached process redirects its standard streams to /dev/null. */
void service_ready(struct service *service);

/* Reports to systemd that the recording is ending. */
void service_end(struct service *service);

#endif
