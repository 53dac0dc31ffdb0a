/* The names and short descriptions of waits. */
#include "decode/events/wait.h"

#include "base/text.h"

const char *cause_kind_name(enum cause_kind kind)
{
	static const char *const names[CAUSE_KINDS] = { "running",  "fault",     "interrupt",
							"runqueue", "throttled", "lock",
							"disk",     "peer",      "sleep",
							"stopped",  "blocked",   "unknown" };

	return names[kind];
}

const char *waker_kind_name(enum waker_kind kind)
{
	static const char *const names[] = {
		NULL, "thread", "timer", "disk", "network", "interrupt"
	};

	return names[kind];
}

struct period wait_runnable_part(const struct wait *wait, struct period period)
{
	if (!wait || wait->site->kind == CAUSE_RUNQUEUE || wait->site->kind == CAUSE_THROTTLED)
		return (struct period){ period.to_ns, period.to_ns };
	period.from_ns = min_u64(max_u64(wait->woken_ns, period.from_ns), period.to_ns);
	return period;
}

struct wait_text wait_site_describe(const struct wait_site *site)
{
	struct wait_text line = { "off CPU" };
	const struct stack *own = site ? stack_own_frame(site->user) : NULL;

	if (!site || (site->kind == CAUSE_BLOCKED && !own && !site->syscall))
		return line;
	text_copy(line.text, sizeof(line.text), cause_kind_name(site->kind));
	if (site->syscall)
		text_append(line.text, sizeof(line.text), ": %s", site->syscall);
	if (own)
		text_append(line.text, sizeof(line.text), " in %s", function_label(own->function));
	return line;
}

struct wait_text waker_describe(const struct waker *waker)
{
	static const char *const devices[] = {
		[WAKER_UNKNOWN] = "",
		[WAKER_TIMER] = "a timer",
		[WAKER_DISK] = "a disk interrupt",
		[WAKER_NETWORK] = "a network interrupt",
		[WAKER_INTERRUPT] = "an interrupt",
	};
	struct wait_text line;

	if (waker->kind != WAKER_THREAD)
		text_copy(line.text, sizeof(line.text), devices[waker->kind]);
	else if (waker->name)
		text_format(line.text, sizeof(line.text), "%.200s (%d)", waker->name, waker->tid);
	else
		text_format(line.text, sizeof(line.text), "thread %d", waker->tid);
	return line;
}
