/*
 * An open snapshot. To the screen it is one view; inside, it has tabs of its own, each a stack of
 * pages. A page is a view too, and is given an intent only if it was ready when last drawn.
 */
#ifndef UI_BROWSER_BROWSER_H
#define UI_BROWSER_BROWSER_H

#include "app/saved/analysis.h"
#include "ui/browser/catalog.h"
#include "ui/frame/screen.h"
#include "ui/widgets/table_view.h"

enum browser_tab {
	TAB_OVERVIEW,
	TAB_FUNCTIONS,
	TAB_FLAME,
	TAB_TIMELINE,
	TAB_MEMORY,
	TAB_PACKETS,
	TAB_COMPARE,
	BROWSER_TABS,
};

struct analysis {
	char title[PATH_MAX];
	struct job *loading, *opening, *profile_job;
};

struct browser {
	struct screen *screen;
	struct analysis analysis;
	struct analysis baseline; /* it has no chores unless there is a comparison */
	char needle[128];         /* what was last searched for */
	bool by_time;
	unsigned version; /* above 0; it rises when the sums or their unit change */

	/* A page sets these as it draws: what is selected, and where in it if that is known. */
	const struct function *function;
	uint64_t address;

	/* The rest is private. */
	struct view_ops ops;
	const struct catalog *catalog;
	struct {
		struct view *pages;
		size_t depth;
	} tabs[BROWSER_TABS];
	enum browser_tab tab;
	struct job *timeline_job;
	struct job *thread_job; /* the sums of one thread, or NULL */
	char thread[96];
	const struct job *busy; /* what the frame being drawn waits for */
	bool ready, stopped, unit_is_set;
};

/* BASELINE, to compare with, may be NULL. So may CATALOG, which tells if the snapshot has gone. */
struct view browser_new(struct screen *screen, const struct analysis_request *request,
			const struct analysis_request *baseline, const struct catalog *catalog);

/* Switches to TAB, an enum browser_tab. A number past the last tab wraps around. */
void browser_show(struct browser *browser, size_t tab);

/*
 * The rest is for pages. These return what they are named for; or NULL, having drawn in BOX why
 * it is not there, in which case the page is not ready. With no BOX they only return NULL.
 */
void *browser_await(struct browser *browser, struct job **job, const struct box *box);
const struct loaded *browser_loaded(struct browser *browser, const struct box *box);
const struct decoding *browser_decoding(struct browser *browser, const struct box *box);
const struct sums *browser_sums_of(struct browser *browser, struct analysis *analysis,
				   const struct box *box);
const struct timeline *browser_timeline(struct browser *browser, const struct box *box);

/* Those of the thread that the user keeps to, or of all. Sums of nothing are not ready. */
const struct sums *browser_sums(struct browser *browser, const struct box *box);

/* The chore that has those. */
struct job *browser_profile_job(const struct browser *browser);

/* Says why the page has nothing to show, and what would fill it. It is then not ready. */
void browser_draw_empty(struct browser *browser, struct box box, const char *why,
			const char *remedy);

/* Whether the version differs from *SEEN, which is brought up to date. */
bool browser_has_changed(const struct browser *browser, unsigned *seen);

/* NULL stands for all threads. */
void browser_filter_thread(struct browser *browser, const struct traced_thread *thread);

void browser_push(struct browser *browser, struct view page);

/* Frees the page on top. */
void browser_pop(struct browser *browser);

typedef bool (*item_matcher)(const void *context, size_t item, const char *needle);

/* Follows an intent to go to a match, among LIST's items. Returns false for any other. */
bool browser_find(struct browser *browser, struct list *list, struct intent intent,
		  item_matcher matches, const void *context);

/* Sorts, moves or searches. Returns false for any other intent. */
bool browser_table_act(struct browser *browser, struct table_view *view, struct intent intent);

void browser_report_no_match(const struct browser *browser);

#endif
