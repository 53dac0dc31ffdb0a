#include "ui/widgets/table.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

/* Left-aligned text gets a wider gap, or it would look like part of the number before it. */
static int gap_before(const struct table *table, size_t column)
{
	if (!column || !table->widths[column])
		return 0;
	return table->columns[column].right ? 1 : 2;
}

static int offset_of(const struct table *table, size_t column)
{
	int offset = 0;

	for (size_t i = 0; i < column; i++)
		offset += gap_before(table, i) + table->widths[i];
	return offset;
}

struct table table_of(const struct column *columns, size_t count)
{
	struct table table = { .count = min_u64(count, MAX_COLUMNS) };

	memcpy(table.columns, columns, table.count * sizeof(*columns));
	return table;
}

static bool drop_column(struct table *table)
{
	size_t worst = 0;
	int rank = 0;

	for (size_t i = 0; i < table->count; i++) {
		if (table->widths[i] && table->columns[i].rank >= rank)
			rank = table->columns[worst = i].rank;
	}
	if (rank)
		table->widths[worst] = 0;
	return rank;
}

void table_fit(struct table *table, int width)
{
	int spare, before;

	for (size_t i = 0; i < table->count; i++)
		table->widths[i] = table->columns[i].min;
	do
		spare = width - offset_of(table, table->count);
	while (spare < 0 && drop_column(table));
	do {
		before = spare;
		for (size_t i = 0; i < table->count && spare > 0; i++) {
			if (table->widths[i] && table->widths[i] < table->columns[i].max) {
				table->widths[i]++;
				spare--;
			}
		}
	} while (spare != before);
}

struct pen table_cell(const struct table *table, const struct pen *row, size_t column)
{
	struct pen pen = *row;

	pen_skip(&pen, offset_of(table, column) + gap_before(table, column));
	return pen_take(&pen, table->widths[column]);
}

void table_text(const struct table *table, const struct pen *row, size_t column, enum style style,
		const char *text)
{
	struct pen cell = table_cell(table, row, column);

	if (table->columns[column].right)
		pen_right(&cell, style, text);
	else
		pen_text(&cell, style, text);
}

void table_heading(const struct table *table, struct pen row, size_t marked, const char *mark)
{
	pen_highlight(&row, STYLE_HEADING);
	for (size_t i = 0; i < table->count; i++) {
		struct pen cell = table_cell(table, &row, i);
		char title[48];

		text_format(title, sizeof(title), "%s%s", table->columns[i].title,
			    i == marked ? mark : "");
		table_text(table, &row, i, STYLE_HEADING, title);
		pen_hotspot(&cell, ACTION_PICK_COLUMN, i);
	}
}
