/* A recording on the screen: what its views share, and the keys that work in all of them. */
#ifndef UI_LIVE_LIVE_H
#define UI_LIVE_LIVE_H

#include "ui/browser/catalog.h"
#include "ui/frame/screen.h"
#include "ui/live/feed.h"
#include "ui/live/journal.h"
#include "ui/live/tuner.h"

struct live {
	struct screen *screen;
	struct status status; /* replaced between frames: keep no pointer into it */
	struct journal journal;
	struct tuner tuner;
	struct catalog *catalog;
	struct feed feed;

	/* The rest is private. */
	uint64_t refresh_ns;
	uint64_t now_ns;
	uint64_t status_due_ns;
	uint64_t log_due_ns;
	uint64_t fast_until_ns; /* an answer is expected, so the status is read more often */
	uint64_t pause_asked_ns;
	bool pause_asked; /* or else a resume was */
	bool paused_to_suspend;
	bool watching;
};

/* Curses must have been started. */
struct live *live_new(const struct feed *feed, const struct screen_settings *settings);

/*
 * For after the terminal is restored. With TELL, it says on stderr where the snapshots are.
 * Returns the number of the last log line that the user has had time to read.
 */
uint64_t live_print_summary(struct live *live, bool verbose);

/* For the views. */
void live_submit(struct live *live, const struct request *request);

/* Fails if TEXT is no trigger. Whether it could be set comes with the log. */
bool live_add_trigger(void *live, const char *text, struct error *err);

void live_free(struct live *live);

#endif
