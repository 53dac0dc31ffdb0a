/* The constants of the perf.data format that are not in the kernel's headers. */
#ifndef STORE_PERFDATA_PERF_FORMAT_H
#define STORE_PERFDATA_PERF_FORMAT_H

#include <stdint.h>

#define PERF_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */

enum {
	PERF_HEADER_SIZE = 104,
	PERF_PIPE_HEADER_SIZE = 16,
	PERF_SECTION_SIZE = 16, /* an offset and a size */
	PERF_FEATURE_BITS = 256,
	PERF_NAME_STEP = 64,
	AUXTRACE_RECORD_SIZE = 48,
	ID_INDEX_ENTRY_SIZE = 32,
	BUILD_ID_FIELD_SIZE = 24,
	MISC_BUILD_ID_SIZE = 1 << 15,
	TRACE_TYPE_UNDECODED =
		6, /* the AUXTRACE_INFO type of hisi_ptt, which perf does not decode */
};

/* The record types that the perf tool writes, as opposed to the kernel. */
enum {
	RECORD_FIRST_OF_TOOL = 64,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_ID_INDEX = 69,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* A range of bytes in a perf.data, like perf's struct perf_file_section. */
struct file_range {
	uint64_t offset;
	uint64_t size;
};

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUID = 9,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_AUXTRACE = 18,
	FEATURE_CLOCK_DATA = 29,
};

#endif
