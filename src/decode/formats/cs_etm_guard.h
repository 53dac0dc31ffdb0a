/*
 * OpenCSD 1.3 does not validate the order of packets. It reads past its list of unresolved elements
 * if an exception is committed before its address has arrived, or if a mispredict finds no atom.
 * Damaged trace causes both, so this guard models that list, and rejects a packet when in doubt.
 */
#ifndef DECODE_FORMATS_CS_ETM_GUARD_H
#define DECODE_FORMATS_CS_ETM_GUARD_H

#include <opencsd/c_api/opencsd_c_api.h>
#include <stdbool.h>
#include <stdint.h>

enum etm_phase {
	ETM_AWAITS_SYNC,
	ETM_AWAITS_INFO,
	ETM_DECODES,
	ETM_AWAITS_ADDRESS,
};

/* Initialize MAX_SPECULATION, and set the rest to zero. */
struct etm_guard {
	uint64_t max_speculation; /* TRCIDR8 */
	uint64_t room;            /* that, minus the elements before the sync point */
	uint64_t held;            /* elements that are not yet committed */
	uint64_t atoms;           /* the newest of those that a mispredict can safely reach */
	uint64_t since_address;   /* atoms since the last address */
	enum etm_phase phase;
	bool at_sync; /* the latest packet was a sync point */
};

/* Updates the model with the next packet. Returns false if OpenCSD must not act on it. */
bool etm_guard_admits(struct etm_guard *guard, const ocsd_etmv4_i_pkt *packet);

/* Call this when OpenCSD has emptied its list. It reports that one packet after the cause. */
void etm_guard_restart(struct etm_guard *guard);

/* These include the packets that have an address as well as a context. */
bool etm_is_address(ocsd_etmv4_i_pkt_type type);
bool etm_is_context(ocsd_etmv4_i_pkt_type type);

bool etm_is_atom(ocsd_etmv4_i_pkt_type type);
bool etm_is_source_address(ocsd_etmv4_i_pkt_type type);

#endif
