/* Being told which names come and go in a folder, which spares reading all of a large one. */
#ifndef STORE_RING_WATCH_H
#define STORE_RING_WATCH_H

#include <stdbool.h>

/*
 * A descriptor that collects the changes to the open FOLDER, and that the caller closes. -1 if
 * inotify is not to be had, or if another machine could change the folder unseen.
 */
int watch_start(int folder);

/* A file that was written to comes again. Returns false if it cannot follow this change. */
typedef bool (*change_handler)(void *context, const char *name, bool came);

/* Gives HANDLE the changes since the last call. False if it failed on one, or some were lost. */
bool watch_read(int watch, change_handler handle, void *context);

#endif
