/* Random keys, clicks and resizes, with a frame after each, while the recording changes too. */
#include <curses.h>
#include <locale.h>
#include <stdlib.h>

#include "screen/stand_in.h"
#include "ui/live.h"

static int below(unsigned *seed, int limit)
{
	return rand_r(seed) % limit;
}

static int random_key(unsigned *seed)
{
	static const int editing[] = { '\n', '\n', 'y', '8', 'M', KEY_BACKSPACE, KEY_DC };
	int count = 0;

	while (bindings[count].action)
		count++;
	if (!below(seed, 8))
		return below(seed, KEY_MAX);
	if (!below(seed, 6))
		return editing[below(seed, COUNT_OF(editing))];
	return bindings[below(seed, count)].keys[0];
}

static struct terminal_event random_event(unsigned *seed)
{
	int kind = below(seed, 100);

	if (kind < 3) {
		bool tiny = !below(seed, 5);

		resize_term(tiny ? 1 + below(seed, 20) : LEAST_ROWS + below(seed, 50),
			    tiny ? 1 + below(seed, 70) : LEAST_WIDTH + below(seed, 180));
		return (struct terminal_event){ .kind = TERMINAL_REDRAW };
	}
	if (kind < 12)
		return (struct terminal_event){ TERMINAL_CLICK, 0, below(seed, LINES),
						below(seed, COLS) };
	if (kind < 15)
		return (struct terminal_event){ .kind = TERMINAL_WHEEL,
						.key = kind % 2 ? KEY_UP : KEY_DOWN };
	return (struct terminal_event){ .kind = TERMINAL_KEY, .key = random_key(seed) };
}

static void change_recording(struct stand_in *stand_in, size_t most_readings, unsigned *seed)
{
	if (!below(seed, 40))
		stand_in->status.reading_count =
			below(seed, 2) ? most_readings
				       : (size_t)below(seed, (int)most_readings + 1);
	if (!below(seed, 10))
		stand_in_log(stand_in, (enum log_kind)below(seed, LOG_OUTPUT + 1),
			     below(seed, 2) ? HOSTILE_TEXT HOSTILE_TEXT HOSTILE_TEXT : "");
}

int play_random(struct stand_in *stand_in, const struct screen_settings *settings, unsigned seed,
		int count)
{
	size_t most_readings = stand_in->status.reading_count;
	struct feed feed = stand_in_feed(stand_in);
	unsigned visited = 0;
	struct live *live;
	SCREEN *curses;

	setlocale(LC_CTYPE, "");
	curses = newterm("xterm-256color", stdout, stdin);
	if (!curses)
		return EXIT_FAILED;
	typeahead(-1);
	live = live_new(&feed, settings);
	for (int i = 1; i <= count; i++) {
		struct terminal_event event;

		screen_refresh(live->screen, (uint64_t)i * 70 * NS_PER_MS);
		if (screen_visible(live->screen))
			visited |= screen_visible(live->screen)->scope;
		event = random_event(&seed);
		screen_handle(live->screen, &event);
		change_recording(stand_in, most_readings, &seed);
	}
	live_free(live);
	endwin();
	delscreen(curses);
	for (unsigned scope = 1; scope < SCOPE_ANY; scope <<= 1) {
		if (visited & scope)
			fprintf(stderr, "%s ", scope_title(scope));
	}
	return EXIT_DONE;
}
