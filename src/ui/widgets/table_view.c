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

static void sort_rows(struct table_view *view)
{
	size_t count = view->list.count;
	struct sort_key *keys = must_alloc(count + 1, sizeof(*keys));

	for (size_t row = 0; row < count; row++) {
		struct cell cell = { 0 };

		if (view->sort != UNSORTED)
			cell = view->cell(view->context, row, view->sort);
		keys[row] = (struct sort_key){ cell.text, cell.key, row };
	}
	qsort(keys, count, sizeof(*keys), compare_keys);
	view->order = must_realloc(view->order, count + 1, sizeof(*view->order));
	for (size_t i = 0; i < count; i++)
		view->order[view->reversed ? count - 1 - i : i] = keys[i].row;
	free(keys);
}

void table_view_fill(struct table_view *view, const struct table *table, size_t count)
{
	size_t kept = count && count == view->list.count && view->list.selected
			      ? table_view_selected(view)
			      : count;

	view->table = *table;
	view->list.selected = 0;
	list_fit(&view->list, count, (int)view->list.rows, 1);
	sort_rows(view);
	for (size_t i = 0; i < count; i++)
		if (view->order[i] == kept)
			view->list.selected = i;
}

void table_view_free(struct table_view *view)
{
	free(view->order);
}

size_t table_view_selected(const struct table_view *view)
{
	return view->order[view->list.selected];
}

void table_view_draw(struct table_view *view, struct box box)
{
	struct table *table = &view->table;
	struct list *list = &view->list;

	table_fit(table, box.width);
	table_heading(table, box_next_row(&box), view->sort, view->reversed ? "↑" : "↓");
	list_fit(list, list->count, box.rows, 1);
	for (size_t i = list->first; i < list_end(list); i++) {
		struct pen row = list_row(list, &box, i);

		for (size_t column = 1; column < table->count; column++) {
			struct cell cell;

			if (!table->widths[column])
				continue;
			cell = view->cell(view->context, view->order[i], column);
			table_text(table, &row, column, cell.style,
				   cell.text ? cell.text : cell.figure.text);
		}
	}
}

static size_t next_column(const struct table_view *view)
{
	size_t column = view->sort;

	for (size_t i = 0; i < view->table.count; i++) {
		column = (column + 1) % view->table.count;
		if (view->table.widths[column] && view->table.columns[column].title[0])
			break;
	}
	return column;
}

bool table_view_act(struct table_view *view, struct intent intent)
{
	bool picked = intent.action == ACTION_PICK_COLUMN && intent.value;

	if (view->sort == UNSORTED ||
	    (!picked && intent.action != ACTION_SORT && intent.action != ACTION_REVERSE))
		return list_move(&view->list, intent);
	if (intent.action == ACTION_REVERSE || (picked && intent.value == view->sort)) {
		view->reversed = !view->reversed;
	} else {
		view->sort = picked ? intent.value : next_column(view);
		view->reversed = false;
	}
	sort_rows(view);
	view->list.selected = 0;
	return true;
}

bool table_view_matches(const void *context, size_t index, const char *needle)
{
	const struct table_view *view = context;

	for (size_t column = 1; column < view->table.count; column++) {
		struct cell cell;

		if (!view->table.columns[column].min || view->table.columns[column].right)
			continue;
		cell = view->cell(view->context, view->order[index], column);
		if (strcasestr(cell.text ? cell.text : cell.figure.text, needle))
			return true;
	}
	return false;
}
