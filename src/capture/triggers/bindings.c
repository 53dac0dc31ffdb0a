#include "capture/triggers/bindings.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "capture/system/object_files.h"
#include "capture/system/proc.h"

static bool open_mapped(struct elf_file *file, const struct mapping_record *mapping)
{
	return mapping->inode &&
	       file_search_try(&(struct file_search){ .result = file }, object_file_open(mapping));
}

/* An import without a version can be bound to any of them. */
static bool is_version_used(const struct code_map *map, const struct versioned_symbol *defined)
{
	bool imports_any = false, imports_this = false;

	for (size_t i = 0; i < map->count && !imports_this; i++) {
		struct versioned_symbol *all;
		struct elf_file file;
		size_t count;

		if (!open_mapped(&file, &map->all[i]))
			continue;
		all = elf_symbol_versions(file.elf, defined->symbol.name, &count);
		for (size_t k = 0; k < count; k++) {
			if (all[k].symbol.kind != SYMBOL_IMPORT)
				continue;
			imports_any = true;
			imports_this |=
				!all[k].version || !strcmp(all[k].version, defined->version);
		}
		free(all);
		elf_file_close(&file);
	}
	return imports_this || (!imports_any && !defined->is_old);
}

bool binding_is_used(const struct code_map *map, const struct program *program,
		     const struct symbol *symbol)
{
	size_t count;
	struct versioned_symbol *all = elf_symbol_versions(program->file.elf, symbol->name, &count);
	bool listed = false, used = false;

	for (size_t i = 0; count > 1 && i < count && !used; i++) {
		if (all[i].symbol.address != symbol->address || !all[i].version)
			continue;
		listed = true;
		used = is_version_used(map, &all[i]);
	}
	free(all);
	return used || !listed;
}

/* Returns what the loader added to the addresses of the file whose code is in MAPPING. */
static uint64_t load_bias(Elf *elf, const struct mapping_record *mapping)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    mapping->offset < segment.p_offset + segment.p_filesz &&
		    segment.p_offset < mapping->offset + mapping->size)
			return mapping->start - mapping->offset + segment.p_offset -
			       segment.p_vaddr;
	return 0;
}

struct slot_search {
	const struct code_map *map;
	const struct program *program;
	const struct mapping_record *definer;
	const struct symbol *resolver;
	const struct mapping_record *user; /* the file whose relocations are being read */
	uint64_t user_bias;
	struct binding best;
};

static bool refers_to_resolver(const struct slot_search *search,
			       const struct relocation *relocation)
{
	const struct program *program = search->program;
	uint32_t type = relocation->type;

	if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
		return mapping_same_file(search->user, search->definer) &&
		       relocation->addend == search->resolver->address;
	if (!relocation->symbol.name || relocation->addend ||
	    (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64 &&
	     type != R_AARCH64_JUMP_SLOT && type != R_AARCH64_GLOB_DAT && type != R_AARCH64_ABS64))
		return false;
	for (size_t i = 0; i < program->resolver_count; i++)
		if (program->resolvers[i].address == search->resolver->address &&
		    !strcmp(program->resolvers[i].name, relocation->symbol.name))
			return true;
	return false;
}

/* An import of the same name can be bound to an older version that is an ordinary function. */
static bool is_other_version(const struct program *program, const char *name, uint64_t address)
{
	for (size_t i = 0; name && i < program->symbols.function_count; i++)
		if (program->symbols.functions[i].address == address &&
		    !strcmp(program->symbols.functions[i].name, name))
			return true;
	return false;
}

/* Until a lazy binding is resolved, its entry points into the PLT of the file that imports it. */
static struct binding read_slot(const struct slot_search *search,
				const struct relocation *relocation)
{
	const struct program *program = search->program;
	const struct mapping_record *mapping;
	uint64_t value, address;

	if (!proc_read_memory(search->user->pid, search->user_bias + relocation->address, &value,
			      sizeof(value)))
		return (struct binding){ .kind = proc_read_memory(search->user->pid,
								  search->user->start, &value, 1)
							 ? BINDING_PENDING
							 : BINDING_UNREADABLE };
	mapping = code_map_find(search->map, value);
	if (!mapping)
		return (struct binding){ .kind = BINDING_PENDING };
	if (!mapping->inode)
		return (struct binding){ BINDING_VDSO, value - mapping->start, mapping };
	if (!mapping_same_file(mapping, search->definer))
		return (struct binding){ mapping_same_file(mapping, search->user)
						 ? BINDING_PENDING
						 : BINDING_ELSEWHERE,
					 0, mapping };
	address = value - load_bias(program->file.elf, mapping);
	if (program_in_plt(program, address) ||
	    is_other_version(program, relocation->symbol.name, address))
		return (struct binding){ .kind = BINDING_PENDING };
	return (struct binding){ program_starts_function(program, address) ? BINDING_FOUND
									   : BINDING_ELSEWHERE,
				 address, mapping };
}

static void check_slot(void *context, const struct relocation *relocation)
{
	struct slot_search *search = context;
	struct binding binding;

	if (search->best.kind == BINDING_FOUND || !refers_to_resolver(search, relocation))
		return;
	binding = read_slot(search, relocation);
	if (binding.kind > search->best.kind)
		search->best = binding;
}

static void check_file(struct slot_search *search, const struct mapping_record *mapping)
{
	struct elf_file file;

	if (search->best.kind >= BINDING_VDSO || !open_mapped(&file, mapping))
		return;
	search->user = mapping;
	search->user_bias = load_bias(file.elf, mapping);
	elf_visit_relocations(file.elf, check_slot, search);
	elf_file_close(&file);
}

struct binding binding_of_ifunc(const struct code_map *map, const struct program *program,
				const struct mapping_record *mapping, const struct symbol *resolver)
{
	struct slot_search search = { map, program, mapping, .resolver = resolver };

	/* A library that calls the function itself usually has the answer, so it goes first. */
	for (int own = 1; own >= 0; own--)
		for (size_t i = 0; i < map->count; i++)
			if (mapping_same_file(&map->all[i], mapping) == own)
				check_file(&search, &map->all[i]);
	return search.best;
}
