/* A ring to test on: "ring", in a folder of the test's own. */
#ifndef SUPPORT_RING_BENCH_H
#define SUPPORT_RING_BENCH_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "store/ring.h"

#define RING "ring"
#define ring_test(test) cmocka_unit_test_setup_teardown(test, bench_enter, bench_leave)

int bench_enter(void **state);
int bench_leave(void **state);
void remove_tree(const char *path);

/* These fail the test if they cannot. bench_save frees the snapshot. */
struct ring *bench_open(uint64_t bytes, uint64_t count);
struct ring_saved bench_save(struct ring *ring, struct snapshot *snapshot);
struct snapshot *bench_load(uint64_t first_id, uint64_t last_id);
void bench_pin(uint64_t id, bool pinned);
void bench_remove(uint64_t id);

/* The ring's IDs, as "1 2 5". The text holds until the next call. */
const char *bench_ids(void);

/* How many faults `verify` finds. */
uint64_t bench_faults(void);

/* The sizes of the ring's files and folders, each rounded up to 4 KiB. */
uint64_t bench_bytes(void);

/* How many paths in the ring have PART in them. */
size_t bench_count(const char *part);

#endif
