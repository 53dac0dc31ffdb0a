/* `auxtop export`. A new format is a writer, and a row in the table in export.c. */
#ifndef APP_SAVED_EXPORT_H
#define APP_SAVED_EXPORT_H

#include <stdbool.h>
#include <stdint.h>

#include "app/cli/command.h"
#include "app/cli/output.h"
#include "app/saved/decode_request.h"
#include "base/error.h"
#include "base/snapshot.h"

/* Which buffers to take. Each is -1 if it was not given. */
struct buffer_choice {
	int32_t cpu;
	int32_t tid;
	int32_t index;
};

struct export_job {
	const struct snapshot *snapshot;
	struct buffer_choice choice;
	struct output output;
	const struct decode_request *request;
	struct decode_run run; /* open for the formats that decode */
};

struct export_format {
	const char *name;
	const char *ending; /* of a file's name, or NULL */
	bool decodes;       /* and is text; the others are binary */
	bool (*write)(struct export_job *job, struct error *err);
};

/* The format that the ending of PATH names, or NULL. */
const struct export_format *export_format_of(const char *path);

/* Writes to the job's output, which is open. */
bool export_write(const struct export_format *format, struct export_job *job, struct error *err);

extern const struct command_option export_options[];

int export_run(const struct command *command, int argc, char **argv);

/* Whether the choice takes in BUFFER. A shared sink is taken by any CPU that writes to it. */
bool export_wants(const struct buffer_choice *choice, const struct buffer_summary *buffer);

/* Fails, with a usage error that names the buffers, unless the choice takes in one to MAX. */
bool export_check_choice(const struct export_job *job, size_t max, struct error *err);

/* The writers. They may print warnings. */
bool export_perf(struct export_job *job, struct error *err);
bool export_raw(struct export_job *job, struct error *err);
bool export_folded(struct export_job *job, struct error *err);
bool export_perfetto(struct export_job *job, struct error *err);
bool export_csv(struct export_job *job, struct error *err);

#endif
