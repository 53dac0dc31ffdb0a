#include "ui/live_command.h"

#include <stdint.h>

#include "app/recording/recorder.h"
#include "app/recording/settings.h"
#include "ui/live/live.h"

static void submit(void *recorder, const struct request *request)
{
	recorder_submit(recorder, request);
}

static void watch(void *recorder, uint64_t interval_ns)
{
	recorder_watch(recorder, interval_ns);
}

static void get_status(void *recorder, struct status *status)
{
	recorder_status(recorder, status);
}

static bool next_line(void *recorder, uint64_t after, struct log_line *line)
{
	return log_next(recorder_log(recorder), after, line);
}

static int watch_recorder(struct recorder *recorder, const struct settings *settings)
{
	static const struct feed_ops ops = { submit, watch, get_status, next_line };
	struct feed feed = { &ops,
			     recorder,
			     settings->ring,
			     log_fd(recorder_log(recorder)),
			     recorder_stopping_fd(recorder),
			     false };
	struct error err;
	struct terminal *terminal = terminal_open(&settings->screen, feed.stopping_fd, &err);
	struct live *live;
	uint64_t shown;
	int status;

	if (!terminal) {
		(void)recorder_finish(recorder, 0);
		return error_report(&err);
	}
	live = live_new(&feed, &settings->screen);
	screen_run(live->screen, terminal, feed.stopping_fd);
	recorder_submit(recorder, &(struct request){ .kind = REQUEST_STOP });
	terminal_close(terminal);
	shown = live_print_summary(live, settings->verbosity >= 0);
	live_free(live);
	/* recorder_finish() prints, so the terminal watchdog must keep running until it returns. */
	status = recorder_finish(recorder, shown);
	terminal_free(terminal);
	return status;
}

static int run_live(const struct command *command, int argc, char **argv)
{
	struct recorder *recorder = NULL;
	struct settings settings;
	struct error err;
	int status;

	if (settings_parse(command, argc, argv, &settings, &err) &&
	    terminal_check(&settings.screen, "use 'auxtop record', which needs no screen", &err)) {
		settings.live = true;
		recorder = recorder_start(&settings, &err);
	}
	status = recorder ? watch_recorder(recorder, &settings) : error_report(&err);
	settings_free(&settings);
	return status;
}

const struct command screen_commands[] = {
	{ .name = "",
	  .operands = "[-- CMD...]",
	  .summary = "Record, and watch the buffers on the live screen.",
	  .options = recording_options,
	  .run = run_live,
	  .max_operands = SIZE_MAX,
	  .runs_program = true },
	{ 0 },
};
