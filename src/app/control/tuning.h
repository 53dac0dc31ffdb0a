/* The settings that can be changed while a recording runs. */
#ifndef APP_CONTROL_TUNING_H
#define APP_CONTROL_TUNING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"

struct plan;
struct record_options;

/* In a request, a value of 0 leaves the setting unchanged. */
struct tuning {
	uint64_t buffer_size;
	uint64_t snapshot_size; /* in a status, never above BUFFER_SIZE */
	uint64_t sample_size;   /* in a status, what sample mode uses or would use */
	uint64_t frequency;     /* for sampled stacks, samples per second; 0 if a period is set */
	bool has_mode;
	enum mode mode;
};

/* The allowed range of each setting. If MAX is 0, the setting does not apply to this source. */
struct tuning_limits {
	struct size_range {
		uint64_t min;
		uint64_t max;
	} buffer, snapshot, sample, frequency;
	bool modes[3]; /* indexed by enum mode */
};

/*
 * Adds one setting to TUNING: "buffer=8M", "snapshot=1M", "sample=4K", "rate=499" or "mode=full".
 * Fails with a usage error for anything else.
 */
bool tuning_parse(const char *word, struct tuning *tuning, struct error *err);

/* Applies TUNING to OPTIONS, from which PLAN was made. Fails if the source lacks a setting. */
bool tuning_apply(const struct tuning *tuning, const struct plan *plan,
		  struct record_options *options, struct error *err);

struct tuning tuning_of_plan(const struct plan *plan);
struct tuning_limits tuning_limits_of_plan(const struct plan *plan);

/* Formats the settings, for example as "buffer 8M, snapshot 8M, snapshot mode". */
void tuning_describe(const struct plan *plan, char *out, size_t size);

/* Returns whether CHANGE, which led to PLAN, leaves less than a second of samples, and says so. */
bool tuning_warn(const struct tuning *change, const struct plan *plan, char *out, size_t size);

#endif
