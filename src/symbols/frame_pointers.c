#include "symbols/frame_pointers.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/elf_tables.h"

enum {
	PROBES = 256, /* addresses, spread evenly over .text */
	/* Assembly code and shrink-wrapped paths have no frame pointer in any build. */
	TOLERATED_PERCENT = 20,
	X86_RBP = 6,
	X86_RSP = 7,
	ARM64_FP = 29,
	ARM64_LR = 30,
};

enum frame_kind {
	FRAME_NONE, /* a leaf function, or a prologue that has not set up its frame yet */
	FRAME_WITH_POINTER,
	FRAME_WITHOUT_POINTER,
	FRAME_KINDS,
};

static bool find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (strcmp(elf_section_name(elf, section), name) == 0)
			return gelf_getshdr(section, header) != NULL;
	return false;
}

/* Returns the offset from the CFA at which the register is saved, or 0 if it is not. */
static int64_t saved_at(Dwarf_Frame *rule, int number)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(rule, number, room, &ops, &count) != 0 || count != 2 ||
	    ops[1].atom != DW_OP_plus_uconst)
		return 0;
	return (int64_t)ops[1].number;
}

static enum frame_kind x86_frame(Dwarf_Frame *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(rule, &ops, &count) != 0 || count != 1 || ops->atom != DW_OP_bregx)
		return FRAME_NONE;
	if (ops->number == X86_RBP)
		return FRAME_WITH_POINTER;
	if (ops->number != X86_RSP || ops->number2 == 8 ||
	    (ops->number2 == 16 && saved_at(rule, X86_RBP)))
		return FRAME_NONE;
	return FRAME_WITHOUT_POINTER;
}

/* GCC bases the CFA on SP even with a frame pointer, so look for AAPCS64's frame record. */
static enum frame_kind arm64_frame(Dwarf_Frame *rule)
{
	int64_t link = saved_at(rule, ARM64_LR);

	if (!link)
		return FRAME_NONE;
	return saved_at(rule, ARM64_FP) == link - 8 ? FRAME_WITH_POINTER : FRAME_WITHOUT_POINTER;
}

bool frame_pointers_are_omitted(Elf *elf)
{
	unsigned counts[FRAME_KINDS] = { 0 };
	Dwarf_CFI *frames;
	GElf_Ehdr header;
	GElf_Shdr text;

	if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64) ||
	    !find_section(elf, ".text", &text))
		return false;
	frames = dwarf_getcfi_elf(elf);
	if (!frames)
		return false;
	for (uint64_t i = 0; i < PROBES; i++) {
		Dwarf_Frame *rule;

		if (dwarf_cfi_addrframe(frames, text.sh_addr + text.sh_size * i / PROBES, &rule))
			continue;
		counts[header.e_machine == EM_X86_64 ? x86_frame(rule) : arm64_frame(rule)]++;
		free(rule);
	}
	dwarf_cfi_end(frames);
	return 100 * counts[FRAME_WITHOUT_POINTER] >
	       TOLERATED_PERCENT * (counts[FRAME_WITHOUT_POINTER] + counts[FRAME_WITH_POINTER]);
}

bool frame_pointers_is_go(Elf *elf)
{
	GElf_Shdr header;

	return find_section(elf, ".go.buildinfo", &header) ||
	       find_section(elf, ".gopclntab", &header);
}
