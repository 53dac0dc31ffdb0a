/* What capture and decoding both need to know of Arm SPE's packets. */
#ifndef ARCH_ARM_SPE_H
#define ARCH_ARM_SPE_H

#include <stddef.h>
#include <stdint.h>

/* The length of the packet at AT, which may reach past SIZE. */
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
