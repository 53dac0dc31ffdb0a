/* Puts a trigger's probes on the functions and USDT probes that site_search.h finds. */
#ifndef CAPTURE_TRIGGERS_SITES_H
#define CAPTURE_TRIGGERS_SITES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "capture/system/notice.h"
#include "capture/triggers/breakpoints.h"
#include "capture/triggers/found_sites.h"
#include "capture/triggers/trigger.h"
#include "symbols/program.h"
#include "symbols/usdt.h"

/* How a trigger's probes are placed. It outlasts sites_reset(). */
struct site_context {
	struct probes *probes;
	const struct listener *listener;
	const struct members *members;
	uint32_t string_number; /* --trigger-string, or 0 */
	bool return_probes;
	bool uprobes;         /* otherwise hardware breakpoints are used */
	bool may_use_uprobes; /* breakpoints are used, but may give way to uprobes */
};

/* The uprobes of one function, kept so that they can be opened again. */
struct uprobe_site {
	int fd;
	struct probe_point *points;
	size_t count;
};

/* The probe sites of one function or USDT probe. Set the first five fields, and zero the rest. */
struct sites {
	const struct site_context *context;
	const struct trigger_spec *spec;
	uint32_t trigger;
	enum probe_role role; /* of the function's entry, or of the USDT probe */
	/*
	 * The sites of between:'s second point, or NULL. The calls that search or reset include it.
	 */
	struct sites *end;

	struct map seen;    /* files that need not be searched again */
	size_t count;       /* the number of functions that have probes */
	const char *method; /* NULL until a function is found */
	bool in_go;         /* a site is in Go code */
	bool saw_object;    /* the file that the trigger names was found */
	bool may_load_more; /* the target can load libraries or run other programs */
	struct near_name near;
	struct found_sites found;
	struct uprobe_site *uprobes;
	size_t uprobe_count;
	size_t name_matches; /* counts the symbols with the name, whether probed or not */
	bool needs_uprobes;  /* the last failure was one that uprobes would avoid */
};

/* A file, and its mapping in one process. */
struct mapped_program {
	const struct program *program;
	const struct mapping_record *mapping;
};

/* Returns whether the kernel has uprobes, and lets this user open them. */
bool sites_can_use_uprobes(void);

/* Returns the attributes of a uprobe. PATH must stay valid until the event is opened. */
union event_attr sites_uprobe_at(const char *path, uint64_t offset, bool on_return);

/* Opens the trigger's uprobes again after probes_remove(). It may fail with some of them open. */
bool sites_reopen_uprobes(const struct sites *sites, struct error *err);

/* Puts the trigger's probes on FUNCTION. Fails if it cannot be probed. */
bool sites_add_function(struct sites *sites, const struct mapped_program *mapped,
			const struct symbol *function, struct error *err);

/* Puts the trigger's probe on one location of a USDT probe. Fails if it cannot be probed. */
bool sites_add_usdt(struct sites *sites, const struct mapped_program *mapped,
		    const struct usdt_probe *probe, struct error *err);

/* Forgets what was found. The caller must remove the probes. */
void sites_reset(struct sites *sites);

#endif
