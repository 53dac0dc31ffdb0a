/* A leaky-bucket rate limit. While switches are very frequent, it keeps stacks off for longer. */
#include "capture/waits/stack_budget.h"

#include "base/numbers.h"

#define STORM_PAUSE_NS (3 * NS_PER_S)
#define CALM_NS (100 * NS_PER_MS)

enum {
	/* More CPUs than this share their rate of stacks, since one thread reads them all. */
	FULL_RATE_CPUS = 8,
};

void stack_budget_charge(struct stack_budget *budget, uint64_t count, uint64_t time_ns,
			 size_t cpu_count)
{
	uint64_t interval_ns =
		scale(STACK_INTERVAL_NS, max_u64(cpu_count, FULL_RATE_CPUS), FULL_RATE_CPUS);

	budget->busy_until_ns =
		min_u64(max_u64(budget->busy_until_ns, time_ns) + count * interval_ns,
			time_ns + 2 * STACK_BURST_NS);
}

/* Returns whether the switches have lately been few enough for each to have a stack. */
static bool has_calmed(struct stack_budget *budget, uint64_t switches, uint64_t now_ns)
{
	bool calm;

	if (switches == UNKNOWN || now_ns < budget->switches_ns + CALM_NS)
		return false;
	calm = switches - budget->switches < (now_ns - budget->switches_ns) / STACK_INTERVAL_NS;
	budget->switches = switches;
	budget->switches_ns = now_ns;
	return calm;
}

bool stack_budget_should_toggle(struct stack_budget *budget, uint64_t switches, uint64_t now_ns)
{
	if (budget->is_off) {
		if (max_u64(budget->busy_until_ns, budget->paused_until_ns) > now_ns &&
		    !(has_calmed(budget, switches, now_ns) &&
		      budget->busy_until_ns <= now_ns + STACK_BURST_NS / 2))
			return false;
		budget->on_ns = now_ns;
		return true;
	}
	if (budget->busy_until_ns <= now_ns + STACK_BURST_NS)
		return false;
	/* At this rate most waits have no stack anyway, so a few more would add little. */
	budget->paused_until_ns =
		now_ns < budget->on_ns + STACK_BURST_NS / 2 ? now_ns + STORM_PAUSE_NS : 0;
	budget->switches = switches;
	budget->switches_ns = now_ns;
	return true;
}
