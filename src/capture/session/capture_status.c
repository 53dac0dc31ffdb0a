/* Reports on a recording: the fill of its buffers, its memory, and what it covers. */
#include "base/memory.h"
#include "base/text.h"
#include "capture/plan/plan_memory.h"
#include "capture/session/capture_state.h"

/* The longest time between two checks of the fill, which depends on the cost of a check. */
#define TRACE_FILL_NS (4 * NS_PER_MS)
#define SAMPLES_FILL_NS (20 * NS_PER_MS)
#define PUBLISH_FILL_NS (50 * NS_PER_MS)

struct reading *capture_read(struct capture *capture, size_t *count)
{
	struct session *session = capture->session;
	struct reading *readings = must_alloc(session->buffer_count, sizeof(*readings));

	session_drain(session);
	for (*count = 0; *count < session->buffer_count; ++*count) {
		struct reading *reading = &readings[*count];

		buffer_read(&session->buffers[*count], plan_snapshot_limit(&session->plan),
			    reading);
		reading->generation = session->generation;
		if (reading->cpu < 0)
			text_copy(reading->name, sizeof(reading->name),
				  reading->tid < 0
					  ? session->plan.sink.name
					  : tasks_name(&capture->shared.tasks, reading->tid));
	}
	return readings;
}

uint64_t capture_fullest(struct capture *capture, uint64_t percent, uint64_t *recheck_ns)
{
	uint64_t max = plan_snapshot_limit(&capture->session->plan), fullest = 0;

	*recheck_ns = capture->session->plan.source ? TRACE_FILL_NS : SAMPLES_FILL_NS;
	FOR_EACH_BUFFER (buffer, capture->session) {
		struct reading reading = { .size = buffer->size };
		uint64_t room, interval_ns;

		if (buffer->kind)
			buffer->kind->read(buffer, max, &reading);
		room = min_u64(reading.size, max);
		if (reading.unsaved != UNKNOWN)
			fullest = max_u64(fullest, min_u64(100, scale(reading.unsaved, 100, room)));
		/* Check several times while the rest of the buffer fills. */
		interval_ns = scale(room * (100 - percent) / 100, NS_PER_S / 4,
				    max_u64(reading.bytes_per_s.value, 1));
		if (reading.method == GAUGE_PUBLISH)
			buffer->due_ns =
				min_u64(buffer->due_ns,
					buffer_now(buffer) + min_u64(interval_ns, PUBLISH_FILL_NS));
		*recheck_ns = min_u64(*recheck_ns, max_u64(interval_ns, TRACE_FILL_NS / 8));
	}
	return fullest;
}

uint64_t capture_locked_bytes(const struct capture *capture)
{
	uint64_t bytes = code_watch_locked(&capture->shared.code_watch) +
			 waits_locked_bytes(capture->session->waits);

	FOR_EACH_MMAP (mmap, capture->session)
		bytes += pages_locked(&mmap->records) + pages_locked(&mmap->samples);
	return bytes;
}

uint64_t capture_locked_limit(const struct capture *capture)
{
	return capture->shared.privileges.locked_limit;
}

struct capture_memory capture_memory(const struct capture *capture)
{
	const struct plan *plan = &capture->session->plan;
	uint64_t max_queue = plan_queue_limit(plan, plan->buffer_size, plan->buffer_count);

	return (struct capture_memory){
		.needed = plan_memory_needed(plan, plan->buffer_size, plan->buffer_count),
		.limit = plan->memory.bytes,
		.usual_queue = min_u64(capture_locked_bytes(capture) + QUEUE_HEADROOM, max_queue),
		.max_queue = max_queue,
	};
}

const char *capture_waits(const struct capture *capture)
{
	const struct session *session = capture->session;
	bool opens_later = capture->paused && session->generation && session->plan.waits.events;

	if (!session->waits && !opens_later)
		return "off";
	return session->plan.waits.missing[0] ? "partial" : "full";
}

uint64_t capture_untraced_processes(const struct capture *capture)
{
	return descendants_untraced(&capture->shared.descendants);
}

uint64_t capture_processes(const struct capture *capture)
{
	return capture->session->plan.cpu_wide ? UNKNOWN : capture->shared.tasks.processes.count;
}
