#include "app/recording/shared_status.h"

#include <unistd.h>

#include "base/text.h"

/* A rate takes two readings, so a status that finds nobody watching waits for the second. */
#define SECOND_READING_NS (300 * NS_PER_MS)
#define SHORTEST_VISIT_NS (10 * NS_PER_MS)

void shared_status_init(struct shared_status *shared_status, uint64_t ring_quota)
{
	shared_status->tickets = QUEUE_OF(uint64_t);
	shared_status->status =
		(struct status){ .pid = getpid(), .exit_status = -1, .ring_quota = ring_quota };
	pthread_mutex_init(&shared_status->lock, NULL);
}

void shared_status_free(struct shared_status *shared_status)
{
	status_free(&shared_status->status);
	queue_free(&shared_status->tickets);
}

struct status *shared_status_lock(struct shared_status *shared_status)
{
	pthread_mutex_lock(&shared_status->lock);
	return &shared_status->status;
}

void shared_status_unlock(struct shared_status *shared_status)
{
	pthread_mutex_unlock(&shared_status->lock);
}

void shared_status_watch(struct shared_status *shared_status, uint64_t interval_ns)
{
	shared_status_lock(shared_status);
	shared_status->screen_ns = interval_ns;
	shared_status_unlock(shared_status);
}

void shared_status_visit(struct shared_status *shared_status, uint64_t interval_ns)
{
	uint64_t now_ns = clock_monotonic_ns();

	interval_ns = min_u64(max_u64(interval_ns, SHORTEST_VISIT_NS), NS_PER_S);
	shared_status_lock(shared_status);
	shared_status->visitor_ns = interval_ns;
	shared_status->visited_until_ns =
		max_u64(shared_status->visited_until_ns, now_ns + NS_PER_S + interval_ns);
	shared_status_unlock(shared_status);
}

void shared_status_copy(struct shared_status *shared_status, struct status *status)
{
	status_copy(status, shared_status_lock(shared_status));
	shared_status_unlock(shared_status);
}

void shared_status_publish(struct shared_status *shared_status, struct capture *capture)
{
	const struct plan *plan = capture_plan(capture);
	const struct perf_event_attr *attr = &plan->list.events[0].attr.attr;
	size_t count;
	struct reading *readings = capture_read(capture, &count);
	struct status *status = shared_status_lock(shared_status);

	shared_status->read_ns = clock_monotonic_ns();
	status_free(status);
	status->readings = readings;
	status->reading_count = count;
	text_copy(status->source, sizeof(status->source), plan->source_name);
	text_copy(status->event, sizeof(status->event), plan->list.events[0].name);
	status->sampled = !plan->source;
	status->period =
		!attr->freq && (!plan->source || attr->sample_period > 1) ? attr->sample_period : 0;
	status->tuning = tuning_of_plan(plan);
	status->limits = tuning_limits_of_plan(plan);
	status->locked_bytes = capture_locked_bytes(capture);
	status->locked_limit = capture_locked_limit(capture);
	shared_status_unlock(shared_status);
}

uint64_t shared_status_update(struct shared_status *shared_status, struct capture *capture)
{
	uint64_t now_ns = clock_monotonic_ns(), interval_ns;
	bool asked = shared_status->tickets.count > 0, recent;

	if (asked)
		shared_status_visit(shared_status, SECOND_READING_NS);
	shared_status_lock(shared_status);
	interval_ns = shared_status->screen_ns ? shared_status->screen_ns : UNKNOWN;
	if (now_ns < shared_status->visited_until_ns)
		interval_ns = min_u64(interval_ns, shared_status->visitor_ns);
	shared_status_unlock(shared_status);
	if (interval_ns == UNKNOWN) {
		shared_status->watched = shared_status->warm = false;
		return UNKNOWN;
	}
	recent = shared_status->watched;
	shared_status->watched = true;
	if (!recent || now_ns - shared_status->read_ns >= interval_ns ||
	    (asked && shared_status->warm)) {
		shared_status_publish(shared_status, capture);
		shared_status->warm = recent;
	}
	return sub_sat(shared_status->read_ns + interval_ns, clock_monotonic_ns());
}
