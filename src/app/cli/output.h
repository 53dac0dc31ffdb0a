/*
 * The destination of a command's -o option: standard output, a device, a pipe, or a file that is
 * replaced atomically.
 */
#ifndef APP_CLI_OUTPUT_H
#define APP_CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "app/cli/command.h"
#include "base/error.h"
#include "base/extent.h"

struct output {
	const char *path; /* "-" for standard output */
	FILE *stream;
	char *target;    /* PATH with its links resolved */
	char *temporary; /* a file in the same folder as TARGET */
};

/* Fails if writing to PATH would replace one of the INPUTS. */
bool output_check_target(const char *path, const struct operands *inputs, struct error *err);

/*
 * Opens PATH for writing. A new file has mode 0600, and under sudo it belongs to the invoking user.
 * Fails if PATH cannot be written, is the name of a snapshot, is one of a ring's own files or is
 * another user's symbolic link. With BINARY, it also fails for a terminal.
 */
bool output_open(struct output *output, const char *path, bool binary, struct error *err);

bool output_write(struct output *output, const void *bytes, size_t size, struct error *err);
bool output_write_extent(struct output *output, const struct extent *extent, struct error *err);

/*
 * If COMPLETE, syncs the file and renames it to its final name. Otherwise discards it, and any
 * existing file stays. Returns true only if the output is complete.
 */
bool output_close(struct output *output, bool complete, struct error *err);

#endif
