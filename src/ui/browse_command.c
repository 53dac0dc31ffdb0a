#include "ui/browse_command.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "app/recording/recording_options.h"
#include "app/saved/downloads.h"
#include "base/file.h"
#include "store/input.h"
#include "ui/browser/browsing.h"

enum {
	OPTION_SYMFS = OPTION_UNTAKEN,
	OPTION_DEBUGINFOD,
	OPTION_BASELINE,
	OPTION_COUNTED_EVENT,
};

static const struct command_option options[] = {
	{ "symfs", OPTION_SYMFS, VALUE_NEEDED, "DIR",
	  "also look for binaries and sources under DIR" },
	{ "debuginfod", OPTION_DEBUGINFOD, VALUE_NONE, NULL, DEBUGINFOD_HELP },
	{ "baseline", OPTION_BASELINE, VALUE_NEEDED, "GOOD",
	  "start on a comparison with the file GOOD" },
	{ "event", OPTION_COUNTED_EVENT, VALUE_NEEDED, "NAME",
	  "count this event instead of the first" },
	APPEARANCE_OPTIONS,
	{ 0 },
};

struct browse_request {
	struct browse_options options;
	struct screen_settings screen;
	bool downloads;
};

static bool take_option(void *context, int key, const char *value, struct error *err)
{
	struct browse_request *request = context;
	struct stat status;

	if (key == OPTION_DEBUGINFOD)
		return request->downloads = downloads_start(err);
	if (key == OPTION_BASELINE)
		request->options.baseline = value;
	if (key == OPTION_COUNTED_EVENT)
		request->options.event = value;
	if (key != OPTION_SYMFS)
		return settings_parse_screen_option(&request->screen, key, value, err);
	request->options.symfs = value;
	return (stat(value, &status) == 0 && S_ISDIR(status.st_mode)) ||
	       fail_usage(err, "--symfs needs a folder, but %s is not one", value);
}

/* Rejects a path that is clearly not a recording before the screen is opened. */
static bool check_path(const char *path, struct error *err)
{
	struct input input;
	struct stat status;

	if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))) {
		error_set_usage(err, "the browser cannot read a pipe");
		return fail_remedy(err, "import it into a ring first: auxtop import - -o DIR");
	}
	if (!input_open(path, &input, err))
		return false;
	extent_release(&input.file);
	return true;
}

static bool browse(const struct browse_request *request, struct error *err)
{
	int stopping_fd = terminal_stop_signalfd();
	struct terminal *terminal;
	struct browsing *browsing;

	if (stopping_fd < 0)
		return fail_errno(err, errno, "cannot wait for signals");
	terminal = terminal_open(&request->screen, stopping_fd, err);
	if (terminal) {
		browsing = browsing_new(&request->options, &request->screen);
		screen_run(browsing->screen, terminal, stopping_fd);
		terminal_close(terminal);
		browsing_free(browsing);
		terminal_free(terminal);
	}
	file_close(&stopping_fd);
	return terminal;
}

/* Downloads come before the screen opens, so that they show progress and Ctrl-C ends them. */
static bool download_and_browse(const struct browse_request *request, struct error *err)
{
	if (request->downloads) {
		downloads_fetch_all(request->options.path, request->options.symfs);
		downloads_fetch_all(request->options.baseline, request->options.symfs);
		downloads_hide_progress();
	}
	return browse(request, err);
}

static int run_browse(const struct command *command, int argc, char **argv)
{
	struct browse_request request = { 0 };
	struct browse_options *options = &request.options;
	struct operands operands;
	struct error err;

	if (!command_parse(command, argc, argv, take_option, &request, &operands, &err))
		return error_report(&err);
	options->path = operands.count ? operands.words[0] : DEFAULT_RING;
	if (check_path(options->path, &err) &&
	    (!options->baseline || check_path(options->baseline, &err)) &&
	    terminal_check(&request.screen, "use 'auxtop report', which needs no screen", &err) &&
	    download_and_browse(&request, &err))
		return EXIT_DONE;
	return error_report(&err);
}

const struct command browse_commands[] = {
	{ .name = "browse",
	  .operands = "[PATH]",
	  .summary = "Browse a ring, a snapshot or a perf.data file.",
	  .options = options,
	  .run = run_browse,
	  .max_operands = 1 },
	{ 0 },
};
