/*
 * The address filters of an Intel PT recording. With erratum SKL014, a direct branch that leaves a
 * filter's range gives a TIP.PGD without an address, so only the ranges tell where tracing stopped.
 *
 * libipt has a workaround that takes the ranges. It cannot be used with end_on_call or end_on_jump,
 * because pt_blk_proceed_skl014() then also stops at direct branches that stay within a range.
 */
#ifndef DECODE_FORMATS_INTEL_PT_FILTER_H
#define DECODE_FORMATS_INTEL_PT_FILTER_H

#include "decode/machine/machine_state.h"

enum {
	PT_MAX_FILTERS = 4 /* the architecture has no more */
};

struct pt_filter {
	bool stops;           /* tracing stops within the range, instead of being limited to it */
	uint64_t start, size; /* START is an offset in the file, or else an address in the kernel */
	const char *file;     /* or NULL */
};

/* Start with { 0 }. */
struct pt_filters {
	struct pt_filter all[PT_MAX_FILTERS];
	size_t count;
	char *text;
};

/*
 * TEXT is the filter string that the kernel was given: a list of "filter|stop START/SIZE[@FILE]".
 * It need not be terminated. If any part has another form, the result has no filters.
 */
void pt_filters_parse(struct pt_filters *filters, const char *text, size_t length);
void pt_filters_free(struct pt_filters *filters);

/* The filters' ranges in one process. A range whose file is not mapped is empty. */
struct pt_filter_ranges {
	struct pt_filter all[PT_MAX_FILTERS];
	size_t count;
};

/* SPACE may be NULL. */
struct pt_filter_ranges pt_filters_resolve(const struct pt_filters *filters,
					   const struct address_space *space, uint64_t time);

/* Whether a branch to ADDRESS disables tracing. */
bool pt_filter_excludes(const struct pt_filter_ranges *ranges, uint64_t address);

#endif
