/*
 * Explains the stalls of a snapshot. A stall is an interval of one thread, and a cause is a share
 * of its time. All text in the result is untrusted. Functions, stacks and the names of threads are
 * valid as long as the decoding.
 */
#ifndef DECODE_EXPLAIN_EXPLANATION_H
#define DECODE_EXPLAIN_EXPLANATION_H

#include "decode/events/events.h"
#include "decode/explain/missing.h"

/* A thread that a wait depended on, or that had the CPU. */
struct culprit {
	int32_t pid, tid;   /* PID is -1 if it is not known */
	const char *thread; /* its name, or NULL */
	unsigned step; /* 1 for a waker, 2 for the thread that the waker waited for, and so on */
	bool traced;   /* the snapshot has its stacks */
	enum cause_kind waited_in; /* how the previous step waited for it */
	uint64_t waited_ns;        /* and how long; UNKNOWN if it only got the CPU first */
	/* What it did for most of that time, and for how long. KIND may be CAUSE_UNKNOWN. */
	enum cause_kind kind;
	uint64_t ns;
	uint64_t function_ns;      /* its time of any kind in the own frame of STACK */
	uint64_t runnable_ns;      /* the part of that in which it waited for a CPU */
	const char *syscall;       /* or NULL */
	const struct stack *stack; /* in user space, or NULL */
	enum waker_kind woken_by;  /* if KIND is a wait */
	struct period longest;     /* the longest single wait for it */
};

/* A function that a cause's function called, and its part of the cause's time. */
struct cause_part {
	const struct function *function;
	uint64_t ns;
};

enum {
	MAX_CAUSE_PARTS = 3
};

struct cause {
	enum cause_kind kind;
	uint64_t ns;
	uint64_t count;      /* of waits, or of periods on the CPU */
	uint64_t stackless;  /* how many of those waits were recorded without their user stack */
	const char *syscall; /* or NULL */
	const struct stack *stack, *kernel_stack; /* each may be NULL */
	const struct function *function;          /* stack_own_frame() of STACK, or NULL */
	struct period longest;                    /* the longest single wait or period on the CPU */
	bool on_cpu;
	int32_t cpu; /* for CAUSE_RUNQUEUE, the CPU of the longest wait; otherwise -1 */
	enum waker_kind woken_by; /* what ended most of the waiting */
	uint64_t idle_ns; /* for CAUSE_RUNQUEUE, how long that CPU is known to have been idle */
	uint64_t maybe_throttled_ns; /* and how long the thread may have been throttled instead */
	enum missing_data missing;   /* why the kind or the stack is not known */
	struct culprit *culprits;    /* each is followed by those that it waited for */
	size_t culprit_count;
	struct cause_part parts[MAX_CAUSE_PARTS]; /* on the CPU; the longest first */
	size_t part_count;
};

/* A function that took longer in the stall than in a normal call. Only flow gives these. */
struct slower_callee {
	const struct function *function;
	uint64_t ns, calls;               /* in the stall, on the CPU, with its callees */
	uint64_t normal_ns, normal_calls; /* the mean of a normal call */
	bool only_here;                   /* no normal call ran it */
};

/* A load whose mean latency was higher in the stall. Only Arm SPE gives these. */
struct slower_load {
	const struct function *function;
	uint64_t image_address;
	uint64_t count;                   /* of its samples in the stall */
	uint64_t latency, normal_latency; /* in cycles */
	bool only_here; /* no normal call has a sample of it, so NORMAL_LATENCY is that of all their
			   loads */
};

/* The calls of the same function that did not fire the trigger. */
struct normal_calls {
	uint64_t count; /* 0 if the snapshot has none, and then nothing else is set */
	uint64_t median_ns, p99_ns;
	uint64_t examined; /* how many of them the snapshot's data covers */
	/* How many of those waited where the first cause did. UNKNOWN if that is not a wait. */
	uint64_t waited;
	struct slower_callee *callees;
	size_t callee_count;
	struct slower_load *loads;
	size_t load_count;
};

enum stall_origin {
	STALL_TRIGGER, /* it fired the snapshot's trigger */
	STALL_GIVEN,   /* the request named its thread and its times */
	STALL_CHOSEN,  /* it is one of the longest intervals in which a thread had work to do */
};

enum row_kind {
	ROW_CAUSE,      /* the only kind that has AMOUNT, SHARE and LABEL */
	ROW_DETAIL,     /* more about the cause above; it is shown under that row's TEXT */
	ROW_BLANK,      /* separates the groups of rows */
	ROW_COMPARISON, /* a sentence about the arguments or the normal calls */
	ROW_NOTE,       /* a sentence about what is missing, with the remedy */
};

/* One line of a stall's account. It may be wider than the screen. */
struct stall_row {
	enum row_kind kind;
	struct figure amount; /* "147 ms" */
	char share[8];        /* "99%", "<1%" */
	const char *label;    /* the name of the cause's kind, or "" */
	char *text;
	/* What the row is about. Each may be NULL. */
	const struct cause *cause;
	const struct culprit *culprit;
	const struct function *function;
};

struct stall {
	enum stall_origin origin;
	int32_t pid, tid;   /* PID is -1 if it is not known */
	const char *thread; /* its name, or NULL */
	struct period period;
	char *what;       /* "on_order", or NULL if no trigger names it */
	const char *noun; /* what its trigger times: "call", "turn", "span" or "wait" */
	const struct call_details *details; /* its arguments; NULL unless it fired the trigger */
	const struct stack *last_stack;     /* where stuck: found the thread, or NULL */
	struct cause *causes; /* at least one; the longest first; they add up to PERIOD */
	size_t cause_count;
	struct normal_calls normal;
	char **notes;
	size_t note_count;

	char *heading; /* "on_order took 148 ms   gateway, thread 4121" */
	char *summary; /* one sentence */
	struct stall_row *rows;
	size_t row_count;
};

struct explanation {
	struct stall *stalls; /* the longest first; there may be none, and then a note says why */
	size_t stall_count;
	char **notes; /* about the snapshot as a whole */
	size_t note_count;
};

/*
 * With both a thread and a bounded period, that is the stall. Otherwise the stall is the one that
 * fired the trigger, if it matches them. Failing that, stalls are chosen among what matches.
 */
struct explain_request {
	int32_t tid; /* or -1 */
	struct period period;
	struct progress *progress; /* may be NULL */
	bool brief; /* leave out the comparison with normal calls, which decodes more of the trace
		     */
};

#define EXPLAIN_REQUEST ((struct explain_request){ -1, ALL_TIME, NULL, false })

/* Returns NULL if cancelled, or if the snapshot cannot be read. It counts as a walk. */
struct explanation *explanation_build(struct decoding *decoding,
				      const struct explain_request *request, struct error *err);

/* Accepts NULL. */
void explanation_free(struct explanation *explanation);

/* Returns the filter that passes what thread TID did during the stall. */
static inline struct trace_filter stall_filter(const struct stall *stall, int32_t tid)
{
	return (struct trace_filter){ -1, -1, tid, stall->period.from_ns, stall->period.to_ns };
}

/* Returns the function of the first cause, or NULL if that cause could have struck anywhere. */
const struct function *stall_function(const struct stall *stall);

/* "lock in lookup_row": the stall's first cause, for a list of snapshots. */
struct wait_text stall_cause_text(const struct stall *stall);

#endif
