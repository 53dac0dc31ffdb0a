/* Puts a trigger's probes on the functions that site_search.h finds. */
#ifndef CAPTURE_TRIGGERS_SITES_H
#define CAPTURE_TRIGGERS_SITES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "capture/system/notice.h"
#include "capture/triggers/probes.h"
#include "capture/triggers/trigger.h"
#include "symbols/program.h"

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

/* A file, and its mapping in one process. */
struct mapped_program {
	const struct program *program;
	const struct mapping_record *mapping;
};

bool sites_can_use_uprobes(void);

/* Puts the trigger's probes on FUNCTION. Fails if it cannot be probed. */
bool sites_add_function(struct sites *sites, const struct mapped_program *mapped,
			const struct symbol *function, struct error *err);

/* Forgets what was found. The caller must remove the probes. */
void sites_reset(struct sites *sites);

#endif
