/* Parses a snapshot file, falling back to the second copy of a damaged section. */
#include "store/file/unpack.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "store/file/frames.h"
#include "store/file/section.h"
#include "store/perfdata/bounds.h"

struct unpacker {
	const struct extent *file;
	struct damage *damage;
	struct error *err;
	bool stopped; /* ERR says why */
	bool has_footer;
	struct footer footer;
	uint64_t shift; /* actual minus recorded file size, modulo 2^64 */
	uint64_t front; /* the end of the leading sections read so far */
	struct bytes payload;
	struct data_frames frames;
	struct extent image;
};

static PRINTF_LIKE(2, 3) void note_damage(struct unpacker *unpacker, const char *format, ...)
{
	va_list args;

	if (unpacker->damage->text[0])
		return;
	va_start(args, format);
	(void)vsnprintf(unpacker->damage->text, sizeof(unpacker->damage->text), format, args);
	va_end(args);
}

static bool read_section(struct unpacker *unpacker, uint64_t *at, enum section_kind kind)
{
	enum section_status status;

	if (unpacker->stopped)
		return false;
	status = section_read(unpacker->file, at, kind, &unpacker->payload, unpacker->err);
	unpacker->stopped = status == SECTION_NEWER || status == SECTION_UNREADABLE;
	return status == SECTION_VALID;
}

/* Reads a section after the frames. It must lie exactly between the offsets from the footer. */
static bool read_trailing(struct unpacker *unpacker, uint64_t start, uint64_t end,
			  enum section_kind kind)
{
	uint64_t at = start + unpacker->shift;

	return unpacker->has_footer && read_section(unpacker, &at, kind) &&
	       at == end + unpacker->shift;
}

static void read_footer(struct unpacker *unpacker)
{
	uint64_t size = unpacker->file->size, at = sub_sat(size, FOOTER_SIZE);

	unpacker->has_footer = read_section(unpacker, &at, SECTION_FOOTER) &&
			       unpacker->payload.size == sizeof(unpacker->footer);
	if (!unpacker->has_footer) {
		note_damage(unpacker, "it is truncated, or its footer is damaged");
		return;
	}
	memcpy(&unpacker->footer, unpacker->payload.data, sizeof(unpacker->footer));
	unpacker->shift = size - unpacker->footer.size;
	if (unpacker->shift)
		note_damage(unpacker, "it has %" PRIu64 " bytes, but should have %" PRIu64, size,
			    unpacker->footer.size);
}

static bool fail_unreadable(struct unpacker *unpacker)
{
	if (unpacker->stopped)
		return false;
	if (!unpacker->file->size)
		error_set(unpacker->err, "it is empty");
	else if (!section_has_magic(unpacker->file))
		error_set(unpacker->err, "it is not a snapshot file, or is damaged at both ends");
	else
		error_set(unpacker->err, "%s, and what is left cannot be read",
			  unpacker->damage->text);
	return fail_remedy(unpacker->err,
			   "restore it from a copy; 'zstd -dc' may recover part of it");
}

/*
 * Reads the next leading section, or else its copy from START to END, and sets CODEC to parse it.
 */
static bool read_either_copy(struct unpacker *unpacker, enum section_kind kind, uint64_t start,
			     uint64_t end, struct codec *codec)
{
	if (!read_section(unpacker, &unpacker->front, kind)) {
		note_damage(unpacker, "its %s is damaged",
			    kind == SECTION_LAYOUT ? "layout" : "summary");
		if (!read_trailing(unpacker, start, end, kind))
			return fail_unreadable(unpacker);
	}
	codec->in = cursor_over(unpacker->payload.data, unpacker->payload.size);
	return true;
}

static bool read_summary(struct unpacker *unpacker, struct summary_section *section)
{
	const struct footer *footer = &unpacker->footer;
	struct codec codec = { 0 };

	*section = (struct summary_section){ 0 };
	read_footer(unpacker);
	if (!read_either_copy(unpacker, SECTION_SUMMARY, footer->summary_section, footer->layout,
			      &codec))
		return false;
	summary_section_code(&codec, section);
	if (!codec.in.failed)
		return true;
	summary_section_free(section);
	note_damage(unpacker, "its summary is malformed");
	return fail_unreadable(unpacker);
}

bool unpack_summary_section(const struct extent *file, struct summary_section *section,
			    struct damage *damage, struct error *err)
{
	struct unpacker unpacker = { .file = file, .damage = damage, .err = err };
	bool done;

	*damage = (struct damage){ 0 };
	done = read_summary(&unpacker, section);
	bytes_free(&unpacker.payload);
	return done;
}

static bool lies_within(struct file_range range, uint64_t size)
{
	return range.offset <= size && range.size <= size - range.offset;
}

static bool is_consistent(const struct layout *layout)
{
	const struct snapshot *snapshot = layout->snapshot;
	const struct file_ranges *file_ranges = &layout->file_ranges;
	uint64_t room = file_ranges->size;

	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		const struct chunk *chunk = &snapshot->chunks[i];
		struct file_range range = file_ranges->chunks[i];

		if (!lies_within(range, file_ranges->size) || range.size > room ||
		    chunk->stream_offset >= UNKNOWN - range.size ||
		    (chunk->kind != CHUNK_SIDEBAND &&
		     chunk->buffer >= snapshot->summary.buffer_count))
			return false;
		room -= range.size;
	}
	return snapshot->event_count &&
	       file_ranges->size <= (uint64_t)MAX_FRAMES * MAX_FRAME_BYTES &&
	       lies_within(file_ranges->state, file_ranges->size) &&
	       file_ranges->state.size <= MAX_STATE_BYTES &&
	       lies_within(file_ranges->tracing_data, file_ranges->size);
}

static bool read_layout(struct unpacker *unpacker, struct layout *layout)
{
	const struct footer *footer = &unpacker->footer;
	struct codec codec = { 0 };

	if (!read_either_copy(unpacker, SECTION_LAYOUT, footer->layout, footer->index, &codec))
		return false;
	layout_code(&codec, layout);
	if (!codec.in.failed && is_consistent(layout))
		return true;
	note_damage(unpacker, "its layout is malformed");
	return fail_unreadable(unpacker);
}

static bool read_index(struct unpacker *unpacker, uint64_t image_size)
{
	const struct footer *footer = &unpacker->footer;
	struct data_frames *frames = &unpacker->frames;
	const struct data_frame *last;

	if (!read_trailing(unpacker, footer->index, footer->size - FOOTER_SIZE, SECTION_INDEX) ||
	    !frames_from_index(&unpacker->payload, footer->frames, frames) || !frames->count)
		return false;
	last = &frames->items[frames->count - 1];
	return last->stored_at + last->stored_size == footer->summary_section &&
	       frames_size(frames) == image_size;
}

static void check_copies(struct unpacker *unpacker)
{
	const struct footer *footer = &unpacker->footer;

	if (!read_trailing(unpacker, footer->summary_section, footer->layout, SECTION_SUMMARY))
		note_damage(unpacker, "the copy of its summary is damaged");
	if (!read_trailing(unpacker, footer->layout, footer->index, SECTION_LAYOUT))
		note_damage(unpacker, "the copy of its layout is damaged");
	if (unpacker->front != footer->frames)
		note_damage(unpacker, "its frames do not follow its layout");
}

static void find_frames(struct unpacker *unpacker, uint64_t image_size, enum unpack_checks checks)
{
	struct data_frames *frames = &unpacker->frames;
	size_t lost;

	if (!read_index(unpacker, image_size)) {
		note_damage(unpacker, "its index is damaged");
		free(frames->items);
		*frames = (struct data_frames){ 0 };
		frames_from_search(unpacker->file, unpacker->front, frames);
		return;
	}
	if (checks == UNPACK_TRUST && !unpacker->damage->text[0])
		return;
	lost = frames_check(unpacker->file, frames, unpacker->shift, checks == UNPACK_VERIFY);
	if (lost)
		note_damage(unpacker, "%zu of its %zu frames %s damaged", lost, frames->count,
			    lost == 1 ? "is" : "are");
	check_copies(unpacker);
}

/* Returns the next run of intact bytes in *REST, and advances *REST. The size is 0 at the end. */
static struct file_range next_intact(const struct data_frames *frames, struct file_range *rest)
{
	uint64_t end = rest->offset + rest->size, from, to;
	size_t at = frames_find(frames, rest->offset);

	while (at < frames->count && frames->items[at].at < end && frames->items[at].lost)
		at++;
	from = at < frames->count ? min_u64(max_u64(frames->items[at].at, rest->offset), end) : end;
	for (to = from; at < frames->count && to < end && !frames->items[at].lost; at++)
		to = min_u64(frames->items[at].at + frames->items[at].size, end);
	*rest = (struct file_range){ to, end - to };
	return (struct file_range){ from, to - from };
}

static struct extent slice(const struct unpacker *unpacker, struct file_range range)
{
	return range.size ? extent_slice(&unpacker->image, range.offset, range.size)
			  : (struct extent){ 0 };
}

static void count_loss(struct summary *summary, const struct chunk *chunk, uint64_t lost)
{
	struct buffer_summary *buffer;

	if (!lost || chunk->kind == CHUNK_SIDEBAND)
		return;
	buffer = &summary->buffers[chunk->buffer];
	buffer->bytes = sub_sat(buffer->bytes, lost);
	buffer->lost = tally_add(buffer->lost, tally_of(lost, CERTAINTY_EXACT));
}

/* Adds CHUNK to the snapshot: whole, or as the parts of it that lie in intact frames. */
static void attach_chunk(struct unpacker *unpacker, struct snapshot *snapshot,
			 const struct chunk *chunk, struct file_range whole)
{
	struct file_range rest = whole;
	uint64_t lost = whole.size;

	do {
		struct file_range part = next_intact(&unpacker->frames, &rest);
		uint64_t skipped = part.offset - whole.offset;
		struct chunk *kept;

		if (!part.size && whole.size)
			break;
		kept = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);
		*kept = *chunk;
		kept->stream_offset += skipped;
		kept->repeated = min_u64(sub_sat(chunk->repeated, skipped), part.size);
		kept->restart |= skipped > 0;
		kept->bytes = slice(unpacker, part);
		lost -= part.size;
	} while (rest.size);
	unpacker->damage->lost_bytes += lost;
	count_loss(&snapshot->summary, chunk, lost);
}

/* The state is one extent, so the intact parts of a damaged one are joined in memory. */
static struct extent attach_state(struct unpacker *unpacker, struct file_range whole)
{
	struct file_range rest = whole, part = next_intact(&unpacker->frames, &rest);
	struct bytes kept = { 0 };
	struct error ignored;

	if (part.size == whole.size)
		return slice(unpacker, whole);
	for (; part.size; part = next_intact(&unpacker->frames, &rest))
		if (!extent_read(&unpacker->image, part.offset, bytes_extend(&kept, part.size),
				 part.size, &ignored))
			kept.size -= part.size;
	unpacker->damage->lost_bytes += whole.size - kept.size;
	return kept.data ? extent_adopt(kept.data, kept.size) : (struct extent){ 0 };
}

static void attach_extents(struct unpacker *unpacker, struct layout *layout)
{
	struct snapshot *snapshot = layout->snapshot;
	struct file_range tracing_data = layout->file_ranges.tracing_data, rest = tracing_data;
	struct chunk *listed = snapshot->chunks;
	size_t count = snapshot->chunk_count;

	snapshot->state = attach_state(unpacker, layout->file_ranges.state);
	if (next_intact(&unpacker->frames, &rest).size == tracing_data.size)
		snapshot->tracing_data = slice(unpacker, tracing_data);
	snapshot->chunks = NULL;
	snapshot->chunk_count = 0;
	for (size_t i = 0; i < count; i++)
		attach_chunk(unpacker, snapshot, &listed[i], layout->file_ranges.chunks[i]);
	free(listed);
}

static bool read_file(struct unpacker *unpacker, const char *name, enum unpack_checks checks,
		      struct layout *layout)
{
	struct summary_section section;

	if (!read_summary(unpacker, &section))
		return false;
	layout->snapshot->summary = section.summary;
	summary_init(&section.summary);
	summary_section_free(&section);
	if (!read_layout(unpacker, layout))
		return false;
	find_frames(unpacker, layout->file_ranges.size, checks);
	if (unpacker->stopped)
		return false;
	unpacker->image = frames_extent(unpacker->file, &unpacker->frames, name);
	attach_extents(unpacker, layout);
	return true;
}

bool unpack_snapshot(const struct extent *file, const char *name, enum unpack_checks checks,
		     struct layout *layout, struct damage *damage, struct error *err)
{
	struct unpacker unpacker = { .file = file, .damage = damage, .err = err };
	bool done;

	*damage = (struct damage){ 0 };
	*layout = (struct layout){ .snapshot = snapshot_new() };
	done = read_file(&unpacker, name, checks, layout);
	bytes_free(&unpacker.payload);
	free(unpacker.frames.items);
	extent_release(&unpacker.image);
	if (!done) {
		layout_free(layout);
		snapshot_free(layout->snapshot);
		layout->snapshot = NULL;
	}
	return done;
}
