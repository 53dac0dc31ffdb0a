/* Says what a stall's account lacks, and which option would have recorded it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/explain/wording.h"
#include "decode/machine/wait_log.h"

enum {
	NOTED_PERCENT = 10, /* of the stall */
	CULPRIT_PERCENT = 25,
};

/* Takes ownership of TEXT. */
static void add_note(struct stall *stall, char *text)
{
	for (size_t i = 0; i < stall->note_count; i++) {
		if (strcmp(stall->notes[i], text) == 0) {
			free(text);
			return;
		}
	}
	*ARRAY_ADD(stall->notes, stall->note_count) = text;
}

/* A recording does not say whether a thread that it did not trace has a user space. */
static bool is_kernel_thread(const char *name)
{
	static const char *const prefixes[] = { "kworker/",  "jbd2/",      "ksoftirqd/", "kswapd",
						"kcompactd", "migration/", "rcu_",       "irq/",
						"xfsaild/",  "khugepaged" };

	for (size_t i = 0; name && i < COUNT_OF(prefixes); i++)
		if (text_starts(name, prefixes[i]))
			return true;
	return false;
}

static bool is_worth_tracing(const struct stall *stall, const struct cause *cause,
			     const struct culprit *culprit)
{
	return !culprit->traced && cause->kind != CAUSE_DISK && cause->kind != CAUSE_STOPPED &&
	       is_percent_of(min_u64(culprit->waited_ns, cause->ns), CULPRIT_PERCENT,
			     period_length(stall->period));
}

/* One note names all of a cause's untraced culprits, with a list that -p accepts. */
static void note_untraced(struct stall *stall, const struct cause *cause)
{
	char names[1024] = "", pids[256] = "", option[300] = "";
	struct map named = { 0 }, listed = { 0 };
	size_t count = 0;
	bool all_processes = true;

	for (size_t i = 0; i < cause->culprit_count; i++) {
		const struct culprit *culprit = &cause->culprits[i];
		struct waker who = { WAKER_THREAD, culprit->pid, culprit->tid, culprit->thread };

		if (!is_worth_tracing(stall, cause, culprit) ||
		    map_put(&named, (uint32_t)culprit->tid, stall))
			continue;
		text_append(names, sizeof(names), "%s%s", count++ ? ", " : "",
			    waker_describe(&who).text);
		all_processes &= culprit->pid > 0 && !is_kernel_thread(culprit->thread);
		if (!map_put(&listed, (uint32_t)culprit->pid, stall))
			text_append(pids, sizeof(pids), "%s%d", pids[0] ? "," : "", culprit->pid);
	}
	if (all_processes)
		text_format(option, sizeof(option), "add process%s %s to -p, or ",
			    listed.count > 1 ? "es" : "", pids);
	if (count)
		add_note(stall, must_format("%s %s not traced. To see what %s, %srecord with -a.",
					    names, count > 1 ? "are" : "is",
					    count > 1 ? "they do" : "it does", option));
	map_free(&named, NULL);
	map_free(&listed, NULL);
}

/* The function that matters is the own frame of STACK, or the interpreted one that called it. */
static void note_interpreted(struct stall *stall, const struct stack *stack)
{
	const struct stack *frame = stack_own_frame(stack);

	while (frame && !frame_interpreter(frame) &&
	       !(frame->function->name && frame->function->image->kind == OBJECT_JIT_MAP))
		frame = frame->caller;
	if (!frame || !frame_interpreter(frame))
		return;
	add_note(stall, must_format("%s stands for interpreted functions, which have no names. %s",
				    frame->function->name, frame_interpreter(frame)->remedy));
}

static void note_nameless(struct stall *stall, const struct stack *stack)
{
	const struct function *function = stack ? stack_own_frame(stack)->function : NULL;

	if (!function || function->name || function->image->kind != OBJECT_JIT_MAP)
		note_interpreted(stall, stack);
	if (!function || function->name || !function_is_own(function))
		return;
	if (function->image->kind == OBJECT_JIT_MAP && function->image->runtime)
		add_note(stall, must_format("Some JIT code has no name. To name it, %s.",
					    function->image->runtime->remedy));
	else if (function->image->kind == OBJECT_JIT_MAP)
		add_note(stall,
			 must_format("%s is code that the program generated, as a JIT or a library "
				     "for regular expressions does. It has names only if the "
				     "program writes a perf map.",
				     function_label(function)));
	else if (function->image->kind == OBJECT_FILE)
		add_note(stall,
			 must_format("%s has functions with no name. Install its debug symbols, "
				     "or use --symfs or --debuginfod; the snapshot need not "
				     "be taken again.",
				     basename(function->image->path)));
}

static void note_cause(struct stall *stall, const struct cause *cause, const struct wait_log *log)
{
	bool is_woken = !cause->on_cpu && cause->kind >= CAUSE_LOCK &&
			cause->kind != CAUSE_UNKNOWN && cause->kind != CAUSE_SLEEP &&
			(cause->kind != CAUSE_DISK || !log->has_wakings);
	const char *remedy = missing_remedy(cause->missing);

	if (remedy)
		add_note(stall, must_format("For %s, %s. %s", format_duration(cause->ns).text,
					    missing_reason(cause->missing), remedy));
	else if (is_woken && !log->has_wakings)
		add_note(stall, must_strdup("Wake-ups were not recorded, so a wait has no culprit "
					    "and includes the time "
					    "until the thread got a CPU. Record as root, without "
					    "--no-waits; with "
					    "perf, add -a -e sched:sched_waking."));
	else if (is_woken && cause->woken_by == WAKER_UNKNOWN &&
		 cause->longest.to_ns < stall->period.to_ns)
		add_note(stall, must_format("The wake-up that ended %s of waiting is not in the "
					    "snapshot, so its culprit is unknown.",
					    format_duration(cause->ns).text));
	else if (is_woken && cause->woken_by == WAKER_UNKNOWN)
		add_note(stall,
			 must_strdup("The wait was still under way, and only its wake-up can show "
				     "the culprit. --trigger-delay takes the snapshot later."));
	if (cause->function && function_is_runtime(cause->function) && !cause->on_cpu &&
	    cause->stack->depth <= 2)
		add_note(stall, must_strdup("A stack ends in the C library, probably because the "
					    "code has no frame "
					    "pointers. Record with --call-graph dwarf."));
	if (cause->maybe_throttled_ns)
		add_note(stall,
			 must_format("%s of the waiting for a CPU may be throttling: the thread's "
				     "cgroup has been throttled, but auxtop found its quota only "
				     "after that wait. Later stalls will show it.",
				     format_duration(cause->maybe_throttled_ns).text));
	if (cause->kind == CAUSE_RUNQUEUE && !cause->culprit_count && !cause->idle_ns)
		add_note(stall,
			 must_format("The snapshot does not show what had the CPU meanwhile. %s",
				     log->has_all_switches
					     ? "Other threads' switches are kept only briefly on a "
					       "busy machine."
					     : "Record as root, without --no-waits."));
	if (cause->kind != CAUSE_RUNQUEUE && cause->kind != CAUSE_STOPPED)
		note_nameless(stall, cause->stack);
	if (cause->culprit_count)
		note_nameless(stall, cause->culprits->stack);
	note_untraced(stall, cause);
}

/* MariaDB's dispatch_command(), for one, builds its reply in the request's buffer. */
static bool may_be_overwritten(const struct call_details *details)
{
	return details->string.state == STRING_IN_TIME && !details->string.text[0] &&
	       (details->arguments.source != ARGUMENTS_GO || details->string.truncated);
}

void stall_add_notes(struct stall *stall, const struct decoding *decoding)
{
	for (size_t i = 0; i < stall->cause_count; i++)
		if (is_percent_of(stall->causes[i].ns, NOTED_PERCENT, period_length(stall->period)))
			note_cause(stall, &stall->causes[i], decoding->wait_log);
	if (stall->details && may_be_overwritten(stall->details))
		add_note(stall,
			 must_format(
				 "Argument %" PRIu32 " was empty when it was read, a moment after "
				 "the call began. The call may have overwritten it by then; time "
				 "a function that gets its own copy of the text.",
				 stall->details->string.number));
	/* A goroutine has a note of its own. */
	if (stall->details && stall->details->first_tid && !stall->details->goroutine)
		add_note(stall,
			 must_format(
				 "This call began on thread %d, as a coroutine can. These causes "
				 "are those of thread %d, also for the time before it moved there.",
				 stall->details->first_tid, stall->tid));
}
