/* Takes the largest group of stacks off the rest, several times, for each kind of cause. */
#include "decode/explain/on_cpu.h"

#include <stdlib.h>

#include "base/memory.h"
#include "decode/events/wait_reasons.h"

enum {
	MOST_PERCENT = 60,
	PART_PERCENT = 10,
	MIN_SAMPLES = 3, /* fewer do not show where the time went */
	MAX_GROUPS = 5,  /* of each kind */
};

struct stack_set {
	struct stack_weight *items;
	size_t count;
	uint64_t weight;
};

struct frame_sum {
	const struct stack *frame;
	uint64_t weight;
};

struct grouping {
	const struct account *account;
	uint64_t weight, min_weight;
	struct cause **causes;
	size_t *count;
};

static void set_add(struct stack_set *set, const struct stack_weight *item)
{
	*ARRAY_ADD(set->items, set->count) = *item;
	set->weight += item->weight;
}

/* Returns a struct frame_sum for each kernel frame, with the weight of the stacks that have it. */
static struct map sum_kernel_frames(const struct stack_set *set)
{
	struct map sums = { 0 };

	for (size_t i = 0; i < set->count; i++) {
		for (const struct stack *frame = set->items[i].kernel; frame;
		     frame = frame->caller) {
			struct frame_sum *sum = map_get(&sums, frame->id);

			if (!sum) {
				sum = must_alloc(1, sizeof(*sum));
				sum->frame = frame;
				map_put(&sums, frame->id, sum);
			}
			sum->weight += set->items[i].weight;
		}
	}
	return sums;
}

/* Returns the deepest frame that has at least WEIGHT, or NULL. */
static const struct stack *deepest_with(const struct map *sums, uint64_t weight)
{
	const struct stack *found = NULL;
	const struct frame_sum *sum;

	for (size_t at = 0; (sum = map_next(sums, &at));)
		if (sum->weight >= weight && (!found || sum->frame->depth > found->depth))
			found = sum->frame;
	return found;
}

static uint64_t most_of(uint64_t weight)
{
	return weight - scale(weight, 100 - MOST_PERCENT, 100);
}

/*
 * The weight of the stacks that have a function. Functions are compared, not whole stacks, because
 * the outer frames differ where a stack was cut, or where flow has yet to reveal a caller.
 */
struct function_sum {
	const struct stack *frame; /* in its heaviest stack */
	uint64_t weight, heaviest;
	const struct stack_weight *counted; /* so that recursion counts once */
};

static void add_to_function(struct map *sums, const struct stack *frame,
			    const struct stack_weight *item)
{
	struct function_sum *sum = map_get(sums, frame->function->id);

	if (!sum) {
		sum = must_alloc(1, sizeof(*sum));
		map_put(sums, frame->function->id, sum);
	}
	if (sum->counted == item)
		return;
	sum->counted = item;
	sum->weight += item->weight;
	if (!sum->frame || item->weight > sum->heaviest ||
	    (item->weight == sum->heaviest && frame->id < sum->frame->id)) {
		sum->heaviest = item->weight;
		sum->frame = frame;
	}
}

/* Of the functions that have ENOUGH, the one that has least is the deepest. */
static bool is_better(const struct function_sum *sum, const struct function_sum *best,
		      uint64_t enough)
{
	if (!best)
		return true;
	if (sum->weight == best->weight)
		return sum->frame->depth > best->frame->depth;
	return sum->weight >= enough && best->weight >= enough ? sum->weight < best->weight
							       : sum->weight > best->weight;
}

/*
 * An interpreter's frames stand for different functions, and the frames beyond them are shared by
 * the whole program. Neither would say where the time went, so a group never reaches across one.
 * Without a JIT, the time in its helpers is the interpreted code's, so a group may end at it.
 */
static const struct stack *shared_caller(const struct stack *frame)
{
	const struct interpreter *caller = frame->caller ? frame_interpreter(frame->caller) : NULL;

	return frame_interpreter(frame) || (caller && !caller->has_no_jit) ? NULL : frame->caller;
}

/* Returns a frame of the deepest function that most of SET shares, or else of the largest. */
static const struct stack *shared_by_most(const struct stack_set *set, uint64_t min_weight)
{
	const struct function_sum *sum, *best = NULL;
	const struct stack *found;
	struct map sums = { 0 };

	for (size_t i = 0; i < set->count; i++) {
		const struct stack *own = stack_own_frame(set->items[i].user);
		const struct image *stripped =
			own && !own->function->name ? own->function->image : NULL;

		for (const struct stack *frame = own; frame; frame = shared_caller(frame))
			if (frame == own ||
			    (function_is_own(frame->function) && !frame_is_stub(frame) &&
			     (frame->function->name || frame->function->image == stripped)))
				add_to_function(&sums, frame, &set->items[i]);
	}
	for (size_t at = 0; (sum = map_next(&sums, &at));)
		if (sum->weight >= min_weight && is_better(sum, best, most_of(set->weight)))
			best = sum;
	found = best ? best->frame : NULL;
	map_free(&sums, free);
	return found;
}

/* Returns the innermost frame of STACK that has FUNCTION, or NULL. Sets *CALLEE to the one within.
 */
static const struct stack *find_function(const struct stack *stack, const struct function *function,
					 const struct stack **callee)
{
	const struct stack *own = stack_own_frame(stack);
	bool is_past_own = false;

	for (*callee = NULL; stack && stack->function != function;
	     stack = is_past_own ? shared_caller(stack) : stack->caller) {
		is_past_own |= stack == own;
		if (!frame_is_stub(stack))
			*callee = stack;
	}
	return stack;
}

static uint64_t time_of(const struct grouping *grouping, uint64_t weight)
{
	return scale(weight, grouping->account->run_ns, grouping->weight);
}

/* If most of the time is in one callee, which is then the runtime's, that joins the stack. */
static void find_parts(const struct grouping *grouping, struct cause *cause,
		       const struct stack_set *set)
{
	uint64_t min_weight = max_u64(scale(set->weight, PART_PERCENT, 100), grouping->min_weight);
	const struct function_sum *sum, *best;
	const struct stack *callee;
	struct map sums = { 0 };

	for (size_t i = 0; i < set->count; i++)
		if (find_function(set->items[i].user, cause->stack->function, &callee) && callee)
			add_to_function(&sums, callee, &set->items[i]);
	for (; cause->part_count < MAX_CAUSE_PARTS; cause->part_count++) {
		best = NULL;
		for (size_t at = 0; (sum = map_next(&sums, &at));)
			if (!best || sum->weight > best->weight)
				best = sum;
		if (!best || best->weight < min_weight)
			break;
		if (best->weight >= most_of(set->weight) &&
		    stack_own_frame(best->frame) != best->frame) {
			cause->stack = best->frame;
			break;
		}
		cause->parts[cause->part_count] =
			(struct cause_part){ best->frame->function,
					     time_of(grouping, best->weight) };
		free(map_remove(&sums, best->frame->function->id));
	}
	map_free(&sums, free);
}

static struct cause *add_cause(const struct grouping *grouping, enum cause_kind kind, uint64_t ns)
{
	const struct account *account = grouping->account;
	struct cause *cause = ARRAY_ADD(*grouping->causes, *grouping->count);

	*cause = (struct cause){ kind, ns, account->run_count, .on_cpu = true, .cpu = -1 };
	for (size_t i = 0; i < account->run_count; i++)
		if (period_length(account->runs[i].period) > period_length(cause->longest))
			cause->longest = account->runs[i].period;
	return cause;
}

static void add_group(const struct grouping *grouping, enum cause_kind kind,
		      const struct stack_set *set, const struct stack *stack)
{
	struct cause *cause = add_cause(grouping, kind, time_of(grouping, set->weight));
	struct map sums = sum_kernel_frames(set);

	cause->stack = stack;
	cause->kernel_stack = deepest_with(&sums, most_of(set->weight));
	if (stack)
		find_parts(grouping, cause, set);
	if (cause->kernel_stack && kind != CAUSE_INTERRUPT)
		cause->syscall = reason_syscall(cause->kernel_stack, cause->stack);
	map_free(&sums, free);
}

/* Takes ownership of REST. What has too few samples for a group of its own is left out. */
static void add_groups(const struct grouping *grouping, enum cause_kind kind, struct stack_set rest)
{
	for (int i = 1; rest.weight >= grouping->min_weight; i++) {
		const struct stack *stack =
			i < MAX_GROUPS ? shared_by_most(&rest, grouping->min_weight) : NULL;
		const struct stack *callee;
		struct stack_set group = { 0 }, others = { 0 };

		for (size_t k = 0; k < rest.count; k++)
			set_add(!stack || find_function(rest.items[k].user, stack->function,
							&callee)
					? &group
					: &others,
				&rest.items[k]);
		add_group(grouping, kind, &group, stack);
		free(group.items);
		free(rest.items);
		rest = others;
	}
	free(rest.items);
}

void on_cpu_add_causes(const struct decoding *decoding, const struct account *account,
		       struct cause **causes, size_t *count)
{
	struct grouping grouping = { account, 0,
				     decoding->content == CONTENT_FLOW ? 1 : MIN_SAMPLES, causes,
				     count };
	struct stack_set sets[CAUSE_INTERRUPT + 1] = { 0 };
	const struct stack_weight *item;
	uint64_t left = account->run_ns;
	size_t first = *count;

	for (size_t at = 0; (item = map_next(&account->weights, &at));) {
		set_add(&sets[reason_of_sample(item->kernel)], item);
		grouping.weight += item->weight;
	}
	for (enum cause_kind kind = 0; kind <= CAUSE_INTERRUPT; kind++)
		add_groups(&grouping, kind, sets[kind]);
	for (size_t i = first; i < *count; i++)
		left -= (*causes)[i].ns;
	/* Each group's time was rounded down. */
	if (*count > first && left <= *count - first)
		(*causes)[first].ns += left;
	else if (left)
		add_cause(&grouping, CAUSE_RUNNING, left)->missing =
			grouping.weight || (decoding->content == CONTENT_SAMPLES &&
					    decoding_profile_event(decoding))
				? MISSING_FEW_SAMPLES
				: MISSING_PROFILE;
}
