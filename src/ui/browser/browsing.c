#include "ui/browser/browsing.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/file/unpack.h"
#include "store/input.h"
#include "ui/browser/browser.h"
#include "ui/browser/snapshots_view.h"
#include "ui/widgets/meters.h"

/* Returns true if PATH should be shown as a list of snapshots instead of being opened directly. */
static bool is_ring(const char *path)
{
	struct stat status;
	struct input input;
	struct error ignored;

	if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return false;
	if (!input_open(path, &input, &ignored))
		return true;
	extent_release(&input.file);
	return input.kind == INPUT_RING;
}

/* Returns true if PATH is a snapshot file whose trigger was fired by a stall. */
static bool has_stall(const char *path)
{
	struct summary_section section;
	struct damage damage;
	struct stat status;
	struct input input;
	struct error ignored;
	bool found = false;

	/* A pipe can be read only once. */
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !input_open(path, &input, &ignored))
		return false;
	if (input.kind == INPUT_SNAPSHOT &&
	    unpack_summary_section(&input.file, &section, &damage, &ignored)) {
		found = section.summary.call_ns != UNKNOWN;
		summary_section_free(&section);
	}
	extent_release(&input.file);
	return found;
}

static void update(void *state, uint64_t now_ns)
{
	struct browsing *browsing = state;

	(void)now_ns;
	if (browsing->catalog)
		catalog_update(browsing->catalog, browsing->screen);
}

static void draw_header(void *state, struct box *box)
{
	const struct browsing *browsing = state;
	const struct catalog_contents *contents;
	uint64_t bytes = 0;
	char total[64];
	struct pen pen;

	if (!(screen_visible(browsing->screen) &&
	      screen_visible(browsing->screen)->scope & SCOPE_SNAPSHOTS))
		return;
	contents = catalog_contents(browsing->catalog);
	for (size_t i = 0; i < contents->count; i++)
		bytes += contents->items[i].file_bytes;
	text_format(total, sizeof(total), "  %zu snapshot%s, %s", contents->count,
		    plural(contents->count), format_size(bytes).text);
	pen = box_next_row(box);
	pen_right(&pen, STYLE_FAINT, contents->read ? total : "");
	pen_text(&pen, STYLE_STRONG, "auxtop  ");
	pen_text(&pen, STYLE_PLAIN, catalog_path(browsing->catalog));
}

/* Hides the hint for Tab: this screen has one tab, and an open snapshot shows its own hint. */
static bool adapt_hint(void *state, enum action action, struct hint *hint)
{
	(void)state;
	(void)hint;
	return action != ACTION_NEXT_TAB;
}

static struct analysis_request request_for(const char *path, const struct browse_options *options)
{
	struct analysis_request request =
		analysis_request_for(path, options->symfs, options->event);
	struct stat status;

	if (stat(path, &status) == 0)
		request.file_bytes = S_ISDIR(status.st_mode) ? UNKNOWN : (uint64_t)status.st_size;
	return request;
}

struct browsing *browsing_new(const struct browse_options *options,
			      const struct screen_settings *settings)
{
	static const struct subject_ops ops = { 0, update, draw_header, NULL, adapt_hint, NULL };
	struct browsing *browsing = must_alloc(1, sizeof(*browsing));
	struct screen *screen = browsing->screen = screen_new(settings, &ops, browsing);
	struct analysis_request request = request_for(options->path, options), baseline;

	if (options->baseline) {
		baseline = request_for(options->baseline, options);
		screen_add_tab(screen, browser_new(screen, &request, &baseline, NULL));
	} else if (is_ring(options->path)) {
		browsing->catalog = catalog_open(options->path);
		screen_add_tab(screen, snapshots_view_new(screen, browsing->catalog, options->symfs,
							  options->event));
	} else {
		struct view browser = browser_new(screen, &request, NULL, NULL);

		if (has_stall(options->path))
			browser_show(browser.state, TAB_WHY);
		screen_add_tab(screen, browser);
	}
	return browsing;
}

void browsing_free(struct browsing *browsing)
{
	screen_free(browsing->screen);
	if (browsing->catalog)
		catalog_close(browsing->catalog);
	free(browsing);
}
