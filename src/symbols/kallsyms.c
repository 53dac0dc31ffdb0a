#include "symbols/kallsyms.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

bool kallsyms_read(const char *text, struct kallsyms_line *line)
{
	const char *type;
	char *end;

	if (!isxdigit((uint8_t)text[0]))
		return false;
	line->address = strtoull(text, &end, 16);
	type = end + strspn(end, BLANKS);
	if (type == end || !isgraph((uint8_t)type[0]) || !strspn(type + 1, BLANKS))
		return false;
	line->type = type[0];
	line->is_code = strchr("tTwW", type[0]) != NULL;
	line->name_start = (size_t)(type + 1 - text) + strspn(type + 1, BLANKS);
	line->name_end = line->name_start + strcspn(text + line->name_start, BLANKS "\n");
	return true;
}
