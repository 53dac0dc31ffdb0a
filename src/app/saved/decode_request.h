/* The options and the setup that all decoding commands share. */
#ifndef APP_SAVED_DECODE_REQUEST_H
#define APP_SAVED_DECODE_REQUEST_H

#include "app/saved/downloads.h"
#include "app/saved/selection.h"
#include "decode/explain/explanation.h"

enum {
	OPTION_CPU = OPTION_AFTER_SELECTION,
	OPTION_PID,
	OPTION_TID,
	OPTION_TIME,
	OPTION_SYMFS,
	OPTION_DEBUGINFOD,
	OPTION_EVENT,
	OPTION_INLINE,
	OPTION_UNIT,
	OPTION_WHOLE_STACKS,
	OPTION_STALL,
	OPTION_AFTER_DECODING, /* a command's own keys start here */
};

/* Rows for a command's table of options. */
/* clang-format off */
#define FILTER_OPTIONS \
	{ "cpu", OPTION_CPU, VALUE_NEEDED, "N", "only this CPU" }, \
	{ "pid", OPTION_PID, VALUE_NEEDED, "N", "only this process" }, \
	{ "tid", OPTION_TID, VALUE_NEEDED, "N", "only this thread" }, \
	{ "time", OPTION_TIME, VALUE_NEEDED, "FROM,TO", \
	  "only this range: -5ms,+1ms around the trigger, or perf timestamps" }, \
	{ "symfs", OPTION_SYMFS, VALUE_NEEDED, "DIR", "also look for binaries under DIR" }

#define MEANING_OPTIONS \
	{ "debuginfod", OPTION_DEBUGINFOD, VALUE_NONE, NULL, DEBUGINFOD_HELP }, \
	{ "event", OPTION_EVENT, VALUE_NEEDED, "NAME", "count this event instead of the first" }, \
	{ "inline", OPTION_INLINE, VALUE_NONE, NULL, "show inlined functions in samples" }, \
	{ "unit", OPTION_UNIT, VALUE_NEEDED, "UNIT", \
	  "count (the default), time or wall" }, \
	{ "whole-stacks", OPTION_WHOLE_STACKS, VALUE_NONE, NULL, \
	  "with --time, follow calls from the start of the trace" }

#define STALL_OPTION \
	{ "stall", OPTION_STALL, VALUE_NONE, NULL, "only the stalled thread, during its stall" }
/* clang-format on */

/* One end of --time. */
struct moment {
	uint64_t ns;
	int sign; /* -1 or 1 is relative to the trigger; 0 is a time in perf's clock */
};

struct decode_request {
	struct selection selection;
	struct trace_filter filter; /* its times are not used; see FROM and TO */
	struct moment from, to;
	const char *symfs;
	const char *event;
	bool inlined;
	bool whole_stacks;
	bool by_time;
	bool wall_clock; /* it implies BY_TIME */
	bool stall_only;
	uint64_t given; /* a bit for each option on the command line */
};

#define DECODE_REQUEST ((struct decode_request){ .filter = EVERYTHING, .to.ns = UNKNOWN })

/* Parses one of the options above, or a selection option. Fails with a usage error. */
bool decode_request_parse(struct decode_request *request, int key, const char *value,
			  struct error *err);

/* Notes that the option KEY of OPTIONS was given, and warns if that discards an earlier value. */
void decode_request_mark(struct decode_request *request, const struct command_option *options,
			 int key);
bool decode_request_has(const struct decode_request *request, int key);

struct decode_run {
	struct progress progress;
	uint64_t shown_ns; /* when progress was last shown, or the work began */
	bool shown;
	bool quiet; /* set it beforehand to keep progress and notes off stderr */
	struct snapshot *loaded;
	struct decoding *decoding;
	struct walk_options options;
	struct explanation *explanation; /* NULL until decode_run_explain() */
};

/*
 * Both open RUN for decoding, and show progress if stderr is a terminal. They fail if the input
 * cannot be loaded or decoded, the time range is invalid, or the filter names a CPU that was not
 * traced, or --stall finds no stall. Initialize RUN with { 0 }, and call decode_run_end() even on
 * failure.
 */
bool decode_run_open(struct decode_run *run, const struct decode_request *request,
		     const struct snapshot *snapshot, struct error *err);
bool decode_run_load(struct decode_run *run, const struct decode_request *request,
		     const struct operands *paths, struct error *err);

/*
 * Finds the stalls within the run's filter. BRIEF is as in struct explain_request. Fails as
 * explanation_build() does.
 */
bool decode_run_explain(struct decode_run *run, bool brief, struct error *err);

/* Returns the flags for profile_build() that the request asks for. */
unsigned decode_request_profile_flags(const struct decode_request *request);

/* Clears the progress line, and prints the notes of RESULT unless it is NULL. */
void decode_run_print_notes(struct decode_run *run, const struct walk_result *result);

void decode_run_end(struct decode_run *run);

/* Sets the error for --unit time or wall on trace without timing. Returns false. */
bool fail_time_unit(struct error *err);

#endif
