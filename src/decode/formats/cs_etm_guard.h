/*
 * OpenCSD 1.3 trusts the order of packets. It reads past its list of unresolved elements if an
 * exception is committed before its address has come, or a mispredict finds no atom. Damaged trace
 * does both, so a guard follows that list, and errs towards refusing.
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

/* All zero but for the first field, at the start. */
struct etm_guard {
	uint64_t max_speculation; /* TRCIDR8 */
	uint64_t room;            /* that, less the elements from before the sync point */
	uint64_t held;            /* elements that are not yet committed */
	uint64_t atoms;           /* the newest of those, as far as a mispredict can safely reach */
	uint64_t since_address;   /* atoms */
	enum etm_phase phase;
	bool at_sync; /* the latest packet was a sync point */
};

/* Takes note of the next packet. False if OpenCSD must not act on it. */
bool etm_guard_admits(struct etm_guard *guard, const ocsd_etmv4_i_pkt *packet);

/* OpenCSD has emptied its list, which it tells on being given the packet after the cause. */
void etm_guard_restart(struct etm_guard *guard);

/* These include the packets that have an address as well as a context. */
bool etm_is_address(ocsd_etmv4_i_pkt_type type);
bool etm_is_context(ocsd_etmv4_i_pkt_type type);

bool etm_is_atom(ocsd_etmv4_i_pkt_type type);
bool etm_is_source_address(ocsd_etmv4_i_pkt_type type);

#endif
