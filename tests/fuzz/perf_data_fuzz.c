/* The reader of perf.data. */
#include "base/memory.h"
#include "fuzz/fuzz.h"
#include "store/perfdata/perf_import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct extent file = extent_adopt(must_copy(data, size, 1), size);
	struct import_report report;
	struct error err;

	exercise(perf_import(&file, NULL, 0, &report, &err),
		 perf_import(&file, NULL, 0, &report, &err));
	extent_release(&file);
	return 0;
}
