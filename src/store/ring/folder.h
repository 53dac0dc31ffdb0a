/*
 * A ring's folder: its names, who may change it, and its locks. Everything in it is reached from
 * the open folder and through no symbolic link, since root may be writing where a user can too.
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
#define PART_PREFIX ".auxtop-part-" /* what is being written or removed */
#define MAX_ID UINT64_C(999999999999999999)

enum {
	BLOCK_SIZE = 4096 /* the quota counts whole blocks of this size, on any file system */
};

struct folder {
	int fd;
	char *path;
	int lock; /* -1 until folder_lock */
	uid_t owner;
	gid_t group;
};

struct entry_name {
	char text[32];
};

struct entry_name folder_name(uint64_t id, const char *suffix);

/* The ID in NAME if folder_name gives just that name, else 0. */
uint64_t folder_name_id(const char *name, const char *suffix);

bool folder_open(struct folder *folder, const char *path, struct error *err);

/* Makes the folder first if it is missing, and then sets *CREATED, even if it goes on to fail. */
bool folder_create(struct folder *folder, const char *path, bool *created, struct error *err);
void folder_close(struct folder *folder);
bool folder_is_empty(const struct folder *folder);
bool folder_is_removed(const struct folder *folder);

/* False only if there is surely nothing at the relative PATH. */
bool folder_has(const struct folder *folder, const char *path);

/*
 * Waits for the lock that is held, briefly, around each change. Fails if another user controls
 * the folder. The calls from here on need it to have succeeded once.
 */
bool folder_lock(struct folder *folder, struct error *err);
void folder_unlock(const struct folder *folder);

/* With the lock: becomes the ring's one writer until folder_close, or says who is. */
bool folder_claim(const struct folder *folder, struct error *err);
bool folder_has_writer(const struct folder *folder);

/* The highest ID that was ever given out, as far as it has been noted. */
uint64_t folder_last_id(const struct folder *folder);

/* These return false or -1, and set errno. AT is the folder's descriptor, or a subfolder's. */
bool folder_note_id(const struct folder *folder, uint64_t id);
bool folder_give(const struct folder *folder, int at, const char *name);
int folder_new_file(const struct folder *folder, int at, const char *name);

/* Opens the subfolder at the relative PATH. With MAKE, it makes what is missing. */
int folder_enter(const struct folder *folder, const char *path, bool make);

/* Removes the file NAME, or the folder NAME with the files in it. */
void folder_discard(int at, const char *name);

typedef void (*entry_handler)(void *context, const char *name, uint64_t inode);

/* Calls HANDLE for each entry of AT, which HANDLE may remove. */
bool folder_walk(int at, entry_handler handle, void *context);

#endif
