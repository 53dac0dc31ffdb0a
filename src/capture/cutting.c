#include "capture/cutting.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/units.h"

/* The first position from POSITION on at which trace may be cut. */
static uint64_t align_cut(const struct ledger *ledger, uint64_t position)
{
	for (size_t i = 0; i < ledger->spans.count; i++) {
		const struct span *span = queue_at(&ledger->spans, i);
		uint64_t end = span->position + span->size;

		if (position < end)
			return end - (end - position) / ledger->source->record_size *
					     ledger->source->record_size;
	}
	return position;
}

bool cutting_copy(const struct ledger *ledger, const struct cut_request *request,
		  struct cutting *cutting, struct error *err)
{
	uint64_t first = max_u64(ledger_oldest(ledger), excess(ledger->written, request->most));
	uint64_t size;
	uint8_t *block;

	*cutting = (struct cutting){ 0 };
	cutting->wanted = request->whole ? first : max_u64(first, ledger->saved);
	if (cutting->wanted != ledger->saved)
		cutting->wanted = align_cut(ledger, cutting->wanted);
	cutting->position = cutting->wanted;
	/* Where nothing is overwritten, saved bytes have been given back to the writer. */
	if (ledger->overwritten && cutting->wanted == ledger->saved &&
	    ledger->saved < ledger->written)
		cutting->position = max_u64(first, excess(ledger->saved, 3 * ledger->sync_period));
	size = ledger->written - cutting->position;
	if (!size)
		return true;
	block = malloc(size);
	if (!block)
		return fail_errno(err, ENOMEM, "cannot copy %s of trace", format_size(size).text);
	for (size_t i = 0; i < ledger->spans.count; i++) {
		const struct span *span = queue_at(&ledger->spans, i);
		uint64_t skip = excess(cutting->position, span->position);

		if (skip < span->size)
			ledger_read(ledger, span->area, span->place + skip,
				    block + (span->position + skip - cutting->position),
				    span->size - skip);
	}
	cutting->bytes = extent_adopt(block, size);
	return true;
}

/* Spans that follow on from each other, and so make one chunk. */
struct run {
	const struct span *first;
	const struct span *last;
	uint64_t start;
	uint64_t end;
	uint64_t next_record; /* a position after START that is known to start a record */
};

static const uint8_t *bytes_at(const struct cutting *cutting, uint64_t position)
{
	return extent_memory(&cutting->bytes) + (position - cutting->position);
}

/* Moves the run's start to where a decoder can begin. */
static void trim_start(const struct ledger *ledger, const struct cutting *cutting, struct run *run)
{
	const struct source *source = ledger->source;
	const uint8_t *bytes = bytes_at(cutting, run->start);
	size_t at;

	if (run->start < cutting->wanted) {
		bool found = run->end > cutting->wanted &&
			     source->last_sync(bytes, run->end - run->start,
					       cutting->wanted - run->start, &at);

		run->start = found ? run->start + at : min_u64(cutting->wanted, run->end);
	} else if (source->find_record &&
		   (run->first->beheaded || run->start > run->first->position) &&
		   (run->start != ledger->saved || run->first->beheaded)) {
		bool found = source->find_record(bytes, run->next_record - run->start, &at);

		run->start = found ? run->start + at : run->next_record;
	}
}

static void add_chunk(const struct ledger *ledger, const struct cutting *cutting,
		      const struct run *run, const struct chunk *model, struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	struct chunk *chunk = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);

	*chunk = *model;
	chunk->kind = CHUNK_TRACE;
	chunk->position = run->start;
	chunk->restart = run->start > ledger->saved ||
			 (run->first->restart && run->start == run->first->position);
	chunk->aux_flags |= run->last->flags;
	chunk->cpu = ledger->areas[run->first->area].cpu;
	chunk->tid = ledger->areas[run->first->area].tid;
	chunk->time_ns = run->last->to_ns;
	chunk->bytes = extent_slice(&cutting->bytes, run->start - cutting->position,
				    run->end - run->start);
	summary->bytes += chunk->bytes.size;
	summary->from_ns = min_u64(summary->from_ns, run->first->from_ns);
}

/* Finds the run that begins at span *AT, and steps past it. */
static struct run next_run(const struct ledger *ledger, const struct cutting *cutting, size_t *at)
{
	struct run run = { .first = queue_at(&ledger->spans, (*at)++) };

	run.last = run.first;
	for (; *at < ledger->spans.count; ++*at) {
		const struct span *span = queue_at(&ledger->spans, *at);

		if (span->restart || span->beheaded || span->area != run.first->area)
			break;
		run.last = span;
	}
	run.start = max_u64(run.first->position, cutting->position);
	run.end = run.last->position + run.last->size;
	run.next_record = run.first->position + run.first->size;
	return run;
}

void cutting_deliver(struct ledger *ledger, struct cutting *cutting, const struct chunk *model,
		     struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	uint64_t dropped = ledger->written - ledger->saved;

	for (size_t at = 0; at < ledger->spans.count;) {
		const struct span *span = queue_at(&ledger->spans, at);
		struct run run;

		if (span->position + span->size <= cutting->position) {
			at++;
			continue;
		}
		run = next_run(ledger, cutting, &at);
		trim_start(ledger, cutting, &run);
		if (ledger->source->whole_records && (run.last->flags & PERF_AUX_FLAG_PARTIAL))
			run.end = run.start +
				  ledger->source->whole_records(bytes_at(cutting, run.start),
								run.end - run.start);
		if (run.start == run.end)
			continue;
		add_chunk(ledger, cutting, &run, model, snapshot);
		dropped -= excess(run.end, max_u64(run.start, ledger->saved));
	}
	summary->lost = tally_add(summary->lost, ledger_lost(ledger, dropped));
	summary->laps = ledger_laps(ledger, 0);
	summary->wrapped = summary->laps.value > 0 || ledger->overflowed;
	ledger->saved = ledger->written;
	ledger->doubt = false;
	ledger->unseen = 0;
	ledger->overcount = 0;
	extent_release(&cutting->bytes);
}
