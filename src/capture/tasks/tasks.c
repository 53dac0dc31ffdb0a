/* Tracks threads and mappings from sideband records and from /proc. */
#include "capture/tasks/tasks.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/text.h"
#include "capture/system/code_map.h"
#include "symbols/symbol_table.h"

enum {
	MANY_MAPPINGS = 1024
};

struct process {
	int32_t pid;
	struct map threads;
	struct map mappings; /* task events, by address range */
	size_t scanned_mappings;
};

struct thread {
	int32_t tid;
	struct process *process;
	struct task_event *fork; /* either may be NULL */
	struct task_event *name;
};

static uint64_t range_key(const struct task_event *event)
{
	return event->mapping.start ^ event->mapping.size * UINT64_C(0x9e3779b97f4a7c15);
}

static struct task_event *add_event(struct tasks *tasks, struct task_event event)
{
	event.ended_ns = UNKNOWN;
	event.order = tasks->next_order++;
	return *ARRAY_ADD(tasks->events, tasks->event_count) = must_copy(&event, 1, sizeof(event));
}

static void end_event(struct tasks *tasks, struct task_event *event, uint64_t time_ns)
{
	if (!event)
		return;
	event->ended_ns = time_ns;
	tasks->ended_count++;
}

/* Drops the oldest quarter of the task events that have ended. */
static void forget_oldest(struct tasks *tasks)
{
	uint64_t *ends = must_alloc(tasks->event_count, sizeof(*ends)), limit;
	size_t count = 0;

	for (size_t i = 0; i < tasks->event_count; i++)
		ends[i] = tasks->events[i]->ended_ns;
	qsort(ends, tasks->event_count, sizeof(*ends), compare_u64_items);
	limit = ends[tasks->ended_count / 4];
	free(ends);
	for (size_t i = 0; i < tasks->event_count; i++) {
		if (tasks->events[i]->ended_ns <= limit)
			free(tasks->events[i]);
		else
			tasks->events[count++] = tasks->events[i];
	}
	tasks->ended_count -= tasks->event_count - count;
	tasks->event_count = count;
	tasks->forgotten_ns = max_u64(tasks->forgotten_ns, limit);
}

static void end_mappings(struct tasks *tasks, struct process *process, uint64_t time_ns, bool exec)
{
	struct task_event *event;

	/*
	 * A mapping that lasted only from fork to exec is known from the parent, so it need not be
	 * kept.
	 */
	for (size_t at = 0; (event = map_next(&process->mappings, &at));)
		end_event(tasks, event, exec && event->mapping.inherited ? 0 : time_ns);
	map_free(&process->mappings, NULL);
}

static void end_thread(struct tasks *tasks, int32_t tid, uint64_t time_ns)
{
	struct thread *thread = map_remove(&tasks->threads, (uint32_t)tid);
	struct process *process;

	if (!thread)
		return;
	process = thread->process;
	end_event(tasks, thread->fork, time_ns);
	end_event(tasks, thread->name, time_ns);
	free(thread);
	map_remove(&process->threads, (uint32_t)tid);
	if (process->threads.count)
		return;
	end_mappings(tasks, process, time_ns, false);
	map_free(&process->threads, NULL);
	titles_end(tasks->titles, process->pid, time_ns);
	free(map_remove(&tasks->processes, (uint32_t)process->pid));
}

static struct thread *find_thread(struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time_ns)
{
	struct thread *thread = map_get(&tasks->threads, (uint32_t)tid);
	struct process *process;

	if (thread && thread->process->pid == pid)
		return thread;
	end_thread(tasks, tid, time_ns);
	process = map_get(&tasks->processes, (uint32_t)pid);
	if (!process) {
		process = must_alloc(1, sizeof(*process));
		process->pid = pid;
		map_put(&tasks->processes, (uint32_t)pid, process);
		titles_watch(tasks->titles, pid);
		if (tasks->watcher.process)
			tasks->watcher.process(tasks->watcher.context, pid);
	}
	thread = must_alloc(1, sizeof(*thread));
	*thread = (struct thread){ .tid = tid, .process = process };
	map_put(&tasks->threads, (uint32_t)tid, thread);
	map_put(&process->threads, (uint32_t)tid, thread);
	return thread;
}

static void name_thread(struct tasks *tasks, struct thread *thread, const char *name, bool exec,
			uint64_t time_ns)
{
	struct task_event event = { PERF_RECORD_COMM, thread->process->pid, thread->tid,
				    .time_ns = time_ns };

	text_copy(event.name.text, sizeof(event.name.text), name);
	event.name.exec = exec;
	end_event(tasks, thread->name, time_ns);
	thread->name = add_event(tasks, event);
}

static void add_mapping(struct tasks *tasks, struct process *process, struct task_event event)
{
	end_event(tasks, map_put(&process->mappings, range_key(&event), add_event(tasks, event)),
		  event.time_ns);
}

static bool is_wanted(const struct tasks *tasks, const struct mapping_record *mapping)
{
	return (mapping->prot & PROT_EXEC) ||
	       (tasks->keeps_data && mapping->inode && mapping->prot == PROT_READ &&
		!(mapping->flags & MAP_SHARED));
}

static struct task_event mapping_event(struct tasks *tasks, const struct mapping_record *mapping,
				       uint64_t time_ns)
{
	if (tasks->watcher.mapping && (mapping->prot & PROT_EXEC))
		tasks->watcher.mapping(tasks->watcher.context, mapping);
	return (struct task_event){ PERF_RECORD_MMAP2, mapping->pid, mapping->pid,
				    .time_ns = time_ns,
				    .mapping = { objects_note(tasks->objects, mapping),
						 mapping->start, mapping->size, mapping->offset,
						 mapping->prot, mapping->flags, false } };
}

/*
 * The child gets its own copy of everything that it inherits, because it may outlive its parent by
 * weeks.
 */
static void handle_fork(struct tasks *tasks, const struct task_record *task, uint64_t time_ns)
{
	struct thread *child = map_get(&tasks->threads, (uint32_t)task->tid);
	const struct thread *parent;
	const struct task_event *mapping;

	/* The tid has been reused, unless this thread is known only from a recent scan of /proc. */
	if (child && child->fork)
		end_thread(tasks, task->tid, time_ns);
	child = find_thread(tasks, task->pid, task->tid, time_ns);
	parent = map_get(&tasks->threads, (uint32_t)task->parent_tid);
	child->fork = add_event(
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

/* Ends the threads of PROCESS that are not in KEPT. Ending the last thread frees the process. */
static void end_other_threads(struct tasks *tasks, const struct process *process,
			      const struct map *kept, uint64_t time_ns)
{
	const struct thread *thread;
	struct ids gone = { 0 };

	for (size_t at = 0; (thread = map_next(&process->threads, &at));)
		if (!map_get(kept, (uint32_t)thread->tid))
			ids_add(&gone, thread->tid);
	for (size_t i = 0; i < gone.count; i++)
		end_thread(tasks, gone.ids[i], time_ns);
	ids_free(&gone);
}

static void handle_comm(struct tasks *tasks, const struct comm_record *comm, uint64_t time_ns)
{
	struct thread *thread = find_thread(tasks, comm->pid, comm->tid, time_ns);
	struct map kept = { 0 };

	if (comm->exec) {
		/*
		 * A thread that calls exec takes its leader's tid (de_thread()), and its old tid
		 * gets no EXIT record.
		 */
		map_put(&kept, (uint32_t)comm->tid, thread);
		end_other_threads(tasks, thread->process, &kept, time_ns);
		map_free(&kept, NULL);
		end_mappings(tasks, thread->process, time_ns, true);
		titles_watch(tasks->titles, comm->pid);
	}
	name_thread(tasks, thread, comm->name, comm->exec, time_ns);
}

static void handle_exit(struct tasks *tasks, const struct task_record *task, uint64_t time_ns)
{
	struct task_event event = { PERF_RECORD_EXIT, task->pid, task->tid, .time_ns = time_ns,
				    .parent = { task->parent_pid, task->parent_tid } };

	end_event(tasks, add_event(tasks, event), time_ns);
	end_thread(tasks, task->tid, time_ns);
}

void tasks_handle_record(struct tasks *tasks, const struct record *record, uint64_t time_ns)
{
	struct mapping_record mapping;
	struct comm_record comm;
	struct task_record task;

	/* Ignore pid 0, which the kernel reports for every process outside this PID namespace. */
	if (record->type == PERF_RECORD_MMAP2 && record_read_mapping(record, &mapping) &&
	    mapping.pid > 0 && is_wanted(tasks, &mapping))
		add_mapping(tasks, find_thread(tasks, mapping.pid, mapping.tid, time_ns)->process,
			    mapping_event(tasks, &mapping, time_ns));
	else if (record->type == PERF_RECORD_COMM && record_read_comm(record, &comm) &&
		 comm.pid > 0)
		handle_comm(tasks, &comm, time_ns);
	else if (record->type == PERF_RECORD_FORK && record_read_task(record, &task) &&
		 task.pid > 0)
		handle_fork(tasks, &task, time_ns);
	else if (record->type == PERF_RECORD_EXIT && record_read_task(record, &task) &&
		 task.pid > 0)
		handle_exit(tasks, &task, time_ns);
	if (tasks->ended_count > MAX_ENDED_TASK_EVENTS)
		forget_oldest(tasks);
}

struct scan {
	struct tasks *tasks;
	struct process *process;
	struct map unmatched; /* the mappings that were known, and that /proc has not shown yet */
	uint64_t since_ns;
	struct code_map code; /* read only if the process has anonymous code */
};

static void keep_mapping(struct scan *scan, const struct mapping_record *mapping)
{
	struct task_event event, *known;

	if (!is_wanted(scan->tasks, mapping))
		return;
	event = mapping_event(scan->tasks, mapping, scan->since_ns);
	known = map_get(&scan->unmatched, range_key(&event));
	if (known && known->mapping.object == event.mapping.object)
		map_put(&scan->process->mappings, range_key(&event),
			map_remove(&scan->unmatched, range_key(&event)));
	else
		add_mapping(scan->tasks, scan->process, event);
}

/* Text that a program has replaced with a copy, as for huge pages, is recorded as its file. */
static void scan_mapping(void *context, const struct mapping_record *mapping)
{
	struct scan *scan = context;
	bool may_be_copy = (mapping->prot & PROT_EXEC) && is_jit_mapping(mapping->path);
	bool is_copy = false;

	if (may_be_copy && !scan->code.count)
		scan->code = code_map_read(mapping->pid);
	for (size_t i = 0; may_be_copy && i < scan->code.count; i++) {
		struct mapping_record copy = scan->code.all[i];

		if (!mapping_is_copy(&copy) || copy.start - mapping->start >= mapping->size)
			continue;
		copy.flags = MAP_PRIVATE;
		keep_mapping(scan, &copy);
		is_copy = true;
	}
	if (!is_copy)
		keep_mapping(scan, mapping);
}

static void scan_mappings(struct scan *scan, uint64_t now_ns)
{
	struct task_event *event;

	scan->unmatched = scan->process->mappings;
	scan->process->mappings = (struct map){ 0 };
	proc_mappings(scan->process->pid, scan_mapping, scan);
	code_map_free(&scan->code);
	for (size_t at = 0; (event = map_next(&scan->unmatched, &at));)
		end_event(scan->tasks, event, now_ns);
	map_free(&scan->unmatched, NULL);
	scan->process->scanned_mappings = scan->process->mappings.count;
}

void tasks_scan(struct tasks *tasks, int32_t pid, uint64_t since_ns, uint64_t now_ns)
{
	struct scan scan = { .tasks = tasks, .since_ns = since_ns };
	struct ids tids = proc_threads(pid);
	char name[PROC_NAME_SIZE];
	struct map seen = { 0 };

	for (size_t i = 0; i < tids.count; i++) {
		struct thread *thread;

		if ((tids.ids[i] == pid && !proc_alive(pid)) || !proc_name(tids.ids[i], name))
			continue;
		thread = find_thread(tasks, pid, tids.ids[i], now_ns);
		if (!thread->name || strcmp(thread->name->name.text, name) != 0)
			name_thread(tasks, thread, name, false, thread->name ? now_ns : since_ns);
		map_put(&seen, (uint32_t)thread->tid, thread);
	}
	scan.process = map_get(&tasks->processes, (uint32_t)pid);
	if (seen.count)
		scan_mappings(&scan, now_ns);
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

struct ids tasks_threads(const struct tasks *tasks)
{
	const struct thread *thread;
	struct ids tids = { 0 };

	for (size_t at = 0; (thread = map_next(&tasks->threads, &at));)
		ids_add(&tids, thread->tid);
	return tids;
}

const char *tasks_name(const struct tasks *tasks, int32_t tid)
{
	const struct thread *thread = map_get(&tasks->threads, (uint32_t)tid);

	return thread && thread->name ? thread->name->name.text : "";
}

void tasks_prune(struct tasks *tasks, uint64_t now_ns)
{
	struct ids pids = tasks_processes(tasks);

	/* The kernel sends no record for munmap, and an EXIT record may have been lost. */
	for (size_t i = 0; i < pids.count; i++) {
		const struct process *process = map_get(&tasks->processes, (uint32_t)pids.ids[i]);

		if (process &&
		    (process->mappings.count > 2 * process->scanned_mappings + MANY_MAPPINGS ||
		     (kill(process->pid, 0) != 0 && errno == ESRCH)))
			tasks_scan(tasks, process->pid, now_ns, now_ns);
	}
	ids_free(&pids);
	for (size_t i = 0; i < tasks->event_count; i++)
		if (tasks->events[i]->type == PERF_RECORD_MMAP2)
			objects_keep(tasks->objects, tasks->events[i]->mapping.object,
				     tasks->events[i]->ended_ns >= sub_sat(now_ns, HOLD_FILE_NS));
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
	for (size_t i = 0; i < tasks->event_count; i++)
		free(tasks->events[i]);
	free(tasks->events);
	map_free(&tasks->threads, free);
	map_free(&tasks->processes, free_process);
}
