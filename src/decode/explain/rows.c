/* The rows under a stall's summary: its causes, its arguments, the normal calls, and notes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/events/wait_reasons.h"
#include "decode/explain/wording.h"

enum {
	MIN_CAUSE_ROWS = 3,
	MAX_CAUSE_ROWS = 8,
	DETAILED_PERCENT = 10, /* a smaller cause has one row */
	MAX_FRAMES = 8,
	STACK_WIDTH = 72,
	MAX_KERNEL_FRAMES = 4,
};

struct line {
	char text[1024];
};

#define ADD(line, ...) text_append((line)->text, sizeof((line)->text), __VA_ARGS__)

struct figure format_grouped(uint64_t number)
{
	struct figure figure = { "" };

	if (number < 1000)
		text_format(figure.text, sizeof(figure.text), "%" PRIu64, number);
	else
		text_format(figure.text, sizeof(figure.text), "%s,%03" PRIu64,
			    format_grouped(number / 1000).text, number % 1000);
	return figure;
}

static struct stall_row *add_row(struct stall *stall, enum row_kind kind, const char *text)
{
	struct stall_row *row = ARRAY_ADD(stall->rows, stall->row_count);

	*row = (struct stall_row){ kind, .label = "", .text = must_strdup(text) };
	return row;
}

static bool has_own_caller(const struct stack *stack)
{
	for (; stack; stack = stack->caller)
		if (function_is_own(stack->function) && stack->function->name)
			return true;
	return false;
}

/* A function that calls itself is written once, which leaves room for its callers. */
static const struct stack *outermost_repeat(const struct stack *frame)
{
	while (frame->caller && frame->caller->function == frame->function)
		frame = frame->caller;
	return frame;
}

/* "lookup_row < on_order < main". Frames with no name, and those that do not fit, become "...". */
static void add_stack(struct line *line, const struct stack *stack)
{
	const struct stack *frame = stack_own_frame(stack);
	size_t start = strlen(line->text);
	bool skipping = false;

	ADD(line, "%.200s", function_label(frame->function));
	for (int shown = 1; has_own_caller(frame = outermost_repeat(frame)->caller);) {
		bool full = shown == MAX_FRAMES ||
			    (shown > 1 && strlen(line->text) - start > STACK_WIDTH);
		bool skips = full || !frame->function->name || frame_is_stub(frame);

		if (!skips || !skipping)
			ADD(line, " < %.200s", skips ? "..." : frame->function->name);
		if (full)
			break;
		skipping = skips;
		shown += !skips;
	}
}

/* Returns the function of the runtime that the stack's own frame has called, or NULL. */
static const char *called_runtime(const struct stack *stack)
{
	const struct stack *own = stack_own_frame(stack);

	while (stack != own && stack->caller != own)
		stack = stack->caller;
	return stack == own || !stack->function->name ? NULL : library_name(stack->function->name);
}

/* "futex in lookup_row < main", where SYSCALL and STACK may each be NULL. */
static void add_place(struct line *line, const char *syscall, const struct stack *stack,
		      bool on_cpu)
{
	const char *via = syscall ? syscall : on_cpu && stack ? called_runtime(stack) : NULL;

	/* A stack that ends in the C library's wrapper would give "fsync in fsync". */
	if (via && !(stack && strcmp(via, function_label(stack_own_frame(stack)->function)) == 0))
		ADD(line, "%.*s%s", (int)min_u64(strcspn(via, "@"), 100), via, stack ? " in " : "");
	if (stack)
		add_stack(line, stack);
}

static void add_thread(struct line *line, const struct culprit *culprit)
{
	ADD(line, "%s",
	    waker_describe(
		    &(struct waker){ WAKER_THREAD, culprit->pid, culprit->tid, culprit->thread })
		    .text);
}

/* ": 141 ms running in compact_table < janitor_main" */
static void add_activity(struct line *line, const struct culprit *culprit)
{
	if (!culprit->traced)
		ADD(line, ", not traced");
	if (culprit->kind == CAUSE_UNKNOWN)
		return;
	ADD(line, ": %s %s%s", format_duration(culprit->ns).text, activity_text(culprit).text,
	    culprit->stack ? " in " : "");
	if (culprit->stack)
		add_stack(line, culprit->stack);
}

static void add_culprit_row(struct stall *stall, const struct cause *cause,
			    const struct culprit *culprit)
{
	struct line line = { "" };
	struct stall_row *row;

	ADD(&line, "%*s", 2 * ((int)culprit->step - 1), "");
	if (culprit->waited_in == CAUSE_RUNQUEUE)
		ADD(&line, culprit->step > 1 ? "also waited for a CPU, behind " : "behind ");
	else if (culprit->step > 1 &&
		 (culprit[-1].step >= culprit->step || culprit[-1].kind != culprit->waited_in))
		ADD(&line, "also waited %s for ", format_duration(culprit->waited_ns).text);
	else
		ADD(&line, "%s ", link_text(culprit->waited_in));
	add_thread(&line, culprit);
	add_activity(&line, culprit);
	row = add_row(stall, ROW_DETAIL, line.text);
	row->cause = cause;
	row->culprit = culprit;
	row->function = culprit->stack ? stack_own_frame(culprit->stack)->function : NULL;
}

static void add_detail(struct stall *stall, const struct cause *cause, const struct line *line)
{
	if (line->text[0])
		add_row(stall, ROW_DETAIL, line->text)->cause = cause;
}

/* Every wait ends in the scheduler, and every system call starts in the same entry code. */
static struct line kernel_line(const struct stack *stack)
{
	struct line line = { "" };

	for (int shown = 0; stack && shown < MAX_KERNEL_FRAMES; stack = stack->caller) {
		const char *name = stack->function->name;

		if (name && (strstr(name, "_sys_") || strstr(name, "do_syscall") ||
			     strstr(name, "invoke_syscall")))
			break;
		if (name &&
		    (shown || !(strstr(name, "schedule") || text_starts(name, "perf_") ||
				text_starts(name, "__perf_") || text_starts(name, "__traceiter"))))
			ADD(&line, "%s%.100s", shown++ ? " < " : "kernel: ", name);
	}
	return line;
}

static void add_details(struct stall *stall, const struct cause *cause)
{
	struct line parts = { "" }, waker = { "" }, kernel = { "" };

	for (size_t i = 0; i < cause->part_count; i++)
		ADD(&parts, "%s%s in %.200s", i ? ", " : "of which ",
		    format_duration(cause->parts[i].ns).text,
		    function_label(cause->parts[i].function));
	add_detail(stall, cause, &parts);
	if (cause->kind != CAUSE_SLEEP && cause->kind != CAUSE_PEER &&
	    cause->kind != CAUSE_STOPPED &&
	    !(cause->syscall && strcmp(cause->syscall, "futex") == 0))
		kernel = kernel_line(cause->kernel_stack);
	add_detail(stall, cause, &kernel);
	if (cause->woken_by > WAKER_THREAD && cause->kind != CAUSE_SLEEP)
		ADD(&waker, "woken by %s",
		    waker_describe(&(struct waker){ .kind = cause->woken_by }).text);
	add_detail(stall, cause, &waker);
	for (size_t i = 0; i < cause->culprit_count; i++)
		add_culprit_row(stall, cause, &cause->culprits[i]);
}

static struct line cause_line(const struct cause *cause, bool detailed)
{
	struct line line = { "" };

	if (cause->kind == CAUSE_RUNQUEUE && cause->cpu < 0) {
		ADD(&line, "waiting for a CPU");
	} else if (cause->kind == CAUSE_RUNQUEUE && is_percent_of(cause->idle_ns, 50, cause->ns)) {
		ADD(&line, "CPU %d was idle, and had yet to wake up", cause->cpu);
	} else if (cause->kind == CAUSE_RUNQUEUE && cause->culprit_count && !detailed) {
		ADD(&line, "CPU %d was running ", cause->cpu);
		add_thread(&line, cause->culprits);
		if (!is_percent_of(cause->culprits->waited_ns, 80, cause->ns))
			ADD(&line, " and others");
	} else if (cause->kind == CAUSE_RUNQUEUE) {
		ADD(&line, "waiting for CPU %d", cause->cpu);
	} else {
		add_place(&line, cause->syscall, cause->stack, cause->kind == CAUSE_RUNNING);
	}
	if (line.text[0] && !cause->stack && cause->kind != CAUSE_RUNQUEUE)
		ADD(&line, ", with no user stack");
	else if (!line.text[0] && cause->missing)
		ADD(&line, "%s", missing_reason(cause->missing));
	else if (!line.text[0])
		ADD(&line, cause->kind == CAUSE_THROTTLED ? "by its cgroup's CPU quota"
							  : "in no one function");
	if (cause->stackless)
		ADD(&line, "  (%s waits; the stack is from %s)", format_grouped(cause->count).text,
		    format_grouped(cause->count - cause->stackless).text);
	else if (!cause->on_cpu && cause->kind != CAUSE_UNKNOWN && cause->count > 1)
		ADD(&line, "  (%s waits)", format_grouped(cause->count).text);
	return line;
}

static struct stall_row *add_amount(struct stall *stall, uint64_t ns, const char *label,
				    const char *text)
{
	struct stall_row *row = add_row(stall, ROW_CAUSE, text);
	uint64_t length = max_u64(period_length(stall->period), 1);
	uint64_t percent = (scale(ns, 200, length) + 1) / 2;

	row->amount = format_duration(ns);
	row->label = label;
	if (ns < length / 100)
		text_copy(row->share, sizeof(row->share), "<1%");
	else
		text_format(row->share, sizeof(row->share), "%" PRIu64 "%%",
			    ns < length ? min_u64(percent, 99) : 100);
	return row;
}

/* The others share one row, if there are several. */
static size_t causes_shown(const struct stall *stall)
{
	size_t shown = 0;

	while (shown < min_u64(stall->cause_count, MAX_CAUSE_ROWS - 1) &&
	       (shown < MIN_CAUSE_ROWS ||
		is_percent_of(stall->causes[shown].ns, 1, period_length(stall->period))))
		shown++;
	return shown + (shown + 1 == stall->cause_count);
}

static void add_causes(struct stall *stall)
{
	size_t shown = causes_shown(stall);
	struct line rest = { "" };
	uint64_t rest_ns = 0;

	for (const struct cause *cause = stall->causes; cause < stall->causes + shown; cause++) {
		bool detailed =
			is_percent_of(cause->ns, DETAILED_PERCENT, period_length(stall->period));
		struct stall_row *row = add_amount(stall, cause->ns, cause_kind_name(cause->kind),
						   cause_line(cause, detailed).text);

		row->cause = cause;
		row->function = cause->function;
		if (detailed)
			add_details(stall, cause);
	}
	for (size_t i = shown; i < stall->cause_count; i++)
		rest_ns += stall->causes[i].ns;
	ADD(&rest, "%zu smaller causes", stall->cause_count - shown);
	if (rest_ns)
		add_amount(stall, rest_ns, "", rest.text);
}

static struct line values_line(const struct argument_values *arguments)
{
	struct line line = { "" };

	for (uint32_t i = 0; i < min_u64(arguments->count, MAX_ARGUMENTS); i++) {
		uint64_t value = arguments->values[i];

		ADD(&line, i                                     ? ", "
			   : arguments->source == ARGUMENTS_USDT ? "Arguments: "
								 : "Argument registers: ");
		if (arguments->unknown_mask >> i & 1)
			ADD(&line, "unknown");
		else if (arguments->signed_mask >> i & 1)
			ADD(&line, "%" PRId64, (int64_t)value);
		else
			ADD(&line, value > UINT32_MAX / 16 ? "%#" PRIx64 : "%" PRIu64, value);
	}
	return line;
}

static struct line string_line(const struct argument_string *string)
{
	struct line line = { "" };

	if (string->state == STRING_NONE)
		return line;
	ADD(&line, "Argument %" PRIu32, string->number);
	if (string->state == STRING_UNREADABLE)
		ADD(&line, " is unknown, or does not point to readable memory.");
	else if (string->state == STRING_DENIED)
		ADD(&line,
		    " was not read, because the recording's user may not read that process.");
	else
		ADD(&line, ": \"%.*s\"%s%s", ARGUMENT_STRING_SIZE, string->text,
		    string->truncated ? "..." : "",
		    string->state == STRING_LATE
			    ? " (read too late to be trusted: it may have changed)"
			    : "");
	return line;
}

static void add_arguments(struct stall *stall, const struct call_details *details)
{
	const struct line lines[] = { string_line(&details->string),
				      values_line(&details->arguments) };

	for (size_t i = 0; i < COUNT_OF(lines); i++)
		if (lines[i].text[0])
			add_row(stall, ROW_COMPARISON, lines[i].text);
}

char *hit_arguments_note(const struct summary *summary, const struct call_details *details)
{
	return must_format("Snapshot %" PRIu64 " was taken for thread %d: %s. %s.%s%s", summary->id,
			   summary->trigger_tid,
			   summary->detail ? summary->detail : "a probe was hit",
			   values_line(&details->arguments).text, details->string.state ? " " : "",
			   string_line(&details->string).text);
}

static void add_normal_calls(struct stall *stall, const char *noun)
{
	const struct normal_calls *normal = &stall->normal;
	struct line line = { "" };

	if (normal->count == 1)
		ADD(&line, "1 normal %s: %s.", noun, format_duration(normal->median_ns).text);
	else
		ADD(&line, "%s normal %ss: median %s, p99 %s.", format_grouped(normal->count).text,
		    noun, format_duration(normal->median_ns).text,
		    format_duration(normal->p99_ns).text);
	if (normal->waited != UNKNOWN && normal->examined == 1) {
		ADD(&line, " %s %s in %.200s.",
		    normal->count == 1 ? "It" : "The one that could be checked",
		    normal->waited ? "also waited" : "did not wait",
		    function_label(stall->causes->function));
	} else if (normal->waited != UNKNOWN && normal->examined) {
		ADD(&line, " %s of ",
		    !normal->waited                      ? "None"
		    : normal->waited == normal->examined ? "All"
							 : format_grouped(normal->waited).text);
		if (normal->examined == normal->count)
			ADD(&line, "them");
		else
			ADD(&line, "the %s that could be checked",
			    format_grouped(normal->examined).text);
		ADD(&line, " waited in %.200s.", function_label(stall->causes->function));
	}
	add_row(stall, ROW_COMPARISON, line.text);
}

static void add_callee(struct stall *stall, const struct slower_callee *callee, const char *noun)
{
	struct line line = { "" };

	if (callee->only_here)
		ADD(&line, "Only this %s ran %.200s: %s on the CPU.", noun,
		    function_label(callee->function), format_duration(callee->ns).text);
	else
		ADD(&line, "%.200s ran for %s in %s call%s, and normally for %s in %s.",
		    function_label(callee->function), format_duration(callee->ns).text,
		    format_grouped(callee->calls).text, callee->calls == 1 ? "" : "s",
		    format_duration(callee->normal_ns).text,
		    format_grouped(callee->normal_calls).text);
	add_row(stall, ROW_COMPARISON, line.text)->function = callee->function;
}

static void add_load(struct stall *stall, const struct slower_load *load)
{
	struct line line = { "" };

	ADD(&line, "The load at %.200s+0x%" PRIx64 " took %" PRIu64 " cycles (%s samples), ",
	    function_label(load->function), sub_sat(load->image_address, load->function->address),
	    load->latency, format_grouped(load->count).text);
	if (load->only_here)
		ADD(&line, "and was not seen in normal %ss, whose loads take %" PRIu64 ".",
		    stall->noun, load->normal_latency);
	else
		ADD(&line, "and normally takes %" PRIu64 ".", load->normal_latency);
	add_row(stall, ROW_COMPARISON, line.text)->function = load->function;
}

/* Ends a group of rows, unless it is empty. */
static void add_blank(struct stall *stall)
{
	if (stall->rows[stall->row_count - 1].kind != ROW_BLANK)
		add_row(stall, ROW_BLANK, "");
}

void stall_add_rows(struct stall *stall)
{
	const struct normal_calls *normal = &stall->normal;

	add_causes(stall);
	add_blank(stall);
	if (stall->last_stack) {
		struct line line = { "When the trigger fired, it was in " };

		add_stack(&line, stall->last_stack);
		add_row(stall, ROW_COMPARISON, line.text);
	}
	if (stall->details)
		add_arguments(stall, stall->details);
	if (normal->count)
		add_normal_calls(stall, stall->noun);
	for (size_t i = 0; i < normal->callee_count; i++)
		add_callee(stall, &normal->callees[i], stall->noun);
	for (size_t i = 0; i < normal->load_count; i++)
		add_load(stall, &normal->loads[i]);
	add_blank(stall);
	for (size_t i = 0; i < stall->note_count; i++)
		add_row(stall, ROW_NOTE, stall->notes[i]);
	if (!stall->note_count)
		free(stall->rows[--stall->row_count].text);
}
