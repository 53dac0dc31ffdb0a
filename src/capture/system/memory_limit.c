/* Reads the memory of the machine from /proc, and the limits of cgroups in both versions. */
#include "capture/system/memory_limit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/system/cgroup.h"

/* The names that a version of the memory controller uses. */
struct version {
	const char *controller; /* in /proc/self/cgroup and the mount options; NULL in version 2 */
	const char *limits[2];
	const char *usage;
	const char *reclaimable[3]; /* in memory.stat */
};

static const struct version versions[] = {
	{ "memory",
	  { "memory.limit_in_bytes" },
	  "memory.usage_in_bytes",
	  { "total_active_file ", "total_inactive_file " } },
	/* Above memory.high, the kernel throttles every process of the cgroup. */
	{ NULL,
	  { "memory.max", "memory.high" },
	  "memory.current",
	  { "active_file ", "inactive_file ", "slab_reclaimable " } },
};

struct search {
	const char *root;
	uint64_t own; /* the memory that this process is charged for */
	struct memory_limit limit;
};

static FILE *open_in(const char *folder, const char *name)
{
	char *path = must_format("%s/%s", folder, name);
	FILE *file = fopen(path, "re");

	free(path);
	return file;
}

static void close_lines(FILE *file, char *line)
{
	free(line);
	if (file)
		(void)fclose(file);
}

/* Returns the bytes on the line that starts with KEY, or MISSING. */
static uint64_t read_bytes(const char *folder, const char *name, const char *key, uint64_t missing)
{
	FILE *file = open_in(folder, name);
	uint64_t bytes = missing;
	size_t capacity = 0;
	char *line = NULL;

	while (file && getline(&line, &capacity, file) > 0)
		if (text_starts(line, key))
			bytes = strtoull(line + strlen(key), NULL, 10) *
				(strstr(line, " kB") ? KIB : 1);
	close_lines(file, line);
	return bytes;
}

static void lower(struct search *search, uint64_t bytes, const char *reason)
{
	if (bytes < search->limit.bytes)
		search->limit = (struct memory_limit){ bytes, reason };
}

static void read_machine(struct search *search)
{
	uint64_t total = read_bytes(search->root, "proc/meminfo", "MemTotal:", 0);
	uint64_t available = read_bytes(search->root, "proc/meminfo", "MemAvailable:", total);
	/* perf_mmap() counts the buffers here, apart from the user's small allowance. */
	uint64_t pinned = read_bytes(search->root, "proc/self/status", "VmPin:", 0);

	if (!total)
		return;
	lower(search, total / 2, "half of the machine's memory");
	lower(search, (available + search->own + pinned) / 4 * 3,
	      "3/4 of the machine's free memory");
}

static void read_cgroup(struct search *search, const struct version *version, const char *folder)
{
	/* Version 1 also gives the limit of the ancestors that a container cannot see. */
	uint64_t max = read_bytes(folder, "memory.stat", "hierarchical_memory_limit ", UNKNOWN);
	uint64_t used = 0, value;

	for (size_t i = 0; i < COUNT_OF(version->limits) && version->limits[i]; i++)
		if (file_read_number(&value, 10, "%s/%s", folder, version->limits[i]))
			max = min_u64(max, value);
	if (max == UNKNOWN)
		return;
	if (file_read_number(&value, 10, "%s/%s", folder, version->usage))
		used = sub_sat(value, search->own);
	for (size_t i = 0; i < COUNT_OF(version->reclaimable) && version->reclaimable[i]; i++)
		used = sub_sat(used, read_bytes(folder, "memory.stat", version->reclaimable[i], 0));
	lower(search, max / 2, "half of the cgroup's memory limit");
	lower(search, sub_sat(max, used) / 4 * 3, "3/4 of the cgroup's free memory");
}

/* If LINE of mountinfo is a mount that shows CGROUP, reads that cgroup and its ancestors. */
static void read_mount(struct search *search, const struct version *version, const char *cgroup,
		       char *line)
{
	struct cgroup_mount mount;
	size_t mount_length;
	char *folder;

	if (!cgroup_parse_mount(line, version->controller, &mount) ||
	    !cgroup_is_within(cgroup, mount.top))
		return;
	mount_length = strlen(search->root) + strlen(mount.folder);
	folder = must_format("%s%s%s/", search->root, mount.folder, cgroup + strlen(mount.top));
	for (char *slash; (slash = strrchr(folder + mount_length, '/'));) {
		*slash = '\0';
		read_cgroup(search, version, folder);
	}
	free(folder);
}

static void read_cgroups(struct search *search, const struct version *version)
{
	char *path = must_format("%s/proc/self/cgroup", search->root);
	char *cgroup = cgroup_read_path(path, version->controller), *line = NULL;
	FILE *file = cgroup ? open_in(search->root, "proc/self/mountinfo") : NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0)
		read_mount(search, version, cgroup, line);
	close_lines(file, line);
	free(cgroup);
	free(path);
}

struct memory_limit memory_limit_find(const char *root)
{
	struct search search = { root,
				 read_bytes(root, "proc/self/status", "RssAnon:", 0),
				 { UNKNOWN, "no limit" } };

	read_machine(&search);
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		read_cgroups(&search, &versions[i]);
	return search.limit;
}
