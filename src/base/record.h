/* The kernel's perf records: reading those that auxtop needs, and writing them. */
#ifndef BASE_RECORD_H
#define BASE_RECORD_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/cursor.h"

#define RECORD_HEADER_SIZE sizeof(struct perf_event_header)

/* Newer than some distributions' headers. */
enum {
	RECORD_HW_ID = 21,
	AUX_FLAG_RAW = 0x100,
	ATTR_CONFIG3_WORD = 16,
	ATTR_CONFIG4_WORD = 17,
};

/* An event's attributes, with room for fields that the headers lack. ATTR.size counts. */
union event_attr {
	uint64_t words[32];
	struct perf_event_attr attr;
};

static inline bool event_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* Such an event counts nothing, and is there for its records of threads and mappings. */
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

/* The record at the start of BYTES. False if less than a whole one is there. */
bool record_at(const uint8_t *bytes, size_t size, struct record *record);

/* Sets RECORD to each whole record in BYTES, a pointer to a struct bytes. */
#define FOR_EACH_RECORD(record, bytes)                                                             \
	for (size_t record##_offset = 0; record##_offset < (bytes)->size &&                        \
					 record_at((bytes)->data + record##_offset,                \
						   (bytes)->size - record##_offset, &(record));    \
	     record##_offset += (record).size)

/* What follows the header. */
struct cursor record_body(const struct record *record);

/* Who, when and where. What a record does not say is -1, or 0 for TIME and ID. */
struct sample_id {
	int32_t pid;
	int32_t tid;
	uint64_t time;
	uint64_t id;
	int32_t cpu;
};

/* What auxtop asks of every event, so that any record's stamp reads the same way. */
#define SAMPLE_ID_FIELDS                                                                           \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/*
 * Reads the stamp of a kernel record. SAMPLE_TYPE is its event's; pass 0 for a record other than
 * a sample if the event lacks sample_id_all. False if the record is too short.
 */
bool record_sample_id(const struct record *record, uint64_t sample_type,
		      struct sample_id *sample_id);

/* A sample's fields. The pointers lead into the record, and may be unaligned. */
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

/* The readers return false if the record is too short for what it claims to hold. */
bool record_read_sample(const struct record *record, const struct perf_event_attr *attr,
			struct sample *sample);

/* MMAP and MMAP2. A build ID takes the place of DEVICE and INODE. */
struct mapping_record {
	int32_t pid;
	int32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device; /* as makedev gives it */
	uint64_t inode;
	uint64_t inode_generation;
	const uint8_t *build_id;
	uint8_t build_id_size;
	uint32_t prot;
	uint32_t flags;
	const char *path;
};

bool record_read_mapping(const struct record *record, struct mapping_record *mapping);

struct comm_record {
	int32_t pid;
	int32_t tid;
	bool exec;
	const char *name;
};

bool record_read_comm(const struct record *record, struct comm_record *comm);

/* FORK and EXIT. */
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

/* Kernel code was changed, made (no old bytes) or freed (no new bytes). */
struct text_poke_record {
	uint64_t address;
	const uint8_t *old_bytes, *new_bytes;
	uint16_t old_size, new_size;
};

/* Kernel code outside the kernel and its modules got a name, or was freed. */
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
 * auxtop's own record of a time when it had the trace off. It is an UNTHROTTLE record, which perf
 * and older versions of auxtop accept and ignore. Its event ID is 0, which the kernel never gives.
 * The stamp has the time at which the trace was on again, and the CPU or thread of the buffer.
 */
struct stop_record {
	uint64_t from_ns;
	uint64_t stream_offset; /* in the buffer's stream, or UNKNOWN */
};

/* False for any other record, including the kernel's own UNTHROTTLE. */
bool record_read_stop(const struct record *record, struct stop_record *stop);
void record_add_stop(struct bytes *out, const struct stop_record *stop,
		     const struct sample_id *sample_id);

/* How many records or samples a LOST or LOST_SAMPLES record stands for; 0 for any other. */
uint64_t record_lost_count(const struct record *record);

/*
 * To write a record: begin it, add its body to OUT in multiples of 8 bytes, and end it with what
 * record_begin returned. The end adds the fields of SAMPLE_ID that SAMPLE_TYPE names.
 */
size_t record_begin(struct bytes *out, uint32_t type, uint16_t misc);
void record_end(struct bytes *out, size_t start, uint64_t sample_type,
		const struct sample_id *sample_id);

#endif
