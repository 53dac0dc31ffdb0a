#include <elf.h>
#include <string.h>

#include "browser/scripted.h"

/* Encodes a call instruction at address AT to address TO. */
#define CALL(at, to) 0xe8, (to) - (at)-5, 0, 0, 0

/* clang-format off */
static const struct {
	const char *name;
	uint64_t address;
	size_t size;
	uint8_t code[32];
} functions[] = {
	{ "serve", SERVE, 11, { CALL(SERVE, ON_ORDER), 0x48, 0x85, 0xc0, 0x75, 0xf6, 0xc3 } },
	{ "on_order", ON_ORDER, 13,
	  { 0x53, CALL(ON_ORDER + 1, PARSE_ORDER), CALL(ON_ORDER + 6, FIND_PRICE), 0x5b, 0xc3 } },
	{ NULL, PARSE_ORDER, 8, { 0x48, 0x8b, 0x07, 0x48, 0x83, 0xc7, 0x08, 0xc3 } },
	{ "find_price", FIND_PRICE, 11,
	  { 0x48, 0x85, 0xff, 0x74, 0x05, CALL(FIND_PRICE + 5, REBUILD_INDEX), 0xc3 } },
	{ "rebuild_index", REBUILD_INDEX, 13,
	  { 0x48, 0x03, 0x06, 0x48, 0x8b, 0x76, 0x08, 0x48, 0x85, 0xf6, 0x75, 0xf4, 0xc3 } },
};
/* clang-format on */

struct bytes program_file(const char *parser)
{
	struct program {
		Elf64_Ehdr header;
		Elf64_Phdr elf_segment;
		uint8_t padding[SERVE - LOAD_ADDRESS - sizeof(Elf64_Ehdr) - sizeof(Elf64_Phdr)];
		uint8_t code[COUNT_OF(functions)][32];
		Elf64_Sym symbols[1 + COUNT_OF(functions)];
		char names[256];
		Elf64_Shdr sections[4];
	} file = {
		.header = { { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT }, ET_EXEC,
			    EM_X86_64, EV_CURRENT, SERVE, sizeof(Elf64_Ehdr),
			    offsetof(struct program, sections), 0, sizeof(Elf64_Ehdr),
			    sizeof(Elf64_Phdr), 1, sizeof(Elf64_Shdr), 4, 3 },
		.elf_segment = { PT_LOAD, PF_R | PF_X, 0, LOAD_ADDRESS, LOAD_ADDRESS, sizeof(file),
			     sizeof(file), 0x1000 },
		.sections = {
			[1] = { 0, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, SERVE,
				offsetof(struct program, code), sizeof(file.code), 0, 0, 1, 0 },
			[2] = { 0, SHT_SYMTAB, 0, 0, offsetof(struct program, symbols),
				sizeof(file.symbols), 3, 1, 8, sizeof(Elf64_Sym) },
			[3] = { 0, SHT_STRTAB, 0, 0, offsetof(struct program, names),
				sizeof(file.names), 0, 0, 1, 0 },
		},
	};
	struct bytes bytes = { 0 };
	char *name = file.names + 1;

	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		memcpy(file.code[i], functions[i].code, sizeof(file.code[i]));
		file.symbols[i + 1] = (Elf64_Sym){ (Elf64_Word)(name - file.names),
						   ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
						   0,
						   1,
						   functions[i].address,
						   functions[i].size };
		name = stpcpy(name, functions[i].name ? functions[i].name : parser) + 1;
	}
	bytes_add(&bytes, &file, sizeof(file));
	return bytes;
}
