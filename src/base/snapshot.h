/*
 * A snapshot is what capture passes to the store, and what the store passes to the decoders. It has
 * everything that a perf.data has, and also says where its bytes belong in their recording. Once
 * built, it is immutable. It owns everything that it points to.
 *
 * Times are in perf's clock, as in the records, unless their name says "wall". An unknown number is
 * UNKNOWN, and an unknown string is NULL.
 */
#ifndef BASE_SNAPSHOT_H
#define BASE_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/build_id.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/extent.h"
#include "base/numbers.h"
#include "base/record.h"
#include "base/timed_calls.h"

enum mode {
	MODE_SNAPSHOT, /* the newest trace overwrites the oldest */
	MODE_SAMPLE,   /* each sample of another event carries the newest trace */
	MODE_FULL,     /* nothing is overwritten */
};

/* Ordered from best to worst, so that the certainty of a sum is the maximum over its terms. */
enum certainty {
	CERTAINTY_EXACT,
	CERTAINTY_AT_LEAST,
	CERTAINTY_UNKNOWN,
};

/* A count that may be only a lower bound, or unknown. VALUE is 0 if it is unknown. */
struct tally {
	uint64_t value;
	enum certainty certainty;
};

/* How often the kernel or the driver reported each kind of loss. */
struct loss_flags {
	uint64_t truncated;
	uint64_t partial;
	uint64_t collision;
	uint64_t lost_records;
};

/* The statistics of one buffer since the previous snapshot. */
struct buffer_summary {
	uint32_t index;      /* perf's idx: the same in every generation */
	uint32_t generation; /* reopening the events starts a new one */
	int32_t cpu;         /* -1 for a thread's buffer or a shared sink */
	int32_t tid;         /* -1 unless it is a thread's buffer */
	char *cpus;          /* the CPUs that write to it, as "0-3" */
	uint64_t size;
	uint64_t bytes;          /* the size of its trace and sample chunks */
	uint64_t repeated_bytes; /* the part of BYTES that is also in an earlier snapshot */
	struct tally lost;
	struct tally laps; /* since the generation began */
	bool wrapped;
	uint64_t holds_ns; /* from the oldest to the newest trace in the buffer */
	uint64_t from_ns;  /* the saved trace began no earlier than this */
	uint64_t to_ns;    /* and ended no later than this */
	uint64_t pause_ns;
	struct loss_flags flags;
	/*
	 * The time that the snapshot was meant to cover: from the previous snapshot or, with WHOLE,
	 * from the start of the generation. Both are 0 if they were not recorded.
	 */
	uint64_t since_ns, until_ns;
	bool limited; /* the snapshot size limited how much was to be saved */
};

/* The data that a list of snapshots shows. */
struct summary {
	uint64_t id; /* assigned by the ring; 0 until then */
	uint64_t wall_ns;
	uint64_t time_ns; /* the time of the trigger, like WALL_NS */
	char *trigger;    /* "key", "signal", "command", "resize", ... */
	char *detail;     /* the trigger's value, as readable text */
	char *source;    /* "intel_pt", ..., a PMU's name, or the event's name for sampled stacks */
	char *event;     /* as the user typed it */
	char *target;    /* readable text: "pid 4121 gateway" */
	char *recording; /* a random ID that all snapshots of one run share */
	char *boot;
	char *undecodable; /* why the trace is only raw bytes, or NULL if it can be decoded */
	enum mode mode;
	bool sampled; /* sampled stacks, not hardware trace */
	bool whole;   /* the whole buffer was requested, including trace already saved */
	uint64_t pause_ns;
	/* How long tracing was paused or being reopened since the previous snapshot. */
	uint64_t gap_ns;
	uint64_t call_ns;
	int32_t trigger_tid; /* or -1 */
	struct buffer_summary *buffers;
	size_t buffer_count;
};

enum chunk_kind {
	CHUNK_TRACE,    /* AUX bytes: the payload of an AUXTRACE record */
	CHUNK_SAMPLES,  /* whole records, oldest first: sampled stacks or AUX samples */
	CHUNK_SIDEBAND, /* whole records that explain the trace: switches, AUX, other events */
};

/*
 * A contiguous range of bytes from one stream. Within a recording, a stream is identified by its
 * kind, generation and idx. Equal stream offsets hold the same bytes, so snapshots are merged by
 * range. The chunks of one stream are in order.
 */
struct chunk {
	enum chunk_kind kind;
	uint32_t buffer; /* an index into summary.buffers */
	uint32_t generation;
	/* The buffer's index; for sideband, the index of the CPU's or thread's event mmap. */
	uint32_t idx;
	uint64_t stream_offset; /* the offset of the first byte in the stream */
	uint64_t repeated;      /* this many leading bytes are also in an earlier snapshot */
	/*
	 * The first byte may not continue the previous byte of the stream, even if their offsets
	 * are adjacent. A decoder must resynchronize here, and a merge keeps the boundary.
	 */
	bool restart;
	uint32_t aux_flags; /* the PERF_AUX_FLAG_* bits that the driver reported at its end */
	int32_t cpu;        /* of the event mmap that it came from, or -1 */
	int32_t tid;        /* likewise */
	uint64_t reference; /* the hardware's timestamp counter, near the end */
	uint64_t time_ns;   /* when it ended */
	struct extent bytes;
};

struct event_id {
	uint64_t id;
	uint32_t index; /* of the buffer */
	int32_t cpu;
	int32_t tid;
};

struct snapshot_event {
	char *name;
	union event_attr attr;
	struct event_id *ids;
	size_t id_count;
};

enum object_kind {
	OBJECT_FILE, /* an executable or a library */
	OBJECT_VDSO,
	OBJECT_JIT_MAP, /* /tmp/perf-PID.map */
	OBJECT_KERNEL,  /* "[kernel.kallsyms]" */
	OBJECT_MODULE,
};

/* Code that the records refer to. */
struct snapshot_object {
	enum object_kind kind;
	char *path; /* as in the MMAP records; for a JIT map, it has the pid that the records use */
	struct build_id build_id;
	/* In the format of makedev(); with INODE, it distinguishes files that had the same path. */
	uint64_t device;
	uint64_t inode;
	uint64_t uses;          /* higher for code that ran more; 0 if it did not run */
	struct extent contents; /* empty if not available; for the kernel, this is its kallsyms */
	/*
	 * The kernel's code as a core file, and /proc/modules. Capture leaves these two and the
	 * kernel's CONTENTS empty.
	 */
	struct extent text;
	struct extent modules;
	/* If set, the kernel's three extents can be filled from the running kernel, on demand. */
	const struct live_kernel *live;
	struct extent
		symbols; /* an ELF file with the symbols of its debug file, if a ring has them */
	/* These two are not stored. */
	bool is_local; /* CONTENTS are from perf's cache on this system, so --symfs comes first */
	int32_t pid;   /* during capture, a process that maps it; otherwise 0 */
};

/* Reads the running kernel. This is slow, so the store calls it only when a ring lacks a copy. */
struct live_kernel {
	/*
	 * Computes a digest of the boot ID and the loaded modules, and of RECORDING unless that is
	 * NULL. Returns false if BOOT is not the current boot.
	 */
	bool (*digest)(const char *boot, const char *recording, struct digest *digest);
	/*
	 * Fills KERNEL's contents and modules. Fails if the kernel hides its addresses from this
	 * user. The caller releases the extents in either case.
	 */
	bool (*read_symbols)(struct snapshot_object *kernel, struct error *err);
	/*
	 * After read_symbols, makes KERNEL's text a lazy extent. Fails if /proc/kcore is unusable.
	 */
	bool (*read_text)(struct snapshot_object *kernel, struct error *err);
};

/* The title that a process had given itself, as setproctitle() does. */
struct process_title {
	int32_t pid;
	uint64_t time_ns; /* of the snapshot, or of the process's exit if that was earlier */
	char *text;       /* untrusted */
};

struct pmu_name {
	uint32_t type;
	char *name;
};

struct machine {
	char *arch; /* as uname() reports it */
	char *hostname;
	char *release;
	char *cpuid; /* in perf's format */
	uint32_t cpus_available;
	uint32_t cpus_online;
	struct pmu_name *pmus;
	size_t pmu_count;
};

/* The types of perf's AUXTRACE_INFO record. */
enum trace_format {
	TRACE_UNKNOWN,
	TRACE_INTEL_PT,
	TRACE_INTEL_BTS,
	TRACE_CS_ETM,
	TRACE_ARM_SPE,
};

struct snapshot {
	struct summary summary;
	struct machine machine;
	struct time_conversion conversion;
	/* The records' clock minus CLOCK_MONOTONIC, modulo 2^64, or UNKNOWN. */
	uint64_t monotonic_offset_ns;
	struct snapshot_event *events; /* the source's event comes first */
	size_t event_count;
	uint32_t trace_format; /* an enum trace_format, or what an imported file had */
	uint64_t *trace_info;  /* AUXTRACE_INFO's words; NULL if there is no such record */
	size_t trace_info_count;
	/*
	 * The synthesized and sideband records that describe tasks and their code: COMM, MMAP,
	 * MMAP2, FORK, EXIT, ITRACE_START, TEXT_POKE and so on. They are sorted by time, with those
	 * of time 0 first. Most of them are repeated in every snapshot of a recording.
	 */
	struct extent state;
	struct extent tracing_data; /* perf's TRACING_DATA section, if an event is a tracepoint */
	struct chunk *chunks;
	size_t chunk_count;
	struct snapshot_object *objects;
	size_t object_count;
	struct process_title *titles;
	size_t title_count;
	/*
	 * These belong to the trigger in SUMMARY, so a merged snapshot has those of its newest
	 * part.
	 */
	struct call_details call;
	struct normal_call
		*normal_calls; /* in the order of their ends; some may predate the trace */
	size_t normal_call_count;
	size_t merged_count; /* how many snapshots load_paths() merged into this one */
	/* Only in a merged snapshot: what each of its parts covered. It is not stored in files. */
	struct saved_period *periods;
	size_t period_count;
};

/* Returns an empty snapshot, in which every number that can be unknown is marked as unknown. */
struct snapshot *snapshot_new(void);
void snapshot_free(struct snapshot *snapshot);

void summary_init(struct summary *summary);
void summary_free(struct summary *summary);

/* Returns the total bytes of all buffers. */
uint64_t summary_trace_bytes(const struct summary *summary);

/* Returns the total loss of all buffers. */
struct tally summary_lost(const struct summary *summary);

/*
 * Returns whether a slow: trigger on the function NAME took the snapshot. NAME may be NULL, and may
 * have a compiler's suffix such as ".constprop.0".
 */
bool summary_timed_function(const struct summary *summary, const char *name);

/* Returns whether a trigger timed an interval of one thread, which ends at TIME_NS. */
static inline bool summary_has_stall(const struct summary *summary)
{
	return summary->call_ns && summary->call_ns != UNKNOWN && summary->time_ns &&
	       summary->time_ns != UNKNOWN && summary->trigger_tid > 0;
}

/* A lower bound of 0 would look like no loss, so it is reported as unknown. */
struct tally tally_of(uint64_t value, enum certainty certainty);
struct tally tally_add(struct tally a, struct tally b);

/* The names used in JSON and on the command line. mode_parse() returns false for any other name. */
const char *mode_name(enum mode mode);
bool mode_parse(const char *name, enum mode *mode);
const char *certainty_name(enum certainty certainty);

#endif
