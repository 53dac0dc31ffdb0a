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
	/* One thread reads and writes for all of them, and cannot feed more. */
	MAX_THREADS = 16,
	/* A smaller frame is done sooner than a thread of low priority gets its turn. */
	MIN_SHARED_BYTES = 128 << 10,
};

/* A thread and its one frame, which is the thread's from the post of WORK to that of DONE. */
struct press {
	ZSTD_CCtx *zstd;
	uint8_t *plain;
	uint8_t *stored;
	struct data_frame frame; /* of size 0 while there is none */
	size_t result;           /* zstd's */
	sem_t work;
	sem_t done;
	pthread_t thread;
	bool started;
};

/* The presses take frames in turn, so the next one holds the oldest. */
struct compressor {
	int level;
	frame_handler handle;
	void *context;
	size_t next;
	size_t count;
	struct press presses[MAX_THREADS];
};

size_t compressor_threads(int level, uint64_t memory, size_t cores)
{
	/* ZSTD_sizeof_CCtx after a whole frame. zstd's stable interface cannot tell beforehand. */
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
		sem_init(&compressor->presses[i].work, 0, 0);
		sem_init(&compressor->presses[i].done, 0, 0);
	}
	return compressor;
}

static void await(sem_t *semaphore)
{
	(void)TEMP_FAILURE_RETRY(sem_wait(semaphore));
}

static void compress_frame(struct press *press)
{
	press->result = ZSTD_compress2(press->zstd, press->stored, ZSTD_compressBound(FRAME_BYTES),
				       press->plain, press->frame.size);
	if (!ZSTD_isError(press->result)) {
		press->frame.stored_size = (uint32_t)press->result;
		press->frame.checksum = section_checksum(press->stored, press->result);
	}
	sem_post(&press->done);
}

/* Work with no frame ends it. */
static void *run_press(void *context)
{
	struct press *press = context;

	thread_lower_priority();
	for (await(&press->work); press->frame.size; await(&press->work))
		compress_frame(press);
	return NULL;
}

/* Waits for the press. The frame's size is 0 if it had none. */
static struct data_frame take_frame(struct press *press)
{
	struct data_frame frame = { 0 };

	if (press->frame.size) {
		await(&press->done);
		frame = press->frame;
		press->frame.size = 0;
	}
	return frame;
}

static bool hand_on(const struct compressor *compressor, struct press *press, struct error *err)
{
	struct data_frame frame = take_frame(press);

	if (!frame.size)
		return true;
	if (ZSTD_isError(press->result))
		return fail_errno(err, ENOMEM, "cannot compress (%s)",
				  ZSTD_getErrorName(press->result));
	return compressor->handle(compressor->context, &frame, press->stored, err);
}

static bool equip(struct press *press, int level, struct error *err)
{
	press->zstd = ZSTD_createCCtx();
	if (!press->zstd)
		return fail_errno(err, ENOMEM, "cannot compress");
	ZSTD_CCtx_setParameter(press->zstd, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(press->zstd, ZSTD_c_checksumFlag, 1);
	press->plain = must_realloc(NULL, FRAME_BYTES, 1);
	press->stored = must_realloc(NULL, ZSTD_compressBound(FRAME_BYTES), 1);
	return true;
}

uint8_t *compressor_room(struct compressor *compressor, struct error *err)
{
	struct press *press = &compressor->presses[compressor->next];
	bool ready = press->zstd ? hand_on(compressor, press, err)
				 : equip(press, compressor->level, err);

	return ready ? press->plain : NULL;
}

void compressor_submit(struct compressor *compressor, size_t size)
{
	struct press *press = &compressor->presses[compressor->next];
	bool shared = size >= MIN_SHARED_BYTES;
	struct error ignored;

	compressor->next = (compressor->next + 1) % compressor->count;
	press->frame.size = (uint32_t)size;
	if (shared && !press->started)
		press->started = thread_start(&press->thread, "zstd", run_press, press, &ignored);
	if (shared && press->started)
		sem_post(&press->work);
	else
		compress_frame(press);
}

bool compressor_drain(struct compressor *compressor, struct error *err)
{
	for (size_t i = 0; i < compressor->count; i++) {
		size_t turn = (compressor->next + i) % compressor->count;

		if (!hand_on(compressor, &compressor->presses[turn], err))
			return false;
	}
	return true;
}

void compressor_free(struct compressor *compressor)
{
	for (size_t i = 0; i < compressor->count; i++) {
		struct press *press = &compressor->presses[i];

		take_frame(press);
		if (press->started) {
			sem_post(&press->work);
			pthread_join(press->thread, NULL);
		}
		sem_destroy(&press->work);
		sem_destroy(&press->done);
		ZSTD_freeCCtx(press->zstd);
		free(press->plain);
		free(press->stored);
	}
	free(compressor);
}
