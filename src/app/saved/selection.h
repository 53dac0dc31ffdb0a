/* The options that select snapshots from a PATH, and the loading of those snapshots. */
#ifndef APP_SAVED_SELECTION_H
#define APP_SAVED_SELECTION_H

#include <stdbool.h>
#include <stddef.h>

#include "app/cli/command.h"
#include "base/error.h"
#include "store/load.h"

enum {
	OPTION_RECORDING = OPTION_NO_LETTER,
	OPTION_ID,
	OPTION_AFTER_SELECTION, /* a command's own keys start here */
};

/* Rows for a command's table of options. */
#define SELECTION_OPTIONS                                                                          \
	{ "recording", OPTION_RECORDING, VALUE_NEEDED, "ID", "only this recording of a ring" },    \
	{                                                                                          \
		"id", OPTION_ID, VALUE_NEEDED, "LIST", "only these snapshots: 17, or 3,12-17"      \
	}

/* Initialize it with { 0 }. */
struct selection {
	const char *recording;
	struct id_range *ids;
	size_t id_count;
};

/* Parses --recording or --id. Fails with a usage error. */
bool selection_parse(struct selection *selection, int key, const char *value, struct error *err);

/* Returns the options with which selection_load() loads. They point into SELECTION. */
struct load_options selection_options(const struct selection *selection);

/*
 * Loads PATHS, skipping damaged parts, and prints warnings to stderr. Returns NULL, with ERR set,
 * on failure.
 */
struct snapshot *selection_load(const struct selection *selection, const struct operands *paths,
				struct error *err);

void selection_free(struct selection *selection);

/* Prints "auxtop: TEXT" to stderr, as plain text. */
void print_warning(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
