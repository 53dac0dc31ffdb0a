#include "capture/triggers/calls.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"

/* At arm64's retaa the link register is still signed. The signature never uses bits below 36. */
#define UNSIGNED_BITS ((UINT64_C(1) << 36) - 1)

/*
 * Go's stacks have a size and an alignment that are multiples of this (stackalloc()), and a frame
 * keeps its distance from the top when the stack moves (copystack()).
 */
#define GO_STACK_ALIGNMENT 2048

static uint64_t key_of(const struct hit *hit)
{
	uint64_t owner = hit->pairing == PAIR_BY_STACK ? hit->stack
			 : hit->goroutine              ? hit->goroutine
						       : (uint32_t)hit->tid;

	return owner ^
	       ((uint64_t)hit->trigger << 32 | (uint32_t)hit->pid) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Frees CALL and the calls around it, up to but without KEPT. */
static void drop_calls(struct calls *calls, struct open_call *call, const struct open_call *kept)
{
	while (call != kept) {
		struct open_call *outer = call->outer;

		free(call->string);
		free(call);
		calls->count--;
		call = outer;
	}
}

/* Drops the calls that have been open for longer than the average. */
static void drop_oldest(struct calls *calls)
{
	uint64_t mean_ns = 0;
	struct map kept = { 0 };
	struct open_call *innermost;

	for (size_t at = 0; (innermost = map_next(&calls->open, &at));)
		for (const struct open_call *call = innermost; call; call = call->outer)
			mean_ns += call->entry.time_ns / calls->count + 1;
	for (size_t at = 0; (innermost = map_next(&calls->open, &at));) {
		struct open_call **old = &innermost;

		while (*old && (*old)->entry.time_ns > mean_ns)
			old = &(*old)->outer;
		drop_calls(calls, *old, NULL);
		*old = NULL;
		if (innermost)
			map_put(&kept, key_of(&innermost->entry), innermost);
	}
	map_free(&calls->open, NULL);
	calls->open = kept;
}

/* After a tail call, the exit is in another function, which has other callers too. */
static bool is_same_call(const struct hit *entry, const struct hit *hit)
{
	if (entry->trigger != hit->trigger || entry->pid != hit->pid)
		return false;
	if (hit->pairing == PAIR_BY_THREAD)
		return true;
	return (entry->stack - hit->stack) % GO_STACK_ALIGNMENT == 0 &&
	       (!entry->return_address || !hit->return_address ||
		!((entry->return_address ^ hit->return_address) & UNSIGNED_BITS));
}

static void start_call(struct calls *calls, const struct hit *hit)
{
	struct open_call *call = must_alloc(1, sizeof(*call)), *last;
	bool nests;

	if (calls->count >= MAX_OPEN_CALLS)
		drop_oldest(calls);
	call->entry = *hit;
	calls->count++;
	last = map_put(&calls->open, key_of(hit), call);
	if (!last)
		return;
	nests = hit->pairing == PAIR_BY_GO_FRAME && last->entry.stack != hit->stack;
	/* The new hit has the new stack pointer, and arguments that point into the new stack. */
	if (last->restarting && is_same_call(&last->entry, hit)) {
		call->entry.time_ns = last->entry.time_ns;
		call->entry.tid = last->entry.tid;
		nests = false;
	}
	call->outer = nests ? last : last->outer;
	drop_calls(calls, last, call->outer);
	if (call->outer)
		call->outer->callee_stack = 0;
}

/*
 * A goroutine that is preempted by a signal at a breakpoint hits it again when it resumes, because
 * the resume flag is used up by runtime.asyncPreempt. CALLEE_STACK reveals such a second exit.
 */
static bool end_call(struct calls *calls, const struct hit *hit)
{
	struct open_call *innermost = map_get(&calls->open, key_of(hit)), *call = innermost;

	if (!call || (call->callee_stack && call->callee_stack == hit->stack))
		return false;
	while (call && !is_same_call(&call->entry, hit))
		call = call->outer;
	if (!call) {
		if (hit->pairing != PAIR_BY_GO_FRAME)
			drop_calls(calls, map_remove(&calls->open, key_of(hit)), NULL);
		return false;
	}
	/* A panic has unwound any calls inside this one. */
	drop_calls(calls, innermost, call);
	if (call->outer) {
		call->outer->callee_stack = hit->stack;
		map_put(&calls->open, key_of(hit), call->outer);
	} else {
		map_remove(&calls->open, key_of(hit));
	}
	call->outer = NULL;
	calls->ended = call;
	return true;
}

bool calls_process_hit(struct calls *calls, const struct hit *hit, uint64_t *duration_ns)
{
	bool ended = false;

	drop_calls(calls, calls->ended, NULL);
	calls->ended = NULL;
	/* If one call's exit and the next call's entry were lost, the two would look like one. */
	if (hit->role == ROLE_LOST) {
		calls_free(calls);
		calls->lost_until_ns = max_u64(calls->lost_until_ns, hit->lost_until_ns);
	}
	if (hit->role == ROLE_MARK || hit->role == ROLE_LOST ||
	    hit->time_ns <= calls->lost_until_ns)
		return false;
	if (hit->role == ROLE_RESTART) {
		struct open_call *call = map_get(&calls->open, key_of(hit));

		if (call && is_same_call(&call->entry, hit))
			call->restarting = true;
		return false;
	}
	if (hit->role != ROLE_ENTRY)
		ended = end_call(calls, hit);
	if (ended)
		*duration_ns = hit->time_ns - calls->ended->entry.time_ns;
	if (hit->role == ROLE_ENTRY || hit->role == ROLE_LAP)
		start_call(calls, hit);
	return ended;
}

static struct argument_string read_string(const struct hit *entry)
{
	return arguments_read_string(&entry->arguments, entry->string_number, entry->tid);
}

void calls_read_strings(struct calls *calls, const struct hit *hits, size_t count)
{
	for (const struct hit *hit = hits; hit < hits + count; hit++) {
		struct open_call *call =
			hit->string_number ? map_get(&calls->open, key_of(hit)) : NULL;

		for (; call && !call->string && call->entry.string_number; call = call->outer) {
			struct argument_string string = read_string(&call->entry);

			call->string = must_copy(&string, 1, sizeof(string));
			call->string_ns = clock_monotonic_ns();
		}
	}
}

struct call_details open_call_details(const struct open_call *call, uint64_t running_ns)
{
	struct call_details details = { call->entry.arguments, .goroutine = call->entry.goroutine };

	if (!call->entry.string_number)
		return details;
	details.string = call->string ? *call->string : read_string(&call->entry);
	if (details.string.state == STRING_IN_TIME &&
	    (!call->string || call->string_ns > running_ns))
		details.string.state = STRING_LATE;
	return details;
}

struct call_details calls_details(const struct calls *calls, const struct hit *hit)
{
	const struct open_call mark = { .entry = *hit },
			       *call = calls->ended ? calls->ended : &mark;
	struct call_details details = open_call_details(call, hit->time_ns);

	details.first_tid = call->entry.tid == hit->tid ? 0 : call->entry.tid;
	return details;
}

void calls_free(struct calls *calls)
{
	struct open_call *innermost;

	for (size_t at = 0; (innermost = map_next(&calls->open, &at));)
		drop_calls(calls, innermost, NULL);
	map_free(&calls->open, NULL);
	drop_calls(calls, calls->ended, NULL);
	calls->ended = NULL;
}
