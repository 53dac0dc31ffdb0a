/* Arm's ETMv4 and SPE, written from the architecture's packet formats. Both trace EL0 only. */
#include <string.h>

#include "base/numbers.h"
#include "decode/encode.h"

enum {
	FIRST_TRACE_ID = 0x10,
	SYNC_PERIOD = 4096,
	TIMESTAMP_PERIOD = 16, /* branches */
	FRAME_SIZE = 16,
	EXCEPTION_CALL = 2,
	EXCEPTION_DEBUG = 6, /* a breakpoint or a single step */
	EXCEPTION_IRQ = 14,
	SPE_PERIOD = 7,
};

#define PUT(turn, ...)                                                                             \
	bytes_add((turn)->out, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static struct unit {
	size_t next_sync, sunk;
	unsigned branches;
	uint8_t atoms, atom_count;
} units[CPUS];

struct bytes etm_sink;

/* The formats for one, two and three branches. The first branch is the lowest bit. */
static void flush_atoms(struct turn *turn)
{
	static const uint8_t headers[] = { 0, 0xf6, 0xd8, 0xf8 };
	struct unit *unit = &units[turn->buffer];

	if (unit->atom_count)
		PUT(turn, headers[unit->atom_count] | unit->atoms);
	unit->atoms = unit->atom_count = 0;
}

static void put_address(struct turn *turn, uint8_t header, uint64_t address)
{
	flush_atoms(turn);
	PUT(turn, header, address >> 2 & 0x7f, address >> 9 & 0x7f);
	bytes_add(turn->out, (const uint8_t *)&address + 2, 6);
}

static void put_timestamp(struct turn *turn)
{
	if (turn->variant->untimed)
		return;
	flush_atoms(turn);
	PUT(turn, 0x02);
	for (unsigned shift = 0; shift < 56; shift += 7)
		PUT(turn, (uint8_t)(turn->time >> shift) | 0x80);
	PUT(turn, (uint8_t)(turn->time >> 56));
}

static void put_sync(struct turn *turn)
{
	flush_atoms(turn);
	bytes_add_zeros(turn->out, 11);
	PUT(turn, 0x80, 0x01, 0x01, 0x00);
	units[turn->buffer].next_sync = turn->out->size + SYNC_PERIOD;
}

static void begin_etm(struct turn *turn, uint64_t address)
{
	if (turn->out->size >= units[turn->buffer].next_sync)
		put_sync(turn);
	put_timestamp(turn);
	PUT(turn, 0x04);
	put_address(turn, 0x85, address);
	PUT(turn, turn->variant->context ? 0xb0 : 0x30); /* EL0, 64-bit, not secure */
	if (turn->variant->context)
		bytes_add_u32(turn->out, (uint32_t)turn->tid);
}

static void put_exception(struct turn *turn, uint8_t type, uint64_t resume_at)
{
	flush_atoms(turn);
	PUT(turn, 0x06, (uint8_t)(type << 1 | 1));
	put_address(turn, 0x9d, resume_at);
	put_timestamp(turn);
}

/* A frame names its source in its first byte. The last holds the low bits of the even ones. */
static void put_frame(struct bytes *out, uint8_t id, const uint8_t *data, size_t size)
{
	uint8_t frame[FRAME_SIZE] = { (uint8_t)(id << 1 | 1) };

	memset(frame + 1, 0x70, FRAME_SIZE - 2); /* packets to be ignored */
	memcpy(frame + 1, data, size);
	for (unsigned i = 2; i < FRAME_SIZE - 1; i += 2) {
		frame[FRAME_SIZE - 1] |= (frame[i] & 1) << i / 2;
		frame[i] &= 0xfe;
	}
	bytes_add(out, frame, sizeof(frame));
}

static void end_etm(struct turn *turn, uint64_t next)
{
	size_t *sunk = &units[turn->buffer].sunk;

	if (next)
		put_exception(turn, EXCEPTION_IRQ, next);
	for (size_t size; (size = min_u64(turn->out->size - *sunk, FRAME_SIZE - 2)); *sunk += size)
		put_frame(&etm_sink, (uint8_t)(FIRST_TRACE_ID + 2 * turn->cpu),
			  turn->out->data + *sunk, size);
}

static void overflow_etm(struct turn *turn, uint64_t lost_at, uint64_t resume_at)
{
	(void)lost_at;
	flush_atoms(turn);
	PUT(turn, 0x00, 0x05);
	put_sync(turn);
	begin_etm(turn, resume_at);
}

static void run_etm(struct turn *turn, const struct instruction *instruction)
{
	struct unit *unit = &units[turn->buffer];
	enum instruction_kind kind = instruction->kind;

	if (kind == SYSCALL)
		put_exception(turn, EXCEPTION_CALL, instruction->address + 4);
	if (kind == TRAP)
		put_exception(turn, EXCEPTION_DEBUG, instruction->address);
	if (kind == PLAIN || kind == SYSCALL || kind == TRAP)
		return;
	unit->atoms |= is_taken(instruction) << unit->atom_count;
	if (++unit->atom_count == 3)
		flush_atoms(turn);
	if (kind == INDIRECT_JUMP || kind == INDIRECT_CALL || kind == RETURN)
		put_address(turn, 0x9d, instruction->next);
	if (++unit->branches % TIMESTAMP_PERIOD == 0)
		put_timestamp(turn);
}

/* The ID registers are those of an ETMv4.4, or an ETE, with 64-bit times and no speculation. */
static void describe_etm(const struct variant *variant, struct bytes *words)
{
	const uint64_t header[] = { 1, (uint64_t)PMU_TYPE << 32 | CPUS, 0 };
	uint64_t config = (variant->context ? 1 << 6 : 0) | (variant->untimed ? 0 : 1 << 11);

	bytes_add(words, header, sizeof(header));
	for (uint64_t cpu = 0; cpu < CPUS; cpu++) {
		const uint64_t unit[] = { (variant->raw ? 0x50 : 0x40) *
						  UINT64_C(0x0101010101010101),
					  cpu,
					  8 + variant->raw,
					  config,
					  FIRST_TRACE_ID + 2 * cpu,
					  0x28000ea1,
					  variant->raw ? 0x4100fff0 : 0x4100f440,
					  0x488,
					  0,
					  0xcc,
					  0x47705a13 };

		bytes_add(words, unit, sizeof(unit) - (variant->raw ? 0 : 8));
		bytes_add_u64(words, 1); /* the timestamps are the virtual counter's */
	}
}

const struct encoder etm_encoder = {
	"cs_etm",  TRACE_CS_ETM, 1 << 14 | 1 << 28, describe_etm,
	begin_etm, end_etm,      overflow_etm,      run_etm,
};

static void put_wide(struct turn *turn, uint8_t header, uint64_t payload)
{
	PUT(turn, header);
	bytes_add_u64(turn->out, payload);
}

/*
 * Every seventh instruction is sampled. Any non-branch counts as a load, and the number N of the
 * sample gives the rest: a latency of 1 + N % 100 and address number N % 5, or for one in ten a
 * latency of 1000 and a miss of every cache. Every third branch is mispredicted.
 */
static void run_spe(struct turn *turn, const struct instruction *instruction)
{
	uint64_t number = turn->number / SPE_PERIOD, secure = UINT64_C(1) << 63;
	bool load = instruction->kind == PLAIN, missed = load && number % 10 == 0;

	if (turn->number % SPE_PERIOD)
		return;
	put_wide(turn, 0xb0, secure | instruction->address);
	if (turn->variant->context) {
		PUT(turn, 0x64);
		bytes_add_u32(turn->out, (uint32_t)turn->tid);
	}
	PUT(turn, load ? 0x49 : 0x4a, 0, 0x52);
	bytes_add_u16(turn->out, missed ? 0x33e : load ? 0x16 : number % 3 ? 0x02 : 0x82);
	PUT(turn, 0x98);
	bytes_add_u16(turn->out, missed ? 1000 : (uint16_t)(1 + number % 100));
	PUT(turn, 0x21, 0x98, 0x71, 0x01, 0x00); /* a counter that nobody knows, and padding */
	if (load)
		put_wide(turn, 0xb2, 0x10000 + 64 * (number % 5));
	else
		put_wide(turn, 0xb1, secure | instruction->next);
	if (turn->variant->untimed)
		PUT(turn, 0x01);
	else
		put_wide(turn, 0x71, turn->time);
}

static void describe_spe(const struct variant *variant, struct bytes *words)
{
	bytes_add_u64(words, PMU_TYPE);
	bytes_add_u64(words, !variant->per_thread);
}

const struct encoder spe_encoder = { "arm_spe_0", TRACE_ARM_SPE, 1, describe_spe, .run = run_spe };
