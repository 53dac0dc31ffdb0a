/* Models OpenCSD's list of unresolved elements. See cs_etm_guard.h. */
#include "decode/formats/cs_etm_guard.h"

#include "base/numbers.h"

bool etm_is_address(ocsd_etmv4_i_pkt_type type)
{
	return type > ETM4_PKT_I_CTXT && type < ETM4_PKT_I_Q && type != ETE_PKT_I_TS_MARKER;
}

bool etm_is_context(ocsd_etmv4_i_pkt_type type)
{
	return type >= ETM4_PKT_I_CTXT && type <= ETM4_PKT_I_ADDR_CTXT_L_64IS1;
}

bool etm_is_atom(ocsd_etmv4_i_pkt_type type)
{
	return type >= ETM4_PKT_I_ATOM_F6 && type <= ETM4_PKT_I_ATOM_F3;
}

bool etm_is_source_address(ocsd_etmv4_i_pkt_type type)
{
	return type >= ETE_PKT_I_SRC_ADDR_MATCH && type <= ETE_PKT_I_SRC_ADDR_L_64IS1;
}

/* Elements beyond the speculation depth are committed at once, oldest first. */
static void hold(struct etm_guard *guard, uint64_t count)
{
	guard->held = min_u64(count, guard->room);
	guard->atoms = min_u64(guard->atoms, guard->held);
}

static void add_atoms(struct etm_guard *guard, uint64_t count)
{
	guard->atoms += count;
	guard->since_address += count;
	hold(guard, guard->held + count);
}

/* OpenCSD loses its place in the list if it drops an address that is not the newest entry. */
static void cover_addresses(struct etm_guard *guard)
{
	guard->atoms = min_u64(guard->atoms, guard->since_address);
}

static bool admit_before_start(struct etm_guard *guard, const ocsd_etmv4_i_pkt *packet)
{
	uint64_t max = guard->max_speculation;
	uint64_t unseen = packet->pkt_valid.bits.spec_depth_valid ? packet->curr_spec_depth : 0;

	if (guard->at_sync)
		guard->phase = ETM_AWAITS_INFO;
	if (guard->phase != ETM_AWAITS_INFO || packet->type != ETM4_PKT_I_TRACE_INFO)
		return true;
	if (unseen > max)
		return false;
	*guard = (struct etm_guard){ max, max - unseen, .phase = ETM_DECODES };
	return true;
}

static bool admit_cancel(struct etm_guard *guard, const ocsd_etmv4_i_pkt *packet)
{
	bool mispredicts = packet->type != ETM4_PKT_I_CANCEL_F1;

	/* OpenCSD would take a huge count for a negative one. */
	if (packet->cancel_elements > guard->max_speculation)
		return false;
	if (mispredicts)
		add_atoms(guard, packet->atom.num);
	guard->held = sub_sat(guard->held, packet->cancel_elements);
	guard->atoms = sub_sat(guard->atoms, packet->cancel_elements);
	guard->since_address = sub_sat(guard->since_address, packet->cancel_elements);
	return !mispredicts || guard->atoms;
}

/* An element other than an atom or an address. */
static void add_element(struct etm_guard *guard, const ocsd_etmv4_i_pkt *packet)
{
	ocsd_etmv4_i_pkt_type type = packet->type;
	bool is_q = type == ETM4_PKT_I_Q;

	/* When it commits a Q element, OpenCSD drops the next one too, and its count is off. */
	if (is_q)
		guard->room = 0;
	if (type == ETM4_PKT_I_EXCEPT || (is_q && !packet->Q_pkt.addr_present))
		guard->phase = ETM_AWAITS_ADDRESS;
	if (type == ETM4_PKT_I_EXCEPT || is_q || etm_is_source_address(type)) {
		guard->atoms = 0;
		hold(guard, guard->held + 1);
	} else if (type == ETE_PKT_I_TRANS_ST || type >= ETM4_PKT_I_DISCARD) {
		guard->atoms = 0;
	} else {
		cover_addresses(guard);
	}
}

void etm_guard_restart(struct etm_guard *guard)
{
	guard->phase = guard->at_sync ? ETM_AWAITS_INFO : ETM_AWAITS_SYNC;
}

bool etm_guard_admits(struct etm_guard *guard, const ocsd_etmv4_i_pkt *packet)
{
	ocsd_etmv4_i_pkt_type type = packet->type;

	guard->at_sync = type == ETM4_PKT_I_ASYNC;
	if (guard->phase < ETM_DECODES)
		return admit_before_start(guard, packet);
	if (guard->at_sync || type == ETM4_PKT_I_IGNORE || type == ETM4_PKT_I_TRACE_INFO)
		return true;
	if (etm_is_context(type))
		cover_addresses(guard);
	if (etm_is_address(type)) {
		guard->since_address = 0;
		guard->phase = ETM_DECODES;
	}
	if (etm_is_context(type) || etm_is_address(type))
		return true;
	/* An overflow may cut any sequence short, and so may the end of the trace. */
	if (guard->phase == ETM_AWAITS_ADDRESS && type < ETM4_PKT_I_DISCARD)
		return false;
	if (type >= ETM4_PKT_I_CANCEL_F1 && type <= ETM4_PKT_I_CANCEL_F3)
		return admit_cancel(guard, packet);
	if (type == ETM4_PKT_I_COMMIT || packet->pkt_valid.bits.commit_elem_valid)
		hold(guard, sub_sat(guard->held, packet->commit_elements));
	if (etm_is_atom(type))
		add_atoms(guard, packet->atom.num);
	else if (type != ETM4_PKT_I_COMMIT)
		add_element(guard, packet);
	return true;
}
