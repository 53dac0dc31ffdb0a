/* Fills in what a wait's own records lack, where the waits around it leave little doubt. */
#ifndef DECODE_EXPLAIN_INFERENCE_H
#define DECODE_EXPLAIN_INFERENCE_H

#include "decode/explain/history.h"

/* Gives short waits with no stack the site of their like, and resumed waits their final waker. */
void history_complete(struct history *history);

#endif
