/*
 * The heat map: one cell for each buffer, for machines with more CPUs than the terminal has rows.
 */
#ifndef UI_LIVE_HEAT_MAP_H
#define UI_LIVE_HEAT_MAP_H

#include "ui/live/gauges.h"
#include "ui/widgets/list.h"

/*
 * Draws the map, shaded by MEASURE, and its legend in at most MAX_ROWS rows, and removes them from
 * BOX. Sets LIST to the map's shape; its items are the status's readings.
 */
void heat_map_draw(const struct status *status, enum measure measure, struct list *list,
		   struct box *box, int max_rows);

#endif
