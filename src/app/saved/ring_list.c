/* Lists the snapshots in a ring, as a table or as JSON. */
#include "app/saved/ring_list.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "store/ring/listing.h"

const struct command_option ls_options[] = {
	{ "json", OPTION_NO_LETTER, VALUE_NONE, NULL, "print JSON, with every buffer" },
	{ 0 },
};

static json_t *tally_json(struct tally tally)
{
	return json_count(tally.certainty == CERTAINTY_UNKNOWN ? UNKNOWN : tally.value);
}

static json_t *flags_json(const struct loss_flags *flags)
{
	return json_pack("{so so so so}", "truncated", json_count(flags->truncated), "partial",
			 json_count(flags->partial), "collision", json_count(flags->collision),
			 "lost_records", json_count(flags->lost_records));
}

static json_t *buffer_json(const struct buffer_summary *buffer, struct stream_range range)
{
	json_t *row = json_object();

	json_object_set_new(row, "cpu", json_id(buffer->cpu));
	json_object_set_new(row, "tid", json_id(buffer->tid));
	json_object_set_new(row, "cpus", json_text(buffer->cpus));
	json_object_set_new(row, "index", json_count(buffer->index));
	json_object_set_new(row, "generation", json_count(buffer->generation));
	json_object_set_new(row, "size", json_count(buffer->size));
	json_object_set_new(row, "start", json_count(range.start));
	json_object_set_new(row, "end", json_count(range.end));
	json_object_set_new(row, "bytes", json_count(buffer->bytes));
	json_object_set_new(row, "repeated_bytes", json_count(buffer->repeated_bytes));
	json_object_set_new(row, "lost_bytes", tally_json(buffer->lost));
	json_object_set_new(row, "certainty", json_text(certainty_name(buffer->lost.certainty)));
	json_object_set_new(row, "wrapped", json_boolean(buffer->wrapped));
	json_object_set_new(row, "laps", tally_json(buffer->laps));
	json_object_set_new(row, "laps_certainty",
			    json_text(certainty_name(buffer->laps.certainty)));
	json_object_set_new(row, "holds_ns", json_count(buffer->holds_ns));
	json_object_set_new(row, "from_ns", json_count(buffer->from_ns));
	json_object_set_new(row, "to_ns", json_count(buffer->to_ns));
	json_object_set_new(row, "pause_ns", json_count(buffer->pause_ns));
	json_object_set_new(row, "flags", flags_json(&buffer->flags));
	return row;
}

static json_t *summary_json(const struct summary_section *section)
{
	const struct summary *summary = &section->summary;
	json_t *row = json_object(), *buffers = json_array();

	json_object_set_new(row, "time", json_text(format_wall_time(summary->wall_ns).text));
	json_object_set_new(row, "time_ns", json_count(summary->time_ns));
	json_object_set_new(row, "trigger", json_text(summary->trigger));
	json_object_set_new(row, "detail", json_text(summary->detail));
	json_object_set_new(row, "trigger_tid", json_id(summary->trigger_tid));
	json_object_set_new(row, "source", json_text(summary->source));
	json_object_set_new(row, "event", json_text(summary->event));
	json_object_set_new(row, "target", json_text(summary->target));
	json_object_set_new(row, "recording", json_text(summary->recording));
	json_object_set_new(row, "boot", json_text(summary->boot));
	json_object_set_new(row, "mode", json_text(mode_name(summary->mode)));
	json_object_set_new(row, "sampled", json_boolean(summary->sampled));
	json_object_set_new(row, "whole", json_boolean(summary->whole));
	json_object_set_new(row, "undecodable", json_text(summary->undecodable));
	json_object_set_new(row, "trace_bytes", json_count(summary_trace_bytes(summary)));
	json_object_set_new(row, "pause_ns", json_count(summary->pause_ns));
	json_object_set_new(row, "gap_ns", json_count(summary->gap_ns));
	json_object_set_new(row, "call_ns", json_count(summary->call_ns));
	for (size_t i = 0; i < summary->buffer_count; i++)
		json_array_append_new(buffers,
				      buffer_json(&summary->buffers[i], section->ranges[i]));
	json_object_set_new(row, "buffers", buffers);
	return row;
}

static json_t *item_json(const struct listed *item)
{
	json_t *row = json_object(), *summary = summary_json(&item->summary_section), *value;
	const char *key;

	json_object_set_new(row, "id", json_count(item->id));
	json_object_set_new(row, "file", json_text(item->file));
	json_object_set_new(row, "file_bytes", json_count(item->file_bytes));
	json_object_set_new(row, "pinned", json_boolean(item->pinned));
	json_object_set_new(row, "kept_by", json_count(item->kept_by ? item->kept_by : UNKNOWN));
	json_object_set_new(row, "note", json_text(item->note));
	json_object_set_new(row, "damaged", json_boolean(item->damage));
	json_object_set_new(row, "damage", json_text(item->damage));
	json_object_foreach (summary, key, value)
		json_object_set(row, key,
				item->has_summary || json_is_array(value) ? value : json_null());
	json_decref(summary);
	return row;
}

/*
 * Prints one row at a time, because the JSON of a whole ring can be far larger than its summaries.
 */
static void print_json(const struct listing *listing)
{
	printf("[");
	for (size_t i = 0; i < listing->count; i++) {
		json_t *row = item_json(listing->items[i]);

		printf("%s\n", i ? "," : "");
		json_dumpf(row, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
		json_decref(row);
	}
	printf("%s]\n", listing->count ? "\n" : "");
}

static struct figure format_loss(struct tally lost)
{
	struct figure figure;

	if (lost.certainty == CERTAINTY_UNKNOWN)
		return format_size(UNKNOWN);
	text_format(figure.text, sizeof(figure.text), "%s%s",
		    lost.certainty == CERTAINTY_AT_LEAST ? ">=" : "",
		    lost.value ? format_size(lost.value).text : "0");
	return figure;
}

static void print_text(const char *format, const char *text)
{
	char plain[4 * MAX_NOTE_BYTES + 1];

	printf(format, text_plain(plain, sizeof(plain), text ? text : "unknown"));
}

static void print_remarks(const struct listed *item)
{
	if (item->damage)
		print_text("  DAMAGED: %s", item->damage);
	if (item->pinned)
		printf("  pinned");
	else if (item->kept_by)
		printf("  kept by %" PRIu64, item->kept_by);
	if (item->summary_section.summary.detail)
		print_text("  %s", item->summary_section.summary.detail);
	if (item->note)
		print_text("  \"%s\"", item->note);
	printf("\n");
}

static void print_table(const struct listing *listing)
{
	printf("%6s  %-24s  %-8s  %-16s  %-10s  %7s  %7s  %8s  %s\n", "ID", "TIME", "TRIGGER",
	       "RECORDING", "SOURCE", "TRACE", "FILE", "LOST", "DETAILS");
	for (size_t i = 0; i < listing->count; i++) {
		const struct listed *item = listing->items[i];
		const struct summary *summary = &item->summary_section.summary;

		printf("%6" PRIu64, item->id);
		if (item->has_summary) {
			printf("  %-24s", format_wall_time(summary->wall_ns).text);
			print_text("  %-8s", summary->trigger);
			print_text("  %-16s", summary->recording);
			print_text("  %-10s", summary->source);
			printf("  %7s  %7s  %8s", format_size(summary_trace_bytes(summary)).text,
			       format_size(item->file_bytes).text,
			       format_loss(summary_lost(summary)).text);
		}
		print_remarks(item);
	}
}

static bool handle_option(void *json, int key, const char *value, struct error *err)
{
	(void)key;
	(void)value;
	(void)err;
	*(bool *)json = true;
	return true;
}

int ls_run(const struct command *command, int argc, char **argv)
{
	struct operands operands;
	struct listing *listing;
	struct error err;
	bool json = false;

	if (!command_parse(command, argc, argv, handle_option, &json, &operands, &err))
		return error_report(&err);
	listing = listing_open(operands.count ? operands.words[0] : DEFAULT_RING, &err);
	if (!listing)
		return error_report(&err);
	if (json)
		print_json(listing);
	else
		print_table(listing);
	listing_close(listing);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_DONE;
	error_set_errno(&err, errno, "cannot write to standard output");
	return error_report(&err);
}
