/* A pool of zstd worker threads that keeps frames in order. */
#include "store/file/compressor.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/thread.h"
#include "store/file/section.h"

enum {
	/* One thread does the I/O for all workers, and cannot keep more of them busy. */
	MAX_THREADS = 16,
	/* Compressing a smaller frame directly is faster than waiting for a low-priority thread. */
	MIN_SHARED_BYTES = 128 << 10,
};

/* A thread and its frame. The thread owns the frame from the post of WORK until it posts DONE. */
struct worker {
	ZSTD_CCtx *zstd;
	uint8_t *plain;
	uint8_t *stored;
	struct data_frame frame; /* of size 0 while there is none */
	size_t result;           /* the return value of ZSTD_compress2 */
	sem_t work;
	sem_t done;
	pthread_t thread;
	bool started;
};

/* The workers take frames round-robin, so the worker at NEXT has the oldest frame. */
struct compressor {
	int level;
	frame_handler handle;
	void *context;
	size_t next;
	size_t count;
	struct worker workers[MAX_THREADS];
};

size_t compressor_threads(int level, uint64_t memory, size_t cores)
{
	/* ZSTD_sizeof_CCtx after a full frame, by level. zstd's stable API cannot estimate it. */
	static const uint16_t context_kib[MAX_LEVEL] = { 600,   800,   1300,  2600,  3600,
							 3600,  6700,  6700,  12800, 25100,
							 25100, 25100, 33300, 33300, 33300,
							 33500, 33500, 34100, 34100 };
	uint64_t each =
		context_kib[level - 1] * KIB + FRAME_BYTES + ZSTD_compressBound(FRAME_BYTES);

	return max_u64(1, min_u64(memory / each, min_u64(cores, MAX_THREADS)));
}

struct compressor *compressor_new(int level, size_t threads, frame_handler handle, void *context)
{
	struct compressor *compressor = must_alloc(1, sizeof(*compressor));

	*compressor = (struct compressor){ level, handle, context,
					   .count = min_u64(threads, MAX_THREADS) };
	for (size_t i = 0; i < compressor->count; i++) {
		sem_init(&compressor->workers[i].work, 0, 0);
		sem_init(&compressor->workers[i].done, 0, 0);
	}
	return compressor;
}

static void await(sem_t *semaphore)
{
	(void)TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static void compress_frame(struct worker *worker)
{
	worker->result =
		ZSTD_compress2(worker->zstd, worker->stored, ZSTD_compressBound(FRAME_BYTES),
			       worker->plain, worker->frame.size);
	if (!ZSTD_isError(worker->result)) {
		worker->frame.stored_size = (uint32_t)worker->result;
		worker->frame.checksum = section_checksum(worker->stored, worker->result);
	}
	sem_post(&worker->done);
}

/* The thread exits when it is woken without a frame. */
static void *run_worker(void *context)
{
	struct worker *worker = context;

	thread_lower_priority();
	for (await(&worker->work); worker->frame.size; await(&worker->work))
		compress_frame(worker);
	return NULL;
}

/* Waits for the worker, and returns its frame. The size is 0 if it had none. */
static struct data_frame wait_for_frame(struct worker *worker)
{
	struct data_frame frame = { 0 };

	if (worker->frame.size) {
		await(&worker->done);
		frame = worker->frame;
		worker->frame.size = 0;
	}
	return frame;
}

static bool flush_worker(const struct compressor *compressor, struct worker *worker,
			 struct error *err)
{
	struct data_frame frame = wait_for_frame(worker);

	if (!frame.size)
		return true;
	if (ZSTD_isError(worker->result))
		return fail_errno(err, ENOMEM, "cannot compress (%s)",
				  ZSTD_getErrorName(worker->result));
	return compressor->handle(compressor->context, &frame, worker->stored, err);
}

uint8_t *compressor_room(struct compressor *compressor, struct error *err)
{
	struct worker *worker = &compressor->workers[compressor->next];

	if (worker->zstd)
		return flush_worker(compressor, worker, err) ? worker->plain : NULL;
	worker->zstd = ZSTD_createCCtx();
	if (!worker->zstd) {
		error_set_errno(err, ENOMEM, "cannot compress");
		return NULL;
	}
	ZSTD_CCtx_setParameter(worker->zstd, ZSTD_c_compressionLevel, compressor->level);
	ZSTD_CCtx_setParameter(worker->zstd, ZSTD_c_checksumFlag, 1);
	worker->plain = must_realloc(NULL, FRAME_BYTES, 1);
	worker->stored = must_realloc(NULL, ZSTD_compressBound(FRAME_BYTES), 1);
	return worker->plain;
}

void compressor_submit(struct compressor *compressor, size_t size)
{
	struct worker *worker = &compressor->workers[compressor->next];
	bool shared = size >= MIN_SHARED_BYTES;
	struct error ignored;

	compressor->next = (compressor->next + 1) % compressor->count;
	worker->frame.size = (uint32_t)size;
	if (shared && !worker->started)
		worker->started =
			thread_start(&worker->thread, "zstd", run_worker, worker, &ignored);
	if (shared && worker->started)
		sem_post(&worker->work);
	else
		compress_frame(worker);
}

bool compressor_drain(struct compressor *compressor, struct error *err)
{
	for (size_t i = 0; i < compressor->count; i++) {
		size_t turn = (compressor->next + i) % compressor->count;

		if (!flush_worker(compressor, &compressor->workers[turn], err))
			return false;
	}
	return true;
}

void compressor_free(struct compressor *compressor)
{
	for (size_t i = 0; i < compressor->count; i++) {
		struct worker *worker = &compressor->workers[i];

		wait_for_frame(worker);
		if (worker->started) {
			sem_post(&worker->work);
			pthread_join(worker->thread, NULL);
		}
		sem_destroy(&worker->work);
		sem_destroy(&worker->done);
		ZSTD_freeCCtx(worker->zstd);
		free(worker->plain);
		free(worker->stored);
	}
	free(compressor);
}
