/* libdw splits the section into entries, but has no call that returns an entry's address range. */
#include "symbols/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/cursor.h"

enum {
	ENCODING_FORMAT = 0x0f, /* the bits of DW_EH_PE_* that give the size and the sign */
	LEB128_MORE = 0x80,
};

struct section {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t address;
};

static uint64_t read_encoded(const struct section *section, struct cursor *in, unsigned encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return cursor_number(in, section->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
		return cursor_u32(in);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)cursor_u32(in);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in);
	default:
		in->failed = true;
		return 0;
	}
}

/* Returns how the FDEs of CIE encode their addresses, or DW_EH_PE_omit if that is unknown. */
static unsigned address_encoding(const struct section *section, const Dwarf_CIE *cie)
{
	struct cursor in = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	const char *letter = cie->augmentation;

	if (*letter != 'z')
		return *letter ? DW_EH_PE_omit : DW_EH_PE_absptr;
	/* In a damaged entry, libdw may give a size that goes beyond the section. */
	if ((uintptr_t)in.at - (uintptr_t)section->data->d_buf + in.left > section->data->d_size)
		return DW_EH_PE_omit;
	while (*++letter) {
		unsigned encoding = strchr("LPR", *letter) ? cursor_u8(&in) : 0;

		if (*letter == 'R')
			return in.failed ? DW_EH_PE_omit : encoding;
		if (*letter == 'P')
			read_encoded(section, &in, encoding);
	}
	return DW_EH_PE_absptr;
}

/* A function starts with the frame that the CIE describes. A .cold part starts inside a frame. */
static bool starts_inside_frame(struct cursor *in, const Dwarf_CIE *cie)
{
	uint8_t first;

	if (cie->augmentation[0] == 'z') {
		uint8_t size = cursor_u8(in);

		in->failed |= size & LEB128_MORE;
		cursor_take(in, size);
	}
	first = cursor_u8(in);
	return first == DW_CFA_def_cfa || first == DW_CFA_def_cfa_offset ||
	       first == DW_CFA_def_cfa_register;
}

static bool read_entry(const struct section *section, const Dwarf_FDE *fde, struct symbol *symbol)
{
	uint64_t here = section->address + (uint64_t)(fde->start - (uint8_t *)section->data->d_buf);
	struct cursor in = cursor_over(fde->start, (size_t)(fde->end - fde->start));
	unsigned encoding, base;
	Dwarf_CFI_Entry common;
	Dwarf_Off next;

	if (fde->CIE_pointer >= section->data->d_size ||
	    dwarf_next_cfi(section->ident, section->data, true, fde->CIE_pointer, &next, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return false;
	encoding = address_encoding(section, &common.cie);
	base = encoding & ~(unsigned)ENCODING_FORMAT;
	*symbol = (struct symbol){ .name = "", .kind = SYMBOL_UNNAMED };
	symbol->address = read_encoded(section, &in, encoding) + (base ? here : 0);
	symbol->size = read_encoded(section, &in, encoding);
	if (in.failed || (base && base != DW_EH_PE_pcrel))
		return false;
	symbol->is_part = starts_inside_frame(&in, &common.cie);
	return symbol->address && symbol->size && symbol->size <= UINT32_MAX;
}

void eh_frame_visit(Elf *elf, void (*visit)(void *context, const struct symbol *symbol),
		    void *context)
{
	Elf_Scn *found = elf_find_section(elf, ".eh_frame");
	struct section section = { (unsigned char *)elf_getident(elf, NULL),
				   elf_rawdata(found, NULL), 0 };
	GElf_Shdr header;

	if (!section.data || !section.data->d_buf || !gelf_getshdr(found, &header))
		return;
	section.address = header.sh_addr;
	for (Dwarf_Off at = 0, next = 0; at < section.data->d_size; at = next) {
		Dwarf_CFI_Entry entry;
		struct symbol symbol;
		int status = dwarf_next_cfi(section.ident, section.data, true, at, &next, &entry);

		if (status > 0 || next <= at)
			return;
		if (!status && !dwarf_cfi_cie_p(&entry) &&
		    read_entry(&section, &entry.fde, &symbol))
			visit(context, &symbol);
	}
}
