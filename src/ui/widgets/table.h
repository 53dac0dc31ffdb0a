/* Lays out table columns. A narrow terminal drops some columns, and a wide one stretches some. */
#ifndef UI_WIDGETS_TABLE_H
#define UI_WIDGETS_TABLE_H

#include "ui/widgets/canvas.h"

struct column {
	const char *title;
	int min;    /* the width in cells; 0 omits the column */
	int max;    /* if above MIN, the column grows into spare cells */
	int rank;   /* the highest rank is dropped first; rank 0 is never dropped */
	bool right; /* right-aligned */
};

enum {
	MAX_COLUMNS = 16
};

struct table {
	struct column columns[MAX_COLUMNS];
	size_t count;
	int widths[MAX_COLUMNS]; /* 0 for a dropped column */
};

/* Copies COUNT columns, which the caller may adjust before table_fit. */
struct table table_of(const struct column *columns, size_t count);
void table_fit(struct table *table, int width);

/* Draws the titles, which send ACTION_PICK_COLUMN when clicked. MARK follows title MARKED. */
void table_heading(const struct table *table, struct pen row, size_t marked, const char *mark);

/* Returns a pen on one cell of ROW. The pen writes nothing if the column was dropped. */
struct pen table_cell(const struct table *table, const struct pen *row, size_t column);

/* Writes TEXT in a cell, with the column's alignment. */
void table_text(const struct table *table, const struct pen *row, size_t column, enum style style,
		const char *text);

#endif
