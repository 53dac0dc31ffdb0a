/* Parses Intel PT address filters, and resolves them to addresses in a process. */
#include "decode/formats/intel_pt_filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define SEPARATORS " ,\n"

static bool parse_filter(struct pt_filter *filter, const char *action, const char *range)
{
	char *rest;

	if (!range || (strcmp(action, "filter") != 0 && strcmp(action, "stop") != 0))
		return false;
	filter->stops = strcmp(action, "stop") == 0;
	filter->start = strtoull(range, &rest, 0);
	if (*rest != '/')
		return false;
	filter->size = strtoull(rest + 1, &rest, 0);
	filter->file = *rest == '@' ? rest + 1 : NULL;
	return filter->size && (filter->file || !*rest);
}

void pt_filters_parse(struct pt_filters *filters, const char *text, size_t length)
{
	char *rest;

	filters->text = must_alloc(length + 1, 1);
	memcpy(filters->text, text, length);
	for (char *action = strtok_r(filters->text, SEPARATORS, &rest); action;
	     action = strtok_r(NULL, SEPARATORS, &rest)) {
		if (filters->count == PT_MAX_FILTERS ||
		    !parse_filter(&filters->all[filters->count++], action,
				  strtok_r(NULL, SEPARATORS, &rest))) {
			filters->count = 0;
			return;
		}
	}
}

void pt_filters_free(struct pt_filters *filters)
{
	free(filters->text);
	*filters = (struct pt_filters){ 0 };
}

struct resolved_filter {
	const struct pt_filter *filter;
	uint64_t start, size;
};

/* As in perf_addr_filter_vma_adjust(), the newest mapping of any part of the range counts. */
static void resolve_in_region(void *context, const struct region *region)
{
	struct resolved_filter *resolved = context;
	const struct pt_filter *filter = resolved->filter;
	uint64_t first = max_u64(filter->start, region->offset);
	uint64_t end = min_u64(filter->start + filter->size,
			       region->offset + (region->end - region->start));

	if (first >= end || strcmp(region->image->path, filter->file) != 0)
		return;
	resolved->start = region->start + (first - region->offset);
	resolved->size = end - first;
}

struct pt_filter_ranges pt_filters_resolve(const struct pt_filters *filters,
					   const struct address_space *space, uint64_t time)
{
	struct pt_filter_ranges ranges = { .count = filters->count };

	for (size_t i = 0; i < filters->count; i++) {
		const struct pt_filter *filter = &filters->all[i];
		struct resolved_filter range = { filter, filter->start,
						 filter->file ? 0 : filter->size };
		struct validity ignored = ALWAYS;

		if (filter->file && space)
			machine_visit_regions(space, time, &ignored, resolve_in_region, &range);
		ranges.all[i] = (struct pt_filter){ filter->stops, range.start, range.size, NULL };
	}
	return ranges;
}

bool pt_filter_excludes(const struct pt_filter_ranges *ranges, uint64_t address)
{
	bool limited = false, included = false;

	for (const struct pt_filter *range = ranges->all; range < ranges->all + ranges->count;
	     range++) {
		bool inside = address - range->start < range->size;

		if (range->stops && inside)
			return true;
		limited |= !range->stops;
		included |= inside;
	}
	return limited && !included;
}
