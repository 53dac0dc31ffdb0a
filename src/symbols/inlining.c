#include "symbols/inlining.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/demangle.h"

enum {
	MAX_NESTING = 64,
	MAX_DEBUG_INFO_SIZE = 32 << 20,
};

static bool has_name(Dwarf_Die *die, const char *wanted)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_diename(die), *symbol;
	char *plain;
	bool same;

	if (!name || !strstr(wanted, name))
		return false;
	symbol = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	plain = demangle(symbol ? symbol : name, strchr(wanted, '(') != NULL);
	same = !strcmp(plain, wanted) || (symbol && !strcmp(symbol, wanted));
	free(plain);
	return same;
}

/* CALLER is the function that contains SCOPE. GCC inlines a function's parts into itself. */
static const char *find_in(Dwarf_Die *scope, const char *name, Dwarf_Die *caller, unsigned depth)
{
	const char *found = NULL;
	Dwarf_Die child;

	if (depth == MAX_NESTING || dwarf_child(scope, &child) != 0)
		return NULL;
	do {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_inlined_subroutine && caller && has_name(&child, name) &&
		    !has_name(caller, name))
			return dwarf_diename(caller);
		found = find_in(&child, name, tag == DW_TAG_subprogram ? &child : caller,
				depth + 1);
	} while (!found && dwarf_siblingof(&child, &child) == 0);
	return found;
}

static Dwarf *open_dwarf(Elf *elf)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_find_section(elf, ".debug_info"), &header) ||
	    header.sh_size > MAX_DEBUG_INFO_SIZE)
		return NULL;
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

char *inlining_find_caller(const struct program *program, const char *name, uint64_t address)
{
	Dwarf *dwarf = open_dwarf(program->debug.elf ? program->debug.elf : program->file.elf);
	const char *found = NULL;
	Dwarf_CU *at = NULL;
	Dwarf_Die unit;
	char *copy;

	while (dwarf && !found && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0)
		if (unit.cu && (!address || dwarf_haspc(&unit, address) > 0))
			found = find_in(&unit, name, NULL, 0);
	copy = found ? must_strdup(found) : NULL;
	dwarf_end(dwarf);
	return copy;
}
