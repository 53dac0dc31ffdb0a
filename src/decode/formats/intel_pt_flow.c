/*
 * Decodes Intel PT instruction flow. Each PSB period (the trace from one PSB to the next) is
 * decoded on its own, so an error in one never affects the next, and the result does not depend on
 * the segment boundaries. A period that intel_pt_walk.c declines gets a libipt decoder. After
 * missing code, a new decoder restarts within the period, at the next address in the trace.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "decode/formats/intel_pt_period.h"

enum {
	MAX_IMAGES = 256,
	MAX_CACHED_BLOCKS = 1 << 18, /* about 100 bytes each */
	/* With the wrong code, the decoder can loop for ever without consuming any trace. */
	MAX_IDLE_BLOCKS = 1 << 16,
	/* How many indexed packets libipt may have read beyond the one that it is decoding. */
	MAX_READ_AHEAD = 4,
	/* Two status codes in addition to those of libipt. */
	PERIOD_ENDS = 1 << 30,
	FILTER_LEFT,
};

/* The state for decoding one PSB period with libipt. */
struct flow {
	struct pt_period period;
	struct pt_block_decoder *decoder;
	uint64_t address; /* where the last block began or ended */
	bool branched;    /* it ended with a call or an unconditional jump */
	bool enabled, overflowed;
	bool at_end; /* libipt has read all packets */

	/* These are for restarts. The first two are created on demand. */
	struct pt_index index;
	/* A copy of the trace with room before it, which synthesized headers overwrite. */
	struct bytes copy;
	size_t restart;  /* the packet of the index at which the decoder has restarted */
	uint64_t origin; /* the offset of the decoder's first byte, which may be negative */
	bool in_restart_header;
};

static uint64_t offset_of(const struct flow *flow)
{
	uint64_t offset = 0;

	(void)pt_blk_get_offset(flow->decoder, &offset);
	return flow->origin + offset;
}

/* Returns how many indexed packets libipt has read. */
static size_t packets_read(struct flow *flow)
{
	if (!flow->index.packets)
		flow->index = pt_index_build(&flow->period.config);
	return pt_index_count_before(&flow->index, offset_of(flow));
}

/* Returns the packet that has just led the flow to ADDRESS, or NULL if a direct branch did. */
static const struct pt_flow_packet *find_arrival(struct flow *flow, uint64_t address)
{
	size_t read = packets_read(flow);
	size_t first = max_u64(flow->restart, sub_sat(read, MAX_READ_AHEAD));

	while (read-- > first)
		if (flow->index.packets[read].address == address)
			return &flow->index.packets[read];
	return NULL;
}

static int read_user_code(struct flow *flow, uint8_t *buffer, size_t size, uint64_t address)
{
	struct validity ignored = ALWAYS;
	const struct region *region =
		machine_region(&flow->period.state->decoding->machine, flow->period.space, address,
			       flow->period.time_ns, &ignored);
	const struct pt_flow_packet *next;
	size_t known = 0;
	const uint8_t *code =
		region && region->image->dump ? region_code(region, address, &known) : NULL;

	if (code) {
		memcpy(buffer, code, min_u64(size, known));
		return (int)min_u64(size, known);
	}
	if (!region || !region->image->is_uprobes)
		return -pte_nomap;
	/* Pass the packet after the one that led here, if there is one. */
	next = find_arrival(flow, address);
	if (next && ++next == flow->index.packets + flow->index.count)
		next = NULL;
	return pt_read_uprobes_page(buffer, size, address, next);
}

/* libipt calls this for an address that is in none of the image's sections. */
static int read_other_code(uint8_t *buffer, size_t size, const struct pt_asid *asid,
			   uint64_t address, void *context)
{
	struct flow *flow = context;

	(void)asid;
	if (!is_kernel_address(address))
		return read_user_code(flow, buffer, size, address);
	size = machine_read_kernel_code(&flow->period.state->decoding->machine, address,
					flow->period.time_ns, buffer, size);
	return size ? (int)size : -pte_nomap;
}

static void update_owner(struct flow *flow)
{
	const struct machine_state *machine = &flow->period.state->decoding->machine;

	if (!pt_period_update_owner(&flow->period))
		return;
	if (machine->images.has_uprobes || machine->patches.changed_count || machine->dumps.count)
		(void)pt_image_set_callback(flow->period.image->image, read_other_code, flow);
	if (flow->decoder)
		(void)pt_blk_set_image(flow->decoder, flow->period.image->image);
}

/*
 * libipt reads ahead, so the last blocks before an overflow have the time after it. This corrects
 * them.
 */
static void on_overflow(struct batch *batch)
{
	struct step *steps = batch->steps;
	size_t first = batch->count;

	while (first && steps[first - 1].kind == STEP_RANGE &&
	       steps[first - 1].time_ns == steps[batch->count - 1].time_ns)
		first--;
	for (size_t i = first; first && steps[first - 1].kind == STEP_RANGE && i < batch->count;
	     i++)
		steps[i].time_ns = steps[first - 1].time_ns;
	batch_add_gap(batch, GAP_OVERFLOW, 0, UNKNOWN);
}

/* Returns false once the flow has reached the address at which the next PSB period starts. */
static bool on_event(struct flow *flow, const struct pt_event *event)
{
	if (event->has_tsc)
		pt_period_set_time(&flow->period, event->tsc);
	switch (event->type) {
	case ptev_exec_mode:
	case ptev_tsx:
		if (flow->in_restart_header) {
			flow->in_restart_header = false;
			break;
		}
		return !event->status_update || offset_of(flow) <= flow->period.size;
	case ptev_overflow:
		on_overflow(flow->period.batch);
		flow->overflowed = true;
		if (offset_of(flow) > flow->period.size)
			return false;
		update_owner(flow);
		break;
	case ptev_enabled:
		update_owner(flow);
		break;
	case ptev_async_branch:
		pt_period_add_step(&flow->period, STEP_INTERRUPT, event->variant.async_branch.from,
				   0);
		break;
	case ptev_async_disabled:
		pt_period_add_step(&flow->period, STEP_INTERRUPT, event->variant.async_disabled.at,
				   0);
		pt_period_add_step(&flow->period, STEP_PAUSE, 0, 0);
		break;
	case ptev_disabled:
		/* libipt 2.1 also reports a PSB+ that finds the trace already disabled. */
		if (!event->status_update)
			pt_period_add_step(&flow->period, STEP_PAUSE, 0, 0);
		break;
	case ptev_ptwrite:
		if (!flow->address)
			update_owner(flow);
		pt_period_add_step(&flow->period, STEP_VALUE,
				   event->ip_suppressed ? 0 : event->variant.ptwrite.ip,
				   event->variant.ptwrite.payload);
		break;
	default:
		break;
	}
	return true;
}

/* While tracing is disabled, the next PSB+ adds nothing to this period. */
static bool is_finished(const struct flow *flow)
{
	return !flow->enabled && offset_of(flow) > flow->period.size;
}

static int on_events(struct flow *flow, int status)
{
	while (status >= 0) {
		struct pt_event event;

		flow->enabled = !(status & pts_ip_suppressed);
		flow->at_end = status & pts_eos;
		if (!(status & pts_event_pending))
			return is_finished(flow) ? PERIOD_ENDS : status;
		status = pt_blk_event(flow->decoder, &event, sizeof(event));
		if (status < 0)
			break;
		if (!on_event(flow, &event))
			return PERIOD_ENDS;
	}
	/*
	 * With erratum BDM70, the next PSB+ has a FUP that is only explained by the TIP.PGE after
	 * it.
	 */
	return status != -pte_eos && is_finished(flow) ? PERIOD_ENDS : status;
}

/* With erratum SKL014 the TIP.PGD has no address, so libipt runs past the branch to ADDRESS. */
static bool has_left_filter(struct flow *flow, uint64_t address)
{
	size_t read;

	if (!flow->branched || !flow->period.image->filter.count ||
	    !pt_filter_excludes(&flow->period.image->filter, address))
		return false;
	read = packets_read(flow);
	/* The next period's PSB+ may follow the TIP.PGD. */
	read = min_u64(read, pt_index_count_before(&flow->index, flow->period.size));
	if (!read || flow->index.packets[read - 1].type != ppt_tip_pgd)
		return false;
	return !flow->index.packets[read - 1].address;
}

static int on_block(struct flow *flow)
{
	struct pt_block block = { 0 };
	uint32_t lost_mtc, lost_cyc;
	uint64_t tsc;
	int status = pt_blk_next(flow->decoder, &block, sizeof(block));
	enum branch branch = block.iclass == ptic_call     ? BRANCH_CALL
			     : block.iclass == ptic_return ? BRANCH_RETURN
							   : BRANCH_OTHER;

	if (has_left_filter(flow, block.ip))
		return FILTER_LEFT;
	flow->branched = block.iclass == ptic_call || block.iclass == ptic_jump;
	flow->address = block.ninsn ? block.end_ip : block.ip;
	if (!block.ninsn)
		return status;
	/*
	 * libipt 2.1 needs all three pointers. Without a time it succeeds too, and gives 0 or all
	 * ones.
	 */
	if (pt_blk_time(flow->decoder, &tsc, &lost_mtc, &lost_cyc) >= 0 && tsc && tsc != UINT64_MAX)
		pt_period_set_time(&flow->period, tsc);
	batch_add(flow->period.batch, (struct step){ flow->period.time_ns, block.ip, block.end_ip,
						     block.ninsn, STEP_RANGE, (uint8_t)branch });
	if (is_kernel_address(block.ip))
		update_owner(flow);
	return status;
}

static int on_blocks(struct flow *flow, int status)
{
	uint64_t checked = UNKNOWN;

	for (size_t count = 1; (status = on_events(flow, status)) >= 0 && status != PERIOD_ENDS;
	     count++) {
		status = on_block(flow);
		if (status == FILTER_LEFT)
			break;
		if (count % MAX_IDLE_BLOCKS)
			continue;
		if (checked == offset_of(flow))
			return -pte_bad_insn;
		checked = offset_of(flow);
	}
	return status;
}

/* Finds the period's first packet of type WANTED. A packet of type LAST ends the search. */
static bool find_packet(const struct flow *flow, enum pt_packet_type wanted,
			enum pt_packet_type last, struct pt_packet *packet)
{
	struct pt_config config = flow->period.config;
	struct pt_packet_decoder *decoder;
	int status;

	config.end = config.begin + flow->period.size;
	decoder = pt_pkt_alloc_decoder(&config);
	(void)pt_pkt_sync_set(decoder, 0);
	do
		status = pt_pkt_next(decoder, packet, sizeof(*packet));
	while (status >= 0 && packet->type != wanted && packet->type != last);
	pt_pkt_free_decoder(decoder);
	return status >= 0 && packet->type == wanted;
}

/* Decodes CONFIG's bytes, whose first PSB+ has the flow's time, until they end or fail. */
static int run_decoder(struct flow *flow, struct pt_config config)
{
	pt_blk_free_decoder(flow->decoder);
	flow->decoder = NULL;
	update_owner(flow);
	flow->decoder = pt_blk_alloc_decoder(&config);
	flow->address = 0;
	flow->branched = false;
	flow->enabled = true;
	flow->at_end = false;
	(void)pt_blk_set_image(flow->decoder, flow->period.image->image);
	return on_blocks(flow, pt_blk_sync_set(flow->decoder, 0));
}

static int restart_decoder(struct flow *flow, const struct pt_flow_packet *packet)
{
	struct pt_config config = flow->period.config;
	uint8_t header[PT_MAX_RESTART_HEADER];
	size_t header_size = pt_write_restart_header(packet, header);

	if (!flow->copy.size) {
		bytes_extend(&flow->copy, sizeof(header));
		bytes_add(&flow->copy, config.begin, (size_t)(config.end - config.begin));
	}
	config.begin = flow->copy.data + sizeof(header) + packet->end - header_size;
	config.end = flow->copy.data + flow->copy.size;
	memcpy(config.begin, header, header_size);
	flow->restart = (size_t)(packet - flow->index.packets);
	flow->origin = packet->end - header_size;
	flow->in_restart_header = true;
	if (packet->clock.tsc > (flow->period.tsc == UNKNOWN ? 0 : flow->period.tsc))
		pt_period_set_time(&flow->period, packet->clock.tsc);
	return run_decoder(flow, config);
}

/*
 * Skips to the next packet that gives an address to resume at, and returns it, or NULL if the
 * period has none. ARRIVAL, if not NULL, is the last packet to keep.
 */
static const struct pt_flow_packet *skip_to_address(struct flow *flow,
						    const struct pt_flow_packet *arrival,
						    bool is_gap)
{
	size_t first = arrival ? (size_t)(arrival - flow->index.packets) + 1 : packets_read(flow);
	struct step *last = &flow->period.batch->steps[flow->period.batch->count - 1];
	uint64_t bytes;
	const struct pt_flow_packet *next;
	bool overflowed;

	if (flow->copy.size)
		first = max_u64(first, flow->restart + 1);
	next = pt_index_find_restart(&flow->index, first, flow->period.size, &overflowed);
	bytes = sub_sat(next ? next->end : flow->period.size,
			arrival ? arrival->end : offset_of(flow));
	/* Missing code produces a single gap, however many indirect branches it has. */
	if (!is_gap)
		pt_period_add_step(&flow->period, STEP_PAUSE, 0, 0);
	else if (last->kind == STEP_GAP && last->detail == GAP_NO_CODE)
		last->value += bytes;
	else
		batch_add(flow->period.batch, (struct step){ flow->period.time_ns, flow->address,
							     bytes, 0, STEP_GAP, GAP_NO_CODE });
	if (overflowed)
		batch_add_gap(flow->period.batch, GAP_OVERFLOW, 0, UNKNOWN);
	flow->overflowed |= overflowed;
	return next;
}

/* Returns the packet to restart at after a decoder has stopped with STATUS, or NULL. */
static const struct pt_flow_packet *on_status(struct flow *flow, int status)
{
	if (status == FILTER_LEFT)
		return skip_to_address(flow, NULL, false);
	if (status == -pte_nomap)
		return skip_to_address(flow, find_arrival(flow, flow->address), true);
	/* The call that this compressed return belongs to was made before the restart. */
	if (status == -pte_retstack_empty && flow->copy.size)
		return skip_to_address(flow, NULL, true);
	/* This is how libipt 2.1 fails at the first branch after the end of the trace. */
	if (status == -pte_bad_query && flow->at_end)
		return NULL;
	if (status < 0 && status != -pte_eos)
		batch_add(flow->period.batch,
			  (struct step){ flow->period.time_ns, flow->address,
					 sub_sat(flow->period.size, offset_of(flow)), 0, STEP_GAP,
					 GAP_BAD });
	return NULL;
}

static void decode_with_libipt(struct pt_period period)
{
	struct flow flow = { .period = period };
	const struct pt_flow_packet *restart;
	struct pt_packet packet;
	int status;

	/* libipt 2.1 has no time yet when it has just read a PSB+, and the owner depends on it. */
	if (find_packet(&flow, ppt_tsc, ppt_psbend, &packet))
		pt_period_set_time(&flow.period, packet.payload.tsc.tsc);
	for (status = run_decoder(&flow, flow.period.config); (restart = on_status(&flow, status));)
		status = restart_decoder(&flow, restart);
	/*
	 * If there is no branch between two PSBs, libipt reads past the second before it reports an
	 * overflow.
	 */
	if (status == PERIOD_ENDS && !flow.overflowed && !flow.address &&
	    find_packet(&flow, ppt_ovf, ppt_invalid, &packet))
		on_overflow(flow.period.batch);
	pt_blk_free_decoder(flow.decoder);
	free(flow.index.packets);
	bytes_free(&flow.copy);
}

/* The PSB period extends from FROM to TO, and the next period's PSB+ from there to END. */
static void decode_period(struct pt_period period, size_t from, size_t to, size_t end)
{
	struct pt_state *state = period.state;

	if (state->images.count > MAX_IMAGES ||
	    (state->blocks && state->blocks->block_count > MAX_CACHED_BLOCKS))
		pt_state_drop_images(state);
	period.config = pt_state_config(state, period.segment, from, end);
	period.size = to - from;
	if (!state->libipt_only && pt_walk_period(period))
		state->walked_bytes += period.size;
	else
		decode_with_libipt(period);
}

/* Finds the next PSB, and the end of the status packets after it. */
static bool next_header(struct pt_packet_decoder *decoder, uint64_t *start, uint64_t *end)
{
	struct pt_packet packet;

	if (pt_pkt_sync_forward(decoder) < 0 || pt_pkt_get_offset(decoder, start) < 0 ||
	    pt_pkt_next(decoder, &packet, sizeof(packet)) < 0)
		return false;
	*end = *start + packet.size;
	while (pt_pkt_next(decoder, &packet, sizeof(packet)) > 0) {
		if (packet.type == ppt_psb) {
			(void)pt_pkt_sync_set(decoder, *start);
			(void)pt_pkt_next(decoder, &packet, sizeof(packet));
			break;
		}
		*end += packet.size;
		if (packet.type == ppt_psbend || packet.type == ppt_ovf)
			break;
	}
	return true;
}

void intel_pt_decode_flow(void *state, const struct segment *segment, struct batch *batch)
{
	struct pt_config config =
		pt_state_config(state, segment, 0, segment->size + segment->beyond);
	struct pt_packet_decoder *headers = pt_pkt_alloc_decoder(&config);
	struct pt_period period = {
		state, segment, batch, .tsc = UNKNOWN, .time_ns = UNKNOWN, .validity = NEVER
	};
	uint64_t from, to, end;

	if (!next_header(headers, &from, &end) || from > segment->size)
		from = segment->size;
	if (from)
		batch_add_gap(batch, GAP_UNSYNCED, 0, from);
	for (; from < segment->size; from = to) {
		if (!next_header(headers, &to, &end) || to > segment->size)
			to = end = segment->size;
		decode_period(period, from, to, end);
	}
	pt_pkt_free_decoder(headers);
}
