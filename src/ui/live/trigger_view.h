/* The Triggers view: the recording's triggers, with a histogram of call durations. */
#ifndef UI_LIVE_TRIGGER_VIEW_H
#define UI_LIVE_TRIGGER_VIEW_H

#include "ui/live/live.h"

struct view trigger_view_new(struct live *live);

#endif
