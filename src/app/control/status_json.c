/* The tables that map status members to JSON keys, and the code that applies them. */
#include "app/control/status_json.h"

#include <stddef.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/*
 * In the wire form, a member is a string, an array of its 64-bit words, or its bits as an unsigned
 * number. In the public form, the type selects the representation as noted below.
 */
enum field_type {
	TEXT,
	TEXT_OR_NULL, /* null if it is empty */
	WORDS,
	COUNT,         /* null if it is UNKNOWN */
	COUNT_OR_NULL, /* null if it is UNKNOWN or 0 */
	ID,            /* null if it is negative */
	FLAG,
	CHOICE, /* an enum, shown by its name */
	TALLY,  /* the value of a struct tally; null if its certainty is unknown */
};

/* Describes one member of a structure. The member is omitted from a form whose key is NULL. */
struct json_field {
	const char *keys[2]; /* by enum status_form */
	size_t offset;
	size_t size;
	enum field_type type;
	unsigned max;                         /* the limit of a number used as an index, or 0 */
	const char *(*name)(unsigned choice); /* these enums are compatible with unsigned */
};

/* clang-format off */
#define MEMBER(type, member) \
	.offset = offsetof(struct type, member), .size = sizeof(((struct type *)0)->member)
#define STATUS(member) MEMBER(status, member)
#define READING(member) MEMBER(reading, member)
#define TRIGGER(member) MEMBER(trigger_status, member)
#define CERTAINTY CHOICE, CERTAINTY_UNKNOWN, certainty_name
/* clang-format on */

static const char *recording_state_name(unsigned state)
{
	static const char *const names[] = { "tracing", "paused", "target_ended", "stopping" };

	return names[state];
}

static const struct json_field status_fields[] = {
	{ { "pid", "pid" }, STATUS(pid), ID },
	{ { "state", "state" }, STATUS(state), CHOICE, RECORDING_STOPPING, recording_state_name },
	{ { "source", "source" }, STATUS(source), TEXT },
	{ { "event", "event" }, STATUS(event), TEXT },
	{ { "sampled", "sampled" }, STATUS(sampled), FLAG, 1 },
	{ { "target", "target" }, STATUS(target), TEXT },
	{ { NULL, "tuning.has_mode" }, STATUS(tuning.has_mode), FLAG, 1 },
	{ { "mode", "tuning.mode" }, STATUS(tuning.mode), CHOICE, MODE_FULL, mode_name },
	{ { "buffer_size", "tuning.buffer_size" }, STATUS(tuning.buffer_size), COUNT },
	{ { "snapshot_size", "tuning.snapshot_size" }, STATUS(tuning.snapshot_size), COUNT },
	{ { "sample_size", "tuning.sample_size" }, STATUS(tuning.sample_size), COUNT },
	{ { "frequency", "tuning.frequency" }, STATUS(tuning.frequency), COUNT_OR_NULL },
	{ { "period", "period" }, STATUS(period), COUNT_OR_NULL },
	{ { "call_graph", "call_graph" }, STATUS(call_graph), TEXT },
	{ { "call_graph_reason", "call_graph_reason" }, STATUS(call_graph_reason), TEXT_OR_NULL },
	{ { "stack_size", "stack_size" }, STATUS(stack_size), COUNT_OR_NULL },
	{ { "waits", "waits" }, STATUS(waits), TEXT },
	{ { "stacks_checked", "stacks.checked" }, STATUS(stacks.checked), COUNT },
	{ { "stacks_broken", "stacks.broken" }, STATUS(stacks.broken), COUNT },
	{ { "stacks_unnamed", "stacks.unnamed" }, STATUS(stacks.unnamed), COUNT },
	{ { "stacks_advice", "stacks.advice" }, STATUS(stacks.advice), TEXT_OR_NULL },
	{ { NULL, "limits.buffer" }, STATUS(limits.buffer), WORDS },
	{ { NULL, "limits.snapshot" }, STATUS(limits.snapshot), WORDS },
	{ { NULL, "limits.sample" }, STATUS(limits.sample), WORDS },
	{ { NULL, "limits.frequency" }, STATUS(limits.frequency), WORDS },
	{ { NULL, "limits.modes[0]" }, STATUS(limits.modes[MODE_SNAPSHOT]), FLAG, 1 },
	{ { NULL, "limits.modes[1]" }, STATUS(limits.modes[MODE_SAMPLE]), FLAG, 1 },
	{ { NULL, "limits.modes[2]" }, STATUS(limits.modes[MODE_FULL]), FLAG, 1 },
	{ { NULL, "pending_changes" }, STATUS(pending_changes), COUNT },
	{ { "elapsed_ns", "elapsed_ns" }, STATUS(elapsed_ns), COUNT },
	{ { "exit_status", "exit_status" }, STATUS(exit_status), ID },
	{ { "daemon_pid", "daemon_pid" }, STATUS(daemon_pid), COUNT_OR_NULL },
	{ { "processes", "processes" }, STATUS(processes), COUNT },
	{ { "untraced_processes", "untraced_processes" }, STATUS(untraced_processes), COUNT },
	{ { "memory_needed", "memory_needed" }, STATUS(memory_needed), COUNT },
	{ { "memory_limit", "memory_limit" }, STATUS(memory_limit), COUNT },
	{ { "locked_bytes", "locked_bytes" }, STATUS(locked_bytes), COUNT },
	{ { "locked_limit", "locked_limit" }, STATUS(locked_limit), COUNT },
	{ { "ring_files", "ring_files" }, STATUS(ring_files), COUNT },
	{ { "ring_bytes", "ring_bytes" }, STATUS(ring_bytes), COUNT },
	{ { "ring_quota", "ring_quota" }, STATUS(ring_quota), COUNT },
	{ { "saved", "saved" }, STATUS(saved), COUNT },
	{ { "queued", "queued" }, STATUS(queued), COUNT },
	{ { "refused", "refused" }, STATUS(refused), COUNT },
	{ { "outranked", "outranked" }, STATUS(outranked), COUNT },
	{ { "trouble", "trouble" }, STATUS(trouble), TEXT_OR_NULL },
	{ .size = 0 },
};

static const struct json_field reading_fields[] = {
	{ { "cpu", "cpu" }, READING(cpu), ID },
	{ { "tid", "tid" }, READING(tid), ID },
	{ { "cpus", "cpus" }, READING(cpus), TEXT },
	{ { "name", "name" }, READING(name), TEXT_OR_NULL },
	{ { "state", "state" }, READING(state), CHOICE, BUFFER_ENDED, buffer_state_name },
	{ { "size", "size" }, READING(size), COUNT },
	{ { NULL, "unsaved" }, READING(unsaved), COUNT },
	{ { NULL, "wrapped" }, READING(wrapped), FLAG, 1 },
	{ { "laps", "laps.value" }, READING(laps.value), TALLY },
	{ { "certainty", "laps.certainty" }, READING(laps.certainty), CERTAINTY },
	{ { "lost_bytes", "lost.value" }, READING(lost.value), TALLY },
	{ { "lost_certainty", "lost.certainty" }, READING(lost.certainty), CERTAINTY },
	{ { "bytes_per_s", "bytes_per_s.value" }, READING(bytes_per_s.value), TALLY },
	{ { "rate_certainty", "bytes_per_s.certainty" },
	  READING(bytes_per_s.certainty),
	  CERTAINTY },
	{ { "holds_ns", "holds_ns" }, READING(holds_ns), COUNT },
	{ { "gauge", "method" }, READING(method), CHOICE, GAUGE_PUBLISH, gauge_method_name },
	{ { "generation", "generation" }, READING(generation), COUNT },
	{ { NULL, "flags" }, READING(flags), WORDS },
	{ { NULL, "head" }, READING(head), COUNT },
	{ { NULL, "published_head" }, READING(published_head), COUNT },
	{ { NULL, "saved_head" }, READING(saved_head), COUNT },
	{ { NULL, "trend" }, READING(trend), WORDS },
	{ { NULL, "trend_count" }, READING(trend_count), COUNT, TREND_POINTS },
	{ .size = 0 },
};

static const struct json_field aux_fields[] = {
	{ { NULL, "time_ns" }, MEMBER(aux_event, time_ns), COUNT },
	{ { NULL, "offset" }, MEMBER(aux_event, offset), COUNT },
	{ { NULL, "size" }, MEMBER(aux_event, size), COUNT },
	{ { NULL, "flags" }, MEMBER(aux_event, flags), COUNT },
	{ .size = 0 },
};

static const struct json_field trigger_fields[] = {
	{ { "id", "id" }, TRIGGER(id), COUNT },
	{ { "spec", "spec" }, TRIGGER(spec), TEXT },
	{ { "method", "method" }, TRIGGER(method), TEXT },
	{ { "fallback_reason", "fallback" }, TRIGGER(fallback), TEXT_OR_NULL },
	{ { "reason", "reason" }, TRIGGER(reason), TEXT_OR_NULL },
	{ { NULL, "threshold_ns" }, TRIGGER(threshold_ns), COUNT },
	{ { "hits", "hits" }, TRIGGER(hits), COUNT },
	{ { "fired", "fired" }, TRIGGER(fired), COUNT },
	{ { "suppressed", "suppressed" }, TRIGGER(suppressed), COUNT },
	{ { "lost_records", "lost" }, TRIGGER(lost), COUNT },
	{ { "state", "state" }, TRIGGER(state), CHOICE, TRIGGER_SPENT, trigger_state_name },
	{ { "cost_ns", "cost_ns" }, TRIGGER(cost_ns), COUNT },
	{ { NULL, "cost_ppm" }, TRIGGER(cost_ppm), COUNT },
	{ { "disarmed_ns", "disarmed_ns" }, TRIGGER(disarmed_ns), COUNT },
	{ { "longest_ns", "longest_ns" }, TRIGGER(longest_ns), COUNT_OR_NULL },
	{ { NULL, "durations" }, TRIGGER(durations), WORDS },
	{ .size = 0 },
};

static const struct json_field line_fields[] = {
	{ { NULL, "number" }, MEMBER(log_line, number), COUNT },
	{ { NULL, "wall_ns" }, MEMBER(log_line, wall_ns), COUNT },
	{ { NULL, "kind" }, MEMBER(log_line, kind), CHOICE, LOG_OUTPUT },
	{ { NULL, "text" }, MEMBER(log_line, text), TEXT },
	{ .size = 0 },
};

static json_t *write_value(const struct json_field *field, const void *member,
			   enum status_form form)
{
	const struct tally *tally = member;
	uint64_t number = 0;

	if (field->type == TEXT_OR_NULL && form == STATUS_PUBLIC && !*(const char *)member)
		return json_null();
	if (field->type == TEXT || field->type == TEXT_OR_NULL)
		return json_text(member);
	if (field->type == WORDS) {
		json_t *words = json_array();

		for (size_t i = 0; i < field->size / sizeof(uint64_t); i++)
			json_array_append_new(words, json_integer(((const int64_t *)member)[i]));
		return words;
	}
	memcpy(&number, member, field->size);
	if (form == STATUS_WIRE)
		return json_integer((json_int_t)number);
	switch (field->type) {
	case ID:
		return json_id((int32_t)number);
	case FLAG:
		return json_boolean(number);
	case CHOICE:
		return json_text(field->name((unsigned)number));
	case TALLY:
		return json_count(tally->certainty == CERTAINTY_UNKNOWN ? UNKNOWN : number);
	default:
		return json_count(field->type == COUNT_OR_NULL && !number ? UNKNOWN : number);
	}
}

static json_t *write_fields(const struct json_field *field, const void *structure,
			    enum status_form form)
{
	json_t *json = json_object();

	for (; field->size; field++)
		if (field->keys[form])
			json_object_set_new(
				json, field->keys[form],
				write_value(field, (const char *)structure + field->offset, form));
	return json;
}

/* STRUCTURE must already be zeroed. */
static void read_fields(const struct json_field *field, const json_t *json, void *structure)
{
	for (; field->size; field++) {
		const json_t *value = json_object_get(json, field->keys[STATUS_WIRE]);
		uint64_t number = (uint64_t)json_integer_value(value);
		void *member = (char *)structure + field->offset;

		if (field->type == TEXT || field->type == TEXT_OR_NULL)
			text_copy(member, field->size,
				  json_is_string(value) ? json_string_value(value) : "");
		else if (field->type == WORDS)
			for (size_t i = 0; i < field->size / sizeof(uint64_t); i++)
				((int64_t *)member)[i] =
					json_integer_value(json_array_get(value, i));
		else if (!field->max || number <= field->max)
			memcpy(member, &number, field->size);
	}
}

static json_t *write_reading(const struct reading *reading, enum status_form form)
{
	json_t *json = write_fields(reading_fields, reading, form);
	const struct loss_flags *flags = &reading->flags;
	bool known = reading->unsaved != UNKNOWN;

	if (form == STATUS_WIRE) {
		json_t *recent = json_array();

		for (size_t i = 0; i < reading->recent_count; i++)
			json_array_append_new(recent,
					      write_fields(aux_fields, &reading->recent[i], form));
		json_object_set_new(json, "recent", recent);
		return json;
	}
	json_object_set_new(json, "fill",
			    known ? json_real((double)reading->unsaved / (double)reading->size)
				  : json_null());
	json_object_set_new(json, "wrapped", known ? json_boolean(reading->wrapped) : json_null());
	json_object_set_new(json, "flags",
			    json_pack("{sosososo}", "truncated", json_count(flags->truncated),
				      "partial", json_count(flags->partial), "collision",
				      json_count(flags->collision), "lost_records",
				      json_count(flags->lost_records)));
	return json;
}

static json_t *write_trigger(const struct trigger_status *trigger, enum status_form form)
{
	json_t *json = write_fields(trigger_fields, trigger, form), *durations;

	if (form == STATUS_WIRE)
		return json;
	json_object_set_new(json, "cost",
			    trigger->cost_ppm == UNKNOWN
				    ? json_null()
				    : json_real((double)trigger->cost_ppm / PPM));
	durations = json_array();
	for (unsigned i = 0; i < DURATION_BUCKETS; i++)
		if (trigger->durations[i])
			json_array_append_new(durations,
					      json_pack("{soso}", "from_ns",
							json_count(duration_floor(i)), "calls",
							json_count(trigger->durations[i])));
	json_object_set_new(json, "durations", durations);
	return json;
}

json_t *status_to_json(const struct status *status, enum status_form form)
{
	json_t *json = write_fields(status_fields, status, form);
	json_t *buffers = json_array(), *triggers = json_array();

	for (size_t i = 0; i < status->trigger_count; i++)
		json_array_append_new(triggers, write_trigger(&status->triggers[i], form));
	for (size_t i = 0; i < status->reading_count; i++)
		json_array_append_new(buffers, write_reading(&status->readings[i], form));
	json_object_set_new(json, "triggers", triggers);
	json_object_set_new(json, form == STATUS_WIRE ? "readings" : "buffers", buffers);
	return json;
}

void status_from_wire(const json_t *json, struct status *status)
{
	const json_t *readings = json_object_get(json, "readings"),
		     *triggers = json_object_get(json, "triggers");

	memset(status, 0, sizeof(*status));
	read_fields(status_fields, json, status);
	for (size_t i = 0; i < json_array_size(readings); i++) {
		struct reading *reading = ARRAY_ADD(status->readings, status->reading_count);
		const json_t *recent = json_object_get(json_array_get(readings, i), "recent");

		read_fields(reading_fields, json_array_get(readings, i), reading);
		reading->size = max_u64(reading->size, 1);
		reading->recent_count =
			(uint32_t)min_u64(json_array_size(recent), RECENT_AUX_EVENTS);
		for (size_t k = 0; k < reading->recent_count; k++)
			read_fields(aux_fields, json_array_get(recent, k), &reading->recent[k]);
	}
	status->trigger_count = (uint32_t)min_u64(json_array_size(triggers), MAX_TRIGGERS);
	for (size_t i = 0; i < status->trigger_count; i++)
		read_fields(trigger_fields, json_array_get(triggers, i), &status->triggers[i]);
}

json_t *log_line_to_wire(const struct log_line *line)
{
	return write_fields(line_fields, line, STATUS_WIRE);
}

void log_line_from_wire(const json_t *json, struct log_line *line)
{
	memset(line, 0, sizeof(*line));
	read_fields(line_fields, json, line);
}
