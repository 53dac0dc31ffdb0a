#include "capture/triggers/firing.h"

#include "base/clock.h"
#include "base/numbers.h"

#define RETRY_NS (10 * NS_PER_MS)

enum {
	MAX_DELAYED = 16
};

struct firing firing_now(void)
{
	return (struct firing){ .time_ns = clock_monotonic_ns(), .call_ns = UNKNOWN, .tid = -1 };
}

bool firing_wants_whole(const struct firing *firing)
{
	return firing->kind != TRIGGER_EVERY && firing->kind != TRIGGER_FILL &&
	       firing->kind != TRIGGER_EXIT;
}

bool firing_is_last(const struct firing *firing)
{
	return firing->kind == TRIGGER_CRASH || firing->kind == TRIGGER_EXIT;
}

void gate_open(struct gate *gate, uint64_t now_ns)
{
	gate->opened_ns = now_ns;
	gate->delayed = QUEUE_OF(struct firing);
}

void gate_free(struct gate *gate)
{
	queue_free(&gate->delayed);
}

bool gate_is_spent(const struct gate *gate)
{
	return gate->policy.max && gate->count >= gate->policy.max;
}

static bool is_allowed(const struct gate *gate, uint64_t time_ns)
{
	const struct trigger_policy *policy = &gate->policy;

	return sub_sat(time_ns, gate->opened_ns) >= policy->warm_up_ns &&
	       (!gate->count || sub_sat(time_ns, gate->last_ns) >= policy->cool_down_ns) &&
	       !gate_is_spent(gate);
}

bool gate_submit(struct gate *gate, const struct firing *firing)
{
	if (firing_is_last(firing))
		return gate->fire(gate->context, firing);
	if (!is_allowed(gate, firing->time_ns))
		return false;
	if (gate->policy.delay_ns && firing_wants_whole(firing)) {
		if (gate->delayed.count == MAX_DELAYED)
			return false;
		queue_push(&gate->delayed, firing);
	} else if (!gate->fire(gate->context, firing)) {
		return false;
	}
	gate->count++;
	gate->last_ns = firing->time_ns;
	return true;
}

uint64_t gate_release(struct gate *gate, uint64_t now_ns)
{
	for (const struct firing *firing; (firing = queue_oldest(&gate->delayed));
	     queue_pop(&gate->delayed)) {
		if (now_ns - firing->time_ns < gate->policy.delay_ns)
			return firing->time_ns + gate->policy.delay_ns;
		if (!gate->fire(gate->context, firing))
			return now_ns + RETRY_NS;
	}
	return UNKNOWN;
}
