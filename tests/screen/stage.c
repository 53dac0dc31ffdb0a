/*
 * stage SCENE [--ascii] [--no-mouse] [SEED COUNT]: runs the live screen on a scripted recording,
 * interactively or with random input. Its requests are logged to the file "requests".
 *
 * stage browse FILE GOOD SEED COUNT: runs the browser with random input.
 */
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "screen/stand_in.h"
#include "ui/live/live.h"

static int play(struct stand_in *stand_in, struct screen_settings *settings)
{
	struct feed feed = stand_in_feed(stand_in);
	struct terminal *terminal = NULL;
	struct live *live;
	struct error err;

	if (terminal_check(settings, "give a seed", &err))
		terminal = terminal_open(settings, feed.stopping_fd, &err);
	if (!terminal)
		return error_report(&err);
	live = live_new(&feed, settings);
	screen_run(live->screen, terminal, feed.stopping_fd);
	terminal_close(terminal);
	live_print_summary(live, true);
	live_free(live);
	terminal_free(terminal);
	return EXIT_DONE;
}

int main(int argc, char **argv)
{
	struct stand_in stand_in = { .log_fd = wakeup_fd_new() };
	struct screen_settings settings = { 0 };
	int at = 2, status;

	if (argc == 6 && strcmp(argv[1], "browse") == 0)
		return browse_random(argv[2], argv[3], (unsigned)strtoul(argv[4], NULL, 10),
				     (int)strtol(argv[5], NULL, 10));
	if (argc < 2 || !scene_set(&stand_in, argv[1]))
		return EXIT_USAGE;
	stand_in.requests = fopen("requests", "w");
	if (!stand_in.requests)
		abort();
	setvbuf(stand_in.requests, NULL, _IOLBF, 0);
	setenv("TZ", "UTC", true);
	for (; at < argc && argv[at][0] == '-'; at++) {
		settings.ascii |= strcmp(argv[at], "--ascii") == 0;
		settings.no_mouse |= strcmp(argv[at], "--no-mouse") == 0;
	}
	if (at + 2 == argc)
		status = live_random(&stand_in, &settings, (unsigned)strtoul(argv[at], NULL, 10),
				     (int)strtol(argv[at + 1], NULL, 10));
	else
		status = play(&stand_in, &settings);
	stand_in_free(&stand_in);
	return status;
}
