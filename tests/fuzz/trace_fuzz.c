/* The decoders. The first byte says what kind of trace the rest is. */
#include "fuzz/fuzz.h"
#include "support/traces.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum trace_kind kind = size ? data[0] % TRACE_KINDS : KIND_SPE;
	struct bytes trace = trace_example(kind);

	/* The input is laid over the example by XOR, so that the fuzzer needs no seeds. */
	if (size > trace.size + 1)
		bytes_add_zeros(&trace, size - 1 - trace.size);
	for (size_t i = 1; i < size; i++)
		trace.data[i - 1] ^= data[i];
	trace_decode_all(trace_snapshot(kind, trace.data, trace.size));
	bytes_free(&trace);
	return 0;
}
