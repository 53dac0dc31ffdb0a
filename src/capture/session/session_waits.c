/* Tells the recording of waits which threads are the target's. */
#include "capture/session/session.h"

static bool has_own_events(const struct session *session, int32_t tid)
{
	FOR_EACH_MMAP (mmap, session) {
		for (size_t i = 0; i < mmap->event_fd_count; i++)
			if (mmap->event_fds[i].tid == tid)
				return true;
		/* The event mmaps of CPUs all have the same threads. */
		if (mmap->cpu >= 0 && mmap->event_fd_count)
			break;
	}
	return false;
}

/*
 * With whole CPUs, a thread becomes the target's when it runs. Otherwise every sleeping daemon's
 * stack, binaries and title would be saved.
 */
static struct ids target_threads(const struct session *session, const struct target *target)
{
	const struct plan *plan = &session->plan;
	struct ids known = tasks_threads(&session->shared->tasks), tids = { 0 };

	for (size_t i = 0; i < known.count; i++)
		if (plan->cpu_wide ? plan->cgroup && cgroup_has(plan->cgroup, known.ids[i])
				   : plan->inherit || has_own_events(session, known.ids[i]))
			ids_add(&tids, known.ids[i]);
	/* session_scan() skips CMD until its exec. */
	if (session->on_exec && !tids.count)
		ids_add(&tids, target->child);
	ids_free(&known);
	return tids;
}

void session_open_waits(struct session *session, const struct target *target)
{
	struct capture_shared *shared = session->shared;
	struct ids tids =
		session->plan.waits.events ? target_threads(session, target) : (struct ids){ 0 };

	session->waits =
		waits_open(&session->plan, &tids, session->on_exec, &shared->clock,
			   session->generation ? &(struct listener){ 0 } : &shared->listener);
	ids_free(&tids);
}

void session_enable_waits(struct session *session, const struct target *target, bool on)
{
	struct ids tids;

	if (on && session->generation && !session->waits) {
		session_drain(session);
		session_open_waits(session, target);
	}
	if (!on || !session->waits) {
		waits_pause(session->waits);
		return;
	}
	session_drain(session);
	tids = target_threads(session, target);
	waits_resume(session->waits, &tids);
	ids_free(&tids);
}
