#include "store/listing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/disk.h"
#include "store/unpack.h"

/* A folder's time may be this coarse, so a change so soon after another may not move it. */
#define TIME_GRAIN_NS (2 * NS_PER_S)

enum {
	MOST_PIN_BYTES = 16 << 20
};

enum sight_kind {
	SAW_SNAPSHOT,
	SAW_PIN,
	SAW_NOTE,
};

struct survey {
	struct sight {
		uint64_t id;
		uint64_t inode;
		enum sight_kind kind;
	} * sights;
	size_t count;
};

struct listing *listing_of(struct folder folder, bool brief)
{
	struct listing *listing = must_alloc(1, sizeof(*listing));

	listing->folder = folder;
	listing->brief = brief;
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
	label_free(&item->label);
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

static void sight(void *context, const char *name, uint64_t inode)
{
	static const char *const suffixes[] = { SNAPSHOT_SUFFIX, PIN_SUFFIX, NOTE_SUFFIX };
	struct survey *survey = context;

	for (enum sight_kind kind = SAW_SNAPSHOT; kind <= SAW_NOTE; kind++) {
		uint64_t id = folder_name_id(name, suffixes[kind]);

		if (id)
			*ARRAY_ADD(survey->sights, survey->count) =
				(struct sight){ id, inode, kind };
	}
}

static int compare_sights(const void *a, const void *b)
{
	return compare_u64(((const struct sight *)a)->id, ((const struct sight *)b)->id);
}

/* NULL if the file has gone since it was seen. */
static struct listed *read_item(const struct listing *listing, const struct sight *seen)
{
	struct listed *item = must_alloc(1, sizeof(*item));
	struct damage damage = { 0 };
	struct extent file = { 0 };
	struct error err = { 0 };

	item->id = seen->id;
	item->inode = seen->inode;
	text_copy(item->file, sizeof(item->file), folder_name(seen->id, SNAPSHOT_SUFFIX).text);
	item->labelled =
		disk_open_in(listing->folder.fd, listing->folder.path, item->file, &file, &err) &&
		unpack_label(&file, &item->label, &damage, &err);
	item->file_bytes = file.size;
	extent_release(&file);
	if (!item->labelled || listing->brief) {
		uint64_t call_ns = item->labelled ? item->label.summary.call_ns : UNKNOWN;

		summary_free(&item->label.summary);
		item->label.summary.call_ns = call_ns;
		free(item->label.ranges);
		item->label.ranges = NULL;
	}
	item->label.summary.id = item->id;
	item->unread = !item->labelled && err.errnum;
	if (!item->labelled || damage.text[0])
		item->damage = must_strdup(item->labelled ? damage.text : err.cause);
	if (err.errnum != ENOENT)
		return item;
	free_item(item);
	return NULL;
}

/* Both the sights and the old items are in order, so one pass matches them. */
static bool follow_files(struct listing *listing, const struct survey *survey)
{
	struct listed **old = listing->items, **items = must_alloc(survey->count, sizeof(void *));
	size_t old_count = listing->count, at = 0, kept = 0, count = 0;

	for (const struct sight *seen = survey->sights; seen < survey->sights + survey->count;
	     seen++) {
		if (seen->kind != SAW_SNAPSHOT || (count && items[count - 1]->id == seen->id))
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

/* The start of a small file, as a string; NULL if it cannot be read. */
static char *read_mark(const struct listing *listing, uint64_t id, const char *suffix, size_t most)
{
	struct extent file = { 0 };
	struct error ignored;
	char *text = NULL;

	if (disk_open_in(listing->folder.fd, listing->folder.path, folder_name(id, suffix).text,
			 &file, &ignored)) {
		text = must_alloc(min_u64(file.size, most) + 1, 1);
		if (!extent_read(&file, 0, text, min_u64(file.size, most), &ignored))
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

/* A pin file lists the IDs of the earlier snapshots that it keeps. */
static void read_pin(const struct listing *listing, uint64_t id, struct marks *marks)
{
	char *text = read_mark(listing, id, PIN_SUFFIX, MOST_PIN_BYTES), *rest = text;
	uint64_t kept;

	while (rest && (kept = strtoull(rest, &rest, 10))) {
		struct listed **slot = find_slot(listing, kept);

		if (slot)
			marks[slot - listing->items].kept_by = id;
	}
	free(text);
}

static bool apply_marks(struct listed *item, const struct marks *marks)
{
	bool changed = item->pinned != marks->pinned || item->kept_by != marks->kept_by ||
		       strcmp(item->note ? item->note : "", marks->note ? marks->note : "") != 0;

	item->pinned = marks->pinned;
	item->kept_by = marks->kept_by;
	free(item->note);
	item->note = marks->note;
	return changed;
}

static bool follow_marks(struct listing *listing, const struct survey *survey)
{
	struct marks *marks = must_alloc(listing->count, sizeof(*marks));
	bool changed = false;

	for (const struct sight *seen = survey->sights; seen < survey->sights + survey->count;
	     seen++) {
		struct listed **slot =
			seen->kind == SAW_SNAPSHOT ? NULL : find_slot(listing, seen->id);
		struct marks *mark = slot ? &marks[slot - listing->items] : NULL;

		if (mark && seen->kind == SAW_PIN) {
			mark->pinned = true;
			read_pin(listing, seen->id, marks);
		} else if (mark && !mark->note) {
			mark->note = read_mark(listing, seen->id, NOTE_SUFFIX, MOST_NOTE_BYTES);
		}
	}
	for (size_t i = 0; i < listing->count; i++)
		changed |= apply_marks(listing->items[i], &marks[i]);
	free(marks);
	return changed;
}

bool listing_refresh(struct listing *listing, struct error *err)
{
	struct survey survey = { 0 };
	uint64_t now = clock_wall_ns(), changed_ns;
	struct stat status;

	if (fstat(listing->folder.fd, &status) != 0)
		return fail_errno(err, errno, "cannot read the ring %s", listing->folder.path);
	changed_ns = (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec;
	if (listing->settled && changed_ns == listing->changed_ns)
		return true;
	if (!folder_walk(listing->folder.fd, sight, &survey)) {
		free(survey.sights);
		return fail_errno(err, errno, "cannot read the ring %s", listing->folder.path);
	}
	(void)ARRAY_ADD(survey.sights, survey.count);
	qsort(survey.sights, --survey.count, sizeof(*survey.sights), compare_sights);
	listing->version += follow_files(listing, &survey);
	listing->version += follow_marks(listing, &survey);
	free(survey.sights);
	listing->changed_ns = changed_ns;
	listing->settled = excess(now, changed_ns) > TIME_GRAIN_NS;
	for (size_t i = 0; i < listing->count; i++)
		listing->settled &= !listing->items[i]->unread;
	return true;
}
