#include "app/saved/downloads.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "store/load.h"
#include "symbols/download.h"
#include "symbols/image.h"

enum {
	NAME_SIZE = 32,
	LINE_WIDTH = 78,
};

/* A terminal gets one line that is rewritten. A log gets a line for each file that arrives. */
static void show_progress(const char *path, uint64_t done, uint64_t total)
{
	static bool shown; /* download_file() never makes two calls at once */
	char name[NAME_SIZE], line[LINE_WIDTH + 1] = "";

	if (path) {
		text_format(line, sizeof(line), "  downloading for %s",
			    text_plain(name, sizeof(name), basename(path)));
		if (total)
			text_append(line, sizeof(line), ": %u%% of %s",
				    (unsigned)scale(min_u64(done, total), 100, total),
				    format_size(total).text);
	}
	if (isatty(STDERR_FILENO)) {
		fprintf(stderr, "%-*s\r", LINE_WIDTH, line);
	} else if (total && !shown) {
		fprintf(stderr, "auxtop: downloading %s for %s\n", format_size(total).text, name);
		shown = true;
	}
	shown = shown && path;
}

bool downloads_start(struct error *err)
{
	return download_enable(show_progress, err);
}

static void ignore_warning(void *context, const char *text)
{
	(void)context, (void)text;
}

void downloads_fetch_all(const char *path, const char *symfs)
{
	struct load_options options = { .warn = ignore_warning };
	struct error ignored;
	struct snapshot *snapshot = path ? load_paths(&path, 1, &options, &ignored) : NULL;
	struct images images;

	if (!snapshot)
		return;
	images_init(&images, snapshot, symfs);
	for (size_t i = 0; i < snapshot->object_count; i++) {
		const struct snapshot_object *object = &snapshot->objects[i];

		if (object->kind == OBJECT_FILE && object->uses)
			image_dwarf(images_get(&images, object->kind, object->path, object->inode,
					       &object->build_id));
	}
	images_free(&images);
	snapshot_free(snapshot);
}

void downloads_hide_progress(void)
{
	download_enable(NULL, &(struct error){ 0 });
}
