/* Applies an event's terms and modifiers to its attributes. */
#include "capture/plan/event_terms.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

static const char *const own_terms[] = { "period", "freq", "name", "aux-sample-size",
					 "aux-output" };

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	return text + strspn(text, " ");
}

static bool is_own_term(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(own_terms); i++)
		if (strcmp(own_terms[i], name) == 0)
			return true;
	return false;
}

static bool apply_own_term(struct event *event, const char *name, const char *value,
			   struct error *err)
{
	struct perf_event_attr *attr = &event->attr.attr;
	uint64_t number;

	if (strcmp(name, "name") == 0) {
		text_copy(event->name, sizeof(event->name), value);
		return true;
	}
	if (strcmp(name, "aux-sample-size") == 0) {
		event->has_sample_size = true;
		return parse_size(value, &event->sample_size, err);
	}
	if (strcmp(name, "aux-output") == 0) {
		attr->aux_output = strcmp(value, "0") != 0;
		return true;
	}
	if (!parse_count(value, 1, INT64_MAX, &number, err))
		return false;
	attr->freq = strcmp(name, "freq") == 0;
	attr->sample_period = number;
	return true;
}

static bool refuse_term(const struct event *event, const char *name, struct error *err)
{
	struct names terms = file_list("%s/format", event->pmu.path);
	struct names aliases = file_list("%s/events", event->pmu.path);
	struct near_name near = { .word = name };

	error_set_usage(err, "there is no term '%s'", name);
	error_set_remedy(err, "the valid terms are:");
	for (size_t i = 0; i < terms.count + COUNT_OF(own_terms); i++) {
		const char *term = i < terms.count ? terms.names[i] : own_terms[i - terms.count];

		near_name_offer(&near, term);
		text_append(err->remedy, sizeof(err->remedy), " %s", term);
	}
	for (size_t i = 0; i < aliases.count; i++)
		near_name_offer(&near, aliases.names[i]);
	if (near.best[0])
		error_set_remedy(err, "did you mean '%s'?", near.best);
	names_free(&terms);
	names_free(&aliases);
	return false;
}

static bool apply_term(struct event *event, char *term, struct error *err)
{
	const char *name = trim(strsep(&term, "="));
	const char *value = term ? trim(term) : "1";
	struct field field = pmu_field(&event->pmu, name);
	uint64_t number;

	if (name[0] == '@') {
		text_copy(event->sink, sizeof(event->sink), name + 1);
		return true;
	}
	if (!field.mask)
		field = field_of_word(name);
	if (!field.mask && !is_own_term(name))
		return refuse_term(event, name, err);
	if (field.mask ? !parse_count(value, 0, field_largest(field), &number, err)
		       : !apply_own_term(event, name, value, err)) {
		error_prefix(err, "%s", name);
		return false;
	}
	if (field.mask) {
		field_set(&event->attr, field, number);
		field_set(&event->given, field, UINT64_MAX);
	}
	return true;
}

static bool apply_list(struct event *event, char *list, struct error *err)
{
	for (char *term; (term = strsep(&list, ","));)
		if (*trim(term) && !apply_term(event, term, err))
			return false;
	return true;
}

bool event_apply_terms(struct event *event, const char *terms, struct error *err)
{
	char *copy = must_strdup(terms), *rest = copy;
	char alias[512];
	bool good = true;

	for (char *term; good && (term = strsep(&rest, ","));) {
		term = trim(term);
		/* A name in the PMU's events folder stands for a list of terms. */
		if (event->pmu.path[0] && *term && !pmu_field(&event->pmu, term).mask &&
		    file_read_line(alias, sizeof(alias), "%s/events/%s", event->pmu.path, term))
			term = alias;
		good = apply_list(event, term, err);
	}
	free(copy);
	return good;
}

bool are_event_modifiers(const char *text)
{
	return text[strspn(text, "ukhIGHpPDeW")] == '\0';
}

bool event_apply_modifiers(struct event *event, const char *modifiers, struct error *err)
{
	struct perf_event_attr *attr = &event->attr.attr;
	unsigned precision = attr->precise_ip;

	for (const char *at = modifiers; *at; at++)
		precision += *at == 'p';
	if (!are_event_modifiers(modifiers) || precision > 3) {
		error_set_usage(err, "'%s' is not a list of modifiers", modifiers);
		return fail_remedy(err, "use u (user), k (kernel), h (hypervisor), I (not idle), "
					"G (guest), H (host), up to three p, P, D and e");
	}
	if (strpbrk(modifiers, "ukh")) {
		/* A group's modifiers add to those of its members. */
		bool first = !event->has_privilege;

		attr->exclude_user = (first || attr->exclude_user) && !strchr(modifiers, 'u');
		attr->exclude_kernel = (first || attr->exclude_kernel) && !strchr(modifiers, 'k');
		attr->exclude_hv = (first || attr->exclude_hv) && !strchr(modifiers, 'h');
		event->has_privilege = true;
	}
	if (strpbrk(modifiers, "GH")) {
		attr->exclude_guest = !strchr(modifiers, 'G');
		attr->exclude_host = !strchr(modifiers, 'H');
	}
	attr->precise_ip = (strchr(modifiers, 'P') ? 3 : precision) & 3;
	event->max_precise |= strchr(modifiers, 'P') != NULL;
	attr->exclude_idle |= strchr(modifiers, 'I') != NULL;
	attr->pinned |= strchr(modifiers, 'D') != NULL;
	attr->exclusive |= strchr(modifiers, 'e') != NULL;
	return true;
}
