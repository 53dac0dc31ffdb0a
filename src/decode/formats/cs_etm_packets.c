/*
 * Formats CoreSight packets as text. OpenCSD's own formatting takes ten times as long as parsing
 * them.
 */
#include "decode/formats/cs_etm.h"
#include "decode/formats/lister.h"

static const char *name_of(ocsd_etmv4_i_pkt_type type)
{
#define ETM4(name) [ETM4_PKT_##name] = #name
#define ETE(name) [ETE_PKT_##name] = #name
	static const char *const names[] = {
		[ETM4_PKT_I_NOTSYNC] = "I_NOT_SYNC",
		ETM4(I_INCOMPLETE_EOT),
		ETM4(I_BAD_SEQUENCE),
		ETM4(I_BAD_TRACEMODE),
		ETM4(I_RESERVED),
		ETM4(I_RESERVED_CFG),
		ETM4(I_EXTENSION),
		ETM4(I_TRACE_INFO),
		ETM4(I_TIMESTAMP),
		ETM4(I_TRACE_ON),
		ETM4(I_FUNC_RET),
		ETM4(I_EXCEPT),
		ETM4(I_EXCEPT_RTN),
		ETM4(I_CCNT_F1),
		ETM4(I_CCNT_F2),
		ETM4(I_CCNT_F3),
		ETM4(I_NUM_DS_MKR),
		ETM4(I_UNNUM_DS_MKR),
		ETM4(I_COMMIT),
		ETM4(I_CANCEL_F1),
		ETM4(I_CANCEL_F1_MISPRED),
		ETM4(I_MISPREDICT),
		ETM4(I_CANCEL_F2),
		ETM4(I_CANCEL_F3),
		ETM4(I_COND_I_F1),
		ETM4(I_COND_I_F2),
		ETM4(I_COND_I_F3),
		ETM4(I_COND_FLUSH),
		ETM4(I_COND_RES_F1),
		ETM4(I_COND_RES_F2),
		ETM4(I_COND_RES_F3),
		ETM4(I_COND_RES_F4),
		ETM4(I_IGNORE),
		ETM4(I_EVENT),
		ETM4(I_CTXT),
		ETM4(I_ADDR_CTXT_L_32IS0),
		ETM4(I_ADDR_CTXT_L_32IS1),
		ETM4(I_ADDR_CTXT_L_64IS0),
		ETM4(I_ADDR_CTXT_L_64IS1),
		ETM4(I_ADDR_MATCH),
		ETM4(I_ADDR_S_IS0),
		ETM4(I_ADDR_S_IS1),
		ETM4(I_ADDR_L_32IS0),
		ETM4(I_ADDR_L_32IS1),
		ETM4(I_ADDR_L_64IS0),
		ETM4(I_ADDR_L_64IS1),
		ETM4(I_Q),
		ETM4(I_ATOM_F1),
		ETM4(I_ATOM_F2),
		ETM4(I_ATOM_F3),
		ETM4(I_ATOM_F4),
		ETM4(I_ATOM_F5),
		ETM4(I_ATOM_F6),
		ETM4(I_ASYNC),
		ETM4(I_DISCARD),
		ETM4(I_OVERFLOW),
		ETE(I_TRANS_ST),
		ETE(I_TRANS_COMMIT),
		ETE(I_TRANS_FAIL),
		ETE(I_TS_MARKER),
		ETE(I_PE_RESET),
		ETE(I_SRC_ADDR_MATCH),
		ETE(I_SRC_ADDR_S_IS0),
		ETE(I_SRC_ADDR_S_IS1),
		ETE(I_SRC_ADDR_L_32IS0),
		ETE(I_SRC_ADDR_L_32IS1),
		ETE(I_SRC_ADDR_L_64IS0),
		ETE(I_SRC_ADDR_L_64IS1),
	};

	return type < COUNT_OF(names) && names[type] ? names[type] : "I_UNKNOWN";
}

static char *describe_context(char *at, const etmv4_context_t *context)
{
	if (!context->updated)
		return put_text(at, " same");
	at = put_decimal(put_decimal(at, " el", context->EL), " ns=", context->NS);
	at = put_text(at, context->SF ? " aarch64" : " aarch32");
	if (context->updated_c)
		at = put_decimal(at, " context=", context->ctxtID);
	return context->updated_v ? put_decimal(at, " vmid=", context->VMID) : at;
}

static char *describe(char *at, const ocsd_etmv4_i_pkt *packet)
{
	ocsd_etmv4_i_pkt_type type = packet->type;

	if (etm_is_atom(type)) {
		*at++ = ' ';
		for (unsigned i = 0; i < packet->atom.num && i < 32; i++)
			*at++ = "NE"[packet->atom.En_bits >> i & 1];
		return at;
	}
	if (etm_is_address(type) || etm_is_source_address(type))
		at = put_hex(at, " ", packet->v_addr.val);
	if (etm_is_context(type))
		return describe_context(at, &packet->context);
	if (type == ETM4_PKT_I_TIMESTAMP)
		return put_hex(at, " ", packet->ts.timestamp);
	if (type == ETM4_PKT_I_EXCEPT)
		return put_decimal(at, " type=", packet->exception_info.exceptionType);
	if (type == ETM4_PKT_I_TRACE_INFO)
		return put_hex(at, " info=", packet->trace_info.val);
	if (type >= ETM4_PKT_I_CCNT_F2 && type <= ETM4_PKT_I_CCNT_F3)
		return put_decimal(at, " cycles=", packet->cycle_count);
	if (type == ETM4_PKT_I_COMMIT)
		return put_decimal(at, " elements=", packet->commit_elements);
	return type == ETM4_PKT_I_EVENT ? put_hex(at, " ", packet->event_val) : at;
}

static enum packet_role role_of(ocsd_etmv4_i_pkt_type type)
{
	if (type == ETM4_PKT_I_ASYNC)
		return PACKET_SYNC;
	return type >= ETM4_PKT_I_OVERFLOW && type < ETE_PKT_I_PE_RESET ? PACKET_ERROR
									: PACKET_PLAIN;
}

/* BYTES holds only the packet, without the sink's formatter frames. */
void etm_list_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
		     const void *packet, uint32_t size, const uint8_t *bytes)
{
	struct etm_unit *unit = (struct etm_unit *)context;
	const struct packet_sink *sink = unit->state->sink;
	uint64_t near = unit->state->segment->offset;
	const ocsd_etmv4_i_pkt *parsed = packet;
	char detail[PACKET_DETAIL_SIZE], *end = detail;

	if (op != OCSD_OP_DATA)
		return;
	/*
	 * OpenCSD delivers the bytes before a sync point in small groups. Count them as one packet.
	 */
	if (sink->terse && unit->lost && parsed->type == ETM4_PKT_I_NOTSYNC)
		return;
	unit->lost = parsed->type == ETM4_PKT_I_NOTSYNC;
	if (parsed->type == ETM4_PKT_I_TIMESTAMP && unit->timed)
		unit->time_ns = decoding_time(unit->state->decoding, parsed->ts.timestamp);
	else if (etm_is_context(parsed->type) &&
		 (unit->pid_in_vmid ? parsed->context.updated_v : parsed->context.updated_c))
		unit->context = (int32_t)(unit->pid_in_vmid ? parsed->context.VMID
							    : parsed->context.ctxtID);
	if (!sink->terse && unit->cpu >= 0)
		end = put_decimal(end, "cpu=", (uint32_t)unit->cpu);
	if (!sink->terse)
		end = describe(end, parsed);
	sink->take(sink->context,
		   &(struct packet){ name_of(parsed->type),
				     near + (uint64_t)(int32_t)((uint32_t)index - (uint32_t)near),
				     bytes, size, role_of(parsed->type), detail,
				     (size_t)(end - detail), unit->cpu, unit->context,
				     unit->time_ns });
}

void etm_list(void *context, const struct segment *segment, const struct packet_sink *sink)
{
	struct etm_state *state = context;
	struct lister lister;
	size_t skipped;

	state->sink = sink;
	etm_process(state, segment);
	skipped = min_u64(state->skipped, segment->size);
	lister_init(&lister, segment, sink);
	lister_skip(&lister, "BAD", segment->size - skipped, skipped);
}
