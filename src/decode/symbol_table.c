#include "decode/symbol_table.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
	STUB_SIZE = 16,
	ARM_STUB_HEADER = 32,
	LAST_KERNEL_SYMBOL_SIZE = 4096,
};

/* Prefers what a programmer would have called: malloc to __libc_malloc. */
static uint32_t rank_of(const char *name, bool sized, unsigned binding)
{
	return (uint32_t)sized << 30 | (uint32_t)(binding != STB_WEAK) << 29 |
	       (uint32_t)(binding == STB_GLOBAL) << 28 |
	       (uint32_t)excess(15, strspn(name, "_")) << 16 | (uint32_t)strnlen(name, 0xffff);
}

static void add(struct symbol_table *table, struct symbol symbol)
{
	*ARRAY_ADD(table->symbols, table->count) = symbol;
}

/* Labels count too, as assembly often has nothing else; Arm's "$x" and its kin mark no function. */
static void add_elf_symbol(struct symbol_table *table, Elf *elf, const GElf_Sym *symbol,
			   const char *name)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr home;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !name ||
	    !name[0] || name[0] == '$' || !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home) ||
	    !(home.sh_flags & SHF_EXECINSTR))
		return;
	add(table,
	    (struct symbol){
		    .address = symbol->st_value,
		    .size = symbol->st_size ? symbol->st_size
					    : excess(home.sh_addr + home.sh_size, symbol->st_value),
		    .name = name,
		    .rank = rank_of(name, symbol->st_size, GELF_ST_BIND(symbol->st_info)),
		    .sized = symbol->st_size != 0,
	    });
}

static const char *symbol_name(Elf *elf, size_t section, int index, GElf_Sym *symbol)
{
	Elf_Scn *symbols = elf_getscn(elf, section);
	GElf_Shdr header;

	if (!gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), index, symbol))
		return NULL;
	return elf_strptr(elf, header.sh_link, symbol->st_name);
}

static void add_symbols(struct symbol_table *table, Elf *elf, Elf_Scn *section)
{
	const char *name;
	GElf_Sym symbol;

	for (int i = 0; (name = symbol_name(elf, elf_ndxscn(section), i, &symbol)); i++)
		add_elf_symbol(table, elf, &symbol, name);
}

/* What the linkage tables jump through. */
struct slots {
	struct map names;     /* by the slot's address */
	const char **ordered; /* as .rela.plt lists them */
	size_t count;
};

static void read_slots(struct slots *slots, Elf *elf, Elf_Scn *section, size_t symbols, bool lazy)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; gelf_getrela(data, i, &entry); i++) {
		int index = (int)GELF_R_SYM(entry.r_info);
		const char *name = index ? symbol_name(elf, symbols, index, &symbol) : NULL;

		if (name)
			map_put(&slots->names, entry.r_offset, (void *)name);
		if (lazy)
			*ARRAY_ADD(slots->ordered, slots->count) = name;
	}
}

static void add_stub(struct symbol_table *table, uint64_t address, uint64_t size, const char *name)
{
	if (name && name[0])
		add(table, (struct symbol){ address, size, name, .stub = true, .sized = true });
}

static void add_x86_stubs(struct symbol_table *table, const struct slots *slots, Elf_Scn *section,
			  const GElf_Shdr *header)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	size_t step = header->sh_entsize == 8 ? 8 : STUB_SIZE;

	for (size_t at = 0; data && data->d_buf && at + step <= data->d_size; at += step) {
		const uint8_t *stub = (const uint8_t *)data->d_buf + at;
		const uint8_t *jump = memmem(stub, step - 4, "\xff\x25", 2);
		struct cursor operand = cursor_over(jump ? jump + 2 : stub, 4);
		uint64_t distance = (uint64_t)(int32_t)cursor_u32(&operand);
		uint64_t slot = header->sh_addr + at + (uint64_t)(operand.at - stub) + distance;

		if (jump)
			add_stub(table, header->sh_addr + at, step, map_get(&slots->names, slot));
	}
}

static void add_arm_stubs(struct symbol_table *table, const struct slots *slots,
			  const GElf_Shdr *header)
{
	/* With branch protection an entry grows by two instructions. */
	uint64_t step = header->sh_size == ARM_STUB_HEADER + 24 * slots->count ? 24 : STUB_SIZE;

	for (size_t i = 0; i < slots->count; i++)
		if (ARM_STUB_HEADER + (i + 1) * step <= header->sh_size)
			add_stub(table, header->sh_addr + ARM_STUB_HEADER + i * step, step,
				 slots->ordered[i]);
}

static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) == 0)
		name = elf_strptr(elf, names, header->sh_name);
	return name ? name : "";
}

void symbol_table_add_elf(struct symbol_table *table, Elf *elf)
{
	struct slots slots = { 0 };
	GElf_Shdr header;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file))
		return;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			add_symbols(table, elf, at);
		if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
			read_slots(&slots, elf, at, header.sh_link,
				   strcmp(section_name(elf, &header), ".rela.plt") == 0);
	}
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		if (!text_starts(section_name(elf, &header), ".plt"))
			continue;
		if (file.e_machine == EM_X86_64)
			add_x86_stubs(table, &slots, at, &header);
		else if (file.e_machine == EM_AARCH64)
			add_arm_stubs(table, &slots, &header);
	}
	map_free(&slots.names, NULL);
	free(slots.ordered);
}

/* A line is "ADDRESS TYPE NAME", and then a tab and "[MODULE]" if it is in one. */
void symbol_table_add_kallsyms(struct symbol_table *table, char *text)
{
	table->text = text;
	for (char *line; (line = strsep(&text, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);
		unsigned binding;

		if (!address || strnlen(line, 4) < 4 || !strchr("tTwW", line[1]) || line[3] == '$')
			continue;
		binding = line[1] == 'T' ? STB_GLOBAL : line[1] == 't' ? STB_LOCAL : STB_WEAK;
		line += 3;
		line[strcspn(line, "\t")] = '\0';
		add(table, (struct symbol){ address, UNKNOWN - address, line,
					    .rank = rank_of(line, false, binding) });
	}
}

/* A line is "ADDRESS SIZE NAME". Code that was compiled later takes the place of the earlier. */
void symbol_table_add_jit_map(struct symbol_table *table, char *text)
{
	table->text = text;
	for (char *line; (line = strsep(&text, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);
		uint64_t size = strtoull(line, &line, 16);

		if (size && line[0] == ' ' && line[1])
			add(table,
			    (struct symbol){ address, size, line + 1,
					     .rank = (uint32_t)table->count, .sized = true });
	}
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->address != b->address)
		return compare_u64(a->address, b->address);
	return a->rank != b->rank ? compare_u64(b->rank, a->rank) : strcmp(a->name, b->name);
}

static bool hides(const struct symbol *kept, const struct symbol *next)
{
	return next->address == kept->address ||
	       (kept->sized && !next->sized && next->address - kept->address < kept->size);
}

void symbol_table_sort(struct symbol_table *table)
{
	struct symbol *last = table->symbols;

	if (!table->count)
		return;
	qsort(table->symbols, table->count, sizeof(*last), compare_symbols);
	for (const struct symbol *next = last + 1; next < table->symbols + table->count; next++) {
		if (hides(last, next))
			continue;
		last->size = min_u64(last->size, next->address - last->address);
		*++last = *next;
	}
	if (last->size == UNKNOWN - last->address)
		last->size = LAST_KERNEL_SYMBOL_SIZE;
	table->count = (size_t)(last - table->symbols) + 1;
}

struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - table->symbols[low - 1].address >= table->symbols[low - 1].size)
		return NULL;
	return &table->symbols[low - 1];
}

void symbol_table_free(struct symbol_table *table)
{
	free(table->symbols);
	free(table->text);
	map_free(&table->inlined, NULL);
	*table = (struct symbol_table){ 0 };
}
