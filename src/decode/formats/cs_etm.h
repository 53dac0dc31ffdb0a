/* Declarations that the files of the CoreSight decoder share. */
#ifndef DECODE_FORMATS_CS_ETM_H
#define DECODE_FORMATS_CS_ETM_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "decode/formats/cs_etm_guard.h"
#include "decode/formats/formats.h"

enum {
	TRACE_IDS = 128
};

/* One CPU's trace unit, within one track. */
struct etm_unit {
	struct etm_state *state;
	int32_t cpu;
	uint8_t id;
	bool timed; /* its timestamps use the same counter as perf's clock */
	bool pid_in_vmid;
	uint64_t time_ns;
	int32_t context; /* or -1 */

	bool lost; /* a gap was reported, and no trace has followed it */

	/* For flow. */
	struct etm_guard guard;
	struct owner owner;
	const struct address_space *space;
	bool synced;
	uint64_t unsynced; /* unsynchronized bytes already reported */
};

struct etm_state {
	const struct decoding *decoding;
	dcd_tree_handle_t tree;
	bool raw;
	struct etm_unit *units[TRACE_IDS];
	size_t skipped; /* bytes of the segment that OpenCSD rejected */

	const struct segment *segment;
	const struct packet_sink *sink;
	struct batch *batch;
};

/*
 * Passes the segment to OpenCSD, which lists packets if the state has a sink, and otherwise decodes
 * flow.
 */
void etm_process(struct etm_state *state, const struct segment *segment);

/* OpenCSD's callbacks. The first two have a unit as their context, the others the state. */
void etm_list_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
		     const void *packet, uint32_t size, const uint8_t *bytes);
void etm_check_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
		      const void *packet, uint32_t size, const uint8_t *bytes);
ocsd_datapath_resp_t etm_on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
				    const ocsd_generic_trace_elem *element);
uint32_t etm_read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
		       uint8_t id, uint32_t size, uint8_t *out);

void etm_list(void *context, const struct segment *segment, const struct packet_sink *sink);
void etm_decode(void *context, const struct segment *segment, struct batch *batch);

#endif
