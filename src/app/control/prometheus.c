/* Maps the keys of the status JSON to Prometheus metrics. */
#include "app/control/prometheus.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

struct metric {
	const char *name;
	const char *key; /* the value of a key that ends in _ns is converted to seconds */
	const char *help;
};

static const struct metric totals[] = {
	{ "elapsed_seconds", "elapsed_ns", "Time since tracing began." },
	{ "locked_bytes", "locked_bytes", "Memory that the buffers lock." },
	{ "ring_files", "ring_files", "Snapshots in the ring." },
	{ "ring_bytes", "ring_bytes", "Disk space that the ring takes." },
	{ "ring_quota_bytes", "ring_quota", "Disk space that the ring may take." },
	{ "snapshots_saved_total", "saved", "Snapshots that this recording has put on disk." },
	{ "snapshots_refused_total", "refused", "Snapshot requests that produced no file." },
	{ "snapshots_outranked_total", "outranked", "Snapshots that --keep-worst discarded." },
	{ "snapshots_queued", "queued", "Snapshots that wait for the disk." },
	{ NULL, NULL, NULL },
};

static const struct metric buffer_metrics[] = {
	{ "buffer_size_bytes", "size", "The size of a buffer." },
	{ "buffer_fill_ratio", "fill", "The fraction of a buffer that is not yet saved." },
	{ "buffer_holds_seconds", "holds_ns", "How far back a snapshot would look." },
	{ "buffer_rate_bytes_per_second", "bytes_per_s", "The rate of trace, or a lower bound." },
	{ "buffer_lost_bytes", "lost_bytes", "What a snapshot would lose, or a lower bound." },
	{ NULL, NULL, NULL },
};

static const struct metric trigger_metrics[] = {
	{ "trigger_hits_total", "hits", "Times that a trigger was reached." },
	{ "trigger_fired_total", "fired", "Snapshots that a trigger requested." },
	{ "trigger_suppressed_total", "suppressed", "Firings that produced no snapshot." },
	{ "trigger_lost_records_total", "lost_records", "Probe records that the kernel dropped." },
	{ "trigger_cost_ratio", "cost",
	  "Estimated share of the target's time that a trigger's probes took in the last second." },
	{ "trigger_cost_seconds_total", "cost_ns",
	  "Estimated time that a trigger's probes have taken from the target." },
	{ "trigger_disarmed_seconds_total", "disarmed_ns",
	  "Time for which --probe-budget has disarmed a trigger." },
	{ "trigger_longest_call_seconds", "longest_ns",
	  "The longest call that a trigger has timed." },
	{ NULL, NULL, NULL },
};

static void print_label(const char *before, const char *name, const char *value)
{
	char plain[4096];

	printf("%s%s=\"", before, name);
	for (const char *at = text_plain(plain, sizeof(plain), value ? value : ""); *at; at++)
		printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	putchar('"');
}

static void print_heading(const char *name, const char *help)
{
	printf("# HELP auxtop_%s %s\n# TYPE auxtop_%s %s\n", name, help, name,
	       strstr(name, "_total") ? "counter" : "gauge");
}

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_series(const struct metric *metric, const json_t *row, const char *ring)
{
	const json_t *value = json_object_get(row, metric->key);

	if (!json_is_number(value))
		return;
	printf("auxtop_%s", metric->name);
	print_label("{", "ring", ring);
	if (text_at(row, "cpus"))
		print_label(",", "cpus", text_at(row, "cpus"));
	if (json_count_at(row, "tid") != UNKNOWN)
		printf(",tid=\"%llu\"", (unsigned long long)json_count_at(row, "tid"));
	if (text_at(row, "spec"))
		print_label(",", "trigger", text_at(row, "spec"));
	printf("} %.15g\n", json_number_value(value) / (strstr(metric->key, "_ns") ? 1e9 : 1));
}

/* ROWS is an array, or one object. */
static void print_metrics(const struct metric *metric, const json_t *rows, const char *ring)
{
	for (; metric->name; metric++) {
		print_heading(metric->name, metric->help);
		if (json_is_object(rows))
			print_series(metric, rows, ring);
		for (size_t i = 0; i < json_array_size(rows); i++)
			print_series(metric, json_array_get(rows, i), ring);
	}
}

void prometheus_print(const json_t *status, const char *ring)
{
	static const char *const labels[] = { "source", "mode", "state" };

	print_heading("recording_info", "What is being recorded.");
	print_label("auxtop_recording_info{", "ring", ring);
	for (size_t i = 0; i < COUNT_OF(labels); i++)
		print_label(",", labels[i], text_at(status, labels[i]));
	printf("} 1\n");
	print_heading("saving_fails", "1 while snapshots cannot be written.");
	print_label("auxtop_saving_fails{", "ring", ring);
	printf("} %d\n", text_at(status, "trouble") != NULL);
	print_metrics(totals, status, ring);
	print_metrics(buffer_metrics, json_object_get(status, "buffers"), ring);
	print_metrics(trigger_metrics, json_object_get(status, "triggers"), ring);
}
