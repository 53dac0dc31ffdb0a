/* Bounded strings, UTF-8 decoding, escaping and spelling suggestions. */
#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

void text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memmove(out, text, length);
	out[length] = '\0';
}

void text_format(char *out, size_t size, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	(void)vsnprintf(out, size, format, args);
	va_end(args);
}

void text_append(char *out, size_t size, const char *format, ...)
{
	size_t used = strlen(out);
	va_list args;

	va_start(args, format);
	(void)vsnprintf(out + used, size - used, format, args);
	va_end(args);
}

bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_t text_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

static bool is_control_character(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

const char *text_plain(char *out, size_t size, const char *text)
{
	size_t used = 0;

	while (*text) {
		uint32_t code;
		size_t length = text_decode(text, &code);
		bool escape = !length || is_control_character(code);

		if (used + (escape ? 4 : length) >= size)
			break;
		if (escape) {
			text_format(out + used, size - used, "\\x%02x", (uint8_t)*text++);
			used += 4;
		} else {
			memcpy(out + used, text, length);
			used += length;
			text += length;
		}
	}
	out[used] = '\0';
	return out;
}

enum {
	LONGEST_WORD = 255
};

/* Levenshtein distance, ignoring case. B has at most LONGEST_WORD bytes. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[LONGEST_WORD + 1];
	size_t length = strlen(b);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t swap =
				diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));

			diagonal = row[j];
			row[j] = min_u64(swap, min_u64(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void near_name_offer(struct near_name *near, const char *candidate)
{
	size_t distance;

	if (strlen(candidate) > LONGEST_WORD)
		return;
	distance = edit_distance(near->word, candidate);
	if (distance > strlen(near->word) / 4 + 1 || (near->best[0] && distance >= near->distance))
		return;
	near->distance = distance;
	text_copy(near->best, sizeof(near->best), candidate);
}
