/*
 * From instruction flow to call stacks. The trace has no stack pointer, so a return is matched to
 * the call that it comes back after, and whatever fits no call is told by where it lands.
 */
#include "decode/walk.h"

enum {
	LONGEST_CALL = 8 /* bytes, with prefixes */
};

static struct call_frame *top_of(const struct walker *walker)
{
	return &walker->stack.frames[walker->stack.depth - 1];
}

static void tell_enter(struct walk *walk, struct walker *walker, size_t depth)
{
	struct traced_event event = walk_event(TRACED_ENTER, walker, walker->time_ns);

	event.depth = depth;
	event.function = walker->stack.frames[depth - 1].function;
	event.afresh = walker->afresh;
	walker->afresh = false;
	walk_emit(walk, &event);
}

static void tell_leave(struct walk *walk, struct walker *walker, size_t depth, bool cut)
{
	struct traced_event event = walk_event(TRACED_LEAVE, walker, walker->time_ns);

	event.depth = depth;
	event.function = walker->stack.frames[depth - 1].function;
	event.duration_ns = elapsed(walker->stack.frames[depth - 1].since_ns, walker->time_ns);
	event.cut = cut;
	walk_emit(walk, &event);
}

/* Frames that were there before anyone looked count from now. */
static void show(struct walk *walk, struct walker *walker)
{
	walker->shown = walker->seen = walker->afresh = true;
	walker->stack_ns = walker->time_ns;
	for (size_t i = 0; i < walker->stack.depth; i++) {
		walker->stack.frames[i].entry = ENTRY_FOUND;
		walker->stack.frames[i].since_ns = walker->time_ns;
		tell_enter(walk, walker, i + 1);
	}
}

static void hide(struct walk *walk, struct walker *walker)
{
	for (size_t depth = walker->stack.depth; walker->shown && depth; depth--)
		tell_leave(walk, walker, depth, true);
	walker->shown = false;
}

static void start_afresh(struct walk *walk, struct walker *walker)
{
	bool shown = walker->shown;

	hide(walk, walker);
	walker->stack.depth = 0;
	walker->inner_call = false;
	if (shown)
		show(walk, walker);
}

void calls_cut(struct walk *walk, struct walker *walker)
{
	hide(walk, walker);
	start_afresh(walk, walker);
	for (size_t i = 0; walker->next_parked && i < MOST_PARKED_STACKS; i++)
		walker->parked[i].depth = 0;
	walker->next_parked = 0;
	walker->left = (struct departure){ 0 };
}

static bool is_start(const struct code_point *at)
{
	return at->function->name && at->image_address == at->function->address;
}

static void push(struct walk *walk, struct walker *walker, struct call_frame frame)
{
	if (walker->stack.depth == MOST_FRAMES_DEEP)
		start_afresh(walk, walker);
	frame.since_ns = frame.entry == ENTRY_REVEALED ? walker->stack_ns : walker->time_ns;
	*call_stack_push(&walker->stack) = frame;
	walker->entered = true;
	if (walker->shown)
		tell_enter(walk, walker, walker->stack.depth);
}

static void enter(struct walk *walk, struct walker *walker, const struct code_point *at,
		  uint64_t call_site, bool loose)
{
	enum frame_entry entry = is_start(at) && !at->function->cold ? ENTRY_CALLED : ENTRY_FOUND;

	push(walk, walker, (struct call_frame){ at->function, 0, call_site, entry, loose });
}

static void pop_to(struct walk *walk, struct walker *walker, size_t depth)
{
	for (; walker->stack.depth > depth; walker->stack.depth--)
		if (walker->shown)
			tell_leave(walk, walker, walker->stack.depth, false);
}

static bool comes_back(uint64_t call_site, uint64_t address)
{
	return call_site && address - call_site <= LONGEST_CALL;
}

/* The top frame should be AT's. It is not where a stack's first frame had a caller after all. */
static void settle(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	if (!walker->stack.depth)
		push(walk, walker, (struct call_frame){ at->function, .entry = ENTRY_REVEALED });
	else if (top_of(walker)->function != at->function)
		enter(walk, walker, at, 0, true);
}

static bool return_to_caller(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	for (size_t depth = walker->stack.depth; depth--;) {
		if (!comes_back(walker->stack.frames[depth].call_site, at->address))
			continue;
		pop_to(walk, walker, depth);
		settle(walk, walker, at);
		return true;
	}
	return false;
}

/* As longjmp and exceptions do. Code without a name could be any function. */
static bool unwind_to_function(struct walk *walk, struct walker *walker,
			       const struct code_point *at)
{
	if (!at->function->name || is_start(at))
		return false;
	for (size_t depth = walker->stack.depth; depth; depth--) {
		if (walker->stack.frames[depth - 1].function != at->function)
			continue;
		pop_to(walk, walker, depth);
		return true;
	}
	return false;
}

static void swap_stack(struct walk *walk, struct walker *walker, struct call_stack *other)
{
	struct call_stack left = walker->stack;
	bool shown = walker->shown;

	hide(walk, walker);
	walker->stack = *other;
	*other = left;
	if (shown)
		show(walk, walker);
}

/* A stack is resumed just after the call that left it, which is its top frame's. */
static bool resume_parked(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	for (size_t i = 0; walker->next_parked && i < MOST_PARKED_STACKS; i++) {
		struct call_stack *parked = &walker->parked[i];

		if (!parked->depth ||
		    !comes_back(parked->frames[parked->depth - 1].call_site, at->address))
			continue;
		parked->depth--;
		swap_stack(walk, walker, parked);
		settle(walk, walker, at);
		return true;
	}
	return false;
}

static void begin_stack(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	struct call_stack *parked = &walker->parked[walker->next_parked++ % MOST_PARKED_STACKS];

	parked->depth = 0;
	swap_stack(walk, walker, parked);
	enter(walk, walker, at, 0, false);
}

static void replace_top(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	struct call_frame top;

	if (top_of(walker)->function->cold && walker->stack.depth > 1)
		pop_to(walk, walker, walker->stack.depth - 1);
	top = *top_of(walker);
	pop_to(walk, walker, walker->stack.depth - 1);
	enter(walk, walker, at, top.call_site, top.loose);
}

static void jump(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	const struct function *from = top_of(walker)->function;

	if (at->function == from)
		return;
	if (at->function->cold && !unwind_to_function(walk, walker, at))
		enter(walk, walker, at, 0, false);
	else if (at->function->cold || resume_parked(walk, walker, at) ||
		 unwind_to_function(walk, walker, at))
		return;
	else if (at->function->name && !is_start(at) && at->function->image != from->image)
		begin_stack(walk, walker, at);
	else
		replace_top(walk, walker, at);
}

static void return_to(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	size_t depth = walker->stack.depth;

	if (return_to_caller(walk, walker, at) || resume_parked(walk, walker, at))
		return;
	if (depth > 1 && top_of(walker)->function->cold)
		depth--;
	if (walker->stack.frames[depth - 1].loose ||
	    (!walker->stack.frames[depth - 1].call_site && !is_start(at))) {
		pop_to(walk, walker, depth - 1);
		settle(walk, walker, at);
	} else if (!unwind_to_function(walk, walker, at)) {
		begin_stack(walk, walker, at);
	}
}

static void call(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	const struct departure *left = &walker->left;

	if (!left->interrupted && at->function == top_of(walker)->function && at->function->name &&
	    !is_start(at)) {
		walker->inner_call = at->address - left->from > 5;
		return;
	}
	push(walk, walker,
	     (struct call_frame){ at->function, 0, left->from, ENTRY_CALLED, left->interrupted });
}

/* The thread was in the kernel, or outside an address filter, or did not run. */
static void resume(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	const struct departure *left = &walker->left;

	if (comes_back(left->from, at->address))
		return;
	/* A signal handler returns into a trampoline, whose rt_sigreturn never comes back. */
	if (left->trampoline)
		pop_to(walk, walker, walker->stack.depth - 1);
	if (return_to_caller(walk, walker, at) || unwind_to_function(walk, walker, at))
		return;
	if (!walker->stack.depth)
		enter(walk, walker, at, 0, false);
	else if (is_start(at) || at->function != top_of(walker)->function)
		enter(walk, walker, at, left->from, true);
}

/*
 * After code that could not be decoded, only a return to a known call site shows which frames are
 * still there. Otherwise the stack is set aside, if there is a call that may yet return into it.
 */
static void rejoin(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	if (return_to_caller(walk, walker, at) || resume_parked(walk, walker, at))
		return;
	if (top_of(walker)->call_site) {
		begin_stack(walk, walker, at);
		return;
	}
	start_afresh(walk, walker);
	enter(walk, walker, at, 0, false);
}

static void arrive(struct walk *walk, struct walker *walker, const struct code_point *at)
{
	const struct departure *left = &walker->left;
	bool kernel = is_kernel_address(at->address), was_kernel = is_kernel_address(left->from);
	bool inner = walker->inner_call;

	if (left->branch == BRANCH_RETURN)
		walker->inner_call = false;
	if (!walker->stack.depth) {
		start_afresh(walk, walker);
		enter(walk, walker, at, 0, false);
	} else if (left->skipped)
		rejoin(walk, walker, at);
	else if (left->paused)
		resume(walk, walker, at);
	else if (kernel && !was_kernel)
		push(walk, walker,
		     (struct call_frame){ at->function, 0, left->from, ENTRY_CALLED, true });
	else if (left->interrupted && at->address == left->from)
		return;
	else if (left->branch == BRANCH_CALL || left->interrupted)
		call(walk, walker, at);
	else if ((left->branch == BRANCH_RETURN && !inner) || (was_kernel && !kernel))
		return_to(walk, walker, at);
	else
		jump(walk, walker, at);
}

/* A call that ends outside the trace ends when the thread leaves it, not when it comes back. */
void calls_pause(struct walk *walk, struct walker *walker)
{
	struct departure *left = &walker->left;

	if (!left->paused && left->branch == BRANCH_RETURN && walker->stack.depth) {
		pop_to(walk, walker, walker->stack.depth - 1);
		*left = (struct departure){ 0 };
	}
	left->paused = true;
}

bool calls_resumes_elsewhere(const struct walker *walker, uint64_t address)
{
	const struct departure *left = &walker->left;

	if (!left->paused)
		return !walker->stack.depth;
	return left->interrupted ? address != left->from : !comes_back(left->from, address);
}

/* Brings the stack to ADDRESS. Returns where that is, and in *SINCE when its time began. */
static const struct code_point *move(struct walk *walk, struct walker *walker,
				     const struct step *step, uint64_t *since)
{
	const struct code_point *at = walk_locate(walk, walker, step->address, step->time_ns);
	uint64_t now = walker->time_ns == UNKNOWN ? step->time_ns
						  : max_u64(step->time_ns, walker->time_ns);
	bool same_place = walker->left.paused && comes_back(walker->left.from, at->address);

	if (walker->doubtful && !same_place)
		calls_cut(walk, walker);
	if (walker->stack_space != walker->space && !is_kernel_address(at->address)) {
		if (walker->stack_space)
			calls_cut(walk, walker);
		walker->stack_space = walker->space;
	}
	walker->doubtful = false;
	if (!walk_takes(walk, walker, now))
		hide(walk, walker);
	if (!walker->stack.depth || walker->time_ns == UNKNOWN || !walker->shown ||
	    walker->left.skipped || (walker->left.paused && !same_place))
		walker->time_ns = now;
	if (!walker->shown && walk_takes(walk, walker, now))
		show(walk, walker);
	*since = walker->time_ns;
	walker->entered = false;
	arrive(walk, walker, at);
	walker->time_ns = now;
	walker->ran = true;
	return at;
}

void calls_run(struct walk *walk, struct walker *walker, const struct step *range)
{
	bool returned = walker->left.branch == BRANCH_RETURN && !walker->left.paused;
	uint64_t since;
	const struct code_point *at = move(walk, walker, range, &since);
	struct traced_event event = walk_event(TRACED_RANGE, walker, walker->time_ns);

	walker->left = (struct departure){
		.from = range->value,
		.branch = range->detail,
		.trampoline = returned && range->detail == BRANCH_OTHER && walker->entered &&
			      top_of(walker)->entry != ENTRY_REVEALED,
	};
	walk->ranges++;
	if (!walker->shown)
		return;
	walk_place(&event, at);
	event.duration_ns = elapsed(since, walker->time_ns);
	event.count = range->count;
	event.value = range->value;
	walk_emit(walk, &event);
}

static bool has_code(struct walk *walk, struct walker *walker, const struct step *step)
{
	const struct code_point *at = walk_locate(walk, walker, step->address, step->time_ns);
	size_t size;

	return at->function->image->is_uprobes ||
	       image_code(at->function->image, at->image_address, &size);
}

void calls_interrupt(struct walk *walk, struct walker *walker, const struct step *step)
{
	struct step before = *step;
	uint64_t since;

	if (!walker->stack.depth || (walker->left.skipped && !has_code(walk, walker, step)))
		return;
	/* The time up to here belongs to the next range. */
	if (!walker->left.paused && !walker->left.skipped)
		before.time_ns = walker->time_ns;
	move(walk, walker, &before, &since);
	walker->left = (struct departure){ .from = step->address, .interrupted = true };
}

void calls_skip(struct walk *walk, struct walker *walker, const struct step *gap)
{
	/* With code at its address, the gap follows a return whose target is not in the trace. */
	if (!has_code(walk, walker, gap))
		calls_interrupt(walk, walker, gap);
	else if (walker->left.branch == BRANCH_RETURN && walker->stack.depth)
		pop_to(walk, walker, walker->stack.depth - 1);
	walker->left = (struct departure){ .skipped = true };
	walker->ran = true;
}
