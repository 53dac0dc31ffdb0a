#include "capture/plan/target_binaries.h"

#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "capture/system/object_files.h"
#include "symbols/elf_tables.h"
#include "symbols/file_search.h"
#include "symbols/frame_pointers.h"

struct survey {
	struct map seen;     /* files, by device and inode */
	const char *program; /* the path of the executable that is being examined */
	bool only_libc;
	bool needs_unwinding;
	char *reason;
	size_t size;
};

/* Only the first finding is kept. */
static void add_finding(struct survey *survey, const char *path, const char *what)
{
	if (survey->needs_unwinding)
		return;
	survey->needs_unwinding = true;
	text_format(survey->reason, survey->size, "%.24s ", basename(survey->program));
	if (strcmp(path, survey->program) != 0)
		text_append(survey->reason, survey->size, "uses %.32s, which ", basename(path));
	text_append(survey->reason, survey->size, "%s", what);
}

/* The C library is examined before the others, because it is in nearly every stack. */
static bool is_due(const struct survey *survey, const char *path)
{
	return !survey->needs_unwinding &&
	       (!survey->only_libc || text_starts(basename(path), "libc.so") ||
		text_starts(basename(path), "libc-"));
}

static bool open_binary(struct elf_file *file, int fd)
{
	struct file_search search = { .result = file };

	*file = (struct elf_file){ .fd = -1 };
	return file_search_try(&search, fd);
}

static int open_path(const char *path)
{
	struct stat status;

	return open_regular_file(path, 0, &status);
}

static void check_binary(struct survey *survey, Elf *elf, const char *path)
{
	if (frame_pointers_are_omitted(elf))
		add_finding(survey, path, "has no frame pointers");
}

/* Takes ownership of FD, which may be -1. */
static void check_file(struct survey *survey, int fd, const char *path)
{
	struct elf_file file;

	if (fd < 0)
		add_finding(survey, path, "could not be examined");
	if (open_binary(&file, fd))
		check_binary(survey, file.elf, path);
	elf_file_close(&file);
}

static void check_mapping(void *context, const struct mapping_record *mapping)
{
	struct survey *survey = context;

	if ((mapping->prot & PROT_EXEC) && mapping->inode && is_due(survey, mapping->path) &&
	    !(mapping->flags & MAP_SHARED) &&
	    !map_put(&survey->seen, mapping_file_key(mapping), survey))
		check_file(survey, object_file_open(mapping), mapping->path);
}

/*
 * A Go program hardly runs the C library that it may be linked to. It also switches stacks, which
 * the kernel can follow by frame pointers, and a copy of one stack cannot.
 */
static void check_process(struct survey *survey, int32_t pid)
{
	struct elf_file file;
	char path[32], program[PATH_MAX] = "";

	text_format(path, sizeof(path), "/proc/%d/exe", pid);
	survey->program = readlink(path, program, sizeof(program) - 1) > 0 ? program : "the target";
	if (!open_binary(&file, open_path(path)) || !frame_pointers_is_go(file.elf)) {
		if (file.elf)
			check_binary(survey, file.elf, survey->program);
		for (int pass = 0; pass < 2; pass++) {
			survey->only_libc = !pass;
			proc_mappings(pid, check_mapping, survey);
		}
	}
	survey->program = NULL;
	elf_file_close(&file);
}

/* Opens the file that execvp() will run. */
static int open_command(const char *name)
{
	const char *folders = getenv("PATH");
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return open_path(name);
	for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
		int length = (int)strcspn(folders, ":"), fd;

		text_format(path, sizeof(path), "%.*s%s%s", length, folders, length ? "/" : "",
			    name);
		fd = access(path, X_OK) == 0 ? open_path(path) : -1;
		folders += length;
		if (fd >= 0 || !*folders)
			return fd;
	}
}

/* Finds the folder of the program's dynamic loader. Returns false if it has no loader. */
static bool find_library_folder(Elf *elf, char folder[PATH_MAX])
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		const Elf_Data *name =
			segment.p_type == PT_INTERP
				? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
						       segment.p_filesz, ELF_T_BYTE)
				: NULL;

		if (name && memchr(name->d_buf, 0, name->d_size) && realpath(name->d_buf, folder)) {
			*strrchr(folder, '/') = '\0';
			return true;
		}
	}
	return false;
}

/* The system's libraries are beside its loader. Any others count as not examined. */
static void check_libraries(struct survey *survey, Elf *elf)
{
	char folder[PATH_MAX], path[PATH_MAX];
	GElf_Shdr header;
	GElf_Dyn entry;

	if (!find_library_folder(elf, folder))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			const char *name =
				entry.d_tag == DT_NEEDED
					? elf_strptr(elf, header.sh_link, entry.d_un.d_val)
					: NULL;

			if (!name || !is_due(survey, name))
				continue;
			text_format(path, sizeof(path), "%s/%s", folder, name);
			check_file(survey, open_path(path), path);
		}
	}
}

static void find_exec(void *found, const struct symbol *symbol)
{
	*(bool *)found |= symbol->kind == SYMBOL_IMPORT && (text_starts(symbol->name, "execv") ||
							    text_starts(symbol->name, "execl"));
}

/* CMD has not called exec yet, so its mappings are still auxtop's. */
static void check_command(struct survey *survey, const char *name)
{
	struct elf_file file;
	bool runs_others = false;

	survey->program = name;
	if (!open_binary(&file, open_command(name))) {
		runs_others = true;
	} else if (!frame_pointers_is_go(file.elf)) {
		check_binary(survey, file.elf, name);
		for (int pass = 0; pass < 2; pass++) {
			survey->only_libc = !pass;
			check_libraries(survey, file.elf);
		}
		elf_visit_symbols(file.elf, find_exec, &runs_others);
	}
	if (runs_others)
		add_finding(survey, name, "may run programs that have no frame pointers");
	elf_file_close(&file);
}

static bool is_go(int fd)
{
	struct elf_file file;
	bool found = open_binary(&file, fd) && frame_pointers_is_go(file.elf);

	elf_file_close(&file);
	return found;
}

bool process_is_go(int32_t pid)
{
	char path[32];

	text_format(path, sizeof(path), "/proc/%d/exe", pid);
	return is_go(open_path(path));
}

bool command_is_go(const char *name)
{
	return is_go(open_command(name));
}

/* The reason should name a container's server, not the shell that started it. */
static void put_busiest_first(struct ids *pids)
{
	uint64_t most_ns = 0;

	for (size_t i = 0; i < pids->count; i++) {
		int32_t pid = pids->ids[i];
		struct timespec used;
		clockid_t clock;
		uint64_t ns;

		if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
			continue;
		ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
		if (ns > most_ns) {
			most_ns = ns;
			pids->ids[i] = pids->ids[0];
			pids->ids[0] = pid;
		}
	}
}

bool target_needs_unwinding(const struct plan *plan, const struct target *target, char *reason,
			    size_t size)
{
	struct survey survey = { .reason = reason, .size = size };
	struct ids pids =
		plan->cgroup ? cgroup_processes(plan->cgroup) : plan_processes(plan, target, NULL);

	if (plan->cgroup && !pids.count) {
		text_copy(reason, size, "the cgroup has no process to examine yet");
		return true;
	}
	if (plan->cgroup)
		put_busiest_first(&pids);
	text_copy(reason, size, "the target has frame pointers");
	for (size_t i = 0; i < target->tid_count; i++)
		ids_add(&pids, target->tids[i]);
	for (size_t i = 0; i < pids.count && !survey.needs_unwinding; i++) {
		if (pids.ids[i] == target->child && target->command)
			check_command(&survey, target->command);
		else
			check_process(&survey, pids.ids[i]);
	}
	map_free(&survey.seen, NULL);
	ids_free(&pids);
	return survey.needs_unwinding;
}
