/* Watches a folder with inotify, to avoid rescanning a large ring after each change. */
#ifndef STORE_RING_WATCH_H
#define STORE_RING_WATCH_H

#include <stdbool.h>

/*
 * Returns a descriptor that collects the changes to the open FOLDER. The caller closes it. Returns
 * -1 if inotify is not available, or if the file system is not known to be local.
 */
int watch_start(int folder);

/* ADDED is also true for a modified file. Returns false if the change needs a full scan. */
typedef bool (*change_handler)(void *context, const char *name, bool added);

/*
 * Passes HANDLE the changes since the last call. Returns false if it failed, or events were lost.
 */
bool watch_read(int watch, change_handler handle, void *context);

#endif
