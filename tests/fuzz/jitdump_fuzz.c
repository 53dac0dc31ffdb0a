/* Parses the input as a jitdump, and looks up all of its code. */
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/fuzz.h"
#include "symbols/jit_names.h"
#include "symbols/jitdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jitdump *dump = size ? jitdump_parse(must_copy(data, size, 1), size) : NULL;

	for (size_t i = 0; dump && i < dump->count; i++) {
		const struct jit_code *code = &dump->codes[i];
		uint64_t last = code->image_address + code->size - 1;
		const struct jit_line *line = jitdump_line(dump, last);

		if (jitdump_code(dump, last) != code ||
		    !jitdump_find(dump, code->address, code->time).code)
			abort();
		free(must_copy(code->bytes, code->size, 1));
		free(jit_function_name(code->name));
		free(must_strdup(line ? line->file : ""));
		(void)jitdump_branch_target(dump, last, last + code->time);
	}
	jitdump_free(dump);
	return 0;
}
