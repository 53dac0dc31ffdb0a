/*
 * What differs between kinds of trace hardware. A new kind is one file here and a row in
 * source.c. A hook that is NULL has nothing to do for that source.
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
	HEAD_OFFSET,   /* an offset, published at each stop; laps leave no record */
	HEAD_WRAPPING, /* an offset up to the size itself; AUX records have true sizes */
	HEAD_COUNTER,  /* a count of bytes; AUX records have true sizes */
	HEAD_UNKNOWN,  /* so the buffer is never overwritten: auxtop frees its oldest part */
};

/* How an event is about to be used. */
struct event_usage {
	enum mode mode;
	bool per_cpu;
};

/* What a decoder must be told that only the running recording knows. */
struct auxtrace_context {
	struct event_usage usage;
	struct time_conversion conversion;
	bool cpu_wide;
	bool switches;
	bool raw;                /* the driver flagged its trace as unformatted */
	const struct cpus *cpus; /* those that may have written */
	const uint64_t *hw_ids; /* by CPU, from the kernel's HW_ID records; 0 where there is none */
};

/* Where trace goes before it reaches the AUX area. */
struct sink {
	char name[64];      /* empty if it is not known */
	bool copies;        /* the trace is copied out at each stop, and never in between */
	bool shared;        /* all CPUs write to it */
	bool no_overwrite;  /* its driver fails on a buffer that is mapped for overwriting */
	unsigned min_pages; /* of a buffer, if it needs more than the source does */
};

enum {
	MAX_PERF_SKIPS = 64
};

struct source {
	const char *name;
	const char *title;
	enum trace_format format;
	enum head_kind head;
	bool by_default;          /* taken when no event is named */
	bool can_sample;          /* can attach its newest trace to another event's samples */
	bool per_thread;          /* has no time, so only a thread's own buffer says whose it is */
	bool restarts;            /* a decoder must start afresh after each AUX record */
	bool takes_period;        /* -c sets its period, if it is the only event */
	bool takes_frequency;     /* -F is passed to it too, and overrides -c */
	bool has_trace_ids;       /* a decoder needs the trace IDs from its HW_ID records */
	unsigned min_pages;       /* of a buffer */
	uint64_t max_overwritten; /* the largest buffer in snapshot mode; 0 if any will do */
	unsigned record_size;     /* trace is cut at multiples of this */
	unsigned max_padding;     /* the driver may skip this much before each half */

	/* Applies the defaults, and holds the terms against the caps. The period may be unset. */
	bool (*configure)(struct event *event, const struct event_usage *usage, struct error *err);
	/* Adds AUXTRACE_INFO's words. Fails if the machine does not say what a decoder needs. */
	bool (*describe)(const struct event *event, const struct auxtrace_context *facts,
			 struct bytes *words, struct error *err);
	void (*find_sink)(const struct event *event, struct sink *sink);
	/* Gives cause and remedy for a refusal that only this driver has. False for any other. */
	bool (*explain)(const struct event *event, int errnum, bool mapping, struct error *err);
	/* Why this CPU has the hardware but the kernel offers no PMU, if that is so. */
	bool (*hidden)(struct error *why);

	/* The usual distance between sync points. */
	uint64_t (*sync_period)(const struct event *event);
	/* Whether each sync point carries a timestamp. */
	bool (*timed)(const struct event *event);
	/* The last sync point that starts at or before LIMIT. */
	bool (*last_sync)(const uint8_t *trace, size_t size, size_t limit, size_t *at);
	/* The first sync point that is completely written and has a timestamp. */
	bool (*first_timestamp)(const uint8_t *trace, size_t size, size_t *at, uint64_t *ticks);
	/* An early place that is certain to start a record, in trace that may begin inside one. */
	bool (*find_record)(const uint8_t *trace, size_t size, size_t *at);
	/* How much of TRACE, which starts with a record, is whole records. */
	size_t (*whole_records)(const uint8_t *trace, size_t size);
	/* Whether the first record of a run says that trace before it was overwritten. */
	bool (*marks_overflow)(const uint8_t *record);

	/* The remaining fields tell the store how to keep this trace, and how perf reads it. */

	/* Decoding reads the traced instructions, so a ring keeps a copy of the kernel's code. */
	bool needs_code;
	/* perf decodes only the bytes that a PERF_RECORD_AUX describes, one record at a time. */
	bool perf_needs_aux;
	/* perf ignores this many bytes at the end of an AUXTRACE record. At most MAX_PERF_SKIPS. */
	unsigned perf_skips;
	/* The index of the snapshot mode flag among the AUXTRACE_INFO words, or 0 if it has none.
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
	/* Returns the config to export for an event, where perf expects other bits than the kernel.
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

/* The known sources, best first, ended by NULL. */
extern const struct source *const sources[];

/* Whether PMU is NAME, or NAME with a number: "arm_spe_0" is an "arm_spe". */
bool pmu_is_kind(const char *pmu, const char *name);

/* NULL if the PMU is none of the known sources. */
const struct source *source_of_pmu(const char *pmu);

/* Returns the source of the snapshot's trace format, or raw_source if the format is unknown. */
const struct source *source_of_snapshot(const struct snapshot *snapshot);

/* Returns the AUXTRACE_INFO word at index AT, or UNKNOWN if there are too few words. */
static inline uint64_t trace_info_word(const struct snapshot *snapshot, size_t at)
{
	return at < snapshot->trace_info_count ? snapshot->trace_info[at] : UNKNOWN;
}

/* Where the writer turns round in an overwritten buffer of SIZE bytes. */
uint64_t source_wrap(const struct source *source, uint64_t size);

#endif
