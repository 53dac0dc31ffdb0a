/*
 * A note of version 3, as <sys/sdt.h> writes it, has three addresses: the probe, the section
 * .stapsdt.base and the semaphore. The provider, the name and the arguments follow as strings.
 */
#include "symbols/usdt.h"

#include <gelf.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "symbols/elf_tables.h"

#define NOTE_OWNER "stapsdt"

enum {
	NOTE_VERSION = 3
};

/* A tool such as prelink moves the sections but not the notes. The base shows by how much. */
static bool read_probe(Elf *elf, struct cursor in, uint64_t actual_base, struct usdt_probe *probe)
{
	size_t word = gelf_getclass(elf) == ELFCLASS32 ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t address = cursor_number(&in, word), base = cursor_number(&in, word);
	uint64_t semaphore = cursor_number(&in, word);
	uint64_t moved = base && actual_base ? actual_base - base : 0;

	probe->address = address + moved;
	probe->semaphore = semaphore ? semaphore + moved : 0;
	probe->provider = cursor_string(&in);
	probe->name = cursor_string(&in);
	probe->arguments = cursor_string(&in);
	/* The address is 0 if the linker has discarded the code. */
	return !in.failed && address && probe->provider[0] && probe->name[0];
}

struct usdt_probe *usdt_read(Elf *elf, size_t *count)
{
	Elf_Data *data = elf_getdata(elf_find_section(elf, ".note.stapsdt"), NULL);
	struct usdt_probe *probes = NULL, probe;
	size_t owner, body;
	GElf_Shdr base = { 0 };
	GElf_Nhdr note;

	*count = 0;
	if (!data || !data->d_buf)
		return NULL;
	gelf_getshdr(elf_find_section(elf, ".stapsdt.base"), &base);
	for (size_t at = 0; (at = gelf_getnote(data, at, &note, &owner, &body));) {
		const char *bytes = data->d_buf;

		if (note.n_type == NOTE_VERSION && note.n_namesz == sizeof(NOTE_OWNER) &&
		    memcmp(bytes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) == 0 &&
		    read_probe(elf, cursor_over(bytes + body, note.n_descsz), base.sh_addr, &probe))
			*ARRAY_ADD(probes, *count) = probe;
	}
	return probes;
}
