/* Interns stacks as the nodes of one tree. */
#include "decode/events/stack_table.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const struct stack *stack_extend(struct decoding *decoding, const struct stack *caller,
				 const struct function *function)
{
	uint64_t key = (uint64_t)(caller ? caller->id : 0) << 32 | function->id;
	struct stack *stack = map_get(&decoding->stacks, key);

	if (!stack) {
		stack = must_alloc(1, sizeof(*stack));
		*stack = (struct stack){ function, caller, caller ? caller->depth + 1 : 1,
					 (uint32_t)decoding->stacks.count + 1 };
		map_put(&decoding->stacks, key, stack);
	}
	return stack;
}

const struct function **stack_functions(const struct stack *stack)
{
	const struct function **functions = must_alloc(stack ? stack->depth : 0, sizeof(void *));

	for (; stack; stack = stack->caller)
		functions[stack->depth - 1] = stack->function;
	return functions;
}

/* Their callers say what a wait is for. They are linked into the program itself. */
static bool is_wrapper(const char *name)
{
	static const char *const prefixes[] = {
		"std::",
		"__gnu_cxx::",
		"__gthread_",
		"core::",
		"parking_lot", /* C++ and Rust */
		"runtime.",
		"sync.",
		"syscall.",
		"internal/", /* Go */
		"WaitEventSetWait",
		"WaitLatch",
		"PGSemaphoreLock", /* PostgreSQL */
		"PyThread_acquire_lock",
		"uv_mutex_",
		"uv_cond_",
	};

	for (size_t i = 0; name && i < COUNT_OF(prefixes); i++)
		if (text_starts(name, prefixes[i]))
			return true;
	return false;
}

bool function_is_runtime(const struct function *function)
{
	static const char *const files[] = { "libc.so",   "libc-",     "libpthread", "librt.so",
					     "libm.so",   "ld-linux",  "ld-musl",    "libstdc++",
					     "libc++.so", "libgcc_s.", "[vdso]",     "[uprobes]" };
	const char *path = function->image->path;

	for (size_t i = 0; path && i < COUNT_OF(files); i++)
		if (text_starts(basename(path), files[i]))
			return true;
	return is_wrapper(function->name) || is_engine_stub(function->name);
}

/* Code that no record maps, and the root of a truncated stack, have no path. */
bool function_is_own(const struct function *function)
{
	return function->image->path && !function_is_runtime(function) &&
	       !(function->name && strcmp(function->name, "_start") == 0);
}

/*
 * With -X perf, CPython enters its interpreter through a trampoline that has the function's name.
 */
static bool is_named_by_caller(const struct stack *frame)
{
	const char *caller = frame->caller ? frame->caller->function->name : NULL;

	return caller && text_starts(caller, "py::") && interpreter_named(frame->function->name);
}

const struct interpreter *frame_interpreter(const struct stack *frame)
{
	return is_named_by_caller(frame) ? NULL : interpreter_named(frame->function->name);
}

bool frame_is_stub(const struct stack *frame)
{
	return is_engine_stub(frame->function->name) || is_named_by_caller(frame);
}

const struct stack *stack_own_frame(const struct stack *stack)
{
	const struct stack *nameless = NULL;

	for (const struct stack *frame = stack; frame; frame = frame->caller) {
		if (!function_is_own(frame->function) || is_named_by_caller(frame))
			continue;
		if (frame->function->name && nameless &&
		    (nameless->function->image != frame->function->image ||
		     (frame_interpreter(frame) && frame->function->image->kind == OBJECT_JIT_MAP)))
			break;
		if (frame->function->name)
			return frame;
		if (!nameless)
			nameless = frame;
	}
	return nameless ? nameless : stack;
}
