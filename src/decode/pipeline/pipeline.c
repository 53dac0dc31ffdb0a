/* The pool of decoding threads, and the queue of segments for each track. */
#include "decode/pipeline/pipeline.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/queue.h"
#include "base/thread.h"
#include "decode/pipeline/segmenter.h"

enum {
	MAX_WORKERS = 8, /* the single consumer cannot keep up with more */
	SEGMENT_SIZE = 64 << 10,
	/*
	 * One byte of trace can expand to 200 bytes of steps, and each track has two segments in
	 * flight.
	 */
	FLOW_BYTES_IN_FLIGHT = 128 << 10,
	MIN_SEGMENT_SIZE = 4 << 10,
};

struct job_slot {
	struct segment_job job;
	struct bytes input;
	struct feed *feed;
	uint64_t weight; /* how many bytes of the track it covers */
	bool done;
	struct job_slot *next; /* in the waiting list or the spare list */
};

struct feed {
	const struct track *track;
	struct segmenter segmenter;
	uint64_t end;       /* no segment starts at or after this offset */
	struct queue ahead; /* of slots */
	struct job_slot *taken;
	bool ended;
	bool busy;   /* a worker is using STATE */
	void *state; /* of a chained decoder */
};

struct pipeline {
	struct pipeline_plan plan;
	struct feed *feeds;
	size_t depth;
	struct job_slot *spare;
	bool failed;
	struct error error;
	pthread_t workers[MAX_WORKERS];
	size_t worker_count;

	pthread_mutex_t lock; /* protects the members below, and DONE and BUSY */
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

/* Call with the lock held. Returns NULL when the pipeline is shutting down. */
static struct job_slot *await_work(struct pipeline *pipeline)
{
	for (; !pipeline->ending; pthread_cond_wait(&pipeline->work, &pipeline->lock)) {
		for (struct job_slot **link = &pipeline->waiting, *slot; (slot = *link);
		     link = &slot->next) {
			if (slot->feed->busy)
				continue;
			*link = slot->next;
			slot->feed->busy = slot->feed->track->decoder->chained;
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
		const struct track *track = slot->feed->track;
		void **state =
			track->decoder->chained ? &slot->feed->state : &states[track->stream];

		pthread_mutex_unlock(&pipeline->lock);
		if (!*state)
			*state = decoder_open(track->decoder, decoding);
		pipeline->plan.work(pipeline->plan.context, *state, &slot->job);
		pthread_mutex_lock(&pipeline->lock);
		slot->done = true;
		slot->feed->busy = false;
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

static void init_feeds(struct pipeline *pipeline, size_t workers)
{
	const struct pipeline_plan *plan = &pipeline->plan;
	const struct decoding *decoding = plan->decoding;
	size_t at_once = plan->interleaved ? max_u64(decoding->track_count, 1) : 1;
	size_t flow_size =
		max_u64(FLOW_BYTES_IN_FLIGHT / max_u64(at_once, 2 * workers), MIN_SEGMENT_SIZE);
	uint64_t total = 0;

	pipeline->depth = max_u64(3 * workers / at_once, 1);
	pipeline->feeds = must_alloc(decoding->track_count, sizeof(*pipeline->feeds));
	for (size_t i = 0; i < decoding->track_count; i++) {
		struct feed *feed = &pipeline->feeds[i];
		const struct track *track = &decoding->tracks[i];
		bool flow = plan->interleaved && track->decoder->content == CONTENT_FLOW;
		struct period wanted = { plan->filter->from_ns, plan->filter->to_ns };
		struct track_part part;

		feed->track = track;
		feed->ahead = QUEUE_OF(struct job_slot *);
		feed->ended = track_is_excluded(track, plan->filter->cpu);
		if (feed->ended)
			continue;
		part = plan->parts ? plan->parts[i] : track_seek(decoding, track, wanted, 0);
		feed->segmenter =
			segmenter_at(decoding, track, part.start, flow ? flow_size : SEGMENT_SIZE);
		feed->end = part.end;
		total += sub_sat(part.end, feed->segmenter.offset);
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
	init_feeds(pipeline, workers);
	while (pipeline->worker_count < workers &&
	       thread_start(&pipeline->workers[pipeline->worker_count], "decode", run_worker,
			    pipeline, err))
		pipeline->worker_count++;
	if (pipeline->worker_count)
		return pipeline;
	pipeline_end(pipeline, err);
	return NULL;
}

static void cut_one(struct pipeline *pipeline, struct feed *feed)
{
	uint64_t before = feed->segmenter.offset;
	struct job_slot *slot = pipeline->spare, **link = &pipeline->waiting;
	struct segment segment;

	if (before >= feed->end || !segmenter_next(&feed->segmenter, &segment, &pipeline->error)) {
		pipeline->failed |= feed->segmenter.failed;
		feed->ended = true;
		segmenter_free(&feed->segmenter);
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
	slot->feed = feed;
	slot->weight = min_u64(feed->segmenter.offset, feed->end) - before;
	slot->done = false;
	slot->next = NULL;
	queue_push(&feed->ahead, &slot);
	pthread_mutex_lock(&pipeline->lock);
	while (*link)
		link = &(*link)->next;
	*link = slot;
	pthread_cond_signal(&pipeline->work);
	pthread_mutex_unlock(&pipeline->lock);
}

static void retire(struct pipeline *pipeline, struct feed *feed)
{
	struct progress *progress = pipeline->plan.progress;

	if (feed->taken) {
		feed->taken->next = pipeline->spare;
		pipeline->spare = feed->taken;
		if (progress)
			progress->done += feed->taken->weight;
		if (progress && progress->tick)
			progress->tick(progress);
	}
	feed->taken = NULL;
	if (progress && progress->cancel && !pipeline->failed) {
		error_set(&pipeline->error, "decoding was cancelled");
		pipeline->error.errnum = ECANCELED;
		pipeline->failed = true;
	}
}

struct segment_job *pipeline_next(struct pipeline *pipeline, size_t track)
{
	struct feed *feed = &pipeline->feeds[track];

	retire(pipeline, feed);
	while (!pipeline->failed && !feed->ended && feed->ahead.count <= pipeline->depth)
		cut_one(pipeline, feed);
	if (pipeline->failed || !feed->ahead.count)
		return NULL;
	feed->taken = *(struct job_slot **)queue_oldest(&feed->ahead);
	queue_pop(&feed->ahead);
	pthread_mutex_lock(&pipeline->lock);
	while (!feed->taken->done)
		pthread_cond_wait(&pipeline->result, &pipeline->lock);
	pthread_mutex_unlock(&pipeline->lock);
	return &feed->taken->job;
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

bool pipeline_end(struct pipeline *pipeline, struct error *err)
{
	bool good = !pipeline->failed;

	pthread_mutex_lock(&pipeline->lock);
	pipeline->ending = true;
	pthread_cond_broadcast(&pipeline->work);
	pthread_mutex_unlock(&pipeline->lock);
	for (size_t i = 0; i < pipeline->worker_count; i++)
		pthread_join(pipeline->workers[i], NULL);
	for (size_t k = 0; k < pipeline->plan.decoding->track_count; k++) {
		struct feed *feed = &pipeline->feeds[k];

		for (size_t i = 0; i < feed->ahead.count; i++)
			free_slot(*(struct job_slot **)queue_at(&feed->ahead, i));
		free_slot(feed->taken);
		queue_free(&feed->ahead);
		segmenter_free(&feed->segmenter);
		decoder_close(feed->track->decoder, feed->state);
	}
	for (struct job_slot *slot; (slot = pipeline->spare); free_slot(slot))
		pipeline->spare = slot->next;
	if (!good)
		*err = pipeline->error;
	pthread_cond_destroy(&pipeline->work);
	pthread_cond_destroy(&pipeline->result);
	pthread_mutex_destroy(&pipeline->lock);
	free(pipeline->feeds);
	free(pipeline);
	return good;
}
