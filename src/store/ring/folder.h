/*
 * A ring's folder: its file names, permissions and locks. Every access is relative to the open
 * folder and follows no symbolic link, because root may be writing where a user can write too.
 */
#ifndef STORE_RING_FOLDER_H
#define STORE_RING_FOLDER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

#define SNAPSHOT_SUFFIX ".data.zst"
#define PIN_SUFFIX ".pin"
#define NOTE_SUFFIX ".note"
#define LOCK_FILE ".auxtop-lock"
#define CONTROL_SOCKET "control.sock"
#define PART_PREFIX ".auxtop-part-" /* marks what is being written or removed */
#define MAX_ID UINT64_C(999999999999999999)

enum {
	BLOCK_SIZE = 4096 /* the quota counts whole blocks of this size, on any file system */
};

struct folder {
	int fd;
	char *path;
	int lock; /* -1 until folder_lock */
	bool is_writer;
	uid_t owner;
	gid_t group;
};

struct entry_name {
	char text[32];
};

struct entry_name folder_name(uint64_t id, const char *suffix);

/* Returns the ID in NAME, or 0 if folder_name would not produce exactly that name. */
uint64_t folder_name_id(const char *name, const char *suffix);

bool folder_open(struct folder *folder, const char *path, struct error *err);

/* Like folder_open, but creates a missing folder. *CREATED is set even if a later step fails. */
bool folder_create(struct folder *folder, const char *path, bool *created, struct error *err);
void folder_close(struct folder *folder);
bool folder_is_empty(const struct folder *folder);
bool folder_is_removed(const struct folder *folder);

/* Returns false only if the relative PATH certainly does not exist. */
bool folder_has(const struct folder *folder, const char *path);

/*
 * Waits for the lock that is held briefly around each change. Fails if another user controls the
 * folder. A lock file that has been deleted is made again. The calls below require that this has
 * succeeded at least once.
 */
bool folder_lock(struct folder *folder, struct error *err);
void folder_unlock(const struct folder *folder);

/*
 * Makes this process the ring's only writer until folder_close. Call it with the lock held. If
 * there is already a writer, the error gives its pid.
 */
bool folder_claim(struct folder *folder, struct error *err);
bool folder_has_writer(const struct folder *folder);

/* Returns the highest snapshot ID that the lock file records. */
uint64_t folder_last_id(const struct folder *folder);

/*
 * On failure, these return false or -1 and set errno. AT is a descriptor of the folder or of a
 * subfolder.
 */
bool folder_set_last_id(const struct folder *folder, uint64_t id);
bool folder_chown(const struct folder *folder, int at, const char *name);
int folder_new_file(const struct folder *folder, int at, const char *name);

/* Opens the subfolder at the relative PATH. With MAKE, it creates any missing folders. */
int folder_enter(const struct folder *folder, const char *path, bool make);

/* Removes the file NAME, or the folder NAME with the files in it. */
void folder_discard(int at, const char *name);

typedef void (*entry_handler)(void *context, const char *name, uint64_t inode);

/* Calls HANDLE for each entry of AT, which HANDLE may remove. */
bool folder_walk(int at, entry_handler handle, void *context);

#endif
