#include "ui/live/buffer_map.h"

#include <inttypes.h>

#include "base/units.h"
#include "ui/widgets/phrases.h"

enum {
	LABEL_WIDTH = 6
};

enum part {
	PART_UNSAVED,
	PART_OVERWRITTEN, /* unsaved, and it overwrote trace that was never saved */
	PART_CUT,         /* unsaved, but too old to fit in the snapshot size */
	PART_SAVED,
	PART_EMPTY,
	PART_UNKNOWN,
	PART_COUNT,
};

static const struct {
	const char *glyph;
	enum style style;
	const char *name;
} parts[PART_COUNT] = {
	{ "█", STYLE_GOOD, "unsaved" },
	{ "▓", STYLE_WARNING, "unsaved, overwrote lost trace" },
	{ "x", STYLE_WARNING, "past the snapshot size" },
	{ "▒", STYLE_ACCENT, "saved" },
	{ "·", STYLE_FAINT, "empty" },
	{ "?", STYLE_FAINT, "unknown" },
};

struct mark {
	const char *letter;
	const char *name;
	uint64_t offset;
};

struct picture {
	const struct reading *reading;
	uint64_t reach;       /* the bytes before the head that a snapshot would save */
	uint64_t overwritten; /* the bytes before the head that overwrote unsaved trace */
	uint64_t cells;
	struct mark marks[3]; /* later marks are drawn over earlier ones */
	bool used[PART_COUNT];
};

static struct picture picture_of(const struct status *status, const struct reading *reading)
{
	struct picture picture = {
		.reading = reading,
		.reach = status->tuning.mode == MODE_SNAPSHOT ? status->tuning.snapshot_size
							      : reading->size,
		.marks = { { "K", "kernel's head", reading->published_head },
			   { "S", "last snapshot", reading->saved_head },
			   { "H", "head", reading->head } },
	};

	if (reading->unsaved == reading->size && status->tuning.mode != MODE_FULL)
		picture.overwritten =
			sub_sat(reading->lost.value, sub_sat(reading->size, picture.reach));
	return picture;
}

static enum part part_at(const struct picture *picture, uint64_t offset)
{
	const struct reading *reading = picture->reading;
	uint64_t age;

	if (reading->head == UNKNOWN)
		return PART_UNKNOWN;
	if (!reading->wrapped && offset >= reading->head)
		return PART_EMPTY;
	if (reading->unsaved == UNKNOWN)
		return PART_UNKNOWN;
	age = (reading->head + reading->size - 1 - offset) % reading->size;
	if (age >= reading->unsaved)
		return PART_SAVED;
	if (age >= picture->reach)
		return PART_CUT;
	return age < picture->overwritten ? PART_OVERWRITTEN : PART_UNSAVED;
}

static uint64_t offset_of(const struct picture *picture, uint64_t cell)
{
	return scale(cell, picture->reading->size, picture->cells);
}

static void draw_line(struct picture *picture, struct box *box, uint64_t first, uint64_t count)
{
	struct pen line = box_next_row(box), below = box_next_row(box);
	struct pen label = pen_take(&line, LABEL_WIDTH);

	pen_format(&label, STYLE_FAINT, "%5s", format_size(offset_of(picture, first)).text);
	for (uint64_t cell = first; cell < first + count; cell++) {
		enum part part = part_at(picture, offset_of(picture, cell));

		picture->used[part] = true;
		pen_text(&line, parts[part].style, parts[part].glyph);
	}
	for (size_t i = 0; i < COUNT_OF(picture->marks); i++) {
		const struct mark *mark = &picture->marks[i];
		uint64_t cell = scale(mark->offset, picture->cells, picture->reading->size);
		struct pen pen = below;

		if (mark->offset == UNKNOWN || cell < first || cell >= first + count)
			continue;
		pen_skip(&pen, LABEL_WIDTH + (int)(cell - first) - 1);
		pen_format(&pen, STYLE_STRONG, "%s↑", mark->letter);
	}
}

static void draw_legend(const struct picture *picture, struct box *box)
{
	struct phrases kinds = { 0 }, offsets = { 0 };

	for (enum part part = 0; part < PART_COUNT; part++) {
		if (picture->used[part])
			phrases_add(&kinds, 1, parts[part].glyph, STYLE_FAINT, "%s",
				    parts[part].name)
				->lead_style = parts[part].style;
	}
	phrases_draw(&kinds, box_next_row(box));
	for (size_t i = COUNT_OF(picture->marks); i--;) {
		const struct mark *mark = &picture->marks[i];

		if (mark->offset != UNKNOWN)
			phrases_add(&offsets, 1, mark->letter, STYLE_FAINT, "%s %#" PRIx64,
				    mark->name, mark->offset)
				->lead_style = STYLE_STRONG;
	}
	phrases_draw(&offsets, box_next_row(box));
}

void buffer_map_draw(const struct status *status, const struct reading *reading, struct box *box,
		     int lines)
{
	struct picture picture = picture_of(status, reading);
	uint64_t across = (uint64_t)max_int(box->width - LABEL_WIDTH, 1);

	if (!reading->size)
		return;
	picture.cells = across * (uint64_t)lines;
	for (uint64_t first = 0; first < picture.cells; first += across)
		draw_line(&picture, box, first, across);
	draw_legend(&picture, box);
}
