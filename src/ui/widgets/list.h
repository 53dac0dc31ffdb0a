/* The selection and scrolling of a list, or of a grid that is read row by row. */
#ifndef UI_WIDGETS_LIST_H
#define UI_WIDGETS_LIST_H

#include "ui/widgets/canvas.h"

/* Start with { 0 }. */
struct list {
	size_t count;
	size_t selected; /* below COUNT, unless that is 0 */
	size_t first;    /* the first item in sight */
	size_t across;   /* items in a row */
	size_t rows;
	bool no_selection; /* the keys scroll instead */
};

/* Sets the list's shape, and scrolls so that the selection is in sight. */
void list_fit(struct list *list, size_t count, int rows, int across);

/* One past the last item in sight. */
size_t list_end(const struct list *list);

/* Follows a key that moves, or a click on an item. Returns false for any other intent. */
bool list_move(struct list *list, struct intent intent);

/* Whether the intent opens the selected item: Enter, or a click on it. */
bool list_opens(const struct list *list, struct intent intent);

/* Cuts a row for ITEM off BOX, makes it answer a click, and marks it if it is selected. */
struct pen list_row(const struct list *list, struct box *box, size_t item);

/* Adds "9-16 of 512" to the right end of PEN, unless every item is in sight. */
void list_draw_position(const struct list *list, struct pen *pen);

#endif
