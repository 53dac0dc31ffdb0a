/*
 * The screen's list of the snapshots in a ring. A separate thread reads and modifies the ring, so
 * only catalog_close() can block on the disk.
 */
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
	char *note;       /* these four strings are never NULL */
	char *damage;
	char *cause;  /* the trigger, with its value */
	char *origin; /* the event, mode and target */
	uint64_t wall_ns;
	uint64_t trace_bytes;
	uint64_t span_ns; /* oldest to newest trace; this and the next three may be UNKNOWN */
	uint64_t call_ns;
	uint64_t pause_ns;
	uint64_t gap_ns;
	struct tally lost;
};

struct catalog_contents {
	bool read;                  /* false until the folder has been read once */
	struct catalog_item *items; /* newest first */
	size_t count;
	uint64_t version;  /* incremented whenever the items are replaced */
	char trouble[512]; /* why the folder cannot be read, or empty */
};

enum catalog_change {
	CATALOG_TOGGLE_PIN,
	CATALOG_NOTE,
	CATALOG_DELETE,
};

struct catalog;

struct catalog *catalog_open(const char *path);

/* Finishes the queued changes, and frees the catalog. */
void catalog_close(struct catalog *catalog);

const char *catalog_path(const struct catalog *catalog);

/* The result is valid until the next catalog_update(). */
const struct catalog_contents *catalog_contents(const struct catalog *catalog);

/* Returns NULL if the ring has no snapshot with this ID. */
const struct catalog_item *catalog_find(const struct catalog *catalog, uint64_t id);

/* Fetches the latest listing and reports finished changes. Call it from subject_ops.update. */
void catalog_update(struct catalog *catalog, struct screen *screen);

/* Rescans the folder now. It is otherwise rescanned once a second. */
void catalog_rescan(struct catalog *catalog);

void catalog_change(struct catalog *catalog, enum catalog_change change, uint64_t id,
		    const char *note);

#endif
