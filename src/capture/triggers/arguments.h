/*
 * Finds a call's arguments in the registers and the stack bytes that a probe records. Registers are
 * numbered as in perf's sample_regs_user.
 */
#ifndef CAPTURE_TRIGGERS_ARGUMENTS_H
#define CAPTURE_TRIGGERS_ARGUMENTS_H

#include "base/record.h"
#include "base/timed_calls.h"

enum {
	MAX_ARGUMENT_STACK = 512 /* bytes of stack that are recorded for arguments in memory */
};

struct argument_place {
	enum {
		PLACE_UNKNOWN,
		PLACE_CONSTANT, /* OFFSET is the value */
		PLACE_REGISTER, /* OFFSET is the number of low bits to skip */
		PLACE_STACK,    /* at OFFSET from the register, if that is in the recorded stack */
	} kind;
	uint8_t reg;
	uint8_t size;
	bool is_signed;
	int64_t offset;
};

/* Where the arguments are at one probe. All zero means that there are none. */
struct argument_places {
	enum argument_source source;
	uint32_t count;
	uint8_t stack_pointer;
	struct argument_place all[MAX_ARGUMENTS];
};

/* MACHINE is an EM_* value. Only x86-64 and arm64 have arguments. */

/* Returns the places at a function's entry. SOURCE is ARGUMENTS_C or ARGUMENTS_GO. */
struct argument_places arguments_of_function(unsigned machine, enum argument_source source);

/* Parses the arguments of a USDT note. One that is not understood gets PLACE_UNKNOWN. */
struct argument_places arguments_of_usdt(unsigned machine, const char *text);

/* Returns the register that points to the running goroutine in Go code, as a mask; or 0. */
uint64_t goroutine_register(unsigned machine);

/* What a probe must record for PLACES: a mask of registers, and a number of bytes. */
uint64_t arguments_registers(const struct argument_places *places);
uint32_t arguments_stack_size(const struct argument_places *places);

struct argument_values arguments_read(const struct argument_places *places,
				      const struct sample *sample, uint64_t recorded);

/*
 * Reads what argument NUMBER points to from the memory of the thread TID. In Go code, the next
 * argument is the length. If it succeeds, the state is STRING_IN_TIME; the caller must check that.
 */
struct argument_string arguments_read_string(const struct argument_values *arguments,
					     uint32_t number, int32_t tid);

#endif
