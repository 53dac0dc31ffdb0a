/* The Code page: a function's instructions or source lines, with their counts. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"

enum {
	COLUMN_SHARE = 1,
	COLUMN_HITS,
	COLUMN_CYCLES,
	COLUMN_L1,
	COLUMN_LLC,
	COLUMN_TLB,
	COLUMN_MISPREDICTIONS,
	COLUMN_ADDRESS,
	COLUMN_TEXT,
	COLUMN_COUNT,
};

enum {
	MAX_NOTE_ROWS = 3
};

static const struct column columns[COLUMN_COUNT] = {
	{ "", 1, 0, 0, false },
	[COLUMN_SHARE] = { "SHARE", 7, 0, 0, true },
	[COLUMN_HITS] = { "SAMPLES", 7, 0, 1, true },
	[COLUMN_CYCLES] = { "CYCLES", 6, 0, 0, true },
	[COLUMN_L1] = { "L1 MISS", 7, 0, 0, true },
	[COLUMN_LLC] = { "LLC", 5, 0, 2, true },
	[COLUMN_TLB] = { "TLB", 5, 0, 3, true },
	[COLUMN_MISPREDICTIONS] = { "MISPRED", 7, 0, 4, true },
	[COLUMN_ADDRESS] = { "AT", 6, 0, 0, true },
	[COLUMN_TEXT] = { "CODE", 28, 400, 0, false },
};

struct code_page {
	struct browser *browser;
	const struct function *function;
	uint64_t address; /* the address to select first; UNKNOWN for the hottest line */
	const struct function *callee; /* select its call first; may be NULL */
	struct trace_filter filter;    /* if it is empty, the browser's profile is shown */
	struct job *summing;           /* builds the profile within FILTER */
	struct job *annotating;
	const struct annotation *annotation; /* NULL until the table has been filled */
	const struct code_lines *lines;
	enum content content;
	bool source_only;
	struct table_view view;
};

/* Sampled operations (Arm SPE) are weighted by latency, if latency was recorded. */
static uint64_t heat_of(const struct code_page *page, const struct code_line *line)
{
	return page->annotation->latency ? line->operations.latency
					 : weight_in(line->weight, page->browser->by_time);
}

static struct cell cell_at(const void *context, size_t row, size_t column)
{
	const struct code_page *page = context;
	const struct code_line *line = &page->lines->lines[row];
	const struct operation_sums *sums = &line->operations;
	struct code_line all = { .weight = page->annotation->total,
				 .operations.latency = page->annotation->latency };
	bool source = line->address == UNKNOWN;
	struct cell cell = { .style = source ? STYLE_ACCENT : STYLE_FAINT };

	switch (column) {
	case COLUMN_SHARE:
		return share_cell(heat_of(page, line), heat_of(page, &all));
	case COLUMN_HITS:
		return number_cell(line->hits);
	case COLUMN_CYCLES:
		return number_cell(sums->timed ? sums->latency / sums->timed : 0);
	case COLUMN_L1:
		return number_cell(sums->l1_misses);
	case COLUMN_LLC:
		return number_cell(sums->llc_misses);
	case COLUMN_TLB:
		return number_cell(sums->tlb_misses);
	case COLUMN_MISPREDICTIONS:
		return number_cell(sums->mispredictions);
	case COLUMN_ADDRESS:
		if (source)
			text_format(cell.figure.text, sizeof(cell.figure.text), "%d:", line->line);
		else
			text_format(cell.figure.text, sizeof(cell.figure.text), "%" PRIx64,
				    line->address);
		return cell;
	default:
		if (source && !page->source_only)
			return text_cell(line->text + strspn(line->text, " "), STYLE_ACCENT);
		return text_cell(line->text, line->hits ? STYLE_PLAIN : STYLE_FAINT);
	}
}

/*
 * Returns the line that follows line AFTER in order of decreasing heat, with ties in line order.
 * After the last one, it wraps around to the hottest line.
 */
static size_t next_hottest(const struct code_page *page, size_t after)
{
	const struct code_line *lines = page->lines->lines;
	uint64_t limit = after < page->lines->count ? heat_of(page, &lines[after]) : UNKNOWN;
	size_t best = 0, hottest = 0;
	uint64_t max = 0;

	for (size_t i = 0; i < page->lines->count; i++) {
		uint64_t heat = heat_of(page, &lines[i]);

		if (heat > heat_of(page, &lines[hottest]))
			hottest = i;
		if (heat > max && (heat < limit || (heat == limit && i > after))) {
			max = heat;
			best = i;
		}
	}
	return max ? best : hottest;
}

static void center_on(struct code_page *page, size_t row)
{
	page->view.list.selected = row;
	page->view.list.first = sub_sat(row, page->view.list.rows / 2);
}

static bool select_address(struct code_page *page, uint64_t address)
{
	for (size_t i = 0; address != UNKNOWN && i < page->lines->count; i++) {
		if (page->lines->lines[i].address == address) {
			center_on(page, i);
			return true;
		}
	}
	return false;
}

/* A call into a library goes to "read@plt", and the stack then has a name such as "__read". */
static bool calls(const struct code_line *line, const struct function *callee)
{
	const char *name = line->callee ? line->callee->name : NULL;
	size_t length = name ? strcspn(name, "@") : 0;

	return line->callee == callee || (length && name[length] && callee->name &&
					  memmem(callee->name, strlen(callee->name), name, length));
}

/* Fails unless there is exactly one call, since a stack does not say which of several it was. */
static bool select_call(struct code_page *page)
{
	size_t found = 0, count = 0;

	for (size_t i = 0; page->callee && i < page->lines->count; i++) {
		if (calls(&page->lines->lines[i], page->callee)) {
			found = i;
			count++;
		}
	}
	if (count == 1)
		center_on(page, found);
	return count == 1;
}

static void fill(struct code_page *page)
{
	const struct code_lines *mixed = &page->annotation->mixed;
	struct table table = table_of(columns, COLUMN_COUNT);
	uint64_t last = mixed->count ? mixed->lines[mixed->count - 1].address : 0;

	page->source_only &= page->annotation->source.count > 0;
	page->lines = page->source_only ? &page->annotation->source : mixed;
	for (size_t i = COLUMN_CYCLES; page->content != CONTENT_OPERATIONS && i < COLUMN_ADDRESS;
	     i++)
		table.columns[i].min = 0;
	if (page->annotation->latency)
		table.columns[COLUMN_SHARE].title = "LATENCY";
	if (page->content == CONTENT_FLOW)
		table.columns[COLUMN_HITS].title = "RAN";
	if (!page->source_only)
		table.columns[COLUMN_ADDRESS].min =
			max_int(6, (67 - __builtin_clzll(last | 1)) / 4);
	table_view_fill(&page->view, &table, page->lines->count);
}

static void draw_footer(const struct code_page *page, struct pen pen)
{
	const struct code_line *line = &page->lines->lines[page->view.list.selected];
	bool by_time = page->browser->by_time;

	list_draw_position(&page->view.list, &pen);
	pen_format(&pen, STYLE_FAINT, "self %s%s%s%s  ",
		   figure_weight(amount_in(page->annotation->total, by_time), by_time).text,
		   by_time ? "" : " ", by_time ? "" : unit_label(page->browser),
		   page->summing ? " in the stall" : "");
	if (line->file)
		pen_format(&pen, STYLE_ACCENT, "%s:%d  ", basename(line->file), line->line);
	pen_text(&pen, STYLE_STRONG, function_label(page->function));
	pen_format(&pen, STYLE_FAINT, "  %s", object_label(page->function));
}

/* Returns the job that has built the profile to show, or NULL as browser_await() does. */
static struct job *profile_job(struct code_page *page, const struct box *box)
{
	struct browser *browser = page->browser;

	if (filter_is_empty(&page->filter))
		return browser_sums(browser, box) ? browser_profile_job(browser) : NULL;
	if (!page->summing)
		page->summing = analysis_profile(browser->analysis.opening,
						 &(struct profile_request){ page->filter, false });
	return browser_await_quick(browser, &page->summing, box) ? page->summing : NULL;
}

static bool prepare(struct code_page *page, const struct box *box)
{
	struct browser *browser = page->browser;
	struct job *summing = profile_job(page, box);
	const struct annotation *annotation;

	if (!summing)
		return false;
	if (!page->annotating || page->annotating->parent != summing) {
		job_drop(&page->annotating);
		page->annotation = NULL;
		page->annotating = analysis_annotate(summing, page->function);
	}
	annotation = browser_await_quick(browser, &page->annotating, box);
	if (annotation && !page->annotation) {
		page->annotation = annotation;
		page->content = browser_decoding(browser, NULL)->content;
		page->view.list.rows = (size_t)max_int(box->rows - 2, 1);
		fill(page);
		if (!select_address(page, page->address) && !select_call(page))
			center_on(page, next_hottest(page, SIZE_MAX));
	}
	if (annotation && !page->lines->count)
		browser_draw_empty(browser, *box,
				   "None of this function's own instructions is in the trace.",
				   annotation->note);
	return annotation && page->lines->count;
}

static void draw(void *state, struct box box)
{
	struct code_page *page = state;
	const char *note;
	struct pen footer;

	if (!prepare(page, &box))
		return;
	note = page->annotation->note;
	footer = footer_pen(&box);
	if (note[0]) {
		struct box rows =
			box_take_bottom(&box, min_int(box_wrap_rows(&box, note), MAX_NOTE_ROWS));

		box_wrap(&rows, STYLE_WARNING, note);
	}
	table_view_draw(&page->view, box);
	draw_footer(page, footer);
	page->browser->function = page->function;
}

/* Switches between instructions and source, keeping the same source line selected. */
static void switch_lines(struct code_page *page)
{
	const struct code_line *before = &page->lines->lines[page->view.list.selected];

	if (!page->annotation->source.count) {
		screen_message(page->browser->screen, MSG_NOTICE,
			       "this function has no source lines");
		return;
	}
	page->source_only = !page->source_only;
	fill(page);
	for (size_t i = page->lines->count; i--;)
		if (page->lines->lines[i].file == before->file &&
		    page->lines->lines[i].line == before->line)
			center_on(page, i);
}

static void follow_branch(struct code_page *page)
{
	const struct code_line *line = &page->lines->lines[page->view.list.selected];
	struct browser *browser = page->browser;
	struct view next;

	if (line->target == UNKNOWN) {
		screen_message(browser->screen, MSG_NOTICE,
			       "this line is not a direct jump or call");
		return;
	}
	next = code_page_new(browser, line->callee ? line->callee : page->function, line->target);
	((struct code_page *)next.state)->filter = page->filter;
	browser_push(browser, next);
}

static bool act(void *state, struct intent intent)
{
	struct code_page *page = state;

	if (list_opens(&page->view.list, intent))
		follow_branch(page);
	else if (intent.action == ACTION_LAYOUT)
		switch_lines(page);
	else if (intent.action == ACTION_HOTTEST || intent.action == ACTION_CODE)
		center_on(page, next_hottest(page, page->view.list.selected));
	else
		return browser_table_act(page->browser, &page->view, intent);
	return true;
}

static void release(void *state)
{
	struct code_page *page = state;

	job_drop(&page->annotating);
	job_drop(&page->summing);
	table_view_free(&page->view);
	free(page);
}

struct view code_page_new(struct browser *browser, const struct function *function,
			  uint64_t address)
{
	static const struct view_ops ops = { .name = "Code",
					     .scope = SCOPE_CODE | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct code_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->function = function;
	page->address = address;
	page->filter = EVERYTHING;
	page->view = (struct table_view){ .cell = cell_at, .context = page, .sort = UNSORTED };
	return (struct view){ &ops, page };
}

struct view code_page_within(struct browser *browser, const struct function *function,
			     const struct trace_filter *filter, const struct function *callee)
{
	struct view view = code_page_new(browser, function, UNKNOWN);
	struct code_page *page = view.state;

	page->filter = *filter;
	page->callee = callee;
	return view;
}
