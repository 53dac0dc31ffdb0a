#include "symbols/debug_symbols.h"

#include <gelf.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/elf_tables.h"
#include "symbols/file_search.h"

static bool is_kept(const GElf_Shdr *section)
{
	return section->sh_type == SHT_SYMTAB || section->sh_type == SHT_STRTAB ||
	       section->sh_type == SHT_NOTE;
}

static uint64_t kept_size(Elf *elf)
{
	uint64_t size = 0;
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);)
		size += is_kept(&header) ? min_u64(header.sh_size, UINT32_MAX) : 0;
	return size;
}

static bool copy_section(Elf *to, Elf_Scn *from)
{
	Elf_Scn *section = elf_newscn(to);
	GElf_Shdr header;

	if (!section || !gelf_getshdr(from, &header))
		return false;
	header.sh_addralign = min_u64(header.sh_addralign, sizeof(uint64_t));
	if (is_kept(&header)) {
		Elf_Data *data = elf_getdata(from, NULL), *copy = elf_newdata(section);

		if (!data || !copy)
			return false;
		*copy = *data;
	} else {
		Elf_Data *empty = elf_newdata(section);

		if (!empty)
			return false;
		empty->d_size = header.sh_size;
		empty->d_align = 1;
		header.sh_type = SHT_NOBITS;
		header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		header.sh_entsize = 0;
	}
	return gelf_update_shdr(section, &header);
}

/* Every section keeps its header, because symbols refer to sections by index. */
static struct extent copy_symbols(Elf *from)
{
	int fd = memfd_create("auxtop-symbols", MFD_CLOEXEC);
	Elf *to = fd >= 0 ? elf_begin(fd, ELF_C_WRITE, NULL) : NULL;
	GElf_Ehdr header = { 0 };
	bool good = to && gelf_getehdr(from, &header) && gelf_newehdr(to, gelf_getclass(from));
	int64_t size;

	header.e_phoff = header.e_phnum = 0;
	good = good && gelf_update_ehdr(to, &header);
	for (Elf_Scn *at = NULL; good && (at = elf_nextscn(from, at));)
		good = copy_section(to, at);
	size = good ? elf_update(to, ELF_C_WRITE) : -1;
	elf_end(to);
	if (size > 0)
		return extent_adopt_file(fd, (uint64_t)size);
	file_close(&fd);
	return (struct extent){ 0 };
}

/* Without a build ID, only the inode shows that the file is still the one that was mapped. */
static bool try_binary(struct file_search *search, const struct snapshot_object *object,
		       const char *root)
{
	char *path = must_format("%s%s", root, object->path);
	struct stat status;
	int fd = open_regular_file(path, 0, &status);

	free(path);
	if (fd >= 0 && !object->build_id.size && status.st_ino != object->inode)
		file_close(&fd);
	return file_search_try(search, fd);
}

struct extent debug_symbols_extract(const struct snapshot_object *object, uint64_t max_size,
				    uint64_t *size)
{
	struct elf_file binary = { 0 }, debug = { 0 };
	struct file_search search = { &binary, object->path, .build_id = object->build_id };
	struct extent symbols = { 0 };
	char root[32];

	text_format(root, sizeof(root), "/proc/%d/root", object->pid);
	search.root = object->pid ? root : NULL;
	if (!search.root || !try_binary(&search, object, root))
		try_binary(&search, object, "");
	search.result = &debug;
	search.check_owner = true;
	*size = 0;
	if (!elf_find_section(binary.elf, ".symtab") && file_search_debug(&search, &binary) &&
	    elf_find_section(debug.elf, ".symtab"))
		*size = kept_size(debug.elf);
	if (*size && *size <= max_size) {
		symbols = copy_symbols(debug.elf);
		*size = symbols.size;
	}
	elf_file_close(&debug);
	elf_file_close(&binary);
	return symbols;
}
