/* Reads GNU build IDs from ELF files and from raw notes. */
#include "base/build_id.h"

#include <gelf.h>
#include <string.h>

#include "base/cursor.h"
#include "base/numbers.h"
#include "base/text.h"

static struct build_id make_id(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)min_u64(size, BUILD_ID_BYTES) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

static bool is_build_id(uint32_t type, const void *name, size_t name_size)
{
	return type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
	       memcmp(name, ELF_NOTE_GNU, name_size) == 0;
}

struct build_id build_id_of_notes(const void *notes, size_t size)
{
	struct cursor cursor = cursor_over(notes, size);

	while (cursor.left) {
		uint32_t name_size = cursor_u32(&cursor);
		uint32_t id_size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		const uint8_t *name = cursor_take(&cursor, round_up(name_size, 4));
		const uint8_t *id = cursor_take(&cursor, round_up(id_size, 4));

		if (!name || !id)
			break;
		if (is_build_id(type, name, name_size))
			return make_id(id, id_size);
	}
	return (struct build_id){ 0 };
}

static struct build_id search_notes(Elf_Data *data)
{
	size_t at = 0, name, id;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &id)) > 0)
		if (is_build_id(note.n_type, (char *)data->d_buf + name, note.n_namesz))
			return make_id((char *)data->d_buf + id, note.n_descsz);
	return (struct build_id){ 0 };
}

/* Search the sections first, because the segments of a separate debug file have no contents. */
static struct build_id search_elf(Elf *elf)
{
	struct build_id id = { 0 };
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Phdr segment;

	while (!id.size && (section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			id = search_notes(elf_getdata(section, NULL));
	for (int i = 0; !id.size && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE && segment.p_filesz <= MIB)
			id = search_notes(elf_getdata_rawchunk(
				elf, (int64_t)segment.p_offset, segment.p_filesz,
				segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
	return id;
}

__attribute__((constructor)) static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

struct build_id build_id_of_file(int fd)
{
	/* Do not use ELF_C_READ_MMAP: a file that shrinks while it is mapped would raise SIGBUS. */
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	struct build_id id = { 0 };

	if (elf && elf_kind(elf) == ELF_K_ELF)
		id = search_elf(elf);
	elf_end(elf);
	return id;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text out = { "" };

	for (size_t i = 0; i < id->size && i < BUILD_ID_BYTES; i++)
		text_append(out.text, sizeof(out.text), "%02x", id->bytes[i]);
	return out;
}
