/*
 * A small process between CMD's output and auxtop. It always reads what CMD writes, so CMD neither
 * blocks while auxtop is suspended nor gets SIGPIPE when auxtop is gone. It keeps the newest
 * megabyte that auxtop has not read, and exits when the last writer has closed its descriptor.
 */
#ifndef APP_RECORDING_OUTPUT_RELAY_H
#define APP_RECORDING_OUTPUT_RELAY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* It lacks "auxtop", so that killing auxtop by name leaves the relay running. */
#define RELAY_NAME "cmd-output"

struct output_block {
	uint64_t skipped; /* bytes that were discarded just before this block */
	uint64_t size;
	char text[16384];
};

/*
 * Starts the relay. *WRITER is for CMD, and *READER for output_relay_read(). Call it before any
 * thread is started. Returns false, with errno set, on failure.
 */
bool output_relay_start(int *writer, int *reader);

/* Reads one block without waiting. Returns as read() does. */
ssize_t output_relay_read(int reader, struct output_block *block);

#endif
