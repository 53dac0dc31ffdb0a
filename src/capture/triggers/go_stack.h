/* Looks at a goroutine's stack in the target's memory. */
#ifndef CAPTURE_TRIGGERS_GO_STACK_H
#define CAPTURE_TRIGGERS_GO_STACK_H

#include "capture/triggers/probes.h"

/*
 * Returns true only if the Go call that began with ENTRY has certainly gone, as after a panic: its
 * return address is nowhere in the goroutine's stack.
 */
bool go_stack_lacks_call(const struct hit *entry);

#endif
