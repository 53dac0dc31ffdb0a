/* Fires stuck: for the calls that have lasted too long and have not returned. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "arch/cpu.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/triggers/go_stack.h"
#include "capture/triggers/trigger_set.h"

/* A stack pointer that is further than this from a call's frame is on another stack. */
#define USUAL_STACK_SIZE (8 * MIB)

/* The last firing of a thread or goroutine. Its snapshot shows all calls that were open then. */
struct last_firing {
	uint64_t owner;
	uint64_t time_ns;
};

static uint64_t owner_of(const struct hit *entry)
{
	return entry->goroutine ? entry->goroutine ^ (uint64_t)entry->pid << 40
				: (uint64_t)entry->tid;
}

bool stuck_claim(struct trigger *trigger, const struct hit *entry, uint64_t time_ns)
{
	struct last_firing firing = { owner_of(entry), time_ns };
	const struct last_firing *last = map_get(&trigger->stuck.last_firings, firing.owner);

	if (last && entry->time_ns <= last->time_ns)
		return false;
	free(map_put(&trigger->stuck.last_firings, firing.owner,
		     must_copy(&firing, 1, sizeof(firing))));
	return true;
}

/* BUSY has a key for each thread or goroutine that has an open call. */
static bool keep_if_busy(void *busy, void *value)
{
	struct last_firing *last = value;

	if (map_get(busy, last->owner))
		return true;
	free(last);
	return false;
}

/*
 * The line ends with the stack pointer and the instruction pointer, unless the thread is running.
 */
static bool is_blocked_outside(const struct hit *entry)
{
	char line[256], *space;
	uint64_t pointer;

	if (!file_read_line(line, sizeof(line), "/proc/%" PRId32 "/syscall", entry->tid) ||
	    !(space = strrchr(line, ' ')))
		return false;
	*space = '\0';
	space = strrchr(line, ' ');
	pointer = space ? strtoull(space, NULL, 16) : 0;
	return pointer > entry->stack && pointer - entry->stack < USUAL_STACK_SIZE;
}

/* The high bits are left out, since the probe did not record them. */
static bool has_lost_its_return_address(const struct hit *entry)
{
	uint32_t word;

	return cpu_call_convention().pushes_return && entry->return_address &&
	       proc_read_memory(entry->tid, entry->stack, &word, sizeof(word)) &&
	       word != (uint32_t)entry->return_address;
}

/*
 * An exception, longjmp, exec or the thread's end leaves a call without passing an exit. So does
 * a panic in Go. A return probe replaces the return address, which then proves nothing.
 */
static bool was_abandoned(const struct triggers *triggers, const struct hit *entry)
{
	if (entry->goroutine)
		return !proc_alive(entry->pid) || go_stack_lacks_call(entry);
	return !proc_alive(entry->tid) || is_blocked_outside(entry) ||
	       (!triggers->setup.gate.policy.return_probes && has_lost_its_return_address(entry));
}

static void fire(struct triggers *triggers, struct trigger *trigger, const struct open_call *call,
		 uint64_t now_ns)
{
	struct firing firing = { .time_ns = now_ns,
				 .call_ns = now_ns - call->entry.time_ns,
				 .tid = call->entry.tid,
				 .call = open_call_details(call, now_ns) };

	text_format(firing.detail, sizeof(firing.detail), "%.110s had not returned after %s",
		    trigger->spec.name, format_duration(firing.call_ns).text);
	pthread_mutex_lock(&triggers->lock);
	triggers_fire(triggers, trigger, &firing);
	pthread_mutex_unlock(&triggers->lock);
}

struct due_call {
	const struct open_call *call;
};

static int by_start(const void *a, const void *b)
{
	const struct due_call *first = a, *second = b;

	return compare_u64(first->call->entry.time_ns, second->call->entry.time_ns);
}

uint64_t stuck_check(struct triggers *triggers, struct trigger *trigger, uint64_t read_ns)
{
	uint64_t threshold_ns = trigger->spec.amount;
	uint64_t wait_ns = triggers_read_interval(threshold_ns, 0);
	const struct open_call *call;
	struct due_call *due = NULL;
	struct map busy = { 0 };
	size_t count = 0;

	for (size_t at = 0; (call = map_next(&triggers->calls.open, &at));) {
		for (; call; call = call->outer) {
			uint64_t due_ns = call->entry.time_ns + threshold_ns;

			if (call->entry.trigger != trigger->status.id)
				continue;
			map_put(&busy, owner_of(&call->entry), trigger);
			if (call->entry.time_ns < trigger->armed_ns ||
			    due_ns < trigger->stuck.checked_ns)
				continue;
			if (due_ns < read_ns)
				ARRAY_ADD(due, count)->call = call;
			else
				wait_ns = min_u64(wait_ns, max_u64(due_ns - read_ns, NS_PER_MS));
		}
	}
	/* Of a thread's nested calls, the outermost fires. */
	if (count)
		qsort(due, count, sizeof(*due), by_start);
	for (size_t i = 0; i < count; i++)
		if (!was_abandoned(triggers, &due[i].call->entry) &&
		    stuck_claim(trigger, &due[i].call->entry, read_ns))
			fire(triggers, trigger, due[i].call, read_ns);
	free(due);
	trigger->stuck.checked_ns = read_ns;
	map_retain(&trigger->stuck.last_firings, keep_if_busy, &busy);
	map_free(&busy, NULL);
	return read_ns + wait_ns;
}
