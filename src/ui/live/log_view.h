/* The Log view: warnings, snapshots and CMD's output, in order of arrival. */
#ifndef UI_LIVE_LOG_VIEW_H
#define UI_LIVE_LOG_VIEW_H

#include "ui/frame/screen.h"
#include "ui/live/journal.h"

extern const struct view_ops log_view_ops;

struct view log_view_new(struct screen *screen, const struct journal *journal);

#endif
