/* Decodes a snapshot into one sequence of events in time order, whatever its sources. */
#ifndef DECODE_EVENTS_EVENTS_H
#define DECODE_EVENTS_EVENTS_H

#include "decode/decoding.h"
#include "decode/events/wait.h"
#include "decode/pipeline/operation.h"

/* The name of the root frame of a sampled stack whose outermost frames are missing. */
#define TRUNCATED_NAME "[truncated]"

/* It is valid until the walk ends. The name is valid until the decoding is closed. */
struct traced_thread {
	uint32_t index;    /* numbered from 0 in each walk, for the caller's tables */
	int32_t pid, tid;  /* each may be -1 */
	const char *name;  /* untrusted text, or NULL */
	const char *title; /* of its process; likewise */
	const char *label; /* what to show: the name, with the title if there is one; likewise */
};

/* How a frame came to be on the stack. */
enum frame_entry {
	ENTRY_CALLED, /* by a call, a tail call or an interrupt */
	ENTRY_FOUND,  /* it was running already, or was jumped into */
	/* By a return: it is the caller of everything since the stack was restarted. */
	ENTRY_REVEALED,
};

struct call_frame {
	const struct function *function;
	/* The rest is for flow only. */
	uint64_t since_ns;
	uint64_t call_site;
	enum frame_entry entry;
	bool loose; /* it may return to any address, as a signal handler does */
};

enum traced_kind {
	TRACED_SAMPLE,     /* COUNT is its period, DURATION_NS the time that it represents */
	TRACED_OPERATION,  /* has OPERATION, and a stack of one frame */
	TRACED_RANGE,      /* COUNT units ran, from ADDRESS to the instruction at VALUE */
	TRACED_ENTER,      /* the last of the frames is new */
	TRACED_LEAVE,      /* the last of the frames ends, DURATION_NS after it was first seen */
	TRACED_VALUE,      /* PTWRITE put VALUE into the trace */
	TRACED_SWITCH_OUT, /* the thread leaves the CPU */
	TRACED_SWITCH_IN,  /* after DURATION_NS off the CPU */
	TRACED_GAP,        /* for REASON, of VALUE bytes; THREAD may be NULL */
	TRACED_OFF_CPU,    /* a wait of DURATION_NS is known up to here, where no switch ends it */
	TRACED_HOLE, /* has HOLE, which starts here and lasts DURATION_NS; THREAD may be NULL */
	TRACED_OTHER_SAMPLE, /* of PERF_EVENT, without a stack; COUNT is its period */
};

/* A field that is unknown, or does not apply to the kind, is UNKNOWN, -1 or NULL. */
struct traced_event {
	enum traced_kind kind;
	int32_t cpu;
	const struct traced_thread *thread;
	/*
	 * For a range, the time of its end. Within a thread, the times of flow events never
	 * decrease.
	 */
	uint64_t time_ns;
	uint64_t duration_ns;

	const struct function *function;
	uint64_t address;
	uint64_t image_address; /* the same address within the function's image */

	/*
	 * Outermost first. In flow, each ENTER has a matching LEAVE, even at gaps and at the edges
	 * of a filter.
	 */
	const struct call_frame *frames;
	size_t depth;

	uint64_t count;
	uint64_t value;
	const struct operation *operation;
	/*
	 * The track whose data caused the event, which identifies the stream and its decoder. It is
	 * NULL if the cause was a switch in the schedule, or the end of the walk.
	 */
	const struct track *track;
	const struct snapshot_event *perf_event; /* SAMPLE: the perf event that took it */
	const struct hole *hole;
	/* SWITCH_IN and OFF_CPU, with the option WAITS: the reason for the wait, or NULL. */
	const struct wait *wait;
	enum gap_reason reason;
	bool restarted; /* ENTER: nothing links this stack to the thread's earlier ones */
	/*
	 * LEAVE: the call did not return here; only its trace ends. SWITCH_IN and OFF_CPU: the wait
	 * may have been longer than DURATION_NS.
	 */
	bool cut;
	bool preempted; /* SWITCH_OUT: the thread was still runnable */
};

struct walk_options {
	struct trace_filter filter;
	bool inlined;              /* inlined functions get frames, in samples and operations */
	struct progress *progress; /* may be NULL */
	bool all_events; /* report the samples of every perf event, not only the decoding's */
	/* Report the samples of the other events that the user chose, as TRACED_OTHER_SAMPLE. */
	bool other_events;
	bool lines; /* source lines will be looked up, so the notes say which cannot be read */
	bool user_stacks_only; /* leave the kernel's frames out, and so read none of its symbols */
	/*
	 * With a time range, flow is decoded from shortly before it, so its stacks lack the callers
	 * that have not run since then. If this is set, flow is decoded from its start.
	 */
	bool whole_stacks;
	/*
	 * Ranges that follow each other in one frame may be reported as one, which is much faster.
	 * It has the ADDRESS of the first, and the time and VALUE of the last.
	 */
	bool joined_ranges;
	bool waits; /* find the reason, the stacks and the waker of each wait */
	const struct snapshot_event *event; /* report its samples, instead of the decoding's */
	bool only_symbol_notes; /* leave out the notes that are not about names and stacks */
};

/* How much the snapshot has of the call that fired its trigger. */
struct call_coverage {
	struct period period; /* empty if there is no such call, or it was not all decoded */
	uint64_t held_ns;     /* at least */
	/*
	 * An estimate of the size that would have held all of it; 0 if a larger one would not help.
	 */
	uint64_t buffer_size;
	uint64_t gaps; /* in its trace, which HELD_NS does not allow for */
};

/* The problems that the walk found. The gaps include those that it met outside the filter. */
struct walk_result {
	struct period decoded;   /* in which no track was skipped; it includes the filter's range */
	uint64_t stacks_from_ns; /* if earlier flow was skipped, when the stacks began; or 0 */
	struct period period;    /* the snapshot's time within the filter; empty if it is unknown */
	struct hole *holes;      /* within the filter, by start time */
	size_t hole_count;
	uint64_t uncovered_ns; /* the time in which any buffer has a hole */
	struct call_coverage call;
	uint64_t user_stacks;   /* samples that have user frames */
	uint64_t broken_stacks; /* those whose callers could not be found */
	uint64_t cut_stacks;    /* samples whose outermost frames are missing */
	struct {
		uint64_t count;
		uint64_t bytes; /* of those whose size is known */
	} gaps[GAP_REASONS];
	char **notes; /* one sentence each, for the user; may contain untrusted text */
	size_t note_count;
};

/*
 * EVENT and what it points to are valid only during the call. To stop the walk, fill ERR and return
 * false.
 */
typedef bool (*event_handler)(void *context, const struct traced_event *event, struct error *err);

/*
 * Calls HANDLE for each event. Fails if cancelled, if the trace cannot be read, or if HANDLE
 * fails. Call walk_result_free() even then.
 */
bool events_walk(struct decoding *decoding, const struct walk_options *options,
		 event_handler handle, void *context, struct walk_result *result,
		 struct error *err);

void walk_result_free(struct walk_result *result);

/* Returns the time that is in any of the holes whose reason has its bit set in REASONS. */
uint64_t holes_length(const struct hole *holes, size_t count, unsigned reasons);

struct coverage_text {
	char text[256];
};

/* Says in one short line what the walk does not cover. The text is empty if it covers all. */
struct coverage_text coverage_describe(const struct walk_result *result);

/* Says how much of the triggered call is held. The text is empty if there is no such call. */
struct coverage_text call_coverage_describe(const struct call_coverage *call);

/* "overwritten on CPU 1" */
struct coverage_text hole_describe(const struct hole *hole);

#endif
