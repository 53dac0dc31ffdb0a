/*
 * The view of an open snapshot. The screen treats it as one view, but it has its own tabs, each of
 * which is a stack of pages. A page is also a struct view. It receives input only if it was ready
 * (had data to show) when it was last drawn.
 */
#ifndef UI_BROWSER_BROWSER_H
#define UI_BROWSER_BROWSER_H

#include "app/saved/analysis.h"
#include "ui/browser/catalog.h"
#include "ui/frame/screen.h"
#include "ui/widgets/table_view.h"

enum browser_tab {
	TAB_WHY,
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
	struct analysis baseline; /* its jobs are NULL unless there is a comparison */
	char needle[128];         /* the last search text */
	bool by_time;
	bool wall_clock;  /* the profile includes the waits; it implies BY_TIME */
	size_t stall;     /* the index of the stall that Why shows */
	unsigned version; /* starts at 1; incremented when the profile or its unit changes */

	/*
	 * A page sets these while drawing: the selected function, and the address in it if known.
	 */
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
	struct job *brief_job, *explaining;    /* the first leaves out the normal calls */
	struct job *window_job, *timeline_job; /* the first decodes only the slow call's time */
	struct job *filtered_job; /* builds the profile if it has a filter or the waits */
	bool stall_only;
	int32_t tid; /* or -1 */
	char thread[96];
	const struct job *busy; /* the job that the current frame is waiting for */
	bool hurried;           /* the current frame is waiting for a quick job */
	bool was_by_time;       /* before WALL_CLOCK was set */
	bool waits_were_added;  /* WALL_CLOCK was set along with STALL_ONLY */
	bool ready, stopped, unit_is_set;
};

/*
 * BASELINE is the snapshot to compare with. CATALOG is used to detect that the snapshot has been
 * deleted. Either may be NULL.
 */
struct view browser_new(struct screen *screen, const struct analysis_request *request,
			const struct analysis_request *baseline, const struct catalog *catalog);

/* Switches to TAB, an enum browser_tab. A number past the last tab wraps around. */
void browser_show(struct browser *browser, size_t tab);

/*
 * The remaining calls are for pages. This group returns the result of a background job. If the
 * result is not available, they draw the progress or the error in BOX, mark the page as not ready
 * and return NULL. If BOX is NULL, they only return NULL.
 */
void *browser_await(struct browser *browser, struct job **job, const struct box *box);
/* For a job that decodes little. The jobs that decode everything yield to it, and start again. */
void *browser_await_quick(struct browser *browser, struct job **job, const struct box *box);
const struct loaded *browser_loaded(struct browser *browser, const struct box *box);
const struct decoding *browser_decoding(struct browser *browser, const struct box *box);
const struct sums *browser_sums_of(struct browser *browser, struct analysis *analysis,
				   const struct box *box);
const struct timeline *browser_timeline(struct browser *browser, const struct box *box);
const struct explanation *browser_explanation(struct browser *browser, const struct box *box);

/* Until the whole timeline has been built, this may return one of the slow call's time only. */
const struct timeline *browser_timeline_so_far(struct browser *browser, const struct box *box);

/* The profile with the user's filters. An empty profile counts as not ready. */
const struct sums *browser_sums(struct browser *browser, const struct box *box);

/* The job that builds the result of browser_sums(). */
struct job *browser_profile_job(const struct browser *browser);

/* Returns the timeline of the slow call's time, or NULL if there is none. It starts no job. */
const struct timeline *browser_window(const struct browser *browser);

/* Returns the stall that Why shows, or NULL if there is none yet. It starts no job. */
const struct stall *browser_stall(const struct browser *browser);

/* Makes Why, and the filter by the stall, use the explanation's stall number INDEX. */
void browser_choose_stall(struct browser *browser, size_t index);

/* Explains why the page is empty and what to do about it, and marks the page as not ready. */
void browser_draw_empty(struct browser *browser, struct box box, const char *why,
			const char *remedy);

/* Returns true if the browser's version differs from *SEEN, and updates *SEEN. */
bool browser_has_changed(const struct browser *browser, unsigned *seen);

/* Restricts the profile to THREAD. NULL removes the filter. */
void browser_filter_thread(struct browser *browser, const struct traced_thread *thread);

void browser_push(struct browser *browser, struct view page);

/* Removes and frees the top page of the current tab. */
void browser_pop(struct browser *browser);

typedef bool (*item_matcher)(const void *context, size_t item, const char *needle);

/* Handles "next match" and "previous match" in LIST. Returns false for any other intent. */
bool browser_find(struct browser *browser, struct list *list, struct intent intent,
		  item_matcher matches, const void *context);

/* Handles sorting, moving and searching in a table. Returns false for any other intent. */
bool browser_table_act(struct browser *browser, struct table_view *view, struct intent intent);

void browser_report_no_match(const struct browser *browser);

#endif
