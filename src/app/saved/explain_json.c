/* One stall in the JSON of `auxtop explain`. auxtop-explain(1) lists the fields. */
#include <inttypes.h>

#include "app/saved/explain_output.h"
#include "base/text.h"

#define SET(object, key, value) json_object_set_new(object, key, value)

json_t *stack_json(const struct stack *stack)
{
	json_t *names = stack ? json_array() : json_null();

	for (; stack; stack = stack->caller)
		json_array_append_new(names, json_text(function_label(stack->function)));
	return names;
}

static json_t *function_json(const struct function *function)
{
	return json_text(function ? function_label(function) : NULL);
}

static void set_thread(json_t *object, int32_t pid, int32_t tid, const char *name)
{
	SET(object, "pid", json_id(pid));
	SET(object, "tid", json_id(tid));
	SET(object, "thread", json_text(name));
}

static void set_place(json_t *object, const char *syscall, const struct stack *stack)
{
	SET(object, "syscall", json_text(syscall));
	SET(object, "function", function_json(stack ? stack_own_frame(stack)->function : NULL));
	SET(object, "stack", stack_json(stack));
}

static json_t *culprit_json(const struct culprit *culprit)
{
	json_t *object = json_object();

	set_thread(object, culprit->pid, culprit->tid, culprit->thread);
	SET(object, "step", json_count(culprit->step));
	SET(object, "traced", json_boolean(culprit->traced));
	SET(object, "waited_ns", json_count(culprit->waited_ns));
	SET(object, "kind", json_text(cause_kind_name(culprit->kind)));
	SET(object, "ns", json_count(culprit->ns));
	set_place(object, culprit->syscall, culprit->stack);
	return object;
}

static json_t *cause_json(const struct cause *cause)
{
	json_t *object = json_object(), *culprits = json_array(), *parts = json_array();

	SET(object, "kind", json_text(cause_kind_name(cause->kind)));
	SET(object, "ns", json_count(cause->ns));
	SET(object, "count", json_count(cause->count));
	SET(object, "stackless", json_count(cause->stackless));
	set_place(object, cause->syscall, cause->stack);
	SET(object, "kernel_stack", stack_json(cause->kernel_stack));
	SET(object, "cpu", json_id(cause->cpu));
	SET(object, "woken_by", json_text(waker_kind_name(cause->woken_by)));
	SET(object, "missing", json_text(cause->stack ? NULL : missing_reason(cause->missing)));
	for (size_t i = 0; i < cause->part_count; i++)
		json_array_append_new(parts, json_pack("{s:o, s:o}", "function",
						       function_json(cause->parts[i].function),
						       "ns", json_count(cause->parts[i].ns)));
	SET(object, "parts", parts);
	for (size_t i = 0; i < cause->culprit_count; i++)
		json_array_append_new(culprits, culprit_json(&cause->culprits[i]));
	SET(object, "culprits", culprits);
	return object;
}

static json_t *callee_json(const struct slower_callee *callee)
{
	return json_pack("{s:o, s:b, s:o, s:o, s:o, s:o}", "function",
			 function_json(callee->function), "only_here", callee->only_here, "ns",
			 json_count(callee->ns), "calls", json_count(callee->calls), "normal_ns",
			 json_count(callee->normal_ns), "normal_calls",
			 json_count(callee->normal_calls));
}

static json_t *load_json(const struct slower_load *load)
{
	return json_pack("{s:o, s:b, s:o, s:o, s:o, s:o}", "function",
			 function_json(load->function), "only_here", load->only_here, "offset",
			 json_count(sub_sat(load->image_address, load->function->address)),
			 "samples", json_count(load->count), "latency", json_count(load->latency),
			 "normal_latency", json_count(load->normal_latency));
}

static json_t *normal_json(const struct normal_calls *normal)
{
	json_t *callees, *loads;

	if (!normal->count)
		return json_null();
	callees = json_array();
	loads = json_array();
	for (size_t i = 0; i < normal->callee_count; i++)
		json_array_append_new(callees, callee_json(&normal->callees[i]));
	for (size_t i = 0; i < normal->load_count; i++)
		json_array_append_new(loads, load_json(&normal->loads[i]));
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "count", json_count(normal->count),
			 "median_ns", json_count(normal->median_ns), "p99_ns",
			 json_count(normal->p99_ns), "examined", json_count(normal->examined),
			 "waited", json_count(normal->waited), "callees", callees, "loads", loads);
}

/* A value is a string, because jq and JavaScript round numbers above 2^53. */
static json_t *arguments_json(const struct argument_values *arguments)
{
	json_t *values = arguments && arguments->count ? json_array() : json_null();

	for (uint32_t i = 0; arguments && i < min_u64(arguments->count, MAX_ARGUMENTS); i++) {
		char text[32];

		if (arguments->signed_mask >> i & 1)
			text_format(text, sizeof(text), "%" PRId64, (int64_t)arguments->values[i]);
		else
			text_format(text, sizeof(text), "%" PRIu64, arguments->values[i]);
		json_array_append_new(values,
				      json_text(arguments->unknown_mask >> i & 1 ? NULL : text));
	}
	return values;
}

static json_t *string_json(const struct argument_string *string)
{
	if (!string || string->state == STRING_NONE)
		return json_null();
	return json_pack("{s:o, s:o, s:b, s:b}", "number", json_count(string->number), "text",
			 json_text(string->state <= STRING_LATE ? string->text : NULL), "truncated",
			 string->truncated, "late", string->state == STRING_LATE);
}

json_t *stall_json(const struct stall *stall, uint64_t id)
{
	static const char *const origins[] = { "trigger", "given", "chosen" };
	json_t *object = json_object(), *causes = json_array(), *notes = json_array();

	SET(object, "id", json_count(id ? id : UNKNOWN));
	set_thread(object, stall->pid, stall->tid, stall->thread);
	SET(object, "what", json_text(stall->what));
	SET(object, "origin", json_text(origins[stall->origin]));
	SET(object, "from_ns", json_count(stall->period.from_ns));
	SET(object, "to_ns", json_count(stall->period.to_ns));
	SET(object, "duration_ns", json_count(period_length(stall->period)));
	SET(object, "summary", json_text(stall->summary));
	for (size_t i = 0; i < stall->cause_count; i++)
		json_array_append_new(causes, cause_json(&stall->causes[i]));
	SET(object, "causes", causes);
	SET(object, "last_stack", stack_json(stall->last_stack));
	SET(object, "arguments",
	    arguments_json(stall->details ? &stall->details->arguments : NULL));
	SET(object, "argument_string",
	    string_json(stall->details ? &stall->details->string : NULL));
	SET(object, "normal", normal_json(&stall->normal));
	for (size_t i = 0; i < stall->note_count; i++)
		json_array_append_new(notes, json_text(stall->notes[i]));
	SET(object, "notes", notes);
	return object;
}
