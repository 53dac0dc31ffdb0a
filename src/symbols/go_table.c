/*
 * The layouts are those that Go's debug/gosym reads. The header is a magic number, two zero bytes,
 * the instruction alignment, the pointer size, and then words of that size:
 *
 *   Go 1.2    count, and then the index itself
 *   Go 1.16   count, files, and the offsets of the names, three other tables and the index
 *   Go 1.18   the same, with the address of the text after "files"
 *
 * The index has a pair for each function, its address and the offset of its record, and then the
 * end of the last one. A record starts with the address again and the offset of the name. Since Go
 * 1.18, these fields have 32 bits and addresses count from the start of the text.
 *
 * Two 32-bit fields after the name, a record has the offset of its "pcsp" table, which counts from
 * the third of the other tables. That has pairs of varints: a zigzag-coded change of the frame's
 * size, which starts at -1, and the length of the code to which the new size applies.
 */
#include "symbols/go_table.h"

#include <gelf.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/numbers.h"

#define MAGIC_1_2 0xfffffffbU
#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
	FIXED_HEADER_SIZE = 8,
	MAX_TEXT_PADDING = 64,
};

struct go_table {
	struct cursor bytes;
	uint64_t count;
	size_t field_size;
	uint8_t alignment;
	uint64_t names, index, records, pc_tables; /* offsets in BYTES */
	uint64_t text_field; /* the offset of TEXT, or 0 if addresses are absolute */
	uint64_t text;
};

static struct cursor cursor_at(const struct go_table *table, uint64_t offset)
{
	struct cursor in = table->bytes;

	cursor_take(&in, offset);
	return in;
}

/* Returns the address of the function at INDEX, without the start of the text. */
static uint64_t entry_of(const struct go_table *table, uint64_t index)
{
	struct cursor in = cursor_at(table, table->index + 2 * index * table->field_size);

	return cursor_number(&in, table->field_size);
}

static bool read_header(struct cursor in, struct go_table *table)
{
	struct cursor bytes = in;
	uint32_t magic = cursor_u32(&in);
	bool relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;
	uint16_t zeros = cursor_u16(&in);
	uint8_t alignment = cursor_u8(&in);
	size_t word = cursor_u8(&in);

	if ((!relative && magic != MAGIC_1_16 && magic != MAGIC_1_2) || zeros || !alignment ||
	    alignment > 4 || (word != 4 && word != 8))
		return false;
	*table = (struct go_table){ .bytes = bytes,
				    .field_size = relative ? 4 : word,
				    .alignment = alignment };
	table->count = cursor_number(&in, word);
	table->index = FIXED_HEADER_SIZE + word;
	if (magic != MAGIC_1_2) {
		cursor_take(&in, word);
		table->text_field = relative ? FIXED_HEADER_SIZE + 2 * word : 0;
		table->text = relative ? cursor_number(&in, word) : 0;
		table->names = cursor_number(&in, word);
		cursor_take(&in, 2 * word);
		table->pc_tables = cursor_number(&in, word);
		table->records = table->index = cursor_number(&in, word);
	}
	return !in.failed && table->count && table->names < bytes.left &&
	       table->count < sub_sat(bytes.left, table->index) / (2 * table->field_size);
}

static struct cursor record_of(const struct go_table *table, uint64_t index)
{
	struct cursor in = cursor_at(table, table->index + (2 * index + 1) * table->field_size);

	return cursor_at(table, table->records + cursor_number(&in, table->field_size));
}

/* A record repeats its function's address, which tells a real table from other data. */
static bool read_function(const struct go_table *table, uint64_t index, struct symbol *symbol)
{
	uint64_t entry = entry_of(table, index);
	struct cursor record = record_of(table, index);
	bool is_same = cursor_number(&record, table->field_size) == entry;
	struct cursor name = cursor_at(table, table->names + cursor_u32(&record));

	if (!name.at)
		return false;
	*symbol = (struct symbol){ .address = table->text + entry,
				   .size = sub_sat(entry_of(table, index + 1), entry),
				   .name = name.at ? cursor_string(&name) : "",
				   .kind = SYMBOL_FUNCTION,
				   .binding = STB_GLOBAL };
	return is_same && !record.failed && symbol->name[0] && symbol->size;
}

/* Returns the table's address, or 0. A C linker merges it into .data.rel.ro of a PIE or library. */
static uint64_t find_table(Elf *elf, struct go_table *table)
{
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab",
					     ".data.rel.ro" };
	bool is_go = elf_find_section(elf, ".go.buildinfo") || elf_find_section(elf, names[0]) ||
		     elf_find_section(elf, names[1]);

	for (size_t i = 0; is_go && i < COUNT_OF(names); i++) {
		Elf_Scn *section = elf_find_section(elf, names[i]);
		const Elf_Data *data = elf_rawdata(section, NULL);
		struct symbol first;
		GElf_Shdr header;

		if (!data || !data->d_buf || !gelf_getshdr(section, &header))
			continue;
		for (size_t at = 0; at < data->d_size; at += sizeof(uint32_t))
			if (read_header(cursor_over((uint8_t *)data->d_buf + at, data->d_size - at),
					table) &&
			    read_function(table, 0, &first))
				return header.sh_addr + at;
	}
	return 0;
}

static void match_relocation(void *context, const struct relocation *relocation)
{
	struct relocation *wanted = context;

	if (relocation->address == wanted->address)
		wanted->addend = relocation->addend + relocation->symbol.address;
}

/*
 * For a header that lacks the address of the text. lld leaves it to a relocation. Otherwise it is
 * known only if the table covers all of .text, which shows that no C code comes first.
 */
static uint64_t find_text(Elf *elf, const struct go_table *table, uint64_t table_address)
{
	struct relocation wanted = { .address = table_address + table->text_field };
	GElf_Shdr text;

	elf_visit_relocations(elf, match_relocation, &wanted);
	if (!wanted.addend && gelf_getshdr(elf_find_section(elf, ".text"), &text) &&
	    text.sh_size - entry_of(table, table->count) < MAX_TEXT_PADDING)
		return text.sh_addr;
	return wanted.addend;
}

static bool open_table(Elf *elf, struct go_table *table)
{
	uint64_t address = find_table(elf, table);

	if (address && table->text_field && !table->text)
		table->text = find_text(elf, table, address);
	return address && (!table->text_field || table->text);
}

void go_table_visit(Elf *elf, void (*visit)(void *context, const struct symbol *symbol),
		    void *context)
{
	struct go_table table;
	struct symbol symbol;

	if (!open_table(elf, &table))
		return;
	for (uint64_t i = 0; i < table.count; i++)
		if (read_function(&table, i, &symbol))
			visit(context, &symbol);
}

struct go_table *go_table_open(Elf *elf)
{
	struct go_table table;

	return open_table(elf, &table) ? must_copy(&table, 1, sizeof(table)) : NULL;
}

static uint32_t read_varint(struct cursor *in)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint8_t byte = cursor_u8(in);

		value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

uint64_t go_table_frame_size(const struct go_table *table, uint64_t address)
{
	uint64_t wanted = address - table->text, low = 0, high = table->count, end;
	uint32_t size = UINT32_MAX, offset, change;
	struct cursor in;

	if (wanted < entry_of(table, low) || wanted >= entry_of(table, high))
		return UNKNOWN;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(entry_of(table, middle) <= wanted ? &low : &high) = middle;
	}
	in = record_of(table, low);
	end = cursor_number(&in, table->field_size);
	cursor_take(&in, 3 * sizeof(uint32_t));
	offset = cursor_u32(&in);
	in = cursor_at(table, table->pc_tables + offset);
	while (offset && (change = read_varint(&in))) {
		size += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)read_varint(&in) * table->alignment;
		if (wanted < end)
			return size;
	}
	return UNKNOWN;
}

enum go_abi go_table_abi(Elf *elf, uint64_t address)
{
	struct go_table table;

	if (!open_table(elf, &table) || address < table.text + entry_of(&table, 0) ||
	    address >= table.text + entry_of(&table, table.count))
		return GO_ABI_NONE;
	return table.text_field ? GO_ABI_REGISTERS : GO_ABI_OLD;
}
