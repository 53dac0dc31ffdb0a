#include "support/traces.h"

#include <stdlib.h>
#include <string.h>

#include "arch/cs_etm.h"
#include "base/memory.h"
#include "decode/analysis/profile.h"
#include "decode/analysis/spans.h"
#include "decode/formats/formats.h"
#include "decode/pipeline/packets.h"
#include "decode/pipeline/pipeline.h"

#define SAMPLE_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

static struct extent extent_of_bytes(const void *bytes, size_t size)
{
	return extent_adopt(must_copy(size ? bytes : "", size ? size : 1, 1), size);
}

void trace_add_record(struct bytes *out, uint32_t type, uint16_t misc, struct sample_id sample_id,
		      const uint32_t *words, size_t count, const char *text)
{
	size_t start = record_begin(out, type, misc);

	for (size_t i = 0; i < count; i++)
		bytes_add_u32(out, words[i]);
	if (text)
		bytes_add_padded(out, text, 8);
	record_end(out, start, SAMPLE_ID_FIELDS, &sample_id);
}

static void add_task_records(struct bytes *out)
{
	struct sample_id sample_id = { TRACED_PID, TRACED_PID, 0, 0, 0 };
	const uint32_t mapping[] = { TRACED_PID, TRACED_PID, 0, 0, 0x1000, 0, 0, 0 };

	trace_add_record(out, PERF_RECORD_COMM, 0, sample_id, mapping, 2, "traced");
	trace_add_record(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sample_id, mapping, 8,
			 "//anon");
	trace_add_record(out, PERF_RECORD_ITRACE_START, 0, sample_id, mapping, 2, NULL);
}

static void add_symbols(struct snapshot *snapshot, enum object_kind kind, const char *path,
			const char *text)
{
	*ARRAY_ADD(snapshot->objects, snapshot->object_count) =
		(struct snapshot_object){ kind, must_strdup(path),
					  .contents = extent_of_bytes(text, strlen(text)) };
}

static void describe(struct snapshot *snapshot, enum trace_kind kind)
{
	static const enum trace_format formats[] = { TRACE_ARM_SPE, TRACE_INTEL_BTS, TRACE_UNKNOWN,
						     TRACE_ARM_SPE, TRACE_INTEL_PT,  TRACE_CS_ETM };
	static const uint64_t etm[] = { 1,     1,    0,          0x4040404040404040, 0,     8,
					0x840, 0x10, 0x28000ea1, 0x4100f440,         0x488, 0,
					0xcc,  1 };
	struct perf_event_attr *attr =
		&ARRAY_ADD(snapshot->events, snapshot->event_count)->attr.attr;

	attr->sample_type = SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | SAMPLE_FIELDS;
	attr->sample_regs_user = 0x1c0; /* the frame, stack and instruction pointers */
	attr->sample_id_all = 1;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->sample_period = 10;
	snapshot->machine.arch = must_strdup("x86_64");
	snapshot->machine.hostname = must_strdup("elsewhere");
	snapshot->conversion = (struct time_conversion){ .mult = 1, .has_zero = true };
	snapshot->trace_format = formats[kind];
	if (kind == KIND_SAMPLES)
		return;
	snapshot->trace_info_count = kind == KIND_ETM ? COUNT_OF(etm) : 1;
	snapshot->trace_info = must_copy(etm, COUNT_OF(etm), sizeof(*etm));
}

struct snapshot *trace_snapshot(enum trace_kind kind, const void *bytes, size_t size)
{
	struct snapshot *snapshot = snapshot_new();
	struct bytes other = { 0 };

	if (kind == KIND_TASKS)
		other = trace_example(KIND_SPE);
	else
		add_task_records(&other);
	describe(snapshot, kind);
	*ARRAY_ADD(snapshot->summary.buffers, snapshot->summary.buffer_count) =
		(struct buffer_summary){ .tid = -1 };
	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) =
		(struct chunk){ kind == KIND_SAMPLES ? CHUNK_SAMPLES : CHUNK_TRACE,
				.aux_flags = AUX_FLAG_RAW, .tid = -1, .time_ns = UNKNOWN };
	*(kind == KIND_TASKS ? &snapshot->state : &snapshot->chunks->bytes) =
		extent_of_bytes(bytes, size);
	*(kind == KIND_TASKS ? &snapshot->chunks->bytes : &snapshot->state) =
		extent_adopt(other.data, other.size);
	add_symbols(snapshot, OBJECT_JIT_MAP, "/tmp/perf-7.map",
		    "a00 100 a\nb00 100 b\nc00 100 c\nd00 100 d\ne00 100 e\nf00 100 f\n900 100 "
		    "a.cold\n");
	add_symbols(snapshot, OBJECT_KERNEL, "[kernel.kallsyms]",
		    "ffffffff81000000 T entry\nffffffff81000100 t handler\n");
	return snapshot;
}

const char *__lsan_default_suppressions(void);

/* OpenCSD 1.3 never frees an address that a mispredict takes back. */
const char *__lsan_default_suppressions(void)
{
	/* libtraceevent 1.7 leaks the token at which it rejects a damaged format. */
	return "leak:libtraceevent.so\n"
	       "leak:EtmV4P0Stack::createAddrElem";
}

const char *__lsan_default_options(void);

/* Any output of a sanitizer fails a test. */
const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}

void trace_change_etm_unit(struct snapshot *snapshot, uint32_t speculation, bool ete)
{
	enum {
		MAGIC = 3,
		IDR0 = 8,
		IDR8 = 11,
		DEVARCH = 13,
	};

	snapshot->trace_info[IDR0] |= 3 << 15;
	snapshot->trace_info[IDR8] = speculation;
	if (ete) {
		snapshot->trace_info[MAGIC] = ETM_MAGIC_ETE;
		snapshot->trace_info[DEVARCH] = 0x47705a13;
	}
}

void trace_add_pt_filter_and_uprobes(struct snapshot *snapshot, const void *filter, size_t size)
{
	enum {
		FILTER_LENGTH_WORD = 16
	};
	const uint32_t mapping[] = { TRACED_PID, TRACED_PID, 0, 0, 0x1000, 0, 0, 0 };
	struct bytes words = { 0 }, records = { 0 };

	bytes_add_zeros(&words, FILTER_LENGTH_WORD * sizeof(uint64_t));
	bytes_add_u64(&words, size);
	bytes_add(&words, filter, size);
	bytes_add_zeros(&words, -size % sizeof(uint64_t));
	free(snapshot->trace_info);
	snapshot->trace_info = (uint64_t *)words.data;
	snapshot->trace_info_count = words.size / sizeof(uint64_t);

	trace_add_record(&records, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
			 (struct sample_id){ TRACED_PID, TRACED_PID, 0, 0, 0 }, mapping, 8,
			 "[uprobes]");
	extent_release(&snapshot->state);
	snapshot->state = extent_adopt(records.data, records.size);
}

void trace_add_sample(struct bytes *out, uint64_t time)
{
	const uint64_t head[] = { 0, 0xc10, (uint64_t)TRACED_PID << 32 | TRACED_PID, time, 0 };
	const uint64_t chain[] = { 4, PERF_CONTEXT_USER, 0xc10, 0xb10, 0xa10, 0, 0 };
	const uint64_t stack[] = {
		0, PERF_SAMPLE_REGS_ABI_64, 0x8000, 0x8000, 0xc10, 32, 0x8010, 0xb10, 0, 0xa10, 32
	};
	size_t start = record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	bytes_add(out, head, sizeof(head));
	bytes_add(out, time % 2 ? chain : stack, time % 2 ? sizeof(chain) : sizeof(stack));
	record_end(out, start, 0, NULL);
}

#define ADD_TEXT(out, text) bytes_add(out, text, sizeof(text) - 1)

struct bytes trace_example(enum trace_kind kind)
{
	const uint64_t branch[] = { 0xa10, 0xb00, 0, 0xb20, 0xa15, 0 };
	struct bytes out = { 0 };

	for (uint64_t i = 1; i <= 3; i++) {
		if (kind == KIND_SPE)
			ADD_TEXT(
				&out,
				"\xb0\x10\x0a\0\0\0\0\0\x80\x64\x07\0\0\0\x49\0\x52\x1e\0\x98\x20\0"
				"\x21\x98\1\0\xb2\0\x20\0\0\0\0\0\0\x43\x08\0\0\x71\x09\0\0\0\0\0\0"
				"\0");
		else if (kind == KIND_BTS)
			bytes_add(&out, branch, sizeof(branch));
		else if (kind == KIND_SAMPLES)
			trace_add_sample(&out, i);
		else if (kind == KIND_TASKS)
			add_task_records(&out);
		else if (kind == KIND_PT)
			ADD_TEXT(
				&out,
				"\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\x19\1\0\0\0\0\0\0"
				"\x99\1\2\x23\2\x12\1\2\3\4\2\x13\1\0\x31\0\x0a\x06\2\xf3");
		else
			ADD_TEXT(
				&out,
				"\0\0\0\0\0\0\0\0\0\0\0\x80\1\1\0\2\5\4\x85\0\5\0\0\0\0\0\0\xb0\7\0"
				"\0\0\xf7\xc0\0\5");
	}
	return out;
}

static bool read_text(void *sum, const void *text, size_t size, struct error *err)
{
	(void)err;
	*(uint64_t *)sum += memchr(text, 0, size) != NULL;
	return true;
}

static void read_packet(void *sum, const struct packet *packet)
{
	for (size_t i = 0; i < packet->size; i++)
		*(uint64_t *)sum += packet->bytes[i];
}

static bool check_span(void *context, const struct call_span *span, struct error *err)
{
	(void)context;
	(void)err;
	return span->thread != NULL;
}

void trace_decode_in_place(const struct snapshot *snapshot)
{
	const struct chunk *chunk = snapshot->chunks;
	struct segment segment = { chunk,
				   0,
				   (uint8_t *)extent_memory(&chunk->bytes),
				   chunk->bytes.size,
				   0,
				   GAP_START,
				   0,
				   true,
				   0,
				   -1,
				   UNKNOWN,
				   0,
				   &samples_decoder };
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);
	struct batch batch = { 0 };
	uint64_t sum = 0;

	if (decoding && decoding->track_count)
		segment.decoder = decoding->tracks->decoder;
	for (int flow = 0; decoding && segment.size && flow < 2; flow++) {
		void *state = decoder_open(segment.decoder, decoding);

		batch_begin(&batch, &segment);
		if (flow)
			segment.decoder->decode(state, &segment, &batch);
		else
			segment.decoder->list(
				state, &segment,
				&(struct packet_sink){ .take = read_packet, .context = &sum });
		decoder_close(segment.decoder, state);
	}
	batch_free(&batch);
	decoding_close(decoding);
}

bool causes_add_up(const struct explanation *explanation)
{
	for (size_t i = 0; i < explanation->stall_count; i++) {
		uint64_t left = period_length(explanation->stalls[i].period);

		for (size_t k = 0; k < explanation->stalls[i].cause_count; k++)
			left -= explanation->stalls[i].causes[k].ns;
		if (left)
			return false;
	}
	return true;
}

static void explain_all(struct decoding *decoding)
{
	struct explain_request request = { .tid = TRACED_PID, .period = { 1, UNKNOWN - 1 } };
	struct error err;
	struct explanation *explanation = explanation_build(decoding, &request, &err);

	if (!explanation || !causes_add_up(explanation))
		abort();
	explanation_free(explanation);
}

uint64_t trace_decode_all(struct snapshot *snapshot)
{
	struct walk_options options = { .filter = EVERYTHING };
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);
	struct profile *profile = decoding ? profile_build(decoding, &options, true, &err) : NULL;
	uint64_t count = profile ? profile->total.count : 0, zeros = 0, sum = 0;
	struct packet_sink sink = { .take = read_packet, .context = &sum };
	struct walk_result result = { 0 };

	trace_decode_in_place(snapshot);
	if (decoding &&
	    (!profile || !packets_print(decoding, &options.filter, NULL, read_text, &zeros, &err) ||
	     zeros ||
	     !spans_walk(decoding, &options, &(struct span_handlers){ .span = check_span }, &result,
			 &err)))
		abort();
	for (uint64_t offset = 1, before = 0; decoding && offset < decoding->tracks->size;
	     before = offset)
		if (!packets_page(decoding, decoding->tracks, &offset, &sink, &err) ||
		    offset <= before)
			abort();
	if (decoding)
		explain_all(decoding);
	walk_result_free(&result);
	profile_free(profile);
	decoding_close(decoding);
	snapshot_free(snapshot);
	return count;
}
