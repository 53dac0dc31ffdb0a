/*
 * Copies all buffers of hardware trace as of one moment. Correctness comes first, the history
 * before that moment second, and a short pause third.
 *
 * A writer runs on during its copy where live_copy.h can prove the copy sound, and where it is slow
 * enough to overwrite little. Any other is stopped at once, until its own copy is made.
 */
#ifndef CAPTURE_SESSION_COPIER_H
#define CAPTURE_SESSION_COPIER_H

#include "capture/session/session.h"

/*
 * Leaves each buffer running, ready to be taken, and with the sum of its stops in pause_ns. If
 * memory was short for one, taking it fails. Take them before the next session_drain.
 */
void copier_run(struct session *session, const struct copy_request *request);

#endif
