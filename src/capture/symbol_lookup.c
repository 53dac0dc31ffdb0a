#include "capture/symbol_lookup.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

struct match {
	struct code_range range;
	bool global;
};

struct search {
	struct near_name near;
	struct match *matches;
	size_t count;
};

static void add_match(struct search *search, struct match match)
{
	/* The dynamic table repeats the full one. */
	for (size_t i = 0; search->matches && i < search->count; i++)
		if (search->matches[i].range.start == match.range.start)
			return;
	*ARRAY_ADD(search->matches, search->count) = match;
}

static bool file_offset(Elf *elf, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

static void search_table(Elf *elf, Elf_Scn *section, size_t strings, struct search *search)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, strings, symbol.st_name);
		struct match match = { { 0, symbol.st_size },
				       GELF_ST_BIND(symbol.st_info) != STB_LOCAL };

		if (!name || symbol.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		if (strcmp(name, search->near.word) != 0)
			near_name_offer(&search->near, name);
		else if (file_offset(elf, symbol.st_value, &match.range.start))
			add_match(search, match);
	}
}

static bool search_file(const char *path, struct search *search, struct error *err)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	bool is_elf;
	Elf *elf;

	if (fd < 0)
		return fail_errno(err, errno, "cannot open %s", path);
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	is_elf = elf && elf_kind(elf) == ELF_K_ELF;
	while (is_elf && (section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
			search_table(elf, section, header.sh_link, search);
	elf_end(elf);
	close(fd);
	if (is_elf)
		return true;
	error_set_usage(err, "%s is not an ELF file", path);
	return fail_remedy(err, "name the executable or library itself, not a script");
}

/* A kernel function ends where the next symbol starts. */
static bool search_kernel(struct search *search, struct error *err)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	bool readable = false;
	char line[1024];

	while (file && fgets(line, sizeof(line), file)) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);
		struct code_range *last =
			search->count ? &search->matches[search->count - 1].range : NULL;

		readable |= address != 0;
		if (last && !last->size && address > last->start)
			last->size = address - last->start;
		if (strlen(rest) < 4 || !strchr("tTwW", rest[1]))
			continue;
		rest[3 + strcspn(rest + 3, "\t\n")] = '\0';
		if (strcmp(rest + 3, search->near.word) == 0)
			add_match(search, (struct match){ { address, 0 }, rest[1] == 'T' });
		else
			near_name_offer(&search->near, rest + 3);
	}
	if (file)
		(void)fclose(file);
	if (readable)
		return true;
	error_set(err, "the kernel hides its addresses from this user");
	return fail_remedy(err, "run as root; or, for a program's function, add @FILE");
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct match *)a)->range.start,
			   ((const struct match *)b)->range.start);
}

static bool choose(struct search *search, const char *place, int occurrence,
		   struct code_range *range, struct error *err)
{
	const char *name = search->near.word;

	if (!search->count) {
		error_set_usage(err, "%s has no function '%s'", place, name);
		if (search->near.best[0])
			return fail_remedy(err, "did you mean '%s'?", search->near.best);
		return fail_remedy(err, "give its name as nm shows it, or its offset in the file");
	}
	qsort(search->matches, search->count, sizeof(*search->matches), by_address);
	for (size_t i = 0; i < search->count; i++) {
		if ((occurrence == OCCURRENCE_ONLY && search->count == 1) ||
		    (occurrence == OCCURRENCE_GLOBAL && search->matches[i].global) ||
		    occurrence == (int)i + 1) {
			*range = search->matches[i].range;
			return true;
		}
	}
	error_set_usage(err, "%s has %zu of the function '%s'", place, search->count, name);
	return fail_remedy(err, "pick one with '%s #1' to '#%zu', or a global one with '#g'", name,
			   search->count);
}

bool symbol_lookup(const char *path, const char *name, int occurrence, struct code_range *range,
		   struct error *err)
{
	struct search search = { .near.word = name };
	bool found = (path ? search_file(path, &search, err) : search_kernel(&search, err)) &&
		     choose(&search, path ? path : "the kernel", occurrence, range, err);

	free(search.matches);
	return found;
}
