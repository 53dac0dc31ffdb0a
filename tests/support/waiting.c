#include "support/waiting.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum {
	CLOCK_ID = 1,
	SWITCH_ID,
	WAKING_ID,
};

static const char *const kernel_names[] = {
	"__schedule",      "futex_wait",
	"__x64_sys_futex", "io_schedule",
	"exc_page_fault",  "ep_poll",
	"hrtimer_wakeup",  "asm_sysvec_apic_timer_interrupt",
	"handle_softirqs", "sock_def_readable",
	"process_backlog", "__dev_queue_xmit",
	"ksys_read",       "pipe_read",
};

/* No kernel has this layout, so only a reader that parses the formats finds the fields. */
#define FORMAT(name, id, fields)                                                                   \
	"name: " name "\nID: " id "\nformat:\n"                                                    \
	"\tfield:unsigned char common_flags;\toffset:0;\tsize:1;\tsigned:0;\n"                     \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n" fields                        \
	"\nprint fmt: \"%d\", 1 / 0\n"

static const char *const formats[] = {
	FORMAT("sched_switch", "2",
	       "\tfield:pid_t prev_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
	       "\tfield:pid_t next_pid;\toffset:8;\tsize:4;\tsigned:1;\n"
	       "\tfield:long prev_state;\toffset:12;\tsize:8;\tsigned:1;\n"),
	FORMAT("sched_waking", "3", "\tfield:pid_t pid;\toffset:8;\tsize:4;\tsigned:1;\n"),
};

static uint64_t address_of(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kernel_names); i++)
		if (strcmp(kernel_names[i], name) == 0)
			return KERNEL_START + 0x100 * i + 0x10;
	if (name[1])
		abort();
	return 0xa10 + 0x100 * (uint64_t)(name[0] - 'a');
}

/* Leaves the record open, and returns its start. */
static size_t begin_sample(struct bytes *out, uint64_t id, uint64_t ms, int32_t cpu, int32_t tid,
			   const char *stack)
{
	char *names = must_strdup(stack), *rest = NULL;
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, 0), count = 0;
	uint64_t chain[16] = { 0 };

	for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
		chain[count++] = address_of(name);
	bytes_add(out,
		  (uint64_t[]){ id, chain[0], (uint64_t)tid << 32 | (tid ? TRACED_PID : 0),
				ms * NS_PER_MS, (uint64_t)cpu, count },
		  6 * sizeof(uint64_t));
	bytes_add(out, chain, count * sizeof(*chain));
	free(names);
	return start;
}

static void end_tracepoint(struct script *script, size_t start, uint8_t flags, int32_t running,
			   int32_t other, uint64_t state)
{
	const int32_t words[] = { 20, flags, running ? running + script->id_offset : 0,
				  other ? other + script->id_offset : 0 };

	bytes_add(&script->records, words, sizeof(words));
	bytes_add_u64(&script->records, state);
	record_end(&script->records, start, 0, NULL);
}

void script_switch(struct script *script, uint64_t ms, int32_t cpu, int32_t from, uint64_t state,
		   int32_t to, const char *stack)
{
	end_tracepoint(script, begin_sample(&script->records, SWITCH_ID, ms, cpu, from, stack), 0,
		       from, to, state);
}

void script_waking(struct script *script, uint64_t ms, int32_t cpu, int32_t running, uint8_t flags,
		   int32_t woken, const char *stack)
{
	end_tracepoint(script, begin_sample(&script->records, WAKING_ID, ms, cpu, running, stack),
		       flags, running, woken, 0);
}

void script_run(struct script *script, uint64_t from_ms, uint64_t to_ms, int32_t cpu, int32_t tid,
		const char *stack)
{
	for (uint64_t ms = from_ms + 1; ms <= to_ms; ms++)
		record_end(&script->records,
			   begin_sample(&script->records, CLOCK_ID, ms, cpu, tid, stack), 0, NULL);
}

static struct extent tracing_data(void)
{
	static const char start[] = "\027\010Dtracing0.6\0\0\010\0\020\0\0"
				    "header_page\0\0\0\0\0\0\0\0\0header_event\0\0\0\0\0\0\0\0\0"
				    "\0\0\0\0\1\0\0\0sched";
	struct bytes out = { 0 };

	bytes_add(&out, start, sizeof(start));
	bytes_add_u32(&out, COUNT_OF(formats));
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		bytes_add_u64(&out, strlen(formats[i]));
		bytes_add(&out, formats[i], strlen(formats[i]));
	}
	return extent_adopt(out.data, out.size);
}

static void set_event(struct snapshot_event *event, uint64_t id)
{
	event->attr.attr = (struct perf_event_attr){
		.type = id == CLOCK_ID ? PERF_TYPE_SOFTWARE : PERF_TYPE_TRACEPOINT,
		.config = id == CLOCK_ID ? PERF_COUNT_SW_CPU_CLOCK : id,
		.sample_period = id == CLOCK_ID ? NS_PER_MS : 1,
		.sample_type = SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN |
			       (id == CLOCK_ID ? 0 : PERF_SAMPLE_RAW),
		.sample_id_all = 1,
	};
	ARRAY_ADD(event->ids, event->id_count)->id = id;
}

struct snapshot *script_snapshot(struct script *script)
{
	struct snapshot *snapshot =
		trace_snapshot(KIND_SAMPLES, script->records.data, script->records.size);
	struct snapshot_object *kernel = &snapshot->objects[snapshot->object_count - 1];
	char symbols[2048] = "";

	set_event(snapshot->events, CLOCK_ID);
	set_event(ARRAY_ADD(snapshot->events, snapshot->event_count), SWITCH_ID);
	set_event(ARRAY_ADD(snapshot->events, snapshot->event_count), WAKING_ID);
	snapshot->tracing_data = tracing_data();
	for (size_t i = 0; i <= COUNT_OF(kernel_names); i++)
		text_append(symbols, sizeof(symbols), "%lx T %s\n", KERNEL_START + 0x100 * i,
			    i < COUNT_OF(kernel_names) ? kernel_names[i] : "_etext");
	extent_release(&kernel->contents);
	kernel->contents = extent_adopt(must_strdup(symbols), strlen(symbols));
	bytes_free(&script->records);
	return snapshot;
}
