/* Takes snapshots of the session, and gathers full mode's trace between them. */
#include "capture/plan/plan_memory.h"
#include "capture/session/capture_state.h"
#include "capture/system/machine.h"

/* Full mode starts a new file when trace has waited this long, even if the file is small. */
#define FILE_AGE_NS (2 * NS_PER_S)

static struct snapshot *gathered(struct capture *capture)
{
	if (!capture->gathered) {
		capture->gathered = session_begin_snapshot(capture->session);
		capture->gathered_ns = clock_monotonic_ns();
	}
	return capture->gathered;
}

bool capture_gather(struct capture *capture)
{
	struct copy_request request = { .max = UINT64_MAX,
					.time_ns = perf_clock_now(&capture->shared.clock) };
	struct session *session = capture->session;
	uint64_t bytes = summary_trace_bytes(&gathered(capture)->summary);
	bool old = clock_monotonic_ns() - capture->gathered_ns >= FILE_AGE_NS;
	uint64_t file_size = plan_file_size(&session->plan);
	bool waiting = bytes > 0;

	/*
	 * If the disk is this far behind, leave the trace in the buffers and let the driver report
	 * the loss.
	 */
	if (bytes >= 2 * file_size)
		return true;
	FOR_EACH_BUFFER (buffer, session) {
		uint64_t ready = buffer->kind ? buffer->kind->ready(buffer) : 0;

		waiting |= ready > 0;
		if (ready >= buffer->size / 8 || (ready && old))
			session_take(session, (size_t)(buffer - session->buffers), &request,
				     capture->gathered);
		else if (buffer->kind && !ready)
			session_cover(
				buffer, &request,
				&capture->gathered->summary.buffers[buffer - session->buffers]);
	}
	if (!waiting)
		capture->gathered_ns = clock_monotonic_ns();
	return waiting && (old || summary_trace_bytes(&capture->gathered->summary) >= file_size);
}

bool capture_prefault(struct capture *capture)
{
	FOR_EACH_BUFFER (buffer, capture->session)
		if (buffer->kind && buffer->kind->prefault &&
		    buffer->kind->prefault(buffer, plan_snapshot_limit(&capture->session->plan)))
			return true;
	return false;
}

struct snapshot *capture_snapshot(struct capture *capture, struct snapshot_flags flags)
{
	struct snapshot *snapshot = gathered(capture);
	const struct plan *plan = &capture->session->plan;
	struct summary *summary = &snapshot->summary;
	/* Full mode cannot repeat saved bytes, because it has freed them for reuse. */
	struct copy_request request = { flags.uncut ? UINT64_MAX : plan_snapshot_limit(plan),
					flags.repeats && plan->mode != MODE_FULL,
					perf_clock_now(&capture->shared.clock), .peeks = false };

	capture->gathered = NULL;
	summary->wall_ns = clock_wall_ns();
	summary->time_ns = request.time_ns;
	summary->gap_ns = capture->gap_ns;
	capture->gap_ns = 0;
	if (!flags.gathered)
		session_take_all(capture->session, &request, snapshot);
	capture->session->stuck_tid = flags.stuck_tid;
	session_finish_snapshot(capture->session, snapshot);
	return snapshot;
}

struct snapshot *capture_peek(struct capture *capture)
{
	return session_peek(capture->session);
}

void capture_complete(struct capture *capture, struct snapshot *snapshot)
{
	titles_complete(capture->shared.tasks.titles, snapshot);
	machine_describe(snapshot);
	objects_complete(capture->shared.tasks.objects, snapshot);
}
