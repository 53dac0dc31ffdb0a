/*
 * Feeds the screen random keys, clicks and resizes, drawing after each, as the recording changes.
 */
#include <curses.h>
#include <locale.h>
#include <stdlib.h>

#include "app/saved/job.h"
#include "screen/stand_in.h"
#include "ui/browser/browsing.h"
#include "ui/live/live.h"

static int below(unsigned *seed, int limit)
{
	return rand_r(seed) % limit;
}

/* Prefers keys that are bound in SCOPES. */
static int random_key(unsigned *seed, unsigned scopes)
{
	static const int editing[] = { '\n', '\n', 'y', '8', 'M', KEY_BACKSPACE, KEY_DC };
	const struct binding *binding;
	int count = 0;

	while (bindings[count].action)
		count++;
	if (!below(seed, 8))
		return below(seed, KEY_MAX);
	if (!below(seed, 6))
		return editing[below(seed, COUNT_OF(editing))];
	do
		binding = &bindings[below(seed, count)];
	while (!(binding->scope & (scopes | SCOPE_ANY | SCOPE_RECORDING)) && below(seed, 8));
	return binding->keys[0];
}

static struct terminal_event random_event(unsigned *seed, unsigned scopes)
{
	int kind = below(seed, 100);

	if (kind < 3) {
		bool tiny = !below(seed, 5);

		resize_term(tiny ? 1 + below(seed, 20) : MIN_ROWS + below(seed, 50),
			    tiny ? 1 + below(seed, 70) : MIN_WIDTH + below(seed, 180));
		return (struct terminal_event){ .kind = TERMINAL_REDRAW };
	}
	if (kind < 12)
		return (struct terminal_event){ TERMINAL_CLICK, 0, below(seed, LINES),
						below(seed, COLS) };
	if (kind < 15)
		return (struct terminal_event){ .kind = TERMINAL_WHEEL,
						.key = kind % 2 ? KEY_UP : KEY_DOWN };
	return (struct terminal_event){ .kind = TERMINAL_KEY, .key = random_key(seed, scopes) };
}

static void change_recording(struct stand_in *stand_in, size_t max_readings, unsigned *seed)
{
	if (!below(seed, 40))
		stand_in->status.reading_count =
			below(seed, 2) ? max_readings : (size_t)below(seed, (int)max_readings + 1);
	if (!below(seed, 10))
		stand_in_log(stand_in, (enum log_kind)below(seed, LOG_OUTPUT + 1),
			     below(seed, 2) ? HOSTILE_TEXT HOSTILE_TEXT HOSTILE_TEXT : "");
}

static SCREEN *begin_play(void)
{
	SCREEN *curses;

	setlocale(LC_CTYPE, "");
	curses = newterm("xterm-256color", stdout, stdin);
	if (!curses)
		abort();
	typeahead(-1);
	return curses;
}

/* Returns the scopes of the view that was visible. */
static unsigned play_step(struct screen *screen, int step, unsigned *seed)
{
	struct terminal_event event;
	unsigned seen;

	screen_refresh(screen, (uint64_t)step * 70 * NS_PER_MS);
	seen = screen_visible(screen) ? screen_visible(screen)->scope : 0;
	event = random_event(seed, seen);
	screen_handle(screen, &event);
	return seen;
}

static int end_play(SCREEN *curses, unsigned visited)
{
	endwin();
	delscreen(curses);
	for (unsigned scope = 1; scope < SCOPE_ANY; scope <<= 1) {
		if (visited & scope)
			fprintf(stderr, "%s ", scope_title(scope));
	}
	return EXIT_DONE;
}

int live_random(struct stand_in *stand_in, const struct screen_settings *settings, unsigned seed,
		int count)
{
	size_t max_readings = stand_in->status.reading_count;
	struct feed feed = stand_in_feed(stand_in);
	SCREEN *curses = begin_play();
	struct live *live = live_new(&feed, settings);
	unsigned visited = 0;

	for (int i = 1; i <= count; i++) {
		visited |= play_step(live->screen, i, &seed);
		change_recording(stand_in, max_readings, &seed);
		jobs_wait(UNKNOWN);
	}
	live_free(live);
	return end_play(curses, visited);
}

/* Some keys arrive while the decoders are still running, but most arrive afterwards. */
int browse_random(const char *path, const char *baseline, unsigned seed, int count)
{
	SCREEN *curses = begin_play();
	struct browsing *browsing =
		browsing_new(&(struct browse_options){ path, baseline, NULL, NULL },
			     &(struct screen_settings){ 0 });
	unsigned visited = 0;

	for (int i = 1; i <= count; i++) {
		visited |= play_step(browsing->screen, i, &seed);
		if (below(&seed, 3))
			jobs_wait(UNKNOWN);
	}
	browsing_free(browsing);
	return end_play(curses, visited);
}
