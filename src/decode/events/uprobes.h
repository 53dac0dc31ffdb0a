/*
 * Makes the flow through a uprobe look like that of the program without it.
 *
 * A uprobe replaces the instruction at X with a breakpoint. After the trap, the kernel either
 * emulates that instruction, or has the thread single-step a copy in a slot of the [uprobes] page.
 * A return probe also replaces the function's return address with that of a trampoline in the
 * page's first slot. See kernel/events/uprobes.c.
 *
 * The thread may change CPUs at each trap, so only the merged steps can tell which X a slot stands
 * for. A decoder just reports what ran in the page, at the addresses at which it ran.
 */
#ifndef DECODE_EVENTS_UPROBES_H
#define DECODE_EVENTS_UPROBES_H

#include "decode/events/walk.h"

/*
 * Call this before a range, an interrupt or a no_code gap goes to the call stack. It returns the
 * step to use instead, and accounts for a branch that the kernel has emulated since the last one.
 */
struct step uprobes_translate(struct walk *walk, struct thread_state *state,
			      const struct step *step);

#endif
