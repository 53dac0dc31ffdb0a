/* Reads and sets the terms of an event. */
#include "arch/event.h"

uint64_t event_term(const struct event *event, const char *term)
{
	return field_get(&event->attr, pmu_field(&event->pmu, term));
}

bool event_term_given(const struct event *event, const char *term)
{
	return field_get(&event->given, pmu_field(&event->pmu, term)) != 0;
}

void event_default_term(struct event *event, const char *term, uint64_t value)
{
	if (!event_term_given(event, term))
		field_set(&event->attr, pmu_field(&event->pmu, term), value);
}

bool event_refuse_term(const struct event *event, const char *term, struct error *err)
{
	error_set(err, "this CPU's %s does not support the term '%s'", event->pmu.name, term);
	return fail_remedy(err, "leave '%s' out; 'auxtop doctor' lists what this CPU supports",
			   term);
}
