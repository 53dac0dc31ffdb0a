/* The Snapshots view: lists a ring, newest first. It works without a running recording. */
#ifndef UI_BROWSER_SNAPSHOTS_VIEW_H
#define UI_BROWSER_SNAPSHOTS_VIEW_H

#include "ui/browser/catalog.h"
#include "ui/frame/screen.h"

/*
 * SYMFS is an extra folder to search for binaries, and EVENT names the event to count. Each must be
 * NULL or outlive the view.
 */
struct view snapshots_view_new(struct screen *screen, struct catalog *catalog, const char *symfs,
			       const char *event);

/*
 * Draws as many of the newest snapshots as fit in BOX, for use by another view. WRITING means that
 * more snapshots are queued.
 */
void snapshots_draw_latest(const struct catalog *catalog, struct box box, bool writing);

#endif
