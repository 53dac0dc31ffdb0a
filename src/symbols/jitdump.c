#include "symbols/jitdump.h"

#include <limits.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
	MAGIC = 0x4a695444,
	FILE_HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	LINE_FIELDS_SIZE = 16, /* of an entry in a debug record, before its file name */
	FLAG_ARCH_TIMESTAMP = 1,

	CODE_LOAD = 0,
	CODE_MOVE = 1,
	CODE_DEBUG_INFO = 2,

	PAGE_BITS = 12,
	ADDRESS_BITS = 48,
	MAX_GENERATION = 0x7fff,
	/* V8 adds the size of the ELF header that `perf inject` once put before the code. */
	V8_LINE_SHIFT = 0x40,
};

/* V8 writes this into the header's padding. */
#define V8_PADDING UINT32_C(0xdeadbeef)
#define ADDRESS_LIMIT (UINT64_C(1) << ADDRESS_BITS)

/* The codes that touch a page of memory, as indexes, in the order of the file. */
struct page {
	size_t *codes;
	size_t count;
};

struct parser {
	struct jitdump *dump;
	uint64_t line_shift;
	uint64_t page_budget; /* keeps moves of large code from using unbounded memory */
	struct map by_index;  /* from the JIT's code_index to our index plus 1 */
	struct map files;     /* so that equal file names are equal pointers */
	struct map pending;   /* by code address: the debug record that awaits its code */
};

bool is_jitdump_path(const char *path)
{
	const char *name = basename(path);
	size_t digits = text_starts(name, "jit-") ? strspn(name + 4, "0123456789") : 0;

	return digits && (strcmp(name + 4 + digits, ".dump") == 0 ||
			  strcmp(name + 4 + digits, ".dump (deleted)") == 0);
}

static const struct page *page_at(const struct jitdump *dump, uint64_t address)
{
	static const struct page empty;
	const struct page *page = dump ? map_get(&dump->pages, address >> PAGE_BITS) : NULL;

	return page ? page : &empty;
}

static uint64_t generation_of(const struct jitdump *dump, const struct jit_code *code)
{
	uint64_t end = code->address + code->size, generation = 0;

	for (uint64_t at = code->address >> PAGE_BITS << PAGE_BITS; at < end;
	     at += 1 << PAGE_BITS) {
		const struct page *page = page_at(dump, at);

		for (size_t i = 0; i < page->count; i++) {
			const struct jit_code *old = &dump->codes[page->codes[i]];

			if (old->address < end && code->address < old->address + old->size)
				generation = max_u64(generation,
						     (old->image_address >> ADDRESS_BITS) + 1);
		}
	}
	return generation;
}

static bool add_code(struct parser *parser, struct jit_code code, uint64_t code_index)
{
	struct jitdump *dump = parser->dump;
	uint64_t first = code.address >> PAGE_BITS, last, generation;

	if (!code.size)
		return true;
	if (code.address >= ADDRESS_LIMIT || code.size > ADDRESS_LIMIT - code.address)
		return false;
	last = (code.address + code.size - 1) >> PAGE_BITS;
	if (last - first >= parser->page_budget)
		return false;
	parser->page_budget -= last - first + 1;
	generation = generation_of(dump, &code);
	if (generation > MAX_GENERATION)
		return false;
	code.image_address = generation << ADDRESS_BITS | code.address;
	dump->reuses |= generation > 0;
	for (uint64_t number = first; number <= last; number++) {
		struct page *page = map_get(&dump->pages, number);

		if (!page) {
			page = must_alloc(1, sizeof(*page));
			map_put(&dump->pages, number, page);
		}
		*ARRAY_ADD(page->codes, page->count) = dump->count;
	}
	*ARRAY_ADD(dump->codes, dump->count) = code;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map holds a number. */
	map_put(&parser->by_index, code_index, (void *)(uintptr_t)dump->count);
	return true;
}

static const char *intern_file(struct parser *parser, const char *name)
{
	uint64_t key = XXH3_64bits(name, strlen(name));

	if (!map_get(&parser->files, key))
		map_put(&parser->files, key, (void *)name);
	return map_get(&parser->files, key);
}

/* Returns whether BODY has COUNT entries whose file names all have LENGTH bytes. */
static bool has_names_of_length(struct cursor body, uint64_t count, size_t length)
{
	for (uint64_t i = 0; i < count; i++) {
		cursor_take(&body, LINE_FIELDS_SIZE + length);
		if (cursor_u8(&body) || body.failed)
			return false;
	}
	return count && body.left < sizeof(uint64_t);
}

/*
 * Node 20 writes stray memory in place of the file names in a debug record, but gives them their
 * true length. NAME, as in "JS:*f /a.js:1:2", has the script's. If every entry has that length,
 * this puts the script's name back.
 */
static void repair_v8_files(struct jitdump *dump, struct cursor body, const char *name)
{
	const char *end = strrchr(name, ':');
	uint64_t count = cursor_u64(&body);
	uint8_t *first = dump->bytes + (body.at - dump->bytes) + LINE_FIELDS_SIZE;

	end = end ? memrchr(name, ':', (size_t)(end - name)) : NULL;
	for (const char *at = strchr(name, ' '); at && end && at < end; at = strchr(at + 1, ' ')) {
		size_t length = (size_t)(end - at) - 1;

		if (!has_names_of_length(body, count, length))
			continue;
		if (memchr(first, 0, length))
			for (uint64_t i = 0; i < count; i++)
				memcpy(first + i * (LINE_FIELDS_SIZE + length + 1), at + 1, length);
		return;
	}
}

/* Gives CODE the lines in the body of a debug record, or none if any entry is impossible. */
static void add_lines(struct parser *parser, struct jit_code *code, struct cursor body)
{
	struct jitdump *dump = parser->dump;
	uint64_t count = cursor_u64(&body);
	const char *file = "";

	code->first_line = dump->line_count;
	for (uint64_t i = 0; i < count; i++) {
		uint64_t offset = cursor_u64(&body) - parser->line_shift - code->address;
		uint32_t line = cursor_u32(&body);
		const char *name;

		cursor_u32(&body); /* the column */
		name = cursor_string(&body);
		/* perf's genelf_debug.c takes this name to mean the same file as before. */
		if (strcmp(name, "\xff") != 0)
			file = intern_file(parser, name);
		if (body.failed || offset > code->size || line > INT_MAX) {
			dump->line_count = code->first_line;
			return;
		}
		*ARRAY_ADD(dump->lines, dump->line_count) =
			(struct jit_line){ offset, file, (int)line };
	}
	/* More than padding is left, so the entries were not what they seemed. */
	if (body.left > sizeof(uint64_t))
		dump->line_count = code->first_line;
	code->line_count = dump->line_count - code->first_line;
}

static bool on_load(struct parser *parser, struct cursor body, uint64_t time)
{
	struct jit_code code = { .time = time };
	struct cursor *lines;
	uint64_t code_index;

	cursor_take(&body, 16); /* pid, tid and vma */
	code.address = cursor_u64(&body);
	code.size = cursor_u64(&body);
	code_index = cursor_u64(&body);
	code.name = cursor_string(&body);
	if (body.failed || code.size > body.left)
		return false;
	/* Any padding is between the name and the code: perf takes the code from the end. */
	code.bytes = body.at + (body.left - code.size);
	lines = map_remove(&parser->pending, code.address);
	if (lines && parser->line_shift)
		repair_v8_files(parser->dump, *lines, code.name);
	if (lines)
		add_lines(parser, &code, *lines);
	free(lines);
	return add_code(parser, code, code_index);
}

static bool on_move(struct parser *parser, struct cursor body, uint64_t time)
{
	uint64_t address, code_index;
	struct jit_code code;
	uintptr_t known;

	cursor_take(&body, 24); /* pid, tid, vma and the old address */
	address = cursor_u64(&body);
	cursor_u64(&body); /* the size, which cannot change */
	code_index = cursor_u64(&body);
	known = (uintptr_t)map_get(&parser->by_index, code_index);
	if (body.failed || !known)
		return false;
	code = parser->dump->codes[known - 1];
	code.address = address;
	code.time = time;
	return add_code(parser, code, code_index);
}

static bool on_debug_info(struct parser *parser, struct cursor body)
{
	uint64_t address = cursor_u64(&body);

	if (!body.failed)
		free(map_put(&parser->pending, address, must_copy(&body, 1, sizeof(body))));
	return !body.failed;
}

static void read_records(struct parser *parser, struct cursor file)
{
	while (file.left) {
		uint32_t type = cursor_u32(&file), size = cursor_u32(&file);
		uint64_t time = cursor_u64(&file);
		struct cursor body = cursor_over(file.at, sub_sat(size, RECORD_HEADER_SIZE));

		if (size < RECORD_HEADER_SIZE || !cursor_take(&file, body.left)) {
			parser->dump->cut_short = true;
			return;
		}
		if ((type == CODE_LOAD && !on_load(parser, body, time)) ||
		    (type == CODE_MOVE && !on_move(parser, body, time)) ||
		    (type == CODE_DEBUG_INFO && !on_debug_info(parser, body)))
			parser->dump->bad_records++;
	}
}

struct jitdump *jitdump_parse(uint8_t *bytes, size_t size)
{
	struct cursor file = cursor_over(bytes, size);
	uint32_t magic = cursor_u32(&file), version = cursor_u32(&file);
	uint32_t header_size = cursor_u32(&file);
	struct parser parser = { .page_budget = size };
	uint64_t flags;

	cursor_u32(&file); /* the architecture */
	parser.line_shift = cursor_u32(&file) == V8_PADDING ? V8_LINE_SHIFT : 0;
	cursor_take(&file, 12); /* the pid and the time */
	flags = cursor_u64(&file);
	if (magic != MAGIC || version != 1 || header_size < FILE_HEADER_SIZE ||
	    !cursor_take(&file, header_size - FILE_HEADER_SIZE)) {
		free(bytes);
		return NULL;
	}
	parser.dump = must_alloc(1, sizeof(*parser.dump));
	parser.dump->bytes = bytes;
	parser.dump->in_ticks = flags & FLAG_ARCH_TIMESTAMP;
	read_records(&parser, file);
	map_free(&parser.by_index, NULL);
	map_free(&parser.files, NULL);
	map_free(&parser.pending, free);
	return parser.dump;
}

static void free_page(void *page)
{
	free(((struct page *)page)->codes);
	free(page);
}

void jitdump_free(struct jitdump *dump)
{
	if (!dump)
		return;
	map_free(&dump->pages, free_page);
	free(dump->codes);
	free(dump->lines);
	free(dump->bytes);
	free(dump);
}

struct jit_match jitdump_find(const struct jitdump *dump, uint64_t address, uint64_t time)
{
	const struct page *page = page_at(dump, address);
	struct jit_match match = { NULL, 0, UNKNOWN };

	for (size_t i = page->count; i--;) {
		const struct jit_code *code = &dump->codes[page->codes[i]];

		if (address - code->address >= code->size)
			continue;
		if (match.code)
			match.until = min_u64(match.until, match.code->time);
		match.code = code;
		if (code->time <= time) {
			match.since = code->time;
			break;
		}
	}
	return match;
}

const struct jit_code *jitdump_code(const struct jitdump *dump, uint64_t image_address)
{
	const struct page *page = page_at(dump, image_address % ADDRESS_LIMIT);

	for (size_t i = page->count; i--;) {
		const struct jit_code *code = &dump->codes[page->codes[i]];

		if (image_address - code->image_address < code->size)
			return code;
	}
	return NULL;
}

const struct jit_line *jitdump_line(const struct jitdump *dump, uint64_t image_address)
{
	const struct jit_code *code = jitdump_code(dump, image_address);
	const struct jit_line *found = NULL;

	for (size_t i = 0; code && i < code->line_count; i++) {
		const struct jit_line *line = &dump->lines[code->first_line + i];

		if (line->offset <= image_address - code->image_address &&
		    (!found || line->offset >= found->offset))
			found = line;
	}
	return found && found->line && found->file[0] ? found : NULL;
}

uint64_t jitdump_branch_target(const struct jitdump *dump, uint64_t from, uint64_t target)
{
	const struct jit_code *code = jitdump_code(dump, from), *callee;

	if (!code || target - code->image_address < code->size)
		return target;
	target -= code->image_address - code->address;
	callee = jitdump_find(dump, target, code->time).code;
	return callee ? callee->image_address + (target - callee->address) : target;
}
