/* Stores each distinct call stack once, so that stacks can be kept and compared as pointers. */
#ifndef DECODE_EVENTS_STACK_TABLE_H
#define DECODE_EVENTS_STACK_TABLE_H

#include "decode/pipeline/tracks.h"
#include "symbols/jit_names.h"

/* The innermost frame of a stack. NULL is the empty stack. It is valid as long as its decoding. */
struct stack {
	const struct function *function;
	const struct stack *caller; /* NULL for the outermost frame */
	uint32_t depth;             /* 1 for the outermost frame */
	uint32_t id;                /* counted from 1 */
};

/* Returns the stack in which CALLER, which may be NULL, has called FUNCTION. */
const struct stack *stack_extend(struct decoding *decoding, const struct stack *caller,
				 const struct function *function);

/* Returns the functions of STACK, the outermost first. The caller frees the array. */
const struct function **stack_functions(const struct stack *stack);

/* Returns whether FUNCTION is in a language's runtime, or is a well-known wrapper of a wait. */
bool function_is_runtime(const struct function *function);

/* Returns whether FUNCTION is in a known binary, and is not the runtime's or its start-up code. */
bool function_is_own(const struct function *function);

/* Returns the interpreter if FRAME stands for an interpreted function with no name, or NULL. */
const struct interpreter *frame_interpreter(const struct stack *frame);

/* Returns whether FRAME is a part of an engine that adds nothing to the frames around it. */
bool frame_is_stub(const struct stack *frame);

/*
 * Returns the frame that a person would name: the innermost one that has a name and is not in the
 * runtime, or the nearest to that. A name does not stand for nameless code in another file, as
 * when a library calls back into a stripped program. Returns NULL only for the empty stack.
 */
const struct stack *stack_own_frame(const struct stack *stack);

#endif
