#include "symbols/program.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

static bool loads_code(const char *name)
{
	return text_starts(name, "dlopen") || text_starts(name, "dlmopen") ||
	       text_starts(name, "execv") || text_starts(name, "execl") ||
	       text_starts(name, "posix_spawn") || strcmp(name, "system") == 0;
}

static void note_symbol(void *context, const struct symbol *symbol)
{
	struct program *program = context;

	program->loads_more |= symbol->kind == SYMBOL_IMPORT && loads_code(symbol->name);
	if (symbol->kind == SYMBOL_RESOLVER)
		*ARRAY_ADD(program->resolvers, program->resolver_count) = *symbol;
}

static bool open_with(struct program *program, int fd, struct file_search debug, struct error *err)
{
	const char *path = debug.path;
	struct file_search binary = { &program->file, .path = path };
	GElf_Ehdr header;

	*program = (struct program){ 0 };
	if (!file_search_try(&binary, fd) || !gelf_getehdr(program->file.elf, &header)) {
		error_set_usage(err, "%s is not an ELF file", path);
		return fail_remedy(err, "name the executable or library itself, not a script");
	}
	program->machine = header.e_machine;
	program->segments = elf_read_segments(program->file.elf, UNKNOWN);
	if (!file_search_debug(&debug, &program->file))
		text_copy(program->untrusted_debug, sizeof(program->untrusted_debug),
			  debug.untrusted);
	program->symbols = symbol_table_of_elf(program->file.elf, program->debug.elf);
	program->stripped = !program->debug.elf && !program->symbols.embedded &&
			    !elf_find_section(program->file.elf, ".symtab") &&
			    !elf_find_section(program->file.elf, ".gopclntab");
	elf_visit_symbols(program->file.elf, note_symbol, program);
	elf_visit_symbols(program->debug.elf, note_symbol, program);
	elf_visit_symbols(program->symbols.embedded, note_symbol, program);
	return true;
}

bool program_open(struct program *program, int fd, const char *path, struct error *err)
{
	return open_with(program, fd, (struct file_search){ &program->debug, .path = path }, err);
}

bool program_open_for_probes(struct program *program, int fd, const char *path, const char *root,
			     struct error *err)
{
	struct file_search debug = { &program->debug, path, .root = root, .check_owner = true };

	return open_with(program, fd, debug, err);
}

void program_close(struct program *program)
{
	symbol_table_free(&program->symbols);
	free(program->segments.all);
	free(program->resolvers);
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
	const struct symbol_table *table = &program->symbols;
	const struct symbol *function = symbol_at(table->functions, table->function_count, address);

	if (function)
		return function;
	function = symbol_at(table->symbols, table->count, address);
	return function && function->kind == SYMBOL_UNNAMED && !program_in_plt(program, address)
		       ? function
		       : NULL;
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

bool program_starts_function(const struct program *program, uint64_t address)
{
	const struct symbol *function = program_function_at(program, address);

	return function && function->address == address;
}

bool program_in_plt(const struct program *program, uint64_t address)
{
	Elf *elf = program->file.elf;
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);)
		if ((header.sh_flags & SHF_EXECINSTR) && address - header.sh_addr < header.sh_size)
			return strstr(elf_section_name(elf, at), "plt") != NULL;
	return false;
}
