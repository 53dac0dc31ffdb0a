/*
 * A snapshot: what capture hands to the store, and what the store hands to the decoders. It has
 * everything that a perf.data has, and says where its bytes belong in their recording. Once built
 * it does not change, and owns all that it points to.
 *
 * Times are in perf's clock, as in the records, unless their name says "wall". A number that
 * nobody can tell is UNKNOWN; a string, NULL.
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

enum mode {
	MODE_SNAPSHOT, /* the newest trace overwrites the oldest */
	MODE_SAMPLE,   /* each sample of another event carries the newest trace */
	MODE_FULL,     /* nothing is overwritten */
};

/* From the best to the worst, so that the certainty of a sum is the greatest of its parts'. */
enum certainty {
	CERTAINTY_EXACT,
	CERTAINTY_AT_LEAST,
	CERTAINTY_UNKNOWN,
};

/* A count that the hardware may only hint at. VALUE is 0 when the certainty is unknown. */
struct tally {
	uint64_t value;
	enum certainty certainty;
};

/* How often the kernel or the driver reported trouble. */
struct loss_flags {
	uint64_t truncated;
	uint64_t partial;
	uint64_t collision;
	uint64_t lost_records;
};

/* One buffer's account, since the snapshot before. */
struct buffer_summary {
	uint32_t index;      /* perf's idx: the same in every generation */
	uint32_t generation; /* reopening the events starts a new one */
	int32_t cpu;         /* -1 for a thread's buffer or a shared sink */
	int32_t tid;         /* -1 but for a thread's buffer */
	char *cpus;          /* the CPUs that write to it, as "0-3" */
	uint64_t size;
	uint64_t bytes;          /* of its trace and sample chunks */
	uint64_t repeated_bytes; /* the part of BYTES that an earlier snapshot holds too */
	struct tally lost;
	struct tally laps; /* since the generation began */
	bool wrapped;
	uint64_t holds_ns; /* from the oldest to the newest trace in the buffer */
	uint64_t from_ns;  /* the saved trace began no earlier than this */
	uint64_t to_ns;    /* and ended no later than this */
	uint64_t pause_ns;
	struct loss_flags flags;
};

/* What a list of snapshots shows. */
struct summary {
	uint64_t id; /* given by the ring; 0 until then */
	uint64_t wall_ns;
	uint64_t time_ns; /* the same moment, that of the trigger */
	char *trigger;    /* "key", "signal", "command", "resize", ... */
	char *detail;     /* the trigger's value, for people */
	char *source;     /* "intel_pt", ..., a PMU's name, or for sampled stacks the event's */
	char *event;      /* as typed */
	char *target;     /* for people: "pid 4121 gateway" */
	char *recording;  /* random, the same for all snapshots of one run */
	char *boot;
	char *undecodable; /* why the trace is only raw bytes, or NULL if it can be decoded */
	enum mode mode;
	bool sampled; /* sampled stacks, not hardware trace */
	bool whole;   /* the whole buffer was asked for, repeats included */
	uint64_t pause_ns;
	uint64_t gap_ns; /* tracing was off this long, paused or reopening, since the one before */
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
 * A run of bytes from one stream. Within a recording, a stream is named by its kind, generation
 * and lane; equal positions in it are the same bytes, so merging goes by ranges. Chunks of one
 * stream are in order.
 */
struct chunk {
	enum chunk_kind kind;
	uint32_t buffer; /* its place in summary.buffers */
	uint32_t generation;
	uint32_t idx; /* the buffer's index; for sideband, that of the CPU's or thread's tap */
	uint64_t stream_offset; /* of the first byte, in the stream */
	uint64_t repeated;      /* so many leading bytes are in an earlier snapshot too */
	/*
	 * The first byte may not follow on from the one before it in the stream, even if the
	 * positions adjoin: a decoder starts afresh, and a merge keeps the boundary.
	 */
	bool restart;
	uint32_t aux_flags; /* PERF_AUX_FLAG_*, as the driver gave them for its end */
	int32_t cpu;        /* of the tap that it came from, or -1 */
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
	char *path; /* as in the MMAP records; a JIT map's has the pid that the records have */
	struct build_id build_id;
	uint64_t device; /* as makedev gives it; with INODE, tells two files of one path apart */
	uint64_t inode;
	uint64_t uses;          /* grows with how much it ran; 0 if it did not */
	struct extent contents; /* empty if they are not to be had; the kernel's are its kallsyms */
	/* The kernel's code as a core file, and /proc/modules. Capture sets none of the three. */
	struct extent text;
	struct extent modules;
	/* If set, the kernel's three extents can be filled from the running kernel, on demand. */
	const struct live_kernel *live;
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
	/* After read_symbols, makes KERNEL's text a lazy extent. Fails if /proc/kcore is unusable.
	 */
	bool (*read_text)(struct snapshot_object *kernel, struct error *err);
};

struct pmu_name {
	uint32_t type;
	char *name;
};

struct machine {
	char *arch; /* as uname gives it */
	char *hostname;
	char *release;
	char *cpuid; /* in perf's spelling */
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
	struct snapshot_event *events; /* the source's first */
	size_t event_count;
	uint32_t trace_format; /* an enum trace_format, or what an imported file had */
	uint64_t *trace_info;  /* AUXTRACE_INFO's words; NULL if there is no such record */
	size_t trace_info_count;
	/*
	 * Whole records that set the scene, by time, with those of time 0 first: COMM, MMAP, MMAP2,
	 * FORK, EXIT, ITRACE_START, TEXT_POKE and the like. Snapshots of one recording repeat most
	 * of them.
	 */
	struct extent state;
	struct extent tracing_data; /* perf's TRACING_DATA section, if an event is a tracepoint */
	struct chunk *chunks;
	size_t chunk_count;
	struct snapshot_object *objects;
	size_t object_count;
};

/* An empty snapshot, with every number that can be unknown set so. */
struct snapshot *snapshot_new(void);
void snapshot_free(struct snapshot *snapshot);

void summary_init(struct summary *summary);
void summary_free(struct summary *summary);

/* The sum of the buffers' bytes. */
uint64_t summary_trace_bytes(const struct summary *summary);

/* The sum of the buffers' losses. */
struct tally summary_lost(const struct summary *summary);

/* "At least nothing" would read as no loss, so it becomes unknown. */
struct tally tally_of(uint64_t value, enum certainty certainty);
struct tally tally_add(struct tally a, struct tally b);

/* The words that JSON and the command line use. The parser returns false for any other. */
const char *mode_name(enum mode mode);
bool mode_parse(const char *name, enum mode *mode);
const char *certainty_name(enum certainty certainty);

#endif
