/* What can be changed while a recording runs. */
#ifndef APP_CONTROL_TUNING_H
#define APP_CONTROL_TUNING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"

struct plan;
struct record_options;

/* In a request, a size of 0 means "as it is". */
struct tuning {
	uint64_t buffer_size;
	uint64_t snapshot_size; /* in a status, never above BUFFER_SIZE */
	uint64_t sample_size;   /* in a status, what sample mode uses or would use */
	uint64_t frequency;     /* sampled stacks only: samples a second; 0 if set by a period */
	bool has_mode;
	enum mode mode;
};

/* The range of each size. One whose MAX is 0 does not apply to this source. */
struct tuning_limits {
	struct size_range {
		uint64_t min;
		uint64_t max;
	} buffer, snapshot, sample, frequency;
	bool modes[3]; /* by enum mode */
};

/* Adds "buffer=8M", "snapshot=1M", "sample=4K", "rate=499" or "mode=full"; a usage error if not. */
bool tuning_parse(const char *word, struct tuning *tuning, struct error *err);

/* Changes OPTIONS, from which PLAN was made. Fails for a size that the source does not have. */
bool tuning_apply(const struct tuning *tuning, const struct plan *plan,
		  struct record_options *options, struct error *err);

struct tuning tuning_of_plan(const struct plan *plan);
struct tuning_limits tuning_limits_of_plan(const struct plan *plan);

/* "buffer 8M, snapshot 8M, snapshot mode". */
void tuning_describe(const struct plan *plan, char *out, size_t size);

#endif
