/* Fetches and sorts the list of a running target's functions. */
#include "app/control/function_list.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "app/control/control.h"
#include "base/memory.h"
#include "base/text.h"

struct function_query {
	char ring[PATH_MAX];
	struct request request;
};

/* Names with a leading underscore usually come from the toolchain, so they are sorted last. */
static int by_name(const void *left, const void *right)
{
	const struct listed_function *a = left, *b = right;
	int order = (a->name[0] == '_') - (b->name[0] == '_');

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

static void *query_functions(struct job *job, const void *arguments)
{
	const struct function_query *query = arguments;
	json_t *result = control_ask_within(query->ring, control_write_request(&query->request), 0,
					    &job->err);
	const json_t *functions = json_object_get(result, "functions");
	struct function_list list = { 0 };

	if (!result)
		return NULL;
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

static void free_list(void *result)
{
	struct function_list *list = result;

	for (size_t i = 0; i < list->count; i++)
		free_function(&list->items[i]);
	free(list->items);
	free(list);
}

struct job *function_list_start(const char *ring, const char *part)
{
	static const struct job_ops ops = { "Reading symbols", false, query_functions, free_list };
	struct function_query query = { .request.kind = REQUEST_FUNCTIONS };

	text_copy(query.ring, sizeof(query.ring), ring);
	text_copy(query.request.text, sizeof(query.request.text), part);
	return job_start(&ops, NULL, &query, sizeof(query));
}
