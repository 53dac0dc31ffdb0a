/* Configures libipt for a recording, and lists Intel PT packets. */
#include "decode/formats/intel_pt.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/formats/lister.h"

/* The indexes of words in the AUXTRACE_INFO record. */
enum {
	WORD_PMU_TYPE = 0,
	WORD_TIME_SHIFT = 1,
	WORD_TIME_MULT = 2,
	WORD_TIME_ZERO = 3,
	WORD_HAS_ZERO = 4,
	WORD_MTC_PERIOD_MASK = 11,
	WORD_RATIO_NUMERATOR = 12,
	WORD_RATIO_DENOMINATOR = 13,
	WORD_NOMINAL_RATIO = 15,
	WORD_FILTER_LENGTH = 16,
	WORD_FILTER = 17,
};

enum {
	PADDED_SIZE = 8, /* perf lists padding with the preceding packet, up to this size */
	TSC_BITS = 56,
};

static bool prepare(struct decoding *decoding, struct error *err)
{
	(void)err;
	if (!decoding->conversion.mult)
		decoding->conversion = (struct time_conversion){
			.shift = decoding_info(decoding, WORD_TIME_SHIFT),
			.mult = decoding_info(decoding, WORD_TIME_MULT),
			.zero = decoding_info(decoding, WORD_TIME_ZERO),
			.has_zero = decoding_info(decoding, WORD_HAS_ZERO),
		};
	return true;
}

/*
 * CPUID is like "GenuineIntel,6,85,4". libipt lists BDM70 and SKD022 for every Core and Xeon since
 * Skylake, and their workarounds do not affect trace that lacks the errata. So they are also
 * applied if the CPU is newer than libipt, or was not recorded.
 */
static void apply_errata(struct pt_config *config, const char *cpuid)
{
	const char *vendor = "GenuineIntel,";
	char *rest;

	if (cpuid && text_starts(cpuid, vendor)) {
		config->cpu.vendor = pcv_intel;
		config->cpu.family = (uint16_t)strtoul(cpuid + strlen(vendor), &rest, 10);
		config->cpu.model = (uint8_t)strtoul(rest + (*rest == ','), &rest, 10);
		config->cpu.stepping = (uint8_t)strtoul(rest + (*rest == ','), NULL, 10);
	}
	if (pt_cpu_errata(&config->errata, &config->cpu) < 0)
		config->errata.bdm70 = config->errata.skd022 = 1;
}

static uint8_t mtc_period(const struct decoding *decoding)
{
	uint64_t mask = decoding_info(decoding, WORD_MTC_PERIOD_MASK);

	for (size_t i = 0; mask && i < decoding->snapshot->event_count; i++) {
		const struct perf_event_attr *attr = &decoding->snapshot->events[i].attr.attr;

		if (attr->type == decoding_info(decoding, WORD_PMU_TYPE))
			return (attr->config & mask) >> __builtin_ctzll(mask) & 15;
	}
	return 0;
}

/*
 * Gives the size of the Event Trace packets CFE and EVD, which libipt 2.0 does not know. They do
 * not affect the flow.
 */
static int size_unknown(struct pt_packet_unknown *unknown, const struct pt_config *config,
			const uint8_t *at, void *context)
{
	int size = config->end - at < 2 || at[0] != 2 ? 0
		   : at[1] == 0x13                    ? 4
		   : at[1] == 0x53                    ? 11
						      : 0;

	(void)unknown;
	(void)context;
	if (!size)
		return -pte_bad_opc;
	return size > config->end - at ? -pte_eos : size;
}

static void *open_state(const struct decoding *decoding)
{
	struct pt_state *state = must_alloc(1, sizeof(*state));
	struct pt_config *config = &state->config;
	const struct snapshot *snapshot = decoding->snapshot;
	uint64_t length = decoding_info(decoding, WORD_FILTER_LENGTH);

	state->decoding = decoding;
	pt_config_init(config);
	config->decode.callback = size_unknown;
	config->cpuid_0x15_ebx = (uint32_t)decoding_info(decoding, WORD_RATIO_NUMERATOR);
	config->cpuid_0x15_eax = (uint32_t)decoding_info(decoding, WORD_RATIO_DENOMINATOR);
	config->nom_freq = (uint8_t)decoding_info(decoding, WORD_NOMINAL_RATIO);
	config->mtc_freq = mtc_period(decoding);
	config->flags.variant.block.end_on_call = 1;
	config->flags.variant.block.end_on_jump = 1;
	apply_errata(config, decoding->snapshot->machine.cpuid);
	if (length && length <= sub_sat(snapshot->trace_info_count, WORD_FILTER) * sizeof(uint64_t))
		pt_filters_parse(&state->filters, (const char *)&snapshot->trace_info[WORD_FILTER],
				 length);
	return state;
}

static void close_state(void *state)
{
	pt_state_drop_images(state);
	pt_filters_free(&((struct pt_state *)state)->filters);
	free(state);
}

struct pt_config pt_state_config(const struct pt_state *state, const struct segment *segment,
				 size_t from, size_t to)
{
	struct pt_config config = state->config;

	config.begin = segment->bytes + from;
	config.end = segment->bytes + to;
	return config;
}

uint64_t pt_state_time(const struct pt_state *state, const struct segment *segment, uint64_t tsc)
{
	uint64_t near = segment->chunk->reference, unused = 64 - TSC_BITS;

	if (near && near != UNKNOWN)
		tsc = near + (uint64_t)((int64_t)((tsc - near) << unused) >> unused);
	return decoding_time(state->decoding, tsc);
}

static const char *name_of(const struct pt_packet *packet)
{
	static const char *const names[] = {
		[ppt_pad] = "PAD",         [ppt_psb] = "PSB",        [ppt_psbend] = "PSBEND",
		[ppt_fup] = "FUP",         [ppt_tip] = "TIP",        [ppt_tip_pge] = "TIP.PGE",
		[ppt_tip_pgd] = "TIP.PGD", [ppt_tnt_8] = "TNT",      [ppt_tnt_64] = "TNT",
		[ppt_pip] = "PIP",         [ppt_vmcs] = "VMCS",      [ppt_cbr] = "CBR",
		[ppt_tsc] = "TSC",         [ppt_tma] = "TMA",        [ppt_mtc] = "MTC",
		[ppt_cyc] = "CYC",         [ppt_stop] = "TraceSTOP", [ppt_ovf] = "OVF",
		[ppt_mnt] = "MNT",         [ppt_exstop] = "EXSTOP",  [ppt_mwait] = "MWAIT",
		[ppt_pwre] = "PWRE",       [ppt_pwrx] = "PWRX",      [ppt_ptw] = "PTWRITE",
	};

	if (packet->type == ppt_mode)
		return packet->payload.mode.leaf == pt_mol_exec ? "MODE.Exec" : "MODE.TSX";
	if (packet->type == ppt_unknown)
		return packet->payload.unknown.packet[1] == 0x13 ? "CFE" : "EVD";
	return packet->type < COUNT_OF(names) && names[packet->type] ? names[packet->type]
								     : "UNKNOWN";
}

static char *describe_mode(char *at, const struct pt_packet_mode *mode)
{
	static const char *const widths[] = { "unknown", "16-bit", "32-bit", "64-bit" };

	if (mode->leaf == pt_mol_exec)
		return put_text(at, widths[pt_get_exec_mode(&mode->bits.exec)]);
	return put_text(at, mode->bits.tsx.abrt   ? "aborted"
			    : mode->bits.tsx.intx ? "inside"
						  : "outside");
}

static char *describe(char *at, const struct pt_packet *packet, uint64_t *last_address)
{
	const __typeof__(packet->payload) *of = &packet->payload;

	switch (packet->type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
		for (unsigned bit = packet->payload.tnt.bit_size; bit--;)
			*at++ = "NT"[packet->payload.tnt.payload >> bit & 1];
		return at;
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		if (of->ip.ipc == pt_ipc_suppressed)
			return put_text(at, "no address");
		return put_hex(at, "", pt_expand_address(&of->ip, last_address));
	case ppt_mtc:
		return put_hex(at, "", packet->payload.mtc.ctc);
	case ppt_cyc:
		return put_decimal(at, "", packet->payload.cyc.value);
	case ppt_psb:
		*last_address = 0;
		return at;
	case ppt_mode:
		return describe_mode(at, &of->mode);
	case ppt_pip:
		return put_text(put_hex(at, "", of->pip.cr3), of->pip.nr ? " guest" : "");
	case ppt_vmcs:
		return put_hex(at, "", of->vmcs.base);
	case ppt_cbr:
		return put_decimal(at, "", of->cbr.ratio);
	case ppt_tsc:
		return put_hex(at, "", of->tsc.tsc);
	case ppt_tma:
		return put_hex(put_hex(at, "ctc=", of->tma.ctc), " fc=", of->tma.fc);
	case ppt_mnt:
		return put_hex(at, "", of->mnt.payload);
	case ppt_mwait:
		return put_hex(put_hex(at, "hints=", of->mwait.hints), " ext=", of->mwait.ext);
	case ppt_pwre:
		return put_decimal(put_decimal(at, "state=", of->pwre.state), ".",
				   of->pwre.sub_state);
	case ppt_pwrx:
		return put_decimal(put_decimal(at, "last=", of->pwrx.last),
				   " deepest=", of->pwrx.deepest);
	case ppt_ptw:
		return put_hex(at, "", of->ptw.payload);
	default:
		return at;
	}
}

/* The time of a sync point is that of the TSC packet that follows it. */
static void note_time(struct lister *lister, const struct pt_state *state,
		      const struct pt_packet *packet, size_t at)
{
	const struct segment *segment = lister->segment;
	uint64_t tsc = packet->payload.tsc.tsc;
	size_t found;

	if (packet->type == ppt_tsc ||
	    intel_pt_source.first_timestamp(segment->bytes + at, min_u64(segment->size - at, 256),
					    &found, &tsc))
		lister->packet.time_ns = pt_state_time(state, segment, tsc);
}

/* Lists from the sync point at AT. Returns where the packets end. */
static size_t list_synced(struct lister *lister, const struct pt_state *state,
			  struct pt_packet_decoder *decoder, size_t at)
{
	const struct segment *segment = lister->segment;
	uint64_t last_address = 0;
	struct pt_packet packet;

	for (size_t size; pt_pkt_next(decoder, &packet, sizeof(packet)) > 0; at += size) {
		enum packet_role role = packet.type == ppt_psb   ? PACKET_SYNC
					: packet.type == ppt_ovf ? PACKET_ERROR
								 : PACKET_PLAIN;
		struct pt_packet padding;

		for (size = packet.size;
		     size < PADDED_SIZE && at + size < segment->size && !segment->bytes[at + size];
		     size++)
			(void)pt_pkt_next(decoder, &padding, sizeof(padding));
		if (packet.type == ppt_psb || packet.type == ppt_tsc)
			note_time(lister, state, &packet, at);
		lister_emit(lister, name_of(&packet), role, at, size,
			    lister->sink->terse ? lister->detail
						: describe(lister->detail, &packet, &last_address));
	}
	return at;
}

static void list(void *state, const struct segment *segment, const struct packet_sink *sink)
{
	struct pt_config config = pt_state_config(state, segment, 0, segment->size);
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	struct lister lister;
	size_t at = 0;
	uint64_t sync;

	lister_init(&lister, segment, sink);
	while (pt_pkt_sync_forward(decoder) >= 0 && pt_pkt_get_offset(decoder, &sync) >= 0) {
		lister_skip(&lister, at ? "BAD" : "UNSYNCED", at, sub_sat(sync, at));
		at = list_synced(&lister, state, decoder, sync);
	}
	lister_skip(&lister, at ? "BAD" : "UNSYNCED", at, segment->size - at);
	pt_pkt_free_decoder(decoder);
}

const struct decoder intel_pt_decoder = {
	.source = &intel_pt_source,
	.content = CONTENT_FLOW,
	.unit = "instructions",
	.prepare = prepare,
	.open = open_state,
	.close = close_state,
	.list = list,
	.decode = intel_pt_decode_flow,
};
