/* A ring as the screen sees it. A thread of its own reads and changes the disk: no call waits. */
#ifndef UI_BROWSER_CATALOG_H
#define UI_BROWSER_CATALOG_H

#include "base/snapshot.h"
#include "ui/frame/screen.h"

struct catalog_item {
	uint64_t id;
	char file[32];
	char trigger[16];
	uint64_t file_bytes;
	bool pinned;
	uint64_t kept_by; /* a pinned snapshot that needs this one, or 0 */
	char *note;       /* these four are never NULL */
	char *damage;
	char *cause;  /* the trigger, with its value */
	char *origin; /* the event, mode and target */
	uint64_t wall_ns;
	uint64_t trace_bytes;
	uint64_t span_ns; /* from the oldest to the newest saved trace; these may be UNKNOWN */
	uint64_t call_ns;
	uint64_t pause_ns;
	uint64_t gap_ns;
	struct tally lost;
};

struct catalog_contents {
	bool read;                  /* false until the folder has been read once */
	struct catalog_item *items; /* newest first */
	size_t count;
	uint64_t version;  /* rises whenever they are replaced */
	char trouble[512]; /* why the folder cannot be read, or empty */
};

enum catalog_change {
	CATALOG_TOGGLE_PIN,
	CATALOG_NOTE,
	CATALOG_DELETE,
};

struct catalog;

struct catalog *catalog_open(const char *path);

/* Waits for the changes that were asked for. */
void catalog_close(struct catalog *catalog);

const char *catalog_path(const struct catalog *catalog);

/* They hold until the next catalog_update. */
const struct catalog_contents *catalog_contents(const struct catalog *catalog);

/* NULL if the ring has no such snapshot. */
const struct catalog_item *catalog_find(const struct catalog *catalog, uint64_t id);

/* For a subject's update: takes what the thread has found, and shows the outcome of changes. */
void catalog_update(struct catalog *catalog, struct screen *screen);

/* The folder is looked at every second; this has it done now. */
void catalog_rescan(struct catalog *catalog);

void catalog_change(struct catalog *catalog, enum catalog_change change, uint64_t id,
		    const char *note);

#endif
