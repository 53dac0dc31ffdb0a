/* The --debuginfod option of the commands that decode. */
#ifndef APP_SAVED_DOWNLOADS_H
#define APP_SAVED_DOWNLOADS_H

#include "base/error.h"

#define DEBUGINFOD_HELP "fetch missing debug files from $DEBUGINFOD_URLS"

/* Turns downloads on, with progress on stderr. Fails as download_enable() does. */
bool downloads_start(struct error *err);

/*
 * Fetches the files of the code that ran in the recording at PATH, which may be NULL. Does nothing
 * if it cannot be loaded.
 */
void downloads_fetch_all(const char *path, const char *symfs);

/* Stops showing progress, for a command that is about to open the screen. */
void downloads_hide_progress(void);

#endif
