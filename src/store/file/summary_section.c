/* Encodes and decodes the summary section. */
#include "store/file/summary_section.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/streams.h"
#include "store/perfdata/bounds.h"

struct stream_range *summary_section_ranges(const struct snapshot *snapshot)
{
	const struct summary *summary = &snapshot->summary;
	struct stream_range *ranges = must_alloc(summary->buffer_count, sizeof(*ranges));

	for (size_t i = 0; i < summary->buffer_count; i++)
		ranges[i] = (struct stream_range){ UNKNOWN, UNKNOWN };
	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		const struct chunk *chunk = &snapshot->chunks[i];
		uint64_t end = chunk_end(chunk);
		struct stream_range *range;

		if (chunk->kind == CHUNK_SIDEBAND || chunk->buffer >= summary->buffer_count ||
		    chunk->generation != summary->buffers[chunk->buffer].generation)
			continue;
		range = &ranges[chunk->buffer];
		range->end = range->end == UNKNOWN ? end : max_u64(range->end, end);
		range->start = min_u64(range->start, chunk->stream_offset);
	}
	return ranges;
}

static void code_tally(struct codec *codec, struct tally *tally)
{
	code_u64(codec, &tally->value);
	code_choice(codec, &tally->certainty, CERTAINTY_UNKNOWN);
}

static void code_buffer(struct codec *codec, struct buffer_summary *buffer,
			struct stream_range *range)
{
	size_t group = code_group_begin(codec);

	code_u32(codec, &buffer->index);
	code_u32(codec, &buffer->generation);
	code_i32(codec, &buffer->cpu);
	code_i32(codec, &buffer->tid);
	code_text(codec, &buffer->cpus);
	code_u64(codec, &buffer->size);
	code_u64(codec, &range->start);
	code_u64(codec, &range->end);
	code_u64(codec, &buffer->bytes);
	code_u64(codec, &buffer->repeated_bytes);
	code_tally(codec, &buffer->lost);
	code_tally(codec, &buffer->laps);
	code_bool(codec, &buffer->wrapped);
	code_u64(codec, &buffer->holds_ns);
	code_u64(codec, &buffer->from_ns);
	code_u64(codec, &buffer->to_ns);
	code_u64(codec, &buffer->pause_ns);
	code_u64(codec, &buffer->flags.truncated);
	code_u64(codec, &buffer->flags.partial);
	code_u64(codec, &buffer->flags.collision);
	code_u64(codec, &buffer->flags.lost_records);
	if (code_group_has_more(codec)) {
		code_u64(codec, &buffer->since_ns);
		code_u64(codec, &buffer->until_ns);
		code_bool(codec, &buffer->limited);
	}
	code_group_end(codec, group);
}

static void code_summary(struct codec *codec, struct summary *summary)
{
	size_t group = code_group_begin(codec);

	code_u64(codec, &summary->id);
	code_u64(codec, &summary->wall_ns);
	code_u64(codec, &summary->time_ns);
	code_text(codec, &summary->trigger);
	code_text(codec, &summary->detail);
	code_text(codec, &summary->source);
	code_text(codec, &summary->event);
	code_text(codec, &summary->target);
	code_text(codec, &summary->recording);
	code_text(codec, &summary->boot);
	code_text(codec, &summary->undecodable);
	code_choice(codec, &summary->mode, MODE_FULL);
	code_bool(codec, &summary->sampled);
	code_bool(codec, &summary->whole);
	code_u64(codec, &summary->pause_ns);
	code_u64(codec, &summary->gap_ns);
	code_u64(codec, &summary->call_ns);
	code_i32(codec, &summary->trigger_tid);
	code_group_end(codec, group);
}

void summary_section_code(struct codec *codec, struct summary_section *section)
{
	struct summary *summary = &section->summary;

	code_summary(codec, summary);
	CODE_LIST(codec, summary->buffers, summary->buffer_count, MAX_BUFFERS);
	if (!codec->out)
		section->ranges = must_alloc(summary->buffer_count, sizeof(*section->ranges));
	for (size_t i = 0; i < summary->buffer_count; i++)
		code_buffer(codec, &summary->buffers[i], &section->ranges[i]);
	CODE_LIST(codec, section->dso_refs, section->dso_ref_count, MAX_OBJECTS);
	for (size_t i = 0; i < section->dso_ref_count; i++) {
		code_u64(codec, &section->dso_refs[i].tag);
		code_u64(codec, &section->dso_refs[i].uses);
	}
}

void summary_section_free(struct summary_section *section)
{
	summary_free(&section->summary);
	free(section->ranges);
	free(section->dso_refs);
	*section = (struct summary_section){ .summary = section->summary };
}
