/* Turns a single-stepped run into the trace that hardware would have written. */
#ifndef DECODE_ENCODE_H
#define DECODE_ENCODE_H

#include "base/snapshot.h"

enum {
	CPUS = 2,
	THREADS = 2,
	FIRST_TID = 1000, /* also the pid */
	PMU_TYPE = 8,
};

enum instruction_kind {
	PLAIN,
	CONDITIONAL,
	JUMP,
	CALL,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	SYSCALL,
	BARRIER,     /* Arm's ISB, which is traced as a branch */
	TRAP,        /* no instruction: the kernel is entered at ADDRESS, and goes on at NEXT */
	TRACED_TRAP, /* the same, with the kernel traced: NEXT is its entry */
};

struct instruction {
	uint64_t address;
	uint64_t next; /* that ran after it; 0 for a thread's last */
	uint8_t size;
	enum instruction_kind kind;
	uint64_t probed;    /* if it runs in a uprobe's slot, the address that it was copied from */
	bool leaves_filter; /* NEXT is outside the address filter */
};

struct run {
	struct instruction *instructions;
	size_t count, done;
};

struct variant {
	bool per_thread; /* a buffer for each thread, not each CPU */
	bool context;    /* the trace names its threads */
	bool cpu_wide;   /* the switch records are those of the whole machine */
	bool lying;      /* they name the wrong thread */
	bool raw;        /* CoreSight: ETE into a TRBE for each CPU */
	bool untimed;
	bool samples;     /* PT: the trace comes in AUX samples */
	bool kernel;      /* it runs in the kernel's half, and its code goes to the file "kcore" */
	bool overflow;    /* the hardware drops some trace once */
	bool resync;      /* PT: a sync point follows the overflow at once */
	bool cut_header;  /* PT: the overflow comes within a sync point's status packets */
	uint64_t rounds;  /* how often the run is repeated */
	uint64_t start_s; /* in perf's clock */
	/* Of all addresses, one in so many has a uprobe, or is a return with a return probe. */
	uint64_t probes, return_probes;

	/* The rest is for PT only. */
	uint64_t psb_period; /* in bytes */
	bool noretcomp;      /* no return is compressed */
	bool bdm70;          /* a CPU that no libipt knows has that erratum */
	bool idle_psb;       /* a PSB that is due comes before the thread is switched in */
	bool probe_syscall;  /* the return probes' trampoline is that of Linux 6.11 */
	bool traced_traps;   /* the probes' handler is traced too, and its code is missing */
	const char *missing; /* files with this in their path are mapped as a JIT's code is */
	bool jitdump;       /* their code is in jit-1000.dump, between other code at that address */
	const char *filter; /* "filter START/SIZE@FILE", on a CPU with erratum SKL014 */
};

/* A thread's turn on a CPU. */
struct turn {
	const struct variant *variant;
	struct bytes *out;
	unsigned buffer;
	int32_t cpu, tid;
	uint64_t time;   /* in nanoseconds and in ticks alike */
	uint64_t number; /* of the instruction, in the whole run */
};

struct encoder {
	const char *name;
	enum trace_format format;
	uint64_t config;
	void (*describe)(const struct variant *variant, struct bytes *words);
	/* These may be NULL. NEXT is 0 if the thread has gone into the kernel by itself. */
	void (*begin)(struct turn *turn, uint64_t address);
	void (*end)(struct turn *turn, uint64_t next);
	void (*overflow)(struct turn *turn, uint64_t lost_at, uint64_t resume_at);
	void (*run)(struct turn *turn, const struct instruction *instruction);
};

extern const struct encoder pt_encoder, bts_encoder, spe_encoder, etm_encoder;

/* The CoreSight trace of all CPUs, in frames. */
extern struct bytes etm_sink;

#define UPROBES_PAGE UINT64_C(0x7fffffffe000)

/* Whether the run is of an arm64 program. */
bool is_arm(void);

/* encode_probes.c: rewrites RUN as it would have gone with the variant's uprobes. */
void add_probes(struct run *run, const struct variant *variant);

static inline bool disables_trace(const struct instruction *instruction)
{
	return instruction->kind == SYSCALL || instruction->kind == TRAP ||
	       instruction->leaves_filter;
}

static inline bool is_taken(const struct instruction *instruction)
{
	return instruction->kind != PLAIN && instruction->kind != SYSCALL &&
	       (instruction->kind != CONDITIONAL ||
		instruction->next != instruction->address + instruction->size);
}

#endif
