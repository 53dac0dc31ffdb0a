/* Arm SPE: a record for each sampled instruction, made of packets whose header gives their size. */
#include "arch/arm_spe.h"
#include "decode/lister.h"

enum spe_type {
	SPE_PAD,
	SPE_END,
	SPE_TIMESTAMP,
	SPE_ADDRESS,
	SPE_LATENCY,
	SPE_EVENTS,
	SPE_SOURCE,
	SPE_CONTEXT,
	SPE_OPERATION,
	SPE_OTHER,
};

enum {
	ADDRESS_PC,
	ADDRESS_TARGET,
	ADDRESS_DATA,
	ADDRESS_PHYSICAL,
	ADDRESS_PREVIOUS_TARGET,
	LONGEST_PADDING = 16, /* that is listed as one packet, as perf has it */
};

struct spe_packet {
	enum spe_type type;
	unsigned index;
	uint64_t payload;
	size_t size;
};

static inline enum spe_type type_of(uint8_t header)
{
	switch (header) {
	case 0xb0 ... 0xb7:
		return SPE_ADDRESS;
	case 0x98 ... 0x9f:
		return SPE_LATENCY;
	case 0x48 ... 0x4b:
		return SPE_OPERATION;
	case 0x64 ... 0x67:
		return SPE_CONTEXT;
	case 0x42:
	case 0x52:
	case 0x62:
	case 0x72:
		return SPE_EVENTS;
	case 0x43:
	case 0x53:
	case 0x63:
	case 0x73:
		return SPE_SOURCE;
	case 0x71:
		return SPE_TIMESTAMP;
	default:
		return header == 0 ? SPE_PAD : header == 1 ? SPE_END : SPE_OTHER;
	}
}

/* False if no whole packet is at AT. */
static inline bool read_packet(const struct portion *portion, size_t at, struct spe_packet *packet)
{
	const uint8_t *bytes = portion->bytes + at;
	size_t left = portion->size - at, header_size;

	if (!left || (packet->size = spe_packet_size(bytes, left, 0)) > left)
		return false;
	header_size = bytes[0] >= 0x20 && bytes[0] < 0x40 ? 2 : 1;
	packet->type = type_of(bytes[header_size - 1]);
	packet->index = bytes[header_size - 1] & 7;
	if (header_size == 2) {
		packet->index |= (bytes[0] & 3U) << 3;
		if (packet->type != SPE_PAD && (bytes[0] > 0x23 || (packet->type != SPE_ADDRESS &&
								    packet->type != SPE_LATENCY)))
			packet->type = SPE_OTHER;
	}
	packet->payload = 0;
	if (left < header_size + 8) {
		memcpy(&packet->payload, bytes + header_size, packet->size - header_size);
		return true;
	}
	memcpy(&packet->payload, bytes + header_size, 8);
	if (packet->size - header_size < 8)
		packet->payload &= (UINT64_C(1) << 8 * (packet->size - header_size)) - 1;
	return true;
}

/* The top byte holds a tag or the exception level; bit 55 tells the kernel's half. */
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

struct spe_record {
	struct operation operation;
	uint64_t pc, ticks, context; /* or UNKNOWN */
	size_t end;
	bool empty; /* it has only padding */
};

static void take_packet(struct spe_record *record, const struct spe_packet *packet)
{
	struct operation *operation = &record->operation;
	uint64_t *addresses[] = { &record->pc, &operation->target, &operation->data_address };
	uint64_t *latencies[] = { &operation->latency, &operation->issue_latency,
				  &operation->translation_latency };

	if (packet->type == SPE_ADDRESS && packet->index < COUNT_OF(addresses))
		*addresses[packet->index] = virtual_address(packet->payload);
	else if (packet->type == SPE_LATENCY && packet->index < COUNT_OF(latencies))
		*latencies[packet->index] = packet->payload;
	else if (packet->type == SPE_EVENTS)
		operation->events = packet->payload;
	else if (packet->type == SPE_OPERATION)
		operation->kind = kind_of(packet);
	else if (packet->type == SPE_TIMESTAMP)
		record->ticks = packet->payload;
	else if (packet->type == SPE_CONTEXT)
		record->context = packet->payload;
	else if (packet->type == SPE_SOURCE)
		operation->data_source = packet->payload;
	else if (packet->type == SPE_ADDRESS && packet->index == ADDRESS_PHYSICAL)
		operation->physical_address = packet->payload << 8 >> 8;
}

/* False if the portion ends before the record does. */
static bool read_record(const struct portion *portion, size_t at, struct spe_record *record)
{
	struct spe_packet packet;

	*record = (struct spe_record){ { OPERATION_OTHER, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
					 UNKNOWN, UNKNOWN, UNKNOWN },
				       UNKNOWN,
				       UNKNOWN,
				       UNKNOWN,
				       portion->size,
				       true };
	while (read_packet(portion, at, &packet)) {
		at += packet.size;
		record->empty &= packet.type == SPE_PAD;
		take_packet(record, &packet);
		if (packet.type == SPE_END || packet.type == SPE_TIMESTAMP) {
			record->end = at;
			return true;
		}
	}
	record->empty &= at == portion->size;
	return false;
}

static uint64_t time_of(const struct decoding *decoding, const struct spe_record *record)
{
	return record->ticks == UNKNOWN ? UNKNOWN : decoding_time(decoding, record->ticks);
}

static void decode(void *state, const struct portion *portion, struct batch *batch)
{
	const struct decoding *decoding = state;
	struct owner owner = NOBODY;
	struct spe_record record;

	for (size_t at = 0; at < portion->size; at = record.end) {
		bool whole = read_record(portion, at, &record), named = record.context != UNKNOWN;
		uint64_t time = time_of(decoding, &record);

		if (!whole || record.pc == UNKNOWN) {
			if (!record.empty)
				batch_add_gap(batch, GAP_BAD, 0, record.end - at);
			continue;
		}
		if (!valid_at(&owner.validity, time) || named != (owner.by == OWNER_BY_CONTEXT) ||
		    (named && owner.tid != (int32_t)record.context)) {
			owner = named ? owner_by_context(decoding, portion->cpu,
							 (uint32_t)record.context, time)
				      : owner_by_records(decoding, portion, portion->cpu, time);
			batch_set_owner(batch, &owner);
		}
		batch_add(batch, (struct step){ time, record.pc,
						batch->operations.size / sizeof(record.operation),
						1, STEP_OPERATION, 0 });
		bytes_add(&batch->operations, &record.operation, sizeof(record.operation));
	}
}

static const char *name_of(const struct spe_packet *packet)
{
	static const char *const addresses[] = { "PC", "TGT", "VA", "PA", "PBT" };
	static const char *const operations[] = { "OTHER", "LD", "ST", "B" };
	static const char *const names[] = { "PAD", "END",         "TS",      "ADDR", "LAT",
					     "EV",  "DATA-SOURCE", "CONTEXT", NULL,   "UNKNOWN" };

	if (packet->type == SPE_ADDRESS && packet->index < COUNT_OF(addresses))
		return addresses[packet->index];
	return packet->type == SPE_OPERATION ? operations[kind_of(packet)] : names[packet->type];
}

static char *describe_events(char *at, uint64_t events)
{
	static const char *const names[] = {
		" exception",  " retired",    " l1d-access",   " l1d-refill", " tlb-access",
		" tlb-walk",   " not-taken",  " mispredicted", " llc-access", " llc-miss",
		" remote",     " misaligned", [16] = " txn",   " partial",    " empty",
		" l2d-access", " l2d-miss",   " modified",     " recent",     " snooped",
	};

	at = put_hex(at, "", events);
	for (events &= (1U << COUNT_OF(names)) - 1; events; events &= events - 1)
		if (names[__builtin_ctzll(events)])
			at = put_text(at, names[__builtin_ctzll(events)]);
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
	static const char *const latencies[] = { " total", " issue", " translation" };

	switch (packet->type) {
	case SPE_ADDRESS:
		return describe_address(at, packet);
	case SPE_LATENCY:
		at = put_decimal(at, "", packet->payload);
		return packet->index < COUNT_OF(latencies)
			       ? put_text(at, latencies[packet->index])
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

/* A record says whose it is, and when, only at its end. */
static size_t list_record(struct lister *lister, const struct decoding *decoding, size_t at)
{
	const struct portion *portion = lister->portion;
	enum packet_role role = PACKET_SYNC;
	struct spe_packet packet;
	struct spe_record record;

	read_record(portion, at, &record);
	lister->packet.time_ns = time_of(decoding, &record);
	lister->packet.context = (int32_t)record.context;
	for (; at < record.end && read_packet(portion, at, &packet); at += packet.size) {
		while (packet.type == SPE_PAD && packet.size < LONGEST_PADDING &&
		       at + packet.size < portion->size && !portion->bytes[at + packet.size])
			packet.size++;
		lister_emit(lister, name_of(&packet), packet.type == SPE_PAD ? PACKET_PLAIN : role,
			    at, packet.size,
			    lister->sink->terse ? lister->detail
						: describe(lister->detail, &packet));
		if (packet.type != SPE_PAD)
			role = PACKET_PLAIN;
	}
	lister_skip(lister, "BAD", at, record.end - at);
	return record.end;
}

static void list(void *state, const struct portion *portion, const struct packet_sink *sink)
{
	struct lister lister;

	lister_init(&lister, portion, sink);
	for (size_t at = 0; at < portion->size;)
		at = list_record(&lister, state, at);
}

const struct decoder arm_spe_decoder = {
	.source = &arm_spe_source,
	.content = CONTENT_OPERATIONS,
	.unit = "samples",
	.list = list,
	.decode = decode,
};
