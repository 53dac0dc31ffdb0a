/* Stores, finds, verifies and removes the binaries in a ring. */
#include "store/ring/buildid_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/file_extent.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

#define BY_ID ".build-id"
#define BY_DIGEST "by-hash"
#define BY_KERNEL "[kernel.kcore]"
#define CHECKSUMS "checksums"
#define PART_BINARY PART_PREFIX "binary"
#define HEX "0123456789abcdef"

enum {
	MAX_KEY_BYTES = 128,
	CHECKSUMS_BYTES = 256,
	SYMBOLS_KEY_DIGITS = 16, /* a digest has more */
	/* Copies run in parallel because they spend most of their time in fsync. */
	MAX_COPY_THREADS = 6,
	/* The binary's folder, that folder's parent, and the file of checksums. */
	BINARY_OVERHEAD = 3 * BLOCK_SIZE,
};

/* A key is one of these, then DEPTH names in hexadecimal. */
static const struct root {
	const char *name;
	int depth;
} roots[] = { { BY_ID, 2 }, { BY_DIGEST, 1 }, { BY_KERNEL, 2 } };

/* The files that a binary can have, in the order of their checksums. */
static const char *const file_names[] = { "elf", "vdso", "map", "kallsyms", "modules", "kcore" };

struct key_path {
	char text[sizeof(BUILDID_CACHE_FOLDER) + MAX_KEY_BYTES + 1];
};

static struct key_path path_of(const char *key)
{
	struct key_path path;

	text_format(path.text, sizeof(path.text), BUILDID_CACHE_FOLDER "/%s", key);
	return path;
}

static void replace_all(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text++ = to;
}

/*
 * Receipts are empty files in a single folder, so they can be removed even when the disk is full.
 */
static struct key_path receipt_of(const char *key)
{
	struct key_path name;

	text_copy(name.text, sizeof(name.text), key);
	replace_all(name.text, '/', '+');
	return name;
}

static bool is_key(const char *key)
{
	for (const struct root *root = roots; root < roots + COUNT_OF(roots); root++) {
		const char *rest = key + strlen(root->name);
		int depth = 0;

		if (!text_starts(key, root->name))
			continue;
		for (; *rest == '/' && strspn(rest + 1, HEX); depth++)
			rest += 1 + strspn(rest + 1, HEX);
		return !*rest && depth == root->depth && strlen(key) <= MAX_KEY_BYTES;
	}
	return false;
}

char *binary_key_of_id(const struct build_id *id)
{
	struct build_id_text hex = build_id_format(id);

	return must_format(BY_ID "/%.2s/%s", hex.text, hex.text + 2);
}

char *binary_key_of_digest(const char *digest)
{
	return must_format(BY_DIGEST "/%s", digest);
}

/* perf uses the first folder that matches, so the names of copies with text sort first. */
char *binary_key_of_kernel(const struct build_id *id, bool has_text, const char *digest)
{
	return must_format(BY_KERNEL "/%s/%d%s", id->size ? build_id_format(id).text : "0",
			   !has_text, digest);
}

/*
 * The symbols are a binary of their own, because the first release would not count another file in
 * the binary's folder against the quota, and would report that folder as damaged.
 */
char *binary_key_of_symbols(const char *key)
{
	return must_format(BY_DIGEST "/%0*" PRIx64, SYMBOLS_KEY_DIGITS, binary_tag(key));
}

uint64_t binary_tag(const char *key)
{
	size_t length = strlen(key);

	while (length && key[length - 1] == '0')
		length--;
	return XXH64(key, length, 0);
}

/* Returns the extent of OBJECT that is stored as the file NAME, or NULL if there is none. */
static const struct extent *file_of(const struct snapshot_object *object, const char *name)
{
	static const char *const main_names[] = {
		[OBJECT_FILE] = "elf",        [OBJECT_VDSO] = "vdso",  [OBJECT_JIT_MAP] = "map",
		[OBJECT_KERNEL] = "kallsyms", [OBJECT_MODULE] = "elf",
	};

	if (strcmp(name, main_names[object->kind]) == 0)
		return &object->contents;
	if (object->kind == OBJECT_KERNEL && strcmp(name, "modules") == 0)
		return &object->modules;
	if (object->kind == OBJECT_KERNEL && strcmp(name, "kcore") == 0)
		return &object->text;
	return NULL;
}

uint64_t binary_bytes(const struct snapshot_object *object)
{
	return BINARY_OVERHEAD + round_up(object->contents.size, BLOCK_SIZE) +
	       round_up(object->modules.size, BLOCK_SIZE) + round_up(object->text.size, BLOCK_SIZE);
}

struct binary *buildid_cache_get(struct buildid_cache *cache, const char *key)
{
	struct binary *binary = map_get(&cache->binaries, binary_tag(key));

	if (!binary) {
		binary = must_alloc(1, sizeof(*binary));
		binary->key = must_strdup(key);
		map_put(&cache->binaries, binary_tag(key), binary);
	}
	return binary;
}

bool buildid_cache_has(const struct folder *folder, const char *key)
{
	return is_key(key) && folder_has(folder, path_of(key).text);
}

/*
 * A receipt is created after its copy and removed before it, so a concurrent save or eviction is
 * not mistaken for a loss.
 */
bool buildid_cache_has_lost(const struct folder *folder, const char *key)
{
	int at = is_key(key) ? folder_enter(folder, RECEIPT_FOLDER, false) : -1;
	struct key_path name = receipt_of(key);
	struct stat status;
	bool lost = at >= 0 && fstatat(at, name.text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    !buildid_cache_has(folder, key) &&
		    fstatat(at, name.text, &status, AT_SYMLINK_NOFOLLOW) == 0;

	file_close(&at);
	return lost;
}

static void free_binary(void *binary)
{
	free(((struct binary *)binary)->key);
	free(binary);
}

void buildid_cache_free(struct buildid_cache *cache)
{
	map_free(&cache->binaries, free_binary);
}

struct search {
	struct buildid_cache *cache;
	const char *key; /* the path so far */
	int depth;       /* the number of levels that remain */
};

static void search_entry(void *context, const char *name, uint64_t inode);

static void search_folder(struct search search)
{
	int at = folder_enter(search.cache->folder, path_of(search.key).text, false);

	if (at >= 0 && search.depth) {
		folder_walk(at, search_entry, &search);
	} else if (at >= 0 && is_key(search.key)) {
		struct binary *binary = buildid_cache_get(search.cache, search.key);
		struct stat status;

		binary->stored = true;
		binary->bytes = BINARY_OVERHEAD;
		for (size_t i = 0; i < COUNT_OF(file_names); i++)
			if (fstatat(at, file_names[i], &status, AT_SYMLINK_NOFOLLOW) == 0)
				binary->bytes += round_up((uint64_t)status.st_size, BLOCK_SIZE);
	}
	file_close(&at);
}

static void search_entry(void *context, const char *name, uint64_t inode)
{
	const struct search *search = context;
	char *key = must_format("%s/%s", search->key, name);

	(void)inode;
	search_folder((struct search){ search->cache, key, search->depth - 1 });
	free(key);
}

static void add_receipt(void *cache, const char *name, uint64_t inode)
{
	char *key = must_strdup(name);

	(void)inode;
	replace_all(key, '+', '/');
	if (is_key(key))
		buildid_cache_get(cache, key)->has_receipt = true;
	free(key);
}

void buildid_cache_scan(struct buildid_cache *cache)
{
	int receipts = folder_enter(cache->folder, RECEIPT_FOLDER, false);

	for (size_t i = 0; i < COUNT_OF(roots); i++)
		search_folder((struct search){ cache, roots[i].name, roots[i].depth });
	if (receipts >= 0)
		folder_walk(receipts, add_receipt, cache);
	file_close(&receipts);
}

/* Splits PATH at its last slash, opens the parent folder, and returns the last name in *NAME. */
static int enter_parent(const struct folder *folder, struct key_path *path, bool make,
			const char **name)
{
	char *slash = strrchr(path->text, '/');

	*slash = '\0';
	*name = slash + 1;
	return folder_enter(folder, path->text, make);
}

static void remove_empty_parents(const struct folder *folder, const char *key)
{
	struct key_path path = path_of(key);

	while (strchr(path.text, '/')) {
		const char *name;
		int at = enter_parent(folder, &path, false, &name);

		if (at >= 0)
			unlinkat(at, name, AT_REMOVEDIR);
		file_close(&at);
	}
	unlinkat(folder->fd, BUILDID_CACHE_FOLDER, AT_REMOVEDIR);
}

static void drop_receipt(const struct folder *folder, struct binary *binary)
{
	int at = folder_enter(folder, RECEIPT_FOLDER, false);

	/*
	 * A receipt that reappears after a power failure matters only if a snapshot still refers to
	 * it.
	 */
	if (at >= 0 && unlinkat(at, receipt_of(binary->key).text, 0) == 0 && binary->ref_count)
		fsync(at);
	file_close(&at);
	unlinkat(folder->fd, RECEIPT_FOLDER, AT_REMOVEDIR);
	binary->has_receipt = false;
}

static void drop_copy(const struct folder *folder, struct binary *binary)
{
	struct key_path path = path_of(binary->key);
	const char *name;
	int at = enter_parent(folder, &path, false, &name);

	folder_discard(folder->fd, PART_BINARY);
	if (at >= 0 && renameat(at, name, folder->fd, PART_BINARY) == 0)
		folder_discard(folder->fd, PART_BINARY);
	else if (at >= 0)
		folder_discard(at, name); /* the rename can fail on a full disk */
	file_close(&at);
	remove_empty_parents(folder, binary->key);
	binary->stored = false;
}

void buildid_cache_drop(const struct buildid_cache *cache, struct binary *binary)
{
	if (binary->has_receipt)
		drop_receipt(cache->folder, binary);
	if (binary->stored)
		drop_copy(cache->folder, binary);
}

/* A file that capture holds open may have been overwritten in place since it was mapped. */
static bool matches_key(const char *key, const struct snapshot_object *object, int copy,
			const struct digest *digest)
{
	struct build_id id;

	if (text_starts(key, BY_DIGEST))
		return strlen(key + sizeof(BY_DIGEST)) == SYMBOLS_KEY_DIGITS ||
		       strcmp(key + sizeof(BY_DIGEST), digest->text) == 0;
	if (!text_starts(key, BY_ID))
		return true;
	id = build_id_of_file(copy);
	return build_id_equal(&id, &object->build_id);
}

static bool finish_file(int fd, struct error *err)
{
	return (fd >= 0 && fsync(fd) == 0) || fail_errno(err, errno, "cannot write its copy");
}

static bool stage_file(const struct folder *folder, int at, const char *name, const char *key,
		       const struct snapshot_object *object, char *checksums, struct error *err)
{
	int fd = folder_new_file(folder, at, name);
	struct digest digest = { "" };
	bool done = (fd < 0 || digest_copy(file_of(object, name), fd, &digest, err)) &&
		    finish_file(fd, err);

	if (done && !matches_key(key, object, fd, &digest))
		done = fail(err, "it has changed since it was mapped");
	text_append(checksums, CHECKSUMS_BYTES, "%s  %s\n", digest.text, name);
	file_close(&fd);
	return done;
}

static bool stage(const struct folder *folder, int at, const char *key,
		  const struct snapshot_object *object, struct error *err)
{
	char checksums[CHECKSUMS_BYTES] = "";
	bool done;
	int fd;

	for (size_t i = 0; i < COUNT_OF(file_names); i++) {
		const struct extent *file = file_of(object, file_names[i]);

		if (file && file->origin &&
		    !stage_file(folder, at, file_names[i], key, object, checksums, err))
			return false;
	}
	fd = folder_new_file(folder, at, CHECKSUMS);
	done = finish_file(fd >= 0 && file_write_all(fd, checksums, strlen(checksums)) ? fd : -1,
			   err);
	file_close(&fd);
	return done && finish_file(at, err);
}

static bool store(const struct folder *folder, const char *part, struct binary *binary,
		  const struct snapshot_object *object, struct error *err)
{
	struct key_path path = path_of(binary->key);
	int staging, parent = -1;
	const char *name;
	bool done;

	folder_discard(folder->fd, part);
	staging = folder_enter(folder, part, true);
	done = staging >= 0 ? stage(folder, staging, binary->key, object, err)
			    : finish_file(-1, err);
	if (done) {
		parent = enter_parent(folder, &path, true, &name);
		binary->stored = parent >= 0 && renameat(folder->fd, part, parent, name) == 0;
		done = finish_file(binary->stored ? parent : -1, err);
	}
	file_close(&staging);
	file_close(&parent);
	if (binary->stored)
		binary->bytes = binary_bytes(object);
	else
		folder_discard(folder->fd, part);
	return done;
}

struct write_queue {
	const struct folder *folder;
	struct cache_write *writes;
	size_t count;
	atomic_size_t next;
};

static void *write_worker(void *context)
{
	struct write_queue *queue = context;

	for (size_t at; (at = atomic_fetch_add(&queue->next, 1)) < queue->count;) {
		struct cache_write *job = &queue->writes[at];
		char *part = must_format(PART_BINARY "-%zu", at);

		job->done = store(queue->folder, part, job->binary, job->object, &job->err);
		free(part);
	}
	return NULL;
}

/*
 * Also covers older copies, whose receipts may be missing after a crash, a full disk or a `cp` that
 * skipped hidden files.
 */
static void write_receipts(const struct buildid_cache *cache)
{
	struct binary *binary;
	int receipts = -1;

	for (size_t at = 0; (binary = map_next(&cache->binaries, &at));) {
		int fd;

		if (!binary->stored || binary->has_receipt)
			continue;
		if (receipts < 0 &&
		    (receipts = folder_enter(cache->folder, RECEIPT_FOLDER, true)) < 0)
			return;
		fd = folder_new_file(cache->folder, receipts, receipt_of(binary->key).text);
		binary->has_receipt = fd >= 0 || errno == EEXIST;
		file_close(&fd);
	}
	file_close(&receipts);
}

void buildid_cache_store(const struct buildid_cache *cache, struct cache_write *writes,
			 size_t count)
{
	struct write_queue queue = { cache->folder, writes, count, 0 };
	pthread_t others[MAX_COPY_THREADS - 1];
	struct error ignored;
	size_t started = 0;

	while (started + 1 < min_u64(count, MAX_COPY_THREADS) &&
	       thread_start(&others[started], "cache", write_worker, &queue, &ignored))
		started++;
	write_worker(&queue);
	while (started)
		pthread_join(others[--started], NULL);
	/* Do this last, because another thread may be about to use the same parent folder. */
	for (size_t i = 0; i < count; i++)
		if (!writes[i].binary->stored)
			remove_empty_parents(cache->folder, writes[i].binary->key);
	write_receipts(cache);
}

static bool open_file(const struct folder *folder, const char *key, int at, const char *name,
		      struct extent *file, struct error *err)
{
	char *path = must_format("%s/%s", folder->path, path_of(key).text);
	bool done = file_extent_open_in(at, path, name, file, err);

	free(path);
	return done;
}

static void attach_files(const struct folder *folder, const char *key,
			 struct snapshot_object *object)
{
	int at = is_key(key) ? folder_enter(folder, path_of(key).text, false) : -1;
	struct error ignored;

	for (size_t i = 0; at >= 0 && i < COUNT_OF(file_names); i++) {
		struct extent *file = (struct extent *)file_of(object, file_names[i]);

		if (file)
			open_file(folder, key, at, file_names[i], file, &ignored);
	}
	file_close(&at);
}

void buildid_cache_attach(const struct folder *folder, const char *key,
			  struct snapshot_object *object)
{
	struct snapshot_object symbols = { .kind = OBJECT_FILE };
	char *symbols_key = binary_key_of_symbols(key);

	attach_files(folder, key, object);
	attach_files(folder, symbols_key, &symbols);
	object->symbols = symbols.contents;
	free(symbols_key);
}

static bool check_files(const struct folder *folder, const char *key, int at, struct error *err)
{
	char actual[CHECKSUMS_BYTES] = "", recorded[CHECKSUMS_BYTES] = "";
	struct extent file = { 0 };
	bool same;

	for (size_t i = 0; i < COUNT_OF(file_names); i++) {
		struct digest digest;
		bool done = open_file(folder, key, at, file_names[i], &file, err) &&
			    digest_of(&file, &digest, err);

		extent_release(&file);
		if (done)
			text_append(actual, CHECKSUMS_BYTES, "%s  %s\n", digest.text,
				    file_names[i]);
		else if (err->errnum != ENOENT)
			return false;
	}
	same = open_file(folder, key, at, CHECKSUMS, &file, err) && actual[0] &&
	       file.size == strlen(actual) && extent_read(&file, 0, recorded, file.size, err) &&
	       strcmp(actual, recorded) == 0;
	extent_release(&file);
	if (same)
		return true;
	error_set(err, "its files do not match their checksums");
	return fail_remedy(
		err, "remove that folder; the next recording that needs it will store a new copy");
}

bool buildid_cache_verify(const struct buildid_cache *cache, const struct binary *binary,
			  struct error *err)
{
	int at = folder_enter(cache->folder, path_of(binary->key).text, false);
	bool valid = at < 0 || check_files(cache->folder, binary->key, at, err);

	file_close(&at);
	return valid || !buildid_cache_has(cache->folder, binary->key);
}
