/*
 * Supplies code for the [uprobes] page, which is in no file and which the kernel keeps rewriting.
 */
#include <string.h>

#include "decode/formats/intel_pt.h"

/* From Linux 6.11, the trampoline of return probes makes a system call instead of a trap. */
static int read_trampoline(uint8_t *buffer, size_t size, size_t offset)
{
	static const uint8_t code[] = {
		0x50, 0x51, 0x41, 0x53,                   /* push %rax, %rcx and %r11 */
		0x48, 0xc7, 0xc0, 0x4f, 0x01, 0x00, 0x00, /* mov $__NR_uretprobe, %rax */
		0x0f, 0x05,                               /* syscall */
		0x41, 0x5b, 0x59,                         /* pop %r11 and %rcx */
		0xc3,                                     /* ret */
	};

	if (offset >= sizeof(code))
		return -pte_nomap;
	size = min_u64(size, sizeof(code) - offset);
	memcpy(buffer, code + offset, size);
	return (int)size;
}

/*
 * Which instruction is in a slot is not known here (see uprobes.h), but libipt only needs one that
 * fits the trace. The single-step trap follows at once. If the trap's address is the next packet,
 * a NOP of that length fits. Otherwise it was a branch, and a RET takes either a TIP or a TNT bit.
 */
static int read_slot(uint8_t *buffer, size_t size, uint64_t address,
		     const struct pt_flow_packet *next)
{
	enum {
		PREFIX = 0x66,
		NOP = 0x90,
		RET = 0xc3,
	};
	uint64_t length;

	if (!next || next->type != ppt_fup) {
		buffer[0] = RET;
		return 1;
	}
	length = next->address - address;
	if (!length || length > size)
		return -pte_nomap;
	memset(buffer, PREFIX, length - 1);
	buffer[length - 1] = NOP;
	return (int)length;
}

int pt_read_uprobes_page(uint8_t *buffer, size_t size, uint64_t address,
			 const struct pt_flow_packet *next)
{
	size_t offset = address % UPROBES_PAGE_SIZE;

	if (offset < UPROBES_X86_SLOT_SIZE)
		return read_trampoline(buffer, size, offset);
	return offset % UPROBES_X86_SLOT_SIZE ? -pte_nomap : read_slot(buffer, size, address, next);
}
