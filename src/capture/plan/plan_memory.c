#include "capture/plan/plan_memory.h"

#include "capture/system/kernel.h"

#define USUAL_RECORDS (512 * KIB)
#define MIN_RECORDS (16 * KIB)
#define USUAL_FILE (16 * MIB)

enum {
	/* Sizes that do not depend on the buffers are cut to this part of a small limit. */
	FIXED_PART = 32
};

uint64_t plan_records_size(const struct plan *plan, uint64_t buffer, bool scarce)
{
	uint64_t min = max_u64(MIN_RECORDS, kernel_page_size()), size = USUAL_RECORDS;

	if (!plan->source && plan->mode == MODE_FULL)
		return buffer;
	if (plan->data_size)
		return plan->data_size;
	if (plan->mode == MODE_SAMPLE) {
		min = max_u64(min, power_of_two_above(2 * plan->largest_sample));
		size = 4 * USUAL_RECORDS;
	}
	if (plan->locking_limited || plan->compact)
		size = min_u64(size, plan->mode == MODE_SAMPLE ? buffer : buffer / 4);
	return max_u64(scarce ? size / 4 : size, min);
}

/*
 * The sideband needs more room if it holds the samples of other events as well as context switches.
 */
uint64_t plan_sideband_size(const struct plan *plan, uint64_t buffer)
{
	if (plan->source && plan->mode != MODE_SAMPLE && plan->list.count > plan->trace_count + 1)
		return max_u64(buffer, plan->compact ? 2 * plan->largest_sample : DEFAULT_BUFFER);
	/*
	 * Sampled stacks have their context switches in the buffer, which leaves only LOST records.
	 */
	if (!plan->source)
		return min_u64(max_u64(buffer / 16, MIN_RECORDS), 256 * KIB);
	return min_u64(max_u64(buffer / 4, plan->compact ? MIN_RECORDS : 256 * KIB), 16 * MIB);
}

/* A small AUX area is large enough to sample from, but its size would hold too few samples. */
uint64_t plan_history_size(const struct plan *plan, uint64_t buffer)
{
	return max_u64(buffer, plan->compact ? plan_records_size(plan, buffer, false) : MIB);
}

uint64_t plan_snapshot_limit(const struct plan *plan)
{
	return plan->snapshot_size && plan->mode != MODE_FULL ? plan->snapshot_size : UINT64_MAX;
}

uint64_t plan_file_size(const struct plan *plan)
{
	return min_u64(USUAL_FILE, plan->memory.bytes / FIXED_PART);
}

static bool drains_samples(const struct plan *plan)
{
	return plan->source ? plan->mode == MODE_SAMPLE : plan->mode == MODE_FULL;
}

/* Returns the memory that the kernel allocates for one buffer, with two control pages. */
static uint64_t kernel_memory(const struct plan *plan, uint64_t buffer)
{
	uint64_t area = plan_keeps_half(plan) ? 2 * buffer : buffer;

	/* In full mode, the buffer of sampled stacks is the data area. */
	if (!plan->source && plan->mode == MODE_FULL)
		area = 0;
	/* An ETR traces into memory of its own, as large as the AUX area (alloc_etr_buf()). */
	if (plan->sink.copies)
		area += max_u64(area, MIB);
	return area + plan_records_size(plan, buffer, false) + 2 * kernel_page_size();
}

static uint64_t min_queue(const struct plan *plan)
{
	return min_u64(QUEUE_HEADROOM, plan->memory.bytes / FIXED_PART + 1);
}

uint64_t plan_memory_needed(const struct plan *plan, uint64_t buffer, uint64_t count)
{
	uint64_t samples = drains_samples(plan) ? plan_history_size(plan, buffer) : 0;
	uint64_t sideband = plan_sideband_size(plan, buffer);
	/* session_drain copies all data areas and sorts an index of their records. */
	uint64_t drained = 2 * plan_records_size(plan, buffer, false);
	/* A history grows to 3/2 of its capacity before it is compacted. */
	uint64_t histories = (samples + sideband) / 2 * 3;
	/* The prefaulted copy buffers become the next snapshot, so they are not counted again. */
	uint64_t snapshot = count * ((samples ? samples : buffer) + sideband) +
			    (plan->mode == MODE_FULL ? 2 * plan_file_size(plan) : 0);

	return count * (kernel_memory(plan, buffer) + drained + histories) + 2 * snapshot +
	       min_queue(plan) + wait_plan_memory(&plan->waits);
}

uint64_t plan_queue_limit(const struct plan *plan, uint64_t buffer, uint64_t count)
{
	return min_queue(plan) +
	       sub_sat(plan->memory.bytes, plan_memory_needed(plan, buffer, count));
}
