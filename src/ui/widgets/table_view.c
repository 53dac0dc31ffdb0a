#include "ui/widgets/table_view.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

struct sort_key {
	const char *text;
	uint64_t key;
	size_t row;
};

static int compare_keys(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;
	int order = a->text && b->text ? strcmp(a->text, b->text) : compare_u64(b->key, a->key);

	return order ? order : compare_u64(a->row, b->row);
}

static void sort_rows(struct table_view *table_view)
{
	size_t count = table_view->list.count;
	struct sort_key *keys = must_alloc(count + 1, sizeof(*keys));

	for (size_t row = 0; row < count; row++) {
		struct cell cell = { 0 };

		if (table_view->sort != UNSORTED)
			cell = table_view->cell(table_view->context, row, table_view->sort);
		keys[row] = (struct sort_key){ cell.text, cell.key, row };
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	table_view->order = must_realloc(table_view->order, count + 1, sizeof(*table_view->order));
	for (size_t i = 0; i < count; i++)
		table_view->order[table_view->reversed ? count - 1 - i : i] = keys[i].row;
	free(keys);
}

void table_view_fill(struct table_view *table_view, const struct table *table, size_t count)
{
	size_t kept = count && count == table_view->list.count && table_view->list.selected
			      ? table_view_selected(table_view)
			      : count;

	table_view->table = *table;
	table_view->list.selected = 0;
	list_fit(&table_view->list, count, (int)table_view->list.rows, 1);
	sort_rows(table_view);
	for (size_t i = 0; i < count; i++)
		if (table_view->order[i] == kept)
			table_view->list.selected = i;
}

void table_view_free(struct table_view *table_view)
{
	free(table_view->order);
}

size_t table_view_selected(const struct table_view *table_view)
{
	return table_view->order[table_view->list.selected];
}

void table_view_draw(struct table_view *table_view, struct box box)
{
	struct table *table = &table_view->table;
	struct list *list = &table_view->list;

	table_fit(table, box.width);
	table_heading(table, box_next_row(&box), table_view->sort,
		      table_view->reversed ? "↑" : "↓");
	list_fit(list, list->count, box.rows, 1);
	for (size_t i = list->first; i < list_end(list); i++) {
		struct pen row = list_row(list, &box, i);

		for (size_t column = 1; column < table->count; column++) {
			struct cell cell;

			if (!table->widths[column])
				continue;
			cell = table_view->cell(table_view->context, table_view->order[i], column);
			table_text(table, &row, column, cell.style,
				   cell.text ? cell.text : cell.figure.text);
		}
	}
}

static size_t next_column(const struct table_view *table_view)
{
	size_t column = table_view->sort;

	for (size_t i = 0; i < table_view->table.count; i++) {
		column = (column + 1) % table_view->table.count;
		if (table_view->table.widths[column] && table_view->table.columns[column].title[0])
			break;
	}
	return column;
}

bool table_view_act(struct table_view *table_view, struct intent intent)
{
	bool picked = intent.action == ACTION_PICK_COLUMN && intent.value;

	if (table_view->sort == UNSORTED ||
	    (!picked && intent.action != ACTION_SORT && intent.action != ACTION_REVERSE))
		return list_move(&table_view->list, intent);
	if (intent.action == ACTION_REVERSE || (picked && intent.value == table_view->sort)) {
		table_view->reversed = !table_view->reversed;
	} else {
		table_view->sort = picked ? intent.value : next_column(table_view);
		table_view->reversed = false;
	}
	sort_rows(table_view);
	table_view->list.selected = 0;
	return true;
}

bool table_view_matches(const void *context, size_t place, const char *needle)
{
	const struct table_view *table_view = context;

	for (size_t column = 1; column < table_view->table.count; column++) {
		struct cell cell;

		if (!table_view->table.columns[column].min ||
		    table_view->table.columns[column].right)
			continue;
		cell = table_view->cell(table_view->context, table_view->order[place], column);
		if (strcasestr(cell.text ? cell.text : cell.figure.text, needle))
			return true;
	}
	return false;
}
