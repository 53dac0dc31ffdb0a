/* The heading of a stall, and the one sentence that says why it was slow. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/events/wait_reasons.h"
#include "decode/explain/wording.h"

enum {
	NEARLY_ALL_PERCENT = 80,
	MAIN_PERCENT = 50,
	SECOND_PERCENT = 25,
	NAMED_PERCENT = 10,  /* a smaller culprit is not named in the sentence */
	MAX_NAMED_LINKS = 3, /* a longer chain of culprits has only its two ends named */
};

struct sentence {
	char text[2048];
	const char *subject; /* the name of the stalled thread, or NULL */
};

#define SAY(sentence, ...) text_append((sentence)->text, sizeof((sentence)->text), __VA_ARGS__)

char *stall_heading(const struct stall *stall, const struct summary *summary)
{
	struct figure length = format_duration(period_length(stall->period));
	struct sentence line = { 0 };

	if (stall->origin == STALL_TRIGGER && summary->detail)
		SAY(&line, "%s", summary->detail);
	else if (stall->origin == STALL_CHOSEN)
		SAY(&line, "had work to do for %s", length.text);
	else
		SAY(&line, "an interval of %s", length.text);
	return must_format("%s   %s%sthread %d", line.text, stall->thread ? stall->thread : "",
			   stall->thread ? ", " : "", stall->tid);
}

static void say_function(struct sentence *line, const struct stack *stack)
{
	const struct stack *frame = stack_own_frame(stack);
	const struct interpreter *interpreter = frame ? frame_interpreter(frame) : NULL;

	if (!frame)
		return;
	if (interpreter)
		SAY(line, " in interpreted %s code", interpreter->language);
	else if (!frame->function->name && frame->function->image->kind == OBJECT_JIT_MAP)
		SAY(line, " in JIT code that has no name");
	else
		SAY(line, " in %.200s", function_label(frame->function));
}

static void say_thread(struct sentence *line, const struct culprit *culprit)
{
	if (!culprit->thread)
		SAY(line, "thread %d", culprit->tid);
	else if (line->subject && strcmp(line->subject, culprit->thread) == 0)
		SAY(line, "another \"%.100s\" (%d)", culprit->thread, culprit->tid);
	else
		SAY(line, "\"%.100s\"", culprit->thread);
}

/* What follows "waited" or "waited 147 ms". */
static void say_object(struct sentence *line, enum cause_kind kind, const char *syscall,
		       const struct stack *stack, enum waker_kind woken_by)
{
	static const char *const uses[] = {
		[USE_LOCK] = "for a lock",
		[USE_JOIN] = "for a thread to end",
		[USE_CONDITION] = "on a condition variable",
		[USE_BARRIER] = "at a barrier",
		[USE_SEMAPHORE] = "on a semaphore",
		[USE_FUTEX] = "on a futex",
	};

	/* Nobody released anything. Most such waits are sleeps on a condition variable. */
	if (kind == CAUSE_LOCK && woken_by == WAKER_TIMER)
		SAY(line, " until a timeout");
	else if (kind == CAUSE_LOCK)
		SAY(line, " %s", uses[reason_lock_use(syscall, stack)]);
	else if (kind == CAUSE_DISK)
		SAY(line, " for the disk");
	else if (kind == CAUSE_RUNQUEUE)
		SAY(line, " for a CPU");
	else if (kind == CAUSE_FAULT)
		SAY(line, " for page faults");
	if (syscall && kind == CAUSE_DISK)
		SAY(line, " (%.40s)", syscall);
	else if (syscall && (kind == CAUSE_PEER || kind == CAUSE_BLOCKED))
		SAY(line, " on %.40s", syscall);
}

const char *link_text(enum cause_kind waited_in)
{
	return waited_in == CAUSE_STOPPED ? "continued by" : "woken by";
}

/* SYSCALL and STACK are those of the thread that waited for CULPRIT. */
static void say_link(struct sentence *line, const char *syscall, const struct stack *stack,
		     const struct culprit *culprit)
{
	bool released =
		culprit->waited_in == CAUSE_LOCK && reason_lock_use(syscall, stack) == USE_LOCK;

	if (culprit->waited_in == CAUSE_RUNQUEUE)
		SAY(line, " that was running ");
	else
		SAY(line, ", %s ", released ? "released by" : link_text(culprit->waited_in));
	say_thread(line, culprit);
}

struct wait_text activity_text(const struct culprit *culprit)
{
	static const char *const doing[CAUSE_KINDS] = {
		[CAUSE_RUNNING] = "running",       [CAUSE_FAULT] = "on page faults",
		[CAUSE_INTERRUPT] = "interrupted", [CAUSE_THROTTLED] = "throttled",
		[CAUSE_SLEEP] = "asleep",          [CAUSE_STOPPED] = "stopped",
	};
	struct sentence line = { 0 };
	enum cause_kind kind = culprit->kind;
	struct wait_text text;

	SAY(&line, "%s", doing[kind] ? doing[kind] : "waiting");
	if (!doing[kind])
		say_object(&line, kind, culprit->syscall, culprit->stack, culprit->woken_by);
	text_copy(text.text, sizeof(text.text), line.text);
	return text;
}

static void say_activity(struct sentence *line, const struct culprit *culprit)
{
	enum cause_kind kind = culprit->kind;
	bool at_work = kind == CAUSE_RUNNING && culprit->stack;
	uint64_t ns = at_work ? culprit->function_ns : culprit->ns;

	if (!culprit->traced) {
		SAY(line, ", which is not traced");
		return;
	}
	if (kind == CAUSE_UNKNOWN)
		return;
	if (culprit->waited_in != CAUSE_RUNQUEUE) {
		if (is_percent_of(ns, NEARLY_ALL_PERCENT, culprit->waited_ns))
			SAY(line, ", which spent that time");
		else
			SAY(line, ", which spent %s of that time", format_duration(ns).text);
		if (!at_work)
			SAY(line, " %s", activity_text(culprit).text);
	}
	say_function(line, culprit->stack);
	if (at_work && culprit->waited_in != CAUSE_RUNQUEUE &&
	    is_percent_of(culprit->runnable_ns, SECOND_PERCENT, ns))
		SAY(line, " (%s of it waiting for a CPU)",
		    format_duration(culprit->runnable_ns).text);
}

/* Follows the largest culprit for as long as it, in turn, mostly waited for one thread. */
static const struct culprit *end_of_chain(const struct cause *cause)
{
	const struct culprit *culprit = cause->culprits, *end = culprit + cause->culprit_count;

	while (culprit + 1 < end && culprit[1].step > culprit->step &&
	       culprit[1].waited_in == culprit->kind && culprit->kind != CAUSE_RUNQUEUE &&
	       is_percent_of(culprit[1].waited_ns, MAIN_PERCENT, culprit->waited_ns))
		culprit++;
	return culprit;
}

/* Says how CULPRIT waited for the next one. Why an untraced thread waits is not recorded. */
static void say_step(struct sentence *line, const struct culprit *culprit)
{
	if (culprit->kind == CAUSE_BLOCKED && !culprit->syscall && !culprit->stack) {
		SAY(line, ", which waited for ");
		say_thread(line, &culprit[1]);
		return;
	}
	SAY(line, culprit->kind == CAUSE_STOPPED ? ", which was stopped" : ", which waited");
	say_object(line, culprit->kind, culprit->syscall, culprit->stack, culprit->woken_by);
	say_function(line, culprit->stack);
	say_link(line, culprit->syscall, culprit->stack, &culprit[1]);
}

static void say_culprits(struct sentence *line, const struct cause *cause)
{
	const struct culprit *culprit = cause->culprits, *last;

	if (!cause->culprit_count)
		return;
	if (!is_percent_of(culprit->waited_ns, NAMED_PERCENT, cause->ns)) {
		SAY(line, ", %s many threads",
		    cause->kind == CAUSE_RUNQUEUE ? "behind" : "woken by");
		return;
	}
	if (!is_percent_of(culprit->waited_ns, MAIN_PERCENT, cause->ns)) {
		SAY(line, cause->kind == CAUSE_RUNQUEUE
				  ? ", behind several threads, most of all "
				  : ", woken by several threads, most of all by ");
		say_thread(line, culprit);
		return;
	}
	say_link(line, cause->syscall, cause->stack, culprit);
	/* What the sender of SIGCONT did meanwhile is not why the thread was stopped. */
	if (cause->kind == CAUSE_STOPPED)
		return;
	last = end_of_chain(cause);
	if (last - culprit >= MAX_NAMED_LINKS) {
		SAY(line, ", which waited, through %td other threads, for ", last - culprit - 1);
		say_thread(line, last);
	} else {
		for (; culprit < last; culprit++)
			say_step(line, culprit);
	}
	say_activity(line, last);
}

/* AMOUNT is "147 ms" or "40 ms of 148 ms". */
static void say_cause(struct sentence *line, const struct cause *cause, const char *amount)
{
	static const struct {
		const char *before, *after;
	} phrases[CAUSE_KINDS] = {
		[CAUSE_RUNNING] = { "ran for", "" },
		[CAUSE_FAULT] = { "spent", " on page faults" },
		[CAUSE_INTERRUPT] = { "lost", " to interrupts" },
		[CAUSE_THROTTLED] = { "was throttled for", "" },
		[CAUSE_SLEEP] = { "slept for", "" },
		[CAUSE_STOPPED] = { "was stopped for", "" },
		[CAUSE_UNKNOWN] = { "the cause of", " is unknown" },
	};
	const char *before = phrases[cause->kind].before;

	SAY(line, "%s %s%s", before ? before : "waited", amount,
	    before ? phrases[cause->kind].after : "");
	if (!before)
		say_object(line, cause->kind, cause->syscall, cause->stack, cause->woken_by);
	if (cause->on_cpu && cause->syscall)
		SAY(line, " in the kernel (%.40s)", cause->syscall);
	if (cause->kind == CAUSE_THROTTLED)
		SAY(line, ", because its cgroup had used up its CPU quota");
	else if (cause->kind != CAUSE_RUNQUEUE && cause->kind != CAUSE_STOPPED)
		say_function(line, cause->stack);
	if (cause->missing && !cause->stack)
		SAY(line, " (%s)", missing_reason(cause->missing));
}

char *stall_summary(const struct stall *stall)
{
	const struct cause *first = stall->causes;
	uint64_t length = period_length(stall->period);
	struct sentence line = { .subject = stall->thread }, amount = { 0 };

	SAY(&amount, "%s", format_duration(first->ns).text);
	if (!is_percent_of(first->ns, NEARLY_ALL_PERCENT, length))
		SAY(&amount, " of %s", format_duration(length).text);
	say_cause(&line, first, amount.text);
	if (first->kind == CAUSE_RUNQUEUE && is_percent_of(first->idle_ns, MAIN_PERCENT, first->ns))
		SAY(&line, ", although CPU %d was idle", first->cpu);
	else if (first->kind != CAUSE_DISK)
		say_culprits(&line, first);
	if (stall->cause_count > 1 && is_percent_of(first[1].ns, SECOND_PERCENT, length)) {
		SAY(&line, first->culprit_count ? "; and " : ", and ");
		say_cause(&line, &first[1], format_duration(first[1].ns).text);
	}
	line.text[0] += 'A' - 'a';
	return must_format("%s.", line.text);
}
