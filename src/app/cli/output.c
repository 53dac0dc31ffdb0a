/* Writes a command's output, through a temporary file if the target is a regular file. */
#include "app/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "store/ring/folder.h"
#include "store/ring/ring.h"
#include "store/ring/trust.h"

static const int fatal_signals[] = { SIGINT, SIGTERM, SIGHUP };
static const char *unfinished;

static bool fail_to_write(const struct output *output, struct error *err)
{
	return fail_errno(err, errno, "cannot write to %s",
			  output->stream == stdout ? "standard output" : output->path);
}

static void remove_and_raise(int number)
{
	unlink(unfinished);
	(void)signal(number, SIG_DFL);
	(void)raise(number);
}

/* Signals that are ignored, or that the program handles itself, are left unchanged. */
static void swap_handlers(void (*from)(int), void (*to)(int))
{
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
		struct sigaction action;

		if (sigaction(fatal_signals[i], NULL, &action) == 0 && action.sa_handler == from)
			(void)signal(fatal_signals[i], to);
	}
}

static char *sibling_path(const struct output *output, const char *name)
{
	int folder_length = (int)(basename(output->target) - output->target);

	return must_format("%.*s%s", folder_length, output->target, name);
}

static void open_temporary(struct output *output)
{
	struct stat old;
	int fd;

	output->temporary = sibling_path(output, ".auxtop-XXXXXX");
	fd = mkostemp(output->temporary, O_CLOEXEC);
	if (fd < 0)
		return;
	/* Give the file to the sudo user, unless it replaces a file that root owned. */
	if (stat(output->target, &old) != 0 || old.st_uid != 0)
		trust_hand_over(fd);
	unfinished = output->temporary;
	swap_handlers(SIG_DFL, remove_and_raise);
	output->stream = fdopen(fd, "w");
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* /dev/stdout may resolve to a file that the shell has opened, which must not be replaced. */
static bool is_replaceable(const char *path)
{
	struct stat status, standard;

	if (stat(path, &status) != 0)
		return true;
	return S_ISREG(status.st_mode) && status.st_nlink &&
	       (fstat(STDOUT_FILENO, &standard) != 0 || !same_file(&status, &standard));
}

bool output_check_target(const char *path, const struct operands *inputs, struct error *err)
{
	struct stat target, input;

	if (stat(path, &target) != 0 || !S_ISREG(target.st_mode))
		return true;
	for (size_t i = 0; i < inputs->count; i++) {
		if (stat(inputs->words[i], &input) == 0 && same_file(&target, &input)) {
			error_set_usage(err, "writing to %s would destroy a recording", path);
			return fail_remedy(err, "choose another file name");
		}
	}
	return true;
}

static bool find_target(struct output *output, struct error *err)
{
	output->target = trust_follow_links(output->path, err);
	if (!output->target)
		return false;
	if (folder_name_id(basename(output->target), SNAPSHOT_SUFFIX)) {
		error_set_usage(err, "%s is the name of a snapshot in a ring", output->target);
		return fail_remedy(err, "choose another name; 'auxtop import' adds to a ring");
	}
	if (!ring_owns_path(output->target))
		return true;
	error_set_usage(err, "%s is reserved for a ring's own files", output->target);
	return fail_remedy(err, "choose a name outside the ring");
}

bool output_open(struct output *output, const char *path, bool binary, struct error *err)
{
	*output = (struct output){ .path = path };
	if (strcmp(path, "-") == 0)
		output->stream = stdout;
	else if (!find_target(output, err))
		return output_close(output, false, err);
	else if (is_replaceable(path))
		open_temporary(output);
	else
		output->stream = fopen(path, "we");
	if (!output->stream) {
		fail_to_write(output, err);
	} else if (binary && isatty(fileno(output->stream))) {
		error_set_usage(err, "this format is binary, and would garble the terminal");
		error_set_remedy(err, "name a file with -o, or pipe the output");
	} else {
		return true;
	}
	return output_close(output, false, err);
}

bool output_write(struct output *output, const void *bytes, size_t size, struct error *err)
{
	return fwrite(bytes, 1, size, output->stream) == size || fail_to_write(output, err);
}

static bool write_block(void *output, const void *bytes, size_t size, struct error *err)
{
	return output_write(output, bytes, size, err);
}

bool output_write_extent(struct output *output, const struct extent *extent, struct error *err)
{
	return extent_stream(extent, write_block, output, err);
}

/* The user may delete the ring next, so the export must survive a power failure. */
static bool publish(const struct output *output)
{
	char *folder = sibling_path(output, ".");
	bool done = rename(output->temporary, output->target) == 0 &&
		    file_sync_folder(AT_FDCWD, folder);

	free(folder);
	return done;
}

bool output_close(struct output *output, bool complete, struct error *err)
{
	if (complete && (fflush(output->stream) != 0 || ferror(output->stream) ||
			 (output->temporary && fsync(fileno(output->stream)) != 0)))
		complete = fail_to_write(output, err);
	if (output->stream && output->stream != stdout && fclose(output->stream) != 0 && complete)
		complete = fail_errno(err, errno, "cannot write to %s", output->path);
	if (complete && output->temporary && !publish(output))
		complete = fail_errno(err, errno, "cannot write to %s", output->path);
	if (output->temporary && unfinished == output->temporary) {
		if (!complete)
			unlink(unfinished);
		swap_handlers(remove_and_raise, SIG_DFL);
		unfinished = NULL;
	}
	free(output->target);
	free(output->temporary);
	*output = (struct output){ 0 };
	return complete;
}
