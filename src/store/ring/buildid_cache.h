/*
 * A ring's copies of binaries, laid out like perf's build-ID cache. Each binary has a folder, named
 * by its key, that is created and removed atomically. Each also has a receipt: an empty file in
 * another folder, which distinguishes a copy that was deleted from one that was never stored.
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
	uint64_t bytes; /* as the quota counts them; UNKNOWN if the binary is not available */
	bool stored;
	bool has_receipt;
	bool available; /* the snapshot being saved can supply its contents */
	bool warned;    /* the user has been warned that it is not stored */
	/* How the ring's snapshots use this binary; see retention.h. */
	uint64_t ref_count;
	uint64_t uses;
	uint64_t newest;
	bool pinned;
	bool chosen;
};

/* Start with { .folder = FOLDER }. */
struct buildid_cache {
	const struct folder *folder;
	struct map binaries;    /* by tag */
	bool lacks_kernel_text; /* it was unreadable or too large, and is not tried again */
};

/* The caller frees the keys. DIGEST is 128 bits that identify the contents. */
char *binary_key_of_id(const struct build_id *id);
char *binary_key_of_digest(const char *digest);
char *binary_key_of_kernel(const struct build_id *id, bool has_text, const char *digest);
/* The key for the symbols from the debug file of the binary under KEY. */
char *binary_key_of_symbols(const char *key);

/* Returns the hash of a key, ignoring trailing zeros. */
uint64_t binary_tag(const char *key);

/* Returns how much of the quota OBJECT's contents would use. */
uint64_t binary_bytes(const struct snapshot_object *object);

/* Reads which binaries and receipts are on disk. */
void buildid_cache_scan(struct buildid_cache *cache);
void buildid_cache_free(struct buildid_cache *cache);

/* Returns the entry for KEY. A new entry is marked as not stored. */
struct binary *buildid_cache_get(struct buildid_cache *cache, const char *key);

/* Whether a copy is stored under KEY. KEY may come from an untrusted file. */
bool buildid_cache_has(const struct folder *folder, const char *key);

/* Whether a copy was stored under KEY, and something other than auxtop has removed it. */
bool buildid_cache_has_lost(const struct folder *folder, const char *key);

struct cache_write {
	struct binary *binary;
	const struct snapshot_object *object;
	bool done;
	struct error err;
};

/*
 * Copies the contents of each object, several at a time, and sets DONE or ERR in each write. No
 * binary may appear twice. A write fails on an I/O error, or if the contents do not match the key.
 */
void buildid_cache_store(const struct buildid_cache *cache, struct cache_write *writes,
			 size_t count);
/* Removes the copy and its receipt, if they exist. */
void buildid_cache_drop(const struct buildid_cache *cache, struct binary *binary);

/*
 * Gives OBJECT the contents and symbols stored under KEY, if any. KEY may come from an untrusted
 * file.
 */
void buildid_cache_attach(const struct folder *folder, const char *key,
			  struct snapshot_object *object);

/* Checks a binary's files against their checksums. A binary that was just evicted passes. */
bool buildid_cache_verify(const struct buildid_cache *cache, const struct binary *binary,
			  struct error *err);

#endif
