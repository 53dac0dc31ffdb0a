/*
 * Takes a ledger's unsaved bytes out of its areas, in two steps, so that only the copy has to be
 * made while the writer is stopped.
 */
#ifndef CAPTURE_CUTTING_H
#define CAPTURE_CUTTING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "capture/ledger.h"

struct cut_request {
	uint64_t most; /* bytes; the newest are kept */
	bool whole;    /* what is saved already too */
};

struct cutting {
	struct extent bytes;
	uint64_t position; /* of the first of BYTES */
	uint64_t wanted;   /* before this position they are only a decoder's lead-in */
};

/* Copies from a settled ledger. Fails, changing nothing, if memory is short. */
bool cutting_copy(const struct ledger *ledger, const struct cut_request *request,
		  struct cutting *cutting, struct error *err);

/*
 * Adds the cutting to SNAPSHOT as chunks like MODEL, adds its figures to MODEL's buffer there, and
 * marks it saved. Repeats are the caller's to count. The ledger has not changed since the copy.
 * Releases the cutting.
 */
void cutting_deliver(struct ledger *ledger, struct cutting *cutting, const struct chunk *model,
		     struct snapshot *snapshot);

#endif
