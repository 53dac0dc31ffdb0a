/*
 * Copies all buffers of hardware trace as of one moment. The priorities are correctness first,
 * keeping the trace from before that moment second, and a short pause third.
 *
 * A buffer keeps running during its copy if live_copy.h can validate the copy and the trace is slow
 * enough to overwrite little. Any other buffer is stopped at once, until its own copy is made.
 *
 * Example: two full buffers of 4M with nothing saved. At 4G/s, copying both takes about 2 ms. Each
 * may lose 1/16, or 256K. A fills at 100M/s, so its budget is 2.5 ms and it keeps running. B fills
 * at 400M/s, so its budget is 0.6 ms and it is stopped.
 *
 *   ms      0                       1.0          1.1                     2.0
 *   copier  | all of B              | A, 1/8     | the rest of A         |
 *   A       P====================================P=======================P====
 *   B       D.......................E=========================================
 *
 *   = tracing   . stopped   P publish the head   D disable   E enable
 *
 * By its second publication A has overwritten about 110K, which counts as lost. Had it reached its
 * tripwire at 1/12 (341K) before the copy was finished, it would have been stopped too.
 */
#ifndef CAPTURE_SESSION_COPIER_H
#define CAPTURE_SESSION_COPIER_H

#include "capture/session/session.h"

/*
 * Copies every AUX buffer that is in overwrite mode, and flushes the others. Each is left running,
 * with the total of its stops in pause_ns. Call session_take on them before the next session_drain;
 * it fails for a buffer whose copy found no memory.
 */
void copier_run(struct session *session, const struct copy_request *request);

#endif
