/* Small perf.data files in the forms that this machine's perf cannot write. */
#ifndef SUPPORT_PERF_FORMS_H
#define SUPPORT_PERF_FORMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/extent.h"

enum {
	FORM_SAMPLES = 12
};

struct form {
	bool big_endian;
	bool narrow; /* from a 32-bit machine */
	bool pipe;
	uint32_t compressed; /* the type of the records that hold the others, or 0 */
	struct bytes out;
};

/* One recording of cpu-clock: a thread, a mapping, and samples with most kinds of field. */
void form_sampled(struct form *form);

/* The start of a pipe with hardware trace of FORMAT, and then one AUXTRACE record after another. */
void form_traced(struct form *form, uint32_t format, const uint64_t *info, size_t count);
void form_add_trace(struct form *form, uint64_t offset, const struct extent *trace);
void form_add_aux(struct form *form, uint64_t offset, uint64_t size, uint64_t flags);
void form_add_trace_id(struct form *form, uint8_t trace_id);

#endif
