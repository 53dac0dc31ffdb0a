#include "capture/triggers/recent_calls.h"

#include "base/memory.h"

void recent_calls_add(struct recent_calls *recent, struct normal_call call)
{
	recent->calls.item_size = sizeof(call);
	if (recent->calls.count == MAX_RECENT_CALLS)
		queue_pop(&recent->calls);
	queue_push(&recent->calls, &call);
}

void recent_calls_save(const struct recent_calls *recent, uint64_t offset_ns,
		       struct snapshot *snapshot)
{
	for (size_t i = 0; i < recent->calls.count; i++) {
		const struct normal_call *call = queue_at(&recent->calls, i);

		*ARRAY_ADD(snapshot->normal_calls, snapshot->normal_call_count) =
			(struct normal_call){ call->tid, call->from_ns + offset_ns,
					      call->to_ns + offset_ns };
	}
}

void recent_calls_free(struct recent_calls *recent)
{
	queue_free(&recent->calls);
}
