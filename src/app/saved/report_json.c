/* The JSON output of `auxtop report`. */
#include <inttypes.h>

#include <string.h>

#include "app/saved/explain_output.h"
#include "app/saved/report.h"
#include "base/json.h"
#include "base/text.h"
#include "symbols/source_lines.h"

static void set(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_count(count));
}

/* Addresses are strings, because JSON numbers cannot hold a kernel address exactly. */
static void set_address(json_t *object, const char *key, uint64_t address)
{
	char text[24];

	text_format(text, sizeof(text), "0x%" PRIx64, address);
	json_object_set_new(object, key, json_string(text));
}

static json_t *add_row(json_t *list, const char *key, const struct function *function)
{
	json_t *row = json_object();

	json_object_set_new(row, key, json_text(function->name));
	json_object_set_new(row, "object", json_text(function->image->path));
	/* A row that is about an instruction or about data has an address of its own. */
	if (function->label)
		set_address(row, strcmp(key, "name") == 0 ? "address" : "function_address",
			    function->address);
	json_array_append_new(list, row);
	return row;
}

static json_t *add_list(json_t *object, const char *key)
{
	json_t *list = json_array();

	json_object_set_new(object, key, list);
	return list;
}

static uint64_t time_if_known(const struct report *report, struct weight weight)
{
	return report->profile->timed ? weight.ns : UNKNOWN;
}

/* Sets the count or time under KEY, and the weight behind its share under KEY_weight. */
static void set_amount(json_t *object, const char *key, const struct report *report,
		       struct weight weight, bool weigh_by_time)
{
	char weight_key[32];

	text_format(weight_key, sizeof(weight_key), "%s_weight", key);
	set(object, key, amount_in(weight, report->by_time));
	set(object, weight_key, weight_in(weight, weigh_by_time));
}

static json_t *weight_unit_json(const struct report *report, bool by_time)
{
	return json_string(by_time ? "ns" : profile_weight_unit(report->profile));
}

static void set_operations(json_t *row, const struct operation_sums *sums)
{
	json_t *latency;

	if (!sums)
		return;
	latency = json_object();
	set(latency, "p50", operation_sums_percentile(sums, 50));
	set(latency, "p90", operation_sums_percentile(sums, 90));
	set(latency, "p99", operation_sums_percentile(sums, 99));
	set(latency, "max", operation_sums_percentile(sums, 100));
	set(latency, "sum", sums->timed ? sums->latency : UNKNOWN);
	json_object_set_new(row, "latency", latency);
	set(row, "loads", sums->loads);
	set(row, "stores", sums->stores);
	set(row, "branches", sums->branches);
	set(row, "l1_misses", sums->l1_misses);
	set(row, "llc_misses", sums->llc_misses);
	set(row, "tlb_misses", sums->tlb_misses);
	set(row, "mispredictions", sums->mispredictions);
}

static json_t *longest_json(const struct longest_call *longest)
{
	if (longest->ns == UNKNOWN)
		return json_null();
	return json_pack("{s:o, s:s, s:o, s:o}", "ns", json_count(longest->ns), "certainty",
			 certainty_name(longest->whole ? CERTAINTY_EXACT : CERTAINTY_AT_LEAST),
			 "from_ns", json_count(longest->since_ns), "tid", json_id(longest->tid));
}

static void add_functions(json_t *list, const struct report *report)
{
	for (size_t i = 0; i < report->profile->function_count; i++) {
		const struct function_profile *function = report->profile->functions[i];
		json_t *row = add_row(list, "name", function->function);

		set_amount(row, "self", report, function->self, report->by_time);
		set_amount(row, "total", report, function->total, report->by_time);
		set(row, "self_ns", time_if_known(report, function->self));
		set(row, "total_ns", time_if_known(report, function->total));
		set_operations(row, function->operations);
		if (report->decoding->content != CONTENT_FLOW)
			continue;
		set(row, "calls", function->calls);
		json_object_set_new(row, "longest_call", longest_json(&function->longest));
		set(row, "ptwrites", function->values);
	}
}

json_t *wait_site_json(const struct wait_site *site)
{
	struct wait_site known = site ? *site : (struct wait_site){ .kind = CAUSE_BLOCKED };

	return json_pack("{s:o, s:o, s:o, s:o}", "kind",
			 json_text(site ? cause_kind_name(site->kind) : NULL), "syscall",
			 json_text(known.syscall), "stack", stack_json(known.user), "kernel_stack",
			 stack_json(known.kernel));
}

static void add_threads(json_t *list, const struct report *report)
{
	for (size_t i = 0; i < report->profile->thread_count; i++) {
		const struct thread_profile *thread = report->profile->threads[i];
		json_t *row =
			json_pack("{s:o, s:o, s:o}", "name", json_text(thread->thread.name), "pid",
				  json_id(thread->thread.pid), "tid", json_id(thread->thread.tid));

		json_object_set_new(row, "title", json_text(thread->thread.title));
		set_amount(row, "self", report, thread->root->total, report->by_time);
		set_amount(row, "total", report, thread->root->total, report->by_time);
		set(row, "total_ns", time_if_known(report, thread->root->total));
		set(row, "off_cpu_ns", report->profile->switched ? thread->off_cpu_ns : UNKNOWN);
		set(row, "switches", report->profile->switched ? thread->switches : UNKNOWN);
		json_array_append_new(list, row);
	}
}

static void add_waits(json_t *list, const struct report *report)
{
	for (size_t i = 0; i < report->profile->wait_count; i++) {
		const struct wait_profile *wait = report->profile->waits[i];
		json_t *row = wait_site_json(wait->site);

		set(row, "ns", wait->ns);
		set(row, "count", wait->count);
		set(row, "longest_ns", wait->longest_ns);
		json_array_append_new(list, row);
	}
}

static json_t *stall_outline_json(const struct stall *stall)
{
	if (!stall)
		return json_null();
	return json_pack("{s:o, s:o, s:o, s:o}", "tid", json_id(stall->tid), "from_ns",
			 json_count(stall->period.from_ns), "to_ns",
			 json_count(stall->period.to_ns), "summary", json_text(stall->summary));
}

static void add_sites(json_t *list, const struct report *report)
{
	for (size_t i = 0; i < report->profile->site_count; i++) {
		const struct site_profile *site = report->profile->sites[i];
		struct source_line line = source_line_at(site->function->image, site->address);
		json_t *row = add_row(list, "function", site->function);

		set_address(row, "address", site->address);
		set_address(row, "last_address", site->last);
		json_object_set_new(row, "file", json_text(line.file));
		set(row, "line", line.file ? (uint64_t)line.line : UNKNOWN);
		set(row, "hits", site->hits);
		set_amount(row, "self", report, site->weight, report->by_time);
		set_operations(row, site->operations);
	}
}

static json_t *memory_json(const struct memory_profile *memory)
{
	json_t *object = json_object(), *levels = json_object(), *list;

	set_operations(object, memory->all);
	json_object_set_new(object, "levels", levels);
	for (enum memory_level level = 0; level < MEMORY_LEVELS; level++) {
		json_t *sums = memory->levels[level] ? json_object() : NULL;

		set_operations(sums, memory->levels[level]);
		if (sums)
			json_object_set_new(levels, memory_level_name(level), sums);
	}
	json_object_set_new(
		object, "certainty",
		json_string(certainty_name(memory->exact ? CERTAINTY_EXACT : CERTAINTY_AT_LEAST)));
	list = add_list(object, "addresses");
	for (size_t i = 0; i < min_u64(memory->data_count, MAX_DATA_ROWS); i++) {
		const struct data_profile *data = &memory->data[i];
		json_t *row = add_row(list, "function", data->function);

		set_address(row, "address", data->address);
		json_object_set_new(row, "pid", json_id(data->pid));
		set(row, "samples", data->count);
		set(row, "latency_sum", data->latency);
		set(row, "l1_misses", data->l1_misses);
	}
	return object;
}

static json_t *call_json(const struct call_coverage *call)
{
	json_t *object = period_length(call->period) ? json_object() : NULL;

	if (!object)
		return json_null();
	set(object, "from_ns", call->period.from_ns);
	set(object, "to_ns", call->period.to_ns);
	set(object, "held_ns", call->held_ns);
	set(object, "gaps", call->gaps);
	set(object, "needs_buffer_size", call->buffer_size ? call->buffer_size : UNKNOWN);
	return object;
}

static json_t *coverage_json(const struct walk_result *result)
{
	bool known = period_length(result->period);
	json_t *object = json_object(), *list;

	set(object, "from_ns", known ? result->period.from_ns : UNKNOWN);
	set(object, "to_ns", known ? result->period.to_ns : UNKNOWN);
	set(object, "uncovered_ns", known ? result->uncovered_ns : UNKNOWN);
	list = add_list(object, "holes");
	for (size_t i = 0; i < result->hole_count; i++) {
		const struct hole *hole = &result->holes[i];
		json_t *row = json_pack("{s:s, s:o, s:o}", "reason", hole_name(hole->reason), "cpu",
					json_id(hole->cpu), "tid",
					json_id(hole->cpu < 0 ? hole->tid : -1));

		set(row, "from_ns", hole->period.from_ns);
		set(row, "to_ns", hole->period.to_ns);
		json_array_append_new(list, row);
	}
	json_object_set_new(object, "call", call_json(&result->call));
	return object;
}

static json_t *overview_json(const struct report *report, bool weigh_by_time)
{
	const struct profile *profile = report->profile;
	json_t *object = json_pack("{s:s, s:o}", "unit", report_unit(report), "source",
				   json_text(report->decoding->snapshot->summary.source));
	json_t *gaps = json_object(), *notes;

	json_object_set_new(object, "event", json_text(report_event(report)));
	json_object_set_new(object, "weight_unit", weight_unit_json(report, weigh_by_time));
	set_amount(object, "total", report, profile->total, weigh_by_time);
	set(object, "from_ns", profile->from_ns);
	set(object, "to_ns", profile->to_ns);
	json_object_set_new(object, "gaps", gaps);
	for (enum gap_reason reason = GAP_MISSING; reason < GAP_REASONS; reason++)
		set(gaps, gap_name(reason), profile->result.gaps[reason].count);
	json_object_set_new(object, "coverage", coverage_json(&profile->result));
	json_object_set_new(object, "stall", stall_outline_json(report->stall));
	set(object, "truncated_stacks", profile->result.cut_stacks);
	notes = add_list(object, "notes");
	for (size_t i = 0; i < profile->result.note_count; i++)
		json_array_append_new(notes, json_text(profile->result.notes[i]));
	return object;
}

json_t *report_json(const struct report *report)
{
	json_t *object = overview_json(report, report->by_time);

	add_functions(add_list(object, "functions"), report);
	add_threads(add_list(object, "threads"), report);
	if (report->profile->wait_count)
		add_waits(add_list(object, "waits"), report);
	if (report->lines)
		add_sites(add_list(object, "lines"), report);
	if (report->profile->memory)
		json_object_set_new(object, "memory", memory_json(report->profile->memory));
	return object;
}

static json_t *side_json(const struct report *report, const struct difference *row, size_t side,
			 bool weigh_by_time)
{
	json_t *object = row->sides[side].present ? json_object() : NULL;

	if (!object)
		return json_null();
	set_amount(object, "self", report, row->sides[side].self, weigh_by_time);
	set_amount(object, "total", report, row->sides[side].total, weigh_by_time);
	if (report->decoding->content == CONTENT_FLOW) {
		set(object, "calls", row->sides[side].calls);
		set(object, "longest_ns", row->sides[side].longest_ns);
	}
	return object;
}

static void set_delta(json_t *row, const char *key, uint64_t before, uint64_t after)
{
	json_object_set_new(row, key, json_integer((json_int_t)(after - before)));
}

json_t *comparison_json(const struct report *before, const struct report *after,
			const struct comparison *comparison)
{
	bool by_time = comparison->by_time;
	json_t *object =
		json_pack("{s:s, s:o, s:o, s:o}", "unit", report_unit(before), "weight_unit",
			  weight_unit_json(before, by_time), "before",
			  overview_json(before, by_time), "after", overview_json(after, by_time));
	json_t *list = add_list(object, "functions");

	for (size_t i = 0; i < comparison->count; i++) {
		const struct difference *difference = &comparison->rows[i];
		struct weight from = difference->sides[0].self, to = difference->sides[1].self;
		json_t *row = add_row(list, "name", difference->function);

		json_object_set_new(row, "change", json_string(change_name(difference->change)));
		json_object_set_new(row, "significant", json_boolean(difference->significant));
		set_delta(row, "delta", amount_in(from, before->by_time),
			  amount_in(to, before->by_time));
		set_delta(row, "delta_weight", weight_in(from, by_time), weight_in(to, by_time));
		set(row, "self_noise", difference->self_noise);
		set(row, "total_noise", difference->total_noise);
		json_object_set_new(row, "before", side_json(before, difference, 0, by_time));
		json_object_set_new(row, "after", side_json(after, difference, 1, by_time));
	}
	return object;
}
