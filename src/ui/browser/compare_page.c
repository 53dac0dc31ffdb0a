/* The Compare page: the open snapshot against a good one, function by function. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"

/* Sort keys are unsigned, so this bias is added to the signed changes. */
#define NO_CHANGE (UINT64_C(1) << 63)
#define SHARE_STEPS UINT64_C(1000000000)

enum {
	COLUMN_SHARE = 1,
	COLUMN_SELF,
	COLUMN_GOOD,
	COLUMN_BAD,
	COLUMN_TOTAL,
	COLUMN_CALLS,
	COLUMN_LONGEST,
	COLUMN_VERDICT,
	COLUMN_FUNCTION,
	COLUMN_OBJECT,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	{ "", 1, 0, 0, false },
	[COLUMN_SHARE] = { "SHARE", 7, 0, 0, true },
	[COLUMN_SELF] = { "SELF", 8, 0, 0, true },
	[COLUMN_GOOD] = { "GOOD", 7, 0, 1, true },
	[COLUMN_BAD] = { "BAD", 7, 0, 1, true },
	[COLUMN_TOTAL] = { "TOTAL", 8, 0, 2, true },
	[COLUMN_CALLS] = { "CALLS", 8, 0, 5, true },
	[COLUMN_LONGEST] = { "LONGEST", 8, 0, 3, true },
	[COLUMN_VERDICT] = { "CHANGE", 6, 0, 0, false },
	[COLUMN_FUNCTION] = { "FUNCTION", 16, 400, 0, false },
	[COLUMN_OBJECT] = { "OBJECT", 10, 20, 4, false },
};

struct compare_page {
	struct browser *browser;
	struct comparison comparison;
	struct profile *profiles[2]; /* the good one and the bad one */
	struct table_view view;
	unsigned version;
	bool by_time; /* time was chosen, or the two have no other unit in common */
	struct job *exporting;
};

static struct cell change_cell(uint64_t before, uint64_t after, bool by_time)
{
	struct cell cell = { .key = NO_CHANGE + after - before };

	if (before == after)
		return cell;
	cell.style = after > before ? STYLE_WARNING : STYLE_GOOD;
	text_format(cell.figure.text, sizeof(cell.figure.text), "%c%s", after > before ? '+' : '-',
		    figure_weight(max_u64(before, after) - min_u64(before, after), by_time).text);
	return cell;
}

static uint64_t amount_of(const struct compare_page *page, struct weight weight)
{
	return comparison_amount(&page->comparison, weight);
}

/* A change that is within sampling noise is dimmed. */
static struct cell weight_change_cell(const struct compare_page *page, struct weight before,
				      struct weight after, uint64_t noise)
{
	bool by_time = page->comparison.by_time;
	struct cell cell = change_cell(amount_of(page, before), amount_of(page, after), by_time);

	if (weight_distance(before, after, by_time) <= noise)
		cell.style = STYLE_FAINT;
	return cell;
}

static uint64_t share_of(const struct compare_page *page, const struct difference *row, size_t side)
{
	return scale(amount_of(page, row->sides[side].self), SHARE_STEPS,
		     max_u64(amount_of(page, page->profiles[side]->total), 1));
}

/* The change in share stays meaningful when the snapshots differ greatly in length. */
static struct cell share_change_cell(const struct compare_page *page, const struct difference *row)
{
	uint64_t before = share_of(page, row, 0), after = share_of(page, row, 1);
	struct cell cell = change_cell(before, after, false);
	uint64_t change = max_u64(before, after) - min_u64(before, after);

	cell.figure.text[change < SHARE_STEPS / 2000 ? 0 : 1] = '\0';
	if (cell.figure.text[0])
		text_append(cell.figure.text, sizeof(cell.figure.text), "%s",
			    figure_share(change, SHARE_STEPS).text);
	return cell;
}

static uint64_t known(uint64_t value)
{
	return value == UNKNOWN ? 0 : value;
}

static struct cell cell_at(const void *context, size_t row, size_t column)
{
	const struct compare_page *page = context;
	const struct difference *at = &page->comparison.rows[row];
	uint64_t self = amount_of(page, at->sides[column == COLUMN_BAD].self);

	switch (column) {
	case COLUMN_SHARE:
		return share_change_cell(page, at);
	case COLUMN_SELF:
		return weight_change_cell(page, at->sides[0].self, at->sides[1].self,
					  at->self_noise);
	case COLUMN_TOTAL:
		return weight_change_cell(page, at->sides[0].total, at->sides[1].total,
					  at->total_noise);
	case COLUMN_CALLS:
		return change_cell(at->sides[0].calls, at->sides[1].calls, false);
	case COLUMN_LONGEST:
		return change_cell(known(at->sides[0].longest_ns), known(at->sides[1].longest_ns),
				   true);
	case COLUMN_VERDICT:
		return text_cell(difference_is_noise(&page->comparison, at)
					 ? "noise"
					 : change_name(at->change),
				 STYLE_FAINT);
	case COLUMN_FUNCTION:
		return text_cell(function_label(at->function), STYLE_PLAIN);
	case COLUMN_OBJECT:
		return text_cell(object_label(at->function), STYLE_FAINT);
	default:
		return self ? figure_cell(figure_weight(self, page->comparison.by_time), self)
			    : number_cell(0);
	}
}

static void fill(struct compare_page *page, struct profile *good, struct profile *bad, bool flow)
{
	struct table table = table_of(columns, COLUMN_COUNT);

	if (!flow)
		table.columns[COLUMN_CALLS].min = 0;
	if (!flow || !good->timed || !bad->timed)
		table.columns[COLUMN_LONGEST].min = 0;
	page->profiles[0] = good;
	page->profiles[1] = bad;
	free(page->comparison.rows);
	page->comparison = profiles_compare(good, bad, page->by_time);
	table_view_fill(&page->view, &table, page->comparison.count);
}

static void draw_side(struct pen *pen, const char *name, const struct analysis *analysis,
		      const struct comparison *comparison)
{
	const struct profile *profile =
		((const struct sums *)job_result(analysis->profile_job))->profile;

	pen_format(pen, STYLE_FAINT, "%s %s: %s", name, analysis->title,
		   figure_weight(comparison_amount(comparison, profile->total), comparison->by_time)
			   .text);
	if (profile->from_ns != UNKNOWN)
		pen_format(pen, STYLE_FAINT, " in %s",
			   figure_duration(profile->to_ns - profile->from_ns).text);
	pen_skip(pen, 2);
}

static void draw(void *state, struct box box)
{
	struct compare_page *page = state;
	struct browser *browser = page->browser;
	const struct sums *bad = browser_sums_of(browser, &browser->analysis, &box);
	const struct sums *good = browser_sums_of(browser, &browser->baseline, bad ? &box : NULL);
	const struct decoding *own = job_result(browser->analysis.opening);
	const struct difference *selected;
	struct pen footer;
	bool alike;

	export_poll(browser->screen, &page->exporting);
	if (!good || !bad)
		return;
	alike = profiles_are_alike(good->profile, bad->profile);
	page->by_time =
		(browser->by_time || !alike) && good->profile->total.ns && bad->profile->total.ns;
	if (!alike && !page->by_time) {
		browser_draw_empty(browser, box,
				   "These snapshots count different things, and one has no timing.",
				   "Compare two snapshots from the same trace source.");
		return;
	}
	if (browser_has_changed(browser, &page->version))
		fill(page, good->profile, bad->profile, alike && own->content == CONTENT_FLOW);
	if (!page->comparison.count) {
		browser_draw_empty(browser, box, "Neither snapshot contains any functions.",
				   "See the Overview for the reason.");
		return;
	}
	footer = footer_pen(&box);
	table_view_draw(&page->view, box);
	list_draw_position(&page->view.list, &footer);
	selected = &page->comparison.rows[table_view_selected(&page->view)];
	browser->function = selected->sides[1].present ? selected->function : NULL;
	if (browser->thread[0])
		pen_text(&footer, STYLE_WARNING, "all threads: ");
	pen_format(&footer, STYLE_FAINT, "%s of ",
		   page->comparison.by_time    ? "time"
		   : page->comparison.by_count ? own->unit
					       : "events");
	draw_side(&footer, "good", &browser->baseline, &page->comparison);
	draw_side(&footer, "bad", &browser->analysis, &page->comparison);
}

static bool take_export_path(void *context, const char *text, struct error *err)
{
	struct compare_page *page = context;
	const char *ending = strrchr(text, '.');

	if (!ending || strcasecmp(ending, ".json") != 0)
		return fail(err, "a comparison is exported as JSON, so the name must end in .json");
	if (file_exists("%s", text))
		return fail(err, "%s exists; give another name", text);
	export_finish(&page->exporting);
	page->exporting = analysis_export_comparison(page->profiles[0], page->profiles[1],
						     page->by_time, text);
	return true;
}

static bool act(void *state, struct intent intent)
{
	struct compare_page *page = state;
	struct browser *browser = page->browser;
	bool opens = list_opens(&page->view.list, intent);

	if (intent.action == ACTION_EXPORT)
		screen_ask(browser->screen,
			   &(struct question){ .label = "Export the comparison to:",
					       .start = "comparison.json",
					       .answer = take_export_path,
					       .context = page });
	else if (!browser->function &&
		 (opens || intent.action == ACTION_CODE || intent.action == ACTION_LONGEST))
		screen_message(browser->screen, MSG_NOTICE, "this function ran only in %s",
			       browser->baseline.title);
	else if (opens)
		browser_push(browser, callers_page_new(browser, browser->function));
	else
		return browser_table_act(browser, &page->view, intent);
	return true;
}

static void release(void *state)
{
	struct compare_page *page = state;

	export_finish(&page->exporting);
	table_view_free(&page->view);
	free(page->comparison.rows);
	free(page);
}

struct view compare_page_new(struct browser *browser)
{
	static const struct view_ops ops = { .name = "Compare",
					     .scope = SCOPE_TABLE | SCOPE_COMPARE | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct compare_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->view = (struct table_view){ .cell = cell_at, .context = page, .sort = COLUMN_SHARE };
	return (struct view){ &ops, page };
}
