/* Reads and writes the kernel's perf records. The layouts are in linux/perf_event.h. */
#ifndef BASE_RECORD_H
#define BASE_RECORD_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/cursor.h"

#define RECORD_HEADER_SIZE sizeof(struct perf_event_header)

/* These constants are missing from the kernel headers of some distributions. */
enum {
	RECORD_HW_ID = 21,
	AUX_FLAG_RAW = 0x100,
	ATTR_CONFIG3_WORD = 16,
	ATTR_CONFIG4_WORD = 17,
};

/*
 * An event's attributes, with room for fields that the headers lack. ATTR.size says how many bytes
 * are in use.
 */
union event_attr {
	uint64_t words[32];
	struct perf_event_attr attr;
};

static inline bool event_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* The periods of a clock event are in nanoseconds. */
static inline bool event_is_clock(const struct perf_event_attr *attr)
{
	return event_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       event_is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

/*
 * Page faults, tracepoints and breakpoints come in bursts. The kernel cannot sample them at a
 * steady rate, so their samples say nothing about time.
 */
static inline bool event_comes_in_bursts(const struct perf_event_attr *attr)
{
	return (attr->type == PERF_TYPE_SOFTWARE && !event_is_clock(attr)) ||
	       attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
}

/* Whether its samples have what DWARF unwinding needs. A stack copy alone serves frame pointers. */
static inline bool event_is_unwound(const struct perf_event_attr *attr)
{
	return (attr->sample_type & PERF_SAMPLE_REGS_USER) &&
	       (attr->sample_type & PERF_SAMPLE_STACK_USER);
}

/* A dummy event counts nothing. It exists to produce the task and mmap records. */
static inline bool event_is_dummy(const struct perf_event_attr *attr)
{
	return event_is_software(attr, PERF_COUNT_SW_DUMMY);
}

/* A whole record, header included, at any alignment. */
struct record {
	uint32_t type;
	uint16_t misc;
	uint16_t size;
	const uint8_t *bytes;
};

/* Parses the header of the record at BYTES. Returns false if the record is incomplete. */
bool record_at(const uint8_t *bytes, size_t size, struct record *record);

/* Sets RECORD to each whole record in BYTES, a pointer to a struct bytes. */
#define FOR_EACH_RECORD(record, bytes)                                                             \
	for (size_t record##_offset = 0; record##_offset < (bytes)->size &&                        \
					 record_at((bytes)->data + record##_offset,                \
						   (bytes)->size - record##_offset, &(record));    \
	     record##_offset += (record).size)

/* Returns a cursor over the bytes after the header. */
struct cursor record_body(const struct record *record);

/* The sample ID of a record. A missing field is -1, except that TIME and ID are then 0. */
struct sample_id {
	int32_t pid;
	int32_t tid;
	uint64_t time;
	uint64_t id;
	int32_t cpu;
};

/* auxtop requests these fields for every event, so that all sample IDs have the same layout. */
#define SAMPLE_ID_FIELDS                                                                           \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/*
 * Reads the sample ID of a kernel record. SAMPLE_TYPE is that of the record's event. Pass 0 if the
 * record is not a sample and the event lacks sample_id_all. Returns false if the record is too
 * short.
 */
bool record_sample_id(const struct record *record, uint64_t sample_type,
		      struct sample_id *sample_id);

/* The fields of a sample. The pointers point into the record and may be unaligned. */
struct sample {
	struct sample_id sample_id;
	uint64_t ip;
	uint64_t address;
	uint64_t period;
	const uint8_t *callchain; /* 64-bit addresses and PERF_CONTEXT_* marks, innermost first */
	uint64_t callchain_count;
	const uint8_t *raw;
	uint64_t raw_size;
	uint64_t registers_abi;
	const uint8_t *registers; /* one word for each bit of sample_regs_user, or NULL */
	const uint8_t *stack;
	uint64_t stack_size;
	const uint8_t *aux;
	uint64_t aux_size;
};

/* The record_read_*() functions return false if the record is too short for its contents. */
bool record_read_sample(const struct record *record, const struct perf_event_attr *attr,
			struct sample *sample);

/*
 * Returns one of the sample's user registers, or 0 if it lacks that one. RECORDED is its event's
 * sample_regs_user, and WANTED the register's bit.
 */
uint64_t sample_register(const struct sample *sample, uint64_t recorded, uint64_t wanted);

/* An MMAP or MMAP2 record. MMAP2 has either a build ID, or DEVICE and INODE. */
struct mapping_record {
	int32_t pid;
	int32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device; /* in the format of makedev() */
	uint64_t inode;
	uint64_t inode_generation;
	const uint8_t *build_id;
	uint8_t build_id_size;
	uint32_t prot;
	uint32_t flags;
	const char *path;
};

bool record_read_mapping(const struct record *record, struct mapping_record *mapping);

/* Returns a key for the mapping's file, for use in a struct map. */
uint64_t mapping_file_key(const struct mapping_record *mapping);

struct comm_record {
	int32_t pid;
	int32_t tid;
	bool exec;
	const char *name;
};

bool record_read_comm(const struct record *record, struct comm_record *comm);

/* A FORK or EXIT record. */
struct task_record {
	int32_t pid;
	int32_t parent_pid;
	int32_t tid;
	int32_t parent_tid;
	uint64_t time;
};

bool record_read_task(const struct record *record, struct task_record *task);

struct aux_record {
	uint64_t offset;
	uint64_t size;
	uint64_t flags;
};

bool record_read_aux(const struct record *record, struct aux_record *aux);

/* Kernel code was modified, allocated (no old bytes) or freed (no new bytes). */
struct text_poke_record {
	uint64_t address;
	const uint8_t *old_bytes, *new_bytes;
	uint16_t old_size, new_size;
};

/* A symbol was registered or unregistered for code outside the kernel image and its modules. */
struct ksymbol_record {
	uint64_t address;
	uint32_t size;
	bool is_bpf;
	bool unregisters;
	const char *name;
};

/* These two also return false for a record of another type. */
bool record_read_text_poke(const struct record *record, struct text_poke_record *poke);
bool record_read_ksymbol(const struct record *record, struct ksymbol_record *symbol);

/*
 * auxtop's own record of a period in which it had tracing turned off. It is stored as an UNTHROTTLE
 * record, which perf and older versions of auxtop accept and ignore. Its event ID is 0, which the
 * kernel never assigns. The sample ID holds the time at which tracing resumed, and the CPU or
 * thread of the buffer.
 */
struct stop_record {
	uint64_t from_ns;
	uint64_t stream_offset; /* in the buffer's stream, or UNKNOWN */
};

/* Returns false for any other record, including the kernel's own UNTHROTTLE. */
bool record_read_stop(const struct record *record, struct stop_record *stop);
void record_add_stop(struct bytes *out, const struct stop_record *stop,
		     const struct sample_id *sample_id);

/* Returns the count in a LOST or LOST_SAMPLES record, or 0 for any other record. */
uint64_t record_lost_count(const struct record *record);

/*
 * To write a record, call record_begin(), append the body to OUT in multiples of 8 bytes, and call
 * record_end() with the offset that record_begin() returned. record_end() appends the fields of
 * SAMPLE_ID that SAMPLE_TYPE selects.
 */
size_t record_begin(struct bytes *out, uint32_t type, uint16_t misc);
void record_end(struct bytes *out, size_t start, uint64_t sample_type,
		const struct sample_id *sample_id);

#endif
