/* Builds the machine state from a snapshot's records. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/wait_records.h"
#include "decode/machine/jit_regions.h"
#include "decode/machine/kernel_changes.h"
#include "decode/machine/machine_state.h"

enum {
	MAX_ANCESTORS = 64
};

static struct address_space *add_space(struct machine_state *machine, int32_t pid, uint64_t time)
{
	struct address_space *space = must_alloc(1, sizeof(*space));

	space->pid = pid;
	space->since_ns = time;
	space->earlier = map_put(&machine->spaces, (uint32_t)pid, space);
	return space;
}

static struct thread_record *add_thread(struct machine_state *machine, int32_t pid, int32_t tid,
					uint64_t time)
{
	struct thread_record *thread = must_alloc(1, sizeof(*thread));

	*thread = (struct thread_record){ .pid = pid, .tid = tid, .since_ns = time };
	thread->earlier = map_put(&machine->threads, (uint32_t)tid, thread);
	return thread;
}

static struct thread_record *thread_of(struct machine_state *machine, int32_t pid, int32_t tid)
{
	struct thread_record *thread = map_get(&machine->threads, (uint32_t)tid);

	return thread ? thread : add_thread(machine, pid, tid, 0);
}

static struct image *kernel_image(struct machine_state *machine,
				  const struct mapping_record *mapping)
{
	struct images *images = &machine->images;
	const char *kernel = images->kernel->path;

	if (!text_starts(mapping->path, kernel))
		return images_get(images, OBJECT_MODULE, mapping->path, 0, &(struct build_id){ 0 });
	text_copy(images->anchor_name, sizeof(images->anchor_name), mapping->path + strlen(kernel));
	images->kernel_anchor = mapping->offset;
	return images->kernel;
}

static struct image *user_image(struct machine_state *machine, const struct mapping_record *mapping)
{
	struct build_id id = { .size = mapping->build_id_size };
	char name[32];

	if (is_jit_mapping(mapping->path)) {
		text_format(name, sizeof(name), "/tmp/perf-%d.map", mapping->pid);
		return images_get(&machine->images, OBJECT_JIT_MAP, name, 0,
				  &(struct build_id){ 0 });
	}
	if (id.size)
		memcpy(id.bytes, mapping->build_id, id.size);
	return images_get(&machine->images,
			  strcmp(mapping->path, "[vdso]") ? OBJECT_FILE : OBJECT_VDSO,
			  mapping->path, mapping->inode, &id);
}

/*
 * Some programs replace their text with a copy in huge pages. The first mapping after an exec is
 * the program's. A library is different: it can be unloaded without a record, and a JIT take its
 * place.
 */
static bool replaces_program_text(const struct address_space *space,
				  const struct mapping_record *mapping)
{
	const struct region *text = space->region_count && !space->parent ? space->regions : NULL;

	return text && text->image->kind == OBJECT_FILE && is_jit_mapping(mapping->path) &&
	       !strstr(basename(text->image->path), ".so") && mapping->start >= text->start &&
	       mapping->size <= sub_sat(text->end, mapping->start);
}

static void on_mapping(struct machine_state *machine, const struct record *record, uint64_t time)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mapping_record mapping;
	struct address_space *space = &machine->kernel;

	if (!record_read_mapping(record, &mapping) || !(mapping.prot & PROT_EXEC) ||
	    mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (mode != PERF_RECORD_MISC_KERNEL &&
	    !(space = map_get(&machine->spaces, (uint32_t)mapping.pid)))
		space = add_space(machine, mapping.pid, 0);
	if (replaces_program_text(space, &mapping))
		return;
	*ARRAY_ADD(space->regions, space->region_count) = (struct region){
		.start = mapping.start,
		.end = mapping.start + min_u64(mapping.size, UNKNOWN - mapping.start),
		.offset = mapping.offset,
		.since_ns = time,
		.image = space == &machine->kernel ? kernel_image(machine, &mapping)
						   : user_image(machine, &mapping),
	};
}

static void on_name(struct machine_state *machine, const struct record *record, uint64_t time)
{
	struct comm_record comm;
	struct thread_record *thread;

	if (!record_read_comm(record, &comm))
		return;
	thread = thread_of(machine, comm.pid, comm.tid);
	free(thread->name);
	thread->name = must_strdup(comm.name);
	/* A thread that calls exec takes over the ID of the main thread, which exits. */
	if (comm.exec)
		thread->exit_ns = 0;
	if (comm.exec && time) {
		thread->exec_ns = time;
		add_space(machine, comm.pid, time);
	}
}

/*
 * perf synthesizes a FORK record at time 0 for each task that is already running. Such a task does
 * not inherit its parent's mappings.
 */
static void on_fork(struct machine_state *machine, const struct record *record, uint64_t time)
{
	const struct thread_record *parent;
	struct thread_record *thread;
	struct task_record fork;
	struct address_space *from;
	size_t ancestors = 0;

	if (!record_read_task(record, &fork))
		return;
	parent = map_get(&machine->threads, (uint32_t)fork.parent_tid);
	thread = time ? add_thread(machine, fork.pid, fork.tid, time)
		      : thread_of(machine, fork.pid, fork.tid);
	if (!thread->name && parent && parent->name)
		thread->name = must_strdup(parent->name);
	if (fork.pid == fork.parent_pid || (record->misc & PERF_RECORD_MISC_FORK_EXEC))
		return;
	from = map_get(&machine->spaces, (uint32_t)fork.parent_pid);
	for (const struct address_space *space = from; space && space->parent;
	     space = space->parent)
		ancestors++;
	if (time || !map_get(&machine->spaces, (uint32_t)fork.pid))
		add_space(machine, fork.pid, time)->parent =
			ancestors < MAX_ANCESTORS ? from : from->parent;
}

static void on_exit_record(struct machine_state *machine, const struct record *record,
			   uint64_t time)
{
	struct thread_record *thread;
	struct task_record task;

	if (record_read_task(record, &task) &&
	    (thread = map_get(&machine->threads, (uint32_t)task.tid)))
		thread->exit_ns = time;
}

bool machine_read_switch(const struct machine_state *machine, const struct record *record,
			 struct context_switch *change)
{
	struct sample_id sample_id;

	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return false;
	sample_id = event_finder_sample_id(&machine->events, record);
	*change = (struct context_switch){ sample_id.time,
					   { sample_id.pid, sample_id.tid, sample_id.cpu },
					   SWITCH_IN };
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		change->kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED
										  : SWITCH_OUT;
	return true;
}

/* The record's body names the thread that runs from now on. */
static void on_hint(struct machine_state *machine, const struct record *record)
{
	struct sample_id sample_id = event_finder_sample_id(&machine->events, record);
	struct cursor body = record_body(record);
	struct context_switch hint = { sample_id.time, { .cpu = sample_id.cpu }, SWITCH_HINT };

	hint.task.pid = (int32_t)cursor_u32(&body);
	hint.task.tid = (int32_t)cursor_u32(&body);
	if (!body.failed)
		schedule_add(&machine->schedule, &hint);
}

static void on_stop(struct machine_state *machine, const struct chunk *chunk,
		    const struct record *record)
{
	struct stop_record stop;
	struct sample_id sample_id;
	struct trace_stop found;

	if (!record_read_stop(record, &stop))
		return;
	sample_id = event_finder_sample_id(&machine->events, record);
	found = (struct trace_stop){ stop.from_ns,      sample_id.time, sample_id.cpu,
				     sample_id.tid,     chunk->idx,     chunk->generation,
				     stop.stream_offset };
	stops_add(&machine->stops, &found);
	coverage_add_stop(&machine->coverage, &found);
}

/*
 * Task and mapping records must be applied in time order, so they are collected in DEFERRED first.
 */
static void on_record(struct machine_state *machine, struct bytes *deferred,
		      const struct record *record)
{
	struct context_switch change;

	if (machine_read_switch(machine, record, &change)) {
		schedule_add(&machine->schedule, &change);
		machine->cpu_wide |= record->type == PERF_RECORD_SWITCH_CPU_WIDE;
		if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && switch_is_out(&change))
			on_hint(machine, record);
	} else if (record->type == PERF_RECORD_ITRACE_START) {
		on_hint(machine, record);
	} else if (record->type == RECORD_HW_ID) {
		struct cursor body = record_body(record);
		uintptr_t id = cursor_u64(&body);

		if (id)
			map_put(&machine->trace_ids,
				(uint32_t)event_finder_sample_id(&machine->events, record).cpu,
				(void *)id);
	} else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
		   record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
		   record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_TEXT_POKE ||
		   record->type == PERF_RECORD_KSYMBOL) {
		bytes_add(deferred, record->bytes, record->size);
	}
	machine->lost_records += record_lost_count(record);
}

static bool on_chunk(struct machine_state *machine, struct bytes *deferred,
		     const struct chunk *chunk, struct error *err)
{
	struct record_reader reader = { .from = &chunk->bytes };
	struct record record;

	while (record_reader_next(&reader, &record, err))
		if (record.type == PERF_RECORD_UNTHROTTLE)
			on_stop(machine, chunk, &record);
		else
			on_record(machine, deferred, &record);
	return record_reader_end(&reader);
}

static void apply_deferred(struct machine_state *machine, struct bytes *deferred)
{
	struct record record;

	records_sort(deferred, &machine->events);
	FOR_EACH_RECORD (record, deferred) {
		uint64_t time = event_finder_sample_id(&machine->events, &record).time;

		if (record.type == PERF_RECORD_COMM)
			on_name(machine, &record, time);
		else if (record.type == PERF_RECORD_FORK)
			on_fork(machine, &record, time);
		else if (record.type == PERF_RECORD_EXIT)
			on_exit_record(machine, &record, time);
		else if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
			on_mapping(machine, &record, time);
	}
	kernel_changes_read(machine, deferred);
	jit_regions_read(machine);
}

static struct thread_record *main_thread(struct machine_state *machine, int32_t pid, uint64_t time)
{
	struct validity ignored = ALWAYS;

	return (struct thread_record *)machine_thread(machine, pid, time, &ignored);
}

static void label_thread(struct machine_state *machine, struct thread_record *thread)
{
	const struct thread_record *leader = main_thread(machine, thread->pid, thread->since_ns);
	const char *title;

	if (!leader || !leader->title)
		return;
	thread->title = leader->title;
	title = thread->title->text;
	thread->label = !thread->name || strstr(title, thread->name)
				? must_strdup(title)
				: must_format("%s (%s)", thread->name, title);
}

/* Gives each thread the last title that its process had since its last exec. */
static void apply_titles(struct machine_state *machine, const struct snapshot *snapshot)
{
	struct thread_record *thread;

	for (size_t i = 0; i < snapshot->title_count; i++) {
		const struct process_title *title = &snapshot->titles[i];

		thread = main_thread(machine, title->pid, title->time_ns);
		if (thread && title->time_ns >= thread->exec_ns)
			thread->title = title;
	}
	for (size_t at = 0; (thread = map_next(&machine->threads, &at));)
		for (; thread; thread = thread->earlier)
			label_thread(machine, thread);
}

bool machine_state_read(struct machine_state *machine, const struct snapshot *snapshot,
			const char *symfs, bool samples, struct error *err)
{
	struct bytes deferred = { 0 };
	bool good;

	*machine = (struct machine_state){ .events = event_finder_of(snapshot) };
	images_init(&machine->images, snapshot, symfs);
	/* Code that no record maps, such as BPF programs, is in kallsyms all the same. */
	*ARRAY_ADD(machine->kernel.regions, machine->kernel.region_count) =
		(struct region){ UINT64_C(1) << 63, UNKNOWN, .image = machine->images.kernel };
	good = on_chunk(machine, &deferred, &(struct chunk){ .bytes = snapshot->state }, err);
	for (size_t i = 0; good && i < snapshot->chunk_count; i++)
		if ((snapshot->chunks[i].kind == CHUNK_SIDEBAND &&
		     !chunk_has_waits(&snapshot->chunks[i])) ||
		    (samples && snapshot->chunks[i].kind == CHUNK_SAMPLES))
			good = on_chunk(machine, &deferred, &snapshot->chunks[i], err);
	apply_deferred(machine, &deferred);
	bytes_free(&deferred);
	schedule_finish(&machine->schedule);
	stops_finish(&machine->stops, &machine->schedule);
	coverage_finish(&machine->coverage, snapshot);
	/* Add the threads that appear only in switch records, so that their process is known. */
	for (size_t i = 0; i < machine->schedule.task_count; i++) {
		const struct cpu_task *task = &machine->schedule.tasks[i];

		if (task->pid >= 0 && task->tid >= 0)
			thread_of(machine, task->pid, task->tid);
	}
	apply_titles(machine, snapshot);
	return good;
}

static void free_spaces(void *newest)
{
	for (struct address_space *space = newest, *earlier; space; space = earlier) {
		earlier = space->earlier;
		free(space->regions);
		free(space);
	}
}

static void free_threads(void *newest)
{
	for (struct thread_record *thread = newest, *earlier; thread; thread = earlier) {
		earlier = thread->earlier;
		free(thread->name);
		free(thread->label);
		free(thread);
	}
}

void machine_state_free(struct machine_state *machine)
{
	map_free(&machine->spaces, free_spaces);
	map_free(&machine->threads, free_threads);
	map_free(&machine->dumps, jit_regions_free);
	map_free(&machine->trace_ids, NULL);
	free(machine->kernel.regions);
	patches_free(&machine->patches);
	schedule_free(&machine->schedule);
	stops_free(&machine->stops);
	coverage_free(&machine->coverage);
	event_finder_free(&machine->events);
	images_free(&machine->images);
}
