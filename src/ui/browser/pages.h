/* The pages of an open snapshot, and the labels and table cells that they share. */
#ifndef UI_BROWSER_PAGES_H
#define UI_BROWSER_PAGES_H

#include "decode/analysis/comparison.h"
#include "ui/browser/browser.h"
#include "ui/widgets/meters.h"

struct view why_page_new(struct browser *browser);
struct view overview_page_new(struct browser *browser);
struct view functions_page_new(struct browser *browser);
struct view callers_page_new(struct browser *browser, const struct function *function);
struct view threads_page_new(struct browser *browser);
struct view flame_page_new(struct browser *browser);
struct view memory_page_new(struct browser *browser);
struct view packets_page_new(struct browser *browser);
struct view compare_page_new(struct browser *browser);

/* Opens on the longest call of FUNCTION, or at the trigger if FUNCTION is NULL. */
struct view timeline_page_new(struct browser *browser, const struct function *function);

struct timeline_place;
struct view timeline_page_at(struct browser *browser, const struct timeline_place *place);

/*
 * Counts only what passes FILTER. If FUNCTION has one call of CALLEE, which may be NULL, the page
 * opens there.
 */
struct view code_page_within(struct browser *browser, const struct function *function,
			     const struct trace_filter *filter, const struct function *callee);

/* Opens at ADDRESS, or at the hottest instruction if ADDRESS is UNKNOWN. */
struct view code_page_new(struct browser *browser, const struct function *function,
			  uint64_t address);

/* Returns true for a frame that is not code, such as "[lock: futex]" or "[truncated]". */
bool is_named_frame(const struct function *function);

/*
 * The name of the function's file, "unknown", or "" for a named frame. It is valid as long as the
 * function.
 */
const char *object_label(const struct function *function);

/* FUNCTION may be NULL. */
bool is_in_kernel(const struct function *function);

struct thread_label {
	char text[96];
};

/* "gateway 4121" */
struct thread_label thread_label(const struct traced_thread *thread);

/* "CPU 1", "thread 4121", "CPUs 0-3" */
struct figure buffer_label(const struct buffer_summary *buffer);

/* Formats AMOUNT as a duration or as a count. */
struct figure figure_weight(uint64_t amount, bool by_time);

/* Returns "time", or the unit that the trace counts. browser_decoding() must have succeeded. */
const char *unit_label(const struct browser *browser);

/*
 * Returns what PROFILE's shares are of. That is unit_label(), except that samples with different
 * periods are weighted.
 */
const char *share_label(const struct browser *browser, const struct profile *profile);

/* Once the export job *JOB has ended, shows its outcome and drops it. *JOB may be NULL. */
void export_poll(struct screen *screen, struct job **job);

/* Waits for the export job *JOB, so that quitting leaves no file unwritten, and drops it. */
void export_finish(struct job **job);

/* A percentage. Large shares are highlighted and small ones are dimmed. */
struct cell share_cell(uint64_t part, uint64_t whole);

/* A count. The cell is blank for 0. */
struct cell number_cell(uint64_t number);

/* Removes the bottom row from BOX, and returns a pen for writing a summary there. */
struct pen footer_pen(struct box *box);

struct block {
	const char *label;
	const struct function *function; /* that LABEL names, or NULL */
	enum style style;
	bool selected;
	bool open_left, open_right; /* the block continues beyond that edge of the screen */
};

/* Draws a timeline call or a flame graph frame across the whole of PEN. */
void block_draw(struct pen pen, const struct block *block);

/* Chooses a colour from the function's name. All search matches share one special colour. */
enum style block_style(const struct browser *browser, const struct function *function);

bool function_matches(const struct function *function, const char *needle);

#endif
