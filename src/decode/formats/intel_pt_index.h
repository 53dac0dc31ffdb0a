/*
 * An index of the control-flow packets in one PSB period of Intel PT (the trace from one PSB to the
 * next). libipt before 2.2 can only start at a PSB. With the index it can start at any packet that
 * has an address, after a PSB+ that is synthesized from the state at that packet.
 */
#ifndef DECODE_FORMATS_INTEL_PT_INDEX_H
#define DECODE_FORMATS_INTEL_PT_INDEX_H

#include <intel-pt.h>
#include <stdbool.h>

enum {
	PT_MAX_RESTART_HEADER = 64 /* bytes */
};

/* The clock state, according to the timing packets so far. */
struct pt_clock {
	uint64_t tsc;    /* at the last TSC or MTC packet; 0 if there was none */
	uint64_t cycles; /* in the CYC packets since then */
	uint32_t ctc;
	uint16_t fast_counter;
	uint8_t core_ratio;
	bool has_tma, has_mtc;
};

/* Applies PACKET, if it is a timing packet. */
void pt_clock_update(struct pt_clock *clock, const struct pt_config *config,
		     const struct pt_packet *packet);

/* A TNT, TIP, TIP.PGE, TIP.PGD, FUP or OVF packet. */
struct pt_flow_packet {
	enum pt_packet_type type;
	struct pt_packet_mode_exec mode;
	size_t offset, end;
	uint64_t address; /* 0 if it has none */
	struct pt_clock clock;
};

struct pt_index {
	struct pt_flow_packet *packets;
	size_t count;
};

/*
 * CONFIG's bytes must start with a PSB. The index ends at the first damaged packet. The caller
 * frees PACKETS.
 */
struct pt_index pt_index_build(const struct pt_config *config);

/* Returns how many of the packets start before OFFSET. */
size_t pt_index_count_before(const struct pt_index *index, uint64_t offset);

/*
 * Returns the first packet that gives an address to resume at, searching from packet FIRST up to
 * offset END, or NULL. Sets *OVERFLOWED if an OVF packet precedes it.
 */
const struct pt_flow_packet *pt_index_find_restart(const struct pt_index *index, size_t first,
						   size_t end, bool *overflowed);

/* Writes a PSB+ that puts the flow at PACKET's address and time, and returns its size. */
size_t pt_write_restart_header(const struct pt_flow_packet *packet,
			       uint8_t header[PT_MAX_RESTART_HEADER]);

/*
 * Expands a compressed address, or returns 0 if it is suppressed. *LAST holds the previous address,
 * and is updated.
 */
static inline uint64_t pt_expand_address(const struct pt_packet_ip *ip, uint64_t *last)
{
	unsigned bits = ip->ipc == pt_ipc_update_16 ? 16 : ip->ipc == pt_ipc_update_32 ? 32 : 48;

	if (ip->ipc == pt_ipc_suppressed)
		return 0;
	if (ip->ipc == pt_ipc_full)
		*last = ip->ip;
	else if (ip->ipc == pt_ipc_sext_48)
		*last = (uint64_t)((int64_t)(ip->ip << 16) >> 16);
	else
		*last = *last >> bits << bits | ip->ip;
	return *last;
}

#endif
