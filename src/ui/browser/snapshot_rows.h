/* Draws, filters and sorts the rows of the snapshot table. */
#ifndef UI_BROWSER_SNAPSHOT_ROWS_H
#define UI_BROWSER_SNAPSHOT_ROWS_H

#include "ui/browser/causes.h"
#include "ui/widgets/table.h"

struct snapshot_order {
	size_t column; /* 0 is the ID column; the largest value comes first */
	bool reversed;
	char filter[128]; /* or empty */
	const struct causes *causes;
};

/*
 * Lays out the table for WIDTH cells. The TRIGGER column has priority over PAUSED and SPAN. So does
 * NOTE, unless BRIEF is set. CAUSE is omitted if BRIEF is set, or if no snapshot has a stall.
 */
struct table snapshot_table(const struct catalog_contents *contents, int width, bool brief);

bool snapshot_table_fits_cause(const struct table *table, const struct canvas *canvas,
			       const char *cause);

/* CAUSE is as causes_text() returns it. ROLE, such as "good" or "", goes before the note. */
void snapshot_draw_row(const struct table *table, struct pen row, const struct catalog_item *item,
		       const char *cause, const char *role);

/* If the list is empty, draws the reason and returns true. */
bool snapshots_draw_empty(const struct catalog_contents *contents, struct box box);

/* Returns the items that match the filter, sorted. The caller frees the array. */
const struct catalog_item **snapshots_arrange(const struct catalog_contents *contents,
					      const struct snapshot_order *order, size_t *count);

#endif
