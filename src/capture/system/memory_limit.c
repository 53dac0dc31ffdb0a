/* Reads the memory of the machine from /proc, and the limits of cgroups in both versions. */
#include "capture/system/memory_limit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

/* The names that a version of the memory controller uses. */
struct version {
	const char *file_system;
	const char *controller; /* in /proc/self/cgroup and the mount options; NULL in version 2 */
	const char *limits[2];
	const char *usage;
	const char *reclaimable[3]; /* in memory.stat */
};

static const struct version versions[] = {
	{ "cgroup",
	  "memory",
	  { "memory.limit_in_bytes" },
	  "memory.usage_in_bytes",
	  { "total_active_file ", "total_inactive_file " } },
	/* Above memory.high, the kernel throttles every process of the cgroup. */
	{ "cgroup2",
	  NULL,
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

/* Returns whether the comma-separated LIST has WORD. It changes LIST. */
static bool has_word(char *list, const char *word)
{
	while (list)
		if (strcmp(strsep(&list, ","), word) == 0)
			return true;
	return false;
}

/* Returns this process's cgroup, from a line such as "4:memory:/a/b" or "0::/a/b", or NULL. */
static char *own_cgroup(const char *root, const struct version *version)
{
	FILE *file = open_in(root, "proc/self/cgroup");
	char *line = NULL, *found = NULL;
	size_t capacity = 0;

	while (!found && file && getline(&line, &capacity, file) > 0) {
		char *rest = line, *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (rest && has_word(controllers, version->controller ? version->controller : ""))
			found = must_strdup(strsep(&rest, "\n"));
	}
	close_lines(file, line);
	return found;
}

/* Decodes the octal escapes that mountinfo has for blanks and backslashes, in place. */
static const char *unescape(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++) {
		bool escaped = *in == '\\' && strspn(in + 1, "01234567") >= 3;

		*out++ = (char)(escaped ? (in[1] - '0') * 64 + (in[2] - '0') * 8 + in[3] - '0'
					: *in);
		in += escaped ? 3 : 0;
	}
	*out = '\0';
	return text;
}

/*
 * If LINE of mountinfo is a mount that shows CGROUP, reads that cgroup and its ancestors. The
 * fields are "ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE OPTIONS".
 */
static void read_mount(struct search *search, const struct version *version, const char *cgroup,
		       char *line)
{
	char *tail = strstr(line, " - "), *fields[5], *folder;
	size_t top_length, mount_length;

	if (!tail)
		return;
	*tail = '\0';
	tail += 3;
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!fields[4] || strcmp(strsep(&tail, " "), version->file_system) != 0)
		return;
	strsep(&tail, " ");
	if (version->controller && !has_word(strsep(&tail, "\n"), version->controller))
		return;
	top_length = strcmp(unescape(fields[3]), "/") == 0 ? 0 : strlen(fields[3]);
	if (strncmp(cgroup, fields[3], top_length) != 0 ||
	    (cgroup[top_length] && cgroup[top_length] != '/'))
		return;
	mount_length = strlen(search->root) + strlen(unescape(fields[4]));
	folder = must_format("%s%s%s/", search->root, fields[4], cgroup + top_length);
	for (char *slash; (slash = strrchr(folder + mount_length, '/'));) {
		*slash = '\0';
		read_cgroup(search, version, folder);
	}
	free(folder);
}

static void read_cgroups(struct search *search, const struct version *version)
{
	char *cgroup = own_cgroup(search->root, version), *line = NULL;
	FILE *file = cgroup ? open_in(search->root, "proc/self/mountinfo") : NULL;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0)
		read_mount(search, version, cgroup, line);
	close_lines(file, line);
	free(cgroup);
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
