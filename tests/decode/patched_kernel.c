/*
 * patched_kernel early|late: writes "data", "kcore" and "kallsyms" of a kernel whose code changes
 * while it is traced with Intel PT. The copy of the code is from before or after all changes.
 *
 * Each visit enters at an address and leaves by the next indirect jump. The addresses that ran go
 * to standard output.
 */
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/specimen.h"
#include "support/traces.h"

#define FIELDS (SAMPLE_ID_FIELDS | PERF_SAMPLE_IP)
#define NOP5 "\x0f\x1f\x44\x00\x00"
#define JUMP_TO_SLOW_PATH "\xe9\xfb\x00\x00\x00"
#define LEAVE "\xff\xe0"

enum {
	PMU_TYPE = 8,
	EVENT_ID = 100,
	CONFIG_TSC = 1 << 10,
	CONFIG_BRANCH = 1 << 13 | 1,
	TEXT_SIZE = 0x1000,
	/* Offsets from the kernel's start. */
	SITE = 0x100,
	SLOW_PATH = 0x200,
	BPF_PROGRAM = 0x800,
	TRAMPOLINE = 0x100000,
};

static struct bytes trace, state;
static uint64_t now_ns = NS_PER_S;

static void end_record(size_t start, uint64_t time_ns)
{
	bytes_add_zeros(&state, -state.size % 8);
	record_end(&state, start, SAMPLE_ID_FIELDS,
		   &(struct sample_id){ TRACED_PID, TRACED_PID, time_ns, EVENT_ID, 0 });
	now_ns += NS_PER_MS;
}

static void poke(uint64_t offset, const char *old, const char *new, uint16_t size)
{
	size_t start = record_begin(&state, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL);

	bytes_add_u64(&state, KERNEL_START + offset);
	bytes_add_u16(&state, old ? size : 0);
	bytes_add_u16(&state, size);
	if (old)
		bytes_add(&state, old, size);
	bytes_add(&state, new, size);
	end_record(start, now_ns);
}

static void name_code(uint64_t offset, uint16_t type, const char *name)
{
	size_t start = record_begin(&state, PERF_RECORD_KSYMBOL, 0);

	bytes_add_u64(&state, KERNEL_START + offset);
	bytes_add_u32(&state, 0x40);
	bytes_add_u16(&state, type);
	bytes_add_u16(&state, 0);
	bytes_add_padded(&state, name, 8);
	end_record(start, now_ns);
}

static void add_time(void)
{
	bytes_add_u64(&trace, now_ns << 8 | 0x19);
}

/* OFFSETS are those of the instructions that run, and end with 0. */
static void visit(const uint64_t *offsets)
{
	add_time();
	bytes_add(&trace, "\x99\x01\xd1", 3); /* MODE.Exec, TIP.PGE */
	bytes_add_u64(&trace, KERNEL_START + offsets[0]);
	bytes_add(&trace, "\x01", 1); /* TIP.PGD */
	for (; *offsets; offsets++)
		printf("%" PRIx64 "\n", KERNEL_START + *offsets);
	now_ns += NS_PER_MS;
}

#define VISIT(...) visit((const uint64_t[]){ __VA_ARGS__, 0 })

static void play(void)
{
	bytes_add(&trace, "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82", 16);
	add_time();
	bytes_add(&trace, "\2\x23", 2);
	/* Many scattered changes, as when ftrace is turned on. */
	for (uint64_t i = 1; i <= 300; i++)
		poke(TEXT_SIZE + i * i * 8, NOP5, JUMP_TO_SLOW_PATH, 5);
	VISIT(SITE - 1, SITE, SITE + 5);
	poke(SITE, NOP5, JUMP_TO_SLOW_PATH, 5);
	VISIT(SITE - 1, SITE, SLOW_PATH, SLOW_PATH + 1);
	poke(SITE, JUMP_TO_SLOW_PATH, NOP5, 5);
	VISIT(SITE - 1, SITE, SITE + 5);
	poke(SITE, NOP5, JUMP_TO_SLOW_PATH, 5);
	VISIT(SITE, SLOW_PATH, SLOW_PATH + 1);
	name_code(TRAMPOLINE, PERF_RECORD_KSYMBOL_TYPE_OOL, "ftrace_trampoline");
	poke(TRAMPOLINE, NULL, "\x90" LEAVE, 3);
	VISIT(TRAMPOLINE, TRAMPOLINE + 1);
	name_code(BPF_PROGRAM, PERF_RECORD_KSYMBOL_TYPE_BPF, "bpf_prog_new");
	VISIT(BPF_PROGRAM, BPF_PROGRAM + 1);
}

/* The early copy has an older BPF program where the new one will be. */
static void write_kernel(bool late)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		char text[TEXT_SIZE];
	} core = { { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		     ET_CORE,
		     EM_X86_64,
		     EV_CURRENT,
		     .e_phoff = sizeof(Elf64_Ehdr),
		     .e_ehsize = sizeof(Elf64_Ehdr),
		     .e_phentsize = sizeof(Elf64_Phdr),
		     .e_phnum = 1 },
		   { PT_LOAD, PF_R | PF_X, sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr), KERNEL_START, 0,
		     TEXT_SIZE, TEXT_SIZE, 1 },
		   "" };
	char *symbols =
		must_format("ffffffff81000000 T _text\nffffffff810000ff T check_key\n"
			    "ffffffff81000200 t slow_path\nffffffff81000800 t bpf_prog_%s\n",
			    late ? "new" : "old");

	memset(core.text, 0x90, TEXT_SIZE);
	memcpy(core.text + SITE, late ? JUMP_TO_SLOW_PATH LEAVE : NOP5 LEAVE, 7);
	memcpy(core.text + SLOW_PATH + 1, LEAVE, 2);
	memcpy(core.text + BPF_PROGRAM + (late ? 1 : 9), LEAVE, 2);
	put_file("kcore", &core, sizeof(core));
	put_file("kallsyms", symbols, strlen(symbols));
	free(symbols);
}

static void map_kernel(void)
{
	size_t start = record_begin(&state, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

	bytes_add_u64(&state, UINT32_MAX);
	bytes_add_u64(&state, KERNEL_START);
	bytes_add_u64(&state, TEXT_SIZE);
	bytes_add_u64(&state, KERNEL_START);
	bytes_add_padded(&state, "[kernel.kallsyms]_text", 8);
	end_record(start, 0);
}

static void write_data(void)
{
	const uint64_t info[17] = { PMU_TYPE, 0, 1, 0, 1, CONFIG_TSC, 1 << 11 };
	struct snapshot *snapshot = trace_snapshot(KIND_PT, trace.data, trace.size);
	struct snapshot_event *event = snapshot->events;
	struct bytes file;

	event->name = must_strdup("intel_pt");
	event->attr.attr = (struct perf_event_attr){
		PMU_TYPE,           PERF_ATTR_SIZE_VER5,   CONFIG_TSC | CONFIG_BRANCH,
		.sample_period = 1, .sample_type = FIELDS, .sample_id_all = 1
	};
	*ARRAY_ADD(event->ids, event->id_count) = (struct event_id){ EVENT_ID, 0, -1, TRACED_PID };
	snapshot->machine.cpus_available = snapshot->machine.cpus_online = 1;
	free(snapshot->trace_info);
	snapshot->trace_info = must_copy(info, COUNT_OF(info), sizeof(*info));
	snapshot->trace_info_count = COUNT_OF(info);
	extent_release(&snapshot->state);
	snapshot->state = extent_adopt(state.data, state.size);
	snapshot->chunks[0].cpu = -1;
	snapshot->chunks[0].tid = TRACED_PID;
	snapshot->chunks[0].reference = now_ns;
	file = specimen_as_perf_data(snapshot);
	put_file("data", file.data, file.size);
	bytes_free(&file);
	bytes_free(&trace);
	snapshot_free(snapshot);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: patched_kernel early|late");
	map_kernel();
	play();
	write_data();
	write_kernel(strcmp(argv[1], "late") == 0);
	return 0;
}
