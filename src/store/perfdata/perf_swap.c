/* Byte-swaps event attributes and records. */
#include "store/perfdata/perf_swap.h"

#include "store/perfdata/perf_format.h"

enum {
	ATTR_FLAGS_WORD = 5,
};

void swap_fields(uint8_t *bytes, size_t size, const char *shape)
{
	while (*shape) {
		size_t width = *shape == '*' ? 8 : *shape == '.' ? 4 : (size_t)(*shape - '0');

		if (width > size)
			return;
		for (size_t i = 0; *shape != '.' && i < width / 2; i++) {
			uint8_t byte = bytes[i];

			bytes[i] = bytes[width - 1 - i];
			bytes[width - 1 - i] = byte;
		}
		bytes += width;
		size -= width;
		shape += *shape != '*';
	}
}

/* A big-endian compiler allocates bit fields from the most significant bit of each byte. */
static uint64_t mirror_bytes(uint64_t word)
{
	uint64_t mirrored = 0;

	for (unsigned bit = 0; bit < 64; bit++)
		mirrored |= (word >> bit & 1) << (bit ^ 7);
	return mirrored;
}

void swap_attr(union event_attr *attr)
{
	const uint64_t precise_low = UINT64_C(1) << 15, precise_high = precise_low << 1;
	uint64_t flags;

	swap_fields((uint8_t *)attr, sizeof(*attr), "448888..44888844842244*");
	flags = mirror_bytes(attr->words[ATTR_FLAGS_WORD]);
	/* precise_ip is the only two-bit field, and mirroring has exchanged its bits. */
	if (!(flags & precise_low) != !(flags & precise_high))
		flags ^= precise_low | precise_high;
	attr->words[ATTR_FLAGS_WORD] = flags;
}

static const char *body_shape(const struct record *record)
{
	static const char *const shapes[] = {
		[PERF_RECORD_MMAP] = "44888",
		[PERF_RECORD_COMM] = "44",
		[PERF_RECORD_EXIT] = "4444*",
		[PERF_RECORD_FORK] = "4444*",
		[PERF_RECORD_READ] = "44*",
		[PERF_RECORD_MMAP2] = "44888448844",
		[PERF_RECORD_ITRACE_START] = "44",
		[PERF_RECORD_SWITCH_CPU_WIDE] = "44",
		[PERF_RECORD_NAMESPACES] = "44*",
		[PERF_RECORD_KSYMBOL] = "8422",
		[PERF_RECORD_BPF_EVENT] = "224",
		[PERF_RECORD_CGROUP] = "8",
		[PERF_RECORD_TEXT_POKE] = "822",
		[RECORD_ATTR] = "",
		[RECORD_TRACING_DATA] = "4",
		[RECORD_BUILD_ID] = "",
		[RECORD_AUXTRACE_INFO] = "44*",
		[RECORD_AUXTRACE] = "8884444",
		[RECORD_EVENT_UPDATE] = "88",
		[RECORD_TIME_CONV] = "88888",
		[RECORD_FEATURE] = "8",
		[RECORD_COMPRESSED] = "",
		[RECORD_COMPRESSED2] = "8",
	};

	if (record->type == PERF_RECORD_MMAP2 && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID))
		return "44888......44";
	return record->type < COUNT_OF(shapes) && shapes[record->type] ? shapes[record->type] : "*";
}

static size_t count_fields(uint64_t fields)
{
	return 8 * (size_t)__builtin_popcountll(fields);
}

/* Swapping two 32-bit fields as one word exchanges their positions. This restores them. */
static void fix_pair(uint8_t *bytes, size_t size, size_t at, uint64_t present)
{
	if (!present || at >= size)
		return;
	swap_fields(bytes + at, size - at, "8");
	swap_fields(bytes + at, size - at, "44");
}

static void fix_sample_id(uint8_t *bytes, size_t size, uint64_t fields, uint64_t before_tid)
{
	uint64_t before_cpu = before_tid | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
			      PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;

	fix_pair(bytes, size, count_fields(fields & before_tid), fields & PERF_SAMPLE_TID);
	fix_pair(bytes, size, count_fields(fields & before_cpu), fields & PERF_SAMPLE_CPU);
}

static void unswap(uint8_t *bytes, const struct record *record, const uint8_t *from, uint64_t size)
{
	size_t at = from ? (size_t)(from - record->bytes) : record->size;

	swap_fields(bytes + at, min_u64(round_up(size, 8), record->size - at), "*");
}

/* Raw data starts with a 32-bit length, which must be fixed before later fields can be found. */
static void fix_raw(uint8_t *bytes, const struct record *record, struct perf_event_attr attr)
{
	struct sample sample;
	struct cursor raw;
	size_t at;

	attr.sample_type &= (PERF_SAMPLE_RAW - 1) | PERF_SAMPLE_IDENTIFIER;
	if (!record_read_sample(record, &attr, &sample))
		return;
	at = (size_t)(sample.callchain - record->bytes) + 8 * sample.callchain_count;
	raw = cursor_over(bytes + at, record->size - at);
	unswap(bytes, record, bytes + at, 4 + (cursor_u64(&raw) >> 32));
	swap_fields(bytes + at, record->size - at, "4");
}

/* The sample has been swapped as 64-bit words. This corrects its 32-bit pairs and byte arrays. */
static void fix_sample(uint8_t *bytes, const struct record *record,
		       const struct perf_event_attr *attr)
{
	struct sample sample;

	fix_sample_id(bytes + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE,
		      attr->sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
	if (attr->sample_type & PERF_SAMPLE_RAW)
		fix_raw(bytes, record, *attr);
	if (!record_read_sample(record, attr, &sample))
		return;
	unswap(bytes, record, sample.stack, sample.stack_size);
	unswap(bytes, record, sample.aux, sample.aux_size);
}

void swap_record(uint8_t *bytes, size_t size, const struct event_finder *events)
{
	const uint64_t id_fields = SAMPLE_ID_FIELDS | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
	uint8_t *body = bytes + RECORD_HEADER_SIZE;
	size_t body_size = size - RECORD_HEADER_SIZE;
	struct record record;
	uint64_t fields;

	record_at(bytes, size, &record);
	if (record.type < RECORD_FIRST_OF_TOOL) {
		/* Swap as words first, because the event ID is a word and determines the layout. */
		swap_fields(body, body_size, "*");
		if (record.type == PERF_RECORD_SAMPLE) {
			fix_sample(bytes, &record, &event_finder_event(events, &record)->attr.attr);
			return;
		}
		fields = event_finder_fields(events, &record) & id_fields;
		body_size = sub_sat(body_size, count_fields(fields));
		fix_sample_id(body + body_size, size - RECORD_HEADER_SIZE - body_size, fields, 0);
		swap_fields(body, body_size, "*");
	}
	swap_fields(body, body_size, body_shape(&record));
}
