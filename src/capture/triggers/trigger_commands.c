/* Adds and removes triggers, and answers the commands that ask for that. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "capture/triggers/site_list.h"
#include "capture/triggers/trigger_set.h"

enum {
	MAX_LISTED = 20000
};

void trigger_free(struct trigger *trigger)
{
	sites_reset(&trigger->sites);
	intervals_clear(&trigger->intervals);
	free(trigger->syscalls);
	map_free(&trigger->stuck.last_firings, free);
	recent_calls_free(&trigger->recent);
	free(trigger);
}

static void remove_at(struct triggers *triggers, uint32_t index)
{
	struct trigger *trigger = triggers->list[index];

	pthread_mutex_lock(&triggers->lock);
	for (triggers->count--; index < triggers->count; index++)
		triggers->list[index] = triggers->list[index + 1];
	pthread_mutex_unlock(&triggers->lock);
	probes_remove(&triggers->probes, trigger->status.id);
	trigger_free(trigger);
}

/* Finds a trigger by its ID or its text. Returns triggers->count if there is none. */
static uint32_t find_trigger(const struct triggers *triggers, const char *text)
{
	uint32_t index = 0;
	char number[16];

	for (; index < triggers->count; index++) {
		text_format(number, sizeof(number), "%" PRIu32, triggers->list[index]->status.id);
		if (!strcmp(text, number) || !strcmp(text, triggers->list[index]->spec.text))
			break;
	}
	return index;
}

static bool ends_where_it_starts(const struct trigger_spec *spec)
{
	const struct trigger_point *end = &spec->end;

	return !strcmp(spec->name, end->name) && !strcmp(spec->provider, end->provider) &&
	       (!spec->place[0] || !end->place[0] || !strcmp(spec->place, end->place));
}

static void init_sites(struct trigger *trigger)
{
	const struct trigger_spec *spec = &trigger->spec;
	struct trigger_spec *end = &trigger->end_spec;

	trigger->sites = (struct sites){ &trigger->site_context, spec, trigger->status.id,
					 .role = trigger_is_timed(spec) ? ROLE_ENTRY : ROLE_MARK };
	if (spec->kind != TRIGGER_BETWEEN)
		return;
	/* Two probes on one instruction would be hit in no fixed order. */
	if (ends_where_it_starts(spec)) {
		trigger->sites.role = ROLE_LAP;
		return;
	}
	*end = *spec;
	text_copy(end->name, sizeof(end->name), spec->end.name);
	text_copy(end->place, sizeof(end->place), spec->end.place);
	text_copy(end->provider, sizeof(end->provider), spec->end.provider);
	end->address = spec->end.address;
	trigger->end_sites = (struct sites){ &trigger->site_context, end, trigger->status.id,
					     .role = ROLE_EXIT };
	trigger->sites.end = &trigger->end_sites;
}

bool triggers_add(struct triggers *triggers, const char *text, struct error *err)
{
	struct trigger_spec spec;
	struct trigger *trigger;
	uint32_t same;

	if (!trigger_parse(text, &spec, err))
		return false;
	same = find_trigger(triggers, text);
	if (same < triggers->count && trigger_has_failed(&triggers->list[same]->status)) {
		remove_at(triggers, same);
	} else if (same < triggers->count) {
		error_set_usage(err, "the trigger %s is already set", text);
		return fail_remedy(err, "give each trigger once");
	}
	if (triggers->count == MAX_TRIGGERS) {
		error_set_usage(err, "a recording has at most %d triggers", MAX_TRIGGERS);
		return fail_remedy(err, "remove one first");
	}
	trigger = must_alloc(1, sizeof(*trigger));
	trigger->spec = spec;
	trigger->status.id = triggers->last_id + 1;
	trigger->status.cost_ns = trigger->status.cost_ppm = UNKNOWN;
	trigger->status.threshold_ns = trigger_is_timed(&spec) ? spec.amount : 0;
	text_copy(trigger->status.spec, sizeof(trigger->status.spec), text);
	init_sites(trigger);
	/* Add it to the list before arming it, so that no new mapping is missed meanwhile. */
	pthread_mutex_lock(&triggers->lock);
	triggers->list[triggers->count++] = trigger;
	pthread_mutex_unlock(&triggers->lock);
	if (triggers_arm(triggers, trigger, err)) {
		triggers->last_id++;
		if (spec.lacks_unit)
			warning(&triggers->setup.listener, LACKS_UNIT_WARNING, text);
		return true;
	}
	remove_at(triggers, triggers->count - 1);
	error_prefix(err, "%s", text);
	return false;
}

struct function_matches {
	const char *part;
	json_t *list;
	uint64_t count;
};

static void match_function(void *context, const char *name, const char *object)
{
	struct function_matches *matches = context;

	if (strcasestr(name, matches->part) && matches->count++ < MAX_LISTED)
		json_array_append_new(matches->list, json_pack("{soso}", "name", json_text(name),
							       "object", json_text(object)));
}

/* With whole CPUs traced, all processes are read only if there is text to search for. */
static json_t *list_functions(struct triggers *triggers, const char *part)
{
	struct ids pids = members_list(&triggers->members, part[0] != '\0');
	struct function_matches matches = { part, json_array(), 0 };

	sites_list(&pids, match_function, &matches);
	ids_free(&pids);
	return json_pack("{soso}", "count", json_count(matches.count), "functions", matches.list);
}

static json_t *remove_named(struct triggers *triggers, const char *text, struct error *err)
{
	uint32_t index = find_trigger(triggers, text);

	if (index == triggers->count) {
		error_set(err, "there is no trigger '%s'", text);
		error_set_remedy(err, "'auxtop status' lists them");
		return NULL;
	}
	notice(&triggers->setup.listener, "removed the trigger %s",
	       triggers->list[index]->spec.text);
	remove_at(triggers, index);
	return json_object();
}

/* The reply for the trigger that was just added, with what its user must know at once. */
static json_t *describe_added(struct triggers *triggers)
{
	const struct trigger_status *status = &triggers->list[triggers->count - 1]->status;
	const char *reason = status->reason[0] ? status->reason : NULL;

	pthread_mutex_lock(&triggers->lock);
	if (gate_is_spent(&triggers->setup.gate) && strcmp(status->method, "process") != 0)
		reason = "it cannot fire, because --max-firings is reached";
	pthread_mutex_unlock(&triggers->lock);
	return json_pack("{sososo}", "id", json_count(status->id), "reason", json_text(reason),
			 "fallback_reason",
			 json_text(status->fallback[0] ? status->fallback : NULL));
}

void triggers_run_command(struct triggers *triggers, const struct trigger_command *command)
{
	json_t *result = NULL;
	struct error err;

	if (command->kind == TRIGGER_OP_FUNCTIONS) {
		result = list_functions(triggers, command->text);
	} else if (command->kind == TRIGGER_OP_REMOVE) {
		result = remove_named(triggers, command->text, &err);
	} else if (triggers_add(triggers, command->text, &err)) {
		notice(&triggers->setup.listener, "added the trigger %s", command->text);
		result = describe_added(triggers);
	}
	if (!result)
		warning(&triggers->setup.listener, "%s; %s", err.cause, err.remedy);
	triggers->setup.answer(triggers->setup.context, command->ticket, result, &err);
}
