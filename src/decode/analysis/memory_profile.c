/* Totals SPE operations by latency, memory level and data address. */
#include "decode/analysis/memory_profile.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
	DATA_BITS = 16,
	DATA_WAYS = 8,
	DATA_SLOTS = (1 << DATA_BITS) + DATA_WAYS,
	MAX_LATENCY = 0xffff, /* the hardware's counters are no wider */
};

void operation_sums_add(struct operation_sums **place, const struct operation *operation)
{
	struct operation_sums *sums = *place ? *place : (*place = must_alloc(1, sizeof(*sums)));
	uint64_t latency = min_u64(operation->latency, MAX_LATENCY), page = latency / LATENCY_PAGE;

	sums->count++;
	sums->loads += operation->kind == OPERATION_LOAD;
	sums->stores += operation->kind == OPERATION_STORE;
	sums->branches += operation->kind == OPERATION_BRANCH;
	sums->l1_misses += !!(operation->events & OPERATION_L1_MISS);
	sums->llc_misses += !!(operation->events & OPERATION_LLC_MISS);
	sums->tlb_misses += !!(operation->events & OPERATION_TLB_MISS);
	sums->mispredictions += !!(operation->events & OPERATION_MISPREDICTED);
	if (operation->latency == UNKNOWN)
		return;
	while (page >= sums->page_count)
		(void)ARRAY_ADD(sums->pages, sums->page_count);
	if (!sums->pages[page])
		sums->pages[page] = must_alloc(LATENCY_PAGE, sizeof(uint64_t));
	sums->pages[page][latency % LATENCY_PAGE]++;
	sums->timed++;
	sums->latency += latency;
}

uint64_t operation_sums_percentile(const struct operation_sums *sums, unsigned percent)
{
	uint64_t rank = max_u64((sums->timed * percent + 99) / 100, 1), seen = 0;

	for (size_t page = 0; page < sums->page_count; page++)
		for (size_t i = 0; sums->pages[page] && i < LATENCY_PAGE; i++)
			if ((seen += sums->pages[page][i]) >= rank)
				return page * LATENCY_PAGE + i;
	return UNKNOWN;
}

void operation_sums_free(struct operation_sums *sums)
{
	if (!sums)
		return;
	for (size_t i = 0; i < sums->page_count; i++)
		free(sums->pages[i]);
	free(sums->pages);
	free(sums);
}

/* The table is set-associative. A new address evicts the least frequent entry of its set. */
static struct data_profile *data_of(struct memory_profile *profile, uint64_t address, int32_t pid)
{
	uint64_t hash = (address ^ (uint64_t)pid << 44) * UINT64_C(0x9e3779b97f4a7c15);
	struct data_profile *first = &profile->data[hash >> (64 - DATA_BITS)], *rarest = first;

	for (struct data_profile *data = first; data < first + DATA_WAYS && rarest->count; data++) {
		if (data->count && data->address == address && data->pid == pid)
			return data;
		if (data->count < rarest->count)
			rarest = data;
	}
	profile->exact &= !rarest->count;
	*rarest = (struct data_profile){ .address = address, .pid = pid };
	return rarest;
}

void memory_profile_add(struct memory_profile **place, const struct traced_event *event)
{
	const struct operation *operation = event->operation;
	uint64_t latency = operation->latency > MAX_LATENCY ? 0 : operation->latency;
	struct memory_profile *profile = *place;
	struct data_profile *data;

	if (!profile) {
		profile = *place = must_alloc(1, sizeof(*profile));
		profile->data = must_alloc(DATA_SLOTS, sizeof(*profile->data));
		profile->exact = true;
	}
	operation_sums_add(&profile->all, operation);
	if (operation->kind == OPERATION_LOAD || operation->kind == OPERATION_STORE)
		operation_sums_add(&profile->levels[operation->level], operation);
	if (operation->data_address == UNKNOWN)
		return;
	data = data_of(profile, operation->data_address, event->thread->pid);
	data->count++;
	data->latency += latency;
	data->l1_misses += !!(operation->events & OPERATION_L1_MISS);
	if (latency >= data->worst_latency) {
		data->worst_latency = (uint32_t)latency;
		data->function = event->function;
	}
}

static int compare_data(const void *left, const void *right)
{
	const struct data_profile *a = left, *b = right;

	if (a->count != b->count)
		return compare_u64(b->count, a->count);
	return a->latency != b->latency ? compare_u64(b->latency, a->latency)
					: compare_u64(a->address, b->address);
}

void memory_profile_finish(struct memory_profile *profile)
{
	if (!profile)
		return;
	for (size_t i = 0; i < DATA_SLOTS; i++)
		if (profile->data[i].count)
			profile->data[profile->data_count++] = profile->data[i];
	qsort(profile->data, profile->data_count, sizeof(*profile->data), compare_data);
}

void memory_profile_free(struct memory_profile *profile)
{
	if (!profile)
		return;
	operation_sums_free(profile->all);
	for (size_t i = 0; i < MEMORY_LEVELS; i++)
		operation_sums_free(profile->levels[i]);
	free(profile->data);
	free(profile);
}
