/*
 * The steps from a file to what the browser shows. Each step is a job whose parent is the previous
 * step. A failure is reported in the job's ERR.
 */
#ifndef APP_SAVED_ANALYSIS_H
#define APP_SAVED_ANALYSIS_H

#include <limits.h>

#include "app/saved/job.h"
#include "decode/analysis/annotation.h"
#include "decode/analysis/call_tree.h"
#include "decode/analysis/timeline.h"
#include "decode/explain/explanation.h"
#include "decode/pipeline/packet_window.h"
#include "store/load.h"

struct analysis_request {
	char path[PATH_MAX];  /* a ring, a snapshot or a perf.data */
	char symfs[PATH_MAX]; /* or empty */
	char event[256];      /* the event to count, or empty for the first */
	struct id_range ids;  /* of a ring */
	bool look_back;       /* with the earlier snapshots that were still in the buffers */
	/* Approximate; a small input is verified first, and its damaged parts are skipped. */
	uint64_t file_bytes;
};

/* Returns a request for all of PATH, with FILE_BYTES 0. SYMFS and EVENT may be NULL. */
struct analysis_request analysis_request_for(const char *path, const char *symfs,
					     const char *event);

struct loaded {
	struct snapshot *snapshot;
	struct id_range ids; /* including the look-back */
	char *symfs;         /* or NULL */
	char *event;         /* or NULL */
	char **warnings;
	size_t warning_count;
};

struct profile_request {
	struct trace_filter filter;
	bool wall_clock; /* see PROFILE_WALL_CLOCK */
};

struct sums {
	struct profile *profile;
	struct call_tree tree;
};

/* Loads the snapshots. The result is a struct loaded. */
struct job *analysis_load(const struct analysis_request *request);

/* Prepares for decoding. The result is a struct decoding. */
struct job *analysis_open(struct job *loading);

/* The result is a struct sums. */
struct job *analysis_profile(struct job *opening, const struct profile_request *request);

/* The result is a struct timeline. */
struct job *analysis_timeline(struct job *opening, const struct timeline_request *request);

/* The result is a struct explanation. BRIEF is as in struct explain_request. */
struct job *analysis_explain(struct job *opening, bool brief);

/*
 * Loads a snapshot only to explain the stall that fired its trigger. The result is a string that
 * names the first cause, and is empty if there is no stall.
 */
struct job *analysis_find_cause(const struct analysis_request *request);

/* The result is a struct annotation. */
struct job *analysis_annotate(struct job *summing, const struct function *function);

/* The result is a struct packet_window. */
struct job *analysis_packets(struct job *opening, const struct packet_request *request);

#define ANALYSIS_EXPORT_ENDINGS ".data (perf), .json (Perfetto), .folded or .csv"

/* Fails unless the extension of PATH selects an export format. */
bool analysis_check_export(const char *path, struct error *err);

/* The result is a string that says what was written. PATH must pass analysis_check_export(). */
struct job *analysis_export(const struct analysis_request *request, const char *path);

/*
 * Writes the comparison of two profiles as `report --compare --json` does. They are not used after
 * the call. The result is a string that says what was written.
 */
struct job *analysis_export_comparison(struct profile *before, struct profile *after, bool by_time,
				       const char *path);

#endif
