/* A table whose rows can be selected, sorted and searched. Its owner supplies the cells. */
#ifndef UI_WIDGETS_TABLE_VIEW_H
#define UI_WIDGETS_TABLE_VIEW_H

#include "ui/widgets/list.h"
#include "ui/widgets/table.h"

struct cell {
	struct figure figure;
	const char *text; /* if set, replaces the figure and sorts alphabetically */
	uint64_t key;     /* the sort key of a figure, largest first */
	enum style style;
};

/* Returns one cell. ROW is the owner's row number, regardless of the sort order. */
typedef struct cell (*cell_source)(const void *context, size_t row, size_t column);

enum {
	UNSORTED = MAX_COLUMNS
};

/* Set the first three fields and zero the rest. Column 0 is reserved for the selection mark. */
struct table_view {
	cell_source cell;
	const void *context;
	size_t sort; /* a column, or UNSORTED for rows that keep their order */
	bool reversed;
	struct table table;
	struct list list;
	size_t *order;
};

/* Reloads the table with COUNT rows. If the count is unchanged, the same row stays selected. */
void table_view_fill(struct table_view *view, const struct table *table, size_t count);
void table_view_free(struct table_view *view);

/* Returns the owner's number for the selected row. The table must not be empty. */
size_t table_view_selected(const struct table_view *view);

void table_view_draw(struct table_view *view, struct box box);

/* Handles moving and sorting. Returns false for any other intent. */
bool table_view_act(struct table_view *view, struct intent intent);

/* For browser_find(): returns true if a text cell in displayed row INDEX contains NEEDLE. */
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
