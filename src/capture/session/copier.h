/*
 * Copies all buffers of hardware trace as of one moment. The priorities are correctness first,
 * keeping the trace from before that moment second, and a short pause third.
 *
 * A buffer keeps running during its copy if live_copy.h can validate the copy. The copier takes the
 * oldest trace first, and so gains a lead over the hardware, which from then on overwrites only
 * bytes that are copied and validated. Trace that would overwrite too much before that is stopped
 * until there is a lead, or for its whole copy if more than two buffers are that fast. Any other
 * buffer is stopped at once, until its own copy is made.
 *
 * Example: two full buffers of 4M with nothing saved. At 4G/s, copying both takes about 2 ms. A
 * buffer keeps running if it needs over half of that time to overwrite 1/16, or 256K. A fills at
 * 100M/s and does. B fills at 400M/s, and is stopped until it has a lead of twice what it should
 * write during the rest of the work.
 *
 *   ms      0        0.1         0.4                  1.3              2.0
 *   copier  | A, 1/8 | B, 1.2M   | the rest of A      | the rest of B  |
 *   A       P========P================================P=====================
 *   B       D....................E=====================================P====
 *
 *   = tracing   . stopped   P publish the head   D disable   E enable
 *
 * By its second publication A has overwritten about 12K, which counts as lost. Two tripwires in
 * each lead show how far the hardware is. At the first, the copier extends the lead and validates
 * it with another publication, unless it will finish in time. At the second, it stops the trace
 * while it does so.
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
