/*
 * Decodes Intel BTS, which has a record for each taken branch. The kind of branch must be read from
 * the code.
 */
#include "base/cursor.h"
#include "decode/formats/lister.h"

enum {
	RECORD_SIZE = 24,
	FLAG_PREDICTED = 1 << 4,
	MAX_INSTRUCTION_SIZE = 15,
	MAX_RANGE_SIZE = 1 << 20,
};

struct bts_record {
	uint64_t from, to, flags;
};

static struct bts_record read_record(const struct segment *segment, size_t at)
{
	struct cursor cursor =
		cursor_over(segment->bytes + at, segment->size + segment->beyond - at);
	struct bts_record record = { 0 };

	cursor_copy(&cursor, &record, sizeof(record));
	return record;
}

static bool is_padding(const struct bts_record *record)
{
	return !record->from && !record->to;
}

static void list(void *state, const struct segment *segment, const struct packet_sink *sink)
{
	struct lister lister;
	size_t at = 0;

	(void)state;
	lister_init(&lister, segment, sink);
	for (; segment->size - at >= RECORD_SIZE; at += RECORD_SIZE) {
		struct bts_record record = read_record(segment, at);
		char *end = lister.detail;

		if (!sink->terse && !is_padding(&record))
			end = put_text(put_hex(put_hex(end, "", record.from), " -> ", record.to),
				       record.flags & FLAG_PREDICTED ? " predicted" : "");
		lister_emit(&lister, is_padding(&record) ? "PAD" : "BRANCH", PACKET_SYNC, at,
			    RECORD_SIZE, end);
	}
	lister_skip(&lister, "BAD", at, segment->size - at);
}

static bool is_prefix(uint8_t byte)
{
	return (byte & 0xf0) == 0x40 || (byte & 0xfc) == 0x64 || (byte & 0xe7) == 0x26 ||
	       (byte & 0xfe) == 0xf2;
}

static enum branch classify(const uint8_t *code, size_t size)
{
	struct cursor cursor = cursor_over(code, min_u64(size, MAX_INSTRUCTION_SIZE));
	uint8_t opcode;

	do
		opcode = cursor_u8(&cursor);
	while (is_prefix(opcode));
	if (opcode == 0xe8 || (opcode == 0xff && (cursor_u8(&cursor) & 0x30) == 0x10))
		return BRANCH_CALL;
	return (opcode & 0xf6) == 0xc2 || opcode == 0xcf ? BRANCH_RETURN : BRANCH_OTHER;
}

struct tracer {
	const struct machine_state *machine;
	const struct address_space *space;
	const struct region *region; /* of the last branch */
	struct batch *batch;
};

/* Adds the range from START to the branch at FROM. */
static void add_range(struct tracer *tracer, uint64_t start, uint64_t from)
{
	const struct region *region = tracer->region;
	struct validity ignored = ALWAYS;
	const uint8_t *code;
	size_t size;

	if (!region || from < region->start || from >= region->end || is_kernel_address(from))
		region = machine_region(tracer->machine, tracer->space, from, UNKNOWN, &ignored);
	tracer->region = region;
	code = region ? region_code(region, from, &size) : NULL;
	batch_add(tracer->batch,
		  (struct step){ UNKNOWN, start, from, 1, STEP_RANGE,
				 (uint8_t)(code ? classify(code, size) : BRANCH_OTHER) });
}

/*
 * Execution is sequential from one record's target to the next record's branch, unless tracing was
 * off in between.
 */
static void add_branch(struct tracer *tracer, uint64_t start, uint64_t from)
{
	if (start && from - start < MAX_RANGE_SIZE) {
		add_range(tracer, start, from);
		return;
	}
	if (start)
		batch_add(tracer->batch, (struct step){ UNKNOWN, start, 0, 0, STEP_INTERRUPT, 0 });
	batch_add(tracer->batch, (struct step){ .time_ns = UNKNOWN, .kind = STEP_PAUSE });
	add_range(tracer, from, from);
}

/*
 * Returns the offset in SEGMENT of the first stop after AT during which the thread ran, or a huge
 * value if there is none.
 */
static uint64_t next_stop(const struct machine_state *machine, const struct segment *segment,
			  size_t at)
{
	return stops_next_stream_offset(&machine->stops, segment->chunk,
					segment->stream_offset + at + 1) -
	       segment->stream_offset;
}

/*
 * A segment's first record was already decoded with the previous segment, which knew where its
 * range began.
 */
static void decode(void *state, const struct segment *segment, struct batch *batch)
{
	const struct decoding *decoding = state;
	struct owner owner = owner_by_records(decoding, segment, segment->cpu, UNKNOWN);
	struct tracer tracer = { &decoding->machine, NULL, NULL, batch };
	uint64_t start = 0, stop = next_stop(tracer.machine, segment, 0);

	tracer.space = machine_address_space(tracer.machine, owner.pid, UNKNOWN, &owner.validity);
	batch_set_owner(batch, &owner);
	for (size_t at = 0; at <= segment->size; at += RECORD_SIZE) {
		struct bts_record record = read_record(segment, at);

		if (is_padding(&record))
			continue;
		/*
		 * BTS records do not show a stop, so the code around it would look like one range.
		 */
		if (at >= stop) {
			batch_add_gap(batch, GAP_MISSING, 0, UNKNOWN);
			stop = next_stop(tracer.machine, segment, at);
			start = 0;
		}
		if (at || segment->opening != GAP_NONE)
			add_branch(&tracer, start, record.from);
		start = record.to;
	}
	if (segment->size % RECORD_SIZE)
		batch_add_gap(batch, GAP_BAD, 0, segment->size % RECORD_SIZE);
}

const struct decoder intel_bts_decoder = {
	.source = &intel_bts_source,
	.content = CONTENT_FLOW,
	.unit = "branches",
	.list = list,
	.decode = decode,
};
