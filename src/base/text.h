/* Bounded string functions, and escaping of untrusted text for display. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* These truncate the text to fit in SIZE bytes, and always terminate OUT. */
void text_copy(char *out, size_t size, const char *text);
void text_format(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
void text_append(char *out, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

bool text_starts(const char *text, const char *prefix);

/* Decodes one UTF-8 character of a terminated string. Returns its length, or 0 if it is invalid. */
size_t text_decode(const char *text, uint32_t *code);

/*
 * Copies TEXT so that it cannot control a terminal. The bytes of control characters, bidirectional
 * overrides and invalid UTF-8 become \xNN. Returns OUT.
 */
const char *text_plain(char *out, size_t size, const char *text);

/*
 * Finds the name closest to a misspelt word. Initialize it with { .word = WORD }, and pass each
 * candidate to near_name_offer().
 */
struct near_name {
	const char *word;
	size_t distance;
	char best[256]; /* empty while nothing is close */
};

void near_name_offer(struct near_name *near, const char *candidate);

#endif
