/* The sentences and rows in which a stall is shown, by the command and in the browser. */
#ifndef DECODE_EXPLAIN_WORDING_H
#define DECODE_EXPLAIN_WORDING_H

#include "decode/explain/explanation.h"

/* These three need the stall's causes and normal calls. The rows also need its notes. */
char *stall_heading(const struct stall *stall, const struct summary *summary);
char *stall_summary(const struct stall *stall);
void stall_add_rows(struct stall *stall);

/* Adds a note for each thing that is missing from a large part of the stall, with its remedy. */
void stall_add_notes(struct stall *stall, const struct decoding *decoding);

/* The arguments of a trigger that fired at one hit, and so has no stall to show them with. */
char *hit_arguments_note(const struct summary *summary, const struct call_details *details);

/* What a thread did: "running", "asleep", "waiting for a lock", "waiting on epoll_wait". */
struct wait_text activity_text(const struct culprit *culprit);

/* "woken by" or "continued by". */
const char *link_text(enum cause_kind waited_in);

/* "3,212" */
struct figure format_grouped(uint64_t number);

static inline bool is_percent_of(uint64_t part, uint64_t percent, uint64_t whole)
{
	return part >= scale(whole, percent, 100);
}

#endif
