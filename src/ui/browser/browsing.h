/* The screen of `auxtop browse`: shows a ring or a file without a running recording. */
#ifndef UI_BROWSER_BROWSING_H
#define UI_BROWSER_BROWSING_H

#include "ui/browser/catalog.h"
#include "ui/frame/screen.h"

struct browse_options {
	const char *path;
	const char *baseline; /* the file to compare PATH with, or NULL */
	const char *symfs;    /* or NULL */
	const char *event;    /* the event to count, or NULL for the first */
};

struct browsing {
	struct screen *screen;
	struct catalog *catalog; /* NULL for a file */
};

/* Curses must have been started. */
struct browsing *browsing_new(const struct browse_options *options,
			      const struct screen_settings *settings);
void browsing_free(struct browsing *browsing);

#endif
