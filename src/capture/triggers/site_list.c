#include "capture/triggers/site_list.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "capture/system/code_map.h"
#include "capture/system/object_files.h"
#include "capture/triggers/trigger.h"
#include "symbols/demangle.h"
#include "symbols/usdt.h"

struct function_walk {
	void (*visit)(void *context, const char *name, const char *object);
	void *context;
	struct map seen;
};

static void list_symbol(const struct function_walk *walk, const char *symbol,
			const struct mapping_record *mapping)
{
	char *plain = demangle(symbol, false);

	if (!strstr(symbol, ".cold") && !strchr(plain, '@'))
		walk->visit(walk->context, plain, basename(mapping->path));
	free(plain);
}

static void list_usdt(const struct function_walk *walk, const struct program *program,
		      const struct mapping_record *mapping)
{
	size_t count;
	struct usdt_probe *all = usdt_read(program->file.elf, &count);

	for (size_t i = 0; i < count; i++) {
		char *name = must_format(USDT_PREFIX "%s:%s", all[i].provider, all[i].name);

		walk->visit(walk->context, name, basename(mapping->path));
		free(name);
	}
	free(all);
}

static void list_mapped(void *context, const struct mapping_record *mapping)
{
	struct function_walk *walk = context;
	struct program program;
	int fd;

	if (!mapping_is_code_file(mapping) || map_put(&walk->seen, mapping_file_key(mapping), walk))
		return;
	fd = object_file_open(mapping);
	if (fd < 0)
		return;
	if (object_file_open_program(&program, mapping, fd))
		list_usdt(walk, &program, mapping);
	for (size_t i = 0; i < program.symbols.function_count; i++)
		list_symbol(walk, program.symbols.functions[i].name, mapping);
	for (size_t i = 0; i < program.resolver_count; i++)
		list_symbol(walk, program.resolvers[i].name, mapping);
	program_close(&program);
}

void sites_list(const struct ids *pids,
		void (*visit)(void *context, const char *name, const char *object), void *context)
{
	struct function_walk walk = { visit, context, { 0 } };

	for (size_t i = 0; i < pids->count; i++)
		proc_mappings(pids->ids[i], list_mapped, &walk);
	map_free(&walk.seen, NULL);
}
