#include "symbols/source_lines.h"

#include <dwarf.h>

enum {
	MAX_NESTING = 64
};

/* dwarf_addrdie() needs .debug_aranges, which clang omits, so fall back to trying each unit. */
static bool find_unit(struct image *image, uint64_t address, Dwarf_Die *unit)
{
	Dwarf *dwarf = image_dwarf(image);

	if (!dwarf || dwarf_addrdie(dwarf, address, unit))
		return dwarf;
	for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
		if (unit->cu && dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

struct source_line source_line_at(struct image *image, uint64_t address)
{
	const struct jit_line *jit = jitdump_line(image->dump, address);
	struct source_line result = { 0 };
	Dwarf_Line *line;
	Dwarf_Die unit;

	if (jit)
		return (struct source_line){ jit->file, jit->line };
	if (find_unit(image, address, &unit) && (line = dwarf_getsrc_die(&unit, address)) &&
	    dwarf_lineno(line, &result.line) == 0)
		result.file = dwarf_linesrc(line, NULL, NULL);
	return result;
}

const char *source_folder_at(struct image *image, uint64_t address)
{
	const char *folder = NULL;
	Dwarf_Attribute attribute;
	Dwarf_Die unit;

	if (find_unit(image, address, &unit))
		folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
	return folder ? folder : ".";
}

static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	return name ? name : dwarf_diename(die);
}

struct inline_search {
	struct image *image;
	uint64_t address;
	const struct function **out;
	size_t count, max;
};

/*
 * Returns whether a child of SCOPE contains the address. Namespaces have no address ranges, so each
 * one must be searched.
 */
static bool descend(struct inline_search *search, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die child;

	if (depth == MAX_NESTING || dwarf_child(scope, &child) != 0)
		return false;
	do {
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_namespace && descend(search, &child, depth + 1))
			return true;
		if (dwarf_haspc(&child, search->address) <= 0)
			continue;
		descend(search, &child, depth + 1);
		if (tag == DW_TAG_inlined_subroutine && name_of(&child) &&
		    search->count < search->max)
			search->out[search->count++] =
				image_inlined_function(search->image, name_of(&child));
		return true;
	} while (dwarf_siblingof(&child, &child) == 0);
	return false;
}

/* With -gsplit-dwarf, the binary has only a skeleton of each unit. libdw opens its .dwo file. */
static bool find_full_unit(struct image *image, uint64_t address, Dwarf_Die *unit)
{
	Dwarf_Die split;
	uint8_t type;

	if (!find_unit(image, address, unit))
		return false;
	if (dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) != 0 ||
	    type != DW_UT_skeleton)
		return true;
	if (!split.cu)
		image->dwarf_trouble =
			"its inlined functions are in split DWARF, and a .dwo file is not where it "
			"was built (a .dwp file needs elfutils 0.191 or later)";
	*unit = split;
	return split.cu;
}

size_t source_inlined_at(struct image *image, uint64_t address, const struct function **out,
			 size_t max)
{
	struct inline_search search = { image, address, out, 0, max };
	Dwarf_Die unit;

	if (find_full_unit(image, address, &unit))
		descend(&search, &unit, 0);
	return search.count;
}
