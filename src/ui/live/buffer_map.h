/* Draws a map of one buffer: where its head is, and which parts are saved, unsaved or empty. */
#ifndef UI_LIVE_BUFFER_MAP_H
#define UI_LIVE_BUFFER_MAP_H

#include "app/control/status.h"
#include "ui/widgets/canvas.h"

/* Draws LINES lines of map, with marks below each, and a legend. Removes those rows from BOX. */
void buffer_map_draw(const struct status *status, const struct reading *reading, struct box *box,
		     int lines);

#endif
