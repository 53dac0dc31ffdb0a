/* Computes cache keys for a snapshot's objects, and copies the chosen ones. */
#include "store/ring/cache_insert.h"

#include <stdlib.h>

#include "arch/source.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/debug_symbols.h"

#define NO_ROOM "it does not fit the binaries' share of the quota (raise --keep)"

static void note_failure(struct cache_insert *insert, const char *what, const char *why)
{
	if (!insert->failures++)
		text_format(insert->first_failure, sizeof(insert->first_failure), "%s: %s", what,
			    why);
}

/* The copy of the kernel includes its modules, so their uses count towards it. */
static uint64_t uses_of(const struct snapshot *snapshot, const struct snapshot_object *object)
{
	uint64_t uses = object->uses;

	for (size_t i = 0; object->kind == OBJECT_KERNEL && i < snapshot->object_count; i++)
		if (snapshot->objects[i].kind == OBJECT_MODULE)
			uses += snapshot->objects[i].uses;
	return uses;
}

/* Only the sources that follow instructions need the code. */
static bool wants_kernel_text(const struct cache_insert *insert)
{
	return source_of_snapshot(insert->snapshot)->needs_code &&
	       !insert->snapshot->events[0].attr.attr.exclude_kernel &&
	       !insert->cache->lacks_kernel_text;
}

static bool is_running_kernel(const struct snapshot_object *object)
{
	return object->live && !object->contents.size;
}

/* Reading the symbols is slow, so it is done only to measure them or to store them. */
static const struct snapshot_object *read_kernel(struct cache_insert *insert,
						 const struct live_kernel *live)
{
	struct snapshot_object *kernel = &insert->kernel;
	struct error err;

	if (kernel->kind == OBJECT_KERNEL)
		return kernel;
	kernel->kind = OBJECT_KERNEL;
	if (!live->read_symbols(kernel, &err)) {
		note_failure(insert, "the kernel's symbols", err.cause);
		extent_release(&kernel->contents);
	} else if (wants_kernel_text(insert) &&
		   (!live->read_text(kernel, &err) || binary_bytes(kernel) > insert->share)) {
		note_failure(insert, "the kernel's code", kernel->text.size ? NO_ROOM : err.cause);
		extent_release(&kernel->text);
	}
	insert->cache->lacks_kernel_text |= wants_kernel_text(insert) && !kernel->text.size;
	return kernel;
}

static void release_kernel(struct cache_insert *insert)
{
	extent_release(&insert->kernel.contents);
	extent_release(&insert->kernel.modules);
	extent_release(&insert->kernel.text);
	insert->kernel = (struct snapshot_object){ 0 };
}

/* If the kernel's code cannot be stored, its symbols are still stored, under another key. */
static char *key_of_running_kernel(struct cache_insert *insert,
				   const struct snapshot_object *object)
{
	const struct summary *summary = &insert->snapshot->summary;
	struct digest digest;

	/*
	 * Code patches between recordings are not recorded, so each recording needs its own copy.
	 */
	if (wants_kernel_text(insert) &&
	    object->live->digest(summary->boot, summary->recording, &digest)) {
		char *key = binary_key_of_kernel(&object->build_id, true, digest.text);

		if (map_get(&insert->cache->binaries, binary_tag(key)) ||
		    read_kernel(insert, object->live)->text.size)
			return key;
		free(key);
	}
	if (!object->live->digest(summary->boot, NULL, &digest))
		return NULL;
	return binary_key_of_kernel(&object->build_id, false, digest.text);
}

/* Returns NULL if the object has neither a build ID nor readable contents. */
static char *key_of(struct cache_insert *insert, const struct snapshot_object *object)
{
	struct digest digest;
	struct error err;

	if (is_running_kernel(object))
		return key_of_running_kernel(insert, object);
	if (object->kind != OBJECT_KERNEL && object->build_id.size > 1)
		return binary_key_of_id(&object->build_id);
	if (!object->contents.size)
		return NULL;
	if (!digest_of(&object->contents, &digest, &err)) {
		note_failure(insert, object->path, err.cause);
		return NULL;
	}
	if (object->kind == OBJECT_KERNEL)
		return binary_key_of_kernel(&object->build_id, object->text.size, digest.text);
	return binary_key_of_digest(digest.text);
}

static void mark_available(struct cache_insert *insert, const struct snapshot_object *object,
			   struct binary *binary)
{
	/* The user may have removed a damaged copy. */
	binary->stored = binary->stored && buildid_cache_has(insert->cache->folder, binary->key);
	if (binary->stored)
		return;
	if (!is_running_kernel(object))
		binary->bytes = object->contents.size ? binary_bytes(object) : UNKNOWN;
	else if (!binary->bytes)
		binary->bytes = read_kernel(insert, object->live)->contents.size
					? binary_bytes(&insert->kernel)
					: UNKNOWN;
	binary->available = binary->bytes != UNKNOWN;
}

/* Like the kernel's symbols, these are read only to measure them or to store them. */
static const struct snapshot_object *read_debug_copy(struct cache_insert *insert, size_t index)
{
	const struct snapshot_object *object = &insert->snapshot->objects[index];
	struct debug_copy *copy = &insert->debug_copies[index];

	if (!copy->size && object->symbols.size) {
		copy->object.contents = extent_slice(&object->symbols, 0, UNKNOWN);
		copy->size = object->symbols.size;
	} else if (!copy->size) {
		copy->object.contents = debug_symbols_extract(object, insert->share, &copy->size);
	}
	return &copy->object;
}

/* The symbols count as used half as much as their binary, so that the binary is kept first. */
static void prepare_debug_copy(struct cache_insert *insert, size_t index)
{
	const struct snapshot_object *object = &insert->snapshot->objects[index];
	struct debug_copy *copy = &insert->debug_copies[index];
	char *key = binary_key_of_symbols(insert->keys[index]);
	struct binary *binary = map_get(&insert->cache->binaries, binary_tag(key));

	if (!binary || !binary->bytes) {
		read_debug_copy(insert, index);
		if (!copy->size) {
			free(key);
			return;
		}
		binary = buildid_cache_get(insert->cache, key);
		binary->bytes =
			binary_bytes(&(struct snapshot_object){ .contents.size = copy->size });
	}
	binary->stored = binary->stored && buildid_cache_has(insert->cache->folder, key);
	binary->available = !binary->stored;
	copy->key = key;
	copy->object.path = must_format("the debug symbols of %s", object->path);
	*ARRAY_ADD(insert->dso_refs, insert->dso_ref_count) =
		(struct dso_ref){ binary_tag(key), object->uses / 2 };
}

void cache_insert_prepare(struct cache_insert *insert, const struct snapshot *snapshot,
			  struct buildid_cache *cache, uint64_t share)
{
	*insert = (struct cache_insert){ .snapshot = snapshot, .cache = cache, .share = share };
	insert->keys = must_alloc(snapshot->object_count, sizeof(*insert->keys));
	insert->debug_copies = must_alloc(snapshot->object_count, sizeof(*insert->debug_copies));
	for (size_t i = 0; i < snapshot->object_count; i++) {
		const struct snapshot_object *object = &snapshot->objects[i];
		uint64_t uses = uses_of(snapshot, object);
		char *key = uses ? key_of(insert, object) : NULL;
		struct binary *binary = key ? buildid_cache_get(cache, key) : NULL;

		free(key);
		if (!binary)
			continue;
		insert->keys[i] = must_strdup(binary->key);
		*ARRAY_ADD(insert->dso_refs, insert->dso_ref_count) =
			(struct dso_ref){ binary_tag(binary->key), uses };
		if (!binary->available)
			mark_available(insert, object, binary);
		if (object->kind == OBJECT_FILE)
			prepare_debug_copy(insert, i);
	}
	/* The symbols can use as much memory as the compressor, so free them before compressing. */
	if (summary_trace_bytes(&snapshot->summary) > MIB)
		release_kernel(insert);
}

static void note_failure_once(struct cache_insert *insert, struct binary *binary, const char *what,
			      const char *why)
{
	if (!binary->warned)
		note_failure(insert, what, why);
	binary->warned = true;
}

/*
 * Returns the binary under KEY, which may be NULL, if it is to be copied now. A binary that is
 * stored but not chosen is about to be evicted.
 */
static struct binary *binary_to_copy(struct cache_insert *insert, const char *key, const char *what)
{
	struct binary *binary = key ? buildid_cache_get(insert->cache, key) : NULL;

	if (binary && !binary->chosen && (binary->available || binary->stored))
		note_failure_once(insert, binary, what, NO_ROOM);
	return binary && binary->chosen && binary->available ? binary : NULL;
}

static void add_write(struct cache_write **writes, size_t *count, struct binary *binary,
		      const struct snapshot_object *object)
{
	if (!object->contents.size)
		return;
	binary->available = false;
	*ARRAY_ADD(*writes, *count) = (struct cache_write){ .binary = binary, .object = object };
}

static struct cache_write *plan_writes(struct cache_insert *insert, size_t *count)
{
	struct cache_write *writes = NULL;
	struct binary *binary;

	for (size_t i = 0; i < insert->snapshot->object_count; i++) {
		const struct snapshot_object *object = &insert->snapshot->objects[i];

		if ((binary = binary_to_copy(insert, insert->keys[i], object->path)))
			add_write(&writes, count, binary,
				  is_running_kernel(object) ? read_kernel(insert, object->live)
							    : object);
	}
	for (size_t i = 0; i < insert->snapshot->object_count; i++) {
		const struct debug_copy *copy = &insert->debug_copies[i];

		if ((binary = binary_to_copy(insert, copy->key, copy->object.path)))
			add_write(&writes, count, binary, read_debug_copy(insert, i));
	}
	return writes;
}

static void clear_available(const struct cache_insert *insert)
{
	struct binary *binary;

	for (size_t at = 0; (binary = map_next(&insert->cache->binaries, &at));)
		binary->available = false;
}

void cache_insert_commit(struct cache_insert *insert, char *warning, size_t size)
{
	size_t count = 0;
	struct cache_write *writes = plan_writes(insert, &count);

	buildid_cache_store(insert->cache, writes, count);
	for (size_t i = 0; i < count; i++) {
		const char *path = writes[i].object->path;

		if (writes[i].done)
			writes[i].binary->warned = false;
		else
			note_failure_once(insert, writes[i].binary, path ? path : "the kernel",
					  writes[i].err.cause);
	}
	free(writes);
	clear_available(insert);
	warning[0] = '\0';
	if (insert->failures == 1)
		text_format(warning, size, "the ring keeps no copy of %s", insert->first_failure);
	else if (insert->failures)
		text_format(warning, size, "the ring keeps no copy of %zu binaries, such as %s",
			    insert->failures, insert->first_failure);
}

void cache_insert_free(struct cache_insert *insert)
{
	clear_available(insert);
	for (size_t i = 0; i < insert->snapshot->object_count; i++) {
		free(insert->keys[i]);
		free(insert->debug_copies[i].key);
		free(insert->debug_copies[i].object.path);
		extent_release(&insert->debug_copies[i].object.contents);
	}
	free(insert->debug_copies);
	free(insert->keys);
	free(insert->dso_refs);
	release_kernel(insert);
}
