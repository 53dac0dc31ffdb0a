#include "symbols/image.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/image_search.h"

static uint64_t hash_of(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

struct image *images_add(struct images *images, enum object_kind kind, const char *path)
{
	struct image *image = must_alloc(1, sizeof(*image));
	const char *file = path ? basename(path) : "unknown";

	image->kind = kind;
	image->path = path ? must_strdup(path) : NULL;
	image->label = must_format(file[0] == '[' ? "%s" : "[%s]", file);
	image->is_uprobes = path && strcmp(path, "[uprobes]") == 0;
	image->images = images;
	images->has_uprobes |= image->is_uprobes;
	*ARRAY_ADD(images->all, images->count) = image;
	return image;
}

/* Each open image keeps a descriptor, and a system-wide trace can need more than the usual 1024. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		(void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

void images_init(struct images *images, const struct snapshot *snapshot, const char *symfs)
{
	*images =
		(struct images){ .snapshot = snapshot, .symfs = symfs ? must_strdup(symfs) : NULL };
	pthread_mutex_init(&images->lock, NULL);
	raise_file_limit();
	images->kernel = images_add(images, OBJECT_KERNEL, "[kernel.kallsyms]");
	images->unmapped = images_add(images, OBJECT_FILE, NULL);
	images->unmapped->opened = images->unmapped->symbols_read = true;
	images->unmapped->debug_searched = true;
	for (size_t i = 0; i < snapshot->object_count; i++) {
		struct snapshot_object *object = &snapshot->objects[i];

		if (object->kind == OBJECT_KERNEL) {
			images->kernel->object = object;
			images->kernel->build_id = object->build_id;
		} else if (object->path) {
			map_put(&images->objects, hash_of(object->path, object->inode), object);
			map_put(&images->objects, hash_of(object->path, UNKNOWN), object);
		}
	}
}

static void free_image(struct image *image)
{
	map_free(&image->rules, free);
	if (image->frames)
		dwarf_cfi_end(image->frames);
	free(image->go_table);
	dwarf_end(image->dwarf);
	dwarf_end(image->shared_dwarf);
	elf_file_close(&image->shared_debug);
	free(image->download_trouble);
	symbol_table_free(&image->symbols);
	jitdump_free(image->dump);
	elf_file_close(&image->debug);
	elf_file_close(&image->file);
	map_free(&image->functions, NULL);
	map_free(&image->inlined, NULL);
	free(image->segments.all);
	free(image->trouble);
	free(image->path);
	free(image->label);
	free(image);
}

void images_free(struct images *images)
{
	for (size_t i = 0; i < images->count; i++)
		free_image(images->all[i]);
	for (size_t i = 0; i < images->function_count; i++) {
		free(images->functions[i]->name);
		free(images->functions[i]->label);
		free(images->functions[i]);
	}
	map_free(&images->by_name, NULL);
	map_free(&images->objects, NULL);
	pthread_mutex_destroy(&images->lock);
	free(images->functions);
	free(images->all);
	free(images->symfs);
}

static const struct snapshot_object *find_object(const struct images *images, const char *path,
						 uint64_t inode, const struct build_id *id)
{
	const struct snapshot_object *object = map_get(&images->objects, hash_of(path, inode));

	if (!object)
		object = map_get(&images->objects, hash_of(path, inode ? 0 : UNKNOWN));
	if (object && id->size && object->build_id.size && !build_id_equal(id, &object->build_id))
		return NULL;
	return object;
}

struct image *images_get(struct images *images, enum object_kind kind, const char *path,
			 uint64_t inode, const struct build_id *id)
{
	const struct snapshot_object *object = find_object(images, path, inode, id);
	uint64_t key = hash_of(path, kind);
	struct image *image = map_get(&images->by_name, key);

	if (object && !id->size)
		id = &object->build_id;
	for (; image; image = image->same_name)
		if (strcmp(image->path, path) == 0 && image->object == object &&
		    image->build_id.size == id->size &&
		    (!id->size || build_id_equal(&image->build_id, id)))
			return image;
	image = images_add(images, kind, path);
	image->object = object;
	image->build_id = *id;
	image->same_name = map_put(&images->by_name, key, image);
	return image;
}

bool image_open(struct image *image)
{
	if (atomic_load(&image->opened))
		return image->file.elf;
	pthread_mutex_lock(&image->images->lock);
	if (!atomic_load(&image->opened)) {
		image_search_file(image);
		image->segments = elf_read_segments(image->file.elf, image->file.size);
		atomic_store(&image->opened, true);
	}
	pthread_mutex_unlock(&image->images->lock);
	return image->file.elf;
}

uint64_t image_address(struct image *image, uint64_t offset)
{
	image_open(image);
	for (size_t i = 0; i < image->segments.count; i++) {
		const struct elf_segment *segment = &image->segments.all[i];

		if (offset - segment->offset < segment->size)
			return segment->address + (offset - segment->offset);
	}
	return offset;
}

const uint8_t *image_code(struct image *image, uint64_t address, size_t *size)
{
	const struct jit_code *jit = jitdump_code(image->dump, address);
	uint64_t offset = 0;

	if (jit) {
		*size = jit->size - (address - jit->image_address);
		return jit->bytes + (address - jit->image_address);
	}
	if (image->kind == OBJECT_MODULE)
		image = image->images->kernel;
	image_open(image);
	*size = elf_segments_locate(&image->segments, address, &offset);
	return *size ? image->file.bytes + offset : NULL;
}

static Elf *debug_file(struct image *image)
{
	if (!image->debug_searched && (image->kind == OBJECT_FILE || image->kind == OBJECT_VDSO) &&
	    image_open(image))
		image_search_debug_file(image);
	image->debug_searched = true;
	return image->debug.elf;
}

/* libelf reads zstd sections from elfutils 0.189 on, and only if it was built with that library. */
static const char *why_no_dwarf(Elf *elf)
{
	enum {
		COMPRESSED_WITH_ZSTD = 2
	}; /* ELFCOMPRESS_ZSTD, which older headers lack */
	Elf_Scn *section = elf_find_section(elf, ".debug_info");
	GElf_Chdr compression;

	if (!section)
		return NULL;
	if (gelf_getchdr(section, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD)
		return "its debug sections are compressed with zstd, which this libdw cannot read; "
		       "install elfutils 0.189 or later, or compress them with zlib";
	return "its debug sections are damaged, or in a format that this libdw cannot read";
}

static void open_dwarf(struct image *image, Elf *elf)
{
	Dwarf_Off next;

	image->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	if (!image->dwarf || dwarf_nextcu(image->dwarf, 0, &next, NULL, NULL, NULL, NULL) != 0)
		image->dwarf_trouble = why_no_dwarf(elf);
}

/* libdw looks for the file that .gnu_debugaltlink names, but only on this system. */
static void attach_shared_dwarf(struct image *image)
{
	struct build_id id = { 0 };
	const void *bytes;
	const char *name;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(image->dwarf, &name, &bytes);

	if (size <= 0 || size > BUILD_ID_BYTES || dwarf_getalt(image->dwarf))
		return;
	id.size = (uint8_t)size;
	memcpy(id.bytes, bytes, id.size);
	image_search_shared_dwarf(image, &id);
	if (image->shared_debug.elf)
		image->shared_dwarf = dwarf_begin_elf(image->shared_debug.elf, DWARF_C_READ, NULL);
	if (image->shared_dwarf)
		dwarf_setalt(image->dwarf, image->shared_dwarf);
}

Dwarf *image_dwarf(struct image *image)
{
	if (image->dwarf_searched)
		return image->dwarf;
	image->dwarf_searched = true;
	if (debug_file(image))
		open_dwarf(image, image->debug.elf);
	if (!image->dwarf && image->kind == OBJECT_FILE && image_open(image))
		open_dwarf(image, image->file.elf);
	if (image->dwarf)
		attach_shared_dwarf(image);
	else if (image->debug_from_ring)
		image->dwarf_trouble =
			"the ring has its debug file's symbols but not its DWARF; for source lines "
			"and inlined functions, give that file with --symfs or --debuginfod";
	return image->dwarf;
}

static void read_symbols(struct image *image)
{
	image->symbols_read = true;
	if (image->kind == OBJECT_KERNEL)
		image->symbols = symbol_table_of_kallsyms(image_search_text(image));
	else if (image->kind == OBJECT_JIT_MAP)
		image->symbols = symbol_table_of_jit_map(
			image->dump && !image->map
				? NULL
				: image_search_text(image->map ? image->map : image));
	else if (image_open(image))
		image->symbols = symbol_table_of_elf(image->file.elf, debug_file(image));
}

static struct function *add_function(struct image *image, char *name, uint64_t address,
				     uint64_t size)
{
	struct images *images = image->images;
	struct function function = { .image = image, .address = address, .size = size };

	function.name = name;
	function.id = (uint32_t)images->function_count;
	return *ARRAY_ADD(images->functions, images->function_count) =
		       must_copy(&function, 1, sizeof(function));
}

static struct function *function_for_symbol(struct image *image, const struct symbol *symbol)
{
	/* The linker may append a symbol version, as in "memcpy@@GLIBC_2.14". */
	bool versioned = image->kind == OBJECT_FILE && symbol->name[0] != '@';
	char *bare =
		must_format("%.*s", (int)strcspn(symbol->name, versioned ? "@" : ""), symbol->name);
	char *plain = demangle(bare, false);
	bool cold = strstr(symbol->name, ".cold");
	const char *suffix = symbol->kind == SYMBOL_STUB       ? "@plt"
			     : cold && !strstr(plain, ".cold") ? ".cold"
							       : "";
	struct function *function = add_function(image, must_format("%s%s", plain, suffix),
						 symbol->address, symbol->size);

	function->cold = cold;
	free(plain);
	free(bare);
	return function;
}

struct symbol image_jit_copy(struct image *image, uint64_t address)
{
	const struct jit_code *code = jitdump_code(image->dump, address);
	const struct symbol *symbol;

	if (image->kind != OBJECT_JIT_MAP)
		return (struct symbol){ 0 };
	if (!image->symbols_read)
		read_symbols(image);
	if (code)
		return (struct symbol){ .name = code->name,
					.address = code->image_address,
					.size = code->size };
	symbol = symbol_at(image->symbols.symbols, image->symbols.count, address);
	return symbol ? *symbol : (struct symbol){ 0 };
}

static const struct function *jit_function(struct image *image, struct symbol copy)
{
	char *name = jit_function_name(copy.name);
	struct function *function = map_get(&image->functions, hash_of(name, 0));

	if (!function) {
		copy.name = name;
		function = function_for_symbol(image, &copy);
		map_put(&image->functions, hash_of(name, 0), function);
	}
	free(name);
	return function;
}

static struct function *function_for_bounds(struct image *image, const struct symbol *bounds)
{
	struct function *function = add_function(image, NULL, bounds->address, bounds->size);

	function->label = unnamed_function_label(image->path, bounds->address);
	function->cold = bounds->is_part;
	return function;
}

const struct function *image_function(struct image *image, uint64_t address)
{
	struct image *owner = image->kind == OBJECT_MODULE ? image->images->kernel : image;
	const struct symbol *symbol;
	struct symbol copy = image_jit_copy(image, address);
	struct function *function;

	if (copy.size)
		return jit_function(image, copy);
	if (!owner->symbols_read)
		read_symbols(owner);
	symbol = symbol_at(owner->symbols.symbols, owner->symbols.count, address);
	if (!symbol) {
		if (!image->nameless)
			image->nameless = add_function(image, NULL, 0, 0);
		return image->nameless;
	}
	function = map_get(&image->functions, symbol->address);
	if (!function) {
		function = symbol->kind == SYMBOL_UNNAMED ? function_for_bounds(image, symbol)
							  : function_for_symbol(image, symbol);
		map_put(&image->functions, symbol->address, function);
	}
	return function;
}

const char *function_label(const struct function *function)
{
	return function->name    ? function->name
	       : function->label ? function->label
				 : function->image->label;
}

const struct function *image_add_function(struct image *image, const char *name, uint64_t address,
					  uint64_t size)
{
	return add_function(image, must_strdup(name), address, size);
}

const struct function *image_named_frame(struct image *image, const char *name)
{
	struct function *function = map_get(&image->inlined, hash_of(name, 1));

	if (!function) {
		function = add_function(image, must_strdup(name), 0, 0);
		map_put(&image->inlined, hash_of(name, 1), function);
	}
	return function;
}

const struct function *image_inlined_function(struct image *image, const char *name)
{
	struct function *function = map_get(&image->inlined, hash_of(name, 0));

	if (!function) {
		char *plain = demangle(name, false);

		function = add_function(image, must_format("%s (inlined)", plain), 0, 0);
		map_put(&image->inlined, hash_of(name, 0), function);
		free(plain);
	}
	return function;
}
