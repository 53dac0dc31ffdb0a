/*
 * What is read from an ELF file: Go's function table, .eh_frame, .gnu_debugdata, the PLT, and the
 * USDT notes with their arguments.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "capture/triggers/arguments.h"
#include "fuzz/fuzz.h"
#include "symbols/go_table.h"
#include "symbols/symbol_table.h"
#include "symbols/usdt.h"

/* Makes the input every section that we parse ourselves, so that the fuzzer needs no seeds. */
static char *wrap_in_elf(const uint8_t *data, size_t *size)
{
	static const char names[] = "\0.gopclntab\0.eh_frame\0.gnu_debugdata\0.text\0.note.stapsdt";
	struct {
		Elf64_Ehdr file;
		Elf64_Shdr sections[7];
		char names[sizeof(names)];
	} head = { .file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					  EV_CURRENT },
			     .e_version = EV_CURRENT,
			     .e_shoff = sizeof(head.file),
			     .e_shentsize = sizeof(Elf64_Shdr),
			     .e_shnum = 7,
			     .e_shstrndx = 1 } };
	char *file = must_alloc(sizeof(head) + *size, 1);

	memcpy(head.names, names, sizeof(names));
	head.sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					 .sh_offset = sizeof(head.file) + sizeof(head.sections),
					 .sh_size = sizeof(names) };
	for (size_t i = 2, name = 1; name < sizeof(names); i++, name += strlen(names + name) + 1)
		head.sections[i] = (Elf64_Shdr){ name, SHT_PROGBITS, .sh_addr = i << 20,
						 .sh_offset = sizeof(head), .sh_size = *size };
	head.sections[6].sh_type = SHT_NOTE;
	memcpy(file, &head, sizeof(head));
	memcpy(file + sizeof(head), data, *size);
	*size += sizeof(head);
	return file;
}

static void read_arguments(const char *text)
{
	static const uint8_t bytes[64 * sizeof(uint64_t)];
	const struct sample sample = { .registers = bytes,
				       .stack = bytes,
				       .stack_size = sizeof(bytes) };

	for (int arm64 = 0; arm64 < 2; arm64++) {
		struct argument_places places =
			arguments_of_usdt(arm64 ? EM_AARCH64 : EM_X86_64, text);

		arguments_read(&places, &sample, arguments_registers(&places));
		if (arguments_stack_size(&places) > MAX_ARGUMENT_STACK)
			abort();
	}
}

static void read_probes(Elf *elf, const uint8_t *data, size_t size)
{
	char *text = must_format("%.*s", (int)size, size ? (const char *)data : "");
	size_t count;
	struct usdt_probe *probes = usdt_read(elf, &count);

	for (size_t i = 0; i < count; i++)
		read_arguments(probes[i].arguments);
	read_arguments(text);
	free(probes);
	free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t input_size = size;
	bool is_elf = size > SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0;
	char *file = is_elf ? must_copy(data, size, 1) : wrap_in_elf(data, &size);
	struct symbol_table table;
	struct go_table *go;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory(file, size);
	table = symbol_table_of_elf(elf, NULL);
	go = go_table_open(elf);
	for (size_t i = 0; i < table.count; i++) {
		const struct symbol *symbol = &table.symbols[i];

		if ((strlen(symbol->name) == 0) != (symbol->kind == SYMBOL_UNNAMED) ||
		    (i && symbol->address - symbol[-1].address < symbol[-1].size))
			abort();
		if (go)
			go_table_frame_size(go, symbol->address + symbol->size - 1);
	}
	free(go);
	symbol_table_free(&table);
	read_probes(elf, data, input_size);
	elf_end(elf);
	free(file);
	return 0;
}
