/*
 * The steps from a file to what the browser shows, each a chore whose parent is the step before.
 * Each call names the type of its chore's result.
 */
#ifndef APP_SAVED_ANALYSIS_H
#define APP_SAVED_ANALYSIS_H

#include <limits.h>

#include "app/saved/job.h"
#include "decode/analysis/annotation.h"
#include "decode/analysis/call_tree.h"
#include "decode/analysis/timeline.h"
#include "decode/pipeline/packet_window.h"
#include "store/load.h"

struct analysis_request {
	char path[PATH_MAX];  /* a ring, a snapshot or a perf.data */
	char symfs[PATH_MAX]; /* or empty */
	struct id_range ids;  /* of a ring */
	bool look_back;       /* with the earlier snapshots that were still in the buffers */
	uint64_t file_bytes;  /* roughly: what is small is checked first, and its damage left out */
};

struct loaded {
	struct snapshot *snapshot;
	struct id_range ids; /* with the look-back */
	char *symfs;         /* or NULL */
	char **warnings;
	size_t warning_count;
};

struct sums {
	struct profile *profile;
	struct call_tree tree;
};

/* struct loaded */
struct job *analysis_load(const struct analysis_request *request);

/* struct decoding */
struct job *analysis_open(struct job *loading);

/* struct sums, of the thread TID, or of all if that is -1 */
struct job *analysis_profile(struct job *opening, int32_t tid);

/* struct timeline */
struct job *analysis_timeline(struct job *opening, struct period period);

/* struct annotation */
struct job *analysis_annotate(struct job *summing, const struct function *function);

/* struct packet_window */
struct job *analysis_packets(struct job *opening, const struct packet_request *request);

#define ANALYSIS_EXPORT_ENDINGS ".data (perf), .json (Perfetto), .folded or .csv"

/* Fails unless the ending of PATH names a format. */
bool analysis_check_export(const char *path, struct error *err);

/* Text that says what was written. PATH must have passed that check. */
struct job *analysis_export(const struct analysis_request *request, const char *path);

#endif
