/*
 * compare_pt PATH: fails if the cache of blocks and libipt decode its Intel PT differently. Prints
 * the instructions, and the percentage of the trace that did not fall back to libipt.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "store/load.h"
#include "support/pt_compare.h"

int main(int argc, char **argv)
{
	struct pt_comparison result;
	struct snapshot *snapshot;
	struct error error;

	if (argc != 2)
		errx(2, "usage: compare_pt PATH");
	snapshot =
		load_paths((const char *const *)argv + 1, 1, &(struct load_options){ 0 }, &error);
	if (!snapshot)
		errx(1, "%s", error.cause);
	result = pt_compare(snapshot, false);
	snapshot_free(snapshot);
	if (result.difference[0])
		errx(1, "%s", result.difference);
	printf("%" PRIu64 " %" PRIu64 "\n", result.instructions,
	       scale(result.walked_bytes, 100, max_u64(result.bytes, 1)));
	return 0;
}
