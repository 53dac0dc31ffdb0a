/*
 * Drawing primitives. Views write UTF-8 through a pen, which clips it, escapes control characters,
 * and converts it to ASCII if the terminal requires that. All drawing goes through this module.
 */
#ifndef UI_WIDGETS_CANVAS_H
#define UI_WIDGETS_CANVAS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "ui/terminal/keys.h"

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_STRONG,
	STYLE_ACCENT,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
	STYLE_HEADING,
	STYLE_SELECTED,
	STYLE_ALARM,
	STYLE_BLOCK, /* the first of BLOCK_STYLES colours that distinguish adjacent blocks */
	STYLE_LAST_BLOCK = STYLE_BLOCK + 4,
	STYLE_MATCH,
	STYLE_COUNT,
};

enum {
	BLOCK_STYLES = STYLE_LAST_BLOCK - STYLE_BLOCK + 1
};

/* A clickable range of cells in one row. */
struct hotspot {
	int y, x, end;
	struct intent intent;
};

struct canvas {
	bool ascii;
	uint32_t attributes[STYLE_COUNT];
	struct hotspot *hotspots;
	size_t hotspot_count;
};

struct box {
	struct canvas *canvas;
	int y, x, rows, width;
};

/* Writes along one row, from X up to END. */
struct pen {
	struct canvas *canvas;
	int y, x, end;
	enum style forced; /* unless STYLE_PLAIN, it replaces every style */
};

static inline int min_int(int a, int b)
{
	return a < b ? a : b;
}

static inline int max_int(int a, int b)
{
	return a > b ? a : b;
}

/* Curses must have been started. */
void canvas_init(struct canvas *canvas, bool ascii, bool color);
void canvas_free(struct canvas *canvas);

/* Begins a frame, and returns a box that covers the whole terminal. */
struct box canvas_begin(struct canvas *canvas);

/* Sends the changes to the terminal. The cursor is shown at CURSOR, or hidden if that is NULL. */
void canvas_end(const struct pen *cursor);

/* Returns the intent of a click at this position in the last frame. */
struct intent canvas_click(const struct canvas *canvas, int y, int x);

/* Returns the width of TEXT in cells. */
int canvas_width(const struct canvas *canvas, const char *text);

/* These remove a part of BOX and return it. The part is smaller than requested if BOX is. */
struct box box_take_top(struct box *box, int rows);
struct box box_take_bottom(struct box *box, int rows);
struct box box_take_left(struct box *box, int width);

/* Returns a pen on row ROW. If the row is outside the box, the pen writes nothing. */
struct pen box_pen(const struct box *box, int row);

/* Removes the top row from BOX, and returns a pen on it. */
struct pen box_next_row(struct box *box);

/* Writes TEXT, wrapping it at spaces, and removes the rows that it used from BOX. */
void box_wrap(struct box *box, enum style style, const char *text);

/* Returns the number of rows that box_wrap() would use if BOX were tall enough. */
int box_wrap_rows(const struct box *box, const char *text);

/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_format(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* Writes TEXT right-aligned, and moves the pen's end to just before it. */
void pen_right(struct pen *pen, enum style style, const char *text);

/* GLYPH is one character. */
void pen_repeat(struct pen *pen, enum style style, const char *glyph, int count);

/* Paints the rest of the row in STYLE, and writes in that style from now on. */
void pen_highlight(struct pen *pen, enum style style);

/* Advances PEN by WIDTH cells, and returns a pen on those cells. */
struct pen pen_take(struct pen *pen, int width);

void pen_skip(struct pen *pen, int width);
int pen_room(const struct pen *pen);

/* Makes the pen's remaining cells clickable. Later hotspots take priority over earlier ones. */
void pen_hotspot(const struct pen *pen, enum action action, size_t value);

#endif
