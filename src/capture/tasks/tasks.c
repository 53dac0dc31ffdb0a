#include "capture/tasks/tasks.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/text.h"

/* How long the file of a mapping that has ended stays open. */
#define HOLD_FILE_NS (120 * NS_PER_S)

enum {
	MANY_MAPPINGS = 1024
};

struct process {
	int32_t pid;
	struct map threads;
	struct map mappings; /* facts, by their range */
	size_t scanned_mappings;
};

struct thread {
	int32_t tid;
	struct process *process;
	struct task_event *birth; /* either may be NULL */
	struct task_event *name;
};

static uint64_t id_key(int32_t id)
{
	return (uint32_t)id;
}

static uint64_t range_key(const struct task_event *task_event)
{
	return task_event->mapping.start ^ task_event->mapping.size * UINT64_C(0x9e3779b97f4a7c15);
}

static struct task_event *add_task_event(struct tasks *tasks, struct task_event task_event)
{
	task_event.ended_ns = UNKNOWN;
	task_event.order = tasks->next_order++;
	return *ARRAY_ADD(tasks->task_events, tasks->task_event_count) =
		       must_copy(&task_event, 1, sizeof(task_event));
}

static void end_task_event(struct tasks *tasks, struct task_event *task_event, uint64_t time_ns)
{
	if (!task_event)
		return;
	task_event->ended_ns = time_ns;
	tasks->ended_count++;
}

static int by_value(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Drops the quarter of the ended facts that ended first. */
static void forget_oldest(struct tasks *tasks)
{
	uint64_t *ends = must_alloc(tasks->task_event_count, sizeof(*ends)), limit;
	size_t count = 0;

	for (size_t i = 0; i < tasks->task_event_count; i++)
		ends[i] = tasks->task_events[i]->ended_ns;
	qsort(ends, tasks->task_event_count, sizeof(*ends), by_value);
	limit = ends[tasks->ended_count / 4];
	free(ends);
	for (size_t i = 0; i < tasks->task_event_count; i++) {
		if (tasks->task_events[i]->ended_ns <= limit)
			free(tasks->task_events[i]);
		else
			tasks->task_events[count++] = tasks->task_events[i];
	}
	tasks->ended_count -= tasks->task_event_count - count;
	tasks->task_event_count = count;
	tasks->forgotten_ns = max_u64(tasks->forgotten_ns, limit);
}

static void end_mappings(struct tasks *tasks, struct process *process, uint64_t time_ns, bool exec)
{
	struct task_event *task_event;

	/* What lasted from a fork to the exec is known from the parent, and need not be kept. */
	for (size_t at = 0; (task_event = map_next(&process->mappings, &at));)
		end_task_event(tasks, task_event,
			       exec && task_event->mapping.inherited ? 0 : time_ns);
	map_free(&process->mappings, NULL);
}

static void end_thread(struct tasks *tasks, int32_t tid, uint64_t time_ns)
{
	struct thread *thread = map_remove(&tasks->threads, id_key(tid));
	struct process *process;

	if (!thread)
		return;
	process = thread->process;
	end_task_event(tasks, thread->birth, time_ns);
	end_task_event(tasks, thread->name, time_ns);
	free(thread);
	map_remove(&process->threads, id_key(tid));
	if (process->threads.count)
		return;
	end_mappings(tasks, process, time_ns, false);
	map_free(&process->threads, NULL);
	free(map_remove(&tasks->processes, id_key(process->pid)));
}

static struct thread *find_thread(struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time_ns)
{
	struct thread *thread = map_get(&tasks->threads, id_key(tid));
	struct process *process;

	if (thread && thread->process->pid == pid)
		return thread;
	end_thread(tasks, tid, time_ns);
	process = map_get(&tasks->processes, id_key(pid));
	if (!process) {
		process = must_alloc(1, sizeof(*process));
		process->pid = pid;
		map_put(&tasks->processes, id_key(pid), process);
		if (tasks->watcher.process)
			tasks->watcher.process(tasks->watcher.context, pid);
	}
	thread = must_alloc(1, sizeof(*thread));
	*thread = (struct thread){ .tid = tid, .process = process };
	map_put(&tasks->threads, id_key(tid), thread);
	map_put(&process->threads, id_key(tid), thread);
	return thread;
}

static void name_thread(struct tasks *tasks, struct thread *thread, const char *name, bool exec,
			uint64_t time_ns)
{
	struct task_event task_event = { PERF_RECORD_COMM, thread->process->pid, thread->tid,
					 .time_ns = time_ns };

	text_copy(task_event.name.text, sizeof(task_event.name.text), name);
	task_event.name.exec = exec;
	end_task_event(tasks, thread->name, time_ns);
	thread->name = add_task_event(tasks, task_event);
}

static void add_mapping(struct tasks *tasks, struct process *process, struct task_event task_event)
{
	end_task_event(tasks,
		       map_put(&process->mappings, range_key(&task_event),
			       add_task_event(tasks, task_event)),
		       task_event.time_ns);
}

static bool is_wanted(const struct tasks *tasks, const struct mapping_record *mapping)
{
	return (mapping->prot & PROT_EXEC) ||
	       (tasks->keeps_data && mapping->inode && mapping->prot == PROT_READ &&
		!(mapping->flags & MAP_SHARED));
}

static struct task_event mapping_task_event(struct tasks *tasks,
					    const struct mapping_record *mapping, uint64_t time_ns)
{
	if (tasks->watcher.mapping && (mapping->prot & PROT_EXEC))
		tasks->watcher.mapping(tasks->watcher.context, mapping);
	return (struct task_event){ PERF_RECORD_MMAP2, mapping->pid, mapping->pid,
				    .time_ns = time_ns,
				    .mapping = { objects_note(tasks->objects, mapping),
						 mapping->start, mapping->size, mapping->offset,
						 mapping->prot, mapping->flags, false } };
}

/* The child gets its own copy of all that it inherits, since it may outlive its parent by weeks. */
static void follow_fork(struct tasks *tasks, const struct task_record *task, uint64_t time_ns)
{
	struct thread *child = map_get(&tasks->threads, id_key(task->tid));
	const struct thread *parent;
	const struct task_event *mapping;

	/* Unless /proc showed this very thread a moment ago, its number has been used again. */
	if (child && child->birth)
		end_thread(tasks, task->tid, time_ns);
	child = find_thread(tasks, task->pid, task->tid, time_ns);
	parent = map_get(&tasks->threads, id_key(task->parent_tid));
	child->birth = add_task_event(
		tasks,
		(struct task_event){ PERF_RECORD_FORK, task->pid, task->tid, .time_ns = time_ns,
				     .parent = { task->parent_pid, task->parent_tid } });
	if (parent && parent->name)
		name_thread(tasks, child, parent->name->name.text, false, time_ns);
	if (!parent || parent->process == child->process)
		return;
	for (size_t at = 0; (mapping = map_next(&parent->process->mappings, &at));) {
		struct task_event copy = *mapping;

		copy.pid = copy.tid = task->pid;
		copy.time_ns = time_ns;
		copy.mapping.inherited = true;
		add_mapping(tasks, child->process, copy);
	}
}

/* Ends the threads of PROCESS that are not in KEPT. The process goes with the last. */
static void end_other_threads(struct tasks *tasks, const struct process *process,
			      const struct map *kept, uint64_t time_ns)
{
	const struct thread *thread;
	struct ids gone = { 0 };

	for (size_t at = 0; (thread = map_next(&process->threads, &at));)
		if (!map_get(kept, id_key(thread->tid)))
			ids_add(&gone, thread->tid);
	for (size_t i = 0; i < gone.count; i++)
		end_thread(tasks, gone.ids[i], time_ns);
	ids_free(&gone);
}

static void follow_comm(struct tasks *tasks, const struct comm_record *comm, uint64_t time_ns)
{
	struct thread *thread = find_thread(tasks, comm->pid, comm->tid, time_ns);
	struct map kept = { 0 };

	if (comm->exec) {
		/* A thread that execs takes its leader's number, and its own ends with no record.
		 */
		map_put(&kept, id_key(comm->tid), thread);
		end_other_threads(tasks, thread->process, &kept, time_ns);
		map_free(&kept, NULL);
		end_mappings(tasks, thread->process, time_ns, true);
	}
	name_thread(tasks, thread, comm->name, comm->exec, time_ns);
}

static void follow_exit(struct tasks *tasks, const struct task_record *task, uint64_t time_ns)
{
	struct task_event task_event = { PERF_RECORD_EXIT, task->pid, task->tid, .time_ns = time_ns,
					 .parent = { task->parent_pid, task->parent_tid } };

	end_task_event(tasks, add_task_event(tasks, task_event), time_ns);
	end_thread(tasks, task->tid, time_ns);
}

void tasks_follow(struct tasks *tasks, const struct record *record, uint64_t time_ns)
{
	struct mapping_record mapping;
	struct comm_record comm;
	struct task_record task;

	/* A process outside this PID namespace shows as 0, and all such would be taken for one. */
	if (record->type == PERF_RECORD_MMAP2 && record_read_mapping(record, &mapping) &&
	    mapping.pid > 0 && is_wanted(tasks, &mapping))
		add_mapping(tasks, find_thread(tasks, mapping.pid, mapping.tid, time_ns)->process,
			    mapping_task_event(tasks, &mapping, time_ns));
	else if (record->type == PERF_RECORD_COMM && record_read_comm(record, &comm) &&
		 comm.pid > 0)
		follow_comm(tasks, &comm, time_ns);
	else if (record->type == PERF_RECORD_FORK && record_read_task(record, &task) &&
		 task.pid > 0)
		follow_fork(tasks, &task, time_ns);
	else if (record->type == PERF_RECORD_EXIT && record_read_task(record, &task) &&
		 task.pid > 0)
		follow_exit(tasks, &task, time_ns);
	if (tasks->ended_count > MAX_ENDED_TASK_EVENTS)
		forget_oldest(tasks);
}

struct scan {
	struct tasks *tasks;
	struct process *process;
	struct map unseen; /* the mappings that were known, and that /proc has not shown yet */
	uint64_t since_ns;
};

static void scan_mapping(void *context, const struct mapping_record *mapping)
{
	struct scan *scan = context;
	struct task_event task_event, *known;

	if (!is_wanted(scan->tasks, mapping))
		return;
	task_event = mapping_task_event(scan->tasks, mapping, scan->since_ns);
	known = map_get(&scan->unseen, range_key(&task_event));
	if (known && known->mapping.object == task_event.mapping.object)
		map_put(&scan->process->mappings, range_key(&task_event),
			map_remove(&scan->unseen, range_key(&task_event)));
	else
		add_mapping(scan->tasks, scan->process, task_event);
}

static void scan_mappings(struct scan *scan, int32_t live_tid, uint64_t now_ns)
{
	struct task_event *task_event;

	scan->unseen = scan->process->mappings;
	scan->process->mappings = (struct map){ 0 };
	/* A leader that has ended shows no mappings, but its threads do. */
	proc_mappings(live_tid, scan_mapping, scan);
	for (size_t at = 0; (task_event = map_next(&scan->process->mappings, &at));)
		task_event->pid = task_event->tid = scan->process->pid;
	for (size_t at = 0; (task_event = map_next(&scan->unseen, &at));)
		end_task_event(scan->tasks, task_event, now_ns);
	map_free(&scan->unseen, NULL);
	scan->process->scanned_mappings = scan->process->mappings.count;
}

void tasks_scan(struct tasks *tasks, int32_t pid, uint64_t since_ns, uint64_t now_ns)
{
	struct scan scan = { .tasks = tasks, .since_ns = since_ns };
	struct ids tids = proc_threads(pid);
	char name[PROC_NAME_SIZE];
	struct map seen = { 0 };
	int32_t live_tid = 0;

	for (size_t i = 0; i < tids.count; i++) {
		struct thread *thread;

		if ((tids.ids[i] == pid && !proc_alive(pid)) || !proc_name(tids.ids[i], name))
			continue;
		thread = find_thread(tasks, pid, tids.ids[i], now_ns);
		if (!thread->name || strcmp(thread->name->name.text, name) != 0)
			name_thread(tasks, thread, name, false, thread->name ? now_ns : since_ns);
		map_put(&seen, id_key(thread->tid), thread);
		live_tid = live_tid ? live_tid : thread->tid;
	}
	scan.process = map_get(&tasks->processes, id_key(pid));
	if (live_tid)
		scan_mappings(&scan, live_tid, now_ns);
	if (scan.process)
		end_other_threads(tasks, scan.process, &seen, now_ns);
	map_free(&seen, NULL);
	ids_free(&tids);
}

struct ids tasks_processes(const struct tasks *tasks)
{
	const struct process *process;
	struct ids pids = { 0 };

	for (size_t at = 0; (process = map_next(&tasks->processes, &at));)
		ids_add(&pids, process->pid);
	return pids;
}

const char *tasks_name(const struct tasks *tasks, int32_t tid)
{
	const struct thread *thread = map_get(&tasks->threads, id_key(tid));

	return thread && thread->name ? thread->name->name.text : "";
}

void tasks_tidy(struct tasks *tasks, uint64_t now_ns)
{
	struct ids pids = tasks_processes(tasks);

	/* No record tells of an unmapping, and that of an exit may have been missed. */
	for (size_t i = 0; i < pids.count; i++) {
		const struct process *process = map_get(&tasks->processes, id_key(pids.ids[i]));

		if (process &&
		    (process->mappings.count > 2 * process->scanned_mappings + MANY_MAPPINGS ||
		     (kill(process->pid, 0) != 0 && errno == ESRCH)))
			tasks_scan(tasks, process->pid, now_ns, now_ns);
	}
	ids_free(&pids);
	for (size_t i = 0; i < tasks->task_event_count; i++)
		if (tasks->task_events[i]->type == PERF_RECORD_MMAP2)
			objects_keep(tasks->objects, tasks->task_events[i]->mapping.object,
				     tasks->task_events[i]->ended_ns >=
					     sub_sat(now_ns, HOLD_FILE_NS));
	objects_sweep(tasks->objects);
}

static void free_process(void *value)
{
	struct process *process = value;

	map_free(&process->threads, NULL);
	map_free(&process->mappings, NULL);
	free(process);
}

void tasks_free(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->task_event_count; i++)
		free(tasks->task_events[i]);
	free(tasks->task_events);
	map_free(&tasks->threads, free);
	map_free(&tasks->processes, free_process);
}
