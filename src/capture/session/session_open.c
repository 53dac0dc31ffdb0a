/* Opens a plan's events on every CPU and thread of the target. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "capture/plan/auto_call_graph.h"
#include "capture/plan/plan_memory.h"
#include "capture/session/session.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"

enum {
	MAX_PASSES = 8 /* over the threads of a process that keeps starting more */
};

/* Threads of one process. DESCENDANT is its pid, or 0 for what the user named. */
struct thread_group {
	int32_t descendant;
	struct ids tids;
};

/*
 * Returns the processes to trace. A later generation includes those that the last one traced,
 * because an orphan can no longer be found from its ancestor.
 */
static struct ids target_processes(const struct session *session, const struct target *target)
{
	struct ids known = session->plan.inherit && session->generation
				   ? tasks_processes(&session->shared->tasks)
				   : (struct ids){ 0 };
	struct ids pids = plan_processes(&session->plan, target, &known);

	ids_free(&known);
	return pids;
}

static bool is_named(const struct target *target, int32_t pid)
{
	for (size_t i = 0; i < target->pid_count; i++)
		if (target->pids[i] == pid)
			return true;
	return pid == target->child;
}

/* Removes from TIDS the threads that have events already, their own or inherited ones. */
static void keep_uncovered(const struct session *session, struct ids *tids)
{
	const struct map *traced = &session->shared->thread_indexes;
	/* Skip threads that started after the first generation, or a change of size would fail. */
	bool only_old =
		plan_takes_one_thread(&session->plan) && session->generation && traced->count;
	size_t count = 0;

	for (size_t i = 0; i < tids->count; i++)
		if ((!only_old || map_get(traced, (uint32_t)tids->ids[i])) &&
		    !map_put(session->covered, (uint32_t)tids->ids[i], session->covered))
			tids->ids[count++] = tids->ids[i];
	tids->count = count;
}

/* Returns *COUNT groups with the target's threads that have no events yet, the named ones first. */
static struct thread_group *uncovered_threads(struct session *session, const struct target *target,
					      size_t *count)
{
	struct ids pids = target_processes(session, target);
	struct thread_group *groups = must_alloc(pids.count + 1, sizeof(*groups));

	*count = pids.count + 1;
	for (size_t i = 0; i < target->tid_count; i++)
		ids_add(&groups[0].tids, target->tids[i]);
	for (size_t i = 0; i < pids.count; i++)
		groups[i + 1] =
			(struct thread_group){ is_named(target, pids.ids[i]) ? 0 : pids.ids[i],
					       proc_threads(pids.ids[i]) };
	session_drain(session);
	for (size_t i = 0; i < *count; i++)
		keep_uncovered(session, &groups[i].tids);
	ids_free(&pids);
	return groups;
}

static struct event_mmap *add_mmap(struct session *session, int32_t cpu, int32_t tid, size_t trace)
{
	struct event_mmap *mmap = ARRAY_ADD(session->mmaps, session->mmap_count);
	struct map *indexes = &session->shared->thread_indexes;
	uint64_t key = (uint64_t)trace << 32 | (uint32_t)tid;

	*mmap = (struct event_mmap){ &session->plan, cpu, tid, (uint32_t)cpu, .trace = trace };
	if (cpu < 0) {
		uint32_t next = (uint32_t)indexes->count;

		if (!map_get(indexes, key))
			map_put(indexes, key, must_copy(&next, 1, sizeof(next)));
		mmap->index = *(uint32_t *)map_get(indexes, key);
	}
	sideband_start(&mmap->sideband, plan_sideband_size(&session->plan, session->sizes.buffer));
	return mmap;
}

/*
 * Adds an event mmap for each traced CPU or, with SIDEBAND_ONLY, for each other CPU. The traced
 * CPUs must be added first.
 */
static void add_cpu_mmaps(struct session *session, bool sideband_only)
{
	const struct plan *plan = &session->plan;
	struct cpus present = plan->cpus, online = plan->cpus;

	cpus_read("/sys/devices/system/cpu/present", &present);
	cpus_read("/sys/devices/system/cpu/online", &online);
	FOR_EACH_CPU (cpu, &present) {
		size_t trace = 0;
		struct event_mmap *mmap;

		if (cpus_has(&plan->cpus, cpu) == sideband_only)
			continue;
		while (trace + 1 < plan->trace_count &&
		       !cpus_has(&plan->list.events[trace].cpus, cpu))
			trace++;
		mmap = add_mmap(session, cpu, -1, trace);
		mmap->sideband_only = sideband_only;
		mmap->offline = !cpus_has(&online, cpu);
		/*
		 * If the CPU came online after the list was read, the next check must see a change.
		 */
		mmap->online_id = mmap->offline ? 0 : hotplug_online_id(cpu, 0);
	}
}

/* More threads may have started since the plan counted them. */
static bool has_memory_for_thread(const struct session *session, struct event_mmap_failure *failure)
{
	const struct plan *plan = &session->plan;
	uint64_t count = session->mmap_count + max_u64(plan->trace_count, 1);

	if (plan_memory_needed(plan, session->sizes.buffer, count) <= plan->memory.bytes)
		return true;
	*failure = (struct event_mmap_failure){
		.step = FAILED_MAP, .attempt = { .event = plan->list.events, .errnum = ENOMEM }
	};
	return false;
}

/*
 * Returns false on failure. A thread that has just ended or a CPU that has just gone offline is not
 * a failure.
 */
static bool open_thread(struct session *session, int32_t tid, bool late,
			struct event_mmap_failure *failure)
{
	size_t first = session->plan.per_thread ? session->mmap_count : 0;

	if (session->plan.per_thread && !has_memory_for_thread(session, failure))
		return false;
	for (size_t i = 0; session->plan.per_thread && i < max_u64(session->plan.trace_count, 1);
	     i++)
		add_mmap(session, -1, tid, i);
	for (size_t i = first; i < session->mmap_count; i++) {
		struct event_mmap *mmap = &session->mmaps[i];
		int errnum;

		if (mmap->offline ||
		    event_mmap_add_thread(mmap, tid, &session->sizes, session->on_exec, failure))
			continue;
		errnum = failure->step == FAILED_OPEN ? failure->attempt.errnum : 0;
		/*
		 * EBUSY for a thread found in a later pass means that it inherited the event
		 * (exclusive_event_installable()).
		 */
		if (errnum == ESRCH || (errnum == EBUSY && late))
			return true;
		if (errnum != ENODEV || mmap->cpu < 0 || hotplug_online_id(mmap->cpu, 0))
			return false;
		mmap->offline = true;
	}
	return true;
}

/* A quarter of the descriptors is left for triggers, the ring, clients and the traced binaries. */
static bool has_descriptors_for(const struct session *session, size_t threads)
{
	uint64_t needed = threads * session->plan.list.count *
			  (session->plan.per_thread ? 1 : session->mmap_count);
	uint64_t limit = (uint64_t)sysconf(_SC_OPEN_MAX);

	FOR_EACH_MMAP (mmap, session)
		needed += mmap->event_fd_count;
	return needed <= limit - limit / 4;
}

static bool is_denied(const struct event_mmap_failure *failure)
{
	return failure->step == FAILED_OPEN &&
	       (failure->attempt.errnum == EACCES || failure->attempt.errnum == EPERM);
}

/* A descendant that cannot be traced is noted, and is not a failure. */
static bool open_group(struct session *session, const struct thread_group *group, bool late,
		       struct event_mmap_failure *failure)
{
	struct capture_shared *shared = session->shared;
	enum descendant_state state = DESCENDANT_DENIED;

	if (group->descendant && !has_descriptors_for(session, group->tids.count)) {
		descendants_set(&shared->descendants, group->descendant, DESCENDANT_NO_FILES);
		return true;
	}
	for (size_t i = 0; i < group->tids.count; i++) {
		int32_t tid = group->tids.ids[i];
		size_t mmap_count = session->mmap_count;

		if (open_thread(session, tid, late, failure)) {
			state = DESCENDANT_TRACED;
			continue;
		}
		if (!is_denied(failure) ||
		    (!group->descendant && (!session->generation || proc_is_ours(tid))))
			return false;
		while (session->mmap_count > mmap_count)
			event_mmap_close(&session->mmaps[--session->mmap_count]);
		/* It has become inaccessible to this user since its old events were opened. */
		if (!group->descendant)
			warning(&shared->listener, "thread %d is protected, and no longer traced",
				tid);
	}
	if (group->descendant)
		descendants_set(&shared->descendants, group->descendant, state);
	return true;
}

/*
 * Threads that start while the events are being opened may or may not inherit them, so repeat until
 * no new thread is found.
 */
static bool open_threads(struct session *session, const struct target *target,
			 struct event_mmap_failure *failure)
{
	struct map covered = { 0 };
	bool good = true, more = true;

	session->covered = &covered;
	for (int pass = 0; good && more && pass < MAX_PASSES; pass++) {
		size_t count;
		struct thread_group *groups = uncovered_threads(session, target, &count);

		more = false;
		for (size_t i = 0; i < count; i++) {
			if (good && groups[i].tids.count) {
				good = open_group(session, &groups[i], pass > 0, failure);
				more = session->plan.inherit;
			}
			ids_free(&groups[i].tids);
		}
		free(groups);
	}
	session->covered = NULL;
	map_free(&covered, NULL);
	return good;
}

static void close_mmaps(struct session *session)
{
	FOR_EACH_MMAP (mmap, session)
		event_mmap_close(mmap);
	free(session->mmaps);
	session->mmaps = NULL;
	session->mmap_count = 0;
}

static bool open_mmaps(struct session *session, const struct target *target,
		       struct event_mmap_failure *failure)
{
	bool good;

	if (!session->plan.per_thread) {
		add_cpu_mmaps(session, false);
		add_cpu_mmaps(session, true);
	}
	good = session->plan.cpu_wide ? open_thread(session, -1, false, failure)
				      : open_threads(session, target, failure);
	if (!good)
		close_mmaps(session);
	return good;
}

static bool lacks_memory(const struct event_mmap_failure *failure)
{
	return failure->step == FAILED_MAP &&
	       (failure->attempt.errnum == EPERM || failure->attempt.errnum == ENOMEM);
}

static bool open_with_size(struct session *session, const struct target *target, uint64_t size,
			   struct event_mmap_failure *failure)
{
	session->sizes =
		(struct area_sizes){ size, plan_records_size(&session->plan, size, false) };
	if (open_mmaps(session, target, failure))
		return true;
	if (!lacks_memory(failure) ||
	    plan_records_size(&session->plan, size, true) == session->sizes.records)
		return false;
	session->sizes.records = plan_records_size(&session->plan, size, true);
	return open_mmaps(session, target, failure);
}

static bool refuse(const struct session *session, const struct event_mmap_failure *failure,
		   uint64_t fits, struct error *err)
{
	const struct privileges *privileges = &session->shared->privileges;
	const struct event *event = failure->attempt.event;

	if (failure->step == FAILED_OPEN)
		return refusal_of_open(&failure->attempt, privileges, err);
	if (failure->step == FAILED_MAP)
		return refusal_of_map(&failure->attempt, privileges, session->plan.buffer_size,
				      fits, err);
	error_set_errno(err, failure->attempt.errnum, "the kernel refuses the filter '%s' for %s",
			event->filter, event->name);
	return fail_remedy(err, event->source
					? "the hardware may not support that action: try 'filter'"
					: "check it against the tracepoint's format file");
}

/*
 * A user's processes share one allowance of locked memory (perf_mmap()), so only trying shows what
 * fits.
 */
static bool open_largest(struct session *session, const struct target *target, struct error *err)
{
	const struct plan *plan = &session->plan;
	struct event_mmap_failure first, later;
	uint64_t size = plan->buffer_size;

	if (open_with_size(session, target, size, &first))
		return true;
	later = first;
	while (lacks_memory(&later) && (size /= 2) >= plan->min_buffer) {
		if (!session->generation)
			auto_call_graph_halve_rate(&session->plan);
		if (!open_with_size(session, target, size, &later))
			continue;
		if (!plan->may_shrink)
			return refuse(session, &first, size, err);
		notice(&session->shared->listener, "buffers are %s, the largest that %s allows",
		       format_size(size).text,
		       first.attempt.errnum == EPERM ? "the limit on locked memory" : "the kernel");
		return true;
	}
	return refuse(session, &first, 0, err);
}

static const struct buffer_kind *kind_for(const struct plan *plan)
{
	if (plan->source)
		return plan->mode == MODE_SAMPLE ? &queued_buffer_kind : &trace_buffer_kind;
	return plan->mode == MODE_FULL ? &queued_buffer_kind : &backward_buffer_kind;
}

static void make_buffer(struct session *session, struct buffer *buffer, struct event_mmap *mmaps,
			size_t count)
{
	const struct plan *plan = &session->plan;
	struct cpus cpus = { 0 };

	*buffer = (struct buffer){ .plan = plan,
				   .clock = &session->shared->clock,
				   .index = mmaps->index,
				   .cpu = count == 1 ? mmaps->cpu : -1,
				   .tid = mmaps->tid,
				   .size = session->sizes.buffer,
				   .due_ns = UNKNOWN,
				   .recent = QUEUE_OF(struct aux_event),
				   .trend = QUEUE_OF(uint64_t) };
	for (struct event_mmap *mmap = mmaps; mmap < mmaps + count; mmap++) {
		cpus_add(&cpus, mmap->cpu);
		mmap->buffer = buffer;
		mmap->area = buffer->mmap_count;
		if (event_mmap_is_open(mmap))
			*ARRAY_ADD(buffer->mmaps, buffer->mmap_count) = mmap;
	}
	buffer->cpus = cpus_format(mmaps->cpu < 0 ? &plan->list.events[mmaps->trace].cpus : &cpus);
	if (!buffer->mmap_count)
		return;
	session->shared->clock.conversion = pages_conversion(&buffer->mmaps[0]->records);
	buffer->kind = kind_for(plan);
	buffer->kind->start(buffer);
}

static bool make_buffers(struct session *session, const struct target *target, struct error *err)
{
	bool shared = session->plan.sink.shared && !session->plan.per_thread, any = false;
	size_t count = 0;

	for (; count < session->mmap_count && !session->mmaps[count].sideband_only; count++)
		any |= event_mmap_is_open(&session->mmaps[count]);
	if (!any) {
		error_set(err, session->plan.cpu_wide ? "all of the chosen CPUs are offline"
						      : "the target has ended");
		return fail_remedy(err, session->plan.cpu_wide || target->child
						? "start a new recording"
						: "check its number with ps");
	}
	if (plan_takes_one_thread(&session->plan) && count > 1) {
		error_set(err,
			  "a CoreSight ETR or ETF cannot keep the trace of %zu threads apart with "
			  "--per-thread",
			  count);
		return fail_remedy(err, "leave --per-thread out, or name one thread with -t");
	}
	session->buffer_count = shared ? 1 : count;
	session->buffers = must_alloc(session->buffer_count, sizeof(*session->buffers));
	for (size_t i = 0; i < session->buffer_count; i++)
		make_buffer(session, &session->buffers[i], &session->mmaps[i], shared ? count : 1);
	return true;
}

/* Returns whether PID, which target_processes has listed, has events. */
static bool is_traced(const struct session *session, const struct target *target, int32_t pid)
{
	enum descendant_state state = descendants_get(&session->shared->descendants, pid);

	return is_named(target, pid) || state == DESCENDANT_TRACED ||
	       (state == DESCENDANT_UNKNOWN && session->plan.inherit);
}

void session_scan(struct session *session, const struct target *target, uint64_t since_ns)
{
	struct capture_shared *shared = session->shared;
	struct ids pids = tasks_processes(&shared->tasks);
	struct ids found =
		session->plan.cpu_wide ? proc_processes() : target_processes(session, target);
	struct map done = { 0 };

	for (size_t i = 0; i < found.count; i++)
		if (session->plan.cpu_wide || is_traced(session, target, found.ids[i]))
			ids_add(&pids, found.ids[i]);
	for (size_t i = 0; i < target->tid_count; i++)
		ids_add(&pids, (int32_t)proc_status(target->tids[i], "Tgid"));
	/* CMD is still a copy of auxtop. Its exec will report its name and mappings. */
	if (session->on_exec && !since_ns)
		map_put(&done, (uint32_t)target->child, &done);
	for (size_t i = 0; i < pids.count; i++)
		if (pids.ids[i] > 0 && !map_put(&done, (uint32_t)pids.ids[i], &done))
			tasks_scan(&shared->tasks, pids.ids[i], since_ns,
				   perf_clock_now(&shared->clock));
	map_free(&done, NULL);
	ids_free(&found);
	ids_free(&pids);
}

static bool check_target(const struct target *target, struct error *err)
{
	for (size_t i = 0; i < target->pid_count + target->tid_count; i++) {
		bool is_pid = i < target->pid_count;
		int32_t id = is_pid ? target->pids[i] : target->tids[i - target->pid_count];
		int64_t leader = proc_status(id, "Tgid");

		if (leader < 0) {
			error_set(err, "there is no %s %d", is_pid ? "process" : "thread", id);
			return fail_remedy(err, "check the number with ps");
		}
		if (is_pid && leader != id) {
			error_set(err, "%d is a thread of process %d", id, (int)leader);
			return fail_remedy(err, "use -t %d, or -p %d", id, (int)leader);
		}
	}
	return true;
}

struct session *session_open(struct capture_shared *shared, struct plan *plan,
			     const struct target *target, struct error *err)
{
	struct session *session = must_alloc(1, sizeof(*session));

	session->shared = shared;
	session->plan = *plan;
	*plan = (struct plan){ 0 };
	session->generation = shared->generations;
	session->copy_bytes_per_s = FIRST_COPY_BYTES_PER_S;
	session->on_exec = !session->generation && !shared->start_paused && target->child &&
			   !session->plan.cpu_wide && !target->pid_count && !target->tid_count;
	if ((!session->generation && !check_target(target, err)) ||
	    !open_largest(session, target, err) || !make_buffers(session, target, err)) {
		session_close(session);
		return NULL;
	}
	descendants_report(&shared->descendants, !session->generation, &shared->listener);
	if (session->plan.per_thread)
		session->plan.buffer_count = session->mmap_count;
	shared->generations++;
	return session;
}

void session_close(struct session *session)
{
	if (!session)
		return;
	waits_close(session->waits);
	for (size_t i = 0; i < session->buffer_count; i++)
		buffer_free(&session->buffers[i]);
	free(session->buffers);
	close_mmaps(session);
	plan_free(&session->plan);
	bytes_free(&session->collected.bytes);
	free(session->collected.arrivals);
	free(session);
}
