/* Writes jitdump files for tests. It uses nothing of auxtop's, so that workloads can include it. */
#ifndef SUPPORT_JITDUMP_WRITER_H
#define SUPPORT_JITDUMP_WRITER_H

#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define DUMP_PUT(file, type, ...)                                                                  \
	fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, file)

struct dumped_code {
	uint64_t time, address, index;
	const char *name;
	const void *bytes;
	size_t size;
};

static inline void dump_header(FILE *file, uint32_t pid, uint32_t padding, uint64_t flags)
{
	DUMP_PUT(file, uint32_t, 0x4a695444, 1, 40, EM_X86_64, padding, pid);
	DUMP_PUT(file, uint64_t, 0, flags);
}

static inline void dump_load(FILE *file, struct dumped_code code)
{
	DUMP_PUT(file, uint32_t, 0, (uint32_t)(56 + strlen(code.name) + 1 + code.size));
	DUMP_PUT(file, uint64_t, code.time, 0, code.address, code.address, code.size, code.index);
	fwrite(code.name, strlen(code.name) + 1, 1, file);
	fwrite(code.bytes, code.size, 1, file);
}

static inline void dump_move(FILE *file, struct dumped_code code, uint64_t to)
{
	DUMP_PUT(file, uint32_t, 1, 64);
	DUMP_PUT(file, uint64_t, code.time, 0, to, code.address, to, code.size, code.index);
}

/* For the code that is loaded next at ADDRESS: LINE of SOURCE starts at the address FROM. */
static inline void dump_line(FILE *file, uint64_t address, uint64_t from, const char *source,
			     uint32_t line)
{
	DUMP_PUT(file, uint32_t, 2, (uint32_t)(48 + strlen(source) + 1));
	DUMP_PUT(file, uint64_t, 0, address, 1, from);
	DUMP_PUT(file, uint32_t, line, 0);
	fwrite(source, strlen(source) + 1, 1, file);
}

#endif
