/*
 * The Packets page: one buffer's packets and their bytes. Only a window of packets around the
 * selection is kept in memory.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"

enum {
	COLUMN_OFFSET = 1,
	COLUMN_BYTES,
	COLUMN_PACKET,
	COLUMN_COUNT,
};

enum {
	EDGE_ROWS = 400, /* prefetch when the selection is this close to the window's edge */
	WIDE = 130,
};

static const struct column columns[COLUMN_COUNT] = {
	{ "", 1, 0, 0, false },
	[COLUMN_OFFSET] = { "OFFSET", 8, 0, 0, true },
	[COLUMN_BYTES] = { "BYTES", 3 * 8, 0, 0, false },
	[COLUMN_PACKET] = { "PACKET", 16, 400, 0, false },
};

struct packets_page {
	struct browser *browser;
	const struct decoding *decoding;
	size_t track;
	struct job *shown;    /* NULL until the first window has been read */
	struct job *pending;  /* the window being read, or NULL */
	bool jumping;         /* move the selection to the goal of PENDING when it arrives */
	bool prefetch_failed; /* no prefetch is tried again until the next jump */
	struct list list;
};

static void request_window(struct packets_page *page, struct packet_request request, bool jumping)
{
	request.track = page->track;
	job_drop(&page->pending);
	page->pending = analysis_packets(page->browser->analysis.opening, &request);
	page->jumping = jumping;
	page->prefetch_failed = false;
}

static void go_to_offset(struct packets_page *page, uint64_t offset)
{
	request_window(page, (struct packet_request){ .offset = offset }, true);
}

/* Finds the row of TO that matches ROW of FROM. Several packets can have the same offset. */
static size_t same_row(const struct packet_window *from, size_t row, const struct packet_window *to)
{
	uint64_t offset = from->rows[row].offset;
	size_t at = 0;

	while (at < to->count && to->rows[at].offset < offset)
		at++;
	for (; row && from->rows[row - 1].offset == offset; row--)
		at++;
	return at;
}

static void show_window(struct packets_page *page, const struct packet_window *window)
{
	const struct packet_window *old = job_result(page->shown);
	struct list *list = &page->list;
	size_t above = page->jumping ? list->rows / 3 : sub_sat(list->selected, list->first);

	if (page->jumping || !old || !old->count)
		list->selected = window->request.offset == UNKNOWN ? window->count : window->goal;
	else
		list->selected = same_row(old, list->selected, window);
	list->first = sub_sat(list->selected, above);
	job_drop(&page->shown);
	page->shown = page->pending;
	page->pending = NULL;
}

/* Returns the window to show. If there is none, draws the reason in BOX and returns NULL. */
static const struct packet_window *current_window(struct packets_page *page, const struct box *box)
{
	struct browser *browser = page->browser;
	const struct packet_window *window;

	if (!page->shown && !page->pending)
		go_to_offset(page, 0);
	if (!page->pending)
		return job_result(page->shown);
	window = browser_await(browser, &page->pending, page->shown ? NULL : box);
	if (window) {
		show_window(page, window);
	} else if (page->shown && job_state(page->pending) == JOB_FAILED) {
		if (page->pending->err.errnum == ENOENT)
			screen_message(browser->screen, MSG_NOTICE, "%s", page->pending->err.cause);
		else
			screen_error(browser->screen, &page->pending->err);
		page->prefetch_failed = !page->jumping;
		job_drop(&page->pending);
	}
	return job_result(page->shown);
}

/*
 * Reads a new window when the selection nears an edge, unless the current window was already read
 * around the selected packet.
 */
static void prefetch(struct packets_page *page, const struct packet_window *window)
{
	size_t at = page->list.selected;

	if (!page->pending && !page->prefetch_failed &&
	    window->rows[at].offset != window->request.offset &&
	    ((!window->at_start && at < EDGE_ROWS) ||
	     (!window->at_end && at + EDGE_ROWS > window->count)))
		request_window(page, (struct packet_request){ .offset = window->rows[at].offset },
			       false);
}

static void draw_packet(const struct table *table, struct pen pen,
			const struct packet_window *window, const struct packet_row *row)
{
	static const enum style styles[] = { [PACKET_PLAIN] = STYLE_STRONG,
					     [PACKET_SYNC] = STYLE_GOOD,
					     [PACKET_ERROR] = STYLE_BAD };
	size_t shown = min_u64(row->size, (size_t)table->widths[COLUMN_BYTES] / 3);
	struct pen cell = table_cell(table, &pen, COLUMN_PACKET);
	char text[3 * KEPT_PACKET_BYTES + 8];

	text_format(text, sizeof(text), "%08" PRIx64, row->offset);
	table_text(table, &pen, COLUMN_OFFSET, STYLE_FAINT, text);
	text[0] = '\0';
	for (size_t i = 0; i < shown; i++)
		text_append(text, sizeof(text), "%s%02x", i ? " " : "", row->bytes[i]);
	text_append(text, sizeof(text), "%s", shown < row->size ? "…" : "");
	table_text(table, &pen, COLUMN_BYTES, STYLE_ACCENT, text);
	pen_text(&cell, styles[row->role], row->name);
	pen_format(&cell, STYLE_PLAIN, " %s", packet_row_detail(window, row));
}

static void draw_footer(const struct packets_page *page, struct pen pen,
			const struct packet_window *window)
{
	const struct track *track = &page->decoding->tracks[window->request.track];
	const struct packet_row *row = window->count ? &window->rows[page->list.selected] : NULL;

	if (window->at_end && page->list.selected + 1 >= window->count)
		pen_right(&pen, STYLE_FAINT, " end");
	else if (row)
		pen_right(&pen, STYLE_FAINT, figure_percent(row->offset, track->size).text);
	pen_text(&pen, STYLE_STRONG, buffer_label(track->buffer).text);
	pen_format(&pen, STYLE_FAINT, "  buffer %zu of %zu, %s", window->request.track + 1,
		   page->decoding->track_count, format_size(track->size).text);
	if (row && row->time_ns != UNKNOWN)
		pen_format(&pen, STYLE_FAINT, "  time %" PRIu64 ".%09" PRIu64,
			   row->time_ns / NS_PER_S, row->time_ns % NS_PER_S);
}

static void draw(void *state, struct box box)
{
	struct packets_page *page = state;
	struct table table = table_of(columns, COLUMN_COUNT);
	const struct packet_window *window = NULL;
	struct pen footer;

	page->decoding = browser_decoding(page->browser, &box);
	if (page->decoding && !page->decoding->track_count)
		browser_draw_empty(page->browser, box, "The snapshot has no trace.",
				   "No new trace was written. While recording, press S to save the "
				   "whole buffers.");
	else if (page->decoding)
		window = current_window(page, &box);
	if (!window)
		return;
	if (box.width >= WIDE)
		table.columns[COLUMN_BYTES].min = 3 * KEPT_PACKET_BYTES;
	table_fit(&table, box.width);
	table_heading(&table, box_next_row(&box), COLUMN_COUNT, "");
	footer = footer_pen(&box);
	list_fit(&page->list, window->count, box.rows, 1);
	for (size_t i = page->list.first; i < list_end(&page->list); i++)
		draw_packet(&table, list_row(&page->list, &box, i), window, &window->rows[i]);
	draw_footer(page, footer, window);
	if (window->count)
		prefetch(page, window);
}

static bool parse_offset(void *context, const char *text, struct error *err)
{
	struct packets_page *page = context;
	uint64_t size = page->decoding->tracks[page->track].size, offset;
	char *end;

	offset = strtoull(text, &end, 16);
	if (end == text || *end || offset >= size)
		return fail(err, "give an offset in hex, below %" PRIx64, size);
	go_to_offset(page, offset);
	return true;
}

static bool search(struct packets_page *page, enum action action)
{
	static const struct {
		enum action forward, backward;
		enum packet_goal goal;
	} searches[] = {
		{ ACTION_NEXT_SYNC, ACTION_PREVIOUS_SYNC, GOAL_SYNC },
		{ ACTION_NEXT_ERROR, ACTION_PREVIOUS_ERROR, GOAL_ERROR },
		{ ACTION_NEXT_MATCH, ACTION_PREVIOUS_MATCH, GOAL_TEXT },
	};
	const struct packet_window *window = job_result(page->shown);

	for (size_t i = 0; i < COUNT_OF(searches) && window->count; i++) {
		struct packet_request request = { .offset =
							  window->rows[page->list.selected].offset,
						  .goal = searches[i].goal,
						  .backward = action == searches[i].backward };

		if (!request.backward && action != searches[i].forward)
			continue;
		text_copy(request.text, sizeof(request.text), page->browser->needle);
		request_window(page, request, true);
		return true;
	}
	return false;
}

static bool act(void *state, struct intent intent)
{
	struct packets_page *page = state;
	size_t tracks = page->decoding->track_count;

	if (intent.action == ACTION_LEFT || intent.action == ACTION_RIGHT) {
		page->track =
			(page->track + (intent.action == ACTION_RIGHT ? 1 : tracks - 1)) % tracks;
		go_to_offset(page, 0);
	} else if (intent.action == ACTION_FIRST || intent.action == ACTION_LAST) {
		go_to_offset(page, intent.action == ACTION_FIRST ? 0 : UNKNOWN);
	} else if (intent.action == ACTION_GO_TO) {
		screen_ask(page->browser->screen, &(struct question){ .label = "Offset:",
								      .tip = "in hex, as listed",
								      .answer = parse_offset,
								      .context = page });
	} else if ((intent.action == ACTION_BACK || intent.action == ACTION_STOP) &&
		   page->pending && page->jumping) {
		job_drop(&page->pending);
		page->track =
			((const struct packet_window *)job_result(page->shown))->request.track;
	} else {
		return search(page, intent.action) || list_move(&page->list, intent);
	}
	return true;
}

static void release(void *state)
{
	struct packets_page *page = state;

	job_drop(&page->pending);
	job_drop(&page->shown);
	free(page);
}

struct view packets_page_new(struct browser *browser)
{
	static const struct view_ops ops = {
		.name = "Packets", .scope = SCOPE_PACKETS, .draw = draw, .act = act, .free = release
	};
	struct packets_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	return (struct view){ &ops, page };
}
