/* Publishes the capture thread's status as often as its watchers need it. */
#include "app/recording/shared_status.h"

#include <unistd.h>

#include "base/text.h"

/* A rate needs two readings. If the gauge was idle, a status request waits for the second one. */
#define SECOND_READING_NS (300 * NS_PER_MS)
#define MIN_REMOTE_INTERVAL_NS (10 * NS_PER_MS)

void shared_status_init(struct shared_status *shared, uint64_t ring_quota)
{
	shared->tickets = QUEUE_OF(uint64_t);
	shared->status =
		(struct status){ .pid = getpid(), .exit_status = -1, .ring_quota = ring_quota };
	pthread_mutex_init(&shared->lock, NULL);
}

void shared_status_free(struct shared_status *shared)
{
	status_free(&shared->status);
	queue_free(&shared->tickets);
}

struct status *shared_status_lock(struct shared_status *shared)
{
	pthread_mutex_lock(&shared->lock);
	return &shared->status;
}

void shared_status_unlock(struct shared_status *shared)
{
	pthread_mutex_unlock(&shared->lock);
}

void shared_status_watch(struct shared_status *shared, uint64_t interval_ns)
{
	shared_status_lock(shared);
	shared->screen_ns = interval_ns;
	shared_status_unlock(shared);
}

void shared_status_watch_remote(struct shared_status *shared, uint64_t interval_ns)
{
	uint64_t now_ns = clock_monotonic_ns();

	interval_ns = min_u64(max_u64(interval_ns, MIN_REMOTE_INTERVAL_NS), NS_PER_S);
	shared_status_lock(shared);
	shared->remote_ns = interval_ns;
	shared->remote_until_ns = max_u64(shared->remote_until_ns, now_ns + NS_PER_S + interval_ns);
	shared_status_unlock(shared);
}

static void publish_call_graph(struct status *status, const struct capture *capture)
{
	const struct plan *plan = capture_plan(capture);
	/* The first event that takes samples, or else the dummy event. */
	const struct perf_event_attr *attr = &plan->list.events[plan->trace_count].attr.attr;

	status->stack_size = event_is_unwound(attr) ? attr->sample_stack_user : 0;
	text_copy(status->call_graph, sizeof(status->call_graph),
		  status->stack_size                          ? "dwarf"
		  : attr->sample_type & PERF_SAMPLE_CALLCHAIN ? "fp"
							      : "no");
	text_copy(status->call_graph_reason, sizeof(status->call_graph_reason),
		  capture_options(capture)->call_graph_reason);
}

void shared_status_publish(struct shared_status *shared, struct capture *capture)
{
	const struct plan *plan = capture_plan(capture);
	const struct perf_event_attr *attr = &plan->list.events[0].attr.attr;
	size_t count;
	struct reading *readings = capture_read(capture, &count);
	struct status *status = shared_status_lock(shared);

	status_free(status);
	status->readings = readings;
	status->reading_count = count;
	text_copy(status->source, sizeof(status->source), plan->source_name);
	text_copy(status->event, sizeof(status->event), plan->list.events[0].name);
	status->sampled = !plan->source;
	status->period =
		!attr->freq && (!plan->source || attr->sample_period > 1) ? attr->sample_period : 0;
	publish_call_graph(status, capture);
	text_copy(status->waits, sizeof(status->waits), capture_waits(capture));
	status->tuning = tuning_of_plan(plan);
	status->limits = tuning_limits_of_plan(plan);
	status->processes = capture_processes(capture);
	status->untraced_processes = capture_untraced_processes(capture);
	status->memory_needed = capture_memory(capture).needed;
	status->memory_limit = capture_memory(capture).limit;
	status->locked_bytes = capture_locked_bytes(capture);
	status->locked_limit = capture_locked_limit(capture);
	shared_status_unlock(shared);
}

uint64_t shared_status_update(struct shared_status *shared, struct capture *capture)
{
	uint64_t now_ns = clock_monotonic_ns(), interval_ns;
	bool asked = shared->tickets.count > 0, recent;

	if (asked)
		shared_status_watch_remote(shared, SECOND_READING_NS);
	shared_status_lock(shared);
	interval_ns = shared->screen_ns ? shared->screen_ns : UNKNOWN;
	if (now_ns < shared->remote_until_ns)
		interval_ns = min_u64(interval_ns, shared->remote_ns);
	shared_status_unlock(shared);
	if (interval_ns == UNKNOWN) {
		shared->watched = shared->warm = false;
		return UNKNOWN;
	}
	recent = shared->watched;
	shared->watched = true;
	if (!recent || now_ns - shared->read_ns >= interval_ns || (asked && shared->warm)) {
		shared_status_publish(shared, capture);
		/* Only these readings count, or frequent changes would postpone them forever. */
		shared->read_ns = clock_monotonic_ns();
		shared->warm = recent;
	}
	return sub_sat(shared->read_ns + interval_ns, clock_monotonic_ns());
}
