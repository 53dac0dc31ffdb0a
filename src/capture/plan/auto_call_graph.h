/* --call-graph auto: chooses how stacks are recorded, and the rate and sizes that suit it. */
#ifndef CAPTURE_PLAN_AUTO_CALL_GRAPH_H
#define CAPTURE_PLAN_AUTO_CALL_GRAPH_H

#include "capture/plan/plan.h"

/*
 * If OPTIONS leave the method open, replaces it with the chosen one, says why in call_graph_reason,
 * and sets the defaults that go with it. It changes nothing that the user gave. Invalid options are
 * left for plan_make() to refuse.
 */
void auto_call_graph_choose(struct record_options *options, const struct privileges *privileges);

/* Halves a rate that was chosen to suit the buffer, for when only half of the buffer is granted. */
void auto_call_graph_halve_rate(struct plan *plan);

/* Estimates what a busy thread writes to its buffer, counting only the events that have a rate. */
uint64_t auto_call_graph_bytes_per_second(const struct plan *plan);

#endif
