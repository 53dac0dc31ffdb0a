/* Writes perf.data files field by field, in either byte order. */
#include "support/perf_forms.h"

#include <string.h>
#include <zstd.h>

#include "base/record.h"
#include "store/perfdata/perf_format.h"
#include "support/specimen.h"

enum {
	ATTR_SIZE = 120,
	EVENT_ID = 77,
	CPU = 3,
	TID = SPECIMEN_PID + 1,
	CODE = 0x400000,
	SLICE = 61, /* of the compressed stream; odd, as perf's are */
	PRECISE_IP_BIT = 15,
	SAMPLE_ID_ALL_BIT = 18,
};

#define SAMPLED_FIELDS                                                                             \
	(SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |          \
	 PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER)

static void put_at(struct form *form, size_t at, size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++)
		form->out.data[at + (form->big_endian ? width - 1 - i : i)] =
			(uint8_t)(value >> 8 * i);
}

static void put(struct form *form, size_t width, uint64_t value)
{
	bytes_add_zeros(&form->out, width);
	put_at(form, form->out.size - width, width, value);
}

static size_t begin(struct form *form, uint32_t type, uint16_t misc)
{
	put(form, 4, type);
	put(form, 2, misc);
	put(form, 2, 0);
	return form->out.size - 8;
}

static void end(struct form *form, size_t start)
{
	put_at(form, start + 6, 2, form->out.size - start);
}

static void put_thread(struct form *form)
{
	put(form, 4, SPECIMEN_PID);
	put(form, 4, TID);
}

static void put_sample_id(struct form *form, uint64_t time)
{
	put_thread(form);
	put(form, 8, time);
	put(form, 4, CPU);
	put(form, 4, 0);
}

static void end_with_sample_id(struct form *form, size_t start, uint64_t time)
{
	put_sample_id(form, time);
	put(form, 8, EVENT_ID);
	end(form, start);
}

/* A big-endian compiler gives out a bit field's bits from the top of its word. */
static uint64_t bit_field(const struct form *form, unsigned first, unsigned width, uint64_t value)
{
	return value << (form->big_endian ? 64 - first - width : first);
}

static void put_attr(struct form *form, uint32_t type, uint64_t fields)
{
	size_t start = form->out.size;

	bytes_add_zeros(&form->out, ATTR_SIZE);
	put_at(form, start, 4, type);
	put_at(form, start + 4, 4, ATTR_SIZE);
	put_at(form, start + offsetof(struct perf_event_attr, sample_period), 8, 250000);
	put_at(form, start + offsetof(struct perf_event_attr, sample_type), 8, fields);
	put_at(form, start + offsetof(struct perf_event_attr, read_format) + 8, 8,
	       bit_field(form, PRECISE_IP_BIT, 2, 2) | bit_field(form, SAMPLE_ID_ALL_BIT, 1, 1));
	put_at(form, start + offsetof(struct perf_event_attr, sample_stack_user), 4, 16);
	put_at(form, start + offsetof(struct perf_event_attr, sample_max_stack), 2, 127);
}

static void put_sample(struct form *form, uint64_t number)
{
	size_t start = begin(form, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	put(form, 8, EVENT_ID);
	put(form, 8, CODE + number);
	put_sample_id(form, NS_PER_S + (number ^ 1) * NS_PER_MS); /* each pair out of order */
	put(form, 8, 250000);
	put(form, 8, 3);
	put(form, 8, PERF_CONTEXT_USER);
	put(form, 8, CODE + number);
	put(form, 8, CODE + 0x100);
	put(form, 4, 12);
	bytes_add(&form->out, "twelve bytes", 12);
	put(form, 8, 16);
	bytes_add(&form->out, "a stack, 16 long", 16);
	put(form, 8, 16);
	end(form, start);
}

static void put_records(struct form *form)
{
	size_t start = begin(form, PERF_RECORD_COMM, 0);

	put_thread(form);
	bytes_add_padded(&form->out, "gateway", 8);
	end_with_sample_id(form, start, 1);
	start = begin(form, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER);
	put_thread(form);
	put(form, 8, CODE);
	put(form, 8, 4096);
	put(form, 8, 0);
	bytes_add_padded(&form->out, "/opt/gateway", 8);
	end_with_sample_id(form, start, 2);
	for (uint64_t i = 0; i < FORM_SAMPLES; i++)
		put_sample(form, i);
}

static void put_data(struct form *form)
{
	struct form inner = { .big_endian = form->big_endian };
	uint8_t stream[4096];
	size_t size;

	put_records(form->compressed ? &inner : form);
	size = ZSTD_compress(stream, sizeof(stream), inner.out.data, inner.out.size, 1);
	for (size_t at = 0; form->compressed && at < size; at += SLICE) {
		size_t start = begin(form, form->compressed, 0), part = min_u64(SLICE, size - at);

		if (form->compressed == RECORD_COMPRESSED2)
			put(form, 8, part);
		bytes_add(&form->out, stream + at, part);
		if (form->compressed == RECORD_COMPRESSED2)
			bytes_add_zeros(&form->out, round_up(part, 8) - part);
		end(form, start);
	}
	bytes_free(&inner.out);
}

static void start_pipe(struct form *form, uint32_t type, uint64_t fields)
{
	size_t start;

	put(form, 8, PERF_MAGIC);
	put(form, 8, PERF_PIPE_HEADER_SIZE);
	start = begin(form, RECORD_ATTR, 0);
	put_attr(form, type, fields);
	put(form, 8, EVENT_ID);
	end(form, start);
}

static void put_host_name(struct form *form)
{
	put(form, 4, PERF_NAME_STEP);
	bytes_add_padded(&form->out, "elsewhere", PERF_NAME_STEP);
}

static void write_file(struct form *form)
{
	const size_t attrs = PERF_HEADER_SIZE + 8, entry = ATTR_SIZE + PERF_SECTION_SIZE;
	const uint64_t header[] = {
		PERF_MAGIC, PERF_HEADER_SIZE, entry, attrs, entry, attrs + entry
	};

	for (size_t i = 0; i < COUNT_OF(header); i++)
		put(form, 8, header[i]);
	bytes_add_zeros(&form->out, PERF_HEADER_SIZE - sizeof(header));
	put_at(form, 72, form->narrow ? 4 : 8, 1 << FEATURE_HOSTNAME);
	put(form, 8, EVENT_ID);
	put_attr(form, PERF_TYPE_SOFTWARE, SAMPLED_FIELDS);
	put(form, 8, PERF_HEADER_SIZE);
	put(form, 8, 8);
	put_data(form);
	put_at(form, sizeof(header), 8, form->out.size - attrs - entry);
	put(form, 8, form->out.size + PERF_SECTION_SIZE);
	put(form, 8, 4 + PERF_NAME_STEP);
	put_host_name(form);
}

void form_sampled(struct form *form)
{
	size_t start;

	if (!form->pipe) {
		write_file(form);
		return;
	}
	start_pipe(form, PERF_TYPE_SOFTWARE, SAMPLED_FIELDS);
	start = begin(form, RECORD_FEATURE, 0);
	put(form, 8, FEATURE_HOSTNAME);
	put_host_name(form);
	end(form, start);
	put_data(form);
}

void form_traced(struct form *form, uint32_t format, const uint64_t *info, size_t count)
{
	size_t start;

	start_pipe(form, 8, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP);
	start = begin(form, RECORD_AUXTRACE_INFO, 0);
	put(form, 4, format);
	put(form, 4, 0);
	for (size_t i = 0; i < count; i++)
		put(form, 8, info[i]);
	end(form, start);
}

void form_add_trace(struct form *form, uint64_t offset, const struct extent *trace)
{
	size_t start = begin(form, RECORD_AUXTRACE, 0);

	put(form, 8, round_up(trace->size, 8));
	put(form, 8, offset);
	put(form, 8, 0);
	put(form, 4, 0);
	put(form, 4, UINT32_MAX);
	put(form, 4, CPU);
	put(form, 4, 0);
	end(form, start);
	bytes_add(&form->out, extent_memory(trace), trace->size);
	bytes_add_zeros(&form->out, round_up(trace->size, 8) - trace->size);
}

void form_add_aux(struct form *form, uint64_t offset, uint64_t size, uint64_t flags)
{
	size_t start = begin(form, PERF_RECORD_AUX, 0);

	put(form, 8, offset);
	put(form, 8, size);
	put(form, 8, flags);
	end_with_sample_id(form, start, NS_PER_S + offset);
}

void form_add_trace_id(struct form *form, uint8_t trace_id)
{
	size_t start = begin(form, RECORD_HW_ID, 0);

	put(form, 8, trace_id);
	end_with_sample_id(form, start, 1);
}
