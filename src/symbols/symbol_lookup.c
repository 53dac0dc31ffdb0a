#include "symbols/symbol_lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbols/program.h"

/* Returns the requested occurrence of the function NAME, or NULL. OBJECT is for messages. */
static const struct symbol *find_function(const struct symbol_table *table, const char *object,
					  const char *name, int occurrence, struct error *err)
{
	struct near_name near = { .word = name };
	const struct symbol *found = NULL;
	int count = 0;

	for (size_t i = 0; i < table->function_count; i++) {
		const struct symbol *function = &table->functions[i];

		if (strcmp(function->name, name) != 0)
			near_name_offer(&near, function->name);
		else if (++count == occurrence || occurrence == OCCURRENCE_ONLY ||
			 (occurrence == OCCURRENCE_GLOBAL && !found &&
			  function->binding != STB_LOCAL))
			found = function;
	}
	if (found && (occurrence != OCCURRENCE_ONLY || count == 1))
		return found;
	if (count)
		error_set_usage(err, "%s has %d function%s named '%s'", object, count,
				count == 1 ? "" : "s", name);
	else
		error_set_usage(err, "%s has no function '%s'", object, name);
	if (count)
		error_set_remedy(err, "pick one with '%s #1' to '#%d', or a global one with '#g'",
				 name, count);
	else if (near.best[0])
		error_set_remedy(err, "did you mean '%s'?", near.best);
	else
		error_set_remedy(err, "give its name as nm shows it, or its offset in the file");
	return NULL;
}

static bool lookup_in_kernel(const char *name, int occurrence, struct code_range *range,
			     struct error *err)
{
	struct symbol_table table =
		symbol_table_of_kallsyms(read_text_file(must_strdup("/proc/kallsyms")));
	const struct symbol *function = find_function(&table, "the kernel", name, occurrence, err);

	/* kallsyms has no sizes, so use the distance to the next symbol. */
	if (function) {
		function = symbol_at(table.symbols, table.count, function->address);
		*range = (struct code_range){ function->address, function->size };
	} else if (!table.count) {
		error_set(err, "the kernel hides its addresses from this user");
		error_set_remedy(err, "run as root; or, for a program's function, add @FILE");
	}
	symbol_table_free(&table);
	return function != NULL;
}

/* The symbol of an IFUNC is that of its resolver, which runs only once. */
static bool check_direct(const struct program *program, const char *name, struct error *err)
{
	for (size_t i = 0; i < program->resolver_count; i++) {
		if (strcmp(program->resolvers[i].name, name) != 0)
			continue;
		error_set_usage(
			err,
			"'%s' is an indirect function (IFUNC), whose code is chosen at run time",
			name);
		return fail_remedy(err, "name the implementation, as 'auxtop report' shows it");
	}
	return true;
}

bool symbol_lookup(const char *path, const char *name, int occurrence, struct code_range *range,
		   struct error *err)
{
	const struct symbol *function = NULL;
	struct program program;
	int fd;

	if (!path)
		return lookup_in_kernel(name, occurrence, range, err);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return fail_errno(err, errno, "cannot open %s", path);
	if (program_open(&program, fd, path, err) && check_direct(&program, name, err))
		function = find_function(&program.symbols, path, name, occurrence, err);
	if (function && program_offset(&program, function->address, &range->start)) {
		range->size = function->size;
	} else if (function) {
		error_set_usage(err, "%s does not contain the code of '%s'", path, name);
		error_set_remedy(err, "name the executable or library itself, not its debug file");
		function = NULL;
	}
	program_close(&program);
	return function != NULL;
}
