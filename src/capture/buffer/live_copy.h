/*
 * The proof that a copy is sound although the writer ran on while it was made.
 *
 * The head is published before the copy, which marks the end of the snapshot, and after each part
 * of it, which tells what the writer can have touched. The copier may be held up at any point.
 * Where a step here returns false, the ledger is still right, and the writer must be stopped.
 */
#ifndef CAPTURE_BUFFER_LIVE_COPY_H
#define CAPTURE_BUFFER_LIVE_COPY_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/trace_gauge.h"

enum {
	TRIPWIRE_SIZE = 128
};

/* Start with { 0 }. */
struct live_copy {
	/* Where laps leave no record: while this is still in the buffer, there has been none. */
	struct sync_point anchor;
	uint64_t min; /* the writer had come this far before the first publication */
	struct wrap_canary canary;
	bool canary_waits; /* it was read at the mark, and is not the ledger's yet */
	uint64_t tripwire_aux_offset;
	uint8_t tripwire[TRIPWIRE_SIZE];
};

void live_copy_free(struct live_copy *live_copy);

/* Whether this kind of buffer can ever be proved: a lap must leave a sure sign. */
bool live_copy_is_possible(const struct trace_gauge *gauge);

/* After a look, and before the first publication. */
bool live_copy_prepare(struct live_copy *live_copy, const struct trace_gauge *gauge);

/*
 * Settles the ledger at the first publication. HEAD was read after that, and the records were
 * followed after HEAD was read.
 */
bool live_copy_mark_end(struct live_copy *live_copy, struct aux_state *aux_state, uint64_t head,
			uint64_t time_ns);

/* After each later one, with HEAD as above: the writer left alone all from *INTACT on. */
bool live_copy_validate(struct live_copy *live_copy, struct aux_state *aux_state, uint64_t head,
			uint64_t *intact);

/*
 * An alarm for when the writer overwrites STREAM_OFFSET. It costs no system call and proves
 * nothing: a loop can write the same bytes again.
 */
void live_copy_set_tripwire(struct live_copy *live_copy, const struct aux_state *aux_state,
			    uint64_t stream_offset);
bool live_copy_tripwire_hit(const struct live_copy *live_copy, const struct aux_state *aux_state);

#endif
