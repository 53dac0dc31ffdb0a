/* The Buffer view: one buffer in detail, mainly for debugging a driver. */
#ifndef UI_LIVE_BUFFER_VIEW_H
#define UI_LIVE_BUFFER_VIEW_H

#include "ui/live/live.h"

/*
 * READING is an index into the current status. The view stays on that buffer if the index changes.
 */
struct view buffer_view_new(struct live *live, size_t reading);

#endif
