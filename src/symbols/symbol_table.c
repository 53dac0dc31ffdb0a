#include "symbols/symbol_table.h"

#include <ctype.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "symbols/eh_frame.h"
#include "symbols/go_table.h"
#include "symbols/kallsyms.h"
#include "symbols/mini_debug.h"

enum {
	STUB_SIZE = 16,
	ARM_STUB_HEADER = 32,
	MAX_KERNEL_FUNCTION_SIZE = 1 << 20,
	LAST_KERNEL_FUNCTION_SIZE = 4096,
};

static void add(struct symbol_table *table, struct symbol symbol)
{
	*ARRAY_ADD(table->symbols, table->count) = symbol;
}

/* Ranks aliases so that the name a programmer would use wins: malloc over __libc_malloc. */
static uint64_t rank_of(const struct symbol *symbol)
{
	if (symbol->kind == SYMBOL_STUB)
		return 0;
	return (uint64_t)(symbol->size != 0) << 30 | (uint64_t)(symbol->binding != STB_WEAK) << 29 |
	       (uint64_t)(symbol->binding == STB_GLOBAL) << 28 |
	       sub_sat(15, strspn(symbol->name, "_")) << 16 | strnlen(symbol->name, 0xffff);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = compare_u64(a->address, b->address);

	if (!order)
		order = (a->kind == SYMBOL_DATA) - (b->kind == SYMBOL_DATA);
	if (!order)
		order = (a->kind == SYMBOL_UNNAMED) - (b->kind == SYMBOL_UNNAMED);
	if (!order)
		order = compare_u64(rank_of(b), rank_of(a));
	if (!order)
		order = a->is_part - b->is_part;
	return order ? order : strcmp(a->name, b->name);
}

/* Whether NEXT is an alias of KEPT, or a label or an unnamed range inside that named function. */
static bool hides(const struct symbol *kept, const struct symbol *next)
{
	return next->address == kept->address ||
	       (kept->kind != SYMBOL_UNNAMED && (!next->size || next->kind == SYMBOL_UNNAMED) &&
		next->address - kept->address < kept->size);
}

/* Lists each function once, although .symtab, .dynsym and the debug file may all have it. */
static void list_functions(struct symbol_table *table)
{
	struct symbol last = { .name = "" };

	for (size_t i = 0; i < table->count; i++) {
		struct symbol next = table->symbols[i];
		bool is_alias = next.address == last.address;

		if (next.kind != SYMBOL_FUNCTION || (is_alias && !strcmp(next.name, last.name)))
			continue;
		if (is_alias && !next.size)
			next.size = last.size;
		*ARRAY_ADD(table->functions, table->function_count) = last = next;
	}
}

/*
 * Sorts the symbols and keeps one for each address. A symbol without a size extends to the next
 * symbol or to the end of its section.
 */
static void finish_table(struct symbol_table *table)
{
	const struct symbol *end = table->symbols + table->count;

	qsort(table->symbols, table->count, sizeof(*table->symbols), compare_symbols);
	list_functions(table);
	table->count = 0;
	for (const struct symbol *next = table->symbols; next < end;) {
		struct symbol kept = *next;

		while (++next < end && hides(&kept, next))
			;
		kept.size = kept.size ? kept.size : kept.max_size;
		if (next < end)
			kept.size = min_u64(kept.size, next->address - kept.address);
		if (kept.kind != SYMBOL_DATA)
			table->symbols[table->count++] = kept;
	}
}

/* Arm's mapping symbols, such as "$x" and "$d", are not functions. */
static void add_elf_symbol(void *table, const struct symbol *symbol)
{
	if (symbol->kind != SYMBOL_IMPORT && symbol->kind != SYMBOL_DATA && symbol->max_size &&
	    (symbol->kind != SYMBOL_LABEL || symbol->name[0] != '$'))
		add(table, *symbol);
}

static void add_function(void *table, const struct symbol *symbol)
{
	add(table, *symbol);
}

/* The GOT entries that the PLT stubs jump through, with the names of their functions. */
struct slots {
	struct map names;     /* by the slot's address */
	const char **ordered; /* in the order of the stubs */
	size_t count;
	struct map resolvers; /* the preferred symbol of each IFUNC, by address */
};

static void list_resolvers(const struct symbol_table *table, struct map *resolvers)
{
	for (struct symbol *at = table->symbols; at && at < table->symbols + table->count; at++) {
		const struct symbol *known;

		if (at->kind == SYMBOL_RESOLVER &&
		    (!(known = map_get(resolvers, at->address)) || compare_symbols(at, known) < 0))
			map_put(resolvers, at->address, at);
	}
}

/* An IRELATIVE relocation has no symbol, only the address of a resolver. Its name may be "". */
static const char *name_of_slot(const struct slots *slots, const struct relocation *relocation)
{
	const struct symbol *resolver;

	if (relocation->type != R_X86_64_IRELATIVE && relocation->type != R_AARCH64_IRELATIVE)
		return relocation->symbol.name;
	resolver = map_get(&slots->resolvers, relocation->addend);
	return resolver ? resolver->name : "";
}

static void add_slot(void *context, const struct relocation *relocation)
{
	struct slots *slots = context;
	const char *name = name_of_slot(slots, relocation);

	if (name)
		map_put(&slots->names, relocation->address, (void *)name);
	if (relocation->for_stub)
		*ARRAY_ADD(slots->ordered, slots->count) = name;
}

static void add_stub(struct symbol_table *table, uint64_t address, uint64_t size, const char *name)
{
	if (name)
		add(table, (struct symbol){ address, size, name,
					    .kind = name[0] ? SYMBOL_STUB : SYMBOL_UNNAMED });
}

static void add_x86_stubs(struct symbol_table *table, const struct slots *slots, Elf_Scn *section,
			  const GElf_Shdr *header)
{
	const Elf_Data *data = elf_getdata(section, NULL);
	/* In a static program, GNU ld declares no size. Its short entries end with a 2-byte NOP. */
	bool is_short = header->sh_entsize == 8 ||
			(data && data->d_buf && data->d_size >= 8 &&
			 !memcmp((const uint8_t *)data->d_buf + 6, "\x66\x90", 2));
	size_t step = is_short ? 8 : STUB_SIZE;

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
	/* The PLT of a static program has no header. */
	uint64_t first = header->sh_size == STUB_SIZE * slots->count ? 0 : ARM_STUB_HEADER;
	/* With branch protection (BTI or PAC), each entry is two instructions longer. */
	uint64_t step = header->sh_size == first + 24 * slots->count ? 24 : STUB_SIZE;

	for (size_t i = 0; i < slots->count; i++)
		if (first + (i + 1) * step <= header->sh_size)
			add_stub(table, header->sh_addr + first + i * step, step,
				 slots->ordered[i]);
}

static void add_stubs(struct symbol_table *table, Elf *elf)
{
	struct slots slots = { 0 };
	GElf_Shdr header;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file))
		return;
	list_resolvers(table, &slots.resolvers);
	elf_visit_relocations(elf, add_slot, &slots);
	map_free(&slots.resolvers, NULL);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_section_name(elf, at);
		bool is_plt = text_starts(name, ".plt");

		if (!is_plt && strcmp(name, ".iplt") != 0)
			continue;
		if (file.e_machine == EM_X86_64)
			add_x86_stubs(table, &slots, at, &header);
		else if (file.e_machine == EM_AARCH64 && is_plt)
			add_arm_stubs(table, &slots, &header);
	}
	map_free(&slots.names, NULL);
	free(slots.ordered);
}

/* To add a source of symbols, add its entries here, before finish_table() merges them. */
struct symbol_table symbol_table_of_elf(Elf *file, Elf *debug)
{
	struct symbol_table table = { 0 };

	elf_visit_symbols(file, add_elf_symbol, &table);
	elf_visit_symbols(debug, add_elf_symbol, &table);
	if (!elf_find_section(file, ".symtab") && !elf_find_section(debug, ".symtab")) {
		table.embedded = mini_debug_open(file, &table.text);
		elf_visit_symbols(table.embedded, add_elf_symbol, &table);
		go_table_visit(file, add_function, &table);
	}
	add_stubs(&table, file);
	eh_frame_visit(file, add_function, &table);
	if (table.count)
		finish_table(&table);
	return table;
}

#define BLANKS " \t"

/* Parses a hexadecimal number and skips the blanks after it. Fails if either is missing. */
static bool parse_hex(char **at, uint64_t *number)
{
	char *end;

	*number = strtoull(*at, &end, 16);
	if (!isxdigit((uint8_t) * *at) || !strspn(end, BLANKS))
		return false;
	*at = end + strspn(end, BLANKS);
	return true;
}

/* Calls PARSE for each non-empty line, trimmed of blanks, and counts the lines that it rejects. */
static struct symbol_table read_lines(char *text,
				      bool (*parse)(struct symbol_table *table, char *line))
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct symbol_table table = { .text = text };
	size_t number = 1;

	if (text && text_starts(text, byte_order_mark))
		text += strlen(byte_order_mark);
	for (char *line = text; line && *line; line = text, number++) {
		size_t length = strcspn(line, "\r\n");

		text += length + (text_starts(line + length, "\r\n") ? 2 : line[length] != '\0');
		while (length && strchr(BLANKS, line[length - 1]))
			length--;
		line[length] = '\0';
		if (length && !parse(&table, line + strspn(line, BLANKS)) && !table.bad_lines++)
			table.first_bad_line = number;
	}
	return table;
}

/* Data symbols are added only to mark the end of the function before them. */
static bool parse_kallsyms_line(struct symbol_table *table, char *text)
{
	struct symbol symbol = { .max_size = MAX_KERNEL_FUNCTION_SIZE };
	struct kallsyms_line line;

	if (!kallsyms_read(text, &line))
		return false;
	text[line.name_end] = '\0';
	symbol.address = line.address;
	symbol.name = text + line.name_start;
	symbol.kind = line.is_code ? SYMBOL_FUNCTION : SYMBOL_DATA;
	symbol.binding = line.type == 'T' ? STB_GLOBAL : line.type == 't' ? STB_LOCAL : STB_WEAK;
	if (symbol.address && symbol.name[0] != '$')
		add(table, symbol);
	return true;
}

struct symbol_table symbol_table_of_kallsyms(char *text)
{
	struct symbol_table table = read_lines(text, parse_kallsyms_line);

	if (table.count)
		finish_table(&table);
	/*
	 * A large gap may contain code that kallsyms does not list, so do not attribute all of it.
	 */
	for (size_t i = 0; i < table.count; i++)
		if (table.symbols[i].size == MAX_KERNEL_FUNCTION_SIZE)
			table.symbols[i].size = LAST_KERNEL_FUNCTION_SIZE;
	return table;
}

/* "ADDRESS SIZE NAME" */
static bool parse_jit_line(struct symbol_table *table, char *line)
{
	struct symbol symbol = { .kind = SYMBOL_FUNCTION };

	if (!parse_hex(&line, &symbol.address) || !parse_hex(&line, &symbol.size))
		return false;
	symbol.name = line;
	symbol.size = min_u64(symbol.size, UNKNOWN - symbol.address);
	if (symbol.size)
		add(table, symbol);
	return true;
}

/* The names point into the text, so a greater pointer means a later line. */
static int compare_jit_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? compare_u64(a->address, b->address)
					: compare_u64((uintptr_t)a->name, (uintptr_t)b->name);
}

/* JITs reuse memory, so a later entry replaces every earlier entry that it overlaps. */
struct symbol_table symbol_table_of_jit_map(char *text)
{
	struct symbol_table table = read_lines(text, parse_jit_line);
	size_t kept = 0;

	if (table.count)
		qsort(table.symbols, table.count, sizeof(*table.symbols), compare_jit_symbols);
	for (size_t i = 0; i < table.count; i++) {
		const struct symbol *last = &table.symbols[kept - (kept > 0)],
				    *next = &table.symbols[i];

		if (!kept || next->address - last->address >= last->size)
			table.symbols[kept++] = *next;
		else if (next->name > last->name)
			table.symbols[kept - 1] = *next;
	}
	table.count = kept;
	return table;
}

bool is_jit_mapping(const char *path)
{
	static const char *const prefixes[] = { "//anon", "[anon:",  "/memfd:",       "/dev/zero",
						"[heap]", "[stack]", "/anon_hugepage" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts(path, prefixes[i]))
			return true;
	return false;
}

char *unnamed_function_label(const char *path, uint64_t address)
{
	const char *file = basename(path), *deleted = strstr(file, " (deleted)");

	return must_format("%.*s+0x%" PRIx64,
			   (int)(deleted ? (size_t)(deleted - file) : strlen(file)), file, address);
}

void symbol_table_free(struct symbol_table *table)
{
	free(table->symbols);
	free(table->functions);
	elf_end(table->embedded);
	free(table->text);
	*table = (struct symbol_table){ 0 };
}
