/*
 * What differs between kinds of trace. A decoder turns a portion of one track into packets, or
 * into steps; portions are decoded in parallel, and events.c makes sense of the steps in order.
 */
#ifndef DECODE_PIPELINE_DECODER_H
#define DECODE_PIPELINE_DECODER_H

#include "arch/source.h"
#include "decode/pipeline/operation.h"
#include "decode/pipeline/packets.h"

/* Trace that starts at a sync point or a record, if there is one to be found. */
struct segment {
	const struct chunk *chunk; /* that it starts in */
	uint64_t offset;           /* in the track */
	uint8_t *bytes;
	size_t size;
	size_t beyond;           /* so many bytes of the next portion follow, to look ahead */
	enum gap_reason opening; /* GAP_NONE if it goes on from the one before */
	uint64_t missing;        /* bytes before it, or UNKNOWN */
	bool closing;            /* nothing goes on from it */
	int32_t cpu, tid;        /* of its buffer or its sample, or -1 */
	uint64_t time_ns;        /* when its chunk ended or its sample was taken, or UNKNOWN */
	uint64_t stream_offset;  /* of its first byte, in its chunk's stream */
	const struct decoder *decoder; /* the decoder of its track */
};

enum step_kind {
	STEP_RANGE,     /* COUNT instructions ran, from ADDRESS to the one at VALUE */
	STEP_OWNER,     /* what follows is thread ADDRESS's, of process COUNT, on CPU VALUE */
	STEP_INTERRUPT, /* before the instruction at ADDRESS */
	STEP_PAUSE,     /* the thread has left the code that is traced */
	STEP_VALUE,     /* the instruction at ADDRESS wrote VALUE into the trace */
	STEP_OPERATION, /* of the instruction at ADDRESS; has a struct operation */
	STEP_SAMPLE,    /* has a struct event_sample */
	STEP_SWITCH,    /* has a struct context_switch */
	STEP_GAP,       /* of VALUE bytes, or UNKNOWN; at ADDRESS, or 0 */
};

enum branch {
	BRANCH_OTHER,
	BRANCH_CALL,
	BRANCH_RETURN,
};

/* An interrupt's detail, if the trace says that it was no breakpoint. */
enum {
	INTERRUPT_NO_BREAKPOINT = 1
};

struct step {
	uint64_t time_ns; /* or UNKNOWN */
	uint64_t address;
	uint64_t value;
	uint32_t count;
	uint8_t kind;
	uint8_t detail; /* a range's enum branch, a gap's reason, or INTERRUPT_NO_BREAKPOINT */
};

/* It points into the portion. Its time is UNKNOWN if it has none. */
struct event_sample {
	const struct snapshot_event *event;
	struct sample sample;
};

/* How a thread was told. */
enum {
	OWNER_BY_CONTEXT = 1,
	OWNER_BY_SWITCHES = 2,
	OWNER_BY_BUFFER = 4,
	OWNER_UNKNOWN = 8,
};

struct owner {
	int32_t cpu, pid, tid; /* each may be -1 */
	unsigned by;
	struct validity validity;
};

#define NOBODY ((struct owner){ -1, -1, -1, 0, NEVER })

struct batch {
	struct step *steps;
	size_t count, capacity;
	struct bytes payloads; /* what steps have, at offset VALUE */
	struct owner owner;    /* of the last step */
	unsigned by;           /* every way in which an owner was told */
};

struct decoder {
	const struct source *source; /* knows where to cut; NULL for perf records */
	enum content content;
	const char *unit;
	/* A track's portions need one state, in order. Otherwise each thread has one for all. */
	bool chained;

	/* These three may be NULL. PREPARE fails if the snapshot lacks what is needed. */
	bool (*prepare)(struct decoding *decoding, struct error *err);
	void *(*open)(const struct decoding *decoding);
	void (*close)(void *state);

	/* A state serves only one of the two. Without OPEN it is the decoding. */
	void (*list)(void *state, const struct segment *segment, const struct packet_sink *sink);
	void (*decode)(void *state, const struct segment *segment, struct batch *batch);
};

/* A word of AUXTRACE_INFO, or 0. */
static inline uint64_t decoding_info(const struct decoding *decoding, size_t word)
{
	return word < decoding->snapshot->trace_info_count ? decoding->snapshot->trace_info[word]
							   : 0;
}

/* UNKNOWN if the recording has no way to convert them. */
static inline uint64_t decoding_time(const struct decoding *decoding, uint64_t ticks)
{
	return decoding->conversion.mult && decoding->conversion.has_zero
		       ? ticks_to_ns(&decoding->conversion, ticks)
		       : UNKNOWN;
}

static inline uint64_t sample_id_time(const struct sample_id *sample_id)
{
	return sample_id->time ? sample_id->time : UNKNOWN;
}

void batch_grow(struct batch *batch);

static inline void batch_add(struct batch *batch, struct step step)
{
	if (batch->count == batch->capacity)
		batch_grow(batch);
	batch->steps[batch->count++] = step;
}

/* Adds a step that has a payload, and returns its SIZE bytes to be filled. */
static inline void *batch_add_payload(struct batch *batch, enum step_kind kind, uint64_t time,
				      uint64_t address, size_t size)
{
	batch_add(batch, (struct step){ time, address, batch->payloads.size, 0, (uint8_t)kind, 0 });
	return bytes_extend(&batch->payloads, size);
}

static inline const void *batch_payload(const struct batch *batch, const struct step *step)
{
	return batch->payloads.data + step->value;
}

/* A gap takes the time at which the trace goes on. */
void batch_add_gap(struct batch *batch, enum gap_reason reason, uint64_t address, uint64_t bytes);

/* Makes the steps that follow OWNER's. */
void batch_set_owner(struct batch *batch, const struct owner *owner);

/* Before and after a portion is decoded into it. */
void batch_begin(struct batch *batch, const struct segment *segment);
void batch_end(struct batch *batch);

void batch_free(struct batch *batch);

/* The thread that a context packet names. */
struct owner owner_by_context(const struct decoding *decoding, int32_t cpu, uint32_t context,
			      uint64_t time);

/* Without a context packet: the thread whose buffer it is, or whom the switch records name. */
struct owner owner_by_records(const struct decoding *decoding, const struct segment *segment,
			      int32_t cpu, uint64_t time);

#endif
