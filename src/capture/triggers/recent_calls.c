#include "capture/triggers/recent_calls.h"

#include "base/memory.h"

struct recent_call {
	struct normal_call call;
	uint64_t callee;
};

void recent_calls_add(struct recent_calls *recent, struct normal_call call, uint64_t callee)
{
	recent->calls.item_size = sizeof(struct recent_call);
	if (recent->calls.count == MAX_RECENT_CALLS)
		queue_pop(&recent->calls);
	queue_push(&recent->calls, &(struct recent_call){ call, callee });
}

void recent_calls_save(const struct recent_calls *recent, uint64_t callee, uint64_t offset_ns,
		       struct snapshot *snapshot)
{
	for (size_t i = 0; i < recent->calls.count; i++) {
		const struct recent_call *item = queue_at(&recent->calls, i);
		const struct normal_call *call = &item->call;

		if (item->callee != callee)
			continue;
		*ARRAY_ADD(snapshot->normal_calls, snapshot->normal_call_count) =
			(struct normal_call){ call->tid, call->from_ns + offset_ns,
					      call->to_ns + offset_ns };
	}
}

void recent_calls_free(struct recent_calls *recent)
{
	queue_free(&recent->calls);
}
