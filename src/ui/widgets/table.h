/* Columns that share a width: a narrow terminal drops some, and a wide one stretches some. */
#ifndef UI_WIDGETS_TABLE_H
#define UI_WIDGETS_TABLE_H

#include "ui/widgets/canvas.h"

struct column {
	const char *title;
	int min;    /* cells; 0 leaves the column out */
	int max;    /* if above MIN, it takes a share of spare cells */
	int rank;   /* the highest is dropped first; 0 never is */
	bool right; /* aligned so */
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

/* Draws the titles, which answer with ACTION_PICK_COLUMN. MARK follows that of column MARKED. */
void table_heading(const struct table *table, struct pen row, size_t marked, const char *mark);

/* A pen on one cell of ROW. It writes nothing if the column was dropped. */
struct pen table_cell(const struct table *table, const struct pen *row, size_t column);

/* Writes TEXT in a cell, aligned as its column is. */
void table_text(const struct table *table, const struct pen *row, size_t column, enum style style,
		const char *text);

#endif
