/* A prompt on the message row: either a line of text to edit or a yes/no question. */
#ifndef UI_WIDGETS_PROMPT_H
#define UI_WIDGETS_PROMPT_H

#include "ui/widgets/canvas.h"

struct question {
	const char *label;
	const char *start; /* the text to edit, or NULL */
	const char *tip;   /* shown in the bottom bar, or NULL */
	bool yes_or_no;    /* ANSWER is called only for yes */
	/* To reject the text and ask again, set ERR and return false. */
	bool (*answer)(void *context, const char *text, struct error *err);
	void *context;
};

struct prompt {
	bool open;
	bool yes_or_no;
	char label[128];
	char tip[128];
	char text[1024];
	size_t cursor;
	bool (*answer)(void *context, const char *text, struct error *err);
	void *context;
};

void prompt_open(struct prompt *prompt, const struct question *question);

/* Handles one key. Returns false and sets ERR if the key submitted an answer that was rejected. */
bool prompt_key(struct prompt *prompt, int key, struct error *err);

/* Draws the prompt, and returns the position of the cursor. */
struct pen prompt_draw(const struct prompt *prompt, struct pen pen);

#endif
