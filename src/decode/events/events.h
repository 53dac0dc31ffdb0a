/* What the trace means: one stream of events, in order of time, whatever the source. */
#ifndef DECODE_EVENTS_EVENTS_H
#define DECODE_EVENTS_EVENTS_H

#include "decode/decoding.h"
#include "decode/pipeline/operation.h"

/* Holds until the walk ends; the name, as long as the decoding. */
struct traced_thread {
	uint32_t index;   /* counted from 0 in each walk, for tables of the caller's */
	int32_t pid, tid; /* each may be -1 */
	const char *name; /* or NULL; text from outside */
};

/* How a frame came to be on the stack. */
enum frame_entry {
	ENTRY_CALLED,   /* by a call, a tail call or an interrupt */
	ENTRY_FOUND,    /* it was running already, or was jumped into */
	ENTRY_REVEALED, /* by a return: it is the caller of all since the stack began afresh */
};

struct call_frame {
	const struct function *function;
	/* The rest is for flow only. */
	uint64_t since_ns;
	uint64_t call_site;
	enum frame_entry entry;
	bool loose; /* it may return to anywhere, as a signal handler does */
};

enum traced_kind {
	TRACED_SAMPLE,     /* COUNT is its period, DURATION_NS the time it stands for */
	TRACED_OPERATION,  /* has OPERATION, and a stack of one frame */
	TRACED_RANGE,      /* COUNT of the unit, from ADDRESS to the instruction at VALUE */
	TRACED_ENTER,      /* the last of the frames is new */
	TRACED_LEAVE,      /* the last of the frames ends, DURATION_NS after it was first seen */
	TRACED_VALUE,      /* PTWRITE put VALUE into the trace */
	TRACED_SWITCH_OUT, /* only threads with other events get these two */
	TRACED_SWITCH_IN,  /* after DURATION_NS off the CPU */
	TRACED_GAP,        /* for REASON, of VALUE bytes; THREAD may be NULL */
};

/* What is not known, or has no meaning for the kind, is UNKNOWN, -1 or NULL. */
struct traced_event {
	enum traced_kind kind;
	int32_t cpu;
	const struct traced_thread *thread;
	/* A range's is that of its end. Within a thread, flow's never goes back. */
	uint64_t time_ns;
	uint64_t duration_ns;

	const struct function *function;
	uint64_t address;
	uint64_t image_address; /* the same, as the function's image counts */

	/* Outermost first. In flow, each ENTER has its LEAVE, at gaps and a filter's ends too. */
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
	enum gap_reason reason;
	bool afresh;    /* ENTER: nothing links this stack to the thread's earlier ones */
	bool cut;       /* LEAVE: the call did not end here; only what is known of it does */
	bool preempted; /* SWITCH_OUT: it could have run on */
};

struct walk_options {
	struct trace_filter filter;
	const char *event;         /* of sampled stacks with several; NULL is the first */
	bool inlined;              /* inlined functions get frames, in samples and operations */
	struct progress *progress; /* may be NULL */
	bool all_events; /* report the samples of every perf event, not only those of EVENT */
};

/* What stood in the way, whether or not the filter took it in. */
struct walk_result {
	struct {
		uint64_t count;
		uint64_t bytes; /* of those whose size is known */
	} gaps[GAP_REASONS];
	char **notes; /* for people, a sentence each; text from outside */
	size_t note_count;
};

/* EVENT and what it points to hold only for the call. Returns false, having filled ERR, to stop. */
typedef bool (*event_handler)(void *context, const struct traced_event *event, struct error *err);

/* Release RESULT even if this fails, which it does if cancelled or if the trace cannot be read. */
bool events_walk(struct decoding *decoding, const struct walk_options *options,
		 event_handler handle, void *context, struct walk_result *result,
		 struct error *err);

void walk_result_free(struct walk_result *result);

#endif
