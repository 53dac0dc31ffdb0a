#include "store/offer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/kernel_copy.h"

#define NO_ROOM "it does not fit the binaries' share of the quota (raise --keep)"

static void miss(struct offer *offer, const char *what, const char *why)
{
	if (!offer->misses++)
		text_format(offer->first_miss, sizeof(offer->first_miss), "%s: %s", what, why);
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
static bool wants_kernel_text(const struct offer *offer)
{
	uint32_t format = offer->snapshot->trace_format;

	return (format == TRACE_INTEL_PT || format == TRACE_CS_ETM || format == TRACE_INTEL_BTS) &&
	       !offer->shelf->lacks_kernel_text;
}

static bool is_running_kernel(const struct snapshot_object *object)
{
	return object->kind == OBJECT_KERNEL && !object->contents.size;
}

/* Reading the symbols takes a while, so it is done only to learn their size or to store them. */
static const struct snapshot_object *read_kernel(struct offer *offer)
{
	struct snapshot_object *kernel = &offer->kernel;
	struct error err;

	if (kernel->kind == OBJECT_KERNEL)
		return kernel;
	kernel->kind = OBJECT_KERNEL;
	if (!kernel_copy_symbols(kernel, &err)) {
		miss(offer, "the kernel's symbols", err.cause);
		extent_release(&kernel->contents);
	} else if (wants_kernel_text(offer) &&
		   (!kernel_copy_text(kernel, &err) || binary_bytes(kernel) > offer->share)) {
		miss(offer, "the kernel's code", kernel->text.size ? NO_ROOM : err.cause);
		extent_release(&kernel->text);
	}
	offer->shelf->lacks_kernel_text |= wants_kernel_text(offer) && !kernel->text.size;
	return kernel;
}

static void forget_kernel(struct offer *offer)
{
	extent_release(&offer->kernel.contents);
	extent_release(&offer->kernel.modules);
	extent_release(&offer->kernel.text);
	offer->kernel = (struct snapshot_object){ 0 };
}

/* Where the kernel's code cannot be kept, its symbols still can, under another key. */
static char *key_of_running_kernel(struct offer *offer, const struct build_id *id)
{
	const struct summary *summary = &offer->snapshot->summary;
	struct digest digest;

	/* Nothing records how the code is patched between recordings, so each needs its own copy.
	 */
	if (wants_kernel_text(offer) && kernel_digest(summary->boot, summary->recording, &digest)) {
		char *key = binary_key_of_kernel(id, true, digest.text);

		if (map_get(&offer->shelf->binaries, binary_tag(key)) ||
		    read_kernel(offer)->text.size)
			return key;
		free(key);
	}
	if (!kernel_digest(summary->boot, NULL, &digest))
		return NULL;
	return binary_key_of_kernel(id, false, digest.text);
}

/* NULL if the object can be neither supplied nor recognised. */
static char *key_of(struct offer *offer, const struct snapshot_object *object)
{
	struct digest digest;
	struct error err;

	if (is_running_kernel(object))
		return key_of_running_kernel(offer, &object->build_id);
	if (object->kind != OBJECT_KERNEL && object->build_id.size > 1)
		return binary_key_of_id(&object->build_id);
	if (!object->contents.size)
		return NULL;
	if (!digest_of(&object->contents, &digest, &err)) {
		miss(offer, object->path, err.cause);
		return NULL;
	}
	if (object->kind == OBJECT_KERNEL)
		return binary_key_of_kernel(&object->build_id, object->text.size, digest.text);
	return binary_key_of_digest(digest.text);
}

static void supply(struct offer *offer, const struct snapshot_object *object, struct binary *binary)
{
	/* The user may have removed a damaged copy. */
	binary->stored = binary->stored && shelf_has(offer->shelf->folder, binary->key);
	if (binary->stored)
		return;
	if (!is_running_kernel(object))
		binary->bytes = object->contents.size ? binary_bytes(object) : UNKNOWN;
	else if (!binary->bytes)
		binary->bytes =
			read_kernel(offer)->contents.size ? binary_bytes(&offer->kernel) : UNKNOWN;
	binary->offered = binary->bytes != UNKNOWN;
}

void offer_make(struct offer *offer, const struct snapshot *snapshot, struct shelf *shelf,
		uint64_t share)
{
	*offer = (struct offer){ .snapshot = snapshot, .shelf = shelf, .share = share };
	offer->keys = must_alloc(snapshot->object_count, sizeof(*offer->keys));
	for (size_t i = 0; i < snapshot->object_count; i++) {
		const struct snapshot_object *object = &snapshot->objects[i];
		uint64_t uses = uses_of(snapshot, object);
		char *key = uses ? key_of(offer, object) : NULL;
		struct binary *binary = key ? shelf_enter(shelf, key) : NULL;

		free(key);
		if (!binary)
			continue;
		offer->keys[i] = must_strdup(binary->key);
		*ARRAY_ADD(offer->needs, offer->need_count) =
			(struct need){ binary_tag(binary->key), uses };
		if (!binary->offered)
			supply(offer, object, binary);
	}
	/* The symbols can take as much memory as the compressor, so the two take turns. */
	if (summary_trace_bytes(&snapshot->summary) > MIB)
		forget_kernel(offer);
}

static void miss_once(struct offer *offer, struct binary *binary, const char *what, const char *why)
{
	if (!binary->missed)
		miss(offer, what, why);
	binary->missed = true;
}

/* Lists what is to be copied. A binary that is stored but not chosen is about to be displaced. */
static struct delivery *plan_deliveries(struct offer *offer, size_t *count)
{
	struct delivery *deliveries = NULL;

	for (size_t i = 0; i < offer->snapshot->object_count; i++) {
		const struct snapshot_object *object = &offer->snapshot->objects[i];
		struct binary *binary =
			offer->keys[i] ? shelf_enter(offer->shelf, offer->keys[i]) : NULL;

		if (binary && !binary->chosen && (binary->offered || binary->stored))
			miss_once(offer, binary, object->path, NO_ROOM);
		if (!binary || !binary->chosen || !binary->offered)
			continue;
		if (is_running_kernel(object))
			object = read_kernel(offer);
		if (!object->contents.size)
			continue;
		binary->offered = false;
		*ARRAY_ADD(deliveries, *count) =
			(struct delivery){ .binary = binary, .object = object };
	}
	return deliveries;
}

static void deliver(struct offer *offer)
{
	size_t count = 0;
	struct delivery *deliveries = plan_deliveries(offer, &count);

	shelf_store(offer->shelf, deliveries, count);
	for (size_t i = 0; i < count; i++) {
		const struct delivery *delivery = &deliveries[i];
		const char *path = delivery->object->path;

		if (delivery->done)
			delivery->binary->missed = false;
		else
			miss_once(offer, delivery->binary, path ? path : "the kernel",
				  delivery->err.cause);
	}
	free(deliveries);
}

static void withdraw(const struct offer *offer)
{
	struct binary *binary;

	for (size_t at = 0; (binary = map_next(&offer->shelf->binaries, &at));)
		binary->offered = false;
}

void offer_deliver(struct offer *offer, char *warning, size_t size)
{
	deliver(offer);
	withdraw(offer);
	warning[0] = '\0';
	if (offer->misses == 1)
		text_format(warning, size, "the ring keeps no copy of %s", offer->first_miss);
	else if (offer->misses)
		text_format(warning, size, "the ring keeps no copy of %zu binaries, such as %s",
			    offer->misses, offer->first_miss);
}

void offer_free(struct offer *offer)
{
	withdraw(offer);
	for (size_t i = 0; i < offer->snapshot->object_count; i++)
		free(offer->keys[i]);
	free(offer->keys);
	free(offer->needs);
	forget_kernel(offer);
}
