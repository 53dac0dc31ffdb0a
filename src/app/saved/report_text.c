/* The text output of `auxtop report`. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "app/saved/report.h"
#include "base/text.h"
#include "symbols/source_lines.h"

enum {
	NAME_SIZE = 1024,
	WAIT_CALLERS = 3,
};

static void print_plain(const char *text)
{
	char plain[NAME_SIZE];

	fputs(text_plain(plain, sizeof(plain), text ? text : "unknown"), stdout);
}

static void print_function(const struct function *function)
{
	fputs("  ", stdout);
	print_plain(function_label(function));
	/* The label of code without a symbol is already the name of its file. */
	if (function->name && function->image->path) {
		fputs("  in ", stdout);
		print_plain(basename(function->image->path));
	}
}

static struct figure format_number(uint64_t number)
{
	struct figure figure = { "-" };

	if (number != UNKNOWN)
		text_format(figure.text, sizeof(figure.text), "%" PRIu64, number);
	return figure;
}

static struct figure format_amount(uint64_t amount, bool by_time)
{
	return by_time ? format_duration(amount) : format_number(amount);
}

static void print_weight(const struct report *report, struct weight weight)
{
	uint64_t all = weight_in(report->profile->total, report->by_time);
	uint64_t part = weight_in(weight, report->by_time);

	printf("%10s %6.1f%%",
	       format_amount(amount_in(weight, report->by_time), report->by_time).text,
	       all ? 100 * (double)part / (double)all : 0);
}

static void print_rest(const struct report *report, size_t count)
{
	if (count > report->limit)
		printf("and %zu more; --limit 0 lists all\n", count - report->limit);
}

const char *report_event(const struct report *report)
{
	const struct decoding *decoding = report->decoding;

	return decoding->content == CONTENT_SAMPLES &&
			       decoding->event != decoding->snapshot->events &&
			       decoding->event->name
		       ? decoding->event->name
		       : decoding->snapshot->summary.source;
}

static void print_overview(const struct report *report)
{
	const struct profile *profile = report->profile;

	print_plain(report_event(report));
	printf(": %" PRIu64 " %s", profile->total.count, report->decoding->unit);
	if (profile->from_ns != UNKNOWN && !report->stall_only)
		printf(" in %s of elapsed time",
		       format_duration(profile->to_ns - profile->from_ns).text);
	printf("%s\n", profile->wall_clock ? ", shown as time, with the waits"
		       : report->by_time   ? ", shown as time"
					   : "");
	if (report->stall) {
		fputs(report->stall_only ? "Only the stall: " : "The stall: ", stdout);
		print_plain(report->stall->heading);
		putchar('\n');
		print_plain(report->stall->summary);
		putchar('\n');
	}
	if (profile->result.uncovered_ns)
		printf("%s\n", coverage_describe(&profile->result).text);
	if (period_length(profile->result.call.period))
		printf("%s\n", call_coverage_describe(&profile->result.call).text);
}

#define LATENCY_HEADING "    P50    P90    P99    MAX"
#define MISS_HEADING "  L1 MISS LLC MISS TLB MISS  MISPRED"

static void print_latency(const struct operation_sums *sums)
{
	static const unsigned percents[] = { 50, 90, 99, 100 };

	for (size_t i = 0; i < COUNT_OF(percents); i++)
		printf(" %6s",
		       format_number(sums ? operation_sums_percentile(sums, percents[i]) : UNKNOWN)
			       .text);
}

static void print_operations(const struct operation_sums *sums)
{
	print_latency(sums);
	if (sums)
		printf(" %8" PRIu64 " %8" PRIu64 " %8" PRIu64 " %8" PRIu64, sums->l1_misses,
		       sums->llc_misses, sums->tlb_misses, sums->mispredictions);
	else
		printf("%*s", (int)strlen(MISS_HEADING), "");
}

static void print_calls(const struct function_profile *function, bool values)
{
	const struct longest_call *longest = &function->longest;
	char text[48] = "-";

	if (longest->ns != UNKNOWN)
		text_format(text, sizeof(text), "%s%s",
			    longest->whole ? "" : ">=", format_duration(longest->ns).text);
	printf(" %9" PRIu64 " %10s", function->calls, text);
	if (values)
		printf(" %9" PRIu64, function->values);
}

static void print_functions(const struct report *report)
{
	const struct profile *profile = report->profile;
	enum content content = report->decoding->content;
	bool values = false;

	for (size_t i = 0; i < profile->function_count; i++)
		values |= profile->functions[i]->values > 0;
	printf("\n%18s%s%s%s  FUNCTION\n", "SELF",
	       content == CONTENT_OPERATIONS ? LATENCY_HEADING MISS_HEADING : "             TOTAL",
	       content == CONTENT_FLOW ? "     CALLS    LONGEST" : "", values ? "  PTWRITES" : "");
	for (size_t i = 0; i < min_u64(profile->function_count, report->limit); i++) {
		const struct function_profile *function = profile->functions[i];

		print_weight(report, function->self);
		if (content == CONTENT_OPERATIONS)
			print_operations(function->operations);
		else
			print_weight(report, function->total);
		if (content == CONTENT_FLOW)
			print_calls(function, values);
		print_function(function->function);
		putchar('\n');
	}
	print_rest(report, profile->function_count);
}

static struct figure format_id(int32_t id)
{
	return format_number(id < 0 ? UNKNOWN : (uint64_t)id);
}

static void print_threads(const struct report *report)
{
	const struct profile *profile = report->profile;

	printf("\n%18s%s %8s %8s  THREAD\n", "TOTAL",
	       profile->switched ? "    OFF CPU  SWITCHES" : "", "PID", "TID");
	for (size_t i = 0; i < min_u64(profile->thread_count, report->limit); i++) {
		const struct thread_profile *thread = profile->threads[i];

		print_weight(report, thread->root->total);
		if (profile->switched)
			printf(" %10s %9" PRIu64, format_duration(thread->off_cpu_ns).text,
			       thread->switches);
		printf(" %8s %8s  ", format_id(thread->thread.pid).text,
		       format_id(thread->thread.tid).text);
		print_plain(thread->thread.label);
		putchar('\n');
	}
	print_rest(report, profile->thread_count);
}

static void print_waits(const struct report *report)
{
	const struct profile *profile = report->profile;

	printf("\n%10s %9s %10s  WAIT\n", "OFF CPU", "WAITS", "LONGEST");
	for (size_t i = 0; i < min_u64(profile->wait_count, report->limit); i++) {
		const struct wait_profile *wait = profile->waits[i];
		const struct stack *frame = wait->site ? stack_own_frame(wait->site->user) : NULL;

		printf("%10s %9" PRIu64 " %10s  ", format_duration(wait->ns).text, wait->count,
		       format_duration(wait->longest_ns).text);
		print_plain(wait_site_describe(wait->site).text);
		for (int shown = 0; frame && (frame = frame->caller) && shown < WAIT_CALLERS &&
				    function_is_own(frame->function);
		     shown++) {
			fputs(" < ", stdout);
			print_plain(function_label(frame->function));
		}
		putchar('\n');
	}
	print_rest(report, profile->wait_count);
}

static void print_sites(const struct report *report)
{
	const struct profile *profile = report->profile;

	printf("\n%18s%s %16s  FUNCTION AND LINE\n", "SELF", profile->memory ? LATENCY_HEADING : "",
	       "ADDRESS");
	for (size_t i = 0; i < min_u64(profile->site_count, report->limit); i++) {
		const struct site_profile *site = profile->sites[i];
		struct source_line line = source_line_at(site->function->image, site->address);

		print_weight(report, site->weight);
		if (profile->memory)
			print_latency(site->operations);
		printf(" %16" PRIx64, site->address);
		print_function(site->function);
		if (line.file) {
			fputs("  at ", stdout);
			print_plain(line.file);
			printf(":%d", line.line);
		}
		putchar('\n');
	}
	print_rest(report, profile->site_count);
}

static void print_memory(const struct report *report, const struct memory_profile *memory)
{
	printf("\n%10s %10s%s  LEVEL\n", "LOADS", "STORES", LATENCY_HEADING);
	for (enum memory_level level = 0; level < MEMORY_LEVELS; level++) {
		const struct operation_sums *sums = memory->levels[level];

		if (!sums)
			continue;
		printf("%10" PRIu64 " %10" PRIu64, sums->loads, sums->stores);
		print_latency(sums);
		printf("  %s\n", memory_level_name(level));
	}
	printf("\n%10s %10s %8s %16s  SLOWEST IN\n", memory->exact ? "SAMPLES" : "AT LEAST", "MEAN",
	       "L1 MISS", "DATA ADDRESS");
	for (size_t i = 0; i < min_u64(memory->data_count, min_u64(report->limit, MAX_DATA_ROWS));
	     i++) {
		const struct data_profile *data = &memory->data[i];

		printf("%10" PRIu64 " %10" PRIu64 " %8" PRIu64 " %16" PRIx64, data->count,
		       data->latency / data->count, data->l1_misses, data->address);
		print_function(data->function);
		putchar('\n');
	}
}

void report_print(const struct report *report)
{
	const struct profile *profile = report->profile;

	print_overview(report);
	if (profile->period == UNKNOWN && !report->by_time)
		printf("The samples represent %" PRIu64
		       " %s. Shares are weighted by each sample's period.\n",
		       profile->total.events, profile_weight_unit(profile));
	if (profile->memory)
		printf("Latencies are in cycles.\n");
	if (profile->function_count)
		print_functions(report);
	if (profile->wait_count)
		print_waits(report);
	if (profile->thread_count)
		print_threads(report);
	if (profile->site_count)
		print_sites(report);
	if (profile->memory && profile->memory->data_count)
		print_memory(report, profile->memory);
}

static void print_change(const struct comparison *comparison, struct weight from, struct weight to)
{
	uint64_t before = comparison_amount(comparison, from);
	uint64_t after = comparison_amount(comparison, to);
	bool by_time = comparison->by_time;
	char text[48];

	text_format(text, sizeof(text), "%s%s",
		    after > before   ? "+"
		    : after < before ? "-"
				     : "",
		    format_amount(sub_sat(after, before) + sub_sat(before, after), by_time).text);
	printf(" %11s %10s %10s", text, format_amount(before, by_time).text,
	       format_amount(after, by_time).text);
}

static void print_side(const char *label, const struct report *report)
{
	printf("%-7s ", label);
	print_plain(report->path);
	fputs(", ", stdout);
	print_overview(report);
}

void comparison_print(const struct report *before, const struct report *after,
		      const struct comparison *comparison)
{
	size_t changed = 0, noisy = 0;

	print_side("before:", before);
	print_side("after:", after);
	if (!comparison->by_count && !before->by_time)
		printf("The samples differ in weight, so the figures are the %s that they "
		       "represent.\n",
		       comparison->by_time ? "time" : "events");
	printf("\n%-6s %11s %10s %10s %11s %10s %10s  FUNCTION\n", "CHANGE", "SELF", "BEFORE",
	       "AFTER", "TOTAL", "BEFORE", "AFTER");
	for (size_t i = 0; i < comparison->count; i++) {
		const struct difference *row = &comparison->rows[i];

		noisy += difference_is_noise(comparison, row);
		if (!row->significant || changed++ >= before->limit)
			continue;
		printf("%-6s", change_name(row->change));
		print_change(comparison, row->sides[0].self, row->sides[1].self);
		print_change(comparison, row->sides[0].total, row->sides[1].total);
		print_function(row->function);
		putchar('\n');
	}
	print_rest(before, changed);
	if (!changed)
		printf("nothing has changed%s\n", noisy ? " by more than sampling noise" : "");
	else if (noisy)
		printf("%zu more %s only by sampling noise\n", noisy,
		       noisy == 1 ? "function differs" : "functions differ");
}
