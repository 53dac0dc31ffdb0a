/*
 * Infers call stacks from instruction flow. The trace has no stack pointer, so a return is matched
 * to the call whose next instruction it lands on. A branch that matches no call is classified by
 * its target.
 */
#include "decode/events/calls.h"

enum {
	MAX_CALL_SIZE = 8 /* bytes, with prefixes */
};

static struct call_frame *top_of(const struct thread_state *state)
{
	return &state->stack.frames[state->stack.depth - 1];
}

static void emit_enter(struct walk *walk, struct thread_state *state, size_t depth)
{
	struct traced_event event = walk_event(TRACED_ENTER, state, state->time_ns);

	event.depth = depth;
	event.function = state->stack.frames[depth - 1].function;
	event.restarted = state->restarted;
	state->restarted = false;
	walk_emit(walk, &event);
}

static void emit_leave(struct walk *walk, struct thread_state *state, size_t depth, bool cut)
{
	struct traced_event event = walk_event(TRACED_LEAVE, state, state->time_ns);

	event.depth = depth;
	event.function = state->stack.frames[depth - 1].function;
	event.duration_ns = elapsed(state->stack.frames[depth - 1].since_ns, state->time_ns);
	event.cut = cut;
	walk_emit(walk, &event);
}

/* Starts reporting the thread's frames. Those that are already on the stack are timed from now. */
static void show(struct walk *walk, struct thread_state *state)
{
	state->shown = state->seen = state->restarted = true;
	state->stack_ns = state->time_ns;
	for (size_t i = 0; i < state->stack.depth; i++) {
		state->stack.frames[i].entry = ENTRY_FOUND;
		state->stack.frames[i].since_ns = state->time_ns;
		emit_enter(walk, state, i + 1);
	}
}

static void hide(struct walk *walk, struct thread_state *state)
{
	for (size_t depth = state->stack.depth; state->shown && depth; depth--)
		emit_leave(walk, state, depth, true);
	state->shown = false;
}

static void restart_stack(struct walk *walk, struct thread_state *state)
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
	restart_stack(walk, state);
	for (size_t i = 0; state->next_parked && i < MAX_PARKED_STACKS; i++)
		state->parked[i].depth = 0;
	state->next_parked = 0;
	state->left = (struct last_branch){ 0 };
}

static bool is_start(const struct code_point *at)
{
	struct symbol copy = image_jit_copy(at->function->image, at->image_address);

	return function_is_known(at->function) &&
	       at->image_address == (copy.size ? copy.address : at->function->address);
}

static void push(struct walk *walk, struct thread_state *state, struct call_frame frame)
{
	if (state->stack.depth == MAX_STACK_DEPTH)
		restart_stack(walk, state);
	frame.since_ns = frame.entry == ENTRY_REVEALED ? state->stack_ns : state->time_ns;
	*call_stack_push(&state->stack) = frame;
	state->entered = true;
	if (state->shown)
		emit_enter(walk, state, state->stack.depth);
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
			emit_leave(walk, state, state->stack.depth, false);
}

static bool follows_call(uint64_t call_site, uint64_t address)
{
	return call_site && address - call_site <= MAX_CALL_SIZE;
}

/* Makes AT's function the top frame. An empty stack means that a return has revealed a caller. */
static void sync_top_frame(struct walk *walk, struct thread_state *state,
			   const struct code_point *at)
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
		if (!follows_call(state->stack.frames[depth].call_site, at->address))
			continue;
		pop_to(walk, state, depth);
		sync_top_frame(walk, state, at);
		return true;
	}
	return false;
}

/*
 * Unwinds as longjmp() and exceptions do. Code without bounds could be any function, so it never
 * matches.
 */
static bool unwind_to_function(struct walk *walk, struct thread_state *state,
			       const struct code_point *at)
{
	if (!function_is_known(at->function) || is_start(at))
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

/*
 * A parked stack resumes just after the call that left it, which is the call site of its top frame.
 */
static bool resume_parked(struct walk *walk, struct thread_state *state,
			  const struct code_point *at)
{
	for (size_t i = 0; state->next_parked && i < MAX_PARKED_STACKS; i++) {
		struct call_stack *parked = &state->parked[i];

		if (!parked->depth ||
		    !follows_call(parked->frames[parked->depth - 1].call_site, at->address))
			continue;
		parked->depth--;
		swap_stack(walk, state, parked);
		sync_top_frame(walk, state, at);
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

static void jump(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct function *from = top_of(state)->function;
	struct call_frame top;

	if (at->function == from)
		return;
	if (at->function->cold) {
		if (!unwind_to_function(walk, state, at))
			enter(walk, state, at, 0, false);
		return;
	}
	if (resume_parked(walk, state, at) || unwind_to_function(walk, state, at))
		return;
	if (function_is_known(at->function) && !is_start(at) &&
	    at->function->image != from->image) {
		begin_stack(walk, state, at);
		return;
	}
	/* A slow: trigger times a call through its tail calls, so that function keeps its frame. */
	if (top_of(state)->call_site &&
	    summary_timed_function(&walk->decoding->snapshot->summary, function_label(from))) {
		enter(walk, state, at, 0, false);
		return;
	}
	/* A tail call replaces the top frame, together with its cold part. */
	if (from->cold && state->stack.depth > 1)
		pop_to(walk, state, state->stack.depth - 1);
	top = *top_of(state);
	pop_to(walk, state, state->stack.depth - 1);
	enter(walk, state, at, top.call_site, top.loose);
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
		sync_top_frame(walk, state, at);
	} else if (!unwind_to_function(walk, state, at)) {
		begin_stack(walk, state, at);
	}
}

static void call(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct last_branch *left = &state->left;

	if (!left->interrupted && at->function == top_of(state)->function &&
	    function_is_known(at->function) && !is_start(at)) {
		state->inner_call = at->address - left->from > 5;
		return;
	}
	push(walk, state,
	     (struct call_frame){ at->function, 0, left->from, ENTRY_CALLED, left->interrupted });
}

/*
 * Handles flow after a pause: the thread was in the kernel, outside an address filter, or not
 * running.
 */
static void resume(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct last_branch *left = &state->left;

	if (follows_call(left->from, at->address))
		return;
	/* A signal handler returns into a trampoline, whose rt_sigreturn never comes back. */
	if (left->trampoline)
		pop_to(walk, state, state->stack.depth - 1);
	if (return_to_caller(walk, state, at) || unwind_to_function(walk, state, at))
		return;
	if (!state->stack.depth)
		enter(walk, state, at, 0, false);
	else if ((is_start(at) && !left->trampoline) || at->function != top_of(state)->function)
		enter(walk, state, at, left->from, true);
}

/*
 * After code that could not be decoded, only a return to a known call site shows which frames
 * remain. Otherwise the stack is parked, if it has a call that may still return.
 */
static void rejoin(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	if (return_to_caller(walk, state, at) || resume_parked(walk, state, at))
		return;
	if (top_of(state)->call_site) {
		begin_stack(walk, state, at);
		return;
	}
	restart_stack(walk, state);
	enter(walk, state, at, 0, false);
}

static void arrive(struct walk *walk, struct thread_state *state, const struct code_point *at)
{
	const struct last_branch *left = &state->left;
	bool kernel = is_kernel_address(at->address), was_kernel = is_kernel_address(left->from);
	bool inner = state->inner_call;

	if (left->branch == BRANCH_RETURN)
		state->inner_call = false;
	if (!state->stack.depth) {
		restart_stack(walk, state);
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

/* If a function returns to untraced code, its frame ends now, not when the trace resumes. */
void calls_pause(struct walk *walk, struct thread_state *state)
{
	struct last_branch *left = &state->left;

	if (!left->paused && left->branch == BRANCH_RETURN && state->stack.depth) {
		pop_to(walk, state, state->stack.depth - 1);
		*left = (struct last_branch){ 0 };
	}
	left->paused = true;
}

bool calls_resumes_elsewhere(const struct thread_state *state, uint64_t address)
{
	const struct last_branch *left = &state->left;

	if (!left->paused)
		return !state->stack.depth;
	return left->interrupted ? address != left->from : !follows_call(left->from, address);
}

/*
 * Updates the stack for the step's address, and returns that location. Sets *SINCE to the start
 * time of the step.
 */
static const struct code_point *move(struct walk *walk, struct thread_state *state,
				     const struct step *step, uint64_t *since)
{
	const struct code_point *at = walk_locate(walk, state, step->address, step->time_ns);
	uint64_t now =
		state->time_ns == UNKNOWN ? step->time_ns : max_u64(step->time_ns, state->time_ns);
	bool same_place = state->left.paused && follows_call(state->left.from, at->address);

	if (state->stack_suspect && !same_place)
		calls_cut(walk, state);
	if (state->stack_space != state->space && !is_kernel_address(at->address)) {
		if (state->stack_space)
			calls_cut(walk, state);
		state->stack_space = state->space;
	}
	state->stack_suspect = false;
	if (!walk_accepts(walk, state, now))
		hide(walk, state);
	if (!state->stack.depth || state->time_ns == UNKNOWN || !state->shown ||
	    state->left.skipped || (state->left.paused && !same_place))
		state->time_ns = now;
	if (!state->shown && walk_accepts(walk, state, now))
		show(walk, state);
	*since = state->time_ns;
	state->entered = false;
	arrive(walk, state, at);
	state->time_ns = now;
	state->ran = true;
	return at;
}

static bool has_returned(const struct thread_state *state)
{
	return state->left.branch == BRANCH_RETURN && !state->left.paused;
}

/* RETURNED is what has_returned() said before the range. */
static inline void leave_range(struct thread_state *state, const struct step *range, bool returned)
{
	state->left = (struct last_branch){
		.from = range->value,
		.branch = range->detail,
		.trampoline = returned && range->detail == BRANCH_OTHER && state->entered &&
			      top_of(state)->entry != ENTRY_REVEALED,
	};
}

/* Reports the flow from SINCE to the thread's time, for which EVENT has the location and count. */
static inline void emit_range(struct walk *walk, const struct thread_state *state,
			      struct traced_event *event, uint64_t since)
{
	if (!state->shown)
		return;
	event->time_ns = state->time_ns;
	event->duration_ns = elapsed(since, state->time_ns);
	event->frames = state->stack.frames;
	event->depth = state->stack.depth;
	event->value = state->left.from;
	walk_emit(walk, event);
}

void calls_run(struct walk *walk, struct thread_state *state, const struct step *range)
{
	bool returned = has_returned(state);
	uint64_t since;
	const struct code_point *at = move(walk, state, range, &since);
	struct traced_event event = walk_event(TRACED_RANGE, state, state->time_ns);

	leave_range(state, range, returned);
	walk->ranges++;
	walk_set_location(&event, at);
	event.count = range->count;
	emit_range(walk, state, &event, since);
}

/*
 * Returns the times of the steps that cannot take the thread into the filter's range, or out of it.
 */
static struct period steady_times(const struct walk *walk, const struct thread_state *state,
				  uint64_t until)
{
	const struct trace_filter *filter = &walk->options.filter;

	if (state->time_ns == UNKNOWN)
		return (struct period){ UNKNOWN, UNKNOWN };
	if (state->time_ns < filter->from_ns)
		until = min_u64(until, filter->from_ns - 1);
	else if (state->time_ns <= filter->to_ns)
		until = min_u64(until, filter->to_ns);
	return (struct period){ 0, min_u64(until, UNKNOWN - 1) };
}

static inline bool is_range_in(const struct step *step, struct period times)
{
	return step->kind == STEP_RANGE && step->time_ns >= times.from_ns &&
	       step->time_ns <= times.to_ns;
}

/* Adds the ranges after RANGE that stay in its function to EVENT, and returns the last of them. */
static inline const struct step *join_ranges(struct walk *walk, struct thread_state *state,
					     struct traced_event *event, const struct step *range,
					     const struct step *end, struct period times)
{
	const struct address_space *space = state->space;

	for (; range->detail == BRANCH_OTHER && range + 1 < end && is_range_in(range + 1, times);
	     range++) {
		const struct step *next = range + 1;

		if (walk_locate(walk, state, next->address, next->time_ns)->function !=
			    event->function ||
		    state->space != space)
			break;
		event->count += next->count;
		state->time_ns = max_u64(state->time_ns, next->time_ns);
	}
	return range;
}

/* This is what calls_run() and its callers come down to, after a range that was like these. */
const struct step *calls_run_on(struct walk *walk, struct thread_state *state,
				const struct step *steps, const struct step *end, uint64_t until)
{
	const struct period times = steady_times(walk, state, until);
	struct traced_event event = walk_event(TRACED_RANGE, state, UNKNOWN);
	bool joins = walk->options.joined_ranges || !state->shown;
	const struct step *range = steps;

	if (state->trap || !state->stack.depth || top_of(state)->function->image->is_uprobes)
		return steps;
	for (; range < end && is_range_in(range, times) && !walk->failed; range++) {
		const struct code_point *at =
			walk_locate(walk, state, range->address, range->time_ns);
		const struct step *first = range;
		bool returned = has_returned(state);
		uint64_t since = state->time_ns;

		if (state->space != state->stack_space && !is_kernel_address(at->address))
			break;
		state->entered = false;
		if (state->left.branch != BRANCH_OTHER || at->function != top_of(state)->function) {
			if (at->function->image->is_uprobes)
				break;
			arrive(walk, state, at);
		}
		walk_set_location(&event, at);
		event.count = range->count;
		state->time_ns = max_u64(since, range->time_ns);
		if (joins && event.function == top_of(state)->function)
			range = join_ranges(walk, state, &event, range, end, times);
		leave_range(state, range, returned && range == first);
		emit_range(walk, state, &event, since);
	}
	walk->ranges += (uint64_t)(range - steps);
	return range;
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
	state->left = (struct last_branch){ .from = step->address, .interrupted = true };
}

void calls_skip(struct walk *walk, struct thread_state *state, const struct step *gap)
{
	/* With code at its address, the gap follows a return whose target is not in the trace. */
	if (!has_code(walk, state, gap))
		calls_interrupt(walk, state, gap);
	else if (state->left.branch == BRANCH_RETURN && state->stack.depth)
		pop_to(walk, state, state->stack.depth - 1);
	state->left = (struct last_branch){ .skipped = true };
	state->ran = true;
}
