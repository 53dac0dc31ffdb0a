#include "capture/program.h"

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

static void add_table(struct program *program, Elf *elf, Elf_Scn *section, size_t strings)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if (name && symbol.st_shndx == SHN_UNDEF)
			program->loads_more |= brings_more_code(name);
		else if (name && *name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			*ARRAY_ADD(program->functions, program->function_count) =
				(struct program_function){ name, symbol.st_value, symbol.st_size,
							   GELF_ST_BIND(symbol.st_info) !=
								   STB_LOCAL };
	}
}

/* Returns whether ELF has a full symbol table. */
static bool add_tables(struct program *program, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	bool full = false;

	while ((section = elf_nextscn(elf, section))) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		add_table(program, elf, section, header.sh_link);
		full |= header.sh_type == SHT_SYMTAB;
	}
	return full;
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
		add_tables(program, program->debug);
}

static int by_address(const void *a, const void *b)
{
	const struct program_function *first = a, *second = b;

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

	elf_version(EV_CURRENT);
	*program = (struct program){ .fd = fd,
				     .elf = elf_begin(fd, ELF_C_READ, NULL),
				     .debug_fd = -1 };
	if (!program->elf || !gelf_getehdr(program->elf, &header)) {
		error_set_usage(err, "%s is not an ELF file", path);
		return fail_remedy(err, "name the executable or library itself, not a script");
	}
	program->machine = header.e_machine;
	if (!add_tables(program, program->elf))
		add_debug_tables(program);
	sort_functions(program);
	return true;
}

void program_close(struct program *program)
{
	free(program->functions);
	elf_end(program->elf);
	elf_end(program->debug);
	file_close(&program->fd);
	file_close(&program->debug_fd);
}

/* Returns the bytes from ADDRESS to the end of its segment. */
static uint64_t locate(const struct program *program, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(program->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return segment.p_filesz - (address - segment.p_vaddr);
		}
	}
	return 0;
}

bool program_offset(const struct program *program, uint64_t address, uint64_t *offset)
{
	return locate(program, address, offset) > 0;
}

size_t program_read(const struct program *program, uint64_t address, void *out, size_t size)
{
	uint64_t offset = 0;

	size = min_u64(size, locate(program, address, &offset));
	return file_read_at(program->fd, offset, out, size) ? size : 0;
}

const struct program_function *program_function_at(const struct program *program, uint64_t address)
{
	size_t low = 0, high = program->function_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (program->functions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && address - program->functions[low - 1].address < program->functions[low - 1].size)
		return &program->functions[low - 1];
	return NULL;
}

uint64_t program_slot_target(const struct program *program, uint64_t slot)
{
	Elf_Scn *section = NULL;
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;

	while ((section = elf_nextscn(program->elf, section))) {
		Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA
					 ? elf_getdata(section, NULL)
					 : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
			uint64_t type = GELF_R_TYPE(relocation.r_info);

			if (relocation.r_offset == slot &&
			    (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
			     type == R_AARCH64_JUMP_SLOT) &&
			    gelf_getsym(elf_getdata(elf_getscn(program->elf, header.sh_link), NULL),
					(int)GELF_R_SYM(relocation.r_info), &symbol) &&
			    symbol.st_shndx != SHN_UNDEF &&
			    GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
				return symbol.st_value;
		}
	}
	return 0;
}
