/* Splits a snapshot's perf.data into frames, and writes them with the metadata sections. */
#include "store/file/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "arch/source.h"
#include "base/file.h"
#include "base/records.h"
#include "base/thread.h"
#include "store/file/compressor.h"
#include "store/file/layout.h"
#include "store/file/section.h"
#include "store/perfdata/bounds.h"
#include "store/perfdata/perf_image.h"

enum {
	/*
	 * A piece this large starts a new frame, so that damage to one buffer does not affect
	 * others.
	 */
	LARGE_PIECE = 256 << 10,
	WRITE_OUT_BYTES = 2 << 20,
	COMPRESSOR_MEMORY = 16 << 20, /* its part of a recording's memory budget */
};

struct packer {
	const struct pack_params *params;
	int fd;
	uint64_t written;
	uint64_t written_out; /* writeback has been started for this many bytes */
	struct compressor *compressor;
	uint8_t *plain; /* the frame being filled, or NULL */
	size_t plain_size;
	struct bytes index;
};

static bool put(struct packer *packer, const void *bytes, size_t size, struct error *err)
{
	packer->written += size;
	if (packer->written > packer->params->max_bytes)
		return fail(err, "the snapshot is too large");
	return file_write_all(packer->fd, bytes, size) || fail_errno(err, errno, "cannot write");
}

/* Starts writeback while the rest is being compressed, so that the final fsync is short. */
static void start_writeback(struct packer *packer)
{
	uint64_t size = (packer->written - packer->written_out) / WRITE_OUT_BYTES * WRITE_OUT_BYTES;

	if (size)
		(void)sync_file_range(packer->fd, (off_t)packer->written_out, (off_t)size,
				      SYNC_FILE_RANGE_WRITE);
	packer->written_out += size;
}

static bool put_frame(void *context, const struct data_frame *frame, const uint8_t *stored,
		      struct error *err)
{
	struct packer *packer = context;

	if (packer->index.size / INDEX_ENTRY_SIZE == MAX_FRAMES)
		return fail(err, "a snapshot file holds at most %d frames", MAX_FRAMES);
	bytes_add_u32(&packer->index, frame->stored_size);
	bytes_add_u32(&packer->index, frame->size);
	bytes_add_u64(&packer->index, frame->checksum);
	if (!put(packer, stored, frame->stored_size, err))
		return false;
	start_writeback(packer);
	return true;
}

static void close_frame(struct packer *packer)
{
	if (packer->plain_size)
		compressor_submit(packer->compressor, packer->plain_size);
	packer->plain = NULL;
	packer->plain_size = 0;
}

/* Returns the least common multiple of the record sizes of all sources. */
static size_t trace_step(void)
{
	size_t step = 1;

	for (const struct source *const *source = sources; *source; source++)
		for (size_t previous = step; step % (*source)->record_size;)
			step += previous;
	return step;
}

/*
 * Returns how many of SIZE bytes end at a record boundary, so that the next frame is usable even if
 * this one is damaged.
 */
static size_t record_boundary(enum piece_kind kind, const uint8_t *bytes, size_t size)
{
	if (kind == PIECE_RECORDS)
		return records_whole(bytes, size);
	return kind == PIECE_TRACE ? size - size % trace_step() : size;
}

static bool add_piece(struct packer *packer, const struct piece *piece, struct error *err)
{
	if (piece->bytes.size >= LARGE_PIECE)
		close_frame(packer);
	for (uint64_t at = 0; at < piece->bytes.size;) {
		size_t size = min_u64(piece->bytes.size - at, FRAME_BYTES - packer->plain_size);
		bool full = at + size < piece->bytes.size;
		uint8_t *to;

		if (!packer->plain && !(packer->plain = compressor_room(packer->compressor, err)))
			return false;
		to = packer->plain + packer->plain_size;
		if (!extent_read(&piece->bytes, at, to, size, err)) {
			err->errnum = 0;
			return false;
		}
		if (full) {
			size_t cut = record_boundary(piece->kind, to, size);

			size = cut || packer->plain_size ? cut : size;
		}
		packer->plain_size += size;
		at += size;
		if (full)
			close_frame(packer);
	}
	return true;
}

static bool add_frames(struct packer *packer, const struct perf_image *image, struct error *err)
{
	const struct pack_params *params = packer->params;
	uint64_t memory = params->hurry ? UINT64_MAX : COMPRESSOR_MEMORY;
	size_t threads = compressor_threads(params->level, memory, thread_cores());
	bool good = true;

	packer->compressor = compressor_new(params->level, threads, put_frame, packer);
	for (size_t i = 0; good && i < image->count; i++)
		good = add_piece(packer, &image->pieces[i], err);
	if (good) {
		close_frame(packer);
		good = compressor_drain(packer->compressor, err);
	}
	compressor_free(packer->compressor);
	return good;
}

/* Appends the summary and layout sections to OUT. Returns the summary's size, or 0 on failure. */
static size_t write_metadata(const struct pack_params *params,
			     const struct file_ranges *file_ranges, struct bytes *out)
{
	/* A codec does not modify what it writes, so casting away const is safe. */
	struct layout layout = { (struct snapshot *)params->snapshot, *file_ranges, params->keys };
	struct summary_section section = { params->snapshot->summary,
					   summary_section_ranges(params->snapshot),
					   params->dso_refs, params->dso_ref_count };
	struct bytes payload = { 0 };
	struct codec codec = { .out = &payload };
	size_t summary_size;

	section.summary.id = params->id;
	summary_section_code(&codec, &section);
	section_write(out, SECTION_SUMMARY, &payload);
	summary_size = out->size;
	codec.in.failed |= payload.size > MAX_SECTION_BYTES / 2;
	payload.size = 0;
	layout_code(&codec, &layout);
	section_write(out, SECTION_LAYOUT, &payload);
	codec.in.failed |= payload.size > MAX_SECTION_BYTES / 2;
	bytes_free(&payload);
	free(section.ranges);
	return codec.in.failed ? 0 : summary_size;
}

/* The summary and layout are written both before and after the frames, so one copy may be lost. */
static bool add_file(struct packer *packer, const struct perf_image *image, struct bytes *sections,
		     struct error *err)
{
	size_t summary_size = write_metadata(packer->params, &image->file_ranges, sections);
	struct footer footer = { .frames = sections->size };

	if (!summary_size)
		return fail(err, "the snapshot has more parts than a file can hold");
	if (!put(packer, sections->data, sections->size, err) || !add_frames(packer, image, err))
		return false;
	footer.summary_section = packer->written;
	footer.layout = footer.summary_section + summary_size;
	footer.index = footer.summary_section + sections->size;
	section_write(sections, SECTION_INDEX, &packer->index);
	footer.size = footer.summary_section + sections->size + FOOTER_SIZE;
	section_write(sections, SECTION_FOOTER,
		      &(struct bytes){ .data = (uint8_t *)&footer, .size = sizeof(footer) });
	return put(packer, sections->data, sections->size, err);
}

bool pack_snapshot(const struct pack_params *params, int fd, uint64_t *size, struct error *err)
{
	struct packer packer = { .params = params, .fd = fd };
	struct bytes sections = { 0 };
	struct perf_image image;
	bool done = perf_image_of(params->snapshot, WAITS_AFTER_END, &image, err) &&
		    add_file(&packer, &image, &sections, err);

	*size = packer.written;
	perf_image_free(&image);
	bytes_free(&sections);
	bytes_free(&packer.index);
	return done;
}
