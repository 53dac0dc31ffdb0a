/* Keeps a listing up to date, from inotify events or by scanning the folder. */
#include "store/ring/listing.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/file_extent.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/file/unpack.h"
#include "store/ring/watch.h"

/*
 * A folder's timestamp may be this coarse, so two changes within it may leave the same timestamp.
 */
#define TIME_GRAIN_NS (2 * NS_PER_S)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	MAX_PIN_BYTES = 16 << 20,
	/*
	 * Below this count, a scan is faster than closing an inotify watch. Watches are also
	 * limited per user.
	 */
	MIN_WATCHED = 256,
};

enum entry_kind {
	ENTRY_SNAPSHOT,
	ENTRY_PIN,
	ENTRY_NOTE,
};

struct entries {
	struct entry {
		uint64_t id;
		uint64_t inode;
		enum entry_kind kind;
	} * items;
	size_t count;
};

struct listing *listing_of(struct folder folder, bool brief)
{
	struct listing *listing = must_alloc(1, sizeof(*listing));

	listing->folder = folder;
	listing->brief = brief;
	listing->watch = -1;
	return listing;
}

struct listing *listing_open(const char *path, struct error *err)
{
	struct listing *listing;
	struct folder folder;

	if (!folder_open(&folder, path, err))
		return NULL;
	listing = listing_of(folder, false);
	if (listing_refresh(listing, err))
		return listing;
	listing_close(listing);
	return NULL;
}

static void free_item(struct listed *item)
{
	summary_section_free(&item->summary_section);
	free(item->note);
	free(item->damage);
	free(item);
}

void listing_close(struct listing *listing)
{
	if (!listing)
		return;
	for (size_t i = 0; i < listing->count; i++)
		free_item(listing->items[i]);
	free(listing->items);
	free(listing->missing);
	file_close(&listing->watch);
	folder_close(&listing->folder);
	free(listing);
}

static int compare_with_item(const void *id, const void *item)
{
	return compare_u64(*(const uint64_t *)id, (*(struct listed *const *)item)->id);
}

static struct listed **find_slot(const struct listing *listing, uint64_t id)
{
	if (!listing->count)
		return NULL;
	return bsearch(&id, listing->items, listing->count, sizeof(void *), compare_with_item);
}

const struct listed *listing_find(const struct listing *listing, uint64_t id)
{
	struct listed **slot = find_slot(listing, id);

	return slot ? *slot : NULL;
}

static void collect_entry(void *context, const char *name, uint64_t inode)
{
	static const char *const suffixes[] = { SNAPSHOT_SUFFIX, PIN_SUFFIX, NOTE_SUFFIX };
	struct entries *entries = context;

	for (enum entry_kind kind = ENTRY_SNAPSHOT; kind <= ENTRY_NOTE; kind++) {
		uint64_t id = folder_name_id(name, suffixes[kind]);

		if (id)
			*ARRAY_ADD(entries->items, entries->count) =
				(struct entry){ id, inode, kind };
	}
}

static int compare_entries(const void *a, const void *b)
{
	return compare_u64(((const struct entry *)a)->id, ((const struct entry *)b)->id);
}

/* Returns NULL if the file has been removed since the scan. */
static struct listed *read_item(const struct listing *listing, const struct entry *seen)
{
	struct listed *item = must_alloc(1, sizeof(*item));
	struct damage damage = { 0 };
	struct extent file = { 0 };
	struct error err = { 0 };

	item->id = seen->id;
	item->inode = seen->inode;
	text_copy(item->file, sizeof(item->file), folder_name(seen->id, SNAPSHOT_SUFFIX).text);
	item->has_summary = file_extent_open_in(listing->folder.fd, listing->folder.path,
						item->file, &file, &err) &&
			    unpack_summary_section(&file, &item->summary_section, &damage, &err);
	item->file_bytes = file.size;
	extent_release(&file);
	if (!item->has_summary || listing->brief) {
		uint64_t call_ns =
			item->has_summary ? item->summary_section.summary.call_ns : UNKNOWN;

		summary_free(&item->summary_section.summary);
		item->summary_section.summary.call_ns = call_ns;
		free(item->summary_section.ranges);
		item->summary_section.ranges = NULL;
	}
	item->summary_section.summary.id = item->id;
	item->unread = !item->has_summary && err.errnum;
	if (!item->has_summary || damage.text[0])
		item->damage = must_strdup(item->has_summary ? damage.text : err.cause);
	if (err.errnum != ENOENT)
		return item;
	free_item(item);
	return NULL;
}

/* The folder entries and the old items are both sorted by ID, so one pass matches them. */
static bool update_items(struct listing *listing, const struct entries *entries)
{
	struct listed **old = listing->items, **items = must_alloc(entries->count, sizeof(void *));
	size_t old_count = listing->count, at = 0, kept = 0, count = 0;

	for (size_t i = 0; i < entries->count; i++) {
		const struct entry *seen = &entries->items[i];

		if (seen->kind != ENTRY_SNAPSHOT || (count && items[count - 1]->id == seen->id))
			continue;
		while (at < old_count && old[at]->id < seen->id)
			free_item(old[at++]);
		if (at < old_count && old[at]->id == seen->id && old[at]->inode == seen->inode &&
		    !old[at]->unread) {
			items[count++] = old[at++];
			kept++;
		} else if ((items[count] = read_item(listing, seen))) {
			count++;
		}
	}
	while (at < old_count)
		free_item(old[at++]);
	free(old);
	listing->items = items;
	listing->count = count;
	return kept != old_count || kept != count;
}

/* Returns up to MAX bytes of a pin or note file as a string, or NULL if it cannot be opened. */
static char *read_mark(const struct listing *listing, uint64_t id, const char *suffix, size_t max)
{
	struct extent file = { 0 };
	struct error ignored;
	char *text = NULL;

	if (file_extent_open_in(listing->folder.fd, listing->folder.path,
				folder_name(id, suffix).text, &file, &ignored)) {
		text = must_alloc(min_u64(file.size, max) + 1, 1);
		if (!extent_read(&file, 0, text, min_u64(file.size, max), &ignored))
			text[0] = '\0';
	}
	extent_release(&file);
	return text;
}

struct marks {
	bool pinned;
	uint64_t kept_by;
	char *note;
};

/*
 * Returns the marks of snapshot ID, which PIN protects. If it is missing, records that and returns
 * NULL.
 */
static struct marks *protected_marks(struct listing *listing, struct marks *marks, uint64_t id,
				     uint64_t pin)
{
	struct listed **slot = find_slot(listing, id);

	if (slot)
		return &marks[slot - listing->items];
	*ARRAY_ADD(listing->missing, listing->missing_count) = (struct missing){ id, pin };
	return NULL;
}

/*
 * A pin file lists the IDs of the earlier snapshots that it protects. Any non-digit separates them,
 * so that nothing an editor adds can leave a snapshot unprotected.
 */
static void read_pin(struct listing *listing, uint64_t pin, struct marks *marks)
{
	char *text = read_mark(listing, pin, PIN_SUFFIX, MAX_PIN_BYTES), *rest = text;
	struct marks *mark = protected_marks(listing, marks, pin, pin);

	if (mark)
		mark->pinned = true;
	while (rest && (rest = strpbrk(rest, "0123456789"))) {
		uint64_t id = strtoull(rest, &rest, 10);

		if (id && id < pin && (mark = protected_marks(listing, marks, id, pin)))
			mark->kept_by = pin;
	}
	free(text);
}

/*
 * Strips a byte order mark and trailing whitespace, which an editor may add. Returns NULL if
 * nothing is left.
 */
static char *read_note(const struct listing *listing, uint64_t id)
{
	char *text = read_mark(listing, id, NOTE_SUFFIX, MAX_NOTE_BYTES);

	if (text && text_starts(text, BYTE_ORDER_MARK))
		text_copy(text, MAX_NOTE_BYTES, text + strlen(BYTE_ORDER_MARK));
	for (size_t end = text ? strlen(text) : 0; end && isspace((uint8_t)text[end - 1]); end--)
		text[end - 1] = '\0';
	if (text && text[0])
		return text;
	free(text);
	return NULL;
}

static bool update_marks(struct listing *listing, const struct entries *entries)
{
	struct marks *marks = must_alloc(listing->count, sizeof(*marks));
	bool changed = false;

	listing->missing_count = 0;
	for (size_t i = 0; i < entries->count; i++) {
		const struct entry *seen = &entries->items[i];
		struct listed **slot =
			seen->kind == ENTRY_NOTE ? find_slot(listing, seen->id) : NULL;

		if (seen->kind == ENTRY_PIN)
			read_pin(listing, seen->id, marks);
		else if (slot && !marks[slot - listing->items].note)
			marks[slot - listing->items].note = read_note(listing, seen->id);
	}
	for (size_t i = 0; i < listing->count; i++) {
		struct listed *item = listing->items[i];
		char *note = marks[i].note;

		changed |= item->pinned != marks[i].pinned || item->kept_by != marks[i].kept_by ||
			   strcmp(item->note ? item->note : "", note ? note : "") != 0;
		item->pinned = marks[i].pinned;
		item->kept_by = marks[i].kept_by;
		free(item->note);
		item->note = note;
	}
	free(marks);
	return changed;
}

/* Only an ID above all known names is certain to have no pin or note. Others need a full scan. */
static bool handle_added(struct listing *listing, uint64_t id, const char *name)
{
	struct listed **slot = find_slot(listing, id);
	struct listed *item;
	struct stat status;

	if (slot)
		(*slot)->unread = true; /* a new file may reuse the inode number */
	if (id <= listing->highest_id)
		return false;
	listing->highest_id = id;
	if (fstatat(listing->folder.fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
		return errno == ENOENT;
	item = read_item(listing, &(struct entry){ id, status.st_ino, ENTRY_SNAPSHOT });
	if (!item)
		return true;
	listing->items = must_realloc(listing->items, listing->count + 1, sizeof(void *));
	listing->items[listing->count++] = item;
	listing->version++;
	return !item->unread;
}

static bool handle_removed(struct listing *listing, uint64_t id)
{
	struct listed **slot = find_slot(listing, id);

	if (!slot)
		return true;
	if ((*slot)->pinned || (*slot)->kept_by)
		return false;
	free_item(*slot);
	listing->count--;
	memmove(slot, slot + 1, (size_t)(listing->items + listing->count - slot) * sizeof(void *));
	listing->version++;
	return true;
}

/* Applies the common changes, which are saves and evictions. Pins and notes need a full scan. */
static bool handle_change(void *listing, const char *name, bool added)
{
	uint64_t id = folder_name_id(name, SNAPSHOT_SUFFIX);

	if (!id)
		return !folder_name_id(name, PIN_SUFFIX) && !folder_name_id(name, NOTE_SUFFIX);
	return added ? handle_added(listing, id, name) : handle_removed(listing, id);
}

static bool scan(struct listing *listing)
{
	struct entries entries = { 0 };
	bool done = folder_walk(listing->folder.fd, collect_entry, &entries);

	if (done && entries.count) {
		qsort(entries.items, entries.count, sizeof(*entries.items), compare_entries);
		listing->highest_id = entries.items[entries.count - 1].id;
	}
	if (done) {
		listing->version += update_items(listing, &entries);
		listing->version += update_marks(listing, &entries);
	}
	free(entries.items);
	return done;
}

/*
 * Without an inotify watch, the scan is skipped only if the folder's ctime is unchanged, and was
 * already older than TIME_GRAIN_NS at the last scan.
 */
bool listing_refresh(struct listing *listing, struct error *err)
{
	uint64_t now = clock_wall_ns(), changed_ns;
	struct stat status;

	if (listing->watch >= 0 && watch_read(listing->watch, handle_change, listing) &&
	    listing->up_to_date)
		return true;
	if (fstat(listing->folder.fd, &status) != 0)
		return fail_errno(err, errno, "cannot read the ring %s", listing->folder.path);
	changed_ns = (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec;
	if (listing->watch < 0 && listing->up_to_date && changed_ns == listing->changed_ns)
		return true;
	if (listing->watch < 0 && listing->count >= MIN_WATCHED)
		listing->watch = watch_start(listing->folder.fd);
	listing->up_to_date = false;
	if (!scan(listing))
		return fail_errno(err, errno, "cannot read the ring %s", listing->folder.path);
	listing->changed_ns = changed_ns;
	listing->up_to_date = listing->watch >= 0 || sub_sat(now, changed_ns) > TIME_GRAIN_NS;
	for (size_t i = 0; i < listing->count; i++)
		listing->up_to_date &= !listing->items[i]->unread;
	return true;
}
