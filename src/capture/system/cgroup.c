#include "capture/system/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

/* Returns whether the comma-separated LIST has WORD. It changes LIST. */
static bool has_word(char *list, const char *word)
{
	while (list)
		if (strcmp(strsep(&list, ","), word) == 0)
			return true;
	return false;
}

/* The lines look like "4:memory:/a/b" or "0::/a/b". */
char *cgroup_read_path(const char *file, const char *controller)
{
	FILE *lines = fopen(file, "re");
	char *line = NULL, *found = NULL;
	size_t capacity = 0;

	if (!lines)
		return NULL;
	while (!found && getline(&line, &capacity, lines) > 0) {
		char *rest = line, *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (rest && has_word(controllers, controller ? controller : ""))
			found = must_strdup(strsep(&rest, "\n"));
	}
	free(line);
	(void)fclose(lines);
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

/* The fields are "ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE OPTIONS". */
bool cgroup_parse_mount(char *line, const char *controller, struct cgroup_mount *mount)
{
	char *tail = strstr(line, " - "), *fields[5];

	if (!tail)
		return false;
	*tail = '\0';
	tail += 3;
	for (size_t i = 0; i < COUNT_OF(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!fields[4] || strcmp(strsep(&tail, " "), controller ? "cgroup" : "cgroup2") != 0)
		return false;
	strsep(&tail, " ");
	if (controller && !has_word(strsep(&tail, "\n"), controller))
		return false;
	mount->top = strcmp(unescape(fields[3]), "/") == 0 ? "" : fields[3];
	mount->folder = unescape(fields[4]);
	return true;
}

bool cgroup_is_within(const char *path, const char *top)
{
	size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);

	return strncmp(path, top, length) == 0 && (!path[length] || path[length] == '/');
}

/* Returns NULL, with errno set, if NAME is not a cgroup in this mount. */
static struct cgroup *find_in_mount(const struct cgroup_mount *mount, const char *controller,
				    const char *name)
{
	char *given = must_format("%s/%s",
				  cgroup_is_within(name, mount->folder) ? "" : mount->folder, name);
	struct cgroup cgroup = { realpath(given, NULL), .controller = controller };
	int errnum = cgroup.folder ? ENOENT : errno;
	struct stat status;
	const char *below;

	free(given);
	if (!cgroup.folder || !cgroup_is_within(cgroup.folder, mount->folder) ||
	    stat(cgroup.folder, &status) != 0 || !S_ISDIR(status.st_mode)) {
		free(cgroup.folder);
		errno = errnum;
		return NULL;
	}
	below = cgroup.folder + strlen(mount->folder);
	cgroup.path = must_format("%s%s", mount->top, mount->top[0] || below[0] ? below : "/");
	cgroup.inode = status.st_ino;
	return must_copy(&cgroup, 1, sizeof(cgroup));
}

static void explain_missing(const char *name, const char *controller, const char *folder,
			    struct error *err)
{
	if (errno == EACCES) {
		error_set(err, "this user may not read the cgroup '%s' in %s", name, folder);
		error_set_remedy(err, "run with sudo");
		return;
	}
	error_set(err, "there is no cgroup '%s' in %s", name, folder);
	error_set_remedy(
		err,
		"give the path that follows '%s:' in /proc/PID/cgroup for one of its processes",
		controller ? controller : "0:");
}

struct cgroup *cgroup_find(const char *name, struct error *err)
{
	/* The controller is in version 2 unless a version 1 hierarchy has taken it. */
	char *own = cgroup_read_path("/proc/self/cgroup", "perf_event"), *line = NULL;
	const char *controller = own ? "perf_event" : NULL;
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	struct cgroup *cgroup = NULL;
	struct cgroup_mount mount;
	size_t capacity = 0;

	error_set(err, "the cgroup hierarchy with the perf_event controller is not mounted");
	error_set_remedy(err, "run auxtop on the host, or: mount -t %s none DIR",
			 controller ? "cgroup -o perf_event" : "cgroup2");
	while (!cgroup && mounts && getline(&line, &capacity, mounts) > 0)
		if (cgroup_parse_mount(line, controller, &mount) &&
		    !(cgroup = find_in_mount(&mount, controller, name)))
			explain_missing(name, controller, mount.folder, err);
	if (mounts)
		(void)fclose(mounts);
	free(line);
	free(own);
	return cgroup;
}

struct cgroup *cgroup_copy(const struct cgroup *cgroup)
{
	struct cgroup copy = { must_strdup(cgroup->folder), must_strdup(cgroup->path),
			       cgroup->controller, cgroup->inode };

	return must_copy(&copy, 1, sizeof(copy));
}

void cgroup_free(struct cgroup *cgroup)
{
	if (!cgroup)
		return;
	free(cgroup->folder);
	free(cgroup->path);
	free(cgroup);
}

bool cgroup_is_removed(const struct cgroup *cgroup)
{
	struct stat status;

	if (stat(cgroup->folder, &status) != 0)
		return errno == ENOENT || errno == ENODEV;
	return status.st_ino != cgroup->inode;
}

int cgroup_open(const struct cgroup *cgroup)
{
	if (!cgroup_is_removed(cgroup))
		return open(cgroup->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	errno = ENOENT;
	return -1;
}

/* A threaded cgroup of version 2 cannot list its processes, only its threads. */
static void add_processes(const char *folder, bool by_thread, struct map *listed, struct ids *pids)
{
	char *path = must_format("%s/cgroup.%s", folder, by_thread ? "threads" : "procs");
	FILE *file = fopen(path, "re");
	char line[32];

	free(path);
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		int32_t pid = (int32_t)strtol(line, NULL, 10);

		if (by_thread)
			pid = (int32_t)proc_status(pid, "Tgid");
		if (pid > 0 && pid != getpid() && !map_put(listed, (uint32_t)pid, listed))
			ids_add(pids, pid);
	}
	(void)fclose(file);
}

struct ids cgroup_processes(const struct cgroup *cgroup)
{
	FTS *tree = fts_open((char *[]){ cgroup->folder, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	struct map listed = { 0 };
	struct ids pids = { 0 };
	char type[32];

	if (!tree)
		return pids;
	for (const FTSENT *entry; (entry = fts_read(tree));)
		if (entry->fts_info == FTS_D)
			add_processes(entry->fts_path,
				      file_read_line(type, sizeof(type), "%s/cgroup.type",
						     entry->fts_path) &&
					      strcmp(type, "threaded") == 0,
				      &listed, &pids);
	fts_close(tree);
	map_free(&listed, NULL);
	return pids;
}

bool cgroup_has(const struct cgroup *cgroup, int32_t tid)
{
	char file[32], *path;
	bool within;

	text_format(file, sizeof(file), "/proc/%d/cgroup", tid);
	path = cgroup_read_path(file, cgroup->controller);
	within = path && cgroup_is_within(path, cgroup->path);
	free(path);
	return within;
}
