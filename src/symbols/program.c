#include "symbols/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/build_id.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

static bool brings_more_code(const char *name)
{
	return text_starts(name, "dlopen") || text_starts(name, "dlmopen") ||
	       text_starts(name, "execv") || text_starts(name, "execl") ||
	       text_starts(name, "posix_spawn") || strcmp(name, "system") == 0;
}

static void take_symbol(void *context, const struct symbol *symbol)
{
	struct program *program = context;

	if (symbol->kind == SYMBOL_IMPORT)
		program->loads_more |= brings_more_code(symbol->name);
	else if (symbol->kind == SYMBOL_FUNCTION)
		*ARRAY_ADD(program->functions, program->function_count) = *symbol;
}

static void add_debug_tables(struct program *program)
{
	struct build_id id = build_id_of_file(program->fd);
	struct build_id_text hex = build_id_format(&id);
	char path[128];

	text_format(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", hex.text,
		    hex.text + 2);
	program->debug_fd = id.size > 1 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	program->debug =
		program->debug_fd >= 0 ? elf_begin(program->debug_fd, ELF_C_READ, NULL) : NULL;
	if (program->debug)
		elf_visit_symbols(program->debug, take_symbol, program);
}

static int by_address(const void *a, const void *b)
{
	const struct symbol *first = a, *second = b;

	return first->address != second->address ? compare_u64(first->address, second->address)
						 : strcmp(first->name, second->name);
}

/* The dynamic table repeats the full one. */
static void sort_functions(struct program *program)
{
	size_t count = 0;

	if (!program->functions)
		return;
	qsort(program->functions, program->function_count, sizeof(*program->functions), by_address);
	for (size_t i = 0; i < program->function_count; i++)
		if (!count || by_address(&program->functions[count - 1], &program->functions[i]))
			program->functions[count++] = program->functions[i];
	program->function_count = count;
}

bool program_open(struct program *program, int fd, const char *path, struct error *err)
{
	GElf_Ehdr header;

	*program = (struct program){ .fd = fd,
				     .elf = elf_begin(fd, ELF_C_READ, NULL),
				     .debug_fd = -1 };
	if (!program->elf || !gelf_getehdr(program->elf, &header)) {
		error_set_usage(err, "%s is not an ELF file", path);
		return fail_remedy(err, "name the executable or library itself, not a script");
	}
	program->machine = header.e_machine;
	program->segments = elf_read_segments(program->elf, UNKNOWN);
	if (!elf_visit_symbols(program->elf, take_symbol, program))
		add_debug_tables(program);
	sort_functions(program);
	return true;
}

void program_close(struct program *program)
{
	free(program->functions);
	free(program->segments.all);
	elf_end(program->elf);
	elf_end(program->debug);
	file_close(&program->fd);
	file_close(&program->debug_fd);
}

bool program_offset(const struct program *program, uint64_t address, uint64_t *offset)
{
	return elf_segments_locate(&program->segments, address, offset) > 0;
}

size_t program_read(const struct program *program, uint64_t address, void *out, size_t size)
{
	uint64_t offset = 0;

	size = min_u64(size, elf_segments_locate(&program->segments, address, &offset));
	return file_read_at(program->fd, offset, out, size) ? size : 0;
}

const struct symbol *program_function_at(const struct program *program, uint64_t address)
{
	return symbol_at(program->functions, program->function_count, address);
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

	elf_visit_relocations(program->elf, match_slot, &query);
	return query.target;
}
