/* A ring or a file on the screen, with no recording behind it. */
#ifndef UI_BROWSER_BROWSING_H
#define UI_BROWSER_BROWSING_H

#include "ui/browser/catalog.h"
#include "ui/frame/screen.h"

struct browse_options {
	const char *path;
	const char *baseline; /* a file to compare a file with, or NULL */
	const char *symfs;    /* or NULL */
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
