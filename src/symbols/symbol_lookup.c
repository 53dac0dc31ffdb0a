#include "symbols/symbol_lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "symbols/kallsyms.h"
#include "symbols/program.h"

struct match {
	struct code_range range;
	bool global;
};

struct symbol_search {
	struct near_name near;
	struct match *matches;
	size_t count;
};

static bool search_file(const char *path, struct symbol_search *search, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct program program;
	bool opened;

	if (fd < 0)
		return fail_errno(err, errno, "cannot open %s", path);
	opened = program_open(&program, fd, path, err);
	for (size_t i = 0; i < program.function_count; i++) {
		const struct symbol *function = &program.functions[i];
		struct match match = { { 0, function->size }, function->binding != STB_LOCAL };

		if (strcmp(function->name, search->near.word) != 0)
			near_name_offer(&search->near, function->name);
		else if (program_offset(&program, function->address, &match.range.start))
			*ARRAY_ADD(search->matches, search->count) = match;
	}
	program_close(&program);
	return opened;
}

/* A kernel function ends where the next symbol starts. */
static bool search_kernel(struct symbol_search *search, struct error *err)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	bool readable = false;
	struct kallsyms_line line;
	char text[1024];

	while (file && fgets(text, sizeof(text), file)) {
		struct code_range *last =
			search->count ? &search->matches[search->count - 1].range : NULL;

		if (!kallsyms_read(text, &line))
			continue;
		readable |= line.address != 0;
		if (last && !last->size && line.address > last->start)
			last->size = line.address - last->start;
		if (!line.is_code)
			continue;
		text[line.name_end] = '\0';
		if (strcmp(text + line.name_start, search->near.word) == 0)
			*ARRAY_ADD(search->matches, search->count) =
				(struct match){ { line.address, 0 }, line.type == 'T' };
		else
			near_name_offer(&search->near, text + line.name_start);
	}
	if (file)
		(void)fclose(file);
	if (readable)
		return true;
	error_set(err, "the kernel hides its addresses from this user");
	return fail_remedy(err, "run as root; or, for a program's function, add @FILE");
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct match *)a)->range.start,
			   ((const struct match *)b)->range.start);
}

static bool choose(struct symbol_search *search, const char *place, int occurrence,
		   struct code_range *range, struct error *err)
{
	const char *name = search->near.word;

	if (!search->count) {
		error_set_usage(err, "%s has no function '%s'", place, name);
		if (search->near.best[0])
			return fail_remedy(err, "did you mean '%s'?", search->near.best);
		return fail_remedy(err, "give its name as nm shows it, or its offset in the file");
	}
	qsort(search->matches, search->count, sizeof(*search->matches), by_address);
	for (size_t i = 0; i < search->count; i++) {
		if ((occurrence == OCCURRENCE_ONLY && search->count == 1) ||
		    (occurrence == OCCURRENCE_GLOBAL && search->matches[i].global) ||
		    occurrence == (int)i + 1) {
			*range = search->matches[i].range;
			return true;
		}
	}
	error_set_usage(err, "%s has %zu of the function '%s'", place, search->count, name);
	return fail_remedy(err, "pick one with '%s #1' to '#%zu', or a global one with '#g'", name,
			   search->count);
}

bool symbol_lookup(const char *path, const char *name, int occurrence, struct code_range *range,
		   struct error *err)
{
	struct symbol_search search = { .near.word = name };
	bool found = (path ? search_file(path, &search, err) : search_kernel(&search, err)) &&
		     choose(&search, path ? path : "the kernel", occurrence, range, err);

	free(search.matches);
	return found;
}
