/* `auxtop export --format csv`: a row for each event. */
#include <stdlib.h>

#include "app/saved/export.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/pipeline/put.h"

static const char heading[] =
	"time_ns,cpu,pid,tid,thread,event,function,object,address,last_address,depth,count,"
	"duration_ns,detail,value,data_address,latency,issue_latency,translation_latency,events,"
	"data_source,wait,syscall,stack,kernel_stack,woken_ns,woken_by,waker_pid,waker_tid,waker\n";

enum {
	NUMBERS_SIZE = 512,
	FLUSH_SIZE = 64 << 10,
};

struct csv {
	struct export_job *job;
	struct bytes text;
	struct map threads, functions; /* cached cells, by thread index and by function ID */
	struct map sites;              /* likewise, by the address of a wait's site */
};

/* A spreadsheet evaluates a cell that starts like a formula, unless an apostrophe comes first. */
static void add_cell(struct bytes *cells, const char *text)
{
	size_t size = text ? 4 * strlen(text) + 1 : 0;
	char *plain = size ? must_alloc(size, 1) : NULL;
	bool quoted = plain && strpbrk(text_plain(plain, size, text), ",;\"");

	bytes_add(cells, "\"", quoted);
	if (plain && plain[strspn(plain, " ")] && strchr("=+-@", plain[strspn(plain, " ")]))
		bytes_add(cells, "'", 1);
	for (const char *at = plain; at && *at; at++)
		bytes_add(cells, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
	bytes_add(cells, quoted ? "\"," : ",", quoted ? 2 : 1);
	free(plain);
}

static const char *cells_of(struct map *known, uint64_t key, const char *const *texts, size_t count)
{
	struct bytes cells = { .data = map_get(known, key) };

	if (cells.data)
		return (const char *)cells.data;
	for (size_t i = 0; i < count; i++)
		add_cell(&cells, texts[i]);
	bytes_add_zeros(&cells, 1);
	map_put(known, key, cells.data);
	return (const char *)cells.data;
}

static char *put_number(char *at, uint64_t number)
{
	return put_text(number == UNKNOWN ? at : put_decimal(at, "", number), ",");
}

static char *put_id(char *at, int32_t id)
{
	return put_number(at, id < 0 ? UNKNOWN : (uint64_t)id);
}

static char *put_address(char *at, uint64_t address)
{
	return put_text(address == UNKNOWN ? at : put_hex(at, "", address), ",");
}

/* A new kind of event needs a case here, and a name in write_row(). */
static const char *detail_of(const struct traced_event *event)
{
	static const char *const entries[] = { "called", "found", "revealed" };

	switch (event->kind) {
	case TRACED_OPERATION:
		return operation_kind_name(event->operation->kind);
	case TRACED_ENTER:
		return entries[event->frames[event->depth - 1].entry];
	case TRACED_LEAVE:
	case TRACED_SWITCH_IN:
	case TRACED_OFF_CPU:
		return event->cut ? "cut" : "";
	case TRACED_SWITCH_OUT:
		return event->preempted ? "preempted" : "";
	case TRACED_GAP:
		return gap_name(event->reason);
	case TRACED_HOLE:
		return hole_name(event->hole->reason);
	case TRACED_SAMPLE:
	case TRACED_RANGE:
	case TRACED_VALUE:
	case TRACED_OTHER_SAMPLE:
		break;
	}
	return "";
}

static char *put_event(char *at, const struct traced_event *event)
{
	const struct operation *operation = event->operation;
	bool untimed = event->perf_event && event_comes_in_bursts(&event->perf_event->attr.attr);

	at = put_address(at, event->address);
	at = put_address(at, event->kind == TRACED_RANGE ? event->value : UNKNOWN);
	at = put_number(at, event->depth ? event->depth : UNKNOWN);
	at = put_number(at, event->kind == TRACED_GAP ? event->value : event->count);
	at = put_text(
		put_text(put_number(at, untimed ? UNKNOWN : event->duration_ns), detail_of(event)),
		",");
	if (event->kind == TRACED_VALUE)
		at = put_hex(at, "", event->value);
	if (!operation)
		return put_text(at, ",,,,,,,");
	at = put_address(put_address(at, operation->target), operation->data_address);
	at = put_number(put_number(at, operation->latency), operation->issue_latency);
	at = put_address(put_number(at, operation->translation_latency), operation->events);
	return put_number(at, operation->data_source);
}

/* Returns the stack as in a folded line, or NULL if it is empty. The caller frees the text. */
static char *join_stack(const struct stack *stack)
{
	const struct function **functions = stack_functions(stack);
	struct bytes text = { 0 };

	for (size_t i = 0; stack && i < stack->depth; i++) {
		const char *name = function_label(functions[i]);

		bytes_add(&text, name, strlen(name));
		bytes_add(&text, i + 1 < stack->depth ? ";" : "", 1);
	}
	free(functions);
	return (char *)text.data;
}

static const char *site_cells(struct csv *csv, const struct wait_site *site)
{
	const char *cells = map_get(&csv->sites, (uintptr_t)site);
	char *user, *kernel;

	if (cells)
		return cells;
	user = join_stack(site->user);
	kernel = join_stack(site->kernel);
	cells = cells_of(
		&csv->sites, (uintptr_t)site,
		(const char *[]){ cause_kind_name(site->kind), site->syscall, user, kernel }, 4);
	free(user);
	free(kernel);
	return cells;
}

static void add_wait_cells(struct csv *csv, const struct wait *wait)
{
	const char *site = site_cells(csv, wait->site), *by = waker_kind_name(wait->waker.kind);
	char *at = (char *)bytes_extend(&csv->text, NUMBERS_SIZE + strlen(site));

	at = put_number(put_text(at, site), wait->woken_ns);
	at = put_id(put_id(put_text(put_text(at, by ? by : ""), ","), wait->waker.pid),
		    wait->waker.tid);
	csv->text.size = (size_t)((uint8_t *)at - csv->text.data);
	add_cell(&csv->text, wait->waker.name);
}

static bool flush(struct csv *csv, struct error *err)
{
	size_t size = csv->text.size;

	csv->text.size = 0;
	return output_write(&csv->job->output, csv->text.data, size, err);
}

static bool write_row(void *context, const struct traced_event *event, struct error *err)
{
	static const char *const kinds[] = { "sample,", "operation,", "range,",      "enter,",
					     "leave,",  "ptwrite,",   "switch_out,", "switch_in,",
					     "gap,",    "off_cpu,",   "not_covered," };
	const struct traced_thread *thread = event->thread;
	const struct function *function = event->function;
	struct csv *csv = context;
	const char *who = thread ? cells_of(&csv->threads, thread->index, &thread->name, 1) : ",";
	const char *where = !function ? ",,"
				      : cells_of(&csv->functions, function->id,
						 (const char *[]){ function->name ? function->name
										  : function->label,
								   function->image->path },
						 2);
	char *at = (char *)bytes_extend(&csv->text, NUMBERS_SIZE + strlen(who) + strlen(where));

	at = put_id(put_number(at, event->time_ns), event->cpu);
	at = put_id(put_id(at, thread ? thread->pid : -1), thread ? thread->tid : -1);
	at = put_event(put_text(put_text(put_text(at, who), kinds[event->kind]), where), event);
	if (!event->wait)
		at = put_text(at, ",,,,,,,,,");
	csv->text.size = (size_t)((uint8_t *)at - csv->text.data);
	if (event->wait)
		add_wait_cells(csv, event->wait);
	csv->text.data[csv->text.size - 1] = '\n';
	return csv->text.size < FLUSH_SIZE || flush(csv, err);
}

bool export_csv(struct export_job *job, struct error *err)
{
	struct csv csv = { .job = job };
	struct walk_result result;
	bool done;

	job->run.options.waits = true;
	bytes_add(&csv.text, heading, strlen(heading));
	done = events_walk(job->run.decoding, &job->run.options, write_row, &csv, &result, err) &&
	       flush(&csv, err);
	decode_run_print_notes(&job->run, &result);
	walk_result_free(&result);
	map_free(&csv.threads, free);
	map_free(&csv.functions, free);
	map_free(&csv.sites, free);
	bytes_free(&csv.text);
	return done;
}
