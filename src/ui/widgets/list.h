/* The selection and scrolling of a list, or of a grid that is read row by row. */
#ifndef UI_WIDGETS_LIST_H
#define UI_WIDGETS_LIST_H

#include "ui/widgets/canvas.h"

/* Initialize with { 0 }. */
struct list {
	size_t count;
	size_t selected; /* below COUNT, unless that is 0 */
	size_t first;    /* the first visible item */
	size_t across;   /* items in a row */
	size_t rows;
	bool no_selection; /* the keys scroll instead */
};

/* Sets the list's shape, and scrolls so that the selection is visible. */
void list_fit(struct list *list, size_t count, int rows, int across);

/* Returns the index after the last visible item. */
size_t list_end(const struct list *list);

/* Handles a movement key or a click on an item. Returns false for any other intent. */
bool list_move(struct list *list, struct intent intent);

/* Returns true if the intent opens the selected item: Enter, or a click on that item. */
bool list_opens(const struct list *list, struct intent intent);

/* Takes a row from BOX for ITEM, makes it clickable, and highlights it if it is selected. */
struct pen list_row(const struct list *list, struct box *box, size_t item);

/* Writes "9-16 of 512" at the right end of PEN, unless every item is visible. */
void list_draw_position(const struct list *list, struct pen *pen);

#endif
