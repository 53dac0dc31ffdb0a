/*
 * What a ring holds, read from the summaries alone. It works beside a running writer.
 * A listing has no lock: one thread uses it at a time.
 */
#ifndef STORE_RING_LISTING_H
#define STORE_RING_LISTING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/snapshot.h"
#include "store/file/summary_section.h"
#include "store/ring/folder.h"

enum {
	MAX_NOTE_BYTES = 1000
};

struct listed {
	uint64_t id;
	char file[32]; /* its name in the ring */
	uint64_t file_bytes;
	uint64_t inode;
	bool pinned;
	uint64_t kept_by; /* the pinned snapshot whose look-back needs this one, or 0 */
	char *note;       /* or NULL; raw text */
	char *damage;     /* what is wrong with the file, or NULL. Only a check reads all of it */
	bool has_summary; /* false if the damage hides the label, which is then empty */
	bool unread;      /* it has changed, or could not be read: the next refresh reads it */
	struct summary_section summary_section;
};

/* A snapshot that the pin of PIN should keep, and that is gone. auxtop never removes such a one. */
struct missing {
	uint64_t id;
	uint64_t pin; /* may be ID itself */
};

struct listing {
	struct listed **items; /* oldest first; they hold until the next refresh or change */
	size_t count;
	struct missing *missing;
	size_t missing_count;
	uint64_t version; /* rises whenever the items change */
	/* The rest is private. */
	struct folder folder;
	bool brief; /* keep no summaries, only what the writer needs */
	uint64_t changed_ns;
	bool settled;
	int watch;           /* -1 while the folder is small, or cannot be watched */
	uint64_t highest_id; /* that any name has had */
};

/* Fails if PATH is not a folder that can be read. A folder with no snapshot lists as empty. */
struct listing *listing_open(const char *path, struct error *err);
void listing_close(struct listing *listing);

/* A listing of FOLDER, which it takes over, that is empty until the first refresh. */
struct listing *listing_of(struct folder folder, bool brief);

/*
 * Follows the folder. It reads only new files, and costs one system call if nothing changed. On a
 * local disk, snapshots that come and go cost no pass over the others.
 */
bool listing_refresh(struct listing *listing, struct error *err);

/* NULL if there is no such snapshot. */
const struct listed *listing_find(const struct listing *listing, uint64_t id);

#endif
