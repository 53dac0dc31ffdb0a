/*
 * The interface that each trace format implements. A decoder turns one segment of a track into
 * packets or into steps. Segments are decoded in parallel, and events/events.c then interprets the
 * steps in time order.
 */
#ifndef DECODE_PIPELINE_DECODER_H
#define DECODE_PIPELINE_DECODER_H

#include "arch/source.h"
#include "decode/pipeline/operation.h"
#include "decode/pipeline/packets.h"

/* A piece of a track. It starts at a sync point or record boundary, if one could be found. */
struct segment {
	const struct chunk *chunk; /* the chunk that it starts in */
	uint64_t offset;           /* in the track */
	uint8_t *bytes;
	size_t size;
	size_t beyond;           /* bytes of the next segment that follow, for look-ahead */
	enum gap_reason opening; /* GAP_NONE if it continues the previous segment */
	uint64_t missing;        /* bytes lost before it, or UNKNOWN */
	bool closing;            /* the next segment does not continue it */
	int32_t cpu, tid;        /* of its buffer or its sample, or -1 */
	uint64_t time_ns;        /* when its chunk ended or its sample was taken, or UNKNOWN */
	uint64_t stream_offset;  /* of its first byte, in its chunk's stream */
	const struct decoder *decoder; /* the decoder of its track */
};

enum step_kind {
	STEP_RANGE,     /* COUNT instructions ran, from ADDRESS to the one at VALUE */
	STEP_OWNER,     /* later steps belong to thread ADDRESS, process COUNT, CPU VALUE */
	STEP_INTERRUPT, /* an interrupt came before the instruction at ADDRESS */
	STEP_PAUSE,     /* the thread has left the code that is traced */
	STEP_VALUE,     /* the instruction at ADDRESS wrote VALUE into the trace */
	STEP_OPERATION, /* the instruction at ADDRESS was sampled; payload: struct operation */
	STEP_SAMPLE,    /* payload: struct event_sample */
	STEP_SWITCH,    /* payload: struct context_switch */
	STEP_GAP,       /* VALUE bytes (or UNKNOWN) were not decoded, at ADDRESS (or 0) */
};

enum branch {
	BRANCH_OTHER,
	BRANCH_CALL,
	BRANCH_RETURN,
};

/* The detail of a STEP_INTERRUPT if the trace shows that it was not a breakpoint. */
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

/* A parsed sample, which points into the segment. Its time is UNKNOWN if none was recorded. */
struct event_sample {
	const struct snapshot_event *event;
	struct sample sample;
};

/* How the thread that owns some trace was identified. */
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
	struct bytes payloads; /* each step's payload is at the offset in its VALUE */
	struct owner owner;    /* of the last step */
	unsigned by;           /* the OWNER_* bits of all owners in the batch */
};

struct decoder {
	const struct source *source; /* finds segment boundaries; NULL for perf records */
	enum content content;
	const char *unit;
	/*
	 * If set, a track's segments must be decoded in order, with one state for the track.
	 * Otherwise each worker thread has one state for the whole stream.
	 */
	bool chained;

	/*
	 * These three may be NULL. PREPARE fails if the snapshot lacks something that the decoder
	 * needs.
	 */
	bool (*prepare)(struct decoding *decoding, struct error *err);
	void *(*open)(const struct decoding *decoding);
	void (*close)(void *state);

	/*
	 * Each state is used for only one of these two. If OPEN is NULL, the state is the struct
	 * decoding.
	 */
	void (*list)(void *state, const struct segment *segment, const struct packet_sink *sink);
	void (*decode)(void *state, const struct segment *segment, struct batch *batch);
};

/* Returns a word of the AUXTRACE_INFO record, or 0 if the record is too short. */
static inline uint64_t decoding_info(const struct decoding *decoding, size_t word)
{
	return word < decoding->snapshot->trace_info_count ? decoding->snapshot->trace_info[word]
							   : 0;
}

/* Converts hardware ticks to nanoseconds. Returns UNKNOWN if the recording has no conversion. */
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

/* Adds a step with a payload of SIZE bytes, and returns the payload for the caller to fill. */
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

/* Adds a gap. batch_end() gives it the time at which the trace resumes. */
void batch_add_gap(struct batch *batch, enum gap_reason reason, uint64_t address, uint64_t bytes);

/* Attributes the following steps to OWNER. */
void batch_set_owner(struct batch *batch, const struct owner *owner);

/* Call these before and after decoding a segment into the batch. */
void batch_begin(struct batch *batch, const struct segment *segment);
void batch_end(struct batch *batch);

void batch_free(struct batch *batch);

/* Returns the thread that a context packet names. */
struct owner owner_by_context(const struct decoding *decoding, int32_t cpu, uint32_t context,
			      uint64_t time);

/*
 * For trace without context packets: returns the thread that owns the buffer, or else the one that
 * the context-switch records name.
 */
struct owner owner_by_records(const struct decoding *decoding, const struct segment *segment,
			      int32_t cpu, uint64_t time);

#endif
