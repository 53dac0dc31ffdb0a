/*
 * A tiny x86-64 program and its traces. They are identical on every host, so that tests can compare
 * whole screens.
 */
#ifndef BROWSER_SCRIPTED_H
#define BROWSER_SCRIPTED_H

#include "base/bytes.h"
#include "base/snapshot.h"

enum {
	LOAD_ADDRESS = 0x400000,
	SERVE = LOAD_ADDRESS + 0x100, /* calls on_order for ever */
	ON_ORDER = SERVE + 0x20,      /* calls parse_order, then find_price */
	PARSE_ORDER = SERVE + 0x40,
	FIND_PRICE = SERVE + 0x60, /* may call rebuild_index */
	REBUILD_INDEX = SERVE + 0x80,

	PID = 4121,
	PARSE_NS = 30000,
	PRICE_NS = 20000,
	ORDER_NS = PARSE_NS + PRICE_NS,
	STALL_NS = 2400000,
};

/* The execution of one thread, on its own CPU. */
struct run {
	int32_t cpu;
	uint64_t start_ns;
	uint64_t orders;
	uint64_t stalled;  /* the order that stalls, or UNKNOWN */
	uint64_t overflow; /* the order before which PT loses some trace, or UNKNOWN */
};

/* Builds the ELF file. PARSER is the name to give to parse_order. */
struct bytes program_file(const char *parser);

static inline uint64_t order_start(const struct run *run, uint64_t order)
{
	return run->start_ns + order * ORDER_NS + (order > run->stalled ? STALL_NS : 0);
}

static inline struct sample_id run_sample_id(const struct run *run, uint64_t time_ns)
{
	return (struct sample_id){
		.pid = PID, .tid = PID + run->cpu, .time = time_ns, .cpu = run->cpu
	};
}

void write_pt(struct bytes *out, const struct run *run);
void write_spe(struct bytes *out, const struct run *run);
void write_samples(struct bytes *out, const struct run *run);

enum {
	SAMPLE_NS = 35000
};

#endif
