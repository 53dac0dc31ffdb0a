/* The Flame page: the call tree as a flame graph, with callers above their callees. */
#include <stdlib.h>

#include "base/memory.h"
#include "ui/browser/pages.h"

struct flame_page {
	struct browser *browser;
	const struct tree_node *nodes;
	size_t count;
	size_t selected;
	size_t *zooms; /* a stack of nodes; the top one, or else the root, fills the width */
	size_t zoom_count;
	struct list depths;
	unsigned version;
	const struct sums *sums; /* only to distinguish a new unit from a new profile */
};

/* A node, with the total weight of the frames to its left. */
struct placed_node {
	size_t node;
	uint64_t offset;
};

struct placed_nodes {
	struct placed_node *items;
	size_t count;
};

static size_t zoomed(const struct flame_page *page)
{
	return page->zoom_count ? page->zooms[page->zoom_count - 1] : 0;
}

static uint64_t weight_of(const struct flame_page *page, size_t node)
{
	return weight_in(page->nodes[node].total, page->browser->by_time);
}

static size_t ancestor_at(const struct flame_page *page, size_t node, size_t depth)
{
	while (page->nodes[node].depth > depth)
		node = page->nodes[node].caller;
	return node;
}

static bool is_within(const struct flame_page *page, size_t node, size_t outer)
{
	return ancestor_at(page, node, page->nodes[outer].depth) == outer;
}

static int column_of(const struct flame_page *page, uint64_t offset, int width)
{
	return (int)scale(offset, (uint64_t)width, max_u64(weight_of(page, zoomed(page)), 1));
}

static void draw_frame(const struct flame_page *page, struct pen row, size_t node, int from, int to)
{
	const struct function *function = page->nodes[node].function;
	struct block block = { .label = function ? function_label(function) : "all",
			       .function = function,
			       .style = block_style(page->browser, function),
			       .selected = node == page->selected };
	struct pen pen;

	if (page->nodes[node].depth < page->nodes[zoomed(page)].depth)
		block.style = STYLE_FAINT;
	pen_skip(&row, min_int(from, pen_room(&row) - 1));
	pen = pen_take(&row, max_int(to - from, 1));
	pen_hotspot(&pen, ACTION_PICK_ITEM, node);
	block_draw(pen, &block);
}

/*
 * Returns the callees that are at least half a cell wide. ON_PATH, the callee that leads to the
 * selection, is included however narrow it is.
 */
static struct placed_nodes callees_of(const struct flame_page *page,
				      const struct placed_nodes *callers, size_t on_path, int width)
{
	struct placed_nodes callees = { 0 };

	for (size_t i = 0; i < callers->count; i++) {
		const struct tree_node *caller = &page->nodes[callers->items[i].node];
		uint64_t offset = callers->items[i].offset;

		for (size_t k = 0; k < caller->callee_count; k++) {
			size_t node = caller->first_callee + k;
			uint64_t end = offset + weight_of(page, node);

			if (node == on_path ||
			    (column_of(page, end - offset, 2 * width) &&
			     column_of(page, end, width) > column_of(page, offset, width)))
				*ARRAY_ADD(callees.items, callees.count) =
					(struct placed_node){ node, offset };
			offset = end;
		}
	}
	return callees;
}

static void draw_row(const struct flame_page *page, struct pen row,
		     const struct placed_nodes *frames)
{
	int width = pen_room(&row);

	/* Draw the selected frame last, because a narrow frame shares its cell with others. */
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < frames->count; i++) {
			const struct placed_node *frame = &frames->items[i];
			uint64_t end = frame->offset + weight_of(page, frame->node);

			if (pass == (frame->node == page->selected))
				draw_frame(page, row, frame->node,
					   column_of(page, frame->offset, width),
					   column_of(page, end, width));
		}
	}
}

static void draw_graph(const struct flame_page *page, struct box box)
{
	size_t first = page->depths.first, top = page->nodes[zoomed(page)].depth;
	size_t lowest = page->nodes[page->selected].depth;
	size_t *path = must_alloc(lowest + 1, sizeof(*path));
	struct placed_nodes frames = { 0 };

	for (size_t node = page->selected; node; node = page->nodes[node].caller)
		path[page->nodes[node].depth] = node;
	for (size_t depth = first; depth < top && box.rows; depth++)
		draw_frame(page, box_next_row(&box), path[depth], 0, box.width);
	ARRAY_ADD(frames.items, frames.count)->node = zoomed(page);
	for (size_t depth = top; frames.count && box.rows; depth++) {
		struct placed_nodes callees =
			callees_of(page, &frames, depth < lowest ? path[depth + 1] : 0, box.width);

		if (depth >= first)
			draw_row(page, box_next_row(&box), &frames);
		free(frames.items);
		frames = callees;
	}
	free(frames.items);
	free(path);
}

static void draw_details(const struct flame_page *page, struct pen pen)
{
	const struct tree_node *node = &page->nodes[page->selected];
	bool by_time = page->browser->by_time;
	uint64_t total = weight_of(page, page->selected);

	pen_format(&pen, STYLE_STRONG, "%s ", figure_share(total, weight_of(page, 0)).text);
	pen_format(&pen, STYLE_FAINT, "%s%s%s, self %s  ",
		   figure_weight(amount_in(node->total, by_time), by_time).text, by_time ? "" : " ",
		   by_time ? "" : unit_label(page->browser),
		   figure_weight(amount_in(node->self, by_time), by_time).text);
	if (!node->function)
		return;
	pen_text(&pen, STYLE_STRONG, function_label(node->function));
	pen_format(&pen, STYLE_FAINT, "  %s", object_label(node->function));
}

static void draw(void *state, struct box box)
{
	struct flame_page *page = state;
	const struct sums *sums = browser_sums(page->browser, &box);
	struct list *depths = &page->depths;
	size_t depth;

	if (!sums)
		return;
	if (browser_has_changed(page->browser, &page->version) &&
	    (page->sums != sums || page->count != sums->tree.count))
		page->selected = page->zoom_count = 0;
	page->sums = sums;
	page->nodes = sums->tree.nodes;
	page->count = sums->tree.count;
	while (!is_within(page, page->selected, zoomed(page)))
		page->zoom_count--;
	draw_details(page, footer_pen(&box));
	/* Scroll so that some callees are visible below the selection. */
	depth = page->nodes[page->selected].depth;
	depths->selected = depth + (size_t)box.rows / 3;
	list_fit(depths, page->nodes[page->count - 1].depth + (size_t)1, box.rows, 1);
	depths->first = min_u64(depths->first, sub_sat(depth, 1));
	draw_graph(page, box);
	page->browser->function = page->nodes[page->selected].function;
}

static size_t heaviest_callee(const struct flame_page *page, size_t node)
{
	const struct tree_node *caller = &page->nodes[node];
	size_t best = caller->callee_count ? caller->first_callee : node;

	for (size_t i = 1; i < caller->callee_count; i++)
		if (weight_of(page, caller->first_callee + i) > weight_of(page, best))
			best = caller->first_callee + i;
	return best;
}

static void select_neighbor(struct flame_page *page, size_t node)
{
	if (node < page->count && page->nodes[node].depth == page->nodes[page->selected].depth &&
	    is_within(page, node, zoomed(page)))
		page->selected = node;
}

static bool move(struct flame_page *page, enum action action)
{
	size_t steps = action == ACTION_UP || action == ACTION_DOWN      ? 1
		       : action == ACTION_FIRST || action == ACTION_LAST ? page->count
									 : page->depths.rows;

	if (action == ACTION_LEFT || action == ACTION_RIGHT) {
		select_neighbor(page,
				action == ACTION_LEFT ? page->selected - 1 : page->selected + 1);
	} else if (action == ACTION_UP || action == ACTION_PAGE_UP || action == ACTION_FIRST) {
		page->selected = ancestor_at(page, page->selected,
					     sub_sat(page->nodes[page->selected].depth, steps));
	} else if (action == ACTION_DOWN || action == ACTION_PAGE_DOWN || action == ACTION_LAST) {
		while (steps-- && page->nodes[page->selected].callee_count)
			page->selected = heaviest_callee(page, page->selected);
	} else {
		return false;
	}
	return true;
}

static bool node_matches(const void *context, size_t node, const char *needle)
{
	return function_matches(((const struct flame_page *)context)->nodes[node].function, needle);
}

/* Selects the heaviest match, and reports the combined share of all matches. */
static void search(struct flame_page *page)
{
	bool *covered = must_alloc(page->count, sizeof(*covered));
	struct browser *browser = page->browser;
	size_t best = 0, count = 0;
	uint64_t sum = 0;

	for (size_t node = 1; node < page->count; node++) {
		covered[node] = covered[page->nodes[node].caller];
		if (!node_matches(page, node, browser->needle))
			continue;
		sum += covered[node] ? 0 : weight_of(page, node);
		covered[node] = true;
		if (!count++ || weight_of(page, node) > weight_of(page, best))
			best = node;
	}
	free(covered);
	if (!count) {
		browser_report_no_match(browser);
		return;
	}
	page->selected = best;
	screen_message(browser->screen, MSG_NOTICE, "'%s' is in %zu frame%s, with %s of the %s",
		       browser->needle, count, plural(count),
		       sum ? figure_share(sum, weight_of(page, 0)).text : "none",
		       share_label(browser, page->sums->profile));
}

static bool act(void *state, struct intent intent)
{
	struct flame_page *page = state;
	struct browser *browser = page->browser;
	struct list nodes = { .count = page->count, .selected = page->selected };

	if (list_opens(&nodes, intent) && page->selected != zoomed(page))
		*ARRAY_ADD(page->zooms, page->zoom_count) = page->selected;
	else if (list_opens(&nodes, intent) && browser->function)
		browser_push(browser, code_page_new(browser, browser->function, UNKNOWN));
	else if (intent.action == ACTION_PICK_ITEM)
		page->selected = intent.value;
	else if (intent.action == ACTION_BACK && page->zoom_count)
		page->zoom_count--;
	else if (intent.action == ACTION_NEXT_MATCH && intent.value)
		search(page);
	else if (browser_find(browser, &nodes, intent, node_matches, page))
		page->selected = nodes.selected;
	else
		return move(page, intent.action);
	return true;
}

static void release(void *state)
{
	free(((struct flame_page *)state)->zooms);
	free(state);
}

struct view flame_page_new(struct browser *browser)
{
	static const struct view_ops ops = { .name = "Flame",
					     .scope = SCOPE_FLAME | SCOPE_PROFILE | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct flame_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	return (struct view){ &ops, page };
}
