/* The pages of an open snapshot, and how they all name and weigh things. */
#ifndef UI_BROWSER_PAGES_H
#define UI_BROWSER_PAGES_H

#include "decode/analysis/comparison.h"
#include "ui/browser/browser.h"
#include "ui/widgets/meters.h"

struct view overview_page_new(struct browser *browser);
struct view functions_page_new(struct browser *browser);
struct view callers_page_new(struct browser *browser, const struct function *function);
struct view threads_page_new(struct browser *browser);
struct view flame_page_new(struct browser *browser);
struct view memory_page_new(struct browser *browser);
struct view packets_page_new(struct browser *browser);
struct view compare_page_new(struct browser *browser);

/* It opens on the longest call of FUNCTION; if that is NULL, at the trigger. */
struct view timeline_page_new(struct browser *browser, const struct function *function);

/* It opens at ADDRESS; if that is UNKNOWN, at the hottest instruction. */
struct view code_page_new(struct browser *browser, const struct function *function,
			  uint64_t address);

/* The name of the function's file, or "unknown". It is valid as long as the function. */
const char *object_label(const struct function *function);

struct thread_label {
	char text[96];
};

/* "gateway 4121" */
struct thread_label thread_label(const struct traced_thread *thread);

/* "CPU 1", "thread 4121", "CPUs 0-3" */
struct figure buffer_label(const struct buffer_summary *buffer);

/* A time, or a count. */
struct figure figure_weight(uint64_t amount, bool by_time);

/* "time", or what the trace counts. The decoding must be there. */
const char *unit_label(const struct browser *browser);

/* A share that stands out the more, the greater it is. */
struct cell share_cell(uint64_t part, uint64_t whole);

/* Blank for 0. */
struct cell number_cell(uint64_t number);

/* Cuts a row off the bottom of BOX for a summary. */
struct pen footer_pen(struct box *box);

struct block {
	const char *label;
	enum style style;
	bool selected;
	bool open_left, open_right; /* it goes on out of sight */
};

/* Fills PEN with a call or a frame. */
void block_draw(struct pen pen, const struct block *block);

/* One colour for each name, and another for all that match the search. */
enum style block_style(const struct browser *browser, const struct function *function);

bool function_matches(const struct function *function, const char *needle);

#endif
