/* `auxtop export`. To add a format, write its function and add a row to the table in export.c. */
#ifndef APP_SAVED_EXPORT_H
#define APP_SAVED_EXPORT_H

#include <stdbool.h>
#include <stdint.h>

#include "app/cli/command.h"
#include "app/cli/output.h"
#include "app/saved/decode_request.h"
#include "base/error.h"
#include "base/snapshot.h"

/* Selects the buffers to export. A field is -1 if its option was not given. */
struct buffer_choice {
	int32_t cpu;
	int32_t tid;
	int32_t index;
};

struct export_job {
	const struct snapshot *snapshot;
	struct buffer_choice choice;
	struct output output;
	bool with_waits; /* a perf.data also gets the records of waits */
	const struct decode_request *request;
	struct decode_run run; /* open for the formats that decode */
};

struct export_format {
	const char *name;
	const char *ending; /* the file name extension, or NULL */
	bool decodes;       /* these formats are text; the others are binary */
	bool (*write)(struct export_job *job, struct error *err);
};

/* Returns the format that the extension of PATH selects, or NULL. */
const struct export_format *export_format_of(const char *path);

/* Writes to the job's output, which must be open. Fails if decoding or writing does. */
bool export_write(const struct export_format *format, struct export_job *job, struct error *err);

extern const struct command_option export_options[];

int export_run(const struct command *command, int argc, char **argv);

/* Returns whether CHOICE selects BUFFER. Any CPU that writes to a shared sink selects it. */
bool export_wants(const struct buffer_choice *choice, const struct buffer_summary *buffer);

/* Fails if the job selects no buffer, or more than MAX with trace. The remedy lists the buffers. */
bool export_check_choice(const struct export_job *job, size_t max, struct error *err);

/* The functions that write each format. They may print warnings. */
bool export_perf(struct export_job *job, struct error *err);
bool export_raw(struct export_job *job, struct error *err);
bool export_folded(struct export_job *job, struct error *err);
bool export_perfetto(struct export_job *job, struct error *err);
bool export_csv(struct export_job *job, struct error *err);

#endif
