/* Intel PT through libipt's encoder, and BTS. Both trace user space only. */
#include <err.h>
#include <intel-pt.h>
#include <string.h>

#include "decode/encode.h"

enum {
	TSC_PER_CTC = 16,
	MTC_PERIOD = 3,
	MTC_TICKS = TSC_PER_CTC << MTC_PERIOD,
	RETURN_STACK = 64,
	OVERFLOW_NS = 500000,
	IDLE_NS = 3000, /* so long before a turn, the CPU is idle */
	CONFIG_MTC = 1 << 9,
	CONFIG_TSC = 1 << 10,
	CONFIG_NORETCOMP = 1 << 11,
	CONFIG_BRANCH = 1 << 13 | 1,
	CONFIG_PERIOD_SHIFT = 14,
};

static struct tracer {
	struct pt_packet_tnt branches;
	uint64_t last_address, last_time, mtc;
	size_t next_psb;
	uint64_t returns[RETURN_STACK];
	size_t depth;
} tracers[CPUS];

static void put_packet(struct turn *turn, struct pt_packet packet)
{
	static struct pt_encoder *encoder;
	static uint8_t bytes[32];
	struct pt_config config = { sizeof(config), bytes, bytes + sizeof(bytes), .mtc_freq = 0 };
	int size;

	if (!encoder)
		encoder = pt_alloc_encoder(&config);
	pt_enc_sync_set(encoder, 0);
	size = pt_enc_next(encoder, &packet);
	if (size < 0)
		errx(1, "libipt: %s", pt_errstr(pt_errcode(size)));
	bytes_add(turn->out, bytes, (size_t)size);
}

static void flush(struct turn *turn)
{
	struct pt_packet_tnt *branches = &tracers[turn->buffer].branches;

	if (branches->bit_size)
		put_packet(turn, (struct pt_packet){ ppt_tnt_8, .payload.tnt = *branches });
	*branches = (struct pt_packet_tnt){ 0 };
}

static void put(struct turn *turn, struct pt_packet packet)
{
	flush(turn);
	put_packet(turn, packet);
}

static void put_branch(struct turn *turn, bool taken)
{
	struct pt_packet_tnt *branches = &tracers[turn->buffer].branches;

	branches->payload = branches->payload << 1 | taken;
	if (++branches->bit_size == 6)
		flush(turn);
}

static void put_address(struct turn *turn, enum pt_packet_type type, uint64_t address)
{
	uint64_t *last = &tracers[turn->buffer].last_address, changed = address ^ *last;
	enum pt_ip_compression form = !address        ? pt_ipc_suppressed
				      : changed >> 32 ? pt_ipc_sext_48
				      : changed >> 16 ? pt_ipc_update_32
						      : pt_ipc_update_16;

	put(turn, (struct pt_packet){ type, .payload.ip = { form, address } });
	if (address)
		*last = address;
}

static void put_time(struct turn *turn)
{
	if (turn->variant->untimed)
		return;
	put(turn, (struct pt_packet){ ppt_tsc, .payload.tsc = { turn->time } });
	put(turn,
	    (struct pt_packet){ ppt_tma, .payload.tma = { (uint16_t)(turn->time / TSC_PER_CTC),
							  turn->time % TSC_PER_CTC } });
	tracers[turn->buffer].mtc = turn->time / MTC_TICKS;
}

static void put_mode(struct turn *turn)
{
	put(turn,
	    (struct pt_packet){ ppt_mode, .payload.mode = { pt_mol_exec, { .exec = { 1, 0 } } } });
}

/* ADDRESS is 0 while nothing is traced. */
static void sync_if_due(struct turn *turn, uint64_t address)
{
	struct tracer *tracer = &tracers[turn->buffer];

	if (turn->out->size < tracer->next_psb)
		return;
	put(turn, (struct pt_packet){ .type = ppt_psb });
	tracer->next_psb = turn->out->size + turn->variant->psb_period;
	tracer->last_address = tracer->depth = 0;
	put_time(turn);
	if (address) {
		put_mode(turn);
		put_address(turn, ppt_fup, address);
	}
	put(turn, (struct pt_packet){ .type = ppt_psbend });
}

static void begin_pt(struct turn *turn, uint64_t address)
{
	struct turn idle = *turn;

	if (turn->variant->idle_psb && turn->time > tracers[turn->buffer].last_time + IDLE_NS)
		idle.time -= IDLE_NS;
	/*
	 * BDM70: a PSB+ just before a TIP.PGE has a FUP, although tracing is not yet enabled. In
	 * real trace, the TIP.PGE has its whole address all the same.
	 */
	sync_if_due(&idle, turn->variant->bdm70 ? address : 0);
	if (turn->variant->bdm70)
		tracers[turn->buffer].last_address = 0;
	tracers[turn->buffer].depth = 0;
	put_time(turn);
	put_mode(turn);
	put_address(turn, ppt_tip_pge, address);
}

static void end_pt(struct turn *turn, uint64_t next)
{
	if (!next)
		return;
	put_address(turn, ppt_fup, next);
	put_address(turn, ppt_tip_pgd, 0);
}

static void overflow_pt(struct turn *turn, uint64_t lost_at, uint64_t resume_at)
{
	struct tracer *tracer = &tracers[turn->buffer];

	if (turn->variant->cut_header) {
		put(turn, (struct pt_packet){ .type = ppt_psb });
		tracer->last_address = 0;
		put_time(turn);
		put_mode(turn);
		put_address(turn, ppt_fup, lost_at);
	}
	put(turn, (struct pt_packet){ .type = ppt_ovf });
	tracer->last_address = tracer->depth = 0;
	turn->time += OVERFLOW_NS;
	if (turn->variant->resync) {
		tracer->next_psb = 0;
		sync_if_due(turn, resume_at);
	} else {
		put_time(turn);
		put_address(turn, ppt_fup, resume_at);
	}
}

/* A return to where the last call came from is one bit. */
static void put_return(struct turn *turn, uint64_t target)
{
	struct tracer *tracer = &tracers[turn->buffer];

	if (tracer->depth && tracer->returns[--tracer->depth] == target &&
	    !turn->variant->noretcomp) {
		put_branch(turn, true);
	} else {
		tracer->depth = 0;
		put_address(turn, ppt_tip, target);
	}
}

static void run_pt(struct turn *turn, const struct instruction *instruction)
{
	struct tracer *tracer = &tracers[turn->buffer];
	enum instruction_kind kind = instruction->kind;

	sync_if_due(turn, instruction->address);
	if (!turn->variant->untimed && turn->time / MTC_TICKS != tracer->mtc) {
		tracer->mtc = turn->time / MTC_TICKS;
		put(turn, (struct pt_packet){ ppt_mtc, .payload.mtc = { (uint8_t)tracer->mtc } });
	}
	if (kind == CALL || kind == INDIRECT_CALL) {
		tracer->depth %= RETURN_STACK;
		tracer->returns[tracer->depth++] = instruction->address + instruction->size;
	}
	tracer->last_time = turn->time;
	if (kind == TRACED_TRAP)
		put_address(turn, ppt_fup, instruction->address);
	/* SKL014: a direct branch out of the filter gives no address. */
	if (instruction->leaves_filter)
		put_address(turn, ppt_tip_pgd,
			    kind == CALL || kind == JUMP ? 0 : instruction->next);
	else if (kind == TRAP)
		end_pt(turn, instruction->address);
	else if (kind == CONDITIONAL)
		put_branch(turn, is_taken(instruction));
	else if (kind == INDIRECT_CALL || kind == INDIRECT_JUMP || kind == TRACED_TRAP)
		put_address(turn, ppt_tip, instruction->next);
	else if (kind == RETURN)
		put_return(turn, instruction->next);
	else if (kind == SYSCALL)
		put_address(turn, ppt_tip_pgd, 0);
}

static void describe_pt(const struct variant *variant, struct bytes *words)
{
	const uint64_t info[] = { PMU_TYPE,
				  0,
				  1,
				  0,
				  1,
				  CONFIG_TSC,
				  CONFIG_NORETCOMP,
				  variant->per_thread ? 0
				  : variant->cpu_wide ? 3
						      : 2,
				  0,
				  !variant->per_thread,
				  CONFIG_MTC,
				  15 << CONFIG_PERIOD_SHIFT,
				  TSC_PER_CTC,
				  1,
				  2,
				  0,
				  variant->filter ? strlen(variant->filter) : 0 };

	bytes_add(words, info, sizeof(info));
	if (variant->filter)
		bytes_add_padded(words, variant->filter, 8);
}

const struct encoder pt_encoder = {
	"intel_pt",
	TRACE_INTEL_PT,
	CONFIG_BRANCH | CONFIG_TSC | CONFIG_MTC | MTC_PERIOD << CONFIG_PERIOD_SHIFT,
	describe_pt,
	begin_pt,
	end_pt,
	overflow_pt,
	run_pt,
};

static void run_bts(struct turn *turn, const struct instruction *instruction)
{
	const uint64_t record[] = { instruction->address, instruction->next, 0 };

	if (is_taken(instruction))
		bytes_add(turn->out, record, sizeof(record));
}

static void describe_bts(const struct variant *variant, struct bytes *words)
{
	const uint64_t info[] = { PMU_TYPE, 0, 1, 0, 1, 0 };

	(void)variant;
	bytes_add(words, info, sizeof(info));
}

const struct encoder bts_encoder = { "intel_bts", TRACE_INTEL_BTS, 0, describe_bts,
				     .run = run_bts };
