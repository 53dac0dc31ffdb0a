#include "capture/system/code_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/kernel.h"
#include "capture/system/object_files.h"
#include "capture/system/proc.h"

enum {
	COMPARED_BYTES = 64
};

bool mapping_is_code_file(const struct mapping_record *mapping)
{
	return (mapping->prot & PROT_EXEC) && mapping->inode && mapping->path[0] == '/';
}

bool mapping_is_copy(const struct mapping_record *mapping)
{
	return mapping->flags & MAP_ANONYMOUS;
}

static void add(void *context, const struct mapping_record *mapping)
{
	struct code_map *map = context;
	struct mapping_record *added = ARRAY_ADD(map->all, map->count);

	*added = *mapping;
	added->path = must_strdup(mapping->path);
}

/* Leaves out anonymous data, of which a process can have very many mappings. */
static void add_unless_anonymous_data(void *context, const struct mapping_record *mapping)
{
	if (mapping->inode || (mapping->prot & PROT_EXEC))
		add(context, mapping);
}

bool mapping_same_file(const struct mapping_record *a, const struct mapping_record *b)
{
	return a->inode == b->inode && a->device == b->device;
}

/* Memory that this user may not read is judged by its place alone. */
static bool has_same_bytes(const struct mapping_record *copy, int fd)
{
	uint8_t in_file[COMPARED_BYTES], in_memory[COMPARED_BYTES];
	size_t size = min_u64(COMPARED_BYTES, copy->size / 2);
	uint64_t at = copy->size / 2;

	return file_read_at(fd, copy->offset + at, in_file, size) &&
	       (!proc_read_memory(copy->pid, copy->start + at, in_memory, size) ||
		!memcmp(in_file, in_memory, size));
}

/* Adds the parts of MEMORY that match the file, if the loader added BIAS to its addresses. */
static void add_matching(struct code_map *map, const struct mapping_record *memory,
			 const struct mapping_record *file, int fd,
			 const struct elf_segments *segments, uint64_t bias)
{
	for (size_t i = 0; i < segments->count; i++) {
		const struct elf_segment *segment = &segments->all[i];
		uint64_t start = bias + segment->address;
		uint64_t end = min_u64(start + segment->size, memory->start + memory->size);
		struct mapping_record copy = *file;

		copy.start = max_u64(start, memory->start);
		copy.size = sub_sat(end, copy.start);
		copy.offset = segment->offset + copy.start - start;
		copy.prot = memory->prot;
		copy.flags |= MAP_ANONYMOUS;
		if (copy.size && has_same_bytes(&copy, fd))
			add(map, &copy);
	}
}

/* Adds the parts of MEMORY that are copies of the file whose first mapping is LOWEST. */
static bool add_copies(struct code_map *map, const struct mapping_record *memory,
		       const struct mapping_record *lowest)
{
	struct elf_file file = { 0 };
	struct elf_segments segments;
	size_t before = map->count;

	if (!file_search_try(&(struct file_search){ .result = &file }, object_file_open(lowest)))
		return false;
	segments = elf_read_segments(file.elf, UNKNOWN);
	/* Segments can share a page of the file. The likeliest one for LOWEST is tried first. */
	for (size_t i = 0; map->count == before && i < segments.count; i++) {
		const struct elf_segment *segment =
			&segments.all[lowest->offset ? segments.count - 1 - i : i];

		if (lowest->offset < segment->offset + segment->size &&
		    lowest->offset + kernel_page_size() > segment->offset)
			add_matching(map, memory, lowest, file.fd, &segments,
				     lowest->start - lowest->offset + segment->offset -
					     segment->address);
	}
	free(segments.all);
	elf_file_close(&file);
	return map->count > before;
}

/*
 * A copy of a file's text lies next to the file's data, which stays mapped. STEP is -1 or 1.
 * Returns the first mapping of the nearest file on that side of the mapping at INDEX, or NULL.
 */
static const struct mapping_record *neighbour(const struct code_map *raw, size_t index, int step)
{
	size_t at = index + (size_t)step;

	if (at >= raw->count || !raw->all[at].inode)
		return NULL;
	index = at;
	while (at-- && (!raw->all[at].inode || mapping_same_file(&raw->all[at], &raw->all[index])))
		index = raw->all[at].inode ? at : index;
	return &raw->all[index];
}

/* Huge pages and shared memory have an inode. Unlike a program, such a file is mapped only once. */
static bool may_be_copy(const struct code_map *raw, size_t index)
{
	const struct mapping_record *mapping = &raw->all[index];

	return !mapping->inode ||
	       (!(index && mapping_same_file(mapping, mapping - 1)) &&
		!(index + 1 < raw->count && mapping_same_file(mapping, mapping + 1)));
}

struct code_map code_map_read(int32_t pid)
{
	struct code_map raw = { 0 }, map = { 0 };

	proc_mappings(pid, add_unless_anonymous_data, &raw);
	for (size_t i = 0; i < raw.count; i++) {
		const struct mapping_record *mapping = &raw.all[i];
		bool is_vdso = !strcmp(mapping->path, "[vdso]"), copied = false;

		if (!(mapping->prot & PROT_EXEC))
			continue;
		for (int step = -1; step <= 1 && !copied && !is_vdso && may_be_copy(&raw, i);
		     step += 2) {
			const struct mapping_record *file = neighbour(&raw, i, step);

			copied = file && add_copies(&map, mapping, file);
		}
		if (is_vdso || (!copied && mapping_is_code_file(mapping)))
			add(&map, mapping);
	}
	code_map_free(&raw);
	return map;
}

void code_map_free(struct code_map *map)
{
	for (size_t i = 0; i < map->count; i++)
		free((char *)map->all[i].path);
	free(map->all);
	*map = (struct code_map){ 0 };
}

const struct mapping_record *code_map_find(const struct code_map *map, uint64_t address)
{
	for (size_t i = 0; i < map->count; i++)
		if (address - map->all[i].start < map->all[i].size)
			return &map->all[i];
	return NULL;
}
