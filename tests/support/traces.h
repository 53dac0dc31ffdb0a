/* Small recordings for the decoders' tests and their fuzzer. */
#ifndef SUPPORT_TRACES_H
#define SUPPORT_TRACES_H

#include "decode/explain/explanation.h"

enum trace_kind {
	KIND_SPE,
	KIND_BTS,
	KIND_SAMPLES, /* with call chains, registers and stacks */
	KIND_TASKS,   /* the bytes are the records of threads and mappings */
	KIND_PT,
	KIND_ETM,
	TRACE_KINDS,
};

/* Process TRACED_PID has JIT functions of 0x100 bytes: "a" at 0xa00, and so on to "f" at 0xf00. */
enum {
	TRACED_PID = 7
};

/* The kernel has "entry" here, and "handler" 0x100 on. */
#define KERNEL_START UINT64_C(0xffffffff81000000)

/* A recording whose one chunk, on CPU 0, has these bytes. */
struct snapshot *trace_snapshot(enum trace_kind kind, const void *bytes, size_t size);

/* Gives a KIND_ETM recording a unit that may write Q packets, and hold so many elements back. */
void trace_change_etm_unit(struct snapshot *snapshot, uint32_t speculation, bool ete);

/* Gives a KIND_PT recording this text as its address filter, and [uprobes] as its only mapping. */
void trace_add_pt_filter_and_uprobes(struct snapshot *snapshot, const void *filter, size_t size);

/* A few valid records or packets. The caller frees them. */
struct bytes trace_example(enum trace_kind kind);

/* Adds a record with the stamp that these recordings have, and COUNT words of 32 bits. */
void trace_add_record(struct bytes *out, uint32_t type, uint16_t misc, struct sample_id sample_id,
		      const uint32_t *words, size_t count, const char *text);

/* In "c", called by "b" and "a": as a chain for an odd TIME, else by frame pointers on a stack. */
void trace_add_sample(struct bytes *out, uint64_t time);

/* Runs only the decoder, and on the chunk itself, so that a sanitizer sees any read past its end.
 */
void trace_decode_in_place(const struct snapshot *snapshot);

/* Also lists, pages, sums up and lays out the snapshot, and frees it. Returns the events' count. */
uint64_t trace_decode_all(struct snapshot *snapshot);

/* Returns whether the causes of each stall add up to its duration exactly. */
bool causes_add_up(const struct explanation *explanation);

#endif
