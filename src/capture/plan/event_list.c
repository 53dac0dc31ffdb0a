/* The parser for -e. It also finds the PMU of each event. */
#include "capture/plan/event_list.h"

#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <string.h>

#include "arch/source.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/plan/event_names.h"
#include "capture/plan/event_terms.h"
#include "capture/plan/tracepoint.h"
#include "capture/system/kernel.h"

/* One event as the user typed it, split into its parts. */
struct event_spec {
	const char *whole;
	char *name;
	const char *terms;
	const char *modifiers;
};

static struct event *add_event(struct event_list *list, const char *name)
{
	struct event *event = ARRAY_ADD(list->events, list->count);

	text_copy(event->name, sizeof(event->name), name);
	event->attr.attr.exclude_guest = 1;
	return event;
}

static bool finish_event(struct event *event, const struct event_spec *spec, struct error *err)
{
	return event_apply_terms(event, spec->terms, err) &&
	       event_apply_modifiers(event, spec->modifiers, err);
}

/*
 * Adds the event once for each PMU that matches its name or, with BY_ALIAS, that lists the name in
 * its events folder.
 */
static bool add_on_pmus(struct event_list *list, const struct event_spec *spec, bool by_alias,
			struct error *err)
{
	struct names pmus = file_list("%s", kernel_pmu_folder());
	struct pmu pmu;
	bool good = true;

	for (size_t i = 0; good && i < pmus.count; i++) {
		struct event *event;

		if (!pmu_find(&pmu, kernel_pmu_folder(), pmus.names[i]) ||
		    !(by_alias ? file_exists("%s/events/%s", pmu.path, spec->name)
			       : pmu_is_kind(pmu.name, spec->name)))
			continue;
		event = add_event(list, spec->whole);
		event->pmu = pmu;
		event->source = source_of_pmu(pmu.name);
		event->attr.attr.type = pmu.type;
		/* Many small PMUs reject every exclude_* bit (PERF_PMU_CAP_NO_EXCLUDE). */
		event->attr.attr.exclude_guest = event->source || pmu.type == PERF_TYPE_RAW;
		good = (!by_alias || event_apply_terms(event, spec->name, err)) &&
		       finish_event(event, spec, err);
	}
	names_free(&pmus);
	return good;
}

static bool refuse_absent(const struct source *source, const char *name, struct error *err)
{
	if (source->hidden && source->hidden(err)) {
		error_prefix(err, "no %s", name);
		return false;
	}
	error_set(err, "this machine has no %s (%s)", name, source->title);
	return fail_remedy(err, "'auxtop doctor' lists what it can trace; without -e, auxtop uses "
				"the best trace hardware, or samples stacks");
}

static bool refuse_name(const char *name, struct error *err)
{
	struct near_name near = { .word = name };
	struct names pmus;

	if (source_of_pmu(name))
		return refuse_absent(source_of_pmu(name), name, err);
	for (const struct source *const *source = sources; *source; source++)
		near_name_offer(&near, (*source)->name);
	pmus = file_list("%s", kernel_pmu_folder());
	for (size_t i = 0; i < pmus.count; i++)
		near_name_offer(&near, pmus.names[i]);
	names_free(&pmus);
	event_names_offer(&near);
	error_set_usage(err, "there is no event or PMU '%s'", name);
	if (near.best[0])
		return fail_remedy(err, "did you mean '%s'?", near.best);
	return fail_remedy(err, "'auxtop doctor' lists what this machine can trace");
}

static bool add_named(struct event_list *list, const struct event_spec *spec, struct error *err)
{
	struct perf_event_attr generic;
	size_t before = list->count;

	if (event_name_generic(spec->name, &generic)) {
		struct event *event = add_event(list, spec->whole);

		event->attr.attr.type = generic.type;
		event->attr.attr.config = generic.config;
		return finish_event(event, spec, err);
	}
	if (!add_on_pmus(list, spec, false, err))
		return false;
	if (list->count == before && spec->name[0] != '.' && spec->name[0] &&
	    !add_on_pmus(list, spec, true, err))
		return false;
	return list->count > before || refuse_name(spec->name, err);
}

/* REST is "ADDRESS[/LENGTH][:rwx][:MODIFIERS]". */
static bool add_breakpoint(struct event_list *list, const char *whole, char *rest,
			   struct error *err)
{
	struct event *event = add_event(list, whole);
	struct perf_event_attr *attr = &event->attr.attr;
	char *length = strsep(&rest, ":");
	const char *address = strsep(&length, "/");
	const char *access = rest && strspn(rest, "rwx") ? strsep(&rest, ":") : "rw";
	uint64_t where, size = strchr(access, 'x') ? sizeof(long) : 4;

	if (!parse_count(address, 0, UINT64_MAX, &where, err) ||
	    (length && !parse_count(length, 1, 8, &size, err)))
		return false;
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_addr = where;
	attr->bp_len = size;
	attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0U) |
			(strchr(access, 'w') ? HW_BREAKPOINT_W : 0U) |
			(strchr(access, 'x') ? HW_BREAKPOINT_X : 0U);
	return event_apply_modifiers(event, rest ? rest : "", err);
}

/* Splits TEXT, a writable copy of WHOLE, into its parts and adds the event. */
static bool split_and_add(struct event_list *list, const char *whole, char *text, struct error *err)
{
	struct event_spec spec = { whole, NULL, "", "" };
	struct perf_event_attr generic;
	struct event *event;
	char *after_colon;

	if (text_starts(text, "mem:"))
		return add_breakpoint(list, whole, text + 4, err);
	after_colon = strsep(&text, "/");
	if (text) {
		spec.terms = strsep(&text, "/");
		if (!text) {
			error_set_usage(err, "the '/' that ends the terms is missing");
			return fail_remedy(err, "write PMU/TERMS/MODIFIERS, as in intel_pt//u");
		}
		spec.modifiers = text + (*text == ':');
	}
	spec.name = strsep(&after_colon, ":");
	if (!after_colon)
		return add_named(list, &spec, err);
	if (are_event_modifiers(after_colon) || event_name_generic(spec.name, &generic)) {
		spec.modifiers = after_colon;
		return add_named(list, &spec, err);
	}
	event = add_event(list, whole);
	if (!tracepoint_find(event, spec.name, strsep(&after_colon, ":"), err))
		return false;
	if (after_colon)
		spec.modifiers = after_colon;
	return finish_event(event, &spec, err);
}

/* Returns the length of the event at TEXT. A comma between slashes does not end it. */
static size_t event_length(const char *text)
{
	bool has_terms = !text_starts(text, "mem:"), in_terms = false;
	size_t length = 0;

	for (; text[length] && (in_terms || !strchr(",{}", text[length])); length++)
		in_terms ^= has_terms && text[length] == '/';
	return length;
}

static bool parse_event(struct event_list *list, const char **text, struct error *err)
{
	const char *start = *text + strspn(*text, " ");
	size_t length = event_length(start);
	char *whole, *copy;
	bool good;

	*text = start + length;
	while (length && start[length - 1] == ' ')
		length--;
	if (!length) {
		error_set_usage(err, "an event is missing");
		return fail_remedy(err, "write one, such as intel_pt//u or cpu-clock");
	}
	whole = must_format("%.*s", (int)length, start);
	copy = must_strdup(whole);
	good = split_and_add(list, whole, copy, err);
	free(whole);
	free(copy);
	if (good && list->count > MAX_EVENTS) {
		error_set_usage(err, "more than %d events", MAX_EVENTS);
		return fail_remedy(err, "name fewer events with -e");
	}
	return good;
}

static bool refuse_braces(struct error *err)
{
	error_set_usage(err, "the braces do not match");
	return fail_remedy(err, "write a group as '{intel_pt//u,branch-misses:u}'");
}

static bool parse_group(struct event_list *list, const char **text, struct error *err)
{
	size_t first = list->count;
	char modifiers[32] = "";

	do {
		++*text;
		if (!parse_event(list, text, err))
			return false;
	} while (**text == ',');
	if (**text != '}')
		return refuse_braces(err);
	if (*++*text == ':') {
		size_t length = strcspn(++*text, ",");

		text_format(modifiers, sizeof(modifiers), "%.*s", (int)length, *text);
		*text += length;
	}
	list->groups++;
	for (size_t i = first; i < list->count; i++) {
		list->events[i].group = list->groups;
		if (!event_apply_modifiers(&list->events[i], modifiers, err))
			return false;
	}
	return true;
}

static bool parse_list(struct event_list *list, const char *text, struct error *err)
{
	for (;; text++) {
		text += strspn(text, " ");
		if (!(*text == '{' ? parse_group(list, &text, err) : parse_event(list, &text, err)))
			return false;
		if (*text != ',')
			return !*text || refuse_braces(err);
	}
}

bool event_list_parse(struct event_list *list, const char *text, struct error *err)
{
	if (parse_list(list, text, err))
		return true;
	error_prefix(err, "event '%.100s'", text);
	return false;
}

void event_list_free(struct event_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->events[i].filter);
		free(list->events[i].cache);
	}
	free(list->events);
	*list = (struct event_list){ 0 };
}
