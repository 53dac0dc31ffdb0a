#include "symbols/elf_tables.h"

#include <gelf.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

/* The fields of an entry of .gnu.version. */
enum {
	VERSION_INDEX = 0x7fff,
	VERSION_HIDDEN = 0x8000,
};

struct elf_table {
	Elf *elf;
	Elf_Data *data; /* NULL if it cannot be read */
	size_t names;   /* the index of its string table */
};

static struct elf_table open_table(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return (struct elf_table){ elf, NULL, 0 };
	return (struct elf_table){ elf, elf_getdata(section, NULL), header.sh_link };
}

static enum symbol_kind kind_of(const GElf_Sym *entry, const GElf_Shdr *section)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);

	if (entry->st_shndx == SHN_UNDEF)
		return SYMBOL_IMPORT;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return type == STT_FUNC ? SYMBOL_FUNCTION : SYMBOL_RESOLVER;
	return type == STT_NOTYPE && (section->sh_flags & SHF_EXECINSTR) ? SYMBOL_LABEL
									 : SYMBOL_DATA;
}

/* Returns false if INDEX is past the end of the table. */
static bool read_symbol(const struct elf_table *table, int index, struct symbol *symbol)
{
	GElf_Shdr section = { 0 };
	const char *name;
	GElf_Sym entry;

	if (!gelf_getsym(table->data, index, &entry))
		return false;
	name = elf_strptr(table->elf, table->names, entry.st_name);
	(void)gelf_getshdr(elf_getscn(table->elf, entry.st_shndx), &section);
	*symbol = (struct symbol){
		.address = entry.st_value,
		.size = entry.st_size,
		.name = name && name[0] ? name : NULL,
		.max_size = (uint32_t)min_u64(
			sub_sat(section.sh_addr + section.sh_size, entry.st_value), UINT32_MAX),
		.kind = (uint8_t)kind_of(&entry, &section),
		.binding = GELF_ST_BIND(entry.st_info),
	};
	return true;
}

void elf_visit_symbols(Elf *elf, void (*visit)(void *context, const struct symbol *symbol),
		       void *context)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		struct elf_table table;
		struct symbol symbol;

		if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)
			continue;
		table = open_table(elf, at);
		for (int i = 0; read_symbol(&table, i, &symbol); i++)
			if (symbol.name)
				visit(context, &symbol);
	}
}

const struct symbol *symbol_at(const struct symbol *symbols, size_t count, uint64_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - symbols[low - 1].address < symbols[low - 1].size ? &symbols[low - 1]
										 : NULL;
}

const char *elf_section_name(Elf *elf, Elf_Scn *section)
{
	const char *name = NULL;
	GElf_Shdr header;
	size_t names;

	if (gelf_getshdr(section, &header) && elf_getshdrstrndx(elf, &names) == 0)
		name = elf_strptr(elf, names, header.sh_name);
	return name ? name : "";
}

Elf_Scn *elf_find_section(Elf *elf, const char *name)
{
	Elf_Scn *at = NULL;

	while ((at = elf_nextscn(elf, at)) && strcmp(elf_section_name(elf, at), name) != 0)
		;
	return at;
}

/* Version records are chained by relative offsets. Returns -1, which libelf rejects, at the end. */
static int next_record(int at, uint32_t distance)
{
	return distance && distance <= (uint32_t)(INT32_MAX - at) ? at + (int)distance : -1;
}

static const char *defined_version(Elf *elf, unsigned index)
{
	struct elf_table table = open_table(elf, elf_find_section(elf, ".gnu.version_d"));
	GElf_Verdaux name;
	GElf_Verdef entry;

	for (int at = 0; gelf_getverdef(table.data, at, &entry);
	     at = next_record(at, entry.vd_next))
		if (entry.vd_ndx == index &&
		    gelf_getverdaux(table.data, next_record(at, entry.vd_aux), &name))
			return elf_strptr(elf, table.names, name.vda_name);
	return NULL;
}

static const char *needed_version(Elf *elf, unsigned index)
{
	struct elf_table table = open_table(elf, elf_find_section(elf, ".gnu.version_r"));
	GElf_Vernaux entry;
	GElf_Verneed file;

	for (int at = 0; gelf_getverneed(table.data, at, &file); at = next_record(at, file.vn_next))
		for (int in = next_record(at, file.vn_aux); gelf_getvernaux(table.data, in, &entry);
		     in = next_record(in, entry.vna_next))
			if (entry.vna_other == index)
				return elf_strptr(elf, table.names, entry.vna_name);
	return NULL;
}

struct versioned_symbol *elf_symbol_versions(Elf *elf, const char *name, size_t *count)
{
	struct elf_table symbols = open_table(elf, elf_find_section(elf, ".dynsym"));
	struct elf_table versions = open_table(elf, elf_find_section(elf, ".gnu.version"));
	struct versioned_symbol *all = NULL, next;

	*count = 0;
	for (int i = 0; read_symbol(&symbols, i, &next.symbol); i++) {
		GElf_Versym entry = VER_NDX_GLOBAL;
		unsigned index;

		if (!next.symbol.name || strcmp(next.symbol.name, name) != 0)
			continue;
		(void)gelf_getversym(versions.data, i, &entry);
		index = entry & VERSION_INDEX;
		next.is_old = entry & VERSION_HIDDEN;
		next.version = index <= VER_NDX_GLOBAL             ? NULL
			       : next.symbol.kind == SYMBOL_IMPORT ? needed_version(elf, index)
								   : defined_version(elf, index);
		*ARRAY_ADD(all, *count) = next;
	}
	return all;
}

void elf_visit_relocations(Elf *elf,
			   void (*visit)(void *context, const struct relocation *relocation),
			   void *context)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		bool for_stubs = strcmp(elf_section_name(elf, at), ".rela.plt") == 0;
		struct elf_table symbols;
		GElf_Rela entry;

		if (header.sh_type != SHT_RELA || !(header.sh_flags & SHF_ALLOC))
			continue;
		symbols = open_table(elf, elf_getscn(elf, header.sh_link));
		for (int i = 0; gelf_getrela(elf_getdata(at, NULL), i, &entry); i++) {
			struct relocation relocation = { entry.r_offset,
							 (uint32_t)GELF_R_TYPE(entry.r_info),
							 .for_stub = for_stubs,
							 .addend = (uint64_t)entry.r_addend };

			if (GELF_R_SYM(entry.r_info))
				read_symbol(&symbols, (int)GELF_R_SYM(entry.r_info),
					    &relocation.symbol);
			visit(context, &relocation);
		}
	}
}

struct elf_segments elf_read_segments(Elf *elf, uint64_t file_size)
{
	struct elf_segments segments = { 0 };
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD && header.p_offset < file_size)
			*ARRAY_ADD(segments.all, segments.count) =
				(struct elf_segment){ header.p_vaddr, header.p_offset,
						      min_u64(header.p_filesz,
							      file_size - header.p_offset) };
	return segments;
}

uint64_t elf_segments_locate(const struct elf_segments *segments, uint64_t address,
			     uint64_t *offset)
{
	for (size_t i = 0; i < segments->count; i++) {
		uint64_t into = address - segments->all[i].address;

		if (into < segments->all[i].size) {
			*offset = segments->all[i].offset + into;
			return segments->all[i].size - into;
		}
	}
	return 0;
}
