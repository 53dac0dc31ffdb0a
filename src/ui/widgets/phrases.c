#include "ui/widgets/phrases.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
	GAP = 2
};

struct phrase *phrases_add(struct phrases *phrases, int rank, const char *lead, enum style style,
			   const char *format, ...)
{
	struct phrase *phrase;
	va_list args;

	phrases->count = min_u64(phrases->count + 1, COUNT_OF(phrases->items));
	phrase = &phrases->items[phrases->count - 1];
	*phrase = (struct phrase){ .lead_style = STYLE_FAINT, .style = style, .rank = rank };
	text_copy(phrase->lead, sizeof(phrase->lead), lead);
	va_start(args, format);
	(void)vsnprintf(phrase->text, sizeof(phrase->text), format, args);
	va_end(args);
	return phrase;
}

static int full_width(const struct canvas *canvas, const struct phrase *phrase)
{
	int lead = canvas_width(canvas, phrase->lead);

	return lead + (lead > 0) + canvas_width(canvas, phrase->text);
}

/* Sets the width of each phrase, or 0 if it is dropped. Returns the number of unused cells. */
static int fit(const struct phrases *phrases, const struct pen *pen, int *widths)
{
	const struct phrase *items = phrases->items;
	int spare = pen_room(pen) + GAP;

	for (size_t i = 0; i < phrases->count; i++) {
		widths[i] = full_width(pen->canvas, &items[i]);
		if (items[i].shortest)
			widths[i] = min_int(widths[i], items[i].shortest);
		spare -= widths[i] ? widths[i] + GAP : 0;
	}
	while (spare < 0) {
		size_t worst = 0;
		int rank = 0;

		for (size_t i = 0; i < phrases->count; i++) {
			if (widths[i] && items[i].rank >= rank)
				rank = items[worst = i].rank;
		}
		if (!rank)
			return 0;
		spare += widths[worst] + GAP;
		widths[worst] = 0;
	}
	for (size_t i = 0; i < phrases->count; i++) {
		if (widths[i] && items[i].shortest) {
			int more = min_int(spare, full_width(pen->canvas, &items[i]) - widths[i]);

			widths[i] += more;
			spare -= more;
		}
	}
	return spare;
}

static void draw_phrase(const struct phrase *phrase, struct pen pen)
{
	if (phrase->click.action)
		pen_hotspot(&pen, phrase->click.action, phrase->click.value);
	pen_text(&pen, phrase->lead_style, phrase->lead);
	if (phrase->second_click.action) {
		struct pen last = {
			.canvas = pen.canvas, .y = pen.y, .x = pen.x - 1, .end = pen.x
		};

		pen_hotspot(&last, phrase->second_click.action, phrase->second_click.value);
	}
	pen_skip(&pen, phrase->lead[0] != '\0');
	pen_text(&pen, phrase->style, phrase->text);
}

void phrases_draw(const struct phrases *phrases, struct pen pen)
{
	int widths[COUNT_OF(phrases->items)] = { 0 };
	int spare = fit(phrases, &pen, widths);

	for (size_t i = 0; i < phrases->count; i++) {
		if (phrases->items[i].right) {
			pen_skip(&pen, spare);
			spare = 0;
		}
		if (widths[i]) {
			draw_phrase(&phrases->items[i], pen_take(&pen, widths[i]));
			pen_skip(&pen, GAP);
		}
	}
}
