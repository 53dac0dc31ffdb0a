/*
 * Follows Intel PT through cached basic blocks. It knows only what ordinary trace has: branches,
 * interrupts and system calls in 64-bit code that is in a file, with TSC and MTC timing. At
 * anything else it gives up, and libipt decodes the period instead.
 *
 * A block gets the time of the packet that decides its branch, or of the last such packet. The
 * packet formats are those of the Intel SDM, volume 3, "Packet Definitions".
 */
#include <string.h>

#include "decode/formats/intel_pt_period.h"

enum {
	RETURN_STACK_SIZE = 64, /* as in the hardware */
	/* With the wrong code, direct branches can loop for ever without consuming any trace. */
	MAX_IDLE_BLOCKS = 1 << 12,
	NO_BITS = 1, /* a TNT packet's stop bit, with no branches after it */
};

/* What read_packet() found. The first four are the low five bits of the packet's header. */
enum flow_packet {
	FOUND_PGD = 0x01,
	FOUND_TIP = 0x0d,
	FOUND_PGE = 0x11,
	FOUND_FUP = 0x1d,
	FOUND_NOTHING, /* or only status and timing */
	FOUND_TNT,
	FOUND_PSB,
	FOUND_PSBEND,
	FOUND_UNUSUAL,
};

struct pt_walk {
	struct pt_period period;
	struct block_cache *blocks;
	const uint8_t *at;
	struct pt_clock clock;
	uint64_t last_address; /* against which addresses are compressed */
	bool in_header;
	bool has_mode; /* a packet since the PSB has said that the code is 64-bit */

	uint64_t bits;      /* the unused branches of a TNT packet are the low BIT_COUNT bits */
	unsigned bit_count; /* the oldest is the highest */
	uint64_t payload;   /* the address in the latest packet, or 0 */

	uint64_t returns[RETURN_STACK_SIZE];
	unsigned return_top, return_count;
};

static size_t bytes_left(const struct pt_walk *walk)
{
	return (size_t)(walk->period.config.end - walk->at);
}

/* Reads a little-endian number of at most eight bytes. */
static bool take(struct pt_walk *walk, unsigned size, uint64_t *value)
{
	*value = 0;
	if (bytes_left(walk) >= sizeof(*value)) {
		memcpy(value, walk->at, sizeof(*value));
		*value &= size == sizeof(*value) ? UINT64_MAX : (UINT64_C(1) << 8 * size) - 1;
	} else if (bytes_left(walk) >= size) {
		memcpy(value, walk->at, size);
	} else {
		return false;
	}
	walk->at += size;
	return true;
}

static enum flow_packet load_bits(struct pt_walk *walk, uint64_t bits)
{
	if (bits <= NO_BITS || walk->bit_count || walk->in_header)
		return FOUND_UNUSUAL;
	walk->bits = bits;
	walk->bit_count = 63 - (unsigned)__builtin_clzll(bits);
	return FOUND_TNT;
}

static enum flow_packet read_address(struct pt_walk *walk, uint8_t header)
{
	static const int8_t sizes[] = { 0, 2, 4, 6, 6, -1, 8, -1 };
	struct pt_packet_ip ip = { header >> 5, 0 };

	if (sizes[ip.ipc] < 0 || !take(walk, (unsigned)sizes[ip.ipc], &ip.ip))
		return FOUND_UNUSUAL;
	walk->payload = pt_expand_address(&ip, &walk->last_address);
	return header & 0x1f;
}

static enum flow_packet read_timing(struct pt_walk *walk, enum pt_packet_type type, unsigned size)
{
	struct pt_packet packet = { .type = type };
	uint64_t value;

	if (!take(walk, size, &value))
		return FOUND_UNUSUAL;
	if (type == ppt_tsc)
		packet.payload.tsc.tsc = value;
	else if (type == ppt_mtc)
		packet.payload.mtc.ctc = (uint8_t)value;
	else if (walk->clock.tsc && !walk->clock.has_tma && !(value >> 33))
		packet.payload.tma = (struct pt_packet_tma){ (uint16_t)value, value >> 24 & 0x1ff };
	else
		return FOUND_UNUSUAL;
	pt_clock_update(&walk->clock, &walk->period.config, &packet);
	if (walk->clock.tsc)
		pt_period_set_time(&walk->period, walk->clock.tsc);
	return FOUND_NOTHING;
}

static enum flow_packet read_mode(struct pt_walk *walk)
{
	enum {
		EXEC_64_BIT = 0x01,
		EXEC_INTERRUPT_FLAG = 0x04,
		OUTSIDE_TRANSACTION = 0x20,
	};
	uint64_t mode;

	if (!take(walk, 1, &mode))
		return FOUND_UNUSUAL;
	if (mode == OUTSIDE_TRANSACTION && walk->in_header)
		return FOUND_NOTHING;
	if ((mode & ~(uint64_t)EXEC_INTERRUPT_FLAG) != EXEC_64_BIT)
		return FOUND_UNUSUAL;
	walk->has_mode = true;
	return FOUND_NOTHING;
}

static enum flow_packet read_extended(struct pt_walk *walk)
{
	enum {
		CBR = 0x03,
		PSBEND = 0x23,
		PIP = 0x43,
		TMA = 0x73,
		PSB = 0x82,
		LONG_TNT = 0xa3,
		VMCS = 0xc8,
	};
	uint64_t opcode, value;

	if (!take(walk, 1, &opcode))
		return FOUND_UNUSUAL;
	switch (opcode) {
	case CBR:
		return take(walk, 2, &value) && (uint8_t)value ? FOUND_NOTHING : FOUND_UNUSUAL;
	case PIP:
		return take(walk, 6, &value) ? FOUND_NOTHING : FOUND_UNUSUAL;
	case VMCS:
		return walk->in_header && take(walk, 5, &value) ? FOUND_NOTHING : FOUND_UNUSUAL;
	case TMA:
		return read_timing(walk, ppt_tma, 5);
	case LONG_TNT:
		return take(walk, 6, &value) ? load_bits(walk, value) : FOUND_UNUSUAL;
	case PSB:
		return FOUND_PSB;
	case PSBEND:
		return FOUND_PSBEND;
	default:
		return FOUND_UNUSUAL;
	}
}

static enum flow_packet read_other(struct pt_walk *walk, uint8_t header)
{
	enum {
		PAD = 0x00,
		EXTENDED = 0x02,
		TSC = 0x19,
		MTC = 0x59,
		MODE = 0x99,
	};

	switch (header) {
	case PAD:
		return FOUND_NOTHING;
	case EXTENDED:
		return read_extended(walk);
	case TSC:
		return read_timing(walk, ppt_tsc, 7);
	case MTC:
		return read_timing(walk, ppt_mtc, 1);
	case MODE:
		return read_mode(walk);
	default:
		return FOUND_UNUSUAL;
	}
}

/* Reads up to and including the next packet that is not status or timing. */
static inline enum flow_packet read_packet(struct pt_walk *walk)
{
	const uint32_t with_address =
		1U << FOUND_PGD | 1U << FOUND_TIP | 1U << FOUND_PGE | 1U << FOUND_FUP;

	while (bytes_left(walk)) {
		uint8_t header = *walk->at++;
		enum flow_packet found;

		if (!(header & 1) && header > 2)
			return load_bits(walk, header >> 1);
		if (with_address >> (header & 0x1f) & 1)
			return read_address(walk, header);
		found = read_other(walk, header);
		if (found != FOUND_NOTHING)
			return found;
	}
	return FOUND_UNUSUAL;
}

/* Reads the PSB+ at OFFSET. PAYLOAD is then the flow's address, or 0 if tracing is disabled. */
static bool read_header(struct pt_walk *walk, size_t offset)
{
	enum {
		PSB_SIZE = 16
	};
	enum flow_packet found;

	walk->at = walk->period.config.begin + offset + PSB_SIZE;
	walk->payload = walk->last_address = 0;
	walk->has_mode = false;
	walk->in_header = true;
	found = read_packet(walk);
	if (found == FOUND_FUP && walk->payload)
		found = read_packet(walk);
	walk->in_header = false;
	return found == FOUND_PSBEND && (walk->has_mode || !walk->payload);
}

/* After FOUND_PSB, returns whether that is the PSB of the next period. */
static bool is_at_end(const struct pt_walk *walk)
{
	return walk->at - 2 == walk->period.config.begin + walk->period.size;
}

static inline void add_range(struct pt_walk *walk, uint64_t address, const struct code_block *block)
{
	static const uint8_t branches[] = { [END_CALL] = BRANCH_CALL,
					    [END_INDIRECT_CALL] = BRANCH_CALL,
					    [END_RETURN] = BRANCH_RETURN,
					    [END_FAR] = BRANCH_OTHER };
	struct batch *batch = walk->period.batch;
	struct step *step;

	if (batch->count == batch->capacity)
		batch_grow(batch);
	step = &batch->steps[batch->count++];
	step->time_ns = walk->period.time_ns;
	step->address = address;
	step->value = address + block->last;
	step->count = block->count;
	step->kind = STEP_RANGE;
	step->detail = branches[block->end];
}

static inline void push_return(struct pt_walk *walk, uint64_t address)
{
	walk->returns[walk->return_top++ % RETURN_STACK_SIZE] = address;
	walk->return_count += walk->return_count < RETURN_STACK_SIZE;
}

static inline unsigned take_bit(struct pt_walk *walk)
{
	return walk->bits >> --walk->bit_count & 1;
}

/* Returns where a compressed return leads, or 0. */
static inline uint64_t pop_return(struct pt_walk *walk)
{
	if (!take_bit(walk) || !walk->return_count)
		return 0;
	walk->return_count--;
	return walk->returns[--walk->return_top % RETURN_STACK_SIZE];
}

/* Adds the part of BLOCK, at ADDRESS, that ran before the instruction at STOP. */
static bool add_part(struct pt_walk *walk, uint64_t address, const struct code_block *block,
		     uint64_t stop)
{
	struct code_block part;

	/* With erratum SKD022, a VM entry that has run looks like one that was interrupted. */
	if (block->end == END_FAR && stop == address + block->last && is_kernel_address(stop))
		return false;
	if (stop == address)
		return true;
	if (!block_cut(walk->blocks, block, stop - address, &part))
		return false;
	add_range(walk, address, &part);
	if (is_kernel_address(address))
		pt_period_update_owner(&walk->period);
	return true;
}

/*
 * Follows the flow from ADDRESS until it is disabled or interrupted, or reaches the next period.
 * Returns FOUND_PGD, FOUND_FUP or FOUND_PSB for those, or FOUND_UNUSUAL.
 */
static enum flow_packet follow(struct pt_walk *walk, uint64_t address)
{
	const struct code_mappings *code = &walk->period.image->code;
	struct code_block *block = block_at(walk->blocks, code, address);
	enum flow_packet next = FOUND_NOTHING; /* a packet that is read, but not yet reached */
	uint64_t decided_ns = walk->period.time_ns;
	size_t idle = 0;

	while (block && idle++ < MAX_IDLE_BLOCKS) {
		uint64_t target = 0;
		unsigned which = 1;
		bool moved;

		if (!walk->bit_count && next == FOUND_NOTHING) {
			idle = 0;
			next = read_packet(walk);
			if (next == FOUND_TNT)
				next = FOUND_NOTHING;
			else if (next == FOUND_PSB &&
				 !(is_at_end(walk) && read_header(walk, walk->period.size)))
				break;
		}
		if ((next == FOUND_FUP || next == FOUND_PSB) &&
		    walk->payload - address <= block->last)
			return add_part(walk, address, block, walk->payload) ? next : FOUND_UNUSUAL;
		add_range(walk, address, block);
		/*
		 * The time that was read ahead would move the start of a call to its first branch.
		 */
		if (block->end != END_CALL && block->end != END_JUMP)
			decided_ns = walk->period.time_ns;
		walk->period.batch->steps[walk->period.batch->count - 1].time_ns = decided_ns;
		moved = is_kernel_address(address) && pt_period_update_owner(&walk->period);
		if (moved)
			code = &walk->period.image->code;

		if (block->end == END_CONDITIONAL) {
			if (!walk->bit_count)
				break;
			which = take_bit(walk);
		} else if (block->end == END_CALL) {
			/* A call of the next instruction only reads the instruction pointer. */
			if (block->distance[1] != block->distance[0])
				push_return(walk, address + (uint64_t)block->distance[0]);
		} else if (block->end == END_RETURN && walk->bit_count) {
			if (!(target = pop_return(walk)))
				break;
		} else if (block->end != END_JUMP) {
			/* Some CPUs defer a TIP until the TNT packet before it is full. */
			if (next == FOUND_NOTHING)
				next = read_packet(walk);
			if (next == FOUND_PGD && block->end == END_FAR && !walk->bit_count &&
			    !walk->payload)
				return FOUND_PGD;
			if (next != FOUND_TIP || !(target = walk->payload))
				break;
			if (block->end == END_INDIRECT_CALL)
				push_return(walk, address + (uint64_t)block->distance[0]);
			next = FOUND_NOTHING;
		}

		address = target ? target : address + (uint64_t)block->distance[which];
		if (target || moved)
			block = block_at(walk->blocks, code, address);
		else if (block->next[which])
			block = block->next[which];
		else
			block = block_link(walk->blocks, code, block, which, address);
	}
	return FOUND_UNUSUAL;
}

/* After follow() has reached an interrupt, reads where it leads: a TIP, or a TIP.PGD. */
static enum flow_packet follow_interrupt(struct pt_walk *walk)
{
	uint64_t from = walk->payload;
	enum flow_packet found = read_packet(walk);

	pt_period_add_step(&walk->period, STEP_INTERRUPT, from, 0);
	return found == (walk->payload ? FOUND_TIP : FOUND_PGD) ? found : FOUND_UNUSUAL;
}

static bool walk_period(struct pt_walk *walk)
{
	if (!read_header(walk, 0))
		return false;
	pt_period_update_owner(&walk->period);
	for (bool enabled = walk->payload;;) {
		enum flow_packet found;

		if (!enabled) {
			found = read_packet(walk);
			if (found == FOUND_PSB)
				return is_at_end(walk);
			if (found != FOUND_PGE || !walk->has_mode)
				return false;
			pt_period_update_owner(&walk->period);
		}
		/* libipt needs the address filters to follow the flow out of them. */
		if (walk->period.image->filter.count)
			return false;
		found = follow(walk, walk->payload);
		if (found == FOUND_FUP)
			found = follow_interrupt(walk);
		if (found == FOUND_PSB || found == FOUND_UNUSUAL)
			return found == FOUND_PSB;
		enabled = found == FOUND_TIP;
		if (!enabled)
			pt_period_add_step(&walk->period, STEP_PAUSE, 0, 0);
	}
}

bool pt_walk_period(struct pt_period period)
{
	struct pt_state *state = period.state;
	struct batch *batch = period.batch, before = *batch;
	struct pt_walk walk = { .period = period };

	/* Where the trace ends, there is no PSB+ to say how far the flow got. */
	if (period.config.begin + period.size == period.config.end)
		return false;
	if (!state->blocks)
		state->blocks = block_cache_new();
	walk.blocks = state->blocks;
	if (walk_period(&walk))
		return true;
	batch->count = before.count;
	batch->owner = before.owner;
	batch->by = before.by;
	return false;
}
