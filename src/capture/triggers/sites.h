/* Finds a trigger's function in the files that the target maps, and puts probes on it. */
#ifndef CAPTURE_TRIGGERS_SITES_H
#define CAPTURE_TRIGGERS_SITES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "capture/system/notice.h"
#include "capture/triggers/probes.h"
#include "capture/triggers/trigger.h"

/* State that all triggers share. */
struct site_context {
	struct probes *probes;
	const struct listener *listener;
	bool return_probes;
	bool uprobes; /* this user may create uprobes; otherwise breakpoints are used */
};

/* The probe sites of one trigger. Set the first three fields, and zero the rest. */
struct sites {
	const struct site_context *context;
	const struct trigger_spec *spec;
	uint32_t trigger;

	struct map seen;    /* files already searched; with breakpoints, mappings */
	size_t count;       /* the number of functions that have probes */
	const char *method; /* NULL until a function is found */
	bool saw_object;    /* the file that the trigger names was found */
	bool may_load_more; /* the target can load libraries or run other programs */
	struct near_name near;
};

bool sites_can_use_uprobes(void);

/*
 * Searches everything that PIDS currently map, and places the probes. Fails if the function cannot
 * be probed, or if it is missing and unlikely to be loaded later.
 */
bool sites_arm(struct sites *sites, const struct ids *pids, struct error *err);

/*
 * Searches a new mapping. Fails if the function cannot be probed, or if the file that the trigger
 * names does not have it.
 */
bool sites_scan_mapping(struct sites *sites, const struct mapping_record *mapping,
			struct error *err);

/* Forgets what was found. The caller must remove the probes. */
void sites_reset(struct sites *sites);

/* Calls VISIT with the name and file name of each function in the files that PIDS map. */
void sites_list(const struct ids *pids,
		void (*visit)(void *context, const char *name, const char *object), void *context);

#endif
