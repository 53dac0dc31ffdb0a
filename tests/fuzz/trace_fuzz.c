/* The decoders. The first byte says what kind of trace the rest is. */
#include "fuzz/fuzz.h"
#include "support/traces.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum trace_kind kind = size ? data[0] % TRACE_KINDS : KIND_SPE;
	struct bytes trace = trace_example(kind);
	struct snapshot *snapshot;

	/* The input is laid over the example by XOR, so that the fuzzer needs no seeds. */
	if (size > trace.size + 1)
		bytes_add_zeros(&trace, size - 1 - trace.size);
	for (size_t i = 1; i < size; i++)
		trace.data[i - 1] ^= data[i];
	snapshot = trace_snapshot(kind, trace.data, trace.size);
	if (kind == KIND_ETM && data[0] & 0x40)
		trace_change_etm_unit(snapshot, data[0] & 0x18, data[0] & 0x20);
	if (kind == KIND_PT && data[0] & 0x40)
		trace_add_pt_filter_and_uprobes(snapshot, data + size / 2, size - size / 2);
	/* A whole walk starts threads, and costs as much as a hundred other inputs. */
	if (size && data[0] >= 0xf0) {
		trace_decode_all(snapshot);
	} else {
		trace_decode_in_place(snapshot);
		snapshot_free(snapshot);
	}
	bytes_free(&trace);
	return 0;
}
