#include "ui/browser/snapshots_view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/ring/listing.h"
#include "ui/browser/pages.h"
#include "ui/browser/snapshot_rows.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meters.h"

enum {
	DETAIL_ROWS = 4
};

struct snapshots_view {
	struct screen *screen;
	struct catalog *catalog;
	const char *symfs, *event; /* or NULL */
	struct snapshot_order order;
	struct causes causes;
	const struct catalog_item **items; /* filtered and sorted */
	uint64_t version;                  /* of the contents that ITEMS points into; 0 if stale */
	struct table table;
	struct list list;
	uint64_t range_id; /* where the marked range starts, or 0 */
	uint64_t good_id;  /* the baseline for a comparison, or 0 */
	struct job *exporting;
	struct analysis_request to_export;
	uint64_t selected_id; /* 0 to stay on the first row */
	uint64_t seen_id;     /* shown as selected in the last frame */
	uint64_t asked_id;    /* the snapshot that the open prompt refers to */
};

void snapshots_draw_latest(const struct catalog *catalog, struct box box, bool writing)
{
	const struct catalog_contents *contents = catalog_contents(catalog);
	struct table table = snapshot_table(contents, box.width, true);

	box_take_top(&box, box.rows > 4);
	if (writing && !contents->count) {
		box_wrap(&box, STYLE_FAINT, "Writing the first snapshot…");
		return;
	}
	if (snapshots_draw_empty(contents, box))
		return;
	if (box.rows > 1) {
		struct pen heading = box_next_row(&box);

		for (size_t i = 0; i < table.count; i++)
			table_text(&table, &heading, i, STYLE_FAINT, table.columns[i].title);
	}
	for (size_t i = 0; i < contents->count && box.rows; i++)
		snapshot_draw_row(&table, box_next_row(&box), &contents->items[i], "", "");
}

/* Returns the row of snapshot ID. If it has been deleted, returns the selected row. */
static size_t index_of(const struct snapshots_view *view, uint64_t id)
{
	const struct list *list = &view->list;

	if (!id || (list->selected < list->count && view->items[list->selected]->id == id))
		return id ? list->selected : 0;
	for (size_t i = 0; i < list->count; i++)
		if (view->items[i]->id == id)
			return i;
	return min_u64(list->selected, sub_sat(list->count, 1));
}

static void arrange(struct snapshots_view *view)
{
	const struct catalog_contents *contents = catalog_contents(view->catalog);

	if (view->version && view->version == contents->version)
		return;
	view->version = contents->version;
	free(view->items);
	view->items = snapshots_arrange(contents, &view->order, &view->list.count);
}

/* Returns the selected snapshot, or the marked range that ends at it. */
static struct id_range marked_ids(const struct snapshots_view *view)
{
	uint64_t other = view->range_id ? view->range_id : view->seen_id;

	return (struct id_range){ min_u64(other, view->seen_id), max_u64(other, view->seen_id) };
}

static const char *role_of(const struct snapshots_view *view, uint64_t id)
{
	struct id_range range = marked_ids(view);

	if (view->range_id && id >= range.first && id <= range.last)
		return "range";
	return id == view->good_id ? "good" : "";
}

static void draw_details(const struct snapshots_view *view, struct box box,
			 const struct catalog_item *item)
{
	struct pen rule = box_next_row(&box), line = box_next_row(&box);
	const char *cause = causes_text(&view->causes, item);

	list_draw_position(&view->list, &rule);
	pen_text(&rule, STYLE_FAINT, "── ");
	if (view->exporting)
		pen_text(&rule, STYLE_ACCENT, "exporting…  ");
	if (view->order.filter[0])
		pen_format(&rule, STYLE_WARNING, "only '%s'  ", view->order.filter);
	pen_format(&rule, STYLE_PLAIN, "%s/%s ", catalog_path(view->catalog), item->file);
	pen_repeat(&rule, STYLE_FAINT, "─", pen_room(&rule));
	if (item->damage[0])
		pen_text(&line, STYLE_BAD, item->damage);
	else
		pen_format(&line, STYLE_FAINT, "%s  %s", figure_date(item->wall_ns).text,
			   item->origin);
	line = box_next_row(&box);
	pen_format(&line, STYLE_FAINT, "%s  %s of trace  spans %s  paused %s", item->cause,
		   format_size(item->trace_bytes).text, figure_duration(item->span_ns).text,
		   figure_duration(item->pause_ns).text);
	if (item->gap_ns && item->gap_ns != UNKNOWN)
		pen_format(&line, STYLE_WARNING, "  after a gap of %s",
			   figure_duration(item->gap_ns).text);
	if (item->kept_by && !item->pinned)
		pen_format(&line, STYLE_ACCENT, "  kept for #%" PRIu64, item->kept_by);
	line = box_next_row(&box);
	if (cause && !snapshot_table_fits_cause(&view->table, line.canvas, cause))
		pen_format(&line, STYLE_ACCENT, "%s  ", cause);
	pen_text(&line, STYLE_PLAIN, item->note);
}

static struct analysis_request request_for(const struct snapshots_view *view, struct id_range ids)
{
	const struct catalog_contents *contents = catalog_contents(view->catalog);
	struct analysis_request request =
		analysis_request_for(catalog_path(view->catalog), view->symfs, view->event);

	request.ids = ids;
	for (size_t i = 0; i < contents->count; i++)
		if (contents->items[i].id >= ids.first && contents->items[i].id <= ids.last)
			request.file_bytes += contents->items[i].file_bytes;
	return request;
}

/*
 * Only the visible rows need a cause, unless the list is sorted or filtered. A large ring, or one
 * that is being recorded, then costs little.
 */
static void find_next_cause(struct snapshots_view *view)
{
	const struct catalog_contents *contents = catalog_contents(view->catalog);
	size_t others = view->order.column || view->order.filter[0] ? contents->count : 0;
	size_t visible = sub_sat(list_end(&view->list), view->list.first);

	for (size_t i = 0; !view->causes.job && i < visible + others; i++) {
		const struct catalog_item *item = i < visible ? view->items[view->list.first + i]
							      : &contents->items[i - visible];

		if (!causes_text(&view->causes, item)) {
			struct analysis_request request =
				request_for(view, (struct id_range){ item->id, item->id });

			causes_search(&view->causes, &request);
		}
	}
}

static void draw(void *state, struct box box)
{
	struct snapshots_view *view = state;
	const struct catalog_contents *contents = catalog_contents(view->catalog);
	const struct snapshot_order *order = &view->order;
	struct list *list = &view->list;
	struct box details;

	export_poll(view->screen, &view->exporting);
	/* The filter and the order may depend on the causes. */
	if (causes_collect(&view->causes))
		view->version = 0;
	arrange(view);
	view->table = snapshot_table(contents, box.width, false);
	table_heading(&view->table, box_next_row(&box), order->column,
		      order->reversed ? "↑"
		      : order->column ? "↓"
				      : "");
	view->seen_id = 0;
	if (snapshots_draw_empty(contents, box))
		return;
	if (!list->count) {
		box_wrap(&box, STYLE_FAINT, "No snapshot matches. Esc shows all.");
		find_next_cause(view);
		return;
	}
	details = box_take_bottom(&box, DETAIL_ROWS);
	list->selected = index_of(view, view->selected_id);
	list_fit(list, list->count, box.rows, 1);
	view->seen_id = view->items[list->selected]->id;
	for (size_t i = list->first; i < list_end(list); i++)
		snapshot_draw_row(&view->table, list_row(list, &box, i), view->items[i],
				  causes_text(&view->causes, view->items[i]),
				  role_of(view, view->items[i]->id));
	draw_details(view, details, view->items[list->selected]);
	find_next_cause(view);
}

static bool set_note(void *context, const char *text, struct error *err)
{
	struct snapshots_view *view = context;

	if (strlen(text) > MAX_NOTE_BYTES)
		return fail(err, "a note is limited to %d bytes", MAX_NOTE_BYTES);
	catalog_change(view->catalog, CATALOG_NOTE, view->asked_id, text);
	return true;
}

static bool confirm_deletion(void *context, const char *text, struct error *err)
{
	struct snapshots_view *view = context;

	(void)err;
	catalog_change(view->catalog, CATALOG_DELETE, view->asked_id, text);
	return true;
}

static void change(struct snapshots_view *view, const struct catalog_item *item, enum action action)
{
	char label[96];
	struct question question = { .label = label, .context = view };

	/* Keep this snapshot selected even if newer ones arrive. */
	view->selected_id = view->asked_id = item->id;
	if (action == ACTION_PIN) {
		catalog_change(view->catalog, CATALOG_TOGGLE_PIN, item->id, "");
	} else if (action == ACTION_NOTE) {
		text_format(label, sizeof(label), "Note on #%" PRIu64 ":", item->id);
		question.start = item->note;
		question.answer = set_note;
		screen_ask(view->screen, &question);
	} else if (item->pinned) {
		screen_message(view->screen, MSG_WARNING,
			       "snapshot #%" PRIu64 " is pinned; p unpins it", item->id);
	} else {
		text_format(label, sizeof(label), "Delete snapshot #%" PRIu64 " permanently?",
			    item->id);
		question.yes_or_no = true;
		question.answer = confirm_deletion;
		screen_ask(view->screen, &question);
	}
}

/* GOOD_ID, unless it is 0, is the snapshot to compare with. */
static void open_marked(struct snapshots_view *view, bool look_back, uint64_t good_id)
{
	struct analysis_request request = request_for(view, marked_ids(view));
	struct analysis_request good = request_for(view, (struct id_range){ good_id, good_id });
	const struct catalog_item *item = catalog_find(view->catalog, request.ids.first);
	struct view browser;

	request.look_back = look_back;
	view->selected_id = view->seen_id;
	view->range_id = 0;
	causes_stop(&view->causes);
	browser = browser_new(view->screen, &request, good_id ? &good : NULL, view->catalog);
	if (!good_id && !look_back && request.ids.first == request.ids.last && item &&
	    item->call_ns != UNKNOWN)
		browser_show(browser.state, TAB_WHY);
	screen_push(view->screen, browser);
}

static void compare(struct snapshots_view *view)
{
	view->selected_id = view->seen_id;
	if (view->good_id == view->seen_id) {
		view->good_id = 0;
	} else if (catalog_find(view->catalog, view->good_id)) {
		open_marked(view, false, view->good_id);
	} else {
		view->good_id = view->seen_id;
		screen_message(view->screen, MSG_NOTICE,
			       "#%" PRIu64 " is marked good; press c on another to compare",
			       view->good_id);
	}
}

static bool start_export(void *context, const char *text, struct error *err)
{
	struct snapshots_view *view = context;

	if (!analysis_check_export(text, err))
		return false;
	if (file_exists("%s", text))
		return fail(err, "%s exists; give another name", text);
	view->exporting = analysis_export(&view->to_export, text);
	view->range_id = 0;
	return true;
}

static void ask_where_to_export(struct snapshots_view *view)
{
	struct id_range ids = marked_ids(view);
	char name[80];

	if (view->exporting) {
		screen_message(view->screen, MSG_NOTICE, "an export is still being written");
		return;
	}
	view->to_export = request_for(view, ids);
	text_format(name, sizeof(name), "snapshot-%" PRIu64 ".data", ids.last);
	screen_ask(view->screen, &(struct question){ .label = "Export to:",
						     .start = name,
						     .tip = ANALYSIS_EXPORT_ENDINGS,
						     .answer = start_export,
						     .context = view });
}

static void set_filter(struct snapshots_view *view, const char *text)
{
	text_copy(view->order.filter, sizeof(view->order.filter), text);
	view->version = 0;
	view->selected_id = view->seen_id = text[0] ? 0 : view->seen_id;
}

static bool apply_filter(void *context, const char *text, struct error *err)
{
	(void)err;
	set_filter(context, text);
	return true;
}

static void sort(struct snapshots_view *view, struct intent intent)
{
	struct snapshot_order *order = &view->order;
	size_t before = order->column;

	if (intent.action == ACTION_PICK_COLUMN)
		order->column = intent.value;
	for (size_t i = 0; intent.action == ACTION_SORT && i < view->table.count; i++) {
		order->column = (order->column + 1) % view->table.count;
		if (view->table.widths[order->column])
			break;
	}
	order->reversed = order->column == before && !order->reversed;
	view->version = view->selected_id = view->seen_id = 0;
}

static bool act_on_list(struct snapshots_view *view, struct intent intent)
{
	if (intent.action == ACTION_SORT || intent.action == ACTION_REVERSE ||
	    intent.action == ACTION_PICK_COLUMN)
		sort(view, intent);
	else if (intent.action == ACTION_SEARCH)
		screen_ask(view->screen,
			   &(struct question){ .label = "Search:",
					       .tip = "a trigger, a cause, a note, a time or #ID",
					       .answer = apply_filter,
					       .context = view });
	else if (intent.action == ACTION_BACK && view->range_id)
		view->range_id = 0;
	else if (intent.action == ACTION_BACK && view->order.filter[0])
		set_filter(view, "");
	else
		return false;
	return true;
}

static bool act_on_item(struct snapshots_view *view, struct intent intent)
{
	if (intent.action == ACTION_PIN || intent.action == ACTION_NOTE ||
	    intent.action == ACTION_DELETE)
		change(view, view->items[view->list.selected], intent.action);
	else if (list_opens(&view->list, intent) || intent.action == ACTION_LOOK_BACK)
		open_marked(view, intent.action == ACTION_LOOK_BACK, 0);
	else if (intent.action == ACTION_MARK)
		view->range_id = view->range_id ? 0 : view->seen_id;
	else if (intent.action == ACTION_COMPARE)
		compare(view);
	else if (intent.action == ACTION_EXPORT)
		ask_where_to_export(view);
	else
		return false;
	return true;
}

static bool act(void *state, struct intent intent)
{
	struct snapshots_view *view = state;
	struct list *list = &view->list;
	uint64_t seen_id = view->seen_id;

	if (act_on_list(view, intent))
		return true;
	arrange(view);
	if (!list->count || !list->rows)
		return false;
	list->selected = index_of(view, seen_id);
	view->seen_id = view->items[list->selected]->id;
	/*
	 * If the selected snapshot was evicted since the last frame, ignore the key. Otherwise a
	 * deletion would apply to its neighbour.
	 */
	if ((!seen_id || seen_id == view->seen_id) && act_on_item(view, intent))
		return true;
	if (!list_move(list, intent))
		return false;
	view->seen_id = view->items[list->selected]->id;
	view->selected_id = list->selected ? view->seen_id : 0;
	return true;
}

static void release(void *state)
{
	struct snapshots_view *view = state;

	export_finish(&view->exporting);
	causes_free(&view->causes);
	free(view->items);
	free(view);
}

struct view snapshots_view_new(struct screen *screen, struct catalog *catalog, const char *symfs,
			       const char *event)
{
	static const struct view_ops ops = { .name = "Snapshots",
					     .scope = SCOPE_SNAPSHOTS,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct snapshots_view *view = must_alloc(1, sizeof(*view));

	view->screen = screen;
	view->catalog = catalog;
	view->order.causes = &view->causes;
	view->symfs = symfs;
	view->event = event;
	return (struct view){ &ops, view };
}
