/* Decodes CoreSight instruction flow. The trace of one sink may interleave many CPUs. */
#include <string.h>

#include "decode/formats/cs_etm.h"

/* The types of exception between these two are traps and debug exceptions, BRK among them. */
enum {
	EXCEPTION_CALL = 2,
	EXCEPTION_ALIGNMENT = 10,
};

static struct etm_unit *unit_of(const struct etm_state *state, uint8_t id)
{
	return state->units[state->raw ? 0 : id % TRACE_IDS];
}

static void find_owner(struct etm_unit *unit)
{
	const struct etm_state *state = unit->state;

	if (valid_at(&unit->owner.validity, unit->time_ns))
		return;
	if (unit->context >= 0)
		unit->owner = owner_by_context(state->decoding, unit->cpu, (uint32_t)unit->context,
					       unit->time_ns);
	else
		unit->owner =
			owner_by_records(state->decoding, state->segment, unit->cpu, unit->time_ns);
	unit->space = machine_address_space(&state->decoding->machine, unit->owner.pid,
					    unit->time_ns, &unit->owner.validity);
}

/* The kernel emulates all branches (arm_probe_decode_insn()), so a NOP fits any uprobe's slot. */
static uint32_t read_uprobe_slots(uint32_t size, uint8_t *out)
{
	static const uint8_t nop[] = { 0x1f, 0x20, 0x03, 0xd5 };

	for (uint32_t i = 0; i < size; i++)
		out[i] = nop[i % sizeof(nop)];
	return size;
}

uint32_t etm_read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
		       uint8_t id, uint32_t size, uint8_t *out)
{
	const struct etm_state *state = context;
	struct etm_unit *unit = unit_of(state, id);
	struct validity ignored = ALWAYS;
	const struct region *region;
	const uint8_t *code;
	size_t held;

	(void)space;
	if (!unit)
		return 0;
	find_owner(unit);
	region = machine_region(&state->decoding->machine, unit->space, address, unit->time_ns,
				&ignored);
	if (region && region->image->is_uprobes)
		return read_uprobe_slots((uint32_t)min_u64(size, region->end - address), out);
	code = region ? region_code(region, address, &held) : NULL;
	if (!code)
		return 0;
	memcpy(out, code, min_u64(size, held));
	return (uint32_t)min_u64(size, held);
}

static void add_step(struct etm_unit *unit, struct step step)
{
	/* A pause belongs to the thread that was running, even if another runs by now. */
	if (step.kind == STEP_RANGE || step.kind == STEP_INTERRUPT || !unit->owner.by)
		find_owner(unit);
	batch_set_owner(unit->state->batch, &unit->owner);
	step.time_ns = unit->time_ns;
	batch_add(unit->state->batch, step);
}

static void add_gap(struct etm_unit *unit, enum gap_reason reason, uint64_t address)
{
	if (!unit->lost || reason == GAP_OVERFLOW)
		add_step(unit, (struct step){ 0, address, UNKNOWN, 0, STEP_GAP, (uint8_t)reason });
	unit->lost = true;
}

/*
 * OpenCSD passes each packet to this monitor before acting on it. Changing its type is the only way
 * to reject it.
 */
void etm_check_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
		      const void *packet, uint32_t size, const uint8_t *bytes)
{
	struct etm_unit *unit = (struct etm_unit *)context;

	(void)index;
	(void)size;
	(void)bytes;
	if (op != OCSD_OP_DATA || etm_guard_admits(&unit->guard, packet))
		return;
	((ocsd_etmv4_i_pkt *)packet)->type = ETM4_PKT_I_BAD_SEQUENCE;
	add_gap(unit, GAP_BAD, 0);
}

static enum branch branch_of(const ocsd_generic_trace_elem *range)
{
	if (!range->last_instr_exec || range->last_i_subtype == OCSD_S_INSTR_NONE)
		return BRANCH_OTHER;
	return range->last_i_subtype == OCSD_S_INSTR_BR_LINK ? BRANCH_CALL : BRANCH_RETURN;
}

static void on_context(struct etm_unit *unit, const ocsd_pe_context *context)
{
	if (!(unit->pid_in_vmid ? context->vmid_valid : context->ctxt_id_valid))
		return;
	unit->context = (int32_t)(unit->pid_in_vmid ? context->vmid : context->context_id);
	unit->owner.validity = NEVER;
}

static void report_unsynced(struct etm_unit *unit)
{
	ocsd_decode_stats_t *counts;

	if (ocsd_dt_get_decode_stats(unit->state->tree, unit->id, &counts) != OCSD_OK ||
	    counts->channel_unsynced <= unit->unsynced)
		return;
	batch_add_gap(unit->state->batch, GAP_UNSYNCED, 0,
		      counts->channel_unsynced - unit->unsynced);
	unit->unsynced = counts->channel_unsynced;
}

static void on_exception(struct etm_unit *unit, const ocsd_generic_trace_elem *exception)
{
	bool may_be_breakpoint = exception->exception_number > EXCEPTION_CALL &&
				 exception->exception_number < EXCEPTION_ALIGNMENT;

	if (exception->excep_ret_addr && !unit->lost)
		add_step(unit, (struct step){
				       .address = exception->en_addr,
				       .kind = STEP_INTERRUPT,
				       .detail = may_be_breakpoint ? 0 : INTERRUPT_NO_BREAKPOINT });
}

static void on_element(struct etm_unit *unit, const ocsd_generic_trace_elem *element)
{
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		add_step(unit, (struct step){ 0, element->st_addr,
					      element->en_addr - element->last_instr_sz,
					      element->num_instr_range, STEP_RANGE,
					      (uint8_t)branch_of(element) });
		unit->lost = false;
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		on_exception(unit, element);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW && !unit->lost)
			add_gap(unit, GAP_OVERFLOW, 0);
		else if (unit->owner.by)
			add_step(unit, (struct step){ .kind = STEP_PAUSE });
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		on_context(unit, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		if (unit->timed)
			unit->time_ns = decoding_time(unit->state->decoding, element->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		find_owner(unit);
		add_gap(unit, GAP_NO_CODE, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		add_gap(unit, GAP_MISSING, 0);
		break;
	default:
		break;
	}
}

ocsd_datapath_resp_t etm_on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
				    const ocsd_generic_trace_elem *element)
{
	struct etm_unit *unit = unit_of(context, id);

	(void)index;
	if (unit && element->elem_type == OCSD_GEN_TRC_ELEM_NO_SYNC) {
		unsync_info_t why = element->unsync_eot_info;

		if (unit->synced)
			add_gap(unit,
				why == UNSYNC_OVERFLOW || why == UNSYNC_DISCARD ? GAP_OVERFLOW
										: GAP_BAD,
				0);
		unit->synced = false;
		etm_guard_restart(&unit->guard);
	} else if (unit && element->elem_type != OCSD_GEN_TRC_ELEM_EO_TRACE) {
		if (!unit->synced)
			report_unsynced(unit);
		unit->synced = true;
		on_element(unit, element);
	}
	return OCSD_RESP_CONT;
}

void etm_decode(void *context, const struct segment *segment, struct batch *batch)
{
	struct etm_state *state = context;

	state->batch = batch;
	etm_process(state, segment);
	if (state->skipped)
		batch_add_gap(batch, GAP_BAD, 0, state->skipped);
	for (size_t i = 0; segment->closing && i < TRACE_IDS; i++) {
		if (state->units[i] && state->units[i]->owner.by)
			add_step(state->units[i], (struct step){ .kind = STEP_PAUSE });
		if (state->units[i])
			report_unsynced(state->units[i]);
	}
}
