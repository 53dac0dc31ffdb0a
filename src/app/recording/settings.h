/* The command line of a recording, with or without a screen. */
#ifndef APP_RECORDING_SETTINGS_H
#define APP_RECORDING_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "app/cli/command.h"
#include "base/error.h"
#include "capture/plan/record_options.h"
#include "capture/triggers/trigger.h"

struct screen_settings {
	bool ascii;
	bool no_color;
	bool no_mouse;
	uint64_t refresh_ns;
};

struct settings {
	struct record_options options;
	char **command; /* CMD and its arguments, or NULL */
	const char *ring;
	uint64_t keep_bytes;
	uint64_t keep_count; /* 0: no limit */
	bool keep_worst;
	int level;
	const char **triggers;
	size_t trigger_count;
	bool has_function_triggers;
	struct trigger_policy policy;
	const char *on_snapshot;
	const char *control;
	uint64_t start_delay_ns; /* -D; with options.start_paused, 0 means until resumed */
	bool detach;
	bool follow_daemons;
	bool no_follow_daemons;
	bool whole;
	bool snapshot_on_exit;
	uint64_t duration_ns; /* 0: no limit */
	int verbosity;        /* -1 with -q, 1 with -v */
	/*
	 * Set by the live screen. CMD's output goes to the log, and the recording outlives its
	 * target.
	 */
	bool live;
	struct screen_settings screen;
};

extern const struct command_option recording_options[];

/* The options of a screen that does not record. The context is a struct screen_settings. */
extern const struct command_option screen_options[];
bool settings_parse_screen_option(void *context, int key, const char *value, struct error *err);

/* Fails with a usage error. SETTINGS points into ARGV. Call settings_free() even on failure. */
bool settings_parse(const struct command *command, int argc, char **argv, struct settings *settings,
		    struct error *err);
void settings_free(struct settings *settings);

#endif
