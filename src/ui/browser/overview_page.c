/* The Overview page: what was traced, which threads ran where, hot functions and warnings. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"
#include "ui/browser/time_axis.h"

enum {
	LABEL_WIDTH = 11,
	FIGURES_WIDTH = 18,
	LETTERED_THREADS = 8,
	HOTTEST_FUNCTIONS = 3,
};

struct overview_row {
	enum {
		ENTRY_TEXT,
		ENTRY_AXIS,
		ENTRY_BAR
	} kind;
	struct figure label;
	enum style style;
	char *text;
	const struct buffer_summary *buffer; /* a bar has this, the next, or both */
	const struct occupancy *occupancy;
};

struct overview_page {
	struct browser *browser;
	const struct timeline *timeline; /* NULL until it has been built */
	struct time_axis axis;
	struct overview_row *entries;
	size_t count;
	struct list list;
};

static PRINTF_LIKE(4, 5) struct overview_row *add(struct overview_page *page, const char *label,
						  enum style style, const char *format, ...)
{
	struct overview_row *entry = ARRAY_ADD(page->entries, page->count);
	char text[2048];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	text_copy(entry->label.text, sizeof(entry->label.text), label);
	entry->style = style;
	entry->text = must_strdup(text);
	return entry;
}

static void add_blank(struct overview_page *page)
{
	add(page, "", STYLE_PLAIN, "%s", "");
}

static const char *or_unknown(const char *text)
{
	return text ? text : "unknown";
}

static void add_summary(struct overview_page *page, const struct snapshot *snapshot)
{
	const struct summary *summary = &snapshot->summary;
	const struct machine *machine = &snapshot->machine;
	struct tally lost = summary_lost(summary);
	bool whole = !lost.value && lost.certainty == CERTAINTY_EXACT;
	const char *trigger = or_unknown(summary->trigger);

	if (summary->detail && text_starts(summary->detail, trigger))
		trigger = "";
	add(page, "traced", STYLE_PLAIN, "%s%s, %s mode%s%s", or_unknown(summary->event),
	    summary->sampled ? " (sampled stacks)" : "", mode_name(summary->mode),
	    summary->target ? ", " : "", summary->target ? summary->target : "");
	add(page, "on", STYLE_PLAIN, "%s, %s, Linux %s", or_unknown(machine->hostname),
	    or_unknown(machine->arch), or_unknown(machine->release));
	add(page, "taken", STYLE_PLAIN, "%s %s by %s%s%s", figure_date(summary->wall_ns).text,
	    summary->wall_ns == UNKNOWN ? "time" : figure_time_of_day(summary->wall_ns).text,
	    trigger, trigger[0] && summary->detail ? ": " : "",
	    summary->detail ? summary->detail : "");
	add(page, "trace", lost.value ? STYLE_WARNING : STYLE_PLAIN, "%s; lost before it: %s",
	    format_size(summary_trace_bytes(summary)).text,
	    whole ? "none" : figure_tally(lost, format_size).text);
	if (summary->gap_ns && summary->gap_ns != UNKNOWN)
		add(page, "", STYLE_WARNING, "tracing was off for %s since the previous snapshot",
		    figure_duration(summary->gap_ns).text);
}

static void add_coverage(struct overview_page *page, const struct walk_result *result)
{
	const struct call_coverage *call = &result->call;

	if (result->uncovered_ns)
		add(page, "time", STYLE_WARNING, "%s", coverage_describe(result).text);
	if (period_length(call->period))
		add(page, "call",
		    call->held_ns < period_length(call->period) ? STYLE_WARNING : STYLE_PLAIN, "%s",
		    call_coverage_describe(call).text);
}

static struct period period_of(const struct buffer_summary *buffer)
{
	if (!buffer || !buffer->bytes || buffer->from_ns == UNKNOWN || buffer->to_ns == UNKNOWN)
		return (struct period){ UNKNOWN, 0 };
	return (struct period){ buffer->from_ns, buffer->to_ns };
}

static void set_axis(struct overview_page *page, const struct summary *summary)
{
	struct period all = { UNKNOWN, 0 };

	if (page->timeline && !page->timeline->untimed)
		all = page->timeline->period;
	for (size_t i = 0; i < summary->buffer_count; i++) {
		all.from_ns = min_u64(all.from_ns, period_of(&summary->buffers[i]).from_ns);
		all.to_ns = max_u64(all.to_ns, period_of(&summary->buffers[i]).to_ns);
	}
	page->axis = (struct time_axis){ 0 };
	if (period_length(all))
		page->axis = time_axis_over(all, summary->time_ns, false);
}

static void add_bar(struct overview_page *page, const struct buffer_summary *buffer)
{
	char text[128];
	struct overview_row *entry;

	text_format(text, sizeof(text), "%s", format_size(buffer->bytes).text);
	if (buffer->lost.value)
		text_append(text, sizeof(text), ", %s lost",
			    figure_tally(buffer->lost, format_size).text);
	entry = add(page, buffer_label(buffer).text,
		    buffer->lost.value ? STYLE_WARNING : STYLE_FAINT, "%s", text);
	entry->kind = ENTRY_BAR;
	entry->buffer = buffer;
}

/*
 * Adds OCCUPANCY to its buffer's bar. The trace of a shared sink or a per-thread buffer can cover
 * CPUs that have no buffer of their own; each of those gets a new bar.
 */
static void attach(struct overview_page *page, size_t first_bar, const struct occupancy *occupancy)
{
	struct buffer_summary owner = { .cpu = occupancy->cpu, .tid = occupancy->tid };
	struct overview_row *entry = NULL;

	for (size_t i = first_bar; i < page->count && !entry; i++)
		if (strcmp(page->entries[i].label.text, buffer_label(&owner).text) == 0)
			entry = &page->entries[i];
	if (!entry && occupancy->span_row.count)
		entry = add(page, buffer_label(&owner).text, STYLE_FAINT, "%s", "");
	if (entry) {
		entry->kind = ENTRY_BAR;
		entry->occupancy = occupancy;
	}
}

static void add_bars(struct overview_page *page, const struct summary *summary)
{
	const struct timeline *timeline = page->timeline;
	size_t first_bar, empty = 0;

	add_blank(page);
	if (period_length(page->axis.period))
		add(page, "", STYLE_FAINT, "%s", "")->kind = ENTRY_AXIS;
	first_bar = page->count;
	for (size_t i = 0; i < summary->buffer_count; i++) {
		if (summary->buffers[i].bytes || summary->buffers[i].lost.value)
			add_bar(page, &summary->buffers[i]);
		else
			empty++;
	}
	for (size_t i = 0;
	     timeline && period_length(page->axis.period) && i < timeline->occupancy_count; i++)
		attach(page, first_bar, timeline->occupancies[i]);
	if (empty)
		add(page, "", STYLE_FAINT, "%zu empty buffer%s", empty, plural(empty));
}

static void add_legend(struct overview_page *page)
{
	const struct timeline *timeline = page->timeline;
	char text[1024] = "";

	if (!period_length(page->axis.period))
		return;
	for (size_t i = 0; timeline && timeline->occupancy_count &&
			   i < min_u64(timeline->thread_count, LETTERED_THREADS);
	     i++)
		text_append(text, sizeof(text), "%c %s, ", 'A' + (int)i,
			    thread_label(&timeline->threads[i]->thread).text);
	if (timeline && timeline->thread_count > LETTERED_THREADS)
		text_append(text, sizeof(text), "* others, ");
	add(page, "", STYLE_FAINT, "%s· covered, %s! gap", text,
	    timeline && timeline->result.hole_count ? "░ not covered, " : "");
}

static void add_hottest(struct overview_page *page, const struct profile *profile)
{
	bool by_time = page->browser->by_time;
	const struct function_profile *shown[HOTTEST_FUNCTIONS] = { 0 };

	for (size_t i = 0; i < profile->function_count; i++) {
		const struct function_profile *function = profile->functions[i];

		for (size_t k = 0; k < HOTTEST_FUNCTIONS && function; k++) {
			const struct function_profile *held = shown[k];

			if (weight_in(function->self, by_time) >
			    (held ? weight_in(held->self, by_time) : 0)) {
				shown[k] = function;
				function = held;
			}
		}
	}
	if (shown[0])
		add_blank(page);
	for (size_t k = 0; k < HOTTEST_FUNCTIONS && shown[k]; k++)
		add(page, k ? "" : "hottest", STYLE_PLAIN, "%6s  %.200s  %s",
		    figure_share(weight_in(shown[k]->self, by_time),
				 weight_in(profile->total, by_time))
			    .text,
		    function_label(shown[k]->function), object_label(shown[k]->function));
}

static void add_flags(struct overview_page *page, const struct buffer_summary *buffer)
{
	const struct loss_flags *flags = &buffer->flags;

	if (flags->truncated || flags->partial || flags->collision || flags->lost_records)
		add(page, "flags", STYLE_WARNING,
		    "%s: %" PRIu64 " truncated, %" PRIu64 " partial, %" PRIu64
		    " collisions, %" PRIu64 " records lost",
		    buffer_label(buffer).text, flags->truncated, flags->partial, flags->collision,
		    flags->lost_records);
}

static void add_warnings(struct overview_page *page, const struct loaded *loaded,
			 const struct sums *sums)
{
	const struct analysis *analysis = &page->browser->analysis;
	const struct job *last = analysis->profile_job ? analysis->profile_job : analysis->opening;
	const struct summary *summary = &loaded->snapshot->summary;

	add_blank(page);
	for (size_t i = 0; i < loaded->warning_count; i++)
		add(page, "warning", STYLE_WARNING, "%s", loaded->warnings[i]);
	if (job_state(last) == JOB_FAILED)
		add(page, "error", STYLE_BAD, "%s%s%s", last->err.cause,
		    last->err.remedy[0] ? "; " : "", last->err.remedy);
	for (size_t i = 0; i < summary->buffer_count; i++)
		add_flags(page, &summary->buffers[i]);
	for (size_t i = 0; sums && i < sums->profile->result.note_count; i++)
		add(page, "note", STYLE_WARNING, "%s", sums->profile->result.notes[i]);
}

static void clear(struct overview_page *page)
{
	while (page->count)
		free(page->entries[--page->count].text);
}

static bool is_in_hole(const struct overview_page *page, const struct buffer_summary *buffer,
		       struct period period)
{
	const struct walk_result *result = page->timeline ? &page->timeline->result : NULL;

	for (size_t i = 0; result && buffer && i < result->hole_count; i++)
		if (result->holes[i].index == buffer->index &&
		    period_overlap(result->holes[i].period, period))
			return true;
	return false;
}

/* A buffer also covers the time in which nothing was written to it, if that time is known. */
static bool is_covered(const struct overview_page *page, const struct buffer_summary *buffer,
		       struct period period)
{
	const struct decoding *decoding = job_result(page->browser->analysis.opening);

	return period_overlap(period_of(buffer), period) ||
	       (buffer && page->timeline &&
		period_overlap(decoding->machine.coverage.recorded, period));
}

static void draw_bar_cell(const struct overview_page *page, struct pen *pen,
			  const struct overview_row *entry, struct period period)
{
	struct occupant occupant = { 0 };
	size_t rank = 0;

	if (entry->occupancy)
		occupant = span_row_occupant(&entry->occupancy->span_row, period);
	if (occupant.gap) {
		pen_text(pen, STYLE_ALARM, "!");
	} else if (occupant.slice) {
		while (rank < LETTERED_THREADS &&
		       &page->timeline->threads[rank]->thread != occupant.slice->thread)
			rank++;
		pen_format(pen, (enum style)(STYLE_BLOCK + rank % BLOCK_STYLES), "%c",
			   rank < LETTERED_THREADS ? 'A' + (int)rank : '*');
	} else if (is_in_hole(page, entry->buffer, period)) {
		pen_text(pen, STYLE_WARNING, "░");
	} else {
		pen_text(pen, STYLE_FAINT, is_covered(page, entry->buffer, period) ? "·" : " ");
	}
}

static void draw_entry(const struct overview_page *page, struct box *box,
		       const struct overview_row *entry)
{
	struct box text = *box, margin = box_take_left(&text, LABEL_WIDTH);
	struct pen label = box_next_row(&margin), pen = box_pen(&text, 0);
	bool timed = entry->occupancy || period_length(period_of(entry->buffer));

	pen_text(&label, entry->kind == ENTRY_BAR ? STYLE_STRONG : STYLE_FAINT, entry->label.text);
	if (entry->kind == ENTRY_TEXT) {
		box_take_top(box, box_wrap_rows(&text, entry->text));
		box_wrap(&text, entry->style, entry->text);
		return;
	}
	box_take_top(box, 1);
	if (entry->kind == ENTRY_AXIS) {
		time_axis_draw(&page->axis, pen_take(&pen, page->axis.width));
		return;
	}
	for (int cell = 0; timed && cell < page->axis.width; cell++)
		draw_bar_cell(page, &pen, entry, time_axis_period(&page->axis, cell));
	if (!timed) {
		struct pen bar = pen_take(&pen, page->axis.width);

		pen_text(&bar, STYLE_FAINT, entry->buffer->bytes ? "time unknown" : "");
	}
	pen_format(&pen, entry->style, " %s", entry->text);
}

/* Returns how many of the last entries fit in BOX. An entry can wrap over several rows. */
static int visible_entries(const struct overview_page *page, struct box box)
{
	int room = box.rows, count = 0;

	box_take_left(&box, LABEL_WIDTH);
	while ((size_t)count < page->count &&
	       (room -= box_wrap_rows(&box, page->entries[page->count - 1 - (size_t)count].text)) >=
		       0)
		count++;
	return count;
}

static void draw(void *state, struct box box)
{
	struct overview_page *page = state;
	struct browser *browser = page->browser;
	const struct loaded *loaded = browser_loaded(browser, &box);
	const struct sums *sums = browser_sums_of(browser, &browser->analysis, NULL);
	struct pen footer;

	if (!loaded)
		return;
	page->timeline = sums ? browser_timeline(browser, NULL) : NULL;
	set_axis(page, &loaded->snapshot->summary);
	page->axis.width = box.width - LABEL_WIDTH - FIGURES_WIDTH;
	clear(page);
	add_summary(page, loaded->snapshot);
	if (sums)
		add_coverage(page, &sums->profile->result);
	add_bars(page, &loaded->snapshot->summary);
	add_legend(page);
	if (sums)
		add_hottest(page, sums->profile);
	add_warnings(page, loaded, sums);
	if (!page->entries[page->count - 1].text[0])
		free(page->entries[--page->count].text);
	footer = footer_pen(&box);
	list_fit(&page->list, page->count, visible_entries(page, box), 1);
	list_draw_position(&page->list, &footer);
	for (size_t i = page->list.first; i < page->count && box.rows; i++)
		draw_entry(page, &box, &page->entries[i]);
}

static bool entry_matches(const void *context, size_t item, const char *needle)
{
	const struct overview_row *entry = &((const struct overview_page *)context)->entries[item];

	return strcasestr(entry->text, needle) || strcasestr(entry->label.text, needle);
}

static bool act(void *state, struct intent intent)
{
	struct overview_page *page = state;

	if (intent.action != ACTION_OPEN)
		return browser_find(page->browser, &page->list, intent, entry_matches, page) ||
		       list_move(&page->list, intent);
	browser_push(page->browser, timeline_page_new(page->browser, NULL));
	return true;
}

static void release(void *state)
{
	struct overview_page *page = state;

	clear(page);
	free(page->entries);
	free(page);
}

struct view overview_page_new(struct browser *browser)
{
	static const struct view_ops ops = { .name = "Overview",
					     .scope = SCOPE_OVERVIEW,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct overview_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->list.no_selection = true;
	return (struct view){ &ops, page };
}
