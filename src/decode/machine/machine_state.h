/*
 * The state of the traced machine at any time in a snapshot: its threads, their mappings, and the
 * task on each CPU. It does not change after it has been read, so any thread may query it. A time
 * of UNKNOWN means the end of the snapshot.
 */
#ifndef DECODE_MACHINE_MACHINE_STATE_H
#define DECODE_MACHINE_MACHINE_STATE_H

#include "base/records.h"
#include "decode/machine/coverage.h"
#include "decode/machine/patches.h"
#include "decode/machine/schedule.h"
#include "decode/machine/stops.h"
#include "symbols/image.h"

struct region {
	uint64_t start, end;
	uint64_t offset; /* in the file; with a jitdump, the image address of START */
	uint64_t since_ns;
	struct image *image;
	const struct function *function; /* if a KSYMBOL record names all of it, else NULL */
};

/* A process from one exec to the next. */
struct address_space {
	int32_t pid;
	uint64_t since_ns;
	struct address_space *earlier; /* of the same pid */
	struct address_space *parent;  /* the address space that it was forked from, at SINCE_NS */
	struct region *regions;        /* oldest first */
	size_t region_count;
	/* Each of these may be NULL. */
	const struct jit_runtime *runtime;
	const struct image *dump_file; /* the jitdump that it has mapped */
	const struct jit_regions *jit; /* the code in that dump */
};

struct thread_record {
	int32_t pid, tid;
	uint64_t since_ns;
	uint64_t exit_ns;                  /* 0 if no record says that it has exited */
	char *name;                        /* its last name, or NULL */
	uint64_t exec_ns;                  /* of its last exec, or 0 */
	const struct process_title *title; /* the last one of its process, or NULL */
	char *label; /* the name together with the title; NULL if there is no title */
	struct thread_record *earlier;
};

struct machine_state {
	struct images images;
	struct event_finder events;
	struct address_space kernel;
	struct patches patches;
	struct map spaces, threads;
	struct map dumps;     /* struct jit_regions, by the address of the dump file's image */
	struct map trace_ids; /* by CPU: the value of its HW_ID record */
	struct schedule schedule;
	struct stops stops;
	struct coverage coverage;
	bool cpu_wide; /* the switches of all tasks were recorded, traced or not */
	uint64_t lost_records;
};

/*
 * Reads the synthesized records and the sideband, and with SAMPLES also the sample chunks. Fails if
 * one cannot be read. Call machine_state_free() even then.
 */
bool machine_state_read(struct machine_state *machine, const struct snapshot *snapshot,
			const char *symfs, bool samples, struct error *err);
void machine_state_free(struct machine_state *machine);

/* Parses a context-switch record. Returns false for a record of another type. */
bool machine_read_switch(const struct machine_state *machine, const struct record *record,
			 struct context_switch *change);

/*
 * Each lookup returns NULL if no record covers it, and narrows *VALIDITY to the range in which the
 * result is valid.
 */
const struct thread_record *machine_thread(const struct machine_state *machine, int32_t tid,
					   uint64_t time, struct validity *validity);
const struct address_space *machine_address_space(const struct machine_state *machine, int32_t pid,
						  uint64_t time, struct validity *validity);
/* SPACE may be NULL, which finds only kernel regions. */
const struct region *machine_region(const struct machine_state *machine,
				    const struct address_space *space, uint64_t address,
				    uint64_t time, struct validity *validity);

/*
 * Calls VISIT for each region of SPACE. Where two overlap, the one that is in effect at TIME is
 * visited last.
 */
void machine_visit_regions(const struct address_space *space, uint64_t time,
			   struct validity *validity,
			   void (*visit)(void *context, const struct region *region),
			   void *context);

/* Converts ADDRESS to an address within the region's image. */
uint64_t region_address(const struct region *region, uint64_t address);

/* Returns the code at ADDRESS, with its length in *SIZE, or NULL if it is not available. */
const uint8_t *region_code(const struct region *region, uint64_t address, size_t *size);

/* Copies up to SIZE bytes of the kernel's code as it was at TIME. Returns how many are known. */
size_t machine_read_kernel_code(const struct machine_state *machine, uint64_t address,
				uint64_t time, uint8_t *out, size_t size);

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

#endif
