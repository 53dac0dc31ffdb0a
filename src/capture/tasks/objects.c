/*
 * The table of mapped files, and the thread that opens and closes them. No other lock is taken
 * while the table's lock is held.
 */
#include "capture/tasks/objects.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/thread.h"
#include "capture/system/kernel_copy.h"
#include "capture/system/object_files.h"
#include "capture/tasks/jit_maps.h"
#include "symbols/file_search.h"
#include "symbols/jitdump.h"
#include "symbols/symbol_table.h"

enum {
	MAX_HELD = 4096
};

/* What was read from an object's file. */
struct opened {
	int fd;
	struct build_id build_id;
	uint64_t modified_ns;
};

struct entry {
	struct object object;
	struct mapping_record latest; /* used to find the file */
	uint64_t mapped_ns;           /* the wall time of LATEST */
	struct opened file;
	bool tried;
	bool kept;
	bool held;
};

struct objects {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t opener;
	struct map entries;
	struct queue to_open;  /* keys */
	struct queue to_close; /* descriptors to close, which may block on a disk */
	struct jit_maps jit_maps;
	struct queue jit_pids; /* processes to add to JIT_MAPS */
	struct map jit_queued; /* the pids that were queued since the last sweep */
	bool jit_refresh_due;
	size_t held;
	bool stopping;
	int vdso;
};

static uint64_t key_of(const char *path, uint64_t device, uint64_t inode)
{
	return XXH3_64bits_withSeed(path, strlen(path), inode ^ device << 40 ^ device >> 24);
}

/* Events, the ring and clients need descriptors too. */
static size_t descriptor_share(void)
{
	return min_u64(MAX_HELD, (uint64_t)sysconf(_SC_OPEN_MAX) / 4);
}

static bool is_file(const char *path)
{
	return path[0] == '/' && path[1] != '/';
}

static uint64_t modified_ns(int fd)
{
	struct stat info;

	if (fstat(fd, &info) != 0)
		return 0;
	return (uint64_t)info.st_ctim.tv_sec * NS_PER_S + (uint64_t)info.st_ctim.tv_nsec;
}

/*
 * Opens the file of the object at KEY, or the one that FALLBACK describes if KEY is no longer
 * known. Call it with the lock held; it drops the lock during I/O. The caller closes the
 * descriptor.
 */
static struct opened open_object(struct objects *objects, uint64_t key,
				 struct mapping_record fallback)
{
	struct entry *entry = map_get(&objects->entries, key);
	struct mapping_record mapping = entry ? entry->latest : fallback;
	struct opened file = entry ? entry->file : (struct opened){ .fd = -1 };
	uint64_t mapped_ns = entry ? entry->mapped_ns : 0, now_modified;
	char *path = must_strdup(mapping.path);

	mapping.path = path;
	file.fd = file.fd >= 0 ? fcntl(file.fd, F_DUPFD_CLOEXEC, 0) : -1;
	pthread_mutex_unlock(&objects->lock);
	if (file.fd < 0)
		file.fd = object_file_open(&mapping);
	now_modified = file.fd >= 0 ? modified_ns(file.fd) : file.modified_ns;
	/* A file rewritten in place is the traced one only if it was mapped again since. */
	if (now_modified != file.modified_ns && (!file.modified_ns || now_modified <= mapped_ns)) {
		file.build_id = build_id_of_file(file.fd);
		file.modified_ns = now_modified;
	}
	free(path);
	pthread_mutex_lock(&objects->lock);
	entry = map_get(&objects->entries, key);
	if (!entry)
		return file;
	entry->file.build_id = file.build_id;
	entry->file.modified_ns = file.modified_ns;
	entry->tried = file.fd >= 0;
	if (entry->file.fd < 0 && file.fd >= 0 && objects->held < descriptor_share()) {
		entry->file.fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
		objects->held += entry->file.fd >= 0;
	}
	return file;
}

static void close_unlocked(struct objects *objects, int fd)
{
	pthread_mutex_unlock(&objects->lock);
	file_close(&fd);
	pthread_mutex_lock(&objects->lock);
}

static void *run_opener(void *context)
{
	struct objects *objects = context;

	pthread_mutex_lock(&objects->lock);
	while (!objects->stopping || objects->to_close.count) {
		uint64_t key;
		int32_t pid;
		int fd;

		if (queue_take(&objects->to_close, &fd)) {
			close_unlocked(objects, fd);
		} else if (queue_take(&objects->jit_pids, &pid)) {
			pthread_mutex_unlock(&objects->lock);
			/* Each process takes two descriptors. */
			jit_maps_add(&objects->jit_maps, pid, descriptor_share() / 8);
			pthread_mutex_lock(&objects->lock);
		} else if (queue_take(&objects->to_open, &key)) {
			const struct entry *entry = map_get(&objects->entries, key);

			if (entry)
				close_unlocked(objects,
					       open_object(objects, key, entry->latest).fd);
		} else if (objects->jit_refresh_due) {
			objects->jit_refresh_due = false;
			pthread_mutex_unlock(&objects->lock);
			jit_maps_refresh(&objects->jit_maps, HOLD_FILE_NS);
			pthread_mutex_lock(&objects->lock);
		} else {
			pthread_cond_wait(&objects->changed, &objects->lock);
		}
	}
	pthread_mutex_unlock(&objects->lock);
	return NULL;
}

struct objects *objects_new(struct error *err)
{
	struct objects *objects = must_alloc(1, sizeof(*objects));

	pthread_mutex_init(&objects->lock, NULL);
	pthread_cond_init(&objects->changed, NULL);
	objects->to_open = QUEUE_OF(uint64_t);
	objects->to_close = QUEUE_OF(int);
	objects->jit_pids = QUEUE_OF(int32_t);
	pthread_mutex_init(&objects->jit_maps.lock, NULL);
	if (!thread_start(&objects->opener, "objects", run_opener, objects, err)) {
		free(objects);
		return NULL;
	}
	objects->vdso = object_file_open_vdso();
	return objects;
}

static void free_entry(void *value)
{
	struct entry *entry = value;

	file_close(&entry->file.fd);
	free(entry->object.path);
	free(entry);
}

void objects_free(struct objects *objects)
{
	if (!objects)
		return;
	pthread_mutex_lock(&objects->lock);
	objects->stopping = true;
	pthread_cond_signal(&objects->changed);
	pthread_mutex_unlock(&objects->lock);
	pthread_join(objects->opener, NULL);
	map_free(&objects->entries, free_entry);
	queue_free(&objects->to_open);
	queue_free(&objects->to_close);
	queue_free(&objects->jit_pids);
	map_free(&objects->jit_queued, NULL);
	jit_maps_free(&objects->jit_maps);
	file_close(&objects->vdso);
	free(objects);
}

const struct object *objects_note(struct objects *objects, const struct mapping_record *mapping)
{
	uint64_t key = key_of(mapping->path, mapping->device, mapping->inode);
	bool is_code = mapping->prot & PROT_EXEC;
	struct entry *entry;

	pthread_mutex_lock(&objects->lock);
	entry = map_get(&objects->entries, key);
	if (!entry) {
		entry = must_alloc(1, sizeof(*entry));
		entry->object = (struct object){ key, must_strdup(mapping->path), mapping->device,
						 mapping->inode, mapping->inode_generation };
		entry->file.fd = -1;
		map_put(&objects->entries, key, entry);
	}
	if (is_code || !entry->latest.path)
		entry->latest = *mapping;
	entry->latest.path = entry->object.path;
	entry->mapped_ns = clock_wall_ns();
	if (is_code && is_jit_mapping(mapping->path) &&
	    !map_put(&objects->jit_queued, (uint32_t)mapping->pid, objects)) {
		queue_push(&objects->jit_pids, &mapping->pid);
		pthread_cond_signal(&objects->changed);
	}
	if (is_code && !entry->tried && is_file(mapping->path)) {
		entry->tried = true;
		queue_push(&objects->to_open, &key);
		pthread_cond_signal(&objects->changed);
	}
	pthread_mutex_unlock(&objects->lock);
	return &entry->object;
}

void objects_keep(struct objects *objects, const struct object *object, bool hold)
{
	/* Only this thread changes the map or these two fields. */
	struct entry *entry = map_get(&objects->entries, object->key);

	entry->kept = true;
	entry->held |= hold;
}

static bool sweep_entry(void *context, void *value)
{
	struct objects *objects = context;
	struct entry *entry = value;

	/* A file that is held open cannot be unmounted, nor its space freed. */
	if (!entry->held && entry->file.fd >= 0) {
		queue_push(&objects->to_close, &entry->file.fd);
		entry->file.fd = -1;
		entry->tried = false;
		objects->held--;
	}
	if (!entry->kept) {
		free_entry(entry);
		return false;
	}
	entry->kept = entry->held = false;
	return true;
}

void objects_sweep(struct objects *objects)
{
	pthread_mutex_lock(&objects->lock);
	map_retain(&objects->entries, sweep_entry, objects);
	map_free(&objects->jit_queued, NULL);
	objects->jit_refresh_due = true;
	pthread_cond_signal(&objects->changed);
	pthread_mutex_unlock(&objects->lock);
}

static int open_for(struct objects *objects, struct snapshot_object *object)
{
	struct mapping_record mapping = { .path = object->path, .inode = object->inode };
	struct opened file;

	if (object->kind == OBJECT_JIT_MAP)
		return jit_maps_open(&objects->jit_maps,
				     (int32_t)strtol(strchr(object->path, '-') + 1, NULL, 10));
	if (object->kind == OBJECT_VDSO && objects->vdso >= 0) {
		object->build_id = build_id_of_file(objects->vdso);
		return fcntl(objects->vdso, F_DUPFD_CLOEXEC, 0);
	}
	if (object->kind != OBJECT_FILE)
		return -1;
	pthread_mutex_lock(&objects->lock);
	file = open_object(objects, key_of(object->path, object->device, object->inode), mapping);
	pthread_mutex_unlock(&objects->lock);
	object->build_id = file.build_id;
	return file.fd;
}

static int by_uses(const void *a, const void *b)
{
	return compare_u64(((const struct snapshot_object *)b)->uses,
			   ((const struct snapshot_object *)a)->uses);
}

/* Appends an object for each further piece of the jitdump at index AT. */
static void split_jitdump(struct snapshot *snapshot, size_t at)
{
	struct snapshot_object whole = snapshot->objects[at];
	uint64_t size = min_u64(whole.contents.size, MAX_TEXT_BYTES);

	for (size_t number = 1; number * JITDUMP_PIECE_BYTES < size; number++) {
		struct snapshot_object piece = whole;

		piece.path = must_format(JITDUMP_PIECE_PATH, whole.path, number);
		piece.contents = extent_slice(&whole.contents, number * JITDUMP_PIECE_BYTES,
					      JITDUMP_PIECE_BYTES);
		*ARRAY_ADD(snapshot->objects, snapshot->object_count) = piece;
	}
	snapshot->objects[at].contents.size = min_u64(size, JITDUMP_PIECE_BYTES);
}

void objects_complete(struct objects *objects, struct snapshot *snapshot)
{
	size_t count = 0, opened = 0;

	/* If descriptors run short, the most used files get them. */
	if (snapshot->object_count > 1)
		qsort(snapshot->objects, snapshot->object_count, sizeof(*snapshot->objects),
		      by_uses);
	for (size_t i = 0; i < snapshot->object_count; i++) {
		struct snapshot_object object = snapshot->objects[i];
		int fd = open_for(objects, &object);
		struct stat info;

		if (fd < 0 && object.kind == OBJECT_JIT_MAP) {
			free(object.path);
			continue;
		}
		if (fd >= 0 && object.uses && opened++ < descriptor_share() &&
		    fstat(fd, &info) == 0)
			object.contents = extent_adopt_file(fd, (uint64_t)info.st_size);
		else
			file_close(&fd);
		snapshot->objects[count++] = object;
	}
	snapshot->object_count = count;
	for (size_t i = 0; i < count; i++)
		if (is_jitdump_path(snapshot->objects[i].path))
			split_jitdump(snapshot, i);
	kernel_copy_attach(snapshot);
}
