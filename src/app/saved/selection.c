/* Parses --id and --recording, and loads the snapshots that they select. */
#include "app/saved/selection.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* IDs are always decimal, because file names have leading zeros. The screen shows them with a #. */
static bool parse_id(const char **text, uint64_t *id)
{
	size_t digits;

	*text += **text == '#';
	digits = strspn(*text, "0123456789");
	*id = strtoull(*text, NULL, 10);
	*text += digits;
	return digits && *id && *id != UNKNOWN;
}

static bool parse_range(const char **text, struct id_range *range)
{
	if (!parse_id(text, &range->first))
		return false;
	range->last = range->first;
	if (**text != '-')
		return true;
	++*text;
	return parse_id(text, &range->last) && range->last >= range->first;
}

bool selection_parse(struct selection *selection, int key, const char *value, struct error *err)
{
	const char *rest = value;

	if (key == OPTION_RECORDING) {
		selection->recording = value;
		return true;
	}
	while (parse_range(&rest, ARRAY_ADD(selection->ids, selection->id_count))) {
		if (!*rest)
			return true;
		if (*rest++ != ',')
			break;
	}
	error_set_usage(err, "'%s' is not a snapshot ID", value);
	return fail_remedy(err, "give numbers as 'auxtop ls' shows them: 17, or 3,12-17");
}

void print_warning(const char *format, ...)
{
	struct error warning = { 0 };
	va_list args;

	va_start(args, format);
	(void)vsnprintf(warning.cause, sizeof(warning.cause), format, args);
	va_end(args);
	error_report(&warning);
}

static void warn(void *context, const char *text)
{
	(void)context;
	print_warning("%s", text);
}

struct load_options selection_options(const struct selection *selection)
{
	return (struct load_options){
		.recording = selection->recording,
		.ids = selection->ids,
		.id_count = selection->id_count,
		.check = true,
		.warn = warn,
	};
}

struct snapshot *selection_load(const struct selection *selection, const struct operands *paths,
				struct error *err)
{
	struct load_options options = selection_options(selection);

	return load_paths((const char *const *)paths->words, paths->count, &options, err);
}

void selection_free(struct selection *selection)
{
	free(selection->ids);
	*selection = (struct selection){ 0 };
}
