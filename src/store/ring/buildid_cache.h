/*
 * The binaries that a ring keeps. Each has a folder of its own, named by its key and laid out as
 * perf's build-ID cache is, which appears and disappears whole. An empty file
 * elsewhere is its receipt, which tells a copy that was lost from one that there was no room for.
 */
#ifndef STORE_RING_BUILDID_CACHE_H
#define STORE_RING_BUILDID_CACHE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/map.h"
#include "base/snapshot.h"
#include "store/ring/folder.h"

#define BUILDID_CACHE_FOLDER "auxtop-binaries"
#define RECEIPT_FOLDER ".auxtop-kept"

struct binary {
	char *key;
	uint64_t bytes; /* as the quota counts them; UNKNOWN if it cannot be had */
	bool stored;
	bool has_receipt;
	bool offered; /* the snapshot being saved can supply it */
	bool missed;  /* the user has been told that it is not kept */
	/* What the ring's snapshots say of it; see retention.h. */
	uint64_t holders;
	uint64_t uses;
	uint64_t newest;
	bool pinned;
	bool chosen;
};

/* Start with { .folder = FOLDER }. */
struct buildid_cache {
	const struct folder *folder;
	struct map binaries;    /* by tag */
	bool lacks_kernel_text; /* it has proved unreadable or too large, and is not tried again */
};

/* The caller frees the keys. DIGEST is 128 bits that identify the contents. */
char *binary_key_of_id(const struct build_id *id);
char *binary_key_of_digest(const char *digest);
char *binary_key_of_kernel(const struct build_id *id, bool has_text, const char *digest);

/* A key's hash. Trailing zeros make no difference to it. */
uint64_t binary_tag(const char *key);

/* What OBJECT's contents would take of the quota. */
uint64_t binary_bytes(const struct snapshot_object *object);

/* Learns what is on disk. */
void buildid_cache_scan(struct buildid_cache *buildid_cache);
void buildid_cache_free(struct buildid_cache *buildid_cache);

/* The binary of KEY, which is entered as not stored if it is new. */
struct binary *buildid_cache_enter(struct buildid_cache *buildid_cache, const char *key);

/* False if nothing is kept under KEY, which need not be trusted. */
bool buildid_cache_has(const struct folder *folder, const char *key);

/* Whether a copy was kept under KEY, and something other than auxtop has removed it. */
bool buildid_cache_has_lost(const struct folder *folder, const char *key);

struct cache_write {
	struct binary *binary;
	const struct snapshot_object *object;
	bool done;
	struct error err;
};

/*
 * Copies the contents of each object, several at a time; no binary may be named twice. One fails
 * if they prove not to be what its key says.
 */
void buildid_cache_store(const struct buildid_cache *buildid_cache,
			 struct cache_write *cache_writes, size_t count);
/* Removes what there is of the copy and its receipt. */
void buildid_cache_drop(const struct buildid_cache *buildid_cache, struct binary *binary);

/* Gives OBJECT the contents kept under KEY, if there are any. KEY need not be trusted. */
void buildid_cache_attach(const struct folder *folder, const char *key,
			  struct snapshot_object *object);

/* Checks a binary's files against their checksums. One that has gone meanwhile passes. */
bool buildid_cache_verify(const struct buildid_cache *buildid_cache, const struct binary *binary,
			  struct error *err);

#endif
