/* Sorts and frees a profile. profile_build.c builds it. */
#include "decode/analysis/profile.h"

#include <stdlib.h>
#include <string.h>

static int compare_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) : !a - !b;
}

static int compare_weights(struct weight a, struct weight b, const bool *by_time)
{
	return compare_u64(weight_in(b, *by_time), weight_in(a, *by_time));
}

static int compare_functions(const void *left, const void *right, void *by_time)
{
	const struct function_profile *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_weights(a->self, b->self, by_time);

	if (!order)
		order = compare_weights(a->total, b->total, by_time);
	if (!order)
		order = compare_u64(b->values, a->values);
	if (!order)
		order = compare_text(a->function->name, b->function->name);
	if (!order)
		order = compare_text(a->function->label, b->function->label);
	return order ? order : compare_text(a->function->image->path, b->function->image->path);
}

static int compare_threads(const void *left, const void *right, void *by_time)
{
	const struct thread_profile *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_weights(a->root->total, b->root->total, by_time);

	return order ? order : compare_u64((uint32_t)a->thread.tid, (uint32_t)b->thread.tid);
}

static int compare_sites(const void *left, const void *right, void *by_time)
{
	const struct site_profile *a = *(void *const *)left, *b = *(void *const *)right;
	int order = compare_weights(a->weight, b->weight, by_time);

	return order ? order : compare_u64(a->address, b->address);
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait_profile *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_u64(b->ns, a->ns);
}

void profile_sort(struct profile *profile, bool by_time)
{
	if (profile->wait_count)
		qsort(profile->waits, profile->wait_count, sizeof(void *), compare_waits);
	if (profile->function_count)
		qsort_r(profile->functions, profile->function_count, sizeof(void *),
			compare_functions, &by_time);
	if (profile->thread_count)
		qsort_r(profile->threads, profile->thread_count, sizeof(void *), compare_threads,
			&by_time);
	if (profile->site_count)
		qsort_r(profile->sites, profile->site_count, sizeof(void *), compare_sites,
			&by_time);
}

const char *profile_weight_unit(const struct profile *profile)
{
	if (profile->wall_clock)
		return "ns";
	if (profile->decoding->content == CONTENT_FLOW)
		return profile->decoding->unit;
	return event_is_clock(&profile->decoding->event->attr.attr) ? "ns" : "events";
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < profile->function_count; i++) {
		operation_sums_free(profile->functions[i]->operations);
		free(profile->functions[i]);
	}
	for (size_t i = 0; i < profile->site_count; i++) {
		operation_sums_free(profile->sites[i]->operations);
		free(profile->sites[i]);
	}
	for (size_t i = 0; i < profile->thread_count; i++) {
		map_free(&profile->threads[i]->pending_lost, free);
		free(profile->threads[i]);
	}
	for (size_t i = 0; i < profile->wait_count; i++)
		free(profile->waits[i]);
	free(profile->waits);
	memory_profile_free(profile->memory);
	walk_result_free(&profile->result);
	free(profile->functions);
	free(profile->threads);
	free(profile->sites);
	node_pool_free(&profile->nodes);
	free(profile);
}
