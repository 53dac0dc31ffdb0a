/* The snapshots in a ring, newest first. It needs no recording. */
#ifndef UI_SNAPSHOTS_VIEW_H
#define UI_SNAPSHOTS_VIEW_H

#include "ui/screen.h"
#include "ui/shelf.h"

struct view snapshots_view_new(struct screen *screen, struct shelf *shelf);

/* As many of the newest as fit in AREA, for another view to show. */
void snapshots_draw_latest(const struct shelf *shelf, struct area area);

#endif
