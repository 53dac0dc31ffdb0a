#include "capture/system/proc.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"

void ids_add(struct ids *ids, int32_t id)
{
	*ARRAY_ADD(ids->ids, ids->count) = id;
}

void ids_free(struct ids *ids)
{
	free(ids->ids);
	*ids = (struct ids){ 0 };
}

static struct ids numeric_names(struct names names)
{
	struct ids ids = { 0 };

	for (size_t i = 0; i < names.count; i++)
		if (isdigit((uint8_t)names.names[i][0]))
			ids_add(&ids, (int32_t)strtol(names.names[i], NULL, 10));
	names_free(&names);
	return ids;
}

struct ids proc_processes(void)
{
	return numeric_names(file_list("/proc"));
}

struct ids proc_threads(int32_t pid)
{
	return numeric_names(file_list("/proc/%d/task", pid));
}

static FILE *open_file(int32_t tid, const char *name)
{
	char path[64];

	text_format(path, sizeof(path), "/proc/%d/%s", tid, name);
	return fopen(path, "re");
}

static void add_children(int32_t pid, struct ids *children)
{
	struct ids tids = proc_threads(pid);
	char name[48], *word = NULL;
	size_t capacity = 0;

	for (size_t i = 0; i < tids.count; i++) {
		FILE *file;

		text_format(name, sizeof(name), "task/%d/children", tids.ids[i]);
		file = open_file(pid, name);
		while (file && getdelim(&word, &capacity, ' ', file) > 0)
			ids_add(children, (int32_t)strtol(word, NULL, 10));
		if (file)
			(void)fclose(file);
	}
	free(word);
	ids_free(&tids);
}

/* With --detach, a second auxtop process waits as this one's parent until the recording starts. */
static bool is_auxtop(int32_t pid)
{
	struct stat ours, theirs;
	char path[32];

	if (pid != getppid())
		return pid == getpid();
	text_format(path, sizeof(path), "/proc/%d/exe", pid);
	return stat("/proc/self/exe", &ours) == 0 && stat(path, &theirs) == 0 &&
	       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

/* A process whose main thread has exited shows as a zombie while its other threads run. */
static bool has_living_thread(int32_t pid)
{
	return proc_alive(pid) || proc_status(pid, "Threads") > 1;
}

void proc_add_descendants(struct ids *pids)
{
	struct map listed = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < pids->count; i++)
		if (!map_put(&listed, (uint32_t)pids->ids[i], pids))
			pids->ids[count++] = pids->ids[i];
	pids->count = count;
	for (size_t i = 0; i < pids->count; i++) {
		struct ids children = { 0 };

		add_children(pids->ids[i], &children);
		for (size_t k = 0; k < children.count; k++) {
			int32_t child = children.ids[k];

			if (!map_put(&listed, (uint32_t)child, pids) && !is_auxtop(child) &&
			    has_living_thread(child))
				ids_add(pids, child);
		}
		ids_free(&children);
	}
	map_free(&listed, NULL);
}

bool proc_is_ours(int32_t tid)
{
	return file_exists("/proc/%d/root/.", tid);
}

/* Reads a small file whole rather than by line, because a thread name may contain a newline. */
static size_t read_file(int32_t tid, const char *name, char *out, size_t size)
{
	FILE *file = open_file(tid, name);
	size_t got = file ? fread(out, 1, size - 1, file) : 0;

	if (file)
		(void)fclose(file);
	out[got] = '\0';
	return got;
}

bool proc_name(int32_t tid, char name[PROC_NAME_SIZE])
{
	char text[PROC_NAME_SIZE + 1];
	size_t length = read_file(tid, "comm", text, sizeof(text));

	if (length)
		text[length - 1] = '\0';
	text_copy(name, PROC_NAME_SIZE, text);
	return length > 0;
}

int64_t proc_status(int32_t tid, const char *key)
{
	char text[8192], heading[32], *line;

	read_file(tid, "status", text, sizeof(text));
	text_format(heading, sizeof(heading), "\n%s:", key);
	line = strstr(text, heading);
	if (!line)
		return -1;
	line[1 + strcspn(line + 1, "\n")] = '\0';
	line = strrchr(line, '\t');
	return line ? strtoll(line, NULL, 10) : -1;
}

bool proc_stat(int32_t tid, struct proc_stat *stat)
{
	uint64_t fields[23] = { 0 }; /* numbered as in proc(5) */
	char text[1024], *at;

	read_file(tid, "stat", text, sizeof(text));
	at = strrchr(text, ')');
	if (!at || !at[1] || !at[2])
		return false;
	stat->state = at[2];
	at += 3;
	for (size_t i = 4; i < COUNT_OF(fields); i++)
		fields[i] = strtoull(at, &at, 10);
	*stat = (struct proc_stat){ stat->state, (int32_t)fields[4], (int32_t)fields[6],
				    (uint32_t)fields[9], fields[22] };
	return true;
}

char proc_state(int32_t tid)
{
	struct proc_stat stat = { 0 };

	proc_stat(tid, &stat);
	return stat.state;
}

struct proc_origin proc_origin(int32_t pid)
{
	/* The fields are numbered as in proc(5). The flag is the kernel's PF_FORKNOEXEC. */
	enum {
		FIELD_STATE = 3,
		FIELD_PARENT = 4,
		FIELD_FLAGS = 9,
		FIELD_START_TIME = 22,
		FIELD_START_STACK = 28,
		FIELD_ARG_START = 48,
		FIELD_ARG_END = 49,
		FORKED_WITHOUT_EXEC = 0x40,
	};
	uint64_t fields[FIELD_ARG_END + 1] = { 0 };
	char text[1024];
	const char *at;

	read_file(pid, "stat", text, sizeof(text));
	at = strrchr(text, ')');
	for (int i = FIELD_STATE; at && i <= FIELD_ARG_END && (at = strchr(at, ' ')); i++)
		fields[i] = strtoull(++at, NULL, 10);
	return (struct proc_origin){ (int32_t)fields[FIELD_PARENT],
				     (fields[FIELD_FLAGS] & FORKED_WITHOUT_EXEC) != 0,
				     fields[FIELD_START_TIME], fields[FIELD_START_STACK],
				     fields[FIELD_ARG_END] - fields[FIELD_ARG_START] };
}

uint64_t proc_now_ticks(void)
{
	struct timespec now;
	long per_second = sysconf(_SC_CLK_TCK);

	clock_gettime(CLOCK_BOOTTIME, &now);
	return (uint64_t)(now.tv_sec * per_second + now.tv_nsec * per_second / 1000000000);
}

bool proc_alive(int32_t tid)
{
	return !strchr("ZX", proc_state(tid));
}

int32_t proc_live_thread(int32_t pid)
{
	struct ids tids = proc_alive(pid) ? (struct ids){ 0 } : proc_threads(pid);
	int32_t live = pid;

	for (size_t i = 0; i < tids.count && live == pid; i++)
		if (proc_alive(tids.ids[i]))
			live = tids.ids[i];
	ids_free(&tids);
	return live;
}

bool proc_read_memory(int32_t pid, uint64_t address, void *out, size_t size)
{
	FILE *file = open_file(proc_live_thread(pid), "mem");
	bool done = file && file_read_at(fileno(file), address, out, size);

	if (file)
		(void)fclose(file);
	return done;
}

static uint64_t parse_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);

	*text += **text != '\0';
	return number;
}

static bool parse_mapping(char *line, struct mapping_record *mapping)
{
	unsigned major;

	mapping->start = parse_number(&line, 16);
	mapping->size = parse_number(&line, 16) - mapping->start;
	if (strlen(line) < 5)
		return false;
	mapping->prot = (line[0] == 'r' ? PROT_READ : 0U) | (line[1] == 'w' ? PROT_WRITE : 0U) |
			(line[2] == 'x' ? PROT_EXEC : 0U);
	mapping->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	line += 5;
	mapping->offset = parse_number(&line, 16);
	major = (unsigned)parse_number(&line, 16);
	mapping->device = makedev(major, (unsigned)parse_number(&line, 16));
	mapping->inode = parse_number(&line, 10);
	line[strcspn(line, "\n")] = '\0';
	line += strspn(line, " ");
	mapping->path = *line ? line : "//anon";
	return true;
}

void proc_mappings(int32_t pid, void (*visit)(void *context, const struct mapping_record *mapping),
		   void *context)
{
	FILE *file = open_file(proc_live_thread(pid), "maps");
	char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return;
	while (getline(&line, &capacity, file) > 0) {
		struct mapping_record mapping = { .pid = pid, .tid = pid };

		if (parse_mapping(line, &mapping))
			visit(context, &mapping);
	}
	free(line);
	(void)fclose(file);
}
