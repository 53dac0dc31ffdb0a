/* Indexes the packets of a PSB period, and synthesizes headers for restarting libipt. */
#include "decode/formats/intel_pt_index.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"

/* An MTC packet has eight bits of the crystal clock. The TMA packet before it has the low 16. */
static void on_mtc(struct pt_clock *clock, const struct pt_config *config, uint8_t payload)
{
	uint32_t ctc = (uint32_t)payload << config->mtc_freq;
	uint32_t known_bits = (UINT32_C(256) << config->mtc_freq) - 1;
	uint64_t ticks;

	if (!clock->has_tma || !config->cpuid_0x15_eax)
		return;
	ticks = (ctc - clock->ctc) & known_bits & (clock->has_mtc ? UINT32_MAX : UINT16_MAX);
	clock->tsc += ticks * config->cpuid_0x15_ebx / config->cpuid_0x15_eax - clock->fast_counter;
	clock->ctc = ctc;
	clock->cycles = clock->fast_counter = 0;
	clock->has_mtc = true;
}

void pt_clock_update(struct pt_clock *clock, const struct pt_config *config,
		     const struct pt_packet *packet)
{
	switch (packet->type) {
	case ppt_tsc:
		*clock = (struct pt_clock){ packet->payload.tsc.tsc,
					    .core_ratio = clock->core_ratio };
		break;
	case ppt_tma:
		clock->ctc = packet->payload.tma.ctc;
		clock->fast_counter = packet->payload.tma.fc;
		clock->has_tma = clock->tsc;
		break;
	case ppt_mtc:
		on_mtc(clock, config, packet->payload.mtc.ctc);
		break;
	case ppt_cyc:
		clock->cycles += packet->payload.cyc.value;
		break;
	case ppt_cbr:
		clock->core_ratio = packet->payload.cbr.ratio;
		break;
	default:
		break;
	}
}

static bool has_address(enum pt_packet_type type)
{
	return type == ppt_tip || type == ppt_tip_pge || type == ppt_tip_pgd || type == ppt_fup;
}

struct pt_index pt_index_build(const struct pt_config *config)
{
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(config);
	struct pt_flow_packet now = { .mode.csl = 1 };
	struct pt_index index = { 0 };
	uint64_t last_address = 0;
	struct pt_packet packet;

	(void)pt_pkt_sync_set(decoder, 0);
	while (pt_pkt_next(decoder, &packet, sizeof(packet)) > 0) {
		now.type = packet.type;
		now.offset = now.end;
		now.end += packet.size;
		now.address = has_address(packet.type)
				      ? pt_expand_address(&packet.payload.ip, &last_address)
				      : 0;
		pt_clock_update(&now.clock, config, &packet);
		if (packet.type == ppt_psb)
			last_address = 0;
		else if (packet.type == ppt_mode && packet.payload.mode.leaf == pt_mol_exec)
			now.mode = packet.payload.mode.bits.exec;
		else if (has_address(packet.type) || packet.type == ppt_ovf ||
			 packet.type == ppt_tnt_8 || packet.type == ppt_tnt_64)
			*ARRAY_ADD(index.packets, index.count) = now;
	}
	pt_pkt_free_decoder(decoder);
	return index;
}

static int compare_with_offset(const void *packet, const void *offset)
{
	return compare_u64(((const struct pt_flow_packet *)packet)->offset,
			   *(const uint64_t *)offset);
}

size_t pt_index_count_before(const struct pt_index *index, uint64_t offset)
{
	return lower_bound(&offset, index->packets, index->count, sizeof(*index->packets),
			   compare_with_offset);
}

/*
 * Except after an overflow, a FUP only gives the address of an event, and depends on the next
 * packet.
 */
const struct pt_flow_packet *pt_index_find_restart(const struct pt_index *index, size_t first,
						   size_t end, bool *overflowed)
{
	*overflowed = false;
	for (size_t i = first; i < index->count && index->packets[i].offset < end; i++) {
		const struct pt_flow_packet *packet = &index->packets[i];

		*overflowed |= packet->type == ppt_ovf;
		if (packet->address && packet->type != ppt_tip_pgd &&
		    (packet->type != ppt_fup || *overflowed))
			return packet;
	}
	return NULL;
}

size_t pt_write_restart_header(const struct pt_flow_packet *packet,
			       uint8_t header[PT_MAX_RESTART_HEADER])
{
	const struct pt_clock *clock = &packet->clock;
	const struct {
		bool wanted;
		struct pt_packet packet;
	} parts[] = {
		{ true, { .type = ppt_psb } },
		{ clock->tsc, { ppt_tsc, .payload.tsc = { clock->tsc } } },
		{ clock->has_tma,
		  { ppt_tma, .payload.tma = { (uint16_t)clock->ctc, clock->fast_counter } } },
		{ clock->core_ratio, { ppt_cbr, .payload.cbr = { clock->core_ratio } } },
		{ true, { ppt_mode, .payload.mode = { pt_mol_exec, { .exec = packet->mode } } } },
		{ true, { ppt_fup, .payload.ip = { pt_ipc_full, packet->address } } },
		{ true, { .type = ppt_psbend } },
		{ clock->cycles, { ppt_cyc, .payload.cyc = { clock->cycles } } },
	};
	struct pt_encoder *encoder;
	struct pt_config config;
	uint64_t size = 0;

	pt_config_init(&config);
	config.begin = header;
	config.end = header + PT_MAX_RESTART_HEADER;
	encoder = pt_alloc_encoder(&config);
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (parts[i].wanted)
			(void)pt_enc_next(encoder, &parts[i].packet);
	(void)pt_enc_get_offset(encoder, &size);
	pt_free_encoder(encoder);
	return size;
}
