/* Reads /proc/kallsyms, /proc/modules and /proc/kcore. */
#include "capture/system/kernel_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_extent.h"
#include "base/memory.h"
#include "symbols/kallsyms.h"

enum {
	READ_BYTES = 64 << 10,
	PAGE_BYTES = 4096,
	/* kallsyms has no sizes, so a function is assumed to be at most this long. */
	FUNCTION_REACH = 128 << 10,
	MAX_SEGMENTS = 16384,
};

/* Reads a file of unknown size, and appends a NUL. The extent is empty if it cannot be read. */
static struct extent read_whole(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct bytes text = { 0 };

	for (ssize_t got = fd >= 0; got > 0;) {
		got = read(fd, bytes_extend(&text, READ_BYTES), READ_BYTES);
		text.size = got < 0 ? 0 : text.size - READ_BYTES + (size_t)got;
	}
	file_close(&fd);
	bytes_add_zeros(&text, 1);
	return extent_adopt(text.data, text.size - 1);
}

static const char *next_line(const char *line)
{
	line = strchrnul(line, '\n');
	return *line ? line + 1 : line;
}

static bool identify(const char *boot, const char *recording, struct digest *digest)
{
	struct extent modules, identity;
	struct bytes fields = { 0 };
	struct error ignored;
	char running[64];
	bool done;

	if (!boot || !file_read_line(running, sizeof(running), "/proc/sys/kernel/random/boot_id") ||
	    strcmp(boot, running) != 0)
		return false;
	bytes_add(&fields, boot, strlen(boot));
	if (recording)
		bytes_add(&fields, recording, strlen(recording));
	modules = read_whole("/proc/modules");
	/* Use only names and addresses, because the reference counts change constantly. */
	for (const char *line = (const char *)extent_memory(&modules); *line;
	     line = next_line(line)) {
		const char *address = memmem(line, (size_t)(next_line(line) - line), " 0x", 3);

		bytes_add(&fields, line, strcspn(line, " \n"));
		bytes_add_u64(&fields, address ? strtoull(address, NULL, 16) : 0);
	}
	identity = extent_adopt(fields.data, fields.size);
	done = digest_of(&identity, digest, &ignored);
	extent_release(&identity);
	extent_release(&modules);
	return done;
}

/* Returns the address on a line of kallsyms if the symbol is code, or else 0. */
static uint64_t code_address(const char *text)
{
	struct kallsyms_line line;

	return kallsyms_read(text, &line) && line.is_code ? line.address : 0;
}

static bool read_symbols(struct snapshot_object *kernel, struct error *err)
{
	kernel->modules = read_whole("/proc/modules");
	kernel->contents = read_whole("/proc/kallsyms");
	for (const char *line = (const char *)extent_memory(&kernel->contents); *line;
	     line = next_line(line))
		if (code_address(line))
			return true;
	return fail(err, "/proc/kallsyms shows this user no addresses (see kernel.kptr_restrict)");
}

struct kcore_segments {
	Elf64_Phdr *items; /* their offsets are in /proc/kcore */
	size_t count;
};

/* Adds the part of the range from START to END that /proc/kcore contains. */
static void add_segment(struct kcore_segments *segments, Elf *kcore, uint64_t start, uint64_t end)
{
	GElf_Phdr source;

	for (int i = 0; segments->count < MAX_SEGMENTS && gelf_getphdr(kcore, i, &source); i++) {
		uint64_t skip = start - source.p_vaddr;

		if (source.p_type != PT_LOAD || start < source.p_vaddr || skip >= source.p_filesz)
			continue;
		*ARRAY_ADD(segments->items, segments->count) = (Elf64_Phdr){
			.p_type = PT_LOAD,
			.p_flags = PF_R | PF_W | PF_X,
			.p_offset = source.p_offset + skip,
			.p_vaddr = start,
			.p_filesz = min_u64(end - start, source.p_filesz - skip),
			.p_align = PAGE_BYTES,
		};
		return;
	}
}

/* Makes one segment for each cluster of functions: the kernel itself, each module, BPF programs. */
static struct kcore_segments find_code(const char *symbols, Elf *kcore)
{
	struct kcore_segments segments = { 0 };
	uint64_t *addresses = NULL;
	size_t count = 0;

	for (const char *line = symbols; *line; line = next_line(line))
		if (code_address(line))
			*ARRAY_ADD(addresses, count) = code_address(line) / PAGE_BYTES * PAGE_BYTES;
	if (count)
		qsort(addresses, count, sizeof(*addresses), compare_u64_items);
	for (size_t first = 0, last; first < count; first = last + 1) {
		for (last = first;
		     last + 1 < count && addresses[last + 1] - addresses[last] <= FUNCTION_REACH;)
			last++;
		add_segment(&segments, kcore, addresses[first], addresses[last] + FUNCTION_REACH);
	}
	free(addresses);
	return segments;
}

/* Builds an ELF core file that contains only these segments. */
static struct extent make_core(const struct extent *kcore, GElf_Ehdr header,
			       const struct kcore_segments *segments)
{
	struct extent *parts = must_alloc(segments->count + 1, sizeof(*parts));
	size_t head_size =
		round_up(sizeof(header) + segments->count * sizeof(Elf64_Phdr), PAGE_BYTES);
	struct bytes head = { 0 };
	uint64_t at = head_size;

	header.e_phoff = sizeof(header);
	header.e_phnum = (Elf64_Half)segments->count;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	bytes_add(&head, &header, sizeof(header));
	for (size_t i = 0; i < segments->count; i++) {
		Elf64_Phdr segment = segments->items[i];

		parts[i + 1] = extent_slice(kcore, segment.p_offset, segment.p_filesz);
		segment.p_offset = at;
		segment.p_memsz = segment.p_filesz = parts[i + 1].size;
		bytes_add(&head, &segment, sizeof(segment));
		at += segment.p_filesz;
	}
	bytes_add_zeros(&head, head_size - head.size);
	parts[0] = extent_adopt(head.data, head.size);
	return extent_join(parts, segments->count + 1);
}

static bool read_text(struct snapshot_object *kernel, struct error *err)
{
	int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	struct kcore_segments segments = { 0 };
	struct extent kcore = { 0 };
	GElf_Ehdr header;
	Elf *elf;

	if (fd < 0)
		return fail_errno(err, errno, "cannot open /proc/kcore");
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf && gelf_getehdr(elf, &header))
		segments = find_code((const char *)extent_memory(&kernel->contents), elf);
	elf_end(elf);
	if (file_extent_adopt(fd, "/proc/kcore", &kcore, err) && segments.count)
		kernel->text = make_core(&kcore, header, &segments);
	extent_release(&kcore);
	free(segments.items);
	return kernel->text.size || fail(err, "/proc/kcore does not show the kernel's code");
}

void kernel_copy_attach(struct snapshot *snapshot)
{
	static const struct live_kernel live = { identify, read_symbols, read_text };

	for (size_t i = 0; i < snapshot->object_count; i++)
		if (snapshot->objects[i].kind == OBJECT_KERNEL)
			snapshot->objects[i].live = &live;
}
