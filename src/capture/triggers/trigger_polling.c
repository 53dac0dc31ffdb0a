/*
 * The part of the triggers that runs on the capture thread: new processes and mappings, and fill:.
 */
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/thread.h"
#include "capture/triggers/trigger_set.h"

/*
 * Calls in newly mapped code are missed until capture sees the mapping, so it polls often while a
 * trigger is waiting for its function. Breakpoints must also be placed again after each exec.
 */
#define WAITING_POLL_NS (2 * NS_PER_MS)
#define BREAKPOINT_POLL_NS (10 * NS_PER_MS)
#define ARMED_POLL_NS (100 * NS_PER_MS)

enum {
	MAX_MAPPINGS = 4096
};

static void on_process(void *context, int32_t pid)
{
	members_add(&((struct triggers *)context)->members, pid);
}

static void on_mapping(void *context, const struct mapping_record *mapping)
{
	struct triggers *triggers = context;
	struct mapping_record copy = *mapping;
	bool wanted = false;

	pthread_mutex_lock(&triggers->lock);
	for (uint32_t i = 0; i < triggers->count; i++)
		wanted |= trigger_is_on_function(&triggers->list[i]->spec);
	if (wanted && mapping->inode && triggers->mappings.count < MAX_MAPPINGS) {
		copy.path = must_strdup(mapping->path);
		queue_push(&triggers->mappings, &copy);
		wakeup_fd_signal(triggers->wakeup_fd);
	}
	pthread_mutex_unlock(&triggers->lock);
}

struct task_watcher triggers_watcher(struct triggers *triggers)
{
	return (struct task_watcher){ on_process, on_mapping, triggers };
}

/* PERCENT is the fill of the fullest buffer. */
static void fire_fill(struct triggers *triggers, uint64_t percent)
{
	struct firing firing = firing_now();

	text_format(firing.detail, sizeof(firing.detail), "a buffer was %" PRIu64 "%% full",
		    percent);
	pthread_mutex_lock(&triggers->lock);
	for (uint32_t i = 0; i < triggers->count; i++) {
		struct trigger *trigger = triggers->list[i];

		if (trigger->spec.kind != TRIGGER_FILL || percent < trigger->spec.amount)
			continue;
		/* The buffer stays full while the firing is suppressed. Count that only once. */
		trigger->status.hits += !trigger->is_suppressed;
		trigger->status.suppressed -= trigger->is_suppressed;
		trigger->is_suppressed = !triggers_fire(triggers, trigger, &firing);
		break;
	}
	pthread_mutex_unlock(&triggers->lock);
}

static uint64_t mapping_poll_ns(const struct trigger_status *status)
{
	if (status->state == TRIGGER_SPENT)
		return UNKNOWN;
	if (trigger_is_waiting(status))
		return WAITING_POLL_NS;
	return strcmp(status->method, METHOD_BREAKPOINT) == 0 ? BREAKPOINT_POLL_NS : ARMED_POLL_NS;
}

struct trigger_needs triggers_poll(struct triggers *triggers, struct capture *capture)
{
	uint64_t wait_ns = UNKNOWN, lowest_percent = UNKNOWN, percent, fill_ns;

	pthread_mutex_lock(&triggers->lock);
	for (uint32_t i = 0; triggers->running && i < triggers->count; i++) {
		const struct trigger *trigger = triggers->list[i];

		if (trigger->spec.kind == TRIGGER_FILL)
			lowest_percent = min_u64(lowest_percent, trigger->spec.amount);
		else if (trigger_is_on_function(&trigger->spec))
			wait_ns = min_u64(wait_ns, mapping_poll_ns(&trigger->status));
	}
	pthread_mutex_unlock(&triggers->lock);
	if (lowest_percent == UNKNOWN || capture_plan(capture)->mode == MODE_FULL)
		return (struct trigger_needs){ wait_ns, false };
	percent = capture_fullest(capture, lowest_percent, &fill_ns);
	if (percent >= lowest_percent)
		fire_fill(triggers, percent);
	return (struct trigger_needs){ min_u64(wait_ns, fill_ns), true };
}
