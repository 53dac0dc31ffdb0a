/*
 * Decodes Arm SPE. Each sampled instruction has a record, made of packets whose header gives their
 * size.
 */
#include "arch/arm_spe.h"
#include "decode/formats/lister.h"

enum spe_type {
	SPE_OTHER,
	SPE_PAD,
	SPE_END,
	SPE_TIMESTAMP,
	SPE_ADDRESS,
	SPE_LATENCY,
	SPE_EVENTS,
	SPE_SOURCE,
	SPE_CONTEXT,
	SPE_OPERATION,
};

enum {
	ADDRESS_PC,
	ADDRESS_TARGET,
	ADDRESS_DATA,
	ADDRESS_PHYSICAL,
	ADDRESS_PREVIOUS_TARGET,
};

enum {
	LATENCY_TOTAL,
	LATENCY_ISSUE,
	LATENCY_TRANSLATION,
};

enum {
	MAX_PADDING = 16 /* the most padding that is listed as one packet, as in perf */
};

struct spe_packet {
	enum spe_type type;
	unsigned index;
	uint64_t payload;
	size_t size;
};

static const uint64_t payload_masks[] = {
	[1] = UINT8_MAX, [2] = UINT16_MAX, [4] = UINT32_MAX, [8] = UINT64_MAX
};

static const uint8_t types[256] = {
	[0x00] = SPE_PAD,
	[0x01] = SPE_END,
	[0x42] = SPE_EVENTS,
	[0x52] = SPE_EVENTS,
	[0x62] = SPE_EVENTS,
	[0x72] = SPE_EVENTS,
	[0x43] = SPE_SOURCE,
	[0x53] = SPE_SOURCE,
	[0x63] = SPE_SOURCE,
	[0x73] = SPE_SOURCE,
	[0x48 ... 0x4b] = SPE_OPERATION,
	[0x64 ... 0x67] = SPE_CONTEXT,
	[0x71] = SPE_TIMESTAMP,
	[0x98 ... 0x9f] = SPE_LATENCY,
	[0xb0 ... 0xb7] = SPE_ADDRESS,
};

/*
 * Returns false if there is no complete packet at AT. Without inlining, the calls would take a
 * third of the decoding time.
 */
static inline __attribute__((always_inline)) bool read_packet(const struct segment *segment,
							      size_t at, struct spe_packet *packet)
{
	const uint8_t *bytes = segment->bytes + at;
	size_t left = segment->size - at, header_size = 1;
	uint64_t payload;

	if (!left || (packet->size = spe_packet_size(bytes, left, 0)) > left)
		return false;
	packet->type = types[bytes[0]];
	packet->index = bytes[0] & 7;
	if (bytes[0] >= 0x20 && bytes[0] < 0x40) {
		header_size = 2;
		packet->type = types[bytes[1]];
		packet->index = (bytes[0] & 3U) << 3 | (bytes[1] & 7);
		if (packet->type != SPE_PAD && (bytes[0] > 0x23 || (packet->type != SPE_ADDRESS &&
								    packet->type != SPE_LATENCY)))
			packet->type = SPE_OTHER;
	}
	if (left >= header_size + sizeof(payload)) {
		memcpy(&payload, bytes + header_size, sizeof(payload));
	} else {
		payload = 0;
		for (size_t i = left; i-- > header_size;)
			payload = payload << 8 | bytes[i];
	}
	packet->payload = payload & payload_masks[packet->size - header_size];
	return true;
}

/* The top byte holds a tag or the exception level. Bit 55 is set for kernel addresses. */
static uint64_t virtual_address(uint64_t payload)
{
	return (uint64_t)((int64_t)(payload << 8) >> 8);
}

static enum operation_kind kind_of(const struct spe_packet *packet)
{
	if (packet->index == 1)
		return packet->payload & 1 ? OPERATION_STORE : OPERATION_LOAD;
	return packet->index == 2 ? OPERATION_BRANCH : OPERATION_OTHER;
}

static bool ends_record(const struct spe_packet *packet)
{
	return packet->type == SPE_END || packet->type == SPE_TIMESTAMP;
}

struct spe_record {
	struct operation operation;
	uint64_t pc, ticks, context; /* or UNKNOWN */
	size_t end;
	bool empty; /* it has only padding */
};

static void on_packet(struct spe_record *record, const struct spe_packet *packet)
{
	struct operation *operation = &record->operation;

	switch (packet->type) {
	case SPE_ADDRESS:
		if (packet->index == ADDRESS_PC)
			record->pc = virtual_address(packet->payload);
		else if (packet->index == ADDRESS_TARGET)
			operation->target = virtual_address(packet->payload);
		else if (packet->index == ADDRESS_DATA)
			operation->data_address = virtual_address(packet->payload);
		break;
	case SPE_LATENCY:
		if (packet->index == LATENCY_TOTAL)
			operation->latency = packet->payload;
		else if (packet->index == LATENCY_ISSUE)
			operation->issue_latency = packet->payload;
		else if (packet->index == LATENCY_TRANSLATION)
			operation->translation_latency = packet->payload;
		break;
	case SPE_EVENTS:
		operation->events = packet->payload;
		break;
	case SPE_OPERATION:
		operation->kind = kind_of(packet);
		break;
	case SPE_TIMESTAMP:
		record->ticks = packet->payload;
		break;
	case SPE_CONTEXT:
		record->context = packet->payload;
		break;
	case SPE_SOURCE:
		operation->data_source = packet->payload;
		break;
	default:
		break;
	}
}

/* Returns false if the segment ends before the record does. */
static bool read_record(const struct segment *segment, size_t at, struct spe_record *record)
{
	struct spe_packet packet;

	*record =
		(struct spe_record){ NO_OPERATION, UNKNOWN, UNKNOWN, UNKNOWN, segment->size, true };
	while (read_packet(segment, at, &packet)) {
		at += packet.size;
		record->empty &= packet.type == SPE_PAD;
		on_packet(record, &packet);
		if (ends_record(&packet)) {
			record->end = at;
			return true;
		}
	}
	record->empty &= at == segment->size;
	return false;
}

static uint64_t time_of(const struct decoding *decoding, const struct spe_record *record)
{
	return record->ticks == UNKNOWN ? UNKNOWN : decoding_time(decoding, record->ticks);
}

/* Returns the thread that the record's context packet names, or UNKNOWN. */
static uint64_t context_of(const struct decoding *decoding, const struct spe_record *record)
{
	bool foreign = decoding->snapshot->trace_info_count == SPE_INFO_WORDS &&
		       (decoding_info(decoding, 1) & SPE_INFO_FOREIGN_CONTEXTS);

	return foreign ? UNKNOWN : record->context;
}

static void decode(void *state, const struct segment *segment, struct batch *batch)
{
	const struct decoding *decoding = state;
	enum arm_core core = cpu_arm_core_of(decoding->snapshot->machine.cpuid);
	struct owner owner = NOBODY;
	struct spe_record record;

	for (size_t at = 0; at < segment->size; at = record.end) {
		bool whole = read_record(segment, at, &record);
		bool named = context_of(decoding, &record) != UNKNOWN;
		uint64_t time = time_of(decoding, &record);

		if (!whole || record.pc == UNKNOWN) {
			if (!record.empty)
				batch_add_gap(batch, GAP_BAD, 0, record.end - at);
			continue;
		}
		if (!valid_at(&owner.validity, time) || named != (owner.by == OWNER_BY_CONTEXT) ||
		    (named && owner.tid != (int32_t)record.context)) {
			owner = named ? owner_by_context(decoding, segment->cpu,
							 (uint32_t)record.context, time)
				      : owner_by_records(decoding, segment, segment->cpu, time);
			batch_set_owner(batch, &owner);
		}
		if (record.operation.kind == OPERATION_LOAD ||
		    record.operation.kind == OPERATION_STORE)
			record.operation.level = operation_level(&record.operation, core);
		memcpy(batch_add_payload(batch, STEP_OPERATION, time, record.pc,
					 sizeof(record.operation)),
		       &record.operation, sizeof(record.operation));
	}
}

static const char *name_of(const struct spe_packet *packet)
{
	static const char *const addresses[] = { "PC", "TGT", "VA", "PA", "PBT" };
	static const char *const operations[] = { "OTHER", "LD", "ST", "B" };
	static const char *const names[] = { "UNKNOWN", "PAD", "END",         "TS",     "ADDR",
					     "LAT",     "EV",  "DATA-SOURCE", "CONTEXT" };

	if (packet->type == SPE_ADDRESS && packet->index < COUNT_OF(addresses))
		return addresses[packet->index];
	return packet->type == SPE_OPERATION ? operations[kind_of(packet)] : names[packet->type];
}

static char *describe_events(char *at, uint64_t events)
{
#define NAME(text)                                                                                 \
	{                                                                                          \
		" " text, sizeof(text)                                                             \
	}
	static const struct {
		char text[PUT_SLACK - 1];
		uint8_t size;
	} names[] = {
		NAME("exception"),  NAME("retired"),  NAME("l1d-access"), NAME("l1d-refill"),
		NAME("tlb-access"), NAME("tlb-walk"), NAME("not-taken"),  NAME("mispredicted"),
		NAME("llc-access"), NAME("llc-miss"), NAME("remote"),     NAME("misaligned"),
		[16] = NAME("txn"), NAME("partial"),  NAME("empty"),      NAME("l2d-access"),
		NAME("l2d-miss"),   NAME("modified"), NAME("recent"),     NAME("snooped"),
	};

	at = put_hex(at, "", events);
	for (events &= (1U << COUNT_OF(names)) - 1; events; events &= events - 1) {
		memcpy(at, &names[__builtin_ctzll(events)], sizeof(*names));
		at += names[__builtin_ctzll(events)].size;
	}
	return at;
}

static char *describe_address(char *at, const struct spe_packet *packet)
{
	if (packet->index > ADDRESS_PREVIOUS_TARGET)
		return put_decimal(put_hex(at, "", packet->payload), " index=", packet->index);
	if (packet->index == ADDRESS_PHYSICAL)
		return put_hex(at, "", packet->payload << 8 >> 8);
	at = put_hex(at, "", virtual_address(packet->payload));
	if (packet->index == ADDRESS_DATA)
		return at;
	return put_decimal(put_decimal(at, " el", packet->payload >> 61 & 3),
			   " ns=", packet->payload >> 63);
}

static char *describe(char *at, const struct spe_packet *packet)
{
	switch (packet->type) {
	case SPE_ADDRESS:
		return describe_address(at, packet);
	case SPE_LATENCY:
		at = put_decimal(at, "", packet->payload);
		if (packet->index == LATENCY_TOTAL)
			return put_text(at, " total");
		if (packet->index == LATENCY_ISSUE)
			return put_text(at, " issue");
		return packet->index == LATENCY_TRANSLATION
			       ? put_text(at, " translation")
			       : put_decimal(at, " index=", packet->index);
	case SPE_EVENTS:
		return describe_events(at, packet->payload);
	case SPE_CONTEXT:
		return put_decimal(put_decimal(at, "", packet->payload), " el",
				   (packet->index & 3) + 1);
	case SPE_OPERATION:
		at = put_hex(at, "", packet->payload);
		if (kind_of(packet) != OPERATION_BRANCH)
			return at;
		at = put_text(at, packet->payload & 1 ? " conditional" : "");
		return put_text(at, packet->payload & 2 ? " indirect" : "");
	case SPE_TIMESTAMP:
	case SPE_SOURCE:
		return put_decimal(at, "", packet->payload);
	default:
		return at;
	}
}

/* A record's thread and time are known only at its end, so read the whole record first. */
static void look_ahead(struct lister *lister, const struct decoding *decoding, size_t at)
{
	struct spe_record record;

	read_record(lister->segment, at, &record);
	lister->packet.time_ns = time_of(decoding, &record);
	lister->packet.context = (int32_t)context_of(decoding, &record);
}

static void list(void *state, const struct segment *segment, const struct packet_sink *sink)
{
	enum packet_role role = PACKET_SYNC;
	struct spe_packet packet;
	struct lister lister;
	size_t at = 0;

	lister_init(&lister, segment, sink);
	if (!sink->anonymous)
		look_ahead(&lister, state, 0);
	for (; read_packet(segment, at, &packet); at += packet.size) {
		bool padding = packet.type == SPE_PAD;

		while (padding && packet.size < MAX_PADDING && at + packet.size < segment->size &&
		       !segment->bytes[at + packet.size])
			packet.size++;
		lister_emit(&lister, name_of(&packet), padding ? PACKET_PLAIN : role, at,
			    packet.size,
			    sink->terse ? lister.detail : describe(lister.detail, &packet));
		if (!padding)
			role = ends_record(&packet) ? PACKET_SYNC : PACKET_PLAIN;
		if (ends_record(&packet) && !sink->anonymous)
			look_ahead(&lister, state, at + packet.size);
	}
	lister_skip(&lister, "BAD", at, segment->size - at);
}

const struct decoder arm_spe_decoder = {
	.source = &arm_spe_source,
	.content = CONTENT_OPERATIONS,
	.unit = "samples",
	.list = list,
	.decode = decode,
};
