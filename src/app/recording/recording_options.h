/* The keys of the recording options that have no short form. */
#ifndef APP_RECORDING_RECORDING_OPTIONS_H
#define APP_RECORDING_RECORDING_OPTIONS_H

#include "app/cli/command.h"

enum {
	OPTION_PER_THREAD = OPTION_NO_LETTER,
	OPTION_AUX_SAMPLE,
	OPTION_FILTER,
	OPTION_CALL_GRAPH,
	OPTION_ALL_USER,
	OPTION_ALL_KERNEL,
	OPTION_NO_SWITCHES,
	OPTION_BUFFER,
	OPTION_MODE,
	OPTION_WHOLE,
	OPTION_FREEZE,
	OPTION_KEEP,
	OPTION_KEEP_COUNT,
	OPTION_MAX_FILES,
	OPTION_LEVEL,
	OPTION_DURATION,
	OPTION_TRIGGER,
	OPTION_WARM_UP,
	OPTION_COOL_DOWN,
	OPTION_MAX_FIRINGS,
	OPTION_TRIGGER_DELAY,
	OPTION_KEEP_WORST,
	OPTION_RETURN_PROBES,
	OPTION_PROBE,
	OPTION_ON_SNAPSHOT,
	OPTION_CONTROL,
	OPTION_DETACH,
	OPTION_FOLLOW_DAEMONS,
	OPTION_NO_FOLLOW_DAEMONS,
	OPTION_ASCII,
	OPTION_NO_COLOR,
	OPTION_NO_MOUSE,
	OPTION_REFRESH,
	OPTION_SWITCH_OUTPUT,
	OPTION_IGNORED,
	OPTION_UNTAKEN, /* the first free key, for commands that share some of these options */
};

/* The options of every command that has a screen. See settings_parse_screen_option(). */
/* clang-format off */
#define APPEARANCE_OPTIONS \
	{ "ascii", OPTION_ASCII, VALUE_NONE, NULL, "draw with ASCII only" }, \
	{ "no-color", OPTION_NO_COLOR, VALUE_NONE, NULL, "draw without colours" }, \
	{ "no-mouse", OPTION_NO_MOUSE, VALUE_NONE, NULL, "do not capture the mouse" }
/* clang-format on */

#endif
