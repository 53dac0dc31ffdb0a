/* A ring as the screen sees it. A thread of its own reads and changes the disk: no call waits. */
#ifndef UI_SHELF_H
#define UI_SHELF_H

#include "base/snapshot.h"
#include "ui/screen.h"

struct shelf_item {
	uint64_t id;
	char file[32];
	uint64_t file_bytes;
	bool pinned;
	uint64_t kept_by; /* a pinned snapshot that needs this one, or 0 */
	char *note;       /* these four are never NULL */
	char *damage;
	char *trigger; /* with its value */
	char *origin;  /* the event, mode and target */
	uint64_t wall_ns;
	uint64_t trace_bytes;
	uint64_t span_ns; /* from the oldest to the newest saved trace; these may be UNKNOWN */
	uint64_t pause_ns;
	uint64_t gap_ns;
	struct tally lost;
};

struct shelf_contents {
	bool read;                /* false until the folder has been read once */
	struct shelf_item *items; /* newest first */
	size_t count;
	char trouble[512]; /* why the folder cannot be read, or empty */
};

enum shelf_change {
	SHELF_TOGGLE_PIN,
	SHELF_NOTE,
	SHELF_DELETE,
};

struct shelf;

struct shelf *shelf_open(const char *path);

/* Waits for the changes that were asked for. */
void shelf_close(struct shelf *shelf);

const char *shelf_path(const struct shelf *shelf);

/* They hold until the next shelf_update. */
const struct shelf_contents *shelf_contents(const struct shelf *shelf);

/* For a subject's update: takes what the thread has found, and shows the outcome of changes. */
void shelf_update(struct shelf *shelf, struct screen *screen);

/* The folder is looked at every second; this has it done now. */
void shelf_look(struct shelf *shelf);

void shelf_change(struct shelf *shelf, enum shelf_change change, uint64_t id, const char *note);

#endif
