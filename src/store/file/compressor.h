/*
 * Compresses frames on several threads, at low priority and within a budget of memory, and gives
 * them back in order. One thread makes all of these calls.
 */
#ifndef STORE_FILE_COMPRESSOR_H
#define STORE_FILE_COMPRESSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "store/file/frames.h"

enum {
	FRAME_BYTES = 2 << 20, /* zstd's window at the default level, so the cuts cost little */
	MAX_LEVEL = 19,
};

/* Takes a frame's sizes and checksum, and its STORED bytes, on the caller's thread. */
typedef bool (*frame_handler)(void *context, const struct data_frame *frame, const uint8_t *stored,
			      struct error *err);

/* How many threads at LEVEL fit in MEMORY bytes and on CORES. One always does. */
size_t compressor_threads(int level, uint64_t memory, size_t cores);

struct compressor;

/* The frames do not depend on THREADS. Where no thread can be started, the caller does the work. */
struct compressor *compressor_new(int level, size_t threads, frame_handler handle, void *context);

/*
 * FRAME_BYTES of room for the next frame. It may first wait for the oldest frame and hand it on.
 * NULL if that could not be compressed, or the handler failed.
 */
uint8_t *compressor_room(struct compressor *compressor, struct error *err);

/* Starts on the first SIZE bytes of that room, of which there is at least one. */
void compressor_submit(struct compressor *compressor, size_t size);

/* Hands on all frames that are left. Fails as compressor_room does. */
bool compressor_drain(struct compressor *compressor, struct error *err);

/* Drops what has not been handed on. */
void compressor_free(struct compressor *compressor);

#endif
