#include "ui/widgets/canvas.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
	MAX_CHARACTERS = 4096, /* per string; enough for a log line with every byte escaped */
	DEFAULT_COLOR = -1,
};

struct appearance {
	short fore, back;
	attr_t attributes;
};

/*
 * Text uses the terminal's own background, so it needs medium-bright colours that are readable on
 * both black and white. Of the eight basic colours, yellow, cyan and blue are not.
 */
static const struct {
	struct appearance rich, basic;
	attr_t colorless;
} appearances[STYLE_COUNT] = {
	[STYLE_PLAIN] = { { -1, -1, 0 }, { -1, -1, 0 }, A_NORMAL },
	[STYLE_FAINT] = { { 244, -1, 0 }, { -1, -1, A_DIM }, A_DIM },
	[STYLE_STRONG] = { { -1, -1, A_BOLD }, { -1, -1, A_BOLD }, A_BOLD },
	[STYLE_ACCENT] = { { 32, -1, 0 }, { -1, -1, 0 }, A_NORMAL },
	[STYLE_GOOD] = { { 34, -1, 0 }, { COLOR_GREEN, -1, 0 }, A_NORMAL },
	[STYLE_WARNING] = { { 166, -1, 0 }, { COLOR_MAGENTA, -1, 0 }, A_BOLD },
	[STYLE_BAD] = { { 196, -1, A_BOLD }, { COLOR_RED, -1, A_BOLD }, A_BOLD },
	[STYLE_HEADING] = { { 231, 24, 0 }, { COLOR_BLACK, COLOR_GREEN, 0 }, A_REVERSE },
	[STYLE_SELECTED] = { { 16, 117, 0 }, { COLOR_BLACK, COLOR_CYAN, 0 }, A_REVERSE | A_BOLD },
	[STYLE_ALARM] = { { 231, 124, A_BOLD },
			  { COLOR_WHITE, COLOR_RED, A_BOLD },
			  A_REVERSE | A_BOLD },
	[STYLE_BLOCK] = { { 16, 222, 0 }, { COLOR_BLACK, COLOR_YELLOW, 0 }, A_NORMAL },
	[STYLE_BLOCK + 1] = { { 16, 216, 0 }, { COLOR_BLACK, COLOR_WHITE, 0 }, A_NORMAL },
	[STYLE_BLOCK + 2] = { { 16, 186, 0 }, { COLOR_BLACK, COLOR_YELLOW, 0 }, A_NORMAL },
	[STYLE_BLOCK + 3] = { { 16, 180, 0 }, { COLOR_BLACK, COLOR_WHITE, 0 }, A_NORMAL },
	[STYLE_BLOCK + 4] = { { 16, 215, 0 }, { COLOR_BLACK, COLOR_YELLOW, 0 }, A_NORMAL },
	[STYLE_MATCH] = { { 231, 127, 0 },
			  { COLOR_WHITE, COLOR_MAGENTA, 0 },
			  A_BOLD | A_UNDERLINE },
};

static const struct {
	wchar_t code;
	const char *ascii;
} ascii_fallbacks[] = {
	{ L'█', "#" }, { L'░', "." }, { L'▁', "_" }, { L'▂', "," },  { L'▃', "-" },  { L'▄', ":" },
	{ L'▅', "=" }, { L'▆', "+" }, { L'▇', "*" }, { L'▒', "=" },  { L'▓', "%" },  { L'·', "." },
	{ L'─', "-" }, { L'│', "|" }, { L'▸', ">" }, { L'≥', ">=" }, { L'→', "->" }, { L'…', "~" },
	{ L'↓', "v" }, { L'↑', "^" }, { L'µ', "u" }, { L'▼', "V" },
};

/* Text as it will be drawn. */
struct glyphs {
	int count;
	int width;
	wchar_t codes[MAX_CHARACTERS];
};

void canvas_init(struct canvas *canvas, bool ascii, bool color)
{
	*canvas = (struct canvas){ .ascii = ascii };
	color = color && has_colors() && start_color() == OK && COLORS >= 8 &&
		use_default_colors() == OK;
	for (int style = 0; style < STYLE_COUNT; style++) {
		/* A direct-colour terminal has no palette beyond the basic eight. */
		const struct appearance *appearance =
			COLORS == 256 ? &appearances[style].rich : &appearances[style].basic;

		canvas->attributes[style] =
			color ? appearance->attributes : appearances[style].colorless;
		if (color && appearance->fore != DEFAULT_COLOR) {
			init_pair((short)style, appearance->fore, appearance->back);
			canvas->attributes[style] |= (attr_t)COLOR_PAIR(style);
		}
	}
}

void canvas_free(struct canvas *canvas)
{
	free(canvas->hotspots);
	canvas->hotspots = NULL;
	canvas->hotspot_count = 0;
}

struct box canvas_begin(struct canvas *canvas)
{
	canvas_free(canvas);
	erase();
	return (struct box){ canvas, 0, 0, LINES, COLS };
}

void canvas_end(const struct pen *cursor)
{
	leaveok(stdscr, !cursor);
	if (cursor)
		move(cursor->y, cursor->x);
	curs_set(cursor != NULL);
	refresh();
}

struct intent canvas_click(const struct canvas *canvas, int y, int x)
{
	for (size_t i = canvas->hotspot_count; i--;) {
		const struct hotspot *spot = &canvas->hotspots[i];

		if (spot->y == y && x >= spot->x && x < spot->end)
			return spot->intent;
	}
	return (struct intent){ ACTION_NONE, 0 };
}

static int code_width(wchar_t code)
{
	return code < 0x7f ? 1 : wcwidth(code);
}

static void add_code(struct glyphs *glyphs, wchar_t code)
{
	if (glyphs->count < MAX_CHARACTERS) {
		glyphs->codes[glyphs->count++] = code;
		glyphs->width += code_width(code);
	}
}

static const char *ascii_fallback(wchar_t code)
{
	for (size_t i = 0; i < COUNT_OF(ascii_fallbacks); i++) {
		if (ascii_fallbacks[i].code == code)
			return ascii_fallbacks[i].ascii;
	}
	return "?";
}

/* Joiners and variation selectors are excluded, because terminals disagree on their width. */
static bool is_drawable(wchar_t code, bool has_base)
{
	int width = code_width(code);

	return width > 0 || (width == 0 && has_base && code < 0x2000);
}

static void shape(const struct canvas *canvas, const char *text, struct glyphs *glyphs)
{
	char plain[MAX_CHARACTERS];

	glyphs->count = glyphs->width = 0;
	for (const char *at = text_plain(plain, sizeof(plain), text); *at;) {
		uint32_t code;

		at += max_u64(text_decode(at, &code), 1);
		if (code < 0x7f || (!canvas->ascii && is_drawable((wchar_t)code, glyphs->count))) {
			add_code(glyphs, (wchar_t)code);
			continue;
		}
		for (const char *letter = ascii_fallback((wchar_t)code); *letter; letter++)
			add_code(glyphs, (uint8_t)*letter);
	}
}

int canvas_width(const struct canvas *canvas, const char *text)
{
	struct glyphs glyphs;

	shape(canvas, text, &glyphs);
	return glyphs.width;
}

/* Returns how many of the COUNT characters fit in ROOM cells. */
static int fitting(const wchar_t *codes, int count, int room)
{
	int taken = 0;

	while (taken < count && (room -= code_width(codes[taken])) >= 0)
		taken++;
	return taken;
}

static void put(struct pen *pen, enum style style, const wchar_t *codes, int count)
{
	if (count <= 0)
		return;
	attrset((int)pen->canvas->attributes[pen->forced ? pen->forced : style]);
	mvaddnwstr(pen->y, pen->x, codes, count);
	for (int i = 0; i < count; i++)
		pen->x += code_width(codes[i]);
}

static void put_clipped(struct pen *pen, enum style style, const wchar_t *codes, int count)
{
	int room = pen_room(pen);

	if (room <= 0)
		return;
	if (fitting(codes, count, room) == count) {
		put(pen, style, codes, count);
		return;
	}
	put(pen, style, codes, fitting(codes, count, room - 1));
	put(pen, style, pen->canvas->ascii ? L"~" : L"…", 1);
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
	struct glyphs glyphs;

	shape(pen->canvas, text, &glyphs);
	put_clipped(pen, style, glyphs.codes, glyphs.count);
}

void pen_format(struct pen *pen, enum style style, const char *format, ...)
{
	char text[MAX_CHARACTERS];
	va_list args;

	va_start(args, format);
	(void)vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pen_text(pen, style, text);
}

void pen_right(struct pen *pen, enum style style, const char *text)
{
	struct pen tail = *pen;
	struct glyphs glyphs;

	shape(pen->canvas, text, &glyphs);
	pen->end = tail.x = max_int(pen->x, pen->end - glyphs.width);
	put_clipped(&tail, style, glyphs.codes, glyphs.count);
}

void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count)
{
	struct glyphs glyphs;

	count = min_int(min_int(count, pen_room(pen)), MAX_CHARACTERS);
	if (count <= 0)
		return;
	shape(pen->canvas, glyph, &glyphs);
	if (glyphs.width != 1)
		return;
	wmemset(glyphs.codes, glyphs.codes[0], (size_t)count);
	put(pen, style, glyphs.codes, count);
}

void pen_highlight(struct pen *pen, enum style style)
{
	struct pen brush;

	pen->forced = style;
	brush = *pen;
	pen_repeat(&brush, style, " ", pen_room(pen));
}

int pen_room(const struct pen *pen)
{
	return pen->end - pen->x;
}

void pen_skip(struct pen *pen, int width)
{
	pen->x = min_int(pen->x + max_int(width, 0), pen->end);
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen_skip(pen, width);
	part.end = pen->x;
	return part;
}

void pen_hotspot(const struct pen *pen, enum action action, size_t value)
{
	struct canvas *canvas = pen->canvas;

	*ARRAY_ADD(canvas->hotspots, canvas->hotspot_count) =
		(struct hotspot){ pen->y, pen->x, pen->end, { action, value } };
}

struct box box_take_top(struct box *box, int rows)
{
	struct box part = *box;

	part.rows = min_int(max_int(rows, 0), box->rows);
	box->y += part.rows;
	box->rows -= part.rows;
	return part;
}

struct box box_take_bottom(struct box *box, int rows)
{
	struct box part = *box;

	*box = box_take_top(&part, part.rows - rows);
	return part;
}

struct box box_take_left(struct box *box, int width)
{
	struct box part = *box;

	part.width = min_int(max_int(width, 0), box->width);
	box->x += part.width;
	box->width -= part.width;
	return part;
}

struct pen box_pen(const struct box *box, int row)
{
	int width = row >= 0 && row < box->rows ? box->width : 0;

	return (struct pen){ box->canvas, box->y + row, box->x, box->x + width, STYLE_PLAIN };
}

struct pen box_next_row(struct box *box)
{
	struct box row = box_take_top(box, 1);

	return box_pen(&row, 0);
}

/* Returns how many characters go on the next row, including the space at which it breaks. */
static int next_break(const wchar_t *codes, int count, int width)
{
	int max = fitting(codes, count, width);

	for (int at = max; max < count && at > max / 2; at--) {
		if (codes[at] == L' ')
			return at + 1;
	}
	return max_int(max, 1);
}

int box_wrap_rows(const struct box *box, const char *text)
{
	struct glyphs glyphs;
	int rows = 0;

	shape(box->canvas, text, &glyphs);
	for (int at = 0; at < glyphs.count; rows++)
		at += next_break(glyphs.codes + at, glyphs.count - at, box->width);
	return max_int(rows, 1);
}

void box_wrap(struct box *box, enum style style, const char *text)
{
	struct glyphs glyphs;
	int at = 0;

	shape(box->canvas, text, &glyphs);
	do {
		struct pen pen = box_next_row(box);
		const wchar_t *codes = glyphs.codes + at;
		int left = glyphs.count - at;
		int count = left ? next_break(codes, left, box->width) : 0;

		if (box->rows)
			put(&pen, style, codes, fitting(codes, count, pen_room(&pen)));
		else
			put_clipped(&pen, style, codes, left);
		at += count;
	} while (at < glyphs.count && box->rows);
}
