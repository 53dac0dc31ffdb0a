#include "app/status_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

struct plain {
	char text[1024];
};

static struct plain text(const json_t *object, const char *key)
{
	const char *value = json_string_value(json_object_get(object, key));
	struct plain plain;

	text_plain(plain.text, sizeof(plain.text), value ? value : "");
	return plain;
}

static uint64_t count(const json_t *object, const char *key)
{
	return json_count_value(json_object_get(object, key));
}

static struct figure size(const json_t *object, const char *key)
{
	return format_size(count(object, key));
}

/* Marks FIGURE as a bound if the certainty under KEY says so. */
static struct figure bounded(const json_t *buffer, const char *key, struct figure figure)
{
	struct figure marked;

	text_format(marked.text, sizeof(marked.text), "%s%s",
		    strcmp(text(buffer, key).text, "at_least") ? "" : ">=", figure.text);
	return marked;
}

static struct figure wrapped(const json_t *buffer)
{
	uint64_t laps = count(buffer, "laps");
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

	if (count(buffer, "cpu") != UNKNOWN)
		text_format(name, sizeof(name), "cpu %" PRIu64, count(buffer, "cpu"));
	else if (count(buffer, "tid") != UNKNOWN)
		text_format(name, sizeof(name), "tid %" PRIu64, count(buffer, "tid"));
	else
		text_copy(name, sizeof(name), text(buffer, "name").text);
	if (json_is_number(fill))
		text_format(share, sizeof(share), "%.0f%%", 100 * json_number_value(fill));
	printf("%-12s %-8s %7s  %-12s %8s %10s %9s\n", name, text(buffer, "state").text, share,
	       wrapped(buffer).text, format_duration(count(buffer, "holds_ns")).text,
	       bounded(buffer, "rate_certainty", format_rate(count(buffer, "bytes_per_s"))).text,
	       bounded(buffer, "lost_certainty", size(buffer, "lost_bytes")).text);
}

void status_text_print(const json_t *status)
{
	const json_t *buffers = json_object_get(status, "buffers");

	printf("auxtop %" PRIu64 ": %s on %s, %s mode, %s, %s\n", count(status, "pid"),
	       text(status, "event").text, text(status, "target").text, text(status, "mode").text,
	       text(status, "state").text, format_duration(count(status, "elapsed_ns")).text);
	printf("buffer %s, snapshot %s", size(status, "buffer_size").text,
	       size(status, "snapshot_size").text);
	if (count(status, "sample_size"))
		printf(", sample %s", size(status, "sample_size").text);
	if (count(status, "frequency") != UNKNOWN)
		printf(", sampling at %" PRIu64 " Hz", count(status, "frequency"));
	printf(", locked %s", size(status, "locked_bytes").text);
	if (count(status, "locked_limit") != UNKNOWN)
		printf(" of %s", size(status, "locked_limit").text);
	printf("\nring %" PRIu64 " files, %s of %s; %" PRIu64 " saved, %" PRIu64 " queued, %" PRIu64
	       " refused\n",
	       count(status, "ring_files"), size(status, "ring_bytes").text,
	       size(status, "ring_quota").text, count(status, "saved"), count(status, "queued"),
	       count(status, "refused"));
	if (text(status, "trouble").text[0])
		printf("%s\n", text(status, "trouble").text);
	printf("\n%-12s %-8s %7s  %-12s %8s %10s %9s\n", "BUFFER", "STATE", "FILL", "WRAPPED",
	       "HOLDS", "RATE", "LOST");
	for (size_t i = 0; i < json_array_size(buffers); i++)
		print_buffer(json_array_get(buffers, i));
}
