/* Parses perf's address filter syntax and resolves its symbols. */
#include "capture/plan/address_filter.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "symbols/symbol_lookup.h"

/* One end of a range: an address, a size or a function name. */
struct bound {
	char word[512];
	int occurrence;
};

struct filter {
	char action[16];
	struct bound start;
	struct bound end;
	char file[PATH_MAX];
};

static void parse_word(const char **text, const char *stops, char *out, size_t size)
{
	size_t length;

	*text += strspn(*text, " \t");
	length = strcspn(*text, stops);
	text_format(out, size, "%.*s", (int)length, *text);
	*text += length;
	*text += strspn(*text, " \t");
}

static bool skip_char(const char **text, char wanted)
{
	bool found = **text == wanted;

	*text += found;
	return found;
}

static bool parse_bound(const char **text, struct bound *bound)
{
	struct error ignored;
	uint64_t number = 0;
	char word[16];

	parse_word(text, " \t,/@#", bound->word, sizeof(bound->word));
	bound->occurrence = OCCURRENCE_ONLY;
	if (!skip_char(text, '#'))
		return bound->word[0] != '\0';
	parse_word(text, " \t,/@", word, sizeof(word));
	if (strcmp(word, "g") != 0 && strcmp(word, "G") != 0 &&
	    !parse_count(word, 0, INT_MAX, &number, &ignored))
		return false;
	bound->occurrence = (int)number;
	return bound->word[0] != '\0';
}

static bool parse_filter(const char **text, struct filter *filter)
{
	static const char *const actions[] = { "filter", "start", "stop", "tracestop" };
	bool known = false;

	parse_word(text, " \t", filter->action, sizeof(filter->action));
	for (size_t i = 0; i < COUNT_OF(actions); i++)
		known |= strcmp(filter->action, actions[i]) == 0;
	if (!known || !parse_bound(text, &filter->start) ||
	    (skip_char(text, '/') && !parse_bound(text, &filter->end)))
		return false;
	if (!skip_char(text, '@'))
		return true;
	parse_word(text, " \t,", filter->file, sizeof(filter->file));
	return filter->file[0] != '\0';
}

static bool is_number(const struct bound *bound)
{
	return isdigit((uint8_t)bound->word[0]);
}

static bool locate(const struct bound *bound, const char *file, struct code_range *range,
		   struct error *err)
{
	struct stat info;

	*range = (struct code_range){ 0 };
	if (is_number(bound))
		return parse_count(bound->word, 0, UINT64_MAX, &range->start, err);
	if (strcmp(bound->word, "*") != 0)
		return symbol_lookup(file, bound->word, bound->occurrence, range, err);
	if (!file) {
		error_set_usage(err, "'*' stands for a whole file, but no file is named");
		return fail_remedy(err, "write 'filter * @/bin/ls'");
	}
	if (stat(file, &info) != 0)
		return fail_errno(err, errno, "cannot open %s", file);
	range->size = (uint64_t)info.st_size;
	return true;
}

static bool find_range(const struct filter *filter, const char *file, struct code_range *range,
		       struct error *err)
{
	bool is_point = !strcmp(filter->action, "start") || !strcmp(filter->action, "stop");
	struct code_range end;

	if (!locate(&filter->start, file, range, err))
		return false;
	if (filter->end.word[0]) {
		if (!locate(&filter->end, file, &end, err))
			return false;
		if (is_number(&filter->end))
			range->size = end.start;
		else
			range->size =
				end.start < range->start ? 0 : end.start + end.size - range->start;
	} else if (is_point) {
		range->size = 0;
		return true;
	}
	if (range->size)
		return true;
	error_set_usage(err, "the range at '%s' is empty", filter->start.word);
	return fail_remedy(err, "give its size, or a later function, after a '/'");
}

static bool add_filter(const struct filter *filter, struct address_filters *filters,
		       struct error *err)
{
	char file[PATH_MAX] = "", size[32] = "", *text;
	struct code_range range;

	if (filter->file[0] && !realpath(filter->file, file))
		return fail_errno(err, errno, "cannot open %s", filter->file);
	/* perf_event_parse_addr_filter() splits the text at these characters. */
	if (strpbrk(file, " ,\n")) {
		error_set_usage(err,
				"the kernel cannot filter by a path with a space or a comma: %s",
				file);
		return fail_remedy(err, "make a hard link to it whose path has neither");
	}
	if (!find_range(filter, file[0] ? file : NULL, &range, err))
		return false;
	if (range.size)
		text_format(size, sizeof(size), "/0x%" PRIx64, range.size);
	text = must_format("%s%s%s 0x%" PRIx64 "%s%s%s", filters->text, filters->count ? "," : "",
			   strcmp(filter->action, "tracestop") ? filter->action : "stop",
			   range.start, size, file[0] ? "@" : "", file);
	free(filters->text);
	filters->text = text;
	filters->count++;
	filters->name_files |= file[0] != '\0';
	return true;
}

bool address_filters_resolve(const char *text, struct address_filters *filters, struct error *err)
{
	const char *at = text;

	*filters = (struct address_filters){ .text = must_strdup("") };
	do {
		struct filter filter = { 0 };

		if (!parse_filter(&at, &filter)) {
			error_set_usage(err, "'%s' is not an address filter", text);
			return fail_remedy(err, "write filter|start|stop|tracestop START [/ SIZE] "
						"[@FILE], as in 'filter main @/bin/ls'");
		}
		if (!add_filter(&filter, filters, err))
			return false;
		at += strspn(at, " \t,");
	} while (*at);
	return true;
}
