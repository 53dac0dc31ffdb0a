/* Reads the USDT probes of an ELF file from its SystemTap notes, which stripping keeps. */
#ifndef SYMBOLS_USDT_H
#define SYMBOLS_USDT_H

#include <libelf.h>
#include <stdint.h>

/* One location of a probe. The strings are untrusted, and valid while the file is open. */
struct usdt_probe {
	const char *provider;
	const char *name;
	const char *arguments; /* such as "8@%rbx -4@12(%rsp)" */
	uint64_t address;
	uint64_t semaphore; /* the address of a counter that a tracer must raise, or 0 */
};

/* Returns every location in the file. Damaged notes are skipped. The caller frees the array. */
struct usdt_probe *usdt_read(Elf *elf, size_t *count);

#endif
