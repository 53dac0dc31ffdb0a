/* A proxy for a recording in another process. A thread polls the recording's control socket. */
#ifndef APP_CONTROL_REMOTE_H
#define APP_CONTROL_REMOTE_H

#include "app/control/log.h"
#include "app/control/request.h"
#include "app/control/status.h"

struct remote;

/* Returns NULL, with ERR set, if no recording answers on RING. */
struct remote *remote_open(const char *ring, struct error *err);

/*
 * Releases REMOTE without stopping the recording. Returns whether the recording is still running.
 */
bool remote_close(struct remote *remote);

/* These behave like the recorder_*() calls of the same names in recorder.h, and never block. */
void remote_submit(struct remote *remote, const struct request *request);
void remote_watch(struct remote *remote, uint64_t interval_ns);
void remote_status(struct remote *remote, struct status *status);
struct log *remote_log(struct remote *remote);
int remote_stopping_fd(const struct remote *remote);

#endif
