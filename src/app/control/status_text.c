/* The text output of `auxtop status`. */
#include "app/control/status_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/triggers/trigger.h"

static struct figure size(const json_t *object, const char *key)
{
	return format_size(json_count_at(object, key));
}

/* Prefixes FIGURE with ">=" if the certainty under KEY says that it is a lower bound. */
static struct figure bounded(const json_t *buffer, const char *key, struct figure figure)
{
	struct figure marked;

	text_format(marked.text, sizeof(marked.text), "%s%s",
		    strcmp(json_plain(buffer, key).text, "at_least") ? "" : ">=", figure.text);
	return marked;
}

static struct figure wrapped(const json_t *buffer)
{
	uint64_t laps = json_count_at(buffer, "laps");
	struct figure figure = { "unknown" };

	if (json_is_boolean(json_object_get(buffer, "wrapped")))
		text_copy(figure.text, sizeof(figure.text),
			  json_is_true(json_object_get(buffer, "wrapped")) ? "yes" : "no");
	if (laps && laps != UNKNOWN)
		text_format(figure.text, sizeof(figure.text), "%" PRIu64 " lap%s", laps,
			    laps > 1 ? "s" : "");
	return bounded(buffer, "certainty", figure);
}

static void print_buffer(const json_t *buffer)
{
	const json_t *fill = json_object_get(buffer, "fill");
	char name[64], share[16] = "unknown";

	if (json_count_at(buffer, "cpu") != UNKNOWN)
		text_format(name, sizeof(name), "cpu %" PRIu64, json_count_at(buffer, "cpu"));
	else if (json_count_at(buffer, "tid") != UNKNOWN)
		text_format(name, sizeof(name), "tid %" PRIu64, json_count_at(buffer, "tid"));
	else
		text_copy(name, sizeof(name), json_plain(buffer, "name").text);
	if (json_is_number(fill))
		text_format(share, sizeof(share), "%.0f%%", 100 * json_number_value(fill));
	printf("%-12s %-8s %7s  %-12s %8s %10s %9s\n", name, json_plain(buffer, "state").text,
	       share, wrapped(buffer).text, format_duration(json_count_at(buffer, "holds_ns")).text,
	       bounded(buffer, "rate_certainty", format_rate(json_count_at(buffer, "bytes_per_s")))
		       .text,
	       bounded(buffer, "lost_certainty", size(buffer, "lost_bytes")).text);
}

static void print_trigger_notes(const json_t *trigger)
{
	const json_t *cost = json_object_get(trigger, "cost");
	uint64_t id = json_count_at(trigger, "id");
	uint64_t disarmed_ns = json_count_at(trigger, "disarmed_ns");

	if (strcmp(json_plain(trigger, "state").text, "spent") == 0)
		printf("#%" PRIu64 " can no longer fire, so its probes were removed\n", id);
	else if (json_is_number(cost) &&
		 strcmp(json_plain(trigger, "method").text, METHOD_WAITING) != 0)
		printf("#%" PRIu64 " costs the target about %.1f%% of its time\n", id,
		       100 * json_number_value(cost));
	if (disarmed_ns && disarmed_ns != UNKNOWN)
		printf("#%" PRIu64 " has been disarmed for %s, to keep within --probe-budget\n", id,
		       format_duration(disarmed_ns).text);
	if (json_is_string(json_object_get(trigger, "fallback_reason")))
		printf("#%" PRIu64 " uses uprobes, because %s\n", id,
		       json_plain(trigger, "fallback_reason").text);
}

static void print_triggers(const json_t *triggers)
{
	if (json_array_size(triggers))
		printf("\n%2s %-12s %9s %7s %10s %8s  %s\n", "#", "BY", "HITS", "FIRED",
		       "SUPPRESSED", "LONGEST", "TRIGGER");
	for (size_t i = 0; i < json_array_size(triggers); i++) {
		const json_t *trigger = json_array_get(triggers, i);
		uint64_t longest_ns = json_count_at(trigger, "longest_ns");
		const char *reason = json_string_value(json_object_get(trigger, "reason"));
		char plain[1024];

		printf("%2" PRIu64 " %-12s %9" PRIu64 " %7" PRIu64 " %10" PRIu64 " %8s  %s\n",
		       json_count_at(trigger, "id"), json_plain(trigger, "method").text,
		       json_count_at(trigger, "hits"), json_count_at(trigger, "fired"),
		       json_count_at(trigger, "suppressed"),
		       longest_ns == UNKNOWN ? "-" : format_duration(longest_ns).text,
		       json_plain(trigger, "spec").text);
		if (reason)
			printf("   %s\n", text_plain(plain, sizeof(plain), reason));
	}
	for (size_t i = 0; i < json_array_size(triggers); i++)
		print_trigger_notes(json_array_get(triggers, i));
}

static void print_processes(const json_t *status)
{
	uint64_t traced = json_count_at(status, "processes");
	uint64_t untraced = json_count_at(status, "untraced_processes");

	if (traced == UNKNOWN || (traced <= 1 && !untraced))
		return;
	printf("processes: %" PRIu64 " traced", traced);
	if (untraced)
		printf(", %" PRIu64 " could not be", untraced);
	putchar('\n');
}

static void print_stacks(const json_t *status)
{
	if (!json_is_true(json_object_get(status, "sampled")) ||
	    !json_plain(status, "call_graph").text[0])
		return;
	printf("call graph: %s", json_plain(status, "call_graph").text);
	if (json_count_at(status, "stack_size") != UNKNOWN)
		printf(",%s", size(status, "stack_size").text);
	if (json_plain(status, "call_graph_reason").text[0])
		printf(" (%s)", json_plain(status, "call_graph_reason").text);
	putchar('\n');
	if (json_plain(status, "stacks_advice").text[0])
		printf("%s\n", json_plain(status, "stacks_advice").text);
}

void status_text_print(const json_t *status)
{
	const json_t *buffers = json_object_get(status, "buffers");

	printf("auxtop %" PRIu64 ": %s on %s, %s mode, %s, %s\n", json_count_at(status, "pid"),
	       json_plain(status, "event").text, json_plain(status, "target").text,
	       json_plain(status, "mode").text, json_plain(status, "state").text,
	       format_duration(json_count_at(status, "elapsed_ns")).text);
	if (json_count_at(status, "daemon_pid") != UNKNOWN)
		printf("CMD left a daemon; the recording follows it as pid %" PRIu64 "\n",
		       json_count_at(status, "daemon_pid"));
	printf("buffer %s, snapshot %s", size(status, "buffer_size").text,
	       size(status, "snapshot_size").text);
	if (json_count_at(status, "sample_size"))
		printf(", sample %s", size(status, "sample_size").text);
	if (json_count_at(status, "frequency") != UNKNOWN)
		printf(", sampling at %" PRIu64 " Hz", json_count_at(status, "frequency"));
	printf(", locked %s", size(status, "locked_bytes").text);
	if (json_count_at(status, "locked_limit") != UNKNOWN)
		printf(" of %s", size(status, "locked_limit").text);
	printf("\nring %" PRIu64 " file%s, %s of %s; %" PRIu64 " saved, %" PRIu64
	       " queued, %" PRIu64 " refused\n",
	       json_count_at(status, "ring_files"),
	       json_count_at(status, "ring_files") == 1 ? "" : "s", size(status, "ring_bytes").text,
	       size(status, "ring_quota").text, json_count_at(status, "saved"),
	       json_count_at(status, "queued"), json_count_at(status, "refused"));
	print_processes(status);
	print_stacks(status);
	if (json_plain(status, "trouble").text[0])
		printf("%s\n", json_plain(status, "trouble").text);
	printf("\n%-12s %-8s %7s  %-12s %8s %10s %9s\n", "BUFFER", "STATE", "FILL", "WRAPPED",
	       "HOLDS", "RATE", "LOST");
	for (size_t i = 0; i < json_array_size(buffers); i++)
		print_buffer(json_array_get(buffers, i));
	print_triggers(json_object_get(status, "triggers"));
}
