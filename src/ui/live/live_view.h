/* The Live view: the gauge of every buffer, advice, and the latest snapshots. */
#ifndef UI_LIVE_LIVE_VIEW_H
#define UI_LIVE_LIVE_VIEW_H

#include "ui/live/live.h"

struct view live_view_new(struct live *live);

#endif
