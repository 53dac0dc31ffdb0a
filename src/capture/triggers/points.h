/* Decides which instructions of a function or USDT probe get probes, and what each one reports. */
#ifndef CAPTURE_TRIGGERS_POINTS_H
#define CAPTURE_TRIGGERS_POINTS_H

#include "capture/triggers/exits.h"
#include "capture/triggers/sites.h"

/* The entry is last, so that no entry is recorded before its exits have probes. */
struct points {
	struct probe_point list[MAX_EXITS + 2];
	size_t count;
};

/* Both fail if a probe there could harm the target or give a wrong duration. */
bool points_of_function(struct sites *sites, const struct program *program,
			const struct symbol *function, struct points *points, struct error *err);
bool points_of_usdt(struct sites *sites, const struct program *program,
		    const struct usdt_probe *probe, struct points *points, struct error *err);

#endif
