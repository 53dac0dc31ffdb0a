/* Downloads binaries and debug files from the servers in $DEBUGINFOD_URLS. It is off by default. */
#ifndef SYMBOLS_DOWNLOAD_H
#define SYMBOLS_DOWNLOAD_H

#include "base/build_id.h"
#include "base/error.h"

enum download_kind {
	DOWNLOAD_BINARY,
	DOWNLOAD_DEBUG_FILE,
	DOWNLOAD_SHARED_DWARF, /* the file that dwz makes for several debug files */
};

/*
 * Called repeatedly during a download for the binary at PATH, and with a NULL path when it ends.
 * TOTAL is 0 while the size is unknown.
 */
typedef void (*download_progress)(const char *path, uint64_t done, uint64_t total);

/*
 * Turns downloads on for the whole process, so a command that captures must never call it. PROGRESS
 * may be NULL, and a later call replaces it. Fails if libdebuginfod or the variable is missing.
 */
bool download_enable(download_progress progress, struct error *err);

/*
 * Returns a descriptor of the file, from libdebuginfod's cache or from a server. Otherwise it
 * returns -1, and stores the reason in *TROUBLE unless downloads are off. The caller frees the
 * reason. Thread-safe.
 */
int download_file(enum download_kind kind, const struct build_id *id, const char *path,
		  char **trouble);

#endif
