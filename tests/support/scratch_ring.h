/* Creates and inspects a ring named "ring", in a temporary folder for each test. */
#ifndef SUPPORT_SCRATCH_RING_H
#define SUPPORT_SCRATCH_RING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "store/ring/ring.h"

#define RING "ring"
#define ring_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

int scratch_enter(void **state);
int scratch_leave(void **state);
void remove_tree(const char *path);

/* These fail the test if they cannot. scratch_save frees the snapshot. */
struct ring *scratch_open(uint64_t bytes, uint64_t count);
struct ring_saved scratch_save(struct ring *ring, struct snapshot *snapshot);
struct snapshot *scratch_load(uint64_t first_id, uint64_t last_id);
void scratch_pin(uint64_t id, bool pinned);
void scratch_remove(uint64_t id);

/* The ring's IDs, as "1 2 5". The text is valid until the next call. */
const char *scratch_ids(void);

/* How many faults `verify` finds. */
uint64_t scratch_faults(void);

/* The sizes of the ring's files and folders, each rounded up to 4 KiB. */
uint64_t scratch_bytes(void);

/* How many paths in the ring have PART in them. */
size_t scratch_count(const char *part);

#endif
