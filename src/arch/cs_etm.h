/* The details of CoreSight that both capture and decoding need. */
#ifndef ARCH_CS_ETM_H
#define ARCH_CS_ETM_H

#include <stdint.h>

#include "arch/source.h"

/* In AUXTRACE_INFO, the description of each trace unit starts with one of these. */
#define ETM_MAGIC_V3 UINT64_C(0x3030303030303030)
#define ETM_MAGIC_V4 UINT64_C(0x4040404040404040)
#define ETM_MAGIC_ETE UINT64_C(0x5050505050505050)

enum {
	ETM_FRAME_SIZE = 16,
	ETM_SNAPSHOT_WORD = 2, /* in AUXTRACE_INFO */
	ETM_LAST_TRACE_ID = 0x6f,
	ETM_TRCCONFIGR_TIMESTAMP = 1 << 11,
	/* This bit is in ETMv3's ETMCR, and in the event's config except on newer kernels. */
	ETM_CONFIG_TIMESTAMP = 1 << 28,
};

/* The fields of a PERF_RECORD_AUX_OUTPUT_HW_ID. Older kernels leave the sink 0. */
static inline uint8_t etm_trace_id(uint64_t hw_id)
{
	return (uint8_t)hw_id;
}

static inline uint32_t etm_sink_id(uint64_t hw_id)
{
	return (uint32_t)(hw_id >> 8);
}

/* The hooks of cs_etm_source that cs_etm_info.c implements. struct source describes them. */
uint64_t etm_pmu_type(const struct snapshot *snapshot);
bool etm_export_info(const struct snapshot *snapshot, struct bytes *out, struct error *err);
uint64_t etm_export_config(const struct snapshot *snapshot, const struct perf_event_attr *attr);
void etm_merge_info(struct snapshot *newer, const struct snapshot *older);

#endif
