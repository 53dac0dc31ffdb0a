#include "browser/scripted.h"

#define PUT(out, ...) bytes_add(out, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

enum {
	PSB_ORDERS = 40,
	REBUILD_LOOPS = 24,
	TAKEN = 0x06,
	NOT_TAKEN = 0x04,
	TIP = 0x4d,
	FUP = 0x5d,
};

static void put_time(struct bytes *out, uint64_t time_ns)
{
	bytes_add_u64(out, time_ns << 8 | 0x19);
}

static void put_address(struct bytes *out, uint8_t header, uint32_t address)
{
	PUT(out, header);
	bytes_add_u32(out, address);
}

static void put_sync(struct bytes *out, uint64_t time_ns)
{
	for (int i = 0; i < 8; i++)
		PUT(out, 0x02, 0x82);
	put_time(out, time_ns);
	PUT(out, 0x99, 0x01);
	put_address(out, FUP, SERVE);
	PUT(out, 0x02, 0x23);
}

static void put_order(struct bytes *out, uint64_t time_ns, bool stalls)
{
	put_time(out, time_ns += PARSE_NS);
	put_address(out, TIP, ON_ORDER + 6);
	PUT(out, stalls ? NOT_TAKEN : TAKEN);
	for (int i = 1; stalls && i <= REBUILD_LOOPS; i++) {
		put_time(out, time_ns += STALL_NS / REBUILD_LOOPS);
		PUT(out, i < REBUILD_LOOPS ? TAKEN : NOT_TAKEN);
	}
	if (stalls)
		put_address(out, TIP, FIND_PRICE + 10);
	put_time(out, time_ns + PRICE_NS);
	put_address(out, TIP, ON_ORDER + 11);
	put_address(out, TIP, SERVE + 5);
	PUT(out, TAKEN);
}

void write_pt(struct bytes *out, const struct run *run)
{
	for (uint64_t order = 0; order < run->orders; order++) {
		if (order == run->overflow) {
			order += PSB_ORDERS / 4;
			PUT(out, 0x02, 0xf3);
			put_time(out, order_start(run, order));
			put_address(out, FUP, SERVE);
		} else if (order % PSB_ORDERS == 0) {
			put_sync(out, order_start(run, order));
		}
		put_order(out, order_start(run, order), order == run->stalled);
	}
}

/* The return addresses at TIME_NS, innermost first and ended by 0. */
static const uint64_t *stack_at(const struct run *run, uint64_t time_ns)
{
	static const uint64_t parsing[] = { PARSE_ORDER, ON_ORDER + 6, SERVE + 5, 0 };
	static const uint64_t pricing[] = { FIND_PRICE, ON_ORDER + 11, SERVE + 5, 0 };
	static const uint64_t stalling[] = { REBUILD_INDEX + 3, FIND_PRICE + 10, ON_ORDER + 11,
					     SERVE + 5, 0 };
	uint64_t stall_ns =
		run->stalled == UNKNOWN ? UNKNOWN : order_start(run, run->stalled) + PARSE_NS;

	if (time_ns >= stall_ns && time_ns < stall_ns + STALL_NS)
		return stalling;
	return (time_ns - run->start_ns) % ORDER_NS < PARSE_NS ? parsing : pricing;
}

/* Only rebuild_index's load misses the caches. */
void write_spe(struct bytes *out, const struct run *run)
{
	for (uint64_t time_ns = run->start_ns; time_ns < order_start(run, run->orders);
	     time_ns += SAMPLE_NS) {
		uint64_t address = stack_at(run, time_ns)[0], number = time_ns / SAMPLE_NS;
		bool missed = address > REBUILD_INDEX, load = address != FIND_PRICE;

		PUT(out, 0xb0);
		bytes_add_u64(out, UINT64_C(1) << 63 | address);
		PUT(out, 0x64);
		bytes_add_u32(out, (uint32_t)run_sample_id(run, 0).tid);
		PUT(out, load ? 0x49 : 0x48, 0, 0x52);
		bytes_add_u16(out, missed ? 0x33e : load ? 0x16 : 0x02);
		PUT(out, 0x98);
		bytes_add_u16(out, (uint16_t)(missed ? 400 + number % 5 * 50 : 4 + number % 3));
		if (load) {
			PUT(out, 0xb2);
			bytes_add_u64(out, (missed ? 0x7f3a00000000 : 0x601000) + number % 3 * 64);
		}
		PUT(out, 0x71);
		bytes_add_u64(out, time_ns);
	}
}

static void put_switch(struct bytes *out, const struct run *run, uint64_t time_ns, uint16_t misc)
{
	struct sample_id sample_id = run_sample_id(run, time_ns);

	record_end(out, record_begin(out, PERF_RECORD_SWITCH, misc), SAMPLE_ID_FIELDS, &sample_id);
}

/* The thread is preempted once, between two samples in the middle of its stall. */
void write_samples(struct bytes *out, const struct run *run)
{
	for (uint64_t time_ns = run->start_ns; time_ns < order_start(run, run->orders);
	     time_ns += SAMPLE_NS) {
		size_t start = record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER),
		       depth = 0;
		const uint64_t *stack = stack_at(run, time_ns);
		uint64_t thread = (uint64_t)run_sample_id(run, 0).tid << 32 | PID;
		const uint64_t head[] = { 0, stack[0], thread, time_ns, (uint64_t)run->cpu };

		while (stack[depth])
			depth++;
		bytes_add(out, head, sizeof(head));
		bytes_add_u64(out, depth + 1);
		bytes_add_u64(out, PERF_CONTEXT_USER);
		bytes_add(out, stack, depth * sizeof(*stack));
		record_end(out, start, 0, NULL);
		if (run->stalled == UNKNOWN ||
		    time_ns - order_start(run, run->stalled) - STALL_NS / 2 >= SAMPLE_NS)
			continue;
		put_switch(out, run, time_ns + 1,
			   PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		put_switch(out, run, time_ns + SAMPLE_NS - 1, 0);
	}
}
