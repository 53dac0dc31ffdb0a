/*
 * The cache of blocks must agree with libipt. The first byte chooses a random run. Each three bytes
 * after it give an offset in its trace or its code, and a value to XOR there.
 */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"
#include "support/pt_compare.h"
#include "support/pt_runs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
#ifdef HAVE_LIBIPT
	struct pt_run run = pt_run_new(size ? 1 + data[0] : 1, 100);
	struct pt_comparison result;
	struct snapshot *snapshot;

	for (size_t i = 1; i + 3 <= size; i += 3) {
		struct bytes *victim = data[i] & 0x80 ? &run.code : &run.trace;

		victim->data[(size_t)(data[i] << 8 | data[i + 1]) % victim->size] ^= data[i + 2];
	}
	snapshot = pt_run_snapshot(&run);
	result = pt_compare(snapshot, true);
	snapshot_free(snapshot);
	if (result.difference[0]) {
		fprintf(stderr, "%s\n", result.difference);
		abort();
	}
#else
	(void)data;
	(void)size;
#endif
	return 0;
}
