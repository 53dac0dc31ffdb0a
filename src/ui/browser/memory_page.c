/* The Memory page: loads and stores by memory level, and by instruction or data address. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"

enum {
	COLUMN_LATENCY = 1,
	COLUMN_SAMPLES,
	COLUMN_MEAN,
	COLUMN_WORST,
	COLUMN_MISSES,
	COLUMN_KIND,
	COLUMN_ADDRESS,
	COLUMN_FUNCTION,
	COLUMN_COUNT,
};

enum {
	MIN_LIST_ROWS = 4
};

static const struct column columns[COLUMN_COUNT] = {
	{ "", 1, 0, 0, false },
	[COLUMN_LATENCY] = { "LATENCY", 8, 0, 0, true },
	[COLUMN_SAMPLES] = { "SAMPLES", 8, 0, 2, true },
	[COLUMN_MEAN] = { "MEAN", 5, 0, 0, true },
	[COLUMN_WORST] = { "WORST", 6, 0, 1, true },
	[COLUMN_MISSES] = { "L1 MISS", 8, 0, 3, true },
	[COLUMN_KIND] = { "KIND", 5, 0, 4, false },
	[COLUMN_ADDRESS] = { "AT", 12, 16, 0, false },
	[COLUMN_FUNCTION] = { "FUNCTION", 14, 400, 0, false },
};

/* The totals for one memory level, instruction or data address. */
struct access {
	uint64_t count, latency, timed, worst, misses;
	const char *kind;
	uint64_t address;
	const struct function *function; /* NULL for a level */
};

struct memory_page {
	struct browser *browser;
	const struct profile *profile;
	struct access levels[MEMORY_LEVELS];
	uint64_t latency; /* of all loads and stores */
	struct access *rows;
	size_t count;
	bool by_data;
	struct table_view view;
	unsigned version;
};

static struct access access_of(const struct operation_sums *sums)
{
	return (struct access){ .count = sums->count,
				.latency = sums->latency,
				.timed = sums->timed,
				.worst = operation_sums_percentile(sums, 100),
				.misses = sums->l1_misses,
				.kind = !sums->stores ? "load"
					: sums->loads ? "both"
						      : "store" };
}

static struct cell access_cell(const struct memory_page *page, const struct access *access,
			       size_t column)
{
	struct cell cell = { .key = access->address };

	switch (column) {
	case COLUMN_LATENCY:
		return share_cell(access->latency, page->latency);
	case COLUMN_SAMPLES:
		return number_cell(access->count);
	case COLUMN_MEAN:
		return number_cell(access->timed ? access->latency / access->timed : UNKNOWN);
	case COLUMN_WORST:
		return number_cell(access->worst);
	case COLUMN_MISSES:
		return number_cell(access->misses);
	case COLUMN_KIND:
		return text_cell(access->kind, STYLE_FAINT);
	case COLUMN_ADDRESS:
		text_format(cell.figure.text, sizeof(cell.figure.text), "%" PRIx64,
			    access->address);
		return cell;
	default:
		return text_cell(access->function ? function_label(access->function) : "",
				 STYLE_PLAIN);
	}
}

static struct cell cell_at(const void *context, size_t row, size_t column)
{
	const struct memory_page *page = context;

	return access_cell(page, &page->rows[row], column);
}

static void list_accesses(struct memory_page *page)
{
	const struct profile *profile = page->profile;

	page->count = 0;
	for (size_t i = 0; page->by_data && i < profile->memory->data_count; i++) {
		const struct data_profile *data = &profile->memory->data[i];

		*ARRAY_ADD(page->rows, page->count) =
			(struct access){ data->count,         data->latency,   data->count,
					 data->worst_latency, data->l1_misses, "",
					 data->address,       data->function };
	}
	for (size_t i = 0; !page->by_data && i < profile->site_count; i++) {
		const struct site_profile *site = profile->sites[i];
		struct access *access;

		if (!site->operations || (!site->operations->loads && !site->operations->stores))
			continue;
		access = ARRAY_ADD(page->rows, page->count);
		*access = access_of(site->operations);
		access->address = site->address;
		access->function = site->function;
	}
}

static void fill(struct memory_page *page)
{
	struct table table = table_of(columns, COLUMN_COUNT);

	page->latency = 0;
	for (size_t i = 0; i < MEMORY_LEVELS; i++) {
		const struct operation_sums *sums = page->profile->memory->levels[i];

		page->levels[i] = sums ? access_of(sums) : (struct access){ 0 };
		page->latency += page->levels[i].latency;
	}
	table.columns[COLUMN_ADDRESS].title = page->by_data ? "DATA" : "INSTRUCTION";
	if (page->by_data) {
		table.columns[COLUMN_KIND].min = 0;
		table.columns[COLUMN_ADDRESS].min = 16;
		table.columns[COLUMN_FUNCTION].title = "SLOWEST IN";
	}
	list_accesses(page);
	table_view_fill(&page->view, &table, page->count);
}

static void draw_levels(const struct memory_page *page, struct box *box)
{
	struct table table = page->view.table;
	struct pen row = box_next_row(box);

	table_fit(&table, box->width);
	for (size_t column = 1; column < COLUMN_KIND; column++)
		table_text(&table, &row, column, STYLE_FAINT, columns[column].title);
	table_text(&table, &row, COLUMN_ADDRESS, STYLE_FAINT, "SERVED BY");
	for (size_t i = 0; i < MEMORY_LEVELS && box->rows > MIN_LIST_ROWS; i++) {
		if (!page->levels[i].count)
			continue;
		row = box_next_row(box);
		for (size_t column = 1; column < COLUMN_KIND; column++) {
			struct cell cell = access_cell(page, &page->levels[i], column);

			table_text(&table, &row, column, cell.style, cell.figure.text);
		}
		table_text(&table, &row, COLUMN_ADDRESS, STYLE_STRONG,
			   memory_level_name((enum memory_level)i));
		meter_bar(table_cell(&table, &row, COLUMN_FUNCTION), STYLE_ACCENT,
			  page->levels[i].latency, page->latency);
	}
}

static const struct sums *sums_with_memory(struct browser *browser, struct box box)
{
	const struct decoding *decoding = browser_decoding(browser, &box);
	const struct sums *sums = NULL;

	if (decoding && decoding->content == CONTENT_OPERATIONS)
		sums = browser_sums(browser, &box);
	else if (decoding)
		browser_draw_empty(
			browser, box, "This source does not record loads and stores.",
			"Arm SPE does, with their latencies and addresses: auxtop -e arm_spe//");
	return sums && sums->profile->memory ? sums : NULL;
}

static void draw(void *state, struct box box)
{
	struct memory_page *page = state;
	struct browser *browser = page->browser;
	const struct sums *sums = sums_with_memory(browser, box);
	const struct access *selected;
	struct pen footer;

	if (!sums) {
		browser->ready = false;
		return;
	}
	page->profile = sums->profile;
	if (browser_has_changed(browser, &page->version))
		fill(page);
	if (!page->count && !page->by_data) {
		browser_draw_empty(
			browser, box, "No load or store was sampled.",
			"Record without branch_filter, or with load_filter and store_filter too.");
		return;
	}
	footer = footer_pen(&box);
	draw_levels(page, &box);
	table_view_draw(&page->view, box);
	list_draw_position(&page->view.list, &footer);
	pen_text(&footer, STYLE_FAINT,
		 page->count ? "latencies are in cycles" : "the records have no data addresses");
	if (page->by_data && !page->profile->memory->exact)
		pen_text(&footer, STYLE_WARNING,
			 "; rare addresses were dropped, so counts are lower bounds");
	selected = page->count ? &page->rows[table_view_selected(&page->view)] : NULL;
	browser->function = selected ? selected->function : NULL;
	browser->address = selected && !page->by_data ? selected->address : UNKNOWN;
}

static bool act(void *state, struct intent intent)
{
	struct memory_page *page = state;
	struct browser *browser = page->browser;

	if (intent.action == ACTION_LAYOUT) {
		page->by_data = !page->by_data;
		page->view.list.selected = page->version = 0;
	} else if (list_opens(&page->view.list, intent) && browser->function) {
		browser_push(browser, code_page_new(browser, browser->function, browser->address));
	} else {
		return browser_table_act(browser, &page->view, intent);
	}
	return true;
}

static void release(void *state)
{
	struct memory_page *page = state;

	table_view_free(&page->view);
	free(page->rows);
	free(page);
}

struct view memory_page_new(struct browser *browser)
{
	static const struct view_ops ops = { .name = "Memory",
					     .scope = SCOPE_TABLE | SCOPE_MEMORY | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct memory_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->view =
		(struct table_view){ .cell = cell_at, .context = page, .sort = COLUMN_LATENCY };
	return (struct view){ &ops, page };
}
