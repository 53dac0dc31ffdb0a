/*
 * From instruction flow to call stacks. The trace has no stack pointer, so a return is matched to
 * the call that it comes back after, and whatever fits no call is told by where it lands.
 */
#include "decode/events/calls.h"

enum {
	LONGEST_CALL = 8 /* bytes, with prefixes */
};

static struct call_frame *top_of(const struct thread_state *state)
{
	return &state->stack.frames[state->stack.depth - 1];
}

static void tell_enter(struct walk *walk, struct thread_state *state, size_t depth)
{
	struct traced_event event = walk_event(TRACED_ENTER, state, state->time_ns);

	event.depth = depth;
	event.function = state->stack.frames[depth - 1].function;
	event.afresh = state->afresh;
	state->afresh = false;
	walk_emit(walk, &event);
}

static void tell_leave(struct walk *walk, struct thread_state *state, size_t depth, bool cut)
{
	struct traced_event event = walk_event(TRACED_LEAVE, state, state->time_ns);

	event.depth = depth;
	event.function = state->stack.frames[depth - 1].function;
	event.duration_ns = elapsed(state->stack.frames[depth - 1].since_ns, state->time_ns);
	event.cut = cut;
	walk_emit(walk, &event);
}

/* Frames that were there before anyone looked count from now. */
static void show(struct walk *walk, struct thread_state *state)
{
	state->shown = state->seen = state->afresh = true;
	state->stack_ns = state->time_ns;
	for (size_t i = 0; i < state->stack.depth; i++) {
		state->stack.frames[i].entry = ENTRY_FOUND;
		state->stack.frames[i].since_ns = state->time_ns;
		tell_enter(walk, state, i + 1);
	}
}

static void hide(struct walk *walk, struct thread_state *state)
{
	for (size_t depth = state->stack.depth; state->shown && depth; depth--)
		tell_leave(walk, state, depth, true);
	state->shown = false;
}

static void start_afresh(struct walk *walk, struct thread_state *state)
{
	bool shown = state->shown;

	hide(walk, state);
	state->stack.depth = 0;
	state->inner_call = false;
	if (shown)
		show(walk, state);
}

void calls_cut(struct walk *walk, struct thread_state *state)
{
	hide(walk, state);
	start_afresh(walk, state);
	for (size_t i = 0; state->next_parked && i < MAX_PARKED_STACKS; i++)
		state->parked[i].depth = 0;
	state->next_parked = 0;
	state->left = (struct departure){ 0 };
}

static bool is_start(const struct code_point *at)
{
	return at->function->name && at->image_address == at->function->address;
}

static void push(struct walk *walk, struct thread_state *state, struct call_frame frame)
{
	if (state->stack.depth == MAX_FRAMES_DEEP)
		start_afresh(walk, state);
	frame.since_ns = frame.entry == ENTRY_REVEALED ? state->stack_ns : state->time_ns;
	*call_stack_push(&state->stack) = frame;
	state->entered = true;
	if (state->shown)
		tell_enter(walk, state, state->stack.depth);
}

static void enter(struct walk *walk, struct thread_state *state, const struct code_point *at,
		  uint64_t call_site, bool loose)
{
	enum frame_entry entry = is_start(at) && !at->function->cold ? ENTRY_CALLED : ENTRY_FOUND;

	push(walk, state, (struct call_frame){ at->function, 0, call_site, entry, loose });
}

static void pop_to(struct walk *walk, struct thread_state *state, size_t depth)
{
	for (; state->stack.depth > depth; state->stack.depth--)
		if (state->shown)
			tell_leave(walk, state, state->stack.depth, false);
}

static bool comes_back(uint64_t call_site, uint64_t address)
{
	return call_site && address - call_site <= LONGEST_CALL;
}

/* The top frame should be AT's. It is not where a stack's first frame had a caller after all. */
static void settle(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	if (!state->stack.depth)
		push(walk, state, (struct call_frame){ at->function, .entry = ENTRY_REVEALED });
	else if (top_of(state)->function != at->function)
		enter(walk, state, at, 0, true);
}

static bool return_to_caller(struct walk *walk, struct thread_state *state,
			     const struct code_point *at)
{
	for (size_t depth = state->stack.depth; depth--;) {
		if (!comes_back(state->stack.frames[depth].call_site, at->address))
			continue;
		pop_to(walk, state, depth);
		settle(walk, state, at);
		return true;
	}
	return false;
}

/* As longjmp and exceptions do. Code without a name could be any function. */
static bool unwind_to_function(struct walk *walk, struct thread_state *state,
			       const struct code_point *at)
{
	if (!at->function->name || is_start(at))
		return false;
	for (size_t depth = state->stack.depth; depth; depth--) {
		if (state->stack.frames[depth - 1].function != at->function)
			continue;
		pop_to(walk, state, depth);
		return true;
	}
	return false;
}

static void swap_stack(struct walk *walk, struct thread_state *state, struct call_stack *other)
{
	struct call_stack left = state->stack;
	bool shown = state->shown;

	hide(walk, state);
	state->stack = *other;
	*other = left;
	if (shown)
		show(walk, state);
}

/* A stack is resumed just after the call that left it, which is its top frame's. */
static bool resume_parked(struct walk *walk, struct thread_state *state,
			  const struct code_point *at)
{
	for (size_t i = 0; state->next_parked && i < MAX_PARKED_STACKS; i++) {
		struct call_stack *parked = &state->parked[i];

		if (!parked->depth ||
		    !comes_back(parked->frames[parked->depth - 1].call_site, at->address))
			continue;
		parked->depth--;
		swap_stack(walk, state, parked);
		settle(walk, state, at);
		return true;
	}
	return false;
}

static void begin_stack(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	struct call_stack *parked = &state->parked[state->next_parked++ % MAX_PARKED_STACKS];

	parked->depth = 0;
	swap_stack(walk, state, parked);
	enter(walk, state, at, 0, false);
}

static void replace_top(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	struct call_frame top;

	if (top_of(state)->function->cold && state->stack.depth > 1)
		pop_to(walk, state, state->stack.depth - 1);
	top = *top_of(state);
	pop_to(walk, state, state->stack.depth - 1);
	enter(walk, state, at, top.call_site, top.loose);
}

static void jump(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct function *from = top_of(state)->function;

	if (at->function == from)
		return;
	if (at->function->cold && !unwind_to_function(walk, state, at))
		enter(walk, state, at, 0, false);
	else if (at->function->cold || resume_parked(walk, state, at) ||
		 unwind_to_function(walk, state, at))
		return;
	else if (at->function->name && !is_start(at) && at->function->image != from->image)
		begin_stack(walk, state, at);
	else
		replace_top(walk, state, at);
}

static void return_to(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	size_t depth = state->stack.depth;

	if (return_to_caller(walk, state, at) || resume_parked(walk, state, at))
		return;
	if (depth > 1 && top_of(state)->function->cold)
		depth--;
	if (state->stack.frames[depth - 1].loose ||
	    (!state->stack.frames[depth - 1].call_site && !is_start(at))) {
		pop_to(walk, state, depth - 1);
		settle(walk, state, at);
	} else if (!unwind_to_function(walk, state, at)) {
		begin_stack(walk, state, at);
	}
}

static void call(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct departure *left = &state->left;

	if (!left->interrupted && at->function == top_of(state)->function && at->function->name &&
	    !is_start(at)) {
		state->inner_call = at->address - left->from > 5;
		return;
	}
	push(walk, state,
	     (struct call_frame){ at->function, 0, left->from, ENTRY_CALLED, left->interrupted });
}

/* The thread was in the kernel, or outside an address filter, or did not run. */
static void resume(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct departure *left = &state->left;

	if (comes_back(left->from, at->address))
		return;
	/* A signal handler returns into a trampoline, whose rt_sigreturn never comes back. */
	if (left->trampoline)
		pop_to(walk, state, state->stack.depth - 1);
	if (return_to_caller(walk, state, at) || unwind_to_function(walk, state, at))
		return;
	if (!state->stack.depth)
		enter(walk, state, at, 0, false);
	else if (is_start(at) || at->function != top_of(state)->function)
		enter(walk, state, at, left->from, true);
}

/*
 * After code that could not be decoded, only a return to a known call site shows which frames are
 * still there. Otherwise the stack is set aside, if there is a call that may yet return into it.
 */
static void rejoin(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	if (return_to_caller(walk, state, at) || resume_parked(walk, state, at))
		return;
	if (top_of(state)->call_site) {
		begin_stack(walk, state, at);
		return;
	}
	start_afresh(walk, state);
	enter(walk, state, at, 0, false);
}

static void arrive(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct departure *left = &state->left;
	bool kernel = is_kernel_address(at->address), was_kernel = is_kernel_address(left->from);
	bool inner = state->inner_call;

	if (left->branch == BRANCH_RETURN)
		state->inner_call = false;
	if (!state->stack.depth) {
		start_afresh(walk, state);
		enter(walk, state, at, 0, false);
	} else if (left->skipped)
		rejoin(walk, state, at);
	else if (left->paused)
		resume(walk, state, at);
	else if (kernel && !was_kernel)
		push(walk, state,
		     (struct call_frame){ at->function, 0, left->from, ENTRY_CALLED, true });
	else if (left->interrupted && at->address == left->from)
		return;
	else if (left->branch == BRANCH_CALL || left->interrupted)
		call(walk, state, at);
	else if ((left->branch == BRANCH_RETURN && !inner) || (was_kernel && !kernel))
		return_to(walk, state, at);
	else
		jump(walk, state, at);
}

/* A call that ends outside the trace ends when the thread leaves it, not when it comes back. */
void calls_pause(struct walk *walk, struct thread_state *state)
{
	struct departure *left = &state->left;

	if (!left->paused && left->branch == BRANCH_RETURN && state->stack.depth) {
		pop_to(walk, state, state->stack.depth - 1);
		*left = (struct departure){ 0 };
	}
	left->paused = true;
}

bool calls_resumes_elsewhere(const struct thread_state *state, uint64_t address)
{
	const struct departure *left = &state->left;

	if (!left->paused)
		return !state->stack.depth;
	return left->interrupted ? address != left->from : !comes_back(left->from, address);
}

/* Brings the stack to ADDRESS. Returns where that is, and in *SINCE when its time began. */
static const struct code_point *move(struct walk *walk, struct thread_state *state,
				     const struct step *step, uint64_t *since)
{
	const struct code_point *at = walk_locate(walk, state, step->address, step->time_ns);
	uint64_t now =
		state->time_ns == UNKNOWN ? step->time_ns : max_u64(step->time_ns, state->time_ns);
	bool same_place = state->left.paused && comes_back(state->left.from, at->address);

	if (state->doubtful && !same_place)
		calls_cut(walk, state);
	if (state->stack_space != state->space && !is_kernel_address(at->address)) {
		if (state->stack_space)
			calls_cut(walk, state);
		state->stack_space = state->space;
	}
	state->doubtful = false;
	if (!walk_takes(walk, state, now))
		hide(walk, state);
	if (!state->stack.depth || state->time_ns == UNKNOWN || !state->shown ||
	    state->left.skipped || (state->left.paused && !same_place))
		state->time_ns = now;
	if (!state->shown && walk_takes(walk, state, now))
		show(walk, state);
	*since = state->time_ns;
	state->entered = false;
	arrive(walk, state, at);
	state->time_ns = now;
	state->ran = true;
	return at;
}

void calls_run(struct walk *walk, struct thread_state *state, const struct step *range)
{
	bool returned = state->left.branch == BRANCH_RETURN && !state->left.paused;
	uint64_t since;
	const struct code_point *at = move(walk, state, range, &since);
	struct traced_event event = walk_event(TRACED_RANGE, state, state->time_ns);

	state->left = (struct departure){
		.from = range->value,
		.branch = range->detail,
		.trampoline = returned && range->detail == BRANCH_OTHER && state->entered &&
			      top_of(state)->entry != ENTRY_REVEALED,
	};
	walk->ranges++;
	if (!state->shown)
		return;
	walk_place(&event, at);
	event.duration_ns = elapsed(since, state->time_ns);
	event.count = range->count;
	event.value = range->value;
	walk_emit(walk, &event);
}

static bool has_code(struct walk *walk, struct thread_state *state, const struct step *step)
{
	const struct code_point *at = walk_locate(walk, state, step->address, step->time_ns);
	size_t size;

	return at->function->image->is_uprobes ||
	       image_code(at->function->image, at->image_address, &size);
}

void calls_interrupt(struct walk *walk, struct thread_state *state, const struct step *step)
{
	struct step before = *step;
	uint64_t since;

	if (!state->stack.depth || (state->left.skipped && !has_code(walk, state, step)))
		return;
	/* The time up to here belongs to the next range. */
	if (!state->left.paused && !state->left.skipped)
		before.time_ns = state->time_ns;
	move(walk, state, &before, &since);
	state->left = (struct departure){ .from = step->address, .interrupted = true };
}

void calls_skip(struct walk *walk, struct thread_state *state, const struct step *gap)
{
	/* With code at its address, the gap follows a return whose target is not in the trace. */
	if (!has_code(walk, state, gap))
		calls_interrupt(walk, state, gap);
	else if (state->left.branch == BRANCH_RETURN && state->stack.depth)
		pop_to(walk, state, state->stack.depth - 1);
	state->left = (struct departure){ .skipped = true };
	state->ran = true;
}
