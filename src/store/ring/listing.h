/*
 * Lists the snapshots in a ring, reading only their summaries. It works while a recorder is
 * writing. A listing has no lock, so only one thread may use it at a time.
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
	char *note;       /* unescaped text, or NULL */
	char *damage;     /* what is wrong with the summary or footer, or NULL */
	bool has_summary; /* false if the summary is unreadable; it is then empty */
	bool unread;      /* it has changed, or could not be read: the next refresh reads it */
	struct summary_section summary_section;
};

/* A missing snapshot that the pin of PIN protects. auxtop itself never removes one. */
struct missing {
	uint64_t id;
	uint64_t pin; /* may be ID itself */
};

struct listing {
	struct listed **items; /* oldest first; valid until the next refresh or change */
	size_t count;
	struct missing *missing;
	size_t missing_count;
	uint64_t version; /* increases whenever the items change */
	/* The rest is private. */
	struct folder folder;
	bool brief; /* keep only the parts of summaries that eviction needs */
	uint64_t changed_ns;
	bool up_to_date;
	int watch;           /* -1 while the folder is small, or cannot be watched */
	uint64_t highest_id; /* the highest ID of any name seen so far */
};

/* Fails if PATH is not a readable folder. A folder with no snapshots gives an empty listing. */
struct listing *listing_open(const char *path, struct error *err);
void listing_close(struct listing *listing);

/* Takes ownership of FOLDER. The listing is empty until the first refresh. */
struct listing *listing_of(struct folder folder, bool brief);

/*
 * Updates the listing, and fails if the folder cannot be read. It reads only new files, and costs
 * one system call if nothing has changed. On a local disk, added and removed snapshots do not cause
 * a rescan of the others.
 */
bool listing_refresh(struct listing *listing, struct error *err);

/* NULL if there is no such snapshot. */
const struct listed *listing_find(const struct listing *listing, uint64_t id);

#endif
