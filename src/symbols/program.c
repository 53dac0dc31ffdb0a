#include "symbols/program.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

static bool loads_code(const char *name)
{
	return text_starts(name, "dlopen") || text_starts(name, "dlmopen") ||
	       text_starts(name, "execv") || text_starts(name, "execl") ||
	       text_starts(name, "posix_spawn") || strcmp(name, "system") == 0;
}

static void check_import(void *loads_more, const struct symbol *symbol)
{
	*(bool *)loads_more |= symbol->kind == SYMBOL_IMPORT && loads_code(symbol->name);
}

bool program_open(struct program *program, int fd, const char *path, struct error *err)
{
	struct file_search binary = { &program->file, .path = path };
	struct file_search debug = { &program->debug, .path = path };
	GElf_Ehdr header;

	*program = (struct program){ 0 };
	if (!file_search_try(&binary, fd) || !gelf_getehdr(program->file.elf, &header)) {
		error_set_usage(err, "%s is not an ELF file", path);
		return fail_remedy(err, "name the executable or library itself, not a script");
	}
	program->machine = header.e_machine;
	program->segments = elf_read_segments(program->file.elf, UNKNOWN);
	file_search_debug(&debug, &program->file);
	program->symbols = symbol_table_of_elf(program->file.elf, program->debug.elf);
	elf_visit_symbols(program->file.elf, check_import, &program->loads_more);
	return true;
}

void program_close(struct program *program)
{
	symbol_table_free(&program->symbols);
	free(program->segments.all);
	elf_file_close(&program->file);
	elf_file_close(&program->debug);
}

bool program_offset(const struct program *program, uint64_t address, uint64_t *offset)
{
	return elf_segments_locate(&program->segments, address, offset) > 0;
}

size_t program_read(const struct program *program, uint64_t address, void *out, size_t size)
{
	uint64_t offset = 0;

	size = min_u64(size, elf_segments_locate(&program->segments, address, &offset));
	return file_read_at(program->file.fd, offset, out, size) ? size : 0;
}

const struct symbol *program_function_at(const struct program *program, uint64_t address)
{
	return symbol_at(program->symbols.functions, program->symbols.function_count, address);
}

struct slot_query {
	uint64_t slot, target;
};

static void match_slot(void *context, const struct relocation *relocation)
{
	struct slot_query *query = context;
	uint32_t type = relocation->type;

	if (relocation->address == query->slot && relocation->symbol.name &&
	    relocation->symbol.kind == SYMBOL_FUNCTION &&
	    (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
	     type == R_AARCH64_JUMP_SLOT))
		query->target = relocation->symbol.address;
}

uint64_t program_slot_target(const struct program *program, uint64_t slot)
{
	struct slot_query query = { slot, 0 };

	elf_visit_relocations(program->file.elf, match_slot, &query);
	return query.target;
}
