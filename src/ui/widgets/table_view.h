/* A table whose rows can be selected, sorted and searched. Its owner supplies the cells. */
#ifndef UI_WIDGETS_TABLE_VIEW_H
#define UI_WIDGETS_TABLE_VIEW_H

#include "ui/widgets/list.h"
#include "ui/widgets/table.h"

struct cell {
	struct figure figure;
	const char *text; /* instead of the figure; it is searched, and sorts by the alphabet */
	uint64_t key;     /* sorts a figure, the greatest first */
	enum style style;
};

/* ROW counts as the owner does, whatever the order. */
typedef struct cell (*cell_source)(const void *context, size_t row, size_t column);

enum {
	UNSORTED = MAX_COLUMNS
};

/* Set the first three, and leave the rest 0. Column 0 is for the mark of the selection. */
struct table_view {
	cell_source cell;
	const void *context;
	size_t sort; /* a column, or UNSORTED for rows that keep their order */
	bool reversed;
	struct table table;
	struct list list;
	size_t *order;
};

/* Takes COUNT rows anew. If there are as many as before, the selection stays on its row. */
void table_view_fill(struct table_view *view, const struct table *table, size_t count);
void table_view_free(struct table_view *view);

/* The sheet must have a row. */
size_t table_view_selected(const struct table_view *view);

void table_view_draw(struct table_view *view, struct box box);

/* Moves or sorts. Returns false for any other intent. */
bool table_view_act(struct table_view *view, struct intent intent);

/* For browser_find: whether a text in the row at PLACE holds NEEDLE. */
bool table_view_matches(const void *view, size_t index, const char *needle);

static inline struct cell figure_cell(struct figure figure, uint64_t key)
{
	return (struct cell){ .figure = figure, .key = key == UINT64_MAX ? 0 : key };
}

static inline struct cell text_cell(const char *text, enum style style)
{
	return (struct cell){ .text = text, .style = style };
}

#endif
