/* A ring's snapshots as rows of a table: how they are drawn, searched and sorted. */
#ifndef UI_BROWSER_SNAPSHOT_ROWS_H
#define UI_BROWSER_SNAPSHOT_ROWS_H

#include "ui/browser/catalog.h"
#include "ui/widgets/table.h"

struct snapshot_order {
	size_t column; /* 0 is the ID's; the greatest comes first */
	bool reversed;
	char filter[128]; /* or empty */
};

/* Causes get room before the pause and the span do; so do notes, unless it is BRIEF. */
struct table snapshot_table(const struct catalog_contents *contents, int width, bool brief);

/* ROLE, such as "good", goes before the note; it may be empty. */
void snapshot_draw_row(const struct table *table, struct pen row, const struct catalog_item *item,
		       const char *role);

/* Says why there is nothing to list. Returns false if there is something. */
bool snapshots_draw_empty(const struct catalog_contents *contents, struct box box);

/* The items that pass the filter, in order. The caller frees the list. */
const struct catalog_item **snapshots_arrange(const struct catalog_contents *contents,
					      const struct snapshot_order *order, size_t *count);

#endif
