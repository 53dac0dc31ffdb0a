/* Looks up threads and code addresses for a walk, and caches the results. */
#include "decode/events/walk.h"

#include <stdlib.h>

void walk_open(struct walk *walk)
{
	walk->points = must_alloc(1 << POINT_CACHE_BITS, sizeof(*walk->points));
}

void walk_close(struct walk *walk)
{
	for (size_t i = 0; i < walk->thread_count; i++) {
		for (size_t k = 0; k < MAX_PARKED_STACKS; k++)
			free(walk->all[i]->parked[k].frames);
		free(walk->all[i]->stack.frames);
	}
	map_free(&walk->threads, free);
	map_free(&walk->missing_code, NULL);
	map_free(&walk->inlined, free);
	free(walk->scratch.frames);
	free(walk->points);
	free(walk->parts);
	free(walk->holes);
	free(walk->call_runs);
	free(walk->all);
}

/* Trace without a known thread gets one state per CPU, so that the CPUs' stacks do not mix. */
static struct thread_state *find_thread_state(struct walk *walk, int32_t pid, int32_t tid,
					      int32_t cpu, uint64_t time, struct validity *validity)
{
	const struct thread_record *record =
		machine_thread(&walk->decoding->machine, tid, time, validity);
	uint64_t key = tid <= 0 ? UINT64_C(1) << 63 | (uint64_t)!tid << 62 | (uint32_t)cpu
		       : record ? (uintptr_t)record
				: UINT64_C(1) << 62 | (uint32_t)tid;
	struct thread_state *state = map_get(&walk->threads, key);

	if (!state) {
		const char *name = !tid ? "swapper" : record ? record->name : NULL;
		bool titled = record && record->title;

		state = must_alloc(1, sizeof(*state));
		state->thread = (struct traced_thread){ (uint32_t)walk->thread_count,
							pid,
							tid,
							name,
							titled ? record->title->text : NULL,
							titled ? record->label : name };
		state->space_validity = NEVER;
		state->time_ns = state->out_ns = state->traced_ns = UNKNOWN;
		state->track = walk->decoding->tracks;
		state->restarted = true;
		state->switch_cpu = -1;
		map_put(&walk->threads, key, state);
		*ARRAY_ADD(walk->all, walk->thread_count) = state;
	}
	return state;
}

struct thread_state *walk_thread(struct walk *walk, int32_t pid, int32_t tid, int32_t cpu,
				 uint64_t time)
{
	if (tid <= 0 || !walk->recent || walk->recent->thread.tid != tid ||
	    !valid_at(&walk->recent_validity, time)) {
		walk->recent_validity = ALWAYS;
		walk->recent = find_thread_state(walk, pid, tid, cpu, time, &walk->recent_validity);
	}
	return walk->recent;
}

struct thread_state *walk_thread_by_id(struct walk *walk, int32_t tid, uint64_t time)
{
	struct validity ignored = ALWAYS;
	const struct thread_record *record =
		machine_thread(&walk->decoding->machine, tid, time, &ignored);

	return walk_thread(walk, record ? record->pid : -1, tid, -1, time);
}

void walk_locate_uncached(struct walk *walk, const struct thread_state *state,
			  struct cached_point *known, uint64_t address, uint64_t time)
{
	struct machine_state *machine = &walk->decoding->machine;
	struct code_point *point = &known->point;
	const struct region *region;

	*known = (struct cached_point){ { NULL, address, address }, state->space, ALWAYS };
	region = machine_region(machine, state->space, address, time, &known->validity);
	if (region)
		point->image_address = region_address(region, address);
	if (region && region->function)
		point->function = region->function;
	else
		point->function = image_function(region ? region->image : machine->images.unmapped,
						 point->image_address);
}
