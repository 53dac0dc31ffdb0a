#include "ui/browser/catalog.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/thread.h"
#include "store/ring/changes.h"
#include "store/ring/listing.h"

struct edit {
	enum catalog_change change;
	uint64_t id;
	char *note;
};

struct result {
	bool good;
	struct error report; /* holds the message for a success too */
};

struct catalog {
	char *path;
	pthread_t thread;
	bool has_thread;
	int wakeup_fd;
	struct catalog_contents shown; /* used only by the screen's thread */

	struct listing *listing; /* this and the next two are used only by the catalog thread */
	uint64_t version;
	bool current;

	pthread_mutex_t lock; /* protects the fields below */
	pthread_cond_t wake;
	bool rescan;
	bool closing;
	struct queue edits;
	struct queue results;
	struct catalog_contents found;
};

static void contents_free(struct catalog_contents *contents)
{
	for (size_t i = 0; i < contents->count; i++) {
		free(contents->items[i].note);
		free(contents->items[i].damage);
		free(contents->items[i].cause);
		free(contents->items[i].origin);
	}
	free(contents->items);
	*contents = (struct catalog_contents){ 0 };
}

static const char *or_else(const char *text, const char *otherwise)
{
	return text ? text : otherwise;
}

static uint64_t span_of(const struct summary *summary)
{
	uint64_t from = UNKNOWN, to = 0;

	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct buffer_summary *buffer = &summary->buffers[i];

		if (!buffer->bytes)
			continue;
		if (buffer->from_ns == UNKNOWN || buffer->to_ns == UNKNOWN)
			return UNKNOWN;
		from = min_u64(from, buffer->from_ns);
		to = max_u64(to, buffer->to_ns);
	}
	return sub_sat(to, from);
}

/* Omits the trigger's kind if the detail already shows it, as a call's duration or a spec does. */
static char *cause_of(const struct summary *summary)
{
	const char *trigger = or_else(summary->trigger, "unknown");

	if (!summary->detail)
		return must_format("%s%s", trigger, summary->whole ? ", whole" : "");
	if (summary->call_ns != UNKNOWN || text_starts(summary->detail, trigger))
		return must_strdup(summary->detail);
	return must_format("%s %s", trigger, summary->detail);
}

static void copy_summary(struct catalog_item *item, const struct summary *summary)
{
	text_copy(item->trigger, sizeof(item->trigger), or_else(summary->trigger, ""));
	item->cause = cause_of(summary);
	item->origin = must_format("%s%s  %s mode  %s", or_else(summary->event, "unknown"),
				   summary->sampled ? "  sampling" : "", mode_name(summary->mode),
				   or_else(summary->target, ""));
	item->wall_ns = summary->wall_ns;
	item->trace_bytes = summary_trace_bytes(summary);
	item->span_ns = span_of(summary);
	item->call_ns = summary->call_ns;
	item->pause_ns = summary->pause_ns;
	item->gap_ns = summary->gap_ns;
	item->lost = summary_lost(summary);
}

static struct catalog_item item_of(const struct listed *listed)
{
	struct catalog_item item = {
		.id = listed->id,
		.file_bytes = listed->file_bytes,
		.pinned = listed->pinned,
		.kept_by = listed->kept_by,
		.note = must_strdup(or_else(listed->note, "")),
		.damage = must_strdup(or_else(listed->damage, "")),
		.call_ns = UNKNOWN,
		.lost = { 0, CERTAINTY_UNKNOWN },
	};

	text_copy(item.file, sizeof(item.file), listed->file);
	if (listed->has_summary) {
		copy_summary(&item, &listed->summary_section.summary);
		return item;
	}
	item.cause = must_strdup("unknown");
	item.origin = must_strdup("");
	item.wall_ns = item.trace_bytes = item.span_ns = item.pause_ns = item.gap_ns = UNKNOWN;
	return item;
}

static void publish(struct catalog *catalog, const struct catalog_contents *contents)
{
	pthread_mutex_lock(&catalog->lock);
	contents_free(&catalog->found);
	catalog->found = *contents;
	pthread_mutex_unlock(&catalog->lock);
	wakeup_fd_signal(catalog->wakeup_fd);
}

static void read_folder(struct catalog *catalog)
{
	struct catalog_contents contents = { .read = true };
	struct error err;

	if (!catalog->listing)
		catalog->listing = listing_open(catalog->path, &err);
	if (!catalog->listing || !listing_refresh(catalog->listing, &err)) {
		text_copy(contents.trouble, sizeof(contents.trouble), err.cause);
		catalog->current = false;
		publish(catalog, &contents);
		return;
	}
	if (catalog->current && catalog->version == catalog->listing->version)
		return;
	catalog->current = true;
	catalog->version = catalog->listing->version;
	contents.count = catalog->listing->count;
	contents.items = must_alloc(contents.count + 1, sizeof(*contents.items));
	for (size_t i = 0; i < contents.count; i++)
		contents.items[i] = item_of(catalog->listing->items[contents.count - 1 - i]);
	publish(catalog, &contents);
}

static bool do_edit(struct listing *listing, const struct edit *edit, struct error *report)
{
	const struct listed *listed = listing ? listing_find(listing, edit->id) : NULL;
	const char *done = "deleted";
	bool good;

	if (!listed)
		return fail(report, "snapshot #%" PRIu64 " is no longer in the ring", edit->id);
	if (edit->change == CATALOG_TOGGLE_PIN) {
		done = listed->pinned ? "unpinned" : "pinned";
		good = listing_pin(listing, &edit->id, 1, !listed->pinned, report);
	} else if (edit->change == CATALOG_NOTE) {
		done = edit->note[0] ? "set the note of" : "removed the note of";
		good = listing_note(listing, edit->id, edit->note, report);
	} else {
		good = listing_remove(listing, &edit->id, 1, report);
	}
	if (good)
		error_set(report, "%s snapshot #%" PRIu64, done, edit->id);
	return good;
}

/*
 * Waits for an edit or for the next rescan. For a rescan, EDIT's note is NULL. Returns false once
 * the catalog is closing and no edits remain.
 */
static bool next_edit(struct catalog *catalog, struct edit *edit)
{
	struct timespec limit;
	bool closing;

	clock_gettime(CLOCK_MONOTONIC, &limit);
	limit.tv_sec++;
	*edit = (struct edit){ 0 };
	pthread_mutex_lock(&catalog->lock);
	while (!catalog->edits.count && !catalog->rescan && !catalog->closing &&
	       !pthread_cond_clockwait(&catalog->wake, &catalog->lock, CLOCK_MONOTONIC, &limit))
		continue;
	queue_take(&catalog->edits, edit);
	catalog->rescan = false;
	closing = catalog->closing;
	pthread_mutex_unlock(&catalog->lock);
	return edit->note || !closing;
}

static void *work(void *context)
{
	struct catalog *catalog = context;
	struct edit edit = { 0 };

	do {
		if (edit.note) {
			struct result result;

			result.good = do_edit(catalog->listing, &edit, &result.report);
			free(edit.note);
			pthread_mutex_lock(&catalog->lock);
			queue_push(&catalog->results, &result);
			pthread_mutex_unlock(&catalog->lock);
			wakeup_fd_signal(catalog->wakeup_fd);
		}
		read_folder(catalog);
	} while (next_edit(catalog, &edit));
	if (catalog->listing)
		listing_close(catalog->listing);
	return NULL;
}

struct catalog *catalog_open(const char *path)
{
	struct catalog *catalog = must_alloc(1, sizeof(*catalog));
	struct error err;

	catalog->path = must_strdup(path);
	catalog->edits = QUEUE_OF(struct edit);
	catalog->results = QUEUE_OF(struct result);
	catalog->wakeup_fd = wakeup_fd_new();
	pthread_mutex_init(&catalog->lock, NULL);
	pthread_cond_init(&catalog->wake, NULL);
	catalog->has_thread = thread_start(&catalog->thread, "catalog", work, catalog, &err);
	if (!catalog->has_thread)
		text_copy(catalog->shown.trouble, sizeof(catalog->shown.trouble), err.cause);
	return catalog;
}

static void raise_flag(struct catalog *catalog, bool *flag)
{
	pthread_mutex_lock(&catalog->lock);
	*flag = true;
	pthread_cond_signal(&catalog->wake);
	pthread_mutex_unlock(&catalog->lock);
}

void catalog_close(struct catalog *catalog)
{
	raise_flag(catalog, &catalog->closing);
	if (catalog->has_thread)
		pthread_join(catalog->thread, NULL);
	contents_free(&catalog->shown);
	contents_free(&catalog->found);
	queue_free(&catalog->edits);
	queue_free(&catalog->results);
	pthread_cond_destroy(&catalog->wake);
	pthread_mutex_destroy(&catalog->lock);
	file_close(&catalog->wakeup_fd);
	free(catalog->path);
	free(catalog);
}

const char *catalog_path(const struct catalog *catalog)
{
	return catalog->path;
}

const struct catalog_contents *catalog_contents(const struct catalog *catalog)
{
	return &catalog->shown;
}

static int compare_id(const void *id, const void *item)
{
	return compare_u64(((const struct catalog_item *)item)->id, *(const uint64_t *)id);
}

const struct catalog_item *catalog_find(const struct catalog *catalog, uint64_t id)
{
	const struct catalog_contents *shown = &catalog->shown;

	return shown->count
		       ? bsearch(&id, shown->items, shown->count, sizeof(*shown->items), compare_id)
		       : NULL;
}

void catalog_update(struct catalog *catalog, struct screen *screen)
{
	screen_wake_on(screen, catalog->wakeup_fd);
	wakeup_fd_clear(catalog->wakeup_fd);
	pthread_mutex_lock(&catalog->lock);
	if (catalog->found.read) {
		catalog->found.version = catalog->shown.version + 1;
		contents_free(&catalog->shown);
		catalog->shown = catalog->found;
		catalog->found = (struct catalog_contents){ 0 };
		screen_redraw(screen);
	}
	for (; catalog->results.count; queue_pop(&catalog->results)) {
		const struct result *result = queue_oldest(&catalog->results);

		if (result->good)
			screen_message(screen, MSG_SUCCESS, "%s", result->report.cause);
		else
			screen_error(screen, &result->report);
	}
	pthread_mutex_unlock(&catalog->lock);
}

void catalog_rescan(struct catalog *catalog)
{
	raise_flag(catalog, &catalog->rescan);
}

void catalog_change(struct catalog *catalog, enum catalog_change change, uint64_t id,
		    const char *note)
{
	pthread_mutex_lock(&catalog->lock);
	queue_push(&catalog->edits, &(struct edit){ change, id, must_strdup(note) });
	pthread_cond_signal(&catalog->wake);
	pthread_mutex_unlock(&catalog->lock);
}
