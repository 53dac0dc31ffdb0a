/*
 * Compresses frames on several low-priority threads, within a memory budget, and returns them in
 * order. One thread makes all of these calls.
 */
#ifndef STORE_FILE_COMPRESSOR_H
#define STORE_FILE_COMPRESSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "store/file/frames.h"

enum {
	FRAME_BYTES = 2 << 20, /* zstd's default window, so splitting costs little */
	MAX_LEVEL = 19,
};

/* Receives a compressed frame and its STORED bytes. It runs on the caller's thread. */
typedef bool (*frame_handler)(void *context, const struct data_frame *frame, const uint8_t *stored,
			      struct error *err);

/* Returns how many threads at LEVEL fit in MEMORY bytes and on CORES, but at least 1. */
size_t compressor_threads(int level, uint64_t memory, size_t cores);

struct compressor;

/* The output does not depend on THREADS. If no thread can be started, the caller does the work. */
struct compressor *compressor_new(int level, size_t threads, frame_handler handle, void *context);

/*
 * Returns a buffer of FRAME_BYTES for the next frame. It may first wait for the oldest frame and
 * pass it to the handler. Returns NULL if compression or the handler failed.
 */
uint8_t *compressor_room(struct compressor *compressor, struct error *err);

/* Starts compressing the first SIZE bytes of that buffer. SIZE must not be 0. */
void compressor_submit(struct compressor *compressor, size_t size);

/* Passes all remaining frames to the handler. Fails as compressor_room does. */
bool compressor_drain(struct compressor *compressor, struct error *err);

/* Discards any frames that have not been passed to the handler. */
void compressor_free(struct compressor *compressor);

#endif
