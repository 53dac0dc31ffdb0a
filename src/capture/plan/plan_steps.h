/*
 * The steps of plan_make that have files of their own. A step that fails fills ERR and returns
 * false.
 */
#ifndef CAPTURE_PLAN_PLAN_STEPS_H
#define CAPTURE_PLAN_PLAN_STEPS_H

#include "capture/plan/plan.h"

struct planning {
	struct plan *plan;
	const struct record_options *options;
	const struct privileges *privileges;
	const struct listener *listener;
	struct error *err;
};

/*
 * Opens EVENT disabled, on this thread if possible and otherwise on a CPU. Returns the descriptor,
 * or -1 with errno set.
 */
int plan_open_trial(const struct event *event);

/* Parses the events, and chooses the source and the mode. */
bool plan_events(const struct planning *planning);

/* Sets the attributes of every event, and adds the dummy event. */
bool plan_attributes(const struct planning *planning);

/* Sets the attributes that all events of PLAN have in common. */
void plan_share_attributes(const struct plan *plan, union event_attr *all);

/* Plans the recording of waits, within a part of the plan's memory limit. It cannot fail. */
void plan_waits(const struct planning *planning);

/* Chooses the sizes of buffers, snapshots and samples. */
bool plan_sizes(const struct planning *planning);

#endif
