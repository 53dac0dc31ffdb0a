/* A row of short phrases. On a narrow terminal, the least important ones are dropped. */
#ifndef UI_WIDGETS_PHRASES_H
#define UI_WIDGETS_PHRASES_H

#include "ui/widgets/canvas.h"

struct phrase {
	char lead[24]; /* a prefix such as a label; may be empty */
	char text[160];
	enum style lead_style;
	enum style style;
	int rank;     /* the highest rank is dropped first; rank 0 is never dropped */
	bool right;   /* this phrase and the following ones are right-aligned */
	int shortest; /* if not 0, truncate to this width before dropping other phrases */
	struct intent click;
	struct intent second_click; /* if set, the intent of the lead's last cell */
};

struct phrases {
	size_t count;
	struct phrase items[32];
};

/* Adds a phrase with a dim lead, for the caller to adjust. A full row replaces its last phrase. */
struct phrase *phrases_add(struct phrases *phrases, int rank, const char *lead, enum style style,
			   const char *format, ...) PRINTF_LIKE(5, 6);

void phrases_draw(const struct phrases *phrases, struct pen pen);

#endif
