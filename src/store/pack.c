#include "store/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/records.h"
#include "store/bounds.h"
#include "store/perf_image.h"
#include "store/section.h"

enum {
	FRAME_BYTES = 2 << 20,
	/* A piece this large starts a frame, so that damage to one buffer spares the others. */
	LARGE_PIECE = 256 << 10,
	/* Trace is cut between CoreSight frames (16 bytes) and between BTS records (24). */
	TRACE_STEP = 48,
};

struct packer {
	const struct pack_order *order;
	int fd;
	uint64_t written;
	ZSTD_CCtx *zstd;
	uint8_t *plain; /* the frame being filled */
	size_t plain_size;
	uint8_t *stored;
	struct bytes index;
};

static bool put(struct packer *packer, const void *bytes, size_t size, struct error *err)
{
	packer->written += size;
	if (packer->written > packer->order->most_bytes)
		return fail(err, "the snapshot is too large");
	return file_write_all(packer->fd, bytes, size) || fail_errno(err, errno, "cannot write");
}

static bool close_frame(struct packer *packer, struct error *err)
{
	size_t size;

	if (!packer->plain_size)
		return true;
	if (packer->index.size / INDEX_ENTRY_SIZE == MOST_FRAMES)
		return fail(err, "a snapshot file holds at most %d frames", MOST_FRAMES);
	size = ZSTD_compress2(packer->zstd, packer->stored, ZSTD_compressBound(FRAME_BYTES),
			      packer->plain, packer->plain_size);
	if (ZSTD_isError(size))
		return fail_errno(err, ENOMEM, "cannot compress (%s)", ZSTD_getErrorName(size));
	bytes_add_u32(&packer->index, (uint32_t)size);
	bytes_add_u32(&packer->index, (uint32_t)packer->plain_size);
	bytes_add_u64(&packer->index, section_checksum(packer->stored, size));
	packer->plain_size = 0;
	return put(packer, packer->stored, size, err);
}

/* How many of SIZE bytes to keep, so that the next frame is of use without this one. */
static size_t clean_cut(enum piece_kind kind, const uint8_t *bytes, size_t size)
{
	if (kind == PIECE_RECORDS)
		return records_whole(bytes, size);
	return kind == PIECE_TRACE ? size - size % TRACE_STEP : size;
}

static bool add_piece(struct packer *packer, const struct piece *piece, struct error *err)
{
	if (piece->bytes.size >= LARGE_PIECE && !close_frame(packer, err))
		return false;
	for (uint64_t at = 0; at < piece->bytes.size;) {
		uint8_t *to = packer->plain + packer->plain_size;
		size_t size = min_u64(piece->bytes.size - at, FRAME_BYTES - packer->plain_size);
		bool full = at + size < piece->bytes.size;

		if (!extent_read(&piece->bytes, at, to, size, err)) {
			err->errnum = 0;
			return false;
		}
		if (full) {
			size_t cut = clean_cut(piece->kind, to, size);

			size = cut || packer->plain_size ? cut : size;
		}
		packer->plain_size += size;
		at += size;
		if (full && !close_frame(packer, err))
			return false;
	}
	return true;
}

static bool add_frames(struct packer *packer, const struct perf_image *image, struct error *err)
{
	for (size_t i = 0; i < image->count; i++)
		if (!add_piece(packer, &image->pieces[i], err))
			return false;
	return close_frame(packer, err);
}

/* Makes the label's section and the layout's. Returns the first one's size, or 0 on failure. */
static size_t describe(const struct pack_order *order, const struct places *places,
		       struct bytes *out)
{
	/* A coder that writes changes nothing, so it may be given what is constant. */
	struct layout layout = { (struct snapshot *)order->snapshot, *places, order->keys };
	struct label label = { order->snapshot->summary, label_ranges(order->snapshot),
			       order->needs, order->need_count };
	struct bytes payload = { 0 };
	struct coder coder = { .out = &payload };
	size_t label_size;

	label.summary.id = order->id;
	label_code(&coder, &label);
	section_write(out, SECTION_LABEL, &payload);
	label_size = out->size;
	coder.in.failed |= payload.size > MOST_SECTION_BYTES / 2;
	payload.size = 0;
	layout_code(&coder, &layout);
	section_write(out, SECTION_LAYOUT, &payload);
	coder.in.failed |= payload.size > MOST_SECTION_BYTES / 2;
	bytes_free(&payload);
	free(label.ranges);
	return coder.in.failed ? 0 : label_size;
}

/* The description is written before the frames and after them, so that either may be lost. */
static bool add_file(struct packer *packer, const struct perf_image *image, struct bytes *sections,
		     struct error *err)
{
	size_t label_size = describe(packer->order, &image->places, sections);
	struct footer footer = { .frames = sections->size };

	if (!label_size)
		return fail(err, "the snapshot has more parts than a file can hold");
	if (!put(packer, sections->data, sections->size, err) || !add_frames(packer, image, err))
		return false;
	footer.label = packer->written;
	footer.layout = footer.label + label_size;
	footer.index = footer.label + sections->size;
	section_write(sections, SECTION_INDEX, &packer->index);
	footer.size = footer.label + sections->size + FOOTER_SIZE;
	section_write(sections, SECTION_FOOTER,
		      &(struct bytes){ .data = (uint8_t *)&footer, .size = sizeof(footer) });
	return put(packer, sections->data, sections->size, err);
}

static bool start_compressor(struct packer *packer, struct error *err)
{
	packer->zstd = ZSTD_createCCtx();
	if (!packer->zstd)
		return fail_errno(err, ENOMEM, "cannot compress");
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, packer->order->level);
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_checksumFlag, 1);
	packer->plain = must_realloc(NULL, FRAME_BYTES, 1);
	packer->stored = must_realloc(NULL, ZSTD_compressBound(FRAME_BYTES), 1);
	return true;
}

bool pack_snapshot(const struct pack_order *order, int fd, uint64_t *size, struct error *err)
{
	struct packer packer = { .order = order, .fd = fd };
	struct bytes sections = { 0 };
	struct perf_image image;
	bool done = perf_image_of(order->snapshot, &image, err) && start_compressor(&packer, err) &&
		    add_file(&packer, &image, &sections, err);

	*size = packer.written;
	perf_image_free(&image);
	bytes_free(&sections);
	bytes_free(&packer.index);
	ZSTD_freeCCtx(packer.zstd);
	free(packer.plain);
	free(packer.stored);
	return done;
}
