#include "decode/pipeline/pipeline.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/thread.h"
#include "decode/pipeline/segmenter.h"

enum {
	MAX_WORKERS = 8, /* the one thread that takes their jobs cannot keep up with more */
	SEGMENT_SIZE = 64 << 10,
	/* A byte of trace can become 200 of steps, and each track has two portions in hand. */
	FLOW_BYTES_IN_HAND = 128 << 10,
	SMALLEST_SEGMENT = 4 << 10,
};

struct job_slot {
	struct segment_job job;
	struct bytes input;
	struct supply *supply;
	uint64_t weight; /* the bytes of the track that it stands for */
	bool done;
	struct job_slot *next; /* that waits for a worker, or is spare */
};

struct supply {
	const struct track *track;
	struct segmenter segmenter;
	struct queue ahead; /* of slots */
	struct job_slot *taken;
	bool ended;
	bool busy;   /* a worker has STATE */
	void *state; /* of a chained decoder */
};

struct pipeline {
	struct pipeline_plan plan;
	struct supply *supplies;
	size_t depth;
	struct job_slot *spare;
	bool failed;
	struct error error;
	pthread_t workers[MAX_WORKERS];
	size_t worker_count;

	pthread_mutex_t lock; /* over the rest, and DONE and BUSY */
	pthread_cond_t work, result;
	struct job_slot *waiting;
	bool ending;
};

void *decoder_open(const struct decoder *decoder, const struct decoding *decoding)
{
	return decoder->open ? decoder->open(decoding) : (void *)decoding;
}

void decoder_close(const struct decoder *decoder, void *state)
{
	if (state && decoder->close)
		decoder->close(state);
}

/* With the lock held. NULL when the pipeline ends. */
static struct job_slot *await_work(struct pipeline *pipeline)
{
	for (; !pipeline->ending; pthread_cond_wait(&pipeline->work, &pipeline->lock)) {
		for (struct job_slot **link = &pipeline->waiting, *slot; (slot = *link);
		     link = &slot->next) {
			if (slot->supply->busy)
				continue;
			*link = slot->next;
			slot->supply->busy = slot->supply->track->decoder->chained;
			return slot;
		}
	}
	return NULL;
}

static void *run_worker(void *context)
{
	struct pipeline *pipeline = context;
	const struct decoding *decoding = pipeline->plan.decoding;
	/* This worker's decoder state for each stream whose decoder is not chained. */
	void **states = must_alloc(decoding->stream_count, sizeof(*states));

	pthread_mutex_lock(&pipeline->lock);
	for (struct job_slot *slot; (slot = await_work(pipeline));) {
		const struct track *track = slot->supply->track;
		void **state =
			track->decoder->chained ? &slot->supply->state : &states[track->stream];

		pthread_mutex_unlock(&pipeline->lock);
		if (!*state)
			*state = decoder_open(track->decoder, decoding);
		pipeline->plan.work(pipeline->plan.context, *state, &slot->job);
		pthread_mutex_lock(&pipeline->lock);
		slot->done = true;
		slot->supply->busy = false;
		pthread_cond_signal(&pipeline->result);
	}
	pthread_mutex_unlock(&pipeline->lock);
	for (size_t i = 0; i < decoding->track_count; i++) {
		decoder_close(decoding->tracks[i].decoder, states[decoding->tracks[i].stream]);
		states[decoding->tracks[i].stream] = NULL;
	}
	free(states);
	return NULL;
}

static void lay_supplies(struct pipeline *pipeline, size_t workers)
{
	const struct pipeline_plan *plan = &pipeline->plan;
	const struct decoding *decoding = plan->decoding;
	size_t at_once = plan->interleaved ? max_u64(decoding->track_count, 1) : 1;
	size_t flow_size =
		max_u64(FLOW_BYTES_IN_HAND / max_u64(at_once, 2 * workers), SMALLEST_SEGMENT);
	uint64_t total = 0;

	pipeline->depth = max_u64(3 * workers / at_once, 1);
	pipeline->supplies = must_alloc(decoding->track_count, sizeof(*pipeline->supplies));
	for (size_t i = 0; i < decoding->track_count; i++) {
		struct supply *supply = &pipeline->supplies[i];
		const struct track *track = &decoding->tracks[i];
		bool flow = plan->interleaved && track->decoder->content == CONTENT_FLOW;
		int32_t cpu = plan->filter->cpu;

		supply->track = track;
		supply->segmenter =
			segmenter_at(decoding, track, 0, flow ? flow_size : SEGMENT_SIZE);
		supply->ahead = QUEUE_OF(struct job_slot *);
		supply->ended = cpu >= 0 && track->cpu >= 0 && track->cpu != cpu;
		total += supply->ended ? 0 : track->size;
	}
	if (plan->progress) {
		plan->progress->done = 0;
		plan->progress->total = total;
	}
}

struct pipeline *pipeline_start(const struct pipeline_plan *plan, struct error *err)
{
	struct pipeline *pipeline = must_alloc(1, sizeof(*pipeline));
	size_t workers = min_u64(thread_cores(), MAX_WORKERS);

	pipeline->plan = *plan;
	pthread_mutex_init(&pipeline->lock, NULL);
	pthread_cond_init(&pipeline->work, NULL);
	pthread_cond_init(&pipeline->result, NULL);
	lay_supplies(pipeline, workers);
	while (pipeline->worker_count < workers &&
	       thread_start(&pipeline->workers[pipeline->worker_count], "decode", run_worker,
			    pipeline, err))
		pipeline->worker_count++;
	if (pipeline->worker_count)
		return pipeline;
	pipeline_end(pipeline, err);
	return NULL;
}

static void submit(struct pipeline *pipeline, struct job_slot *slot)
{
	struct job_slot **link = &pipeline->waiting;

	queue_push(&slot->supply->ahead, &slot);
	pthread_mutex_lock(&pipeline->lock);
	while (*link)
		link = &(*link)->next;
	*link = slot;
	pthread_cond_signal(&pipeline->work);
	pthread_mutex_unlock(&pipeline->lock);
}

static void cut_one(struct pipeline *pipeline, struct supply *supply)
{
	uint64_t before = supply->segmenter.offset;
	struct job_slot *slot = pipeline->spare;
	struct segment segment;

	if (!segmenter_next(&supply->segmenter, &segment, &pipeline->error)) {
		pipeline->failed |= supply->segmenter.failed;
		supply->ended = true;
		segmenter_free(&supply->segmenter);
		return;
	}
	if (slot)
		pipeline->spare = slot->next;
	else
		slot = must_alloc(1, sizeof(*slot));
	slot->input.size = slot->job.output.size = 0;
	bytes_add(&slot->input, segment.bytes, segment.size + segment.beyond);
	slot->job.segment = segment;
	slot->job.segment.bytes = slot->input.data;
	slot->supply = supply;
	slot->weight = supply->segmenter.offset - before;
	slot->done = false;
	slot->next = NULL;
	submit(pipeline, slot);
}

static void retire(struct pipeline *pipeline, struct supply *supply)
{
	struct progress *progress = pipeline->plan.progress;

	if (supply->taken) {
		supply->taken->next = pipeline->spare;
		pipeline->spare = supply->taken;
		if (progress)
			progress->done += supply->taken->weight;
		if (progress && progress->tick)
			progress->tick(progress);
	}
	supply->taken = NULL;
	if (progress && progress->cancel && !pipeline->failed) {
		error_set(&pipeline->error, "decoding was cancelled");
		pipeline->error.errnum = ECANCELED;
		pipeline->failed = true;
	}
}

struct segment_job *pipeline_next(struct pipeline *pipeline, size_t track)
{
	struct supply *supply = &pipeline->supplies[track];

	retire(pipeline, supply);
	while (!pipeline->failed && !supply->ended && supply->ahead.count <= pipeline->depth)
		cut_one(pipeline, supply);
	if (pipeline->failed || !supply->ahead.count)
		return NULL;
	supply->taken = *(struct job_slot **)queue_oldest(&supply->ahead);
	queue_pop(&supply->ahead);
	pthread_mutex_lock(&pipeline->lock);
	while (!supply->taken->done)
		pthread_cond_wait(&pipeline->result, &pipeline->lock);
	pthread_mutex_unlock(&pipeline->lock);
	return &supply->taken->job;
}

bool pipeline_has_failed(const struct pipeline *pipeline)
{
	return pipeline->failed;
}

static void free_slot(struct job_slot *slot)
{
	if (!slot)
		return;
	batch_free(&slot->job.batch);
	bytes_free(&slot->job.output);
	bytes_free(&slot->input);
	free(slot);
}

static void free_supply(struct supply *supply)
{
	for (size_t i = 0; i < supply->ahead.count; i++)
		free_slot(*(struct job_slot **)queue_at(&supply->ahead, i));
	free_slot(supply->taken);
	queue_free(&supply->ahead);
	segmenter_free(&supply->segmenter);
	decoder_close(supply->track->decoder, supply->state);
}

bool pipeline_end(struct pipeline *pipeline, struct error *err)
{
	bool good = !pipeline->failed;

	pthread_mutex_lock(&pipeline->lock);
	pipeline->ending = true;
	pthread_cond_broadcast(&pipeline->work);
	pthread_mutex_unlock(&pipeline->lock);
	for (size_t i = 0; i < pipeline->worker_count; i++)
		pthread_join(pipeline->workers[i], NULL);
	for (size_t i = 0; i < pipeline->plan.decoding->track_count; i++)
		free_supply(&pipeline->supplies[i]);
	for (struct job_slot *slot; (slot = pipeline->spare); free_slot(slot))
		pipeline->spare = slot->next;
	if (!good)
		*err = pipeline->error;
	pthread_cond_destroy(&pipeline->work);
	pthread_cond_destroy(&pipeline->result);
	pthread_mutex_destroy(&pipeline->lock);
	free(pipeline->supplies);
	free(pipeline);
	return good;
}
