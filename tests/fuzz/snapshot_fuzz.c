/*
 * The reader of snapshot files. Checksums would reject nearly every mutation, so an input that
 * starts with 'U' has none: it is two 16-bit sizes, a summary, a layout and a perf.data, from which
 * a valid file is built.
 */
#include <zstd.h>

#include "base/memory.h"
#include "fuzz/fuzz.h"
#include "store/file/section.h"
#include "store/file/unpack.h"

enum {
	FRAME_BYTES = 512
};

static struct bytes take_part(struct cursor *input, size_t size)
{
	size = min_u64(size, input->left);
	return (struct bytes){ .data = (uint8_t *)cursor_take(input, size), .size = size };
}

static void add_frames(struct bytes *file, struct cursor *input, struct bytes *index)
{
	while (input->left) {
		struct bytes plain = take_part(input, FRAME_BYTES);
		uint8_t stored[2 * FRAME_BYTES];
		size_t size = ZSTD_compress(stored, sizeof(stored), plain.data, plain.size, 1);

		bytes_add(file, stored, size);
		bytes_add_u32(index, (uint32_t)size);
		bytes_add_u32(index, (uint32_t)plain.size);
		bytes_add_u64(index, section_checksum(stored, size));
	}
}

/* About half of the inputs also get a wrong checksum for one frame in four. */
static void build_file(struct bytes *file, struct cursor input)
{
	size_t summary_size = cursor_u16(&input), layout_size = cursor_u16(&input);
	struct bytes summary = take_part(&input, summary_size),
		     layout = take_part(&input, layout_size);
	struct bytes index = { 0 };
	struct footer footer;

	section_write(file, SECTION_SUMMARY, &summary);
	section_write(file, SECTION_LAYOUT, &layout);
	footer.frames = file->size;
	add_frames(file, &input, &index);
	footer.summary_section = file->size;
	for (size_t at = INDEX_ENTRY_SIZE; footer.summary_section % 2 && at < index.size;
	     at += 4 * INDEX_ENTRY_SIZE)
		index.data[at + 8] ^= 1;
	section_write(file, SECTION_SUMMARY, &summary);
	footer.layout = file->size;
	section_write(file, SECTION_LAYOUT, &layout);
	footer.index = file->size;
	section_write(file, SECTION_INDEX, &index);
	footer.size = file->size + FOOTER_SIZE;
	section_write(file, SECTION_FOOTER,
		      &(struct bytes){ (uint8_t *)&footer, sizeof(footer), 0 });
	bytes_free(&index);
}

static struct snapshot *unpack(const struct extent *file, enum unpack_checks checks)
{
	struct damage damage;
	struct layout layout;
	struct error err;

	if (unpack_snapshot(file, "input", checks, &layout, &damage, &err))
		layout_free(&layout);
	return layout.snapshot;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes bytes = { 0 };
	struct extent file;

	if (size > 5 && data[0] == 'U')
		build_file(&bytes, cursor_over(data + 1, size - 1));
	else
		bytes = (struct bytes){ must_copy(data, size, 1), size, size };
	file = extent_adopt(bytes.data, bytes.size);
	exercise(unpack(&file, UNPACK_VERIFY), unpack(&file, UNPACK_TRUST));
	extent_release(&file);
	return 0;
}
