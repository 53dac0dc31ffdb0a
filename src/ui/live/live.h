/* The live screen: the state that its views share, and the keys that work in all of them. */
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
	uint64_t fast_until_ns; /* after a request, the status is polled faster until then */
	uint64_t pause_asked_ns;
	bool pause_asked; /* true if the last request was a pause, false if a resume */
	bool paused_to_suspend;
	bool watching;
};

/* Curses must have been started. */
struct live *live_new(const struct feed *feed, const struct screen_settings *settings);

/*
 * Call it after the terminal is restored. With VERBOSE, it prints where the snapshots are on
 * stderr. Returns the number of the last log line that the user has had time to read.
 */
uint64_t live_print_summary(struct live *live, bool verbose);

/* Sends a request to the recorder. For use by the views. */
void live_submit(struct live *live, const struct request *request);

/*
 * Asks the recorder to add a trigger. LIVE is a struct live, so that this can be a prompt's
 * callback. Fails if TEXT cannot be parsed. Failures to set the trigger arrive later, in the log.
 */
bool live_add_trigger(void *live, const char *text, struct error *err);

void live_free(struct live *live);

#endif
