/* Collects stalls, groups them, and prints them as text. */
#include "app/saved/explain_output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "base/text.h"

enum {
	MAX_SHOWN = 5, /* stalls, or groups of them */
	PLAIN_SIZE = 8192,
	MAX_NAME_WIDTH = 40,
};

static PRINTF_LIKE(2, 3) void add_line(struct bytes *out, const char *format, ...)
{
	char line[PLAIN_SIZE / 2], plain[PLAIN_SIZE];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_plain(plain, sizeof(plain), line);
	bytes_add(out, plain, strlen(plain));
	bytes_add(out, "\n", 1);
}

/* Gives the wall-clock time of the stall's end. A stall that was chosen also gets its --time. */
static void add_heading(struct bytes *out, const struct summary *summary, const struct stall *stall)
{
	struct period period = stall->period;
	char id[32] = "", when[128] = "";

	if (summary->id)
		text_format(id, sizeof(id), "#%" PRIu64 "  ", summary->id);
	if (stall->origin == STALL_CHOSEN)
		text_format(when, sizeof(when),
			    "   --time %" PRIu64 ".%06" PRIu64 ",%" PRIu64 ".%06" PRIu64,
			    period.from_ns / NS_PER_S, period.from_ns % NS_PER_S / NS_PER_US,
			    period.to_ns / NS_PER_S, period.to_ns % NS_PER_S / NS_PER_US);
	else if (stall->origin == STALL_TRIGGER && summary->wall_ns && summary->wall_ns != UNKNOWN)
		text_format(when, sizeof(when), "   %s", format_wall_time(summary->wall_ns).text);
	add_line(out, "%s%s%s", id, stall->heading, when);
}

static char *stall_text(const struct summary *summary, const struct stall *stall)
{
	struct bytes out = { 0 };

	add_heading(&out, summary, stall);
	add_line(&out, "%s", stall->summary);
	bytes_add(&out, "\n", 1);
	for (const struct stall_row *row = stall->rows; row < stall->rows + stall->row_count;
	     row++) {
		if (row->kind == ROW_CAUSE || row->kind == ROW_DETAIL)
			add_line(&out, "%8s %4s  %-9s  %s", row->amount.text, row->share,
				 row->label, row->text);
		else
			add_line(&out, "%s", row->text);
	}
	bytes_add_zeros(&out, 1);
	return (char *)out.data;
}

static struct stall_group *group_of(struct stall_collection *collection, const struct stall *stall)
{
	const char *function = stall_function(stall) ? function_label(stall_function(stall)) : NULL;
	struct stall_group *group;

	for (size_t i = 0; i < collection->group_count; i++) {
		group = &collection->groups[i];
		if (group->kind == stall->causes->kind &&
		    (group->function && function ? !strcmp(group->function, function)
						 : !group->function && !function))
			return group;
	}
	group = ARRAY_ADD(collection->groups, collection->group_count);
	group->kind = stall->causes->kind;
	group->function = function ? must_strdup(function) : NULL;
	return group;
}

void collection_add_note(struct stall_collection *collection, const char *text)
{
	for (size_t i = 0; i < collection->note_count; i++)
		if (strcmp(collection->notes[i], text) == 0)
			return;
	*ARRAY_ADD(collection->notes, collection->note_count) = must_strdup(text);
}

void collection_add(struct stall_collection *collection, const struct summary *summary,
		    const struct explanation *explanation)
{
	for (size_t i = 0; i < explanation->stall_count; i++) {
		const struct stall *stall = &explanation->stalls[i];
		struct stall_group *group = group_of(collection, stall);

		*ARRAY_ADD(group->ids, group->count) = summary->id;
		if (period_length(stall->period) > group->longest_ns) {
			group->longest_ns = period_length(stall->period);
			group->longest = collection->stall_count;
		}
		*ARRAY_ADD(collection->stalls, collection->stall_count) =
			(struct collected_stall){ summary->id, stall_text(summary, stall),
						  stall_json(stall, summary->id) };
	}
	for (size_t i = 0; i < explanation->note_count; i++)
		collection_add_note(collection, explanation->notes[i]);
}

static int by_size(const void *left, const void *right)
{
	const struct stall_group *a = left, *b = right;

	return a->count != b->count ? compare_u64(b->count, a->count)
				    : compare_u64(b->longest_ns, a->longest_ns);
}

static void sort_groups(struct stall_collection *collection)
{
	if (collection->group_count)
		qsort(collection->groups, collection->group_count, sizeof(*collection->groups),
		      by_size);
}

static void print_groups(const struct stall_collection *collection)
{
	char plain[PLAIN_SIZE];
	size_t width = 1;

	for (size_t i = 0; i < collection->group_count; i++)
		if (collection->groups[i].function)
			width = max_u64(width, strlen(collection->groups[i].function));
	printf("\n%zu stalls%s\n", collection->stall_count,
	       collection->whole_ring ? " in this ring" : "");
	for (size_t i = 0; i < collection->group_count; i++) {
		const struct stall_group *group = &collection->groups[i];
		uint64_t id = collection->stalls[group->longest].id;

		printf("%4zu  %-9s  %-*s  %s%s", group->count, cause_kind_name(group->kind),
		       (int)min_u64(width, MAX_NAME_WIDTH),
		       text_plain(plain, sizeof(plain), group->function ? group->function : "-"),
		       group->count > 1 ? "longest " : "", format_duration(group->longest_ns).text);
		if (id)
			printf(" (#%" PRIu64 ")", id);
		putchar('\n');
	}
}

void collection_print(struct stall_collection *collection)
{
	bool all = !collection->whole_ring;
	size_t count = all ? collection->stall_count : min_u64(collection->group_count, MAX_SHOWN);
	char plain[PLAIN_SIZE];

	sort_groups(collection);
	for (size_t i = 0; i < count; i++)
		printf("%s%s", i ? "\n" : "",
		       collection->stalls[all ? i : collection->groups[i].longest].text);
	if (collection->stall_count > 1)
		print_groups(collection);
	if (count < collection->stall_count)
		printf("Above is the longest stall%s; --id N shows another.\n",
		       count == 1                        ? ""
		       : count < collection->group_count ? " of the largest groups"
							 : " of each group");
	for (size_t i = 0; i < collection->note_count; i++)
		printf("%s%s\n", !i && count ? "\n" : "",
		       text_plain(plain, sizeof(plain), collection->notes[i]));
}

static json_t *group_json(const struct stall_group *group)
{
	json_t *ids = json_array();

	for (size_t i = 0; i < group->count; i++)
		if (group->ids[i] && (!i || group->ids[i] != group->ids[i - 1]))
			json_array_append_new(ids, json_count(group->ids[i]));
	return json_pack("{s:s, s:o, s:o, s:o, s:o}", "kind", cause_kind_name(group->kind),
			 "function", json_text(group->function), "count", json_count(group->count),
			 "ids", ids, "longest_ns", json_count(group->longest_ns));
}

/* A script that reads only the top-level notes still learns what each stall lacks. */
json_t *collection_json(struct stall_collection *collection)
{
	json_t *stalls = json_array(), *groups = json_array(), *notes = json_array();

	sort_groups(collection);
	for (size_t i = 0; i < collection->stall_count; i++) {
		const json_t *own = json_object_get(collection->stalls[i].json, "notes");

		json_array_append(stalls, collection->stalls[i].json);
		for (size_t k = 0; k < json_array_size(own); k++)
			collection_add_note(collection, json_string_value(json_array_get(own, k)));
	}
	for (size_t i = 0; i < collection->group_count; i++)
		json_array_append_new(groups, group_json(&collection->groups[i]));
	for (size_t i = 0; i < collection->note_count; i++)
		json_array_append_new(notes, json_text(collection->notes[i]));
	return json_pack("{s:o, s:o, s:o}", "stalls", stalls, "groups", groups, "notes", notes);
}

void collection_free(struct stall_collection *collection)
{
	for (size_t i = 0; i < collection->stall_count; i++) {
		free(collection->stalls[i].text);
		json_decref(collection->stalls[i].json);
	}
	for (size_t i = 0; i < collection->group_count; i++) {
		free(collection->groups[i].function);
		free(collection->groups[i].ids);
	}
	for (size_t i = 0; i < collection->note_count; i++)
		free(collection->notes[i]);
	free(collection->stalls);
	free(collection->groups);
	free(collection->notes);
}
