#include "capture/tasks/jit_maps.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "capture/system/object_files.h"

struct held_map {
	int32_t pid;
	struct jit_map_folder folder;
	int fd;           /* outlasts the removal of the container's files; or -1 */
	uint64_t seen_ns; /* when the process was last seen alive */
};

/* A live process is looked up afresh, because it may have changed its root, user or identity. */
static void update(struct held_map *held)
{
	struct jit_map_folder folder = object_file_find_jit_folder(held->pid);
	int fd;

	if (folder.fd >= 0) {
		if (folder.inner_pid != held->folder.inner_pid)
			file_close(&held->fd);
		file_close(&held->folder.fd);
		held->folder = folder;
		held->seen_ns = clock_monotonic_ns();
	}
	fd = object_file_open_jit_map(&held->folder);
	if (fd >= 0) {
		file_close(&held->fd);
		held->fd = fd;
	}
}

static void free_held(void *value)
{
	struct held_map *held = value;

	file_close(&held->folder.fd);
	file_close(&held->fd);
	free(held);
}

static struct held_map *new_held(int32_t pid)
{
	struct held_map held = { .pid = pid, .folder.fd = -1, .fd = -1 };

	update(&held);
	return must_copy(&held, 1, sizeof(held));
}

void jit_maps_add(struct jit_maps *maps, int32_t pid, size_t max)
{
	struct held_map *held;

	pthread_mutex_lock(&maps->lock);
	held = map_get(&maps->by_pid, (uint32_t)pid);
	if (held)
		update(held);
	else if (maps->by_pid.count < max)
		map_put(&maps->by_pid, (uint32_t)pid, new_held(pid));
	pthread_mutex_unlock(&maps->lock);
}

static bool refresh(void *hold_ns, void *value)
{
	struct held_map *held = value;

	update(held);
	if (held->folder.fd >= 0 && clock_monotonic_ns() - held->seen_ns <= *(uint64_t *)hold_ns)
		return true;
	free_held(held);
	return false;
}

void jit_maps_refresh(struct jit_maps *maps, uint64_t hold_ns)
{
	pthread_mutex_lock(&maps->lock);
	map_retain(&maps->by_pid, refresh, &hold_ns);
	pthread_mutex_unlock(&maps->lock);
}

int jit_maps_open(struct jit_maps *maps, int32_t pid)
{
	struct held_map *held, *unfollowed = NULL;
	int fd;

	pthread_mutex_lock(&maps->lock);
	held = map_get(&maps->by_pid, (uint32_t)pid);
	if (held)
		update(held);
	else
		held = unfollowed = new_held(pid);
	if (held->folder.fd < 0)
		fd = object_file_open_own_jit_map(pid);
	else
		fd = held->fd >= 0 ? fcntl(held->fd, F_DUPFD_CLOEXEC, 0) : -1;
	pthread_mutex_unlock(&maps->lock);
	if (unfollowed)
		free_held(unfollowed);
	return fd;
}

void jit_maps_free(struct jit_maps *maps)
{
	map_free(&maps->by_pid, free_held);
}
