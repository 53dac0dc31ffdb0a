#include "store/ring/cache_insert.h"

#include <stdlib.h>

#include "arch/source.h"
#include "base/memory.h"
#include "base/text.h"

#define NO_ROOM "it does not fit the binaries' share of the quota (raise --keep)"

static void miss(struct cache_insert *insert, const char *what, const char *why)
{
	if (!insert->misses++)
		text_format(insert->first_miss, sizeof(insert->first_miss), "%s: %s", what, why);
}

/* The kernel's symbols and text cover its modules, so their uses are its own. */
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
	       !insert->buildid_cache->lacks_kernel_text;
}

static bool is_running_kernel(const struct snapshot_object *object)
{
	return object->live && !object->contents.size;
}

/* Reading the symbols takes a while, so it is done only to learn their size or to store them. */
static const struct snapshot_object *read_kernel(struct cache_insert *insert,
						 const struct live_kernel *live)
{
	struct snapshot_object *kernel = &insert->kernel;
	struct error err;

	if (kernel->kind == OBJECT_KERNEL)
		return kernel;
	kernel->kind = OBJECT_KERNEL;
	if (!live->read_symbols(kernel, &err)) {
		miss(insert, "the kernel's symbols", err.cause);
		extent_release(&kernel->contents);
	} else if (wants_kernel_text(insert) &&
		   (!live->read_text(kernel, &err) || binary_bytes(kernel) > insert->share)) {
		miss(insert, "the kernel's code", kernel->text.size ? NO_ROOM : err.cause);
		extent_release(&kernel->text);
	}
	insert->buildid_cache->lacks_kernel_text |= wants_kernel_text(insert) && !kernel->text.size;
	return kernel;
}

static void forget_kernel(struct cache_insert *insert)
{
	extent_release(&insert->kernel.contents);
	extent_release(&insert->kernel.modules);
	extent_release(&insert->kernel.text);
	insert->kernel = (struct snapshot_object){ 0 };
}

/* Where the kernel's code cannot be kept, its symbols still can, under another key. */
static char *key_of_running_kernel(struct cache_insert *insert,
				   const struct snapshot_object *object)
{
	const struct summary *summary = &insert->snapshot->summary;
	struct digest digest;

	/* Nothing records how the code is patched between recordings, so each needs its own copy.
	 */
	if (wants_kernel_text(insert) &&
	    object->live->digest(summary->boot, summary->recording, &digest)) {
		char *key = binary_key_of_kernel(&object->build_id, true, digest.text);

		if (map_get(&insert->buildid_cache->binaries, binary_tag(key)) ||
		    read_kernel(insert, object->live)->text.size)
			return key;
		free(key);
	}
	if (!object->live->digest(summary->boot, NULL, &digest))
		return NULL;
	return binary_key_of_kernel(&object->build_id, false, digest.text);
}

/* NULL if the object can be neither supplied nor recognised. */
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
		miss(insert, object->path, err.cause);
		return NULL;
	}
	if (object->kind == OBJECT_KERNEL)
		return binary_key_of_kernel(&object->build_id, object->text.size, digest.text);
	return binary_key_of_digest(digest.text);
}

static void supply(struct cache_insert *insert, const struct snapshot_object *object,
		   struct binary *binary)
{
	/* The user may have removed a damaged copy. */
	binary->stored =
		binary->stored && buildid_cache_has(insert->buildid_cache->folder, binary->key);
	if (binary->stored)
		return;
	if (!is_running_kernel(object))
		binary->bytes = object->contents.size ? binary_bytes(object) : UNKNOWN;
	else if (!binary->bytes)
		binary->bytes = read_kernel(insert, object->live)->contents.size
					? binary_bytes(&insert->kernel)
					: UNKNOWN;
	binary->offered = binary->bytes != UNKNOWN;
}

void cache_insert_prepare(struct cache_insert *insert, const struct snapshot *snapshot,
			  struct buildid_cache *buildid_cache, uint64_t share)
{
	*insert = (struct cache_insert){ .snapshot = snapshot,
					 .buildid_cache = buildid_cache,
					 .share = share };
	insert->keys = must_alloc(snapshot->object_count, sizeof(*insert->keys));
	for (size_t i = 0; i < snapshot->object_count; i++) {
		const struct snapshot_object *object = &snapshot->objects[i];
		uint64_t uses = uses_of(snapshot, object);
		char *key = uses ? key_of(insert, object) : NULL;
		struct binary *binary = key ? buildid_cache_enter(buildid_cache, key) : NULL;

		free(key);
		if (!binary)
			continue;
		insert->keys[i] = must_strdup(binary->key);
		*ARRAY_ADD(insert->dso_refs, insert->dso_ref_count) =
			(struct dso_ref){ binary_tag(binary->key), uses };
		if (!binary->offered)
			supply(insert, object, binary);
	}
	/* The symbols can take as much memory as the compressor, so the two take turns. */
	if (summary_trace_bytes(&snapshot->summary) > MIB)
		forget_kernel(insert);
}

static void miss_once(struct cache_insert *insert, struct binary *binary, const char *what,
		      const char *why)
{
	if (!binary->missed)
		miss(insert, what, why);
	binary->missed = true;
}

/* Lists what is to be copied. A binary that is stored but not chosen is about to be displaced. */
static struct cache_write *plan_cache_writes(struct cache_insert *insert, size_t *count)
{
	struct cache_write *cache_writes = NULL;

	for (size_t i = 0; i < insert->snapshot->object_count; i++) {
		const struct snapshot_object *object = &insert->snapshot->objects[i];
		struct binary *binary = insert->keys[i] ? buildid_cache_enter(insert->buildid_cache,
									      insert->keys[i])
							: NULL;

		if (binary && !binary->chosen && (binary->offered || binary->stored))
			miss_once(insert, binary, object->path, NO_ROOM);
		if (!binary || !binary->chosen || !binary->offered)
			continue;
		if (is_running_kernel(object))
			object = read_kernel(insert, object->live);
		if (!object->contents.size)
			continue;
		binary->offered = false;
		*ARRAY_ADD(cache_writes, *count) =
			(struct cache_write){ .binary = binary, .object = object };
	}
	return cache_writes;
}

static void deliver(struct cache_insert *insert)
{
	size_t count = 0;
	struct cache_write *cache_writes = plan_cache_writes(insert, &count);

	buildid_cache_store(insert->buildid_cache, cache_writes, count);
	for (size_t i = 0; i < count; i++) {
		const struct cache_write *cache_write = &cache_writes[i];
		const char *path = cache_write->object->path;

		if (cache_write->done)
			cache_write->binary->missed = false;
		else
			miss_once(insert, cache_write->binary, path ? path : "the kernel",
				  cache_write->err.cause);
	}
	free(cache_writes);
}

static void withdraw(const struct cache_insert *insert)
{
	struct binary *binary;

	for (size_t at = 0; (binary = map_next(&insert->buildid_cache->binaries, &at));)
		binary->offered = false;
}

void cache_insert_commit(struct cache_insert *insert, char *warning, size_t size)
{
	deliver(insert);
	withdraw(insert);
	warning[0] = '\0';
	if (insert->misses == 1)
		text_format(warning, size, "the ring keeps no copy of %s", insert->first_miss);
	else if (insert->misses)
		text_format(warning, size, "the ring keeps no copy of %zu binaries, such as %s",
			    insert->misses, insert->first_miss);
}

void cache_insert_free(struct cache_insert *insert)
{
	withdraw(insert);
	for (size_t i = 0; i < insert->snapshot->object_count; i++)
		free(insert->keys[i]);
	free(insert->keys);
	free(insert->dso_refs);
	forget_kernel(insert);
}
