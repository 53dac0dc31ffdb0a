/* Turns samples and SPE operations into events with stacks. */
#include "decode/events/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/wait_records.h"
#include "decode/events/holes.h"
#include "decode/events/unwind.h"
#include "symbols/source_lines.h"

enum {
	MAX_SAMPLED_FRAMES = 1024,
	MAX_INLINED = 16,
	MAX_CHAIN_MARKS = 2, /* PERF_CONTEXT_KERNEL and PERF_CONTEXT_USER */
};

struct inlined_frames {
	size_t count;
	const struct function *functions[MAX_INLINED];
};

static void push_function(struct walk *walk, const struct function *function)
{
	*call_stack_push(&walk->scratch) =
		(struct call_frame){ function, UNKNOWN, 0, ENTRY_FOUND, false };
}

static void push_point(struct walk *walk, const struct code_point *at)
{
	uint64_t key = (uint64_t)at->function->id << 32 | (uint32_t)at->image_address;
	struct inlined_frames *inlined;

	push_function(walk, at->function);
	if (!walk->options.inlined)
		return;
	inlined = map_get(&walk->inlined, key);
	if (!inlined) {
		inlined = must_alloc(1, sizeof(*inlined));
		inlined->count = source_inlined_at(at->function->image, at->image_address,
						   inlined->functions, MAX_INLINED);
		map_put(&walk->inlined, key, inlined);
		walk->found_inlined |= inlined->count > 0;
	}
	for (size_t i = inlined->count; i--;)
		push_function(walk, inlined->functions[i]);
}

/* Adds the innermost frame, and reports the event. */
static void emit_stack(struct walk *walk, struct thread_state *state, struct traced_event *event,
		       uint64_t address)
{
	const struct code_point *at = walk_locate(walk, state, address, event->time_ns);

	push_point(walk, at);
	walk_set_location(event, at);
	event->frames = walk->scratch.frames;
	event->depth = walk->scratch.depth;
	event->function = event->frames[event->depth - 1].function;
	state->seen = true;
	walk_emit(walk, event);
	walk->scratch.depth = 0;
}

void stacks_add_operation(struct walk *walk, struct thread_state *state, const struct step *step,
			  const struct operation *operation)
{
	struct traced_event event = walk_event(TRACED_OPERATION, state, step->time_ns);

	event.operation = operation;
	event.count = 1;
	if (walk_accepts(walk, state, step->time_ns))
		emit_stack(walk, state, &event, step->address);
}

/* The kernel stops at sample_max_stack addresses, not counting the marks (perf_callchain_store). */
static bool is_chain_full(const struct event_sample *taken)
{
	uint64_t max = taken->event->attr.attr.sample_max_stack, count = 0, address;

	max = max ? max : PERF_MAX_STACK_DEPTH;
	for (size_t i = 0;
	     taken->sample.callchain_count >= max && i < taken->sample.callchain_count; i++) {
		memcpy(&address, taken->sample.callchain + i * sizeof(address), sizeof(address));
		count += address < (uint64_t)PERF_CONTEXT_MAX;
	}
	return count == max;
}

/*
 * Reads the callchain, innermost first. A return address may be the first byte of the next
 * function, so one is subtracted from it. An invalid frame pointer leads outside mapped code, and
 * the chain ends there.
 */
static size_t read_chain(struct walk *walk, struct thread_state *state, const struct sample *sample,
			 struct code_point *points)
{
	bool exact = true;
	size_t count = 0;

	for (size_t i = 0; i < sample->callchain_count && count < MAX_SAMPLED_FRAMES; i++) {
		const struct code_point *at;
		uint64_t address;

		memcpy(&address, sample->callchain + i * sizeof(address), sizeof(address));
		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			if (address == (uint64_t)PERF_CONTEXT_USER && sample->registers &&
			    sample->stack_size)
				break;
			exact = true;
			continue;
		}
		if (walk->options.user_stacks_only && is_kernel_address(address))
			continue;
		exact |= !count;
		if (!exact && (!address || is_kernel_address(address) >
						   is_kernel_address(points[count - 1].address)))
			break;
		at = walk_locate(walk, state, address - !exact, sample->sample_id.time);
		if (!exact && !at->function->image->path)
			break;
		points[count++] = *at;
		exact = false;
	}
	return count;
}

/* Returns the new count. Imprecise call frame information may name a caller that the chain has. */
static size_t add_leaf_caller(struct walk *walk, struct thread_state *state,
			      const struct event_sample *taken, struct code_point *points,
			      size_t count)
{
	const struct code_point *caller;
	size_t next = 0;

	while (next < count && is_kernel_address(points[next].address))
		next++;
	if (next == count || count == MAX_SAMPLED_FRAMES)
		return count;
	caller = unwind_leaf_caller(walk, state, taken, &points[next++]);
	if (!caller || (next < count && points[next].address == caller->address))
		return count;
	memmove(points + next + 1, points + next, (count - next) * sizeof(*points));
	points[next] = *caller;
	return count + 1;
}

/* Sets *CUT if the outermost frames are missing because the stack was too deep. */
static size_t read_stack(struct walk *walk, struct thread_state *state,
			 const struct event_sample *taken, struct code_point *points, bool *cut)
{
	const struct sample *sample = &taken->sample;
	size_t count = read_chain(walk, state, sample, points), in_user = 0;
	bool unwinds = sample->registers && sample->stack_size;
	enum stack_end end = STACK_BROKEN;

	/* A chain that filled up with invalid addresses has been ended earlier. */
	*cut = count == MAX_SAMPLED_FRAMES ||
	       (count + MAX_CHAIN_MARKS >= sample->callchain_count && is_chain_full(taken));
	if (!count && is_kernel_address(sample->ip) && !walk->options.user_stacks_only)
		points[count++] = *walk_locate(walk, state, sample->ip, sample->sample_id.time);
	if (unwinds)
		count += unwind_sample(walk, state, taken, points + count,
				       MAX_SAMPLED_FRAMES - count, &end);
	else if (sample->registers || sample->stack_size)
		count = add_leaf_caller(walk, state, taken, points, count);
	*cut |= end == STACK_CUT;
	if (!count && walk->options.user_stacks_only && is_kernel_address(sample->ip))
		return 0;
	if (!count)
		points[count++] = *walk_locate(walk, state, sample->ip, sample->sample_id.time);
	while (in_user < min_u64(count, 2) &&
	       !is_kernel_address(points[count - 1 - in_user].address))
		in_user++;
	walk->result->user_stacks += in_user > 0;
	/* A chain of frame pointers does not show whether it is whole, unless it has no caller. */
	walk->result->broken_stacks +=
		in_user && !*cut && (unwinds ? end == STACK_BROKEN : in_user == 1);
	return count;
}

static uint64_t duration_of(const struct perf_event_attr *attr, const struct sample *sample)
{
	if (event_is_clock(attr) && (!attr->freq || (attr->sample_type & PERF_SAMPLE_PERIOD)))
		return sample->period;
	/* The kernel tunes the period so that samples come at this rate while the thread runs. */
	return attr->freq && attr->sample_freq ? NS_PER_S / attr->sample_freq : UNKNOWN;
}

/* Gives a cut stack a root that says so. Otherwise a frame from its middle would seem to be one. */
static void push_truncated(struct walk *walk)
{
	struct decoding *decoding = walk->decoding;

	if (!decoding->truncated)
		decoding->truncated =
			image_add_function(decoding->machine.images.unmapped, TRUNCATED_NAME, 0, 0);
	push_function(walk, decoding->truncated);
	walk->result->cut_stacks++;
}

static void add_other_sample(struct walk *walk, const struct event_sample *taken)
{
	const struct sample_id *id = &taken->sample.sample_id;
	struct traced_event event;

	if (event_is_for_waits(&taken->event->attr.attr))
		return;
	if (!walk->options.other_events) {
		walk->other_samples += walk->decoding->content == CONTENT_SAMPLES;
		return;
	}
	if (id->time == UNKNOWN ||
	    !filter_accepts(&walk->options.filter, id->cpu, id->pid, id->tid, id->time))
		return;
	event = walk_event(TRACED_OTHER_SAMPLE,
			   walk_thread(walk, id->pid, id->tid, id->cpu, id->time), id->time);
	event.cpu = id->cpu;
	event.perf_event = taken->event;
	event.count = max_u64(taken->sample.period, 1);
	walk_emit(walk, &event);
}

void stacks_add_sample(struct walk *walk, const struct event_sample *taken)
{
	const struct sample *sample = &taken->sample;
	const struct sample_id *id = &sample->sample_id;
	struct code_point points[MAX_SAMPLED_FRAMES];
	struct thread_state *state;
	struct traced_event event;
	size_t count;
	bool cut;

	if (taken->event != (walk->options.event ? walk->options.event : walk->decoding->event) &&
	    !walk->options.all_events) {
		add_other_sample(walk, taken);
		return;
	}
	state = walk_thread(walk, id->pid, id->tid, id->cpu, id->time);
	state->cpu = id->cpu;
	state->sampled_ns = id->time;
	if (id->tid == walk->call_tid)
		holes_add_running(walk, id->cpu, id->time, false);
	if (!walk_accepts(walk, state, id->time))
		return;
	count = read_stack(walk, state, taken, points, &cut);
	if (!count)
		return;
	walk->stacks++;
	if (cut)
		push_truncated(walk);
	while (--count)
		push_point(walk, &points[count]);
	event = walk_event(TRACED_SAMPLE, state, id->time);
	event.perf_event = taken->event;
	event.count = sample->period;
	event.duration_ns = duration_of(&taken->event->attr.attr, sample);
	emit_stack(walk, state, &event,
		   sample->ip && !walk->options.user_stacks_only ? sample->ip : points[0].address);
}
