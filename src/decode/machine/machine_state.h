/*
 * Which threads there were, what their processes had mapped, and who ran on which CPU, at any
 * moment of a snapshot. It is read once and then does not change, so any thread may ask it.
 * A time of UNKNOWN stands for the end.
 */
#ifndef DECODE_MACHINE_MACHINE_STATE_H
#define DECODE_MACHINE_MACHINE_STATE_H

#include "base/records.h"
#include "decode/machine/patches.h"
#include "decode/machine/schedule.h"
#include "decode/machine/stops.h"
#include "symbols/image.h"

struct region {
	uint64_t start, end;
	uint64_t offset; /* in the file */
	uint64_t since_ns;
	struct image *image;
	const struct function *function; /* if a KSYMBOL record names all of it, else NULL */
};

/* A process from one exec to the next. */
struct address_space {
	int32_t pid;
	uint64_t since_ns;
	struct address_space *earlier; /* of the same pid */
	struct address_space *parent;  /* what it was forked from, at SINCE_NS */
	struct region *regions;        /* oldest first */
	size_t region_count;
};

struct thread_record {
	int32_t pid, tid;
	uint64_t since_ns;
	char *name; /* the last that it had, or NULL */
	struct thread_record *earlier;
};

struct machine_state {
	struct images images;
	struct event_finder events;
	struct address_space kernel;
	struct patches patches;
	struct map spaces, threads;
	struct map trace_ids; /* by CPU: the value of its HW_ID record */
	struct schedule schedule;
	struct stops stops;
	bool cpu_wide; /* it has the switches of all tasks, traced or not */
	uint64_t lost_records;
};

/* With SAMPLES it also searches the sample chunks. Release MACHINE even if this fails. */
bool machine_state_read(struct machine_state *machine, const struct snapshot *snapshot,
			const char *symfs, bool samples, struct error *err);
void machine_state_free(struct machine_state *machine);

/* False for a record of another kind. */
bool machine_read_switch(const struct machine_state *machine, const struct record *record,
			 struct context_switch *change);

/* Each gives NULL if the records do not say, and narrows *VALIDITY to where its answer holds. */
const struct thread_record *machine_thread(const struct machine_state *machine, int32_t tid,
					   uint64_t time, struct validity *validity);
const struct address_space *machine_address_space(const struct machine_state *machine, int32_t pid,
						  uint64_t time, struct validity *validity);
/* SPACE may be NULL: the kernel is in every one. */
const struct region *machine_region(const struct machine_state *machine,
				    const struct address_space *space, uint64_t address,
				    uint64_t time, struct validity *validity);

/* Gives VISIT what SPACE has mapped at TIME, so that the later one of two that overlap holds. */
void machine_visit_regions(const struct address_space *space, uint64_t time,
			   struct validity *validity,
			   void (*visit)(void *context, const struct region *region),
			   void *context);

/* ADDRESS, as the region's image counts. */
uint64_t region_address(const struct region *region, uint64_t address);

/* The code at ADDRESS, and in *SIZE how much follows. NULL if it is not to be had. */
const uint8_t *region_code(const struct region *region, uint64_t address, size_t *size);

/* Copies up to SIZE bytes of the kernel's code as it was at TIME. Returns how many are known. */
size_t machine_read_kernel_code(const struct machine_state *machine, uint64_t address,
				uint64_t time, uint8_t *out, size_t size);

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

#endif
