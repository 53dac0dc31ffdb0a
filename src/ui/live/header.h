/* The header of the live screen: the event and target, the sizes, resource use and triggers. */
#ifndef UI_LIVE_HEADER_H
#define UI_LIVE_HEADER_H

#include "app/control/status.h"
#include "ui/widgets/canvas.h"

/* Removes its rows from BOX. Where GOAL differs from the status, both are shown: "4M→8M". */
void header_draw(const struct status *status, const struct tuning *goal, struct box *box);

#endif
