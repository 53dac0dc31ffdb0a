/* Fetches and sorts the list of a running target's functions and USDT probes. */
#include "app/control/function_list.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "app/control/control.h"
#include "base/memory.h"
#include "base/text.h"

struct function_query {
	char ring[PATH_MAX];
	char part[LONGEST_TRIGGER];
};

/* USDT probes are few, and come first. A leading underscore usually marks the toolchain's names. */
static int rank_of(const struct listed_function *function)
{
	return text_starts(function->name, USDT_PREFIX) ? -1 : function->name[0] == '_';
}

static int by_name(const void *left, const void *right)
{
	const struct listed_function *a = left, *b = right;
	int order = rank_of(a) - rank_of(b);

	return order ? order : strcmp(a->name, b->name);
}

/* The recording lists the functions grouped by object, starting with the executable. */
static void sort_each_object(struct function_list *list)
{
	for (size_t first = 0, end = 0; first < list->count; first = end) {
		while (end < list->count &&
		       !strcmp(list->items[end].object, list->items[first].object))
			end++;
		qsort(list->items + first, end - first, sizeof(*list->items), by_name);
	}
}

static void free_function(struct listed_function *function)
{
	free(function->name);
	free(function->object);
}

/* Overloads share a name, and one trigger covers all of them. */
static void drop_duplicates(struct function_list *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (kept && !strcmp(list->items[i].name, list->items[kept - 1].name) &&
		    !strcmp(list->items[i].object, list->items[kept - 1].object))
			free_function(&list->items[i]);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

struct function_list *function_list_fetch(const char *ring, const char *part, struct error *err)
{
	struct request request = { .kind = REQUEST_FUNCTIONS };
	struct function_list list = { 0 };
	const json_t *functions;
	json_t *result;

	text_copy(request.text, sizeof(request.text), part);
	result = control_ask_within(ring, control_write_request(&request), 0, err);
	if (!result)
		return NULL;
	functions = json_object_get(result, "functions");
	for (size_t i = 0; i < json_array_size(functions); i++) {
		const json_t *function = json_array_get(functions, i);

		*ARRAY_ADD(list.items, list.count) = (struct listed_function){
			must_strdup(json_plain(function, "name").text),
			must_strdup(json_plain(function, "object").text)
		};
	}
	list.left_out = sub_sat(json_count_at(result, "count"), list.count);
	json_decref(result);
	sort_each_object(&list);
	drop_duplicates(&list);
	return must_copy(&list, 1, sizeof(list));
}

void function_list_free(void *list)
{
	struct function_list *functions = list;

	for (size_t i = 0; i < functions->count; i++)
		free_function(&functions->items[i]);
	free(functions->items);
	free(functions);
}

static void *query_functions(struct job *job, const void *arguments)
{
	const struct function_query *query = arguments;

	return function_list_fetch(query->ring, query->part, &job->err);
}

struct job *function_list_start(const char *ring, const char *part)
{
	static const struct job_ops ops = { "Reading symbols", false, query_functions,
					    function_list_free };
	struct function_query query = { "", "" };

	text_copy(query.ring, sizeof(query.ring), ring);
	text_copy(query.part, sizeof(query.part), part);
	return job_start(&ops, NULL, &query, sizeof(query));
}
