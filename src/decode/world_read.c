/* Builds the world from a snapshot's records. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cpus.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/world.h"

enum {
	MOST_ANCESTORS = 64
};

struct reading {
	struct world *world;
	struct bytes scene;
	struct context_switch *hints; /* of who runs, other than the switches themselves */
	size_t hint_count;
};

static struct cpu_history *history_of(struct world *world, int32_t cpu)
{
	struct cpu_history *history = map_get(&world->cpus, (uint32_t)cpu);

	if (!history) {
		history = must_alloc(1, sizeof(*history));
		history->trace_id = -1;
		map_put(&world->cpus, (uint32_t)cpu, history);
	}
	return history;
}

static struct space *add_space(struct world *world, int32_t pid, uint64_t time)
{
	struct space *space = must_alloc(1, sizeof(*space));

	space->pid = pid;
	space->since_ns = time;
	space->earlier = map_put(&world->spaces, (uint32_t)pid, space);
	return space;
}

static struct thread_life *add_thread(struct world *world, int32_t pid, int32_t tid, uint64_t time)
{
	struct thread_life *thread = must_alloc(1, sizeof(*thread));

	*thread = (struct thread_life){ .pid = pid, .tid = tid, .since_ns = time };
	thread->earlier = map_put(&world->threads, (uint32_t)tid, thread);
	return thread;
}

static struct thread_life *thread_of(struct world *world, int32_t pid, int32_t tid)
{
	struct thread_life *thread = map_get(&world->threads, (uint32_t)tid);

	return thread ? thread : add_thread(world, pid, tid, 0);
}

static struct image *kernel_image(struct world *world, const struct mapping_record *mapping)
{
	struct images *images = &world->images;
	const char *kernel = images->kernel->path;

	if (!text_starts(mapping->path, kernel))
		return images_get(images, OBJECT_MODULE, mapping->path, 0, &(struct build_id){ 0 });
	text_copy(images->anchor_name, sizeof(images->anchor_name), mapping->path + strlen(kernel));
	images->kernel_anchor = mapping->offset;
	return images->kernel;
}

static struct image *user_image(struct world *world, const struct mapping_record *mapping)
{
	static const char *const anonymous[] = { "//anon", "[anon:",  "/memfd:",       "/dev/zero",
						 "[heap]", "[stack]", "/anon_hugepage" };
	struct build_id id = { .size = mapping->build_id_size };
	char name[32];

	for (size_t i = 0; i < COUNT_OF(anonymous); i++) {
		if (!text_starts(mapping->path, anonymous[i]))
			continue;
		text_format(name, sizeof(name), "/tmp/perf-%d.map", mapping->pid);
		return images_get(&world->images, OBJECT_JIT_MAP, name, 0, &(struct build_id){ 0 });
	}
	if (id.size)
		memcpy(id.bytes, mapping->build_id, id.size);
	return images_get(&world->images,
			  strcmp(mapping->path, "[vdso]") ? OBJECT_FILE : OBJECT_VDSO,
			  mapping->path, mapping->inode, &id);
}

static void take_mapping(struct world *world, const struct record *record, uint64_t time)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mapping_record mapping;
	struct space *space = &world->kernel;

	if (!record_read_mapping(record, &mapping) || !(mapping.prot & PROT_EXEC) ||
	    mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (mode != PERF_RECORD_MISC_KERNEL &&
	    !(space = map_get(&world->spaces, (uint32_t)mapping.pid)))
		space = add_space(world, mapping.pid, 0);
	*ARRAY_ADD(space->regions, space->region_count) = (struct region){
		.start = mapping.start,
		.end = mapping.start + min_u64(mapping.size, UNKNOWN - mapping.start),
		.offset = mapping.offset,
		.since_ns = time,
		.image = space == &world->kernel ? kernel_image(world, &mapping)
						 : user_image(world, &mapping),
	};
}

static void take_name(struct world *world, const struct record *record, uint64_t time)
{
	struct comm_record comm;
	struct thread_life *thread;

	if (!record_read_comm(record, &comm))
		return;
	thread = thread_of(world, comm.pid, comm.tid);
	free(thread->name);
	thread->name = must_strdup(comm.name);
	if (comm.exec && time)
		add_space(world, comm.pid, time);
}

static size_t count_ancestors(const struct space *space)
{
	size_t count = 0;

	while (space && (space = space->parent))
		count++;
	return count;
}

/* perf makes up a fork, at time 0, for each task that it finds running. That shares no memory. */
static void take_fork(struct world *world, const struct record *record, uint64_t time)
{
	const struct thread_life *parent;
	struct thread_life *thread;
	struct task_record fork;
	struct space *from;

	if (!record_read_task(record, &fork))
		return;
	parent = map_get(&world->threads, (uint32_t)fork.parent_tid);
	thread = time ? add_thread(world, fork.pid, fork.tid, time)
		      : thread_of(world, fork.pid, fork.tid);
	if (!thread->name && parent && parent->name)
		thread->name = must_strdup(parent->name);
	if (fork.pid == fork.parent_pid || (record->misc & PERF_RECORD_MISC_FORK_EXEC))
		return;
	from = map_get(&world->spaces, (uint32_t)fork.parent_pid);
	if (time || !map_get(&world->spaces, (uint32_t)fork.pid))
		add_space(world, fork.pid, time)->parent =
			count_ancestors(from) < MOST_ANCESTORS ? from : from->parent;
}

bool world_read_switch(const struct world *world, const struct record *record,
		       struct context_switch *change)
{
	struct stamp stamp;

	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return false;
	stamp = event_finder_stamp(&world->events, record);
	*change = (struct context_switch){ stamp.time,
					   stamp.pid,
					   stamp.tid,
					   stamp.cpu,
					   record->misc & PERF_RECORD_MISC_SWITCH_OUT,
					   record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
	return true;
}

/* The record's body names the thread that runs from now on. */
static void take_hint(struct reading *reading, const struct record *record)
{
	struct stamp stamp = event_finder_stamp(&reading->world->events, record);
	struct cursor body = record_body(record);
	struct context_switch hint = { .time_ns = stamp.time, .cpu = stamp.cpu };

	hint.pid = (int32_t)cursor_u32(&body);
	hint.tid = (int32_t)cursor_u32(&body);
	if (!body.failed)
		*ARRAY_ADD(reading->hints, reading->hint_count) = hint;
}

static void take_record(struct reading *reading, const struct record *record)
{
	struct world *world = reading->world;
	struct cursor body = record_body(record);
	struct context_switch change;

	if (world_read_switch(world, record, &change)) {
		*ARRAY_ADD(world->switches, world->switch_count) = change;
		world->cpu_wide |= record->type == PERF_RECORD_SWITCH_CPU_WIDE;
		if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && change.out)
			take_hint(reading, record);
	} else if (record->type == PERF_RECORD_ITRACE_START) {
		take_hint(reading, record);
	} else if (record->type == RECORD_HW_ID) {
		history_of(world, event_finder_stamp(&world->events, record).cpu)->trace_id =
			cursor_u8(&body);
	} else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
		   record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK) {
		bytes_add(&reading->scene, record->bytes, record->size);
	}
	world->lost_records += record_lost_count(record);
}

static bool take_extent(struct reading *reading, const struct extent *extent, struct error *err)
{
	struct record_reader reader = { .from = extent };
	struct record record;

	while (record_reader_next(&reader, &record, err))
		take_record(reading, &record);
	return record_reader_end(&reader);
}

static void set_scene(struct world *world, struct bytes *scene)
{
	struct record record;

	records_sort(scene, &world->events);
	for (size_t at = 0;
	     at < scene->size && record_at(scene->data + at, scene->size - at, &record);
	     at += record.size) {
		uint64_t time = event_finder_stamp(&world->events, &record).time;

		if (record.type == PERF_RECORD_COMM)
			take_name(world, &record, time);
		else if (record.type == PERF_RECORD_FORK)
			take_fork(world, &record, time);
		else
			take_mapping(world, &record, time);
	}
}

static int compare_switches(const void *left, const void *right)
{
	const struct context_switch *a = left, *b = right;

	return a->time_ns != b->time_ns ? compare_u64(a->time_ns, b->time_ns) : b->out - a->out;
}

/*
 * With per-task records, others run between a switch out and the next switch in, but they are not
 * traced. The border goes halfway, which allows most for the trace's clock being off.
 */
static void add_tenure(struct world *world, const struct context_switch *change, uint64_t *left_ns)
{
	struct cpu_history *history = history_of(world, change->cpu);
	bool same = history->count && history->tenures[history->count - 1].tid == change->tid;
	uint64_t since = change->time_ns;

	if (*left_ns && !change->out)
		since -= (since - *left_ns) / 2;
	*left_ns = change->out ? change->time_ns : 0;
	if (same || (change->out && history->count))
		return;
	if (!history->count)
		since = 0;
	*ARRAY_ADD(history->tenures, history->count) =
		(struct tenure){ since, change->pid, change->tid };
	if (change->tid >= 0 && change->pid >= 0)
		thread_of(world, change->pid, change->tid);
}

static void settle_cpus(struct reading *reading)
{
	struct world *world = reading->world;
	uint64_t *left_ns = must_alloc(MOST_CPUS, sizeof(*left_ns));

	if (world->switch_count)
		qsort(world->switches, world->switch_count, sizeof(*world->switches),
		      compare_switches);
	if (reading->hint_count)
		qsort(reading->hints, reading->hint_count, sizeof(*reading->hints),
		      compare_switches);
	for (size_t i = 0, j = 0; i < world->switch_count || j < reading->hint_count;) {
		bool hint = i == world->switch_count ||
			    (j < reading->hint_count &&
			     reading->hints[j].time_ns < world->switches[i].time_ns);
		const struct context_switch *change =
			hint ? &reading->hints[j++] : &world->switches[i++];

		if (change->cpu >= 0 && change->cpu < MOST_CPUS)
			add_tenure(world, change, &left_ns[change->cpu]);
		else if (change->tid >= 0 && change->pid >= 0)
			thread_of(world, change->pid, change->tid);
	}
	free(left_ns);
}

bool world_read(struct world *world, const struct snapshot *snapshot, const char *symfs,
		bool samples, struct error *err)
{
	struct reading reading = { .world = world };
	bool good;

	*world = (struct world){ .events = event_finder_of(snapshot) };
	images_init(&world->images, snapshot, symfs);
	/* Code that no record maps, such as BPF programs, is in kallsyms all the same. */
	*ARRAY_ADD(world->kernel.regions, world->kernel.region_count) =
		(struct region){ UINT64_C(1) << 63, UNKNOWN, .image = world->images.kernel };
	good = take_extent(&reading, &snapshot->state, err);
	for (size_t i = 0; good && i < snapshot->chunk_count; i++)
		if (snapshot->chunks[i].kind == CHUNK_SIDEBAND ||
		    (samples && snapshot->chunks[i].kind == CHUNK_SAMPLES))
			good = take_extent(&reading, &snapshot->chunks[i].bytes, err);
	set_scene(world, &reading.scene);
	settle_cpus(&reading);
	bytes_free(&reading.scene);
	free(reading.hints);
	return good;
}

static void free_spaces(void *newest)
{
	for (struct space *space = newest, *earlier; space; space = earlier) {
		earlier = space->earlier;
		free(space->regions);
		free(space);
	}
}

static void free_threads(void *newest)
{
	for (struct thread_life *thread = newest, *earlier; thread; thread = earlier) {
		earlier = thread->earlier;
		free(thread->name);
		free(thread);
	}
}

static void free_history(void *history)
{
	free(((struct cpu_history *)history)->tenures);
	free(history);
}

void world_free(struct world *world)
{
	map_free(&world->spaces, free_spaces);
	map_free(&world->threads, free_threads);
	map_free(&world->cpus, free_history);
	free(world->kernel.regions);
	free(world->switches);
	event_finder_free(&world->events);
	images_free(&world->images);
}
