#include "ui/widgets/list.h"

#include "base/numbers.h"
#include "base/text.h"

static void scroll_to_selection(struct list *list)
{
	size_t all_rows = (list->count + list->across - 1) / list->across;
	size_t top = list->first / list->across;
	size_t row;

	list->selected = min_u64(list->selected, sub_sat(list->count, 1));
	row = list->selected / list->across;
	if (list->no_selection)
		top = row;
	top = min_u64(max_u64(min_u64(top, row), sub_sat(row + 1, list->rows)),
		      sub_sat(all_rows, list->rows));
	list->first = top * list->across;
	if (list->no_selection)
		list->selected = list->first;
}

void list_fit(struct list *list, size_t count, int rows, int across)
{
	list->count = count;
	list->rows = (size_t)max_int(rows, 1);
	list->across = (size_t)max_int(across, 1);
	scroll_to_selection(list);
}

size_t list_end(const struct list *list)
{
	return min_u64(list->count, list->first + list->rows * list->across);
}

bool list_move(struct list *list, struct intent intent)
{
	size_t page = list->rows * list->across;
	size_t sideways = list->across > 1;

	switch (intent.action) {
	case ACTION_UP:
		list->selected -= list->selected >= list->across ? list->across : 0;
		break;
	case ACTION_DOWN:
		list->selected += list->across;
		break;
	case ACTION_LEFT:
		list->selected = sub_sat(list->selected, sideways);
		break;
	case ACTION_RIGHT:
		list->selected += sideways;
		break;
	case ACTION_PAGE_UP:
		list->selected = sub_sat(list->selected, page);
		list->first = sub_sat(list->first, page);
		break;
	case ACTION_PAGE_DOWN:
		list->selected += page;
		list->first += page;
		break;
	case ACTION_FIRST:
		list->selected = 0;
		break;
	case ACTION_LAST:
		list->selected = list->count;
		break;
	case ACTION_PICK_ITEM:
		list->selected = intent.value;
		break;
	default:
		return false;
	}
	list_fit(list, list->count, (int)list->rows, (int)list->across);
	return true;
}

bool list_opens(const struct list *list, struct intent intent)
{
	return list->count && (intent.action == ACTION_OPEN || (intent.action == ACTION_PICK_ITEM &&
								intent.value == list->selected));
}

struct pen list_row(const struct list *list, struct box *box, size_t item)
{
	struct pen row = box_next_row(box), mark;

	pen_hotspot(&row, ACTION_PICK_ITEM, item);
	if (item != list->selected)
		return row;
	pen_highlight(&row, STYLE_SELECTED);
	mark = row;
	pen_text(&mark, STYLE_PLAIN, "▸");
	return row;
}

void list_draw_position(const struct list *list, struct pen *pen)
{
	char position[80];

	if (!list->first && list_end(list) == list->count)
		return;
	text_format(position, sizeof(position), "  %zu-%zu of %zu", list->first + 1, list_end(list),
		    list->count);
	pen_right(pen, STYLE_FAINT, position);
}
