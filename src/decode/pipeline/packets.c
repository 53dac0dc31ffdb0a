/* Lists packets by the page, prints them all, or counts them by type. */
#include "decode/pipeline/packets.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/pipeline/pipeline.h"
#include "decode/pipeline/put.h"
#include "decode/pipeline/segmenter.h"

enum {
	LISTING_PAGE_SIZE = 16 << 10,
	SHOWN_BYTES = 16,
	HEX_COLUMN = 3 * 9,
	LINE_SIZE = 128 + PACKET_DETAIL_SIZE,
	COUNT_SLOTS = 256, /* more than any decoder has names */
};

/* A chained decoder cannot resume where it stopped, so its pages end just before a sync point. */
struct page {
	const struct packet_sink *sink;
	uint64_t from, limit, end;
	bool begun;
};

static void add_to_page(void *context, const struct packet *packet)
{
	struct page *page = context;

	if (page->end == UNKNOWN && packet->role == PACKET_SYNC && packet->offset >= page->limit)
		page->end = packet->offset;
	page->begun |= packet->offset == page->from ||
		       (packet->offset > page->from && packet->role != PACKET_PLAIN);
	if (page->begun && page->end == UNKNOWN && packet->offset >= page->from)
		page->sink->take(page->sink->context, packet);
}

/*
 * Decoding starts before *OFFSET, because record boundaries, and the trace IDs of CoreSight frames,
 * are known only after some earlier trace.
 */
bool packets_page(const struct decoding *decoding, const struct track *track, uint64_t *offset,
		  const struct packet_sink *sink, struct error *err)
{
	bool chained = track->decoder->chained;
	struct page page = { sink, *offset, chained ? *offset + LISTING_PAGE_SIZE : UNKNOWN,
			     UNKNOWN, false };
	struct packet_sink through = { add_to_page, &page, sink->terse, sink->anonymous };
	struct segmenter segmenter = segmenter_at(
		decoding, track, sub_sat(*offset, LISTING_PAGE_SIZE), LISTING_PAGE_SIZE);
	void *state = decoder_open(track->decoder, decoding);
	struct segment segment;

	while (page.end == UNKNOWN && segmenter_next(&segmenter, &segment, err)) {
		if (segmenter.offset <= *offset && !chained)
			continue;
		track->decoder->list(state, &segment, &through);
		if (page.begun && page.end == UNKNOWN && (!chained || segment.closing))
			page.end = segmenter.offset;
	}
	*offset = min_u64(page.end, track->size);
	decoder_close(track->decoder, state);
	segmenter_free(&segmenter);
	return !segmenter.failed;
}

struct packet_pass {
	const struct decoding *decoding;
	const struct trace_filter *filter;
	void (*take)(void *job, const struct packet *packet);
	bool terse;
};

struct filtered {
	const struct packet_pass *pass;
	struct segment_job *job;
};

static void filter_packet(void *context, const struct packet *packet)
{
	const struct filtered *filtered = context;
	const struct decoding *decoding = filtered->pass->decoding;
	struct owner owner = { .pid = -1, .tid = -1 };

	if (packet->context >= 0)
		owner = owner_by_context(decoding, packet->cpu, (uint32_t)packet->context,
					 packet->time_ns);
	else if (filtered->job->segment.decoder->source)
		owner = owner_by_records(decoding, &filtered->job->segment, packet->cpu,
					 packet->time_ns);
	if (filter_accepts(filtered->pass->filter, packet->cpu, owner.pid, owner.tid,
			   packet->time_ns))
		filtered->pass->take(filtered->job, packet);
}

static void list_job(const void *context, void *state, struct segment_job *job)
{
	const struct packet_pass *pass = context;
	struct filtered filtered = { pass, job };
	struct packet_sink sink = { filter_packet, &filtered, pass->terse, false };

	if (filter_is_empty(pass->filter))
		sink = (struct packet_sink){ pass->take, job, pass->terse, true };
	if (pass->terse)
		bytes_add_zeros(&job->output, COUNT_SLOTS * sizeof(struct packet_count));
	job->segment.decoder->list(state, &job->segment, &sink);
}

/* The two hex digits of each byte value, followed by two spaces. */
#define CELLS(high)                                                                                \
	high "0  " high "1  " high "2  " high "3  " high "4  " high "5  " high "6  " high          \
	     "7  " high "8  " high "9  " high "a  " high "b  " high "c  " high "d  " high          \
	     "e  " high "f  "

static char *put_bytes(char *at, const uint8_t *bytes, size_t count)
{
	/* clang-format off */
	static const char cells[] =
		CELLS("0") CELLS("1") CELLS("2") CELLS("3") CELLS("4") CELLS("5") CELLS("6")
		CELLS("7") CELLS("8") CELLS("9") CELLS("a") CELLS("b") CELLS("c") CELLS("d")
		CELLS("e") CELLS("f");
	/* clang-format on */

	memset(at, ' ', 32);
	for (size_t i = 0; i < count; i++)
		memcpy(at + 2 + 3 * i, cells + 4 * (size_t)bytes[i], 4);
	return at + 2 + max_u64(3 * count, HEX_COLUMN) + 1;
}

static void print_packet(void *job, const struct packet *packet)
{
	struct bytes *text = &((struct segment_job *)job)->output;
	size_t detail_size = packet->detail_size;
	char *at;

	if (text->capacity - text->size < LINE_SIZE)
		text->size = (size_t)(bytes_extend(text, LINE_SIZE) - text->data);
	at = put_digits((char *)text->data + text->size, packet->offset, 8);
	at = put_bytes(at, packet->bytes, min_u64(packet->size, SHOWN_BYTES));
	for (const char *letter = packet->name; *letter; letter++)
		*at++ = *letter;
	*at = ' ';
	at += detail_size > 0;
	/* The text is so short that a call to libc would be slower. */
	for (size_t i = 0; i < detail_size; i += 16)
		memcpy(at + i, packet->detail + i, 16);
	at[detail_size] = '\n';
	text->size = (size_t)((uint8_t *)at + detail_size + 1 - text->data);
}

static void describe_opening(char *out, size_t size, const struct segment *segment,
			     const struct track *track, bool first)
{
	const struct buffer_summary *buffer = track->buffer;

	out[0] = '\0';
	if (first && buffer->cpu >= 0)
		text_append(out, size, "# cpu %d", buffer->cpu);
	else if (first && buffer->tid >= 0)
		text_append(out, size, "# thread %d", buffer->tid);
	else if (first)
		text_append(out, size, "# buffer %u", buffer->index);
	if (first)
		text_append(out, size, ": %" PRIu64 " bytes\n", track->size);
	if (segment->opening == GAP_OVERFLOW)
		text_append(out, size, "# gap: the buffer overflowed\n");
	else if (segment->opening == GAP_MISSING && segment->missing == UNKNOWN)
		text_append(out, size, "# gap of unknown size\n");
	else if (segment->opening == GAP_MISSING)
		text_append(out, size, "# gap: %s%" PRIu64 " bytes are missing\n",
			    buffer->lost.certainty == CERTAINTY_EXACT ? "" : "at least ",
			    segment->missing);
	else if (segment->opening == GAP_START && !first)
		text_append(out, size, "# the trace restarts\n");
}

bool packets_print(const struct decoding *decoding, const struct trace_filter *filter,
		   struct progress *progress, text_writer write, void *context, struct error *err)
{
	struct packet_pass pass = { decoding, filter, print_packet, false };
	struct pipeline_plan plan = { decoding, filter, progress, false, list_job, &pass, NULL };
	struct pipeline *pipeline = pipeline_start(&plan, err);
	bool good = pipeline;

	for (size_t i = 0; good && i < decoding->track_count; i++) {
		bool first = true;
		char heading[160];

		for (struct segment_job *job; good && (job = pipeline_next(pipeline, i));) {
			if (!job->output.size)
				continue;
			describe_opening(heading, sizeof(heading), &job->segment,
					 &decoding->tracks[i], first);
			good = write(context, heading, strlen(heading), err) &&
			       write(context, job->output.data, job->output.size, err);
			first = false;
		}
	}
	return pipeline && pipeline_end(pipeline, err) && good;
}

static void count_packet(void *job, const struct packet *packet)
{
	struct packet_count *slots = (void *)((struct segment_job *)job)->output.data;
	size_t at = (uintptr_t)packet->name % COUNT_SLOTS;

	while (slots[at].name && slots[at].name != packet->name)
		at = (at + 1) % COUNT_SLOTS;
	slots[at].name = packet->name;
	slots[at].count++;
}

static void add_counts(struct packet_counts *counts, const struct packet_count *slots)
{
	for (const struct packet_count *slot = slots; slot < slots + COUNT_SLOTS; slot++) {
		size_t row = 0;

		if (!slot->name)
			continue;
		while (row < counts->count && strcmp(counts->rows[row].name, slot->name) != 0)
			row++;
		if (row == counts->count)
			ARRAY_ADD(counts->rows, counts->count)->name = slot->name;
		counts->rows[row].count += slot->count;
	}
}

static int compare_counts(const void *left, const void *right)
{
	const struct packet_count *a = left, *b = right;

	return a->count != b->count ? compare_u64(b->count, a->count) : strcmp(a->name, b->name);
}

bool packets_count(const struct decoding *decoding, const struct trace_filter *filter,
		   struct progress *progress, struct packet_counts *counts, struct error *err)
{
	struct packet_pass pass = { decoding, filter, count_packet, true };
	struct pipeline_plan plan = { decoding, filter, progress, false, list_job, &pass, NULL };
	struct pipeline *pipeline = pipeline_start(&plan, err);

	*counts = (struct packet_counts){ 0 };
	for (size_t i = 0; pipeline && i < decoding->track_count; i++)
		for (struct segment_job *job; (job = pipeline_next(pipeline, i));)
			add_counts(counts, (const void *)job->output.data);
	if (counts->count)
		qsort(counts->rows, counts->count, sizeof(*counts->rows), compare_counts);
	return pipeline && pipeline_end(pipeline, err);
}
