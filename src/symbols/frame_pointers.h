/* Finds out from a binary's call frame information whether its functions keep frame pointers. */
#ifndef SYMBOLS_FRAME_POINTERS_H
#define SYMBOLS_FRAME_POINTERS_H

#include <libelf.h>
#include <stdbool.h>

/*
 * Returns whether more than a few of the binary's stack frames have no frame pointer. It returns
 * false if the binary has no .eh_frame, or is for neither x86-64 nor arm64: a copy of the stack
 * would then unwind no further than the frame pointers do.
 */
bool frame_pointers_are_omitted(Elf *elf);

/* Returns whether the Go toolchain linked the binary. Go code always keeps frame pointers. */
bool frame_pointers_is_go(Elf *elf);

#endif
