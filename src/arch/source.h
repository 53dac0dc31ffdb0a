/*
 * Everything that differs between kinds of trace hardware. A new kind needs one file in this folder
 * and a row in source.c; see docs/adding-a-source.md. Any hook but describe may be NULL.
 */
#ifndef ARCH_SOURCE_H
#define ARCH_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/event.h"
#include "base/bytes.h"
#include "base/snapshot.h"

/* What aux_head and the AUX records mean while the buffer is overwritten. */
enum head_kind {
	HEAD_OFFSET,   /* an offset, updated at each stop; a lap leaves no record */
	HEAD_WRAPPING, /* an offset that can equal the size; AUX records have real sizes */
	HEAD_COUNTER,  /* a count of bytes; AUX records have real sizes */
	HEAD_UNKNOWN,  /* the hardware never overwrites; auxtop frees the oldest part instead */
};

/* How an event is about to be used. */
struct event_usage {
	enum mode mode;
	bool per_cpu;
};

/* The inputs to AUXTRACE_INFO that only the running recording knows. */
struct auxtrace_context {
	struct event_usage usage;
	struct time_conversion conversion;
	bool cpu_wide;
	bool switches;
	bool raw;                /* the driver flagged its trace as unformatted */
	const struct cpus *cpus; /* the CPUs that may have written trace */
	const uint64_t *hw_ids; /* by CPU, from the kernel's HW_ID records; 0 where there is none */
};

/* Where trace goes before it reaches the AUX area. */
struct sink {
	char name[64];      /* trace is copied to the AUX area only when the event stops */
	bool copies;        /* the trace is copied out at each stop, and never in between */
	bool shared;        /* all CPUs write to it */
	bool no_overwrite;  /* its driver fails on a buffer that is mapped for overwriting */
	unsigned min_pages; /* a buffer's minimum, if larger than the source's */
};

enum {
	MAX_PERF_SKIPS = 64
};

struct source {
	const char *name;
	const char *title;
	enum trace_format format;
	enum head_kind head;
	bool by_default;          /* may be chosen when the user names no event */
	bool can_sample;          /* can attach its newest trace to another event's samples */
	bool per_thread;          /* has no timestamps, so it needs one buffer per thread */
	bool restarts;            /* a decoder must resynchronize after each AUX record */
	bool takes_period;        /* -c sets its period, if it is the only event */
	bool takes_frequency;     /* -F is passed to it too, and overrides -c */
	bool has_trace_ids;       /* a decoder needs the trace IDs from its HW_ID records */
	unsigned min_pages;       /* of a buffer */
	uint64_t max_overwritten; /* the largest buffer in snapshot mode; 0 for no limit */
	unsigned record_size;     /* trace is cut at multiples of this */
	unsigned max_padding;     /* bytes that the driver may skip before each half buffer */

	/*
	 * Applies the defaults, and fails if the PMU does not support a term. The period may be
	 * unset.
	 */
	bool (*configure)(struct event *event, const struct event_usage *usage, struct error *err);
	/* Appends the AUXTRACE_INFO words. Fails if sysfs lacks something that a decoder needs. */
	bool (*describe)(const struct event *event, const struct auxtrace_context *context,
			 struct bytes *words, struct error *err);
	void (*find_sink)(const struct event *event, struct sink *sink);
	/*
	 * Explains an error from perf_event_open, or from mmap if MAPPING is set, that is specific
	 * to this driver. Returns false for any other error.
	 */
	bool (*explain)(const struct event *event, int errnum, bool mapping, struct error *err);
	/*
	 * Explains why the PMU is missing although the CPU may have the hardware, or returns false.
	 */
	bool (*hidden)(struct error *why);

	/* Returns the usual number of bytes between sync points. */
	uint64_t (*sync_period)(const struct event *event);
	/* Whether each sync point carries a timestamp. */
	bool (*timed)(const struct event *event);
	/* Finds the last sync point that starts at or before LIMIT. */
	bool (*last_sync)(const uint8_t *trace, size_t size, size_t limit, size_t *at);
	/* Finds the first sync point that is completely written and has a timestamp. */
	bool (*first_timestamp)(const uint8_t *trace, size_t size, size_t *at, uint64_t *ticks);
	/* Finds an early record boundary in trace that may begin in the middle of a record. */
	bool (*find_record)(const uint8_t *trace, size_t size, size_t *at);
	/* Returns the size of the complete records in TRACE, which starts at a record boundary. */
	size_t (*whole_records)(const uint8_t *trace, size_t size);
	/* Whether the first record of a run shows that earlier trace was overwritten. */
	bool (*marks_overflow)(const uint8_t *record);

	/* The remaining fields tell the store how to keep this trace, and how perf reads it. */

	/* Decoding reads the traced instructions, so a ring keeps a copy of the kernel's code. */
	bool needs_code;
	/* perf decodes only the bytes that a PERF_RECORD_AUX describes, one record at a time. */
	bool perf_needs_aux;
	/* perf ignores this many bytes at the end of an AUXTRACE record. At most MAX_PERF_SKIPS. */
	unsigned perf_skips;
	/*
	 * The index of the snapshot mode flag among the AUXTRACE_INFO words, or 0 if it has none.
	 */
	unsigned snapshot_word;
	/* The value of that flag in an exported file, unless export_info is set. */
	bool export_as_snapshot;
	/* Returns the PMU type from the AUXTRACE_INFO words. The default is the first word. */
	uint64_t (*pmu_type)(const struct snapshot *snapshot);
	/*
	 * Appends the AUXTRACE_INFO words to OUT, in a form that perf 6.1 and later can read. Fails
	 * if the snapshot's state cannot be read. By default, the words are copied.
	 */
	bool (*export_info)(const struct snapshot *snapshot, struct bytes *out, struct error *err);
	/*
	 * Returns the config to export for an event, where perf expects other bits than the kernel.
	 */
	uint64_t (*export_config)(const struct snapshot *snapshot,
				  const struct perf_event_attr *attr);
	/* Adds to NEWER's AUXTRACE_INFO words whatever is still needed to decode OLDER's trace. */
	void (*merge_info)(struct snapshot *newer, const struct snapshot *older);
};

extern const struct source intel_pt_source;
extern const struct source intel_bts_source;
extern const struct source arm_spe_source;
extern const struct source cs_etm_source;

/* Any other PMU with an AUX area. */
extern const struct source raw_source;

/* The known sources in order of preference, terminated by NULL. */
extern const struct source *const sources[];

/* Whether PMU is NAME, or NAME with a number: "arm_spe_0" is an "arm_spe". */
bool pmu_is_kind(const char *pmu, const char *name);

/* Returns NULL if the PMU is not one of the known sources. */
const struct source *source_of_pmu(const char *pmu);

/* Returns the source of the snapshot's trace format, or raw_source if the format is unknown. */
const struct source *source_of_snapshot(const struct snapshot *snapshot);

/* Returns the AUXTRACE_INFO word at index AT, or UNKNOWN if there are too few words. */
static inline uint64_t info_word(const struct snapshot *snapshot, size_t at)
{
	return at < snapshot->trace_info_count ? snapshot->trace_info[at] : UNKNOWN;
}

/* Returns the offset at which the hardware wraps around in an overwritten buffer of SIZE bytes. */
uint64_t source_wrap(const struct source *source, uint64_t size);

#endif
