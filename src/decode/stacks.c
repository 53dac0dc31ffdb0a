/* Makes events of samples and of operations. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/source_lines.h"
#include "decode/walk.h"

enum {
	MOST_ADDRESSES = 1024,
	MOST_INLINED = 16,
};

struct inlined_frames {
	size_t count;
	const struct function *functions[MOST_INLINED];
};

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* "cycles" also names "cycles:u". */
static bool has_name(const struct snapshot_event *event, const char *name)
{
	return event->name && text_starts(event->name, name) &&
	       strchr(":/", event->name[strlen(name)]);
}

bool stacks_begin(struct walk *walk)
{
	const struct snapshot *snapshot = walk->decoding->snapshot;
	const char *name = walk->options.event;

	walk->event = snapshot->events;
	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct snapshot_event *event = &snapshot->events[i];

		if (name ? has_name(event, name)
			 : !is_software(&event->attr.attr, PERF_COUNT_SW_DUMMY)) {
			walk->event = event;
			return true;
		}
	}
	if (!name)
		return true;
	error_set_usage(walk->err, "the recording has no event '%s'", name);
	error_set_remedy(walk->err, "name one of:");
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (snapshot->events[i].name)
			text_append(walk->err->remedy, sizeof(walk->err->remedy), " %s",
				    snapshot->events[i].name);
	return false;
}

static void push_location(struct walk *walk, const struct location *at)
{
	uint64_t key = (uint64_t)at->function->id << 32 | (uint32_t)at->image_address;
	struct inlined_frames *inlined;

	call_stack_push(&walk->scratch, at->function);
	if (!walk->options.inlined)
		return;
	inlined = map_get(&walk->inlined, key);
	if (!inlined) {
		inlined = must_alloc(1, sizeof(*inlined));
		inlined->count = source_inlined_at(at->function->image, at->image_address,
						   inlined->functions, MOST_INLINED);
		map_put(&walk->inlined, key, inlined);
	}
	for (size_t i = inlined->count; i--;)
		call_stack_push(&walk->scratch, inlined->functions[i]);
}

/* Adds the innermost frame, and tells the event. */
static void emit_stack(struct walk *walk, struct walker *walker, struct traced_event *event,
		       uint64_t address)
{
	const struct location *at = walk_locate(walk, walker, address, event->time_ns);

	push_location(walk, at);
	walk_place(event, at);
	event->frames = walk->scratch.frames;
	event->depth = walk->scratch.depth;
	event->function = event->frames[event->depth - 1].function;
	walker->seen = true;
	walk_emit(walk, event);
	walk->scratch.depth = 0;
}

void stacks_take_operation(struct walk *walk, struct walker *walker, const struct step *step,
			   const struct operation *operation)
{
	struct traced_event event = walk_event(TRACED_OPERATION, walker, step->time_ns);

	event.operation = operation;
	event.count = 1;
	if (walk_takes(walk, walker, step->time_ns))
		emit_stack(walk, walker, &event, step->address);
}

/*
 * Innermost first. A return address may be the first of the next function, so it is taken one
 * back. Frame pointers that are none lead out of the code, and the chain ends there.
 */
static size_t read_chain(struct walk *walk, struct walker *walker, const struct sample *sample,
			 uint64_t *addresses)
{
	struct cursor chain = cursor_over(sample->callchain, 8 * sample->callchain_count);
	uint64_t time = sample->stamp.time ? sample->stamp.time : UNKNOWN;
	bool exact = true;
	size_t count = 0;

	while (chain.left && count < MOST_ADDRESSES) {
		uint64_t address = cursor_u64(&chain);

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			if (address == (uint64_t)PERF_CONTEXT_USER && sample->registers &&
			    sample->stack_size)
				break;
			exact = true;
			continue;
		}
		if (!exact &&
		    (!address ||
		     (count &&
		      is_kernel_address(address) > is_kernel_address(addresses[count - 1])) ||
		     !walk_locate(walk, walker, address - 1, time)->function->image->path))
			break;
		addresses[count++] = address - !exact;
		exact = false;
	}
	return count;
}

static size_t read_stack(struct walk *walk, struct walker *walker, const struct sample *sample,
			 uint64_t *addresses)
{
	size_t count = read_chain(walk, walker, sample, addresses), in_user = 0;

	if (!count && is_kernel_address(sample->ip))
		addresses[count++] = sample->ip;
	if (sample->registers && sample->stack_size)
		count += unwind_sample(walk, walker, sample, addresses + count,
				       MOST_ADDRESSES - count);
	if (!count)
		addresses[count++] = sample->ip;
	while (in_user < count && !is_kernel_address(addresses[count - 1 - in_user]))
		in_user++;
	walk->user_stacks += in_user > 0;
	walk->broken_stacks += in_user == 1;
	return count;
}

static uint64_t duration_of(const struct perf_event_attr *attr, const struct sample *sample)
{
	bool clock = is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
		     is_software(attr, PERF_COUNT_SW_TASK_CLOCK);

	if (clock && (!attr->freq || (attr->sample_type & PERF_SAMPLE_PERIOD)))
		return sample->period;
	/* The kernel tunes the period so that samples come at this rate while the thread runs. */
	return attr->freq && attr->sample_freq ? NS_PER_S / attr->sample_freq : UNKNOWN;
}

static void take_sample(struct walk *walk, const struct sample *sample, int32_t cpu)
{
	uint64_t time = sample->stamp.time ? sample->stamp.time : UNKNOWN;
	struct walker *walker = walk_thread(walk, sample->stamp.pid, sample->stamp.tid, cpu, time);
	uint64_t addresses[MOST_ADDRESSES];
	struct traced_event event;
	size_t count;

	walker->cpu = cpu;
	if (!walk_takes(walk, walker, time))
		return;
	count = read_stack(walk, walker, sample, addresses);
	while (--count)
		push_location(walk, walk_locate(walk, walker, addresses[count], time));
	event = walk_event(TRACED_SAMPLE, walker, time);
	event.count = sample->period;
	event.duration_ns = duration_of(&walk->event->attr.attr, sample);
	emit_stack(walk, walker, &event, sample->ip ? sample->ip : addresses[0]);
}

void stacks_take_record(struct walk *walk, const struct record *record, int32_t cpu)
{
	const struct world *world = &walk->decoding->world;
	struct context_switch change;
	struct sample sample;

	if (world_read_switch(world, record, &change))
		walk_switch(walk, &change, false);
	if (record->type != PERF_RECORD_SAMPLE)
		return;
	if (event_finder_event(&world->events, record) != walk->event) {
		walk->other_samples++;
	} else if (record_read_sample(record, &walk->event->attr.attr, &sample)) {
		take_sample(walk, &sample, sample.stamp.cpu >= 0 ? sample.stamp.cpu : cpu);
	} else {
		walk->result->gaps[GAP_BAD].count++;
		walk->result->gaps[GAP_BAD].bytes += record->size;
	}
}
