/* Collects a decoder's steps, and identifies the thread that they belong to. */
#include <stdlib.h>

#include "base/memory.h"
#include "decode/pipeline/decoder.h"

void batch_grow(struct batch *batch)
{
	batch->capacity = batch->capacity ? 2 * batch->capacity : 256;
	batch->steps = must_realloc(batch->steps, batch->capacity, sizeof(*batch->steps));
}

const char *gap_name(enum gap_reason reason)
{
	static const char *const names[GAP_REASONS] = { "none",     "start",    "missing",
							"overflow", "unsynced", "no_code",
							"bad" };

	return names[reason];
}

void batch_add_gap(struct batch *batch, enum gap_reason reason, uint64_t address, uint64_t bytes)
{
	batch_add(batch, (struct step){ UNKNOWN, address, bytes, 0, STEP_GAP, (uint8_t)reason });
}

void batch_set_owner(struct batch *batch, const struct owner *owner)
{
	const struct owner *last = &batch->owner;

	batch->by |= owner->by;
	if (last->by && last->tid == owner->tid && last->pid == owner->pid &&
	    last->cpu == owner->cpu)
		return;
	batch->owner = *owner;
	batch_add(batch, (struct step){ UNKNOWN, (uint32_t)owner->tid, (uint32_t)owner->cpu,
					(uint32_t)owner->pid, STEP_OWNER, 0 });
}

void batch_begin(struct batch *batch, const struct segment *segment)
{
	batch->count = batch->payloads.size = batch->by = 0;
	batch->owner = NOBODY;
	if (segment->opening != GAP_NONE)
		batch_add_gap(batch, segment->opening, 0, segment->missing);
}

/* A step without a time gets the time of the next step that has one. */
void batch_end(struct batch *batch)
{
	uint64_t next = UNKNOWN;

	for (size_t i = batch->count; i--;) {
		if (batch->steps[i].time_ns == UNKNOWN)
			batch->steps[i].time_ns = next;
		next = batch->steps[i].time_ns;
	}
}

void batch_free(struct batch *batch)
{
	free(batch->steps);
	bytes_free(&batch->payloads);
}

static struct owner owner_of(const struct machine_state *machine, struct owner owner, uint64_t time)
{
	const struct thread_record *thread =
		machine_thread(machine, owner.tid, time, &owner.validity);

	if (thread)
		owner.pid = thread->pid;
	else if (!owner.tid)
		owner.pid = 0;
	return owner;
}

struct owner owner_by_context(const struct decoding *decoding, int32_t cpu, uint32_t context,
			      uint64_t time)
{
	struct owner owner = { cpu, -1, (int32_t)context, OWNER_BY_CONTEXT, ALWAYS };

	return owner_of(&decoding->machine, owner, time);
}

/* Trace without timestamps is attributed to a thread only if no other can have produced it. */
static const struct cpu_task *find_task(const struct decoding *decoding,
					const struct segment *segment, struct owner *owner,
					uint64_t time)
{
	const struct machine_state *machine = &decoding->machine;
	struct validity ignored = ALWAYS;

	if (time != UNKNOWN)
		return schedule_task(&machine->schedule, owner->cpu, time, &owner->validity);
	/* With a per-task event, each context switch ends a chunk. */
	if (segment->decoder->source->restarts && !machine->cpu_wide &&
	    segment->time_ns != UNKNOWN && segment->cpu == owner->cpu)
		return schedule_task(&machine->schedule, owner->cpu, segment->time_ns, &ignored);
	return schedule_only_task(&machine->schedule, owner->cpu);
}

struct owner owner_by_records(const struct decoding *decoding, const struct segment *segment,
			      int32_t cpu, uint64_t time)
{
	const struct machine_state *machine = &decoding->machine;
	struct owner owner = { cpu, -1, segment->tid, OWNER_BY_BUFFER, ALWAYS };
	bool own_buffer = segment->chunk->cpu < 0 && segment->tid >= 0;
	const struct cpu_task *task =
		own_buffer ? NULL : find_task(decoding, segment, &owner, time);

	if (task) {
		owner.pid = task->pid;
		owner.tid = task->tid;
		owner.by = OWNER_BY_SWITCHES;
		return owner;
	}
	if (own_buffer || (segment->chunk->kind == CHUNK_SAMPLES && segment->tid >= 0))
		return owner_of(machine, owner, time);
	owner = (struct owner){ cpu, -1, -1, OWNER_UNKNOWN, ALWAYS };
	/* If only one process was traced, at least the process is known. */
	if (machine->spaces.count == 1 && !machine->cpu_wide)
		owner.pid =
			((const struct address_space *)map_next(&machine->spaces, &(size_t){ 0 }))
				->pid;
	return owner;
}
