/* Watches cpu.stat of the cgroups that limit the target, in both versions of cgroups. */
#include "capture/waits/throttling.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/system/cgroup.h"

/* A thread can move to another cgroup, and a cgroup can get a quota. */
#define LOOK_AGAIN_NS (250 * NS_PER_MS)

enum {
	MAX_GROUPS = 32,
	KEPT_GROWTHS = 16,
};

struct quota_group {
	char *folder;
	uint64_t read_ns, throttled_ns;
	uint64_t first_read_ns, first_throttled_ns;
	struct growth {
		uint64_t from_ns, to_ns, ns;
	} growths[KEPT_GROWTHS];
	size_t growth_count;
};

static void find_mount(struct throttling *throttling)
{
	char *own = cgroup_read_path("/proc/self/cgroup", "cpu"), *line = NULL;
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	struct cgroup_mount mount;
	size_t capacity = 0;

	throttling->searched = true;
	throttling->controller = own ? "cpu" : NULL;
	while (!throttling->folder && mounts && getline(&line, &capacity, mounts) > 0) {
		if (cgroup_parse_mount(line, throttling->controller, &mount)) {
			throttling->folder = must_strdup(mount.folder);
			throttling->top = must_strdup(mount.top);
		}
	}
	if (mounts)
		(void)fclose(mounts);
	free(line);
	free(own);
}

/* Returns UNKNOWN if the cgroup is gone. */
static uint64_t read_throttled(const char *folder)
{
	char *path = must_format("%s/cpu.stat", folder), line[128];
	FILE *file = fopen(path, "re");
	uint64_t ns = UNKNOWN;

	while (file && fgets(line, sizeof(line), file)) {
		if (text_starts(line, "throttled_time "))
			ns = strtoull(strchr(line, ' '), NULL, 10);
		if (text_starts(line, "throttled_usec "))
			ns = strtoull(strchr(line, ' '), NULL, 10) * NS_PER_US;
	}
	if (file)
		(void)fclose(file);
	free(path);
	return ns;
}

/* Without a quota, version 1 has "-1" there, and version 2 "max". */
static bool has_quota(const struct throttling *throttling, const char *folder)
{
	char line[64];

	return file_read_line(line, sizeof(line), "%s/%s", folder,
			      throttling->controller ? "cpu.cfs_quota_us" : "cpu.max") &&
	       line[0] >= '1' && line[0] <= '9';
}

static void add_group(struct throttling *throttling, const char *folder, uint64_t now_ns)
{
	uint64_t ns;

	for (size_t i = 0; i < throttling->count; i++)
		if (strcmp(throttling->groups[i].folder, folder) == 0)
			return;
	if (throttling->count == MAX_GROUPS || !has_quota(throttling, folder))
		return;
	ns = read_throttled(folder);
	if (ns != UNKNOWN)
		*ARRAY_ADD(throttling->groups, throttling->count) =
			(struct quota_group){ must_strdup(folder), now_ns, ns, now_ns,
					      .first_throttled_ns = ns };
}

/*
 * Takes ownership of FOLDER, which ends with a slash. Most threads are in the same cgroup as the
 * one before them, so a folder that has just been checked is skipped.
 */
static void add_groups_above(struct throttling *throttling, char *folder, uint64_t now_ns)
{
	if (throttling->checked_ns != now_ns || !throttling->checked ||
	    strcmp(throttling->checked, folder) != 0) {
		free(throttling->checked);
		throttling->checked = must_strdup(folder);
		throttling->checked_ns = now_ns;
		for (char *slash; (slash = strrchr(folder + strlen(throttling->folder), '/'));) {
			*slash = '\0';
			add_group(throttling, folder, now_ns);
		}
	}
	free(folder);
}

static void add_groups_below(struct throttling *throttling, const char *folder, uint64_t now_ns)
{
	DIR *entries = opendir(folder);

	add_group(throttling, folder, now_ns);
	for (const struct dirent *entry;
	     entries && throttling->count < MAX_GROUPS / 2 && (entry = readdir(entries));) {
		char *child;

		if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
			continue;
		child = must_format("%s/%s", folder, entry->d_name);
		add_groups_below(throttling, child, now_ns);
		free(child);
	}
	if (entries)
		closedir(entries);
}

void throttling_watch_all(struct throttling *throttling, uint64_t now_ns)
{
	if (!throttling->searched)
		find_mount(throttling);
	if (throttling->folder)
		add_groups_below(throttling, throttling->folder, now_ns);
}

void throttling_forget(struct throttling *throttling, int32_t tid)
{
	free(map_remove(&throttling->folders, (uint32_t)tid));
}

void throttling_watch(struct throttling *throttling, int32_t tid, uint64_t now_ns)
{
	char file[64], *path, *folder;

	if (!throttling->searched)
		find_mount(throttling);
	if (now_ns >= throttling->folders_ns + LOOK_AGAIN_NS) {
		map_free(&throttling->folders, free);
		throttling->folders_ns = now_ns;
	}
	if (!throttling->folder || map_get(&throttling->folders, (uint32_t)tid))
		return;
	text_format(file, sizeof(file), "/proc/%d/task/%d/cgroup", tid, tid);
	path = cgroup_read_path(file, throttling->controller);
	if (path && cgroup_is_within(path, throttling->top)) {
		folder = must_format("%s%s/", throttling->folder,
				     strcmp(path, "/") ? path + strlen(throttling->top) : "");
		map_put(&throttling->folders, (uint32_t)tid, must_strdup(folder));
		add_groups_above(throttling, folder, now_ns);
	}
	free(path);
}

void throttling_read(struct throttling *throttling, uint64_t now_ns)
{
	for (size_t i = throttling->count; i--;) {
		struct quota_group *group = &throttling->groups[i];
		uint64_t ns = read_throttled(group->folder);

		if (ns == UNKNOWN) {
			free(group->folder);
			*group = throttling->groups[--throttling->count];
			continue;
		}
		if (ns > group->throttled_ns)
			group->growths[group->growth_count++ % KEPT_GROWTHS] =
				(struct growth){ group->read_ns, now_ns, ns - group->throttled_ns };
		group->throttled_ns = ns;
		group->read_ns = now_ns;
	}
}

uint64_t throttling_between(const struct throttling *throttling, int32_t tid, uint64_t from_ns,
			    uint64_t to_ns)
{
	const char *folder = map_get(&throttling->folders, (uint32_t)tid);
	uint64_t ns = 0;

	for (size_t i = 0; folder && i < throttling->count; i++) {
		const struct quota_group *group = &throttling->groups[i];

		for (size_t k = 0; k < KEPT_GROWTHS && cgroup_is_within(folder, group->folder); k++)
			if (group->growths[k].from_ns <= to_ns &&
			    group->growths[k].to_ns >= from_ns)
				ns += group->growths[k].ns;
	}
	return ns;
}

uint64_t throttling_unseen(const struct throttling *throttling, int32_t tid, uint64_t from_ns)
{
	const char *folder = map_get(&throttling->folders, (uint32_t)tid);
	uint64_t ns = 0;

	for (size_t i = 0; folder && i < throttling->count; i++)
		if (throttling->groups[i].first_read_ns > from_ns &&
		    cgroup_is_within(folder, throttling->groups[i].folder))
			ns += throttling->groups[i].first_throttled_ns;
	return ns;
}

void throttling_free(struct throttling *throttling)
{
	for (size_t i = 0; i < throttling->count; i++)
		free(throttling->groups[i].folder);
	map_free(&throttling->folders, free);
	free(throttling->groups);
	free(throttling->checked);
	free(throttling->folder);
	free(throttling->top);
}
