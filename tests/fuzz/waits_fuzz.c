/* The readers of tracepoint formats and wait records, and the analysis of what they give. */
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/fuzz.h"
#include "support/waiting.h"

/* Each four bytes of the input are one record, so that most inputs make sense to the readers. */
static void add_record(struct script *script, uint64_t *ms, const uint8_t *bytes)
{
	static const char *const stacks[] = { "", "b a", "__schedule futex_wait c a",
					      "exc_page_fault d a" };
	int32_t cpu = bytes[0] >> 2 & 1, first = bytes[1] % 5 ? TRACED_PID + bytes[1] % 5 - 1 : 0;
	int32_t second = bytes[2] % 5 ? TRACED_PID + bytes[2] % 5 - 1 : 0;
	const char *stack = stacks[bytes[0] >> 3 & 3];

	*ms += bytes[0] >> 5;
	if (bytes[0] % 4 < 2)
		script_switch(script, *ms, cpu, first, bytes[3], second, stack);
	else if (bytes[0] % 4 == 2)
		script_waking(script, *ms, cpu, first, bytes[3], second, stack);
	else
		script_run(script, *ms - 1, *ms, cpu, first, stack);
}

static void damage(struct extent *extent, const uint8_t *data, size_t size)
{
	size_t length = extent->size;
	uint8_t *copy = length ? must_copy(extent_memory(extent), length, 1) : NULL;

	for (size_t i = 0; copy && i + 3 <= size; i += 3)
		copy[(size_t)(data[i] << 8 | data[i + 1]) % length] ^= data[i + 2];
	if (copy) {
		extent_release(extent);
		*extent = extent_adopt(copy, length);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct explain_request request = EXPLAIN_REQUEST;
	uint8_t mode = size ? data[0] : 0;
	struct explanation *explanation;
	struct script script = { 0 };
	struct snapshot *snapshot;
	struct decoding *decoding;
	struct error err;
	uint64_t ms = 1;

	for (size_t at = 1; at + 4 <= size; at += 4)
		add_record(&script, &ms, data + at);
	snapshot = script_snapshot(&script);
	if (mode & 3)
		damage(mode & 1 ? &snapshot->tracing_data : &snapshot->chunks->bytes, data,
		       min_u64(size, 12));
	if (mode & 4)
		request = (struct explain_request){ .tid = TRACED_PID,
						    .period = { 1, ms * NS_PER_MS } };
	decoding = decoding_open(snapshot, NULL, &err);
	explanation = explanation_build(decoding, &request, &err);
	if (!explanation || !causes_add_up(explanation))
		abort();
	explanation_free(explanation);
	decoding_close(decoding);
	snapshot_free(snapshot);
	return 0;
}
