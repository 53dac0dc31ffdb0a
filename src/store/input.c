/* Opens and identifies an input, and finds the binaries that a perf.data refers to. */
#include "store/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_extent.h"
#include "base/memory.h"
#include "base/spool.h"
#include "base/text.h"
#include "store/file/section.h"
#include "store/ring/buildid_cache.h"
#include "store/ring/folder.h"

enum {
	MAX_RECORD_FILES = 8192
};

/*
 * Opens only regular files: the path may come from a recording, and opening a device can have side
 * effects.
 */
static int open_regular(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static bool open_in(const char *folder, const char *name, struct extent *file)
{
	char *path = must_format("%s/%s", folder, name);
	int fd = open_regular(path);
	struct error ignored;
	bool done = fd >= 0 && file_extent_adopt(fd, path, file, &ignored);

	free(path);
	return done;
}

static bool refuse(const struct input *input, struct error *err)
{
	static const struct {
		const char *magic, *what, *remedy;
	} kinds[] = {
		{ "\x28\xb5\x2f\xfd", "compressed with zstd, but not by auxtop",
		  "use 'zstd -d' first" },
		{ "\x1f\x8b", "compressed with gzip", "use 'gzip -d' first" },
		{ "\3757zXZ", "compressed with xz", "use 'xz -d' first" },
		{ "BZh", "compressed with bzip2", "use 'bzip2 -d' first" },
		{ "\177ELF", "an ELF file, not a recording",
		  "to record a program, put it after --" },
		{ "PERFFILE", "a perf.data of version 1", "convert it with 'perf inject'" },
	};
	char start[9] = "";

	if (!extent_read(&input->file, 0, start, min_u64(input->file.size, 8), err))
		return false;
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (text_starts(start, kinds[i].magic)) {
			error_set(err, "%s is %s", input->name, kinds[i].what);
			return fail_remedy(err, "%s", kinds[i].remedy);
		}
	}
	if (!input->file.size)
		error_set(err, "%s is empty", input->name);
	else if (start[0] && input->file.size < 8 && text_starts("PERFILE2", start))
		error_set(err, "%s is a perf.data that is truncated in its header", input->name);
	else
		error_set(err, "%s is neither a snapshot file nor a perf.data", input->name);
	return fail_remedy(err, "name a ring, a snapshot file, or a perf.data");
}

/* Takes ownership of FD. Input that cannot be read twice, such as a pipe, is spooled first. */
static bool open_file(struct input *input, int fd, bool regular, struct error *err)
{
	struct spool spool = { 0 };
	bool done;

	if (regular) {
		done = file_extent_adopt(fd, input->name == input->path ? input->path : NULL,
					 &input->file, err);
	} else {
		done = spool_add_stream(&spool, fd, err);
		input->file = spool.all;
		close(fd);
	}
	if (!done)
		error_prefix(err, "%s", input->name);
	else if (perf_has_magic(&input->file))
		input->kind = INPUT_PERF;
	else if (section_has_magic(&input->file) ||
		 folder_name_id(basename(input->path), SNAPSHOT_SUFFIX))
		input->kind = INPUT_SNAPSHOT;
	else
		done = refuse(input, err);
	return done;
}

bool input_open(const char *path, struct input *input, struct error *err)
{
	bool standard = strcmp(path, "-") == 0;
	int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	*input = (struct input){ .path = path, .name = standard ? "standard input" : path };
	if (fd < 0 || fstat(fd, &status) != 0) {
		error_set_errno(err, errno, "cannot open %s", input->name);
		file_close(&fd);
		return false;
	}
	input->modified_ns = S_ISFIFO(status.st_mode) ? clock_wall_ns()
						      : (uint64_t)status.st_mtim.tv_sec * NS_PER_S;
	if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
		error_set(err, "%s is a %s", input->name, isatty(fd) ? "terminal" : "device");
		close(fd);
		return fail_remedy(err, "name a file, or pipe a recording in");
	}
	if (S_ISDIR(status.st_mode)) {
		close(fd);
		input->kind = INPUT_PERF_FOLDER;
		if (!open_in(path, "data", &input->file) || !perf_has_magic(&input->file)) {
			input->kind = INPUT_RING;
			extent_release(&input->file);
		}
	} else if (!open_file(input, fd, S_ISREG(status.st_mode), err)) {
		extent_release(&input->file);
		return false;
	}
	return true;
}

/* Also takes the build ID from the file, because old versions of perf pad short IDs. */
static void try_binary(struct snapshot_object *object, const char *path)
{
	int fd = object->contents.origin ? -1 : open_regular(path);
	struct build_id id = fd >= 0 ? build_id_of_file(fd) : (struct build_id){ 0 };
	struct error ignored;

	if (!id.size || !build_id_equal(&id, &object->build_id))
		file_close(&fd);
	else if (file_extent_adopt(fd, path, &object->contents, &ignored))
		object->build_id = id;
}

/* Looks in perf's build-ID cache, and then at the recorded path. */
static void find_binary(struct snapshot_object *object)
{
	const char *home = getenv("HOME");
	char *key = binary_key_of_id(&object->build_id);
	char *cached = must_format("%s/.debug/%s", home ? home : "", key);
	char *file = must_format("%s/%s", cached, object->kind == OBJECT_VDSO ? "vdso" : "elf");

	if (object->kind == OBJECT_KERNEL) {
		object->is_local = open_in(cached, "kallsyms", &object->contents);
	} else {
		try_binary(object, file);
		try_binary(object, object->path);
	}
	free(key);
	free(cached);
	free(file);
}

static void find_kernel(const char *folder, struct snapshot *snapshot)
{
	struct snapshot_object *kernel = NULL;
	struct extent symbols = { 0 };

	if (!open_in(folder, "kcore_dir/kallsyms", &symbols))
		return;
	for (size_t i = 0; i < snapshot->object_count; i++)
		if (snapshot->objects[i].kind == OBJECT_KERNEL)
			kernel = &snapshot->objects[i];
	if (!kernel) {
		kernel = ARRAY_ADD(snapshot->objects, snapshot->object_count);
		*kernel = (struct snapshot_object){ .kind = OBJECT_KERNEL,
						    .path = must_strdup("[kernel.kallsyms]"),
						    .uses = 1 };
	}
	extent_release(&kernel->contents);
	kernel->contents = symbols;
	kernel->is_local = false;
	open_in(folder, "kcore_dir/modules", &kernel->modules);
	open_in(folder, "kcore_dir/kcore", &kernel->text);
}

/* Opens the data.N files that `perf record --threads` writes next to the main file. */
static struct extent *open_record_files(const char *folder, size_t *count)
{
	struct extent *files = NULL, file;
	char name[32];

	for (*count = 0; *count < MAX_RECORD_FILES; *ARRAY_ADD(files, *count) = file) {
		text_format(name, sizeof(name), "data.%zu", *count);
		if (!open_in(folder, name, &file))
			break;
	}
	return files;
}

struct snapshot *input_import(const struct input *input, struct import_report *report,
			      struct error *err)
{
	bool folder = input->kind == INPUT_PERF_FOLDER;
	size_t count = 0;
	struct extent *more = folder ? open_record_files(input->path, &count) : NULL;
	struct snapshot *snapshot = perf_import(&input->file, more, count, report, err);

	while (count)
		extent_release(&more[--count]);
	free(more);
	if (!snapshot) {
		error_prefix(err, "%s", input->name);
		return NULL;
	}
	for (size_t i = 0; i < snapshot->object_count; i++)
		if (snapshot->objects[i].build_id.size > 1)
			find_binary(&snapshot->objects[i]);
	if (folder)
		find_kernel(input->path, snapshot);
	snapshot->summary.detail =
		must_strdup(basename(input->name)[0] ? basename(input->name) : input->name);
	if (!snapshot->summary.wall_ns)
		snapshot->summary.wall_ns = input->modified_ns;
	return snapshot;
}
