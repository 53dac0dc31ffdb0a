/* The steps of plan_make that have files of their own. */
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

/* Opens EVENT disabled, on this thread if it can be, else on a CPU. Returns a descriptor, or -1. */
int plan_open_trial(const struct event *event);

/* Reads the events, and finds the source and the mode. */
bool plan_events(const struct planning *planning);

/* Gives every event the attributes that it is opened with, and adds the one for sideband. */
bool plan_attributes(const struct planning *planning);

bool plan_sizes(const struct planning *planning);

#endif
