/* Splits perf's tracing data into formats, and has libtraceevent parse them. */
#include "decode/machine/tracepoints.h"

#include <pthread.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

#include "base/memory.h"

enum {
	MAGIC_SIZE = 10,
	MAX_TRACING_DATA = 64 << 20,
	MAX_FORMAT_SIZE = 64 << 10,
};

static const struct known_tracepoint {
	const char *name;
	enum tracepoint_kind kind;
	const char *fields[TRACEPOINT_FIELDS];
} known[] = {
	{ "sched_switch",
	  TRACEPOINT_SWITCH,
	  { "common_flags", "prev_pid", "next_pid", "next_comm", "prev_comm", "prev_state" } },
	{ "sched_waking", TRACEPOINT_WAKING, { "common_flags", "common_pid", "pid", "comm" } },
	{ "sched_wakeup", TRACEPOINT_WAKING, { "common_flags", "common_pid", "pid", "comm" } },
	{ "irq_handler_entry", TRACEPOINT_IRQ_ENTRY, { NULL } },
	{ "irq_handler_exit", TRACEPOINT_IRQ_EXIT, { NULL } },
	{ "softirq_entry", TRACEPOINT_IRQ_ENTRY, { NULL } },
	{ "softirq_exit", TRACEPOINT_IRQ_EXIT, { NULL } },
};

/* libtraceevent's tokenizer keeps its input in static variables. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static struct cursor take_file(struct cursor *data)
{
	uint64_t size = cursor_u64(data);
	const uint8_t *start = cursor_take(data, size);

	return cursor_over(start, start ? size : 0);
}

/*
 * The print format is C code that the library often cannot parse, and only the fields are needed.
 */
static void parse_format(struct tep_handle *tep, struct cursor file, const char *system)
{
	static const char print[] = "print fmt:";
	const uint8_t *end = file.left && file.left <= MAX_FORMAT_SIZE
				     ? memmem(file.at, file.left, print, strlen(print))
				     : NULL;
	char *text;

	if (!end || (strcmp(system, "sched") != 0 && strcmp(system, "irq") != 0))
		return;
	text = must_format("%.*s%s \"\"\n", (int)(end - file.at), (const char *)file.at, print);
	(void)tep_parse_event(tep, text, strlen(text), system);
	free(text);
}

/* The layout is that of trace-cmd.dat.v6(5). */
static void parse_formats(struct tep_handle *tep, struct cursor data)
{
	cursor_take(&data, MAGIC_SIZE);
	cursor_string(&data);
	if (cursor_u8(&data)) /* big-endian */
		return;
	cursor_u8(&data);
	cursor_u32(&data);
	for (int header = 0; header < 2; header++) {
		cursor_string(&data);
		take_file(&data);
	}
	for (uint32_t left = cursor_u32(&data); left && !data.failed; left--)
		take_file(&data);
	for (uint32_t systems = cursor_u32(&data); systems && !data.failed; systems--) {
		const char *system = cursor_string(&data);

		for (uint32_t left = cursor_u32(&data); left && !data.failed; left--)
			parse_format(tep, take_file(&data), system);
	}
}

static void find_fields(struct tracepoint *tracepoint, struct tep_event *event)
{
	for (const struct known_tracepoint *row = known; row < known + COUNT_OF(known); row++) {
		if (strcmp(event->name, row->name) != 0)
			continue;
		tracepoint->kind = row->kind;
		tracepoint->remote = strcmp(row->name, "sched_wakeup") == 0;
		for (size_t i = 0; i < TRACEPOINT_FIELDS && row->fields[i]; i++) {
			const struct tep_format_field *field =
				tep_find_any_field(event, row->fields[i]);

			if (!field || (field->flags & TEP_FIELD_IS_DYNAMIC))
				continue;
			tracepoint->fields[i].offset = (uint32_t)field->offset;
			tracepoint->fields[i].size = (uint32_t)field->size;
		}
	}
}

static void prefer_waking(struct tracepoint *tracepoints, size_t count)
{
	bool has_waking = false;

	for (size_t i = 0; i < count; i++)
		has_waking |= tracepoints[i].kind == TRACEPOINT_WAKING && !tracepoints[i].remote;
	for (size_t i = 0; i < count; i++)
		if (has_waking && tracepoints[i].remote)
			tracepoints[i].kind = TRACEPOINT_OTHER;
}

struct tracepoint *tracepoints_read(const struct snapshot *snapshot)
{
	struct tracepoint *tracepoints = must_alloc(snapshot->event_count, sizeof(*tracepoints));
	size_t size = min_u64(snapshot->tracing_data.size, MAX_TRACING_DATA);
	uint8_t *data = must_alloc(size, 1);
	struct tep_handle *tep = NULL;
	struct error ignored;

	if (size && extent_read(&snapshot->tracing_data, 0, data, size, &ignored))
		tep = tep_alloc();
	if (tep) {
		pthread_mutex_lock(&parser_lock);
		tep_set_loglevel(TEP_LOG_NONE);
		parse_formats(tep, cursor_over(data, size));
		pthread_mutex_unlock(&parser_lock);
	}
	for (size_t i = 0; tep && i < snapshot->event_count; i++) {
		const struct perf_event_attr *attr = &snapshot->events[i].attr.attr;
		struct tep_event *event =
			attr->type == PERF_TYPE_TRACEPOINT && attr->config <= INT32_MAX
				? tep_find_event(tep, (int)attr->config)
				: NULL;

		if (event)
			find_fields(&tracepoints[i], event);
	}
	prefer_waking(tracepoints, snapshot->event_count);
	tep_free(tep);
	free(data);
	return tracepoints;
}

static struct cursor field_of(const struct tracepoint *tracepoint, enum tracepoint_field field,
			      const struct sample *sample)
{
	uint64_t offset = tracepoint->fields[field].offset, size = tracepoint->fields[field].size;

	return size && offset + size <= sample->raw_size ? cursor_over(sample->raw + offset, size)
							 : cursor_over(NULL, 0);
}

uint64_t tracepoint_number(const struct tracepoint *tracepoint, enum tracepoint_field field,
			   const struct sample *sample)
{
	struct cursor bytes = field_of(tracepoint, field, sample);

	return bytes.left && bytes.left <= sizeof(uint64_t) ? cursor_number(&bytes, bytes.left)
							    : UNKNOWN;
}

char *tracepoint_text(const struct tracepoint *tracepoint, enum tracepoint_field field,
		      const struct sample *sample)
{
	struct cursor bytes = field_of(tracepoint, field, sample);

	return bytes.left ? must_format("%.*s", (int)bytes.left, (const char *)bytes.at) : NULL;
}
