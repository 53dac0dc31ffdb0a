/* The details of Arm SPE that both capture and decoding need. */
#ifndef ARCH_ARM_SPE_H
#define ARCH_ARM_SPE_H

#include <stddef.h>
#include <stdint.h>

/* Version 1 of AUXTRACE_INFO has the PMU type, then these flags, which perf ignores. */
enum {
	SPE_INFO_WORDS = 2,
	SPE_INFO_PER_CPU = 1,
	/*
	 * The trace was recorded in a container. Context packets have thread IDs of the root PID
	 * namespace, which differ from those in the records.
	 */
	SPE_INFO_FOREIGN_CONTEXTS = 2,
};

/* Returns the length of the packet at AT. The packet may extend past SIZE. */
static inline size_t spe_packet_size(const uint8_t *trace, size_t size, size_t at)
{
	uint8_t header = trace[at];

	if (header >= 0x40)
		return 1 + ((size_t)1 << (header >> 4 & 3));
	if (header < 0x20)
		return 1;
	if (at + 1 == size || trace[at + 1] < 0x40)
		return 2;
	return 2 + ((size_t)1 << (trace[at + 1] >> 4 & 3));
}

#endif
