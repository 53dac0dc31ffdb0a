/* Gives the waits of a wait log their reasons, stacks and wakers. */
#ifndef DECODE_EVENTS_WAIT_READER_H
#define DECODE_EVENTS_WAIT_READER_H

#include "decode/events/events.h"
#include "decode/machine/wait_log.h"
#include "decode/pipeline/decoder.h"

/*
 * Reads the decoding's wait log on first use. Returns NULL if that fails. A reader looks up
 * symbols, so it may be used only by the thread that may walk.
 */
struct wait_reader *wait_reader_open(struct decoding *decoding, struct error *err);

/* Accepts NULL. */
void wait_reader_close(struct wait_reader *reader);

/* Returns the reason, stacks and waker of LOGGED. An unreadable record counts as missing. */
struct wait wait_reader_describe(struct wait_reader *reader, const struct logged_wait *logged);

/* Describes the wait that thread TID is in at TIME. Returns false if the log has none. */
bool wait_reader_find(struct wait_reader *reader, int32_t tid, uint64_t time, struct wait *wait);

/* Returns the user stack of a thread for which stuck: fired at TIME, or NULL. */
const struct stack *wait_reader_stuck_stack(struct wait_reader *reader, int32_t tid, uint64_t time);

/*
 * Returns the start of the wait that thread TID ends at TIME, if the stream of waits has it.
 * Otherwise returns UNKNOWN.
 */
uint64_t wait_reader_start(const struct wait_reader *reader, int32_t tid, uint64_t time);

/* Returns whether TAKEN is a sched_switch, and if so gives its switch out and its switch in. */
bool wait_reader_switches(const struct wait_reader *reader, const struct event_sample *taken,
			  struct context_switch changes[2]);

/* Returns the kernel's stack in a sample, or NULL. */
const struct stack *wait_reader_kernel_stack(struct wait_reader *reader, struct record_place place);

/* Returns whether switches of thread TID may be missing during HOLE. */
bool hole_hides_switches(const struct decoding *decoding, const struct hole *hole, int32_t tid);

/*
 * Returns the holes within PERIOD that may hide switches of thread TID, joined into one. It has no
 * length if there is none.
 */
struct hole holes_hiding_switches(const struct decoding *decoding, int32_t tid,
				  struct period period);

/* The site of a wait whose start was not recorded. */
extern const struct wait_site unrecorded_site;

/* Returns the thread's name, or NULL, and sets *PID, which may be -1. The log must be read. */
const char *decoding_thread_name(const struct decoding *decoding, int32_t tid, uint64_t time,
				 int32_t *pid);

/* Splits an event's frames into its stacks in user space and in the kernel. */
void stacks_of_frames(struct decoding *decoding, const struct call_frame *frames, size_t depth,
		      const struct stack **user, const struct stack **kernel);

/*
 * Does the same, but once the decoding holds LIMIT stacks, the user stack ends at its first new
 * frame. A path that recurs thus grows until it is whole. Returns false if it left frames out.
 */
bool stacks_of_frames_within(struct decoding *decoding, const struct call_frame *frames,
			     size_t depth, size_t limit, const struct stack **user,
			     const struct stack **kernel);

#endif
