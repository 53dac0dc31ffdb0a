#include "support/pt_runs.h"

#ifdef HAVE_LIBIPT
#include <elf.h>
#include <intel-pt.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/specimen.h"
#include "support/traces.h"

enum {
	SLOTS = 48, /* instructions in a program */
	MAX_RETURNS = 64,
	/* The program is mapped twice, and indirect branches lead into either copy. */
	FIRST_COPY = 0x10000,
	COPY_DISTANCE = 0x7ff00000,
};

enum kind {
	PLAIN,
	CONDITIONAL,
	JUMP,
	CALL,
	CALL_NEXT,
	INDIRECT_JUMP,
	INDIRECT_CALL,
	RETURN,
	SYSCALL,
};

static const struct form {
	enum kind kind;
	const char *opcode;
	unsigned displacement_size;
} forms[] = {
	{ PLAIN, "\x90", 0 },
	{ PLAIN, "\x48\x89\xe5", 0 },
	{ PLAIN, "\xf3\x0f\x1e\xfa", 0 },
	{ PLAIN, "\xc5\xfd\xef\xc0", 0 },
	{ PLAIN, "\xf3\xa4", 0 },
	{ CONDITIONAL, "\x74", 1 },
	{ CONDITIONAL, "\x3e\x75", 1 },
	{ CONDITIONAL, "\xe2", 1 },
	{ CONDITIONAL, "\x67\xe3", 1 },
	{ CONDITIONAL, "\x0f\x8c", 4 },
	{ JUMP, "\xeb", 1 },
	{ JUMP, "\xf2\xe9", 4 },
	{ CALL, "\xe8", 4 },
	{ CALL, "\x66\x66\x48\xe8", 4 },
	{ CALL_NEXT, "\xe8", 4 },
	{ INDIRECT_JUMP, "\x3e\xff\xe0", 0 },
	{ INDIRECT_JUMP, "\xff\x25\xe8\xe8\xe8\xe8", 0 },
	{ INDIRECT_CALL, "\x41\xff\xd3", 0 },
	{ SYSCALL, "\x0f\x05", 0 },
	{ RETURN, "\xf3\xc3", 0 },
	{ RETURN, "\xc3", 0 },
};

struct place {
	unsigned slot, copy;
};

struct cpu_model {
	struct pt_run run;
	uint64_t seed;
	struct {
		const struct form *form;
		unsigned offset, target;
	} slots[SLOTS];
	struct place at, returns[MAX_RETURNS];
	size_t depth;
	bool has_bits; /* since the last PSB */
	uint64_t last_address, deferred, bits, tsc;
	unsigned bit_count, max_bits;
};

/* Direct branches that are always taken lead forward, so each loop writes trace. */
static void write_program(struct cpu_model *cpu)
{
	struct bytes *code = &cpu->run.code;

	for (unsigned i = 0; i < SLOTS; i++) {
		const struct form *form = &forms[i + 1 < SLOTS ? draw(&cpu->seed, COUNT_OF(forms))
							       : COUNT_OF(forms) - 1];
		unsigned target = min_u64(i + 2 + draw(&cpu->seed, 8), SLOTS - 1);

		if (form->kind == CONDITIONAL)
			target = sub_sat(target, 8);
		cpu->slots[i].form = form;
		cpu->slots[i].offset = code->size;
		cpu->slots[i].target = form->kind == CALL_NEXT ? i + 1 : target;
		bytes_add(code, form->opcode, strlen(form->opcode));
		bytes_add_zeros(code, form->displacement_size);
	}
	for (unsigned i = 0; i + 1 < SLOTS; i++) {
		unsigned size = cpu->slots[i].form->displacement_size;
		unsigned end = cpu->slots[i + 1].offset;
		uint32_t distance = cpu->slots[cpu->slots[i].target].offset - end;

		memcpy(code->data + end - size, &distance, size);
	}
}

static uint64_t address_of(const struct cpu_model *cpu, struct place place)
{
	return FIRST_COPY + place.copy * COPY_DISTANCE + sizeof(Elf64_Ehdr) +
	       cpu->slots[place.slot].offset;
}

static void put(struct cpu_model *cpu, struct pt_packet packet)
{
	uint8_t bytes[32];
	struct pt_config config = { sizeof(config), .begin = bytes, .end = bytes + sizeof(bytes) };
	struct pt_encoder *encoder = pt_alloc_encoder(&config);

	bytes_add(&cpu->run.trace, bytes, (size_t)pt_enc_next(encoder, &packet));
	pt_free_encoder(encoder);
}

static void put_address(struct cpu_model *cpu, enum pt_packet_type type, uint64_t address)
{
	static const enum pt_ip_compression long_forms[] = { pt_ipc_update_32, pt_ipc_update_48,
							     pt_ipc_sext_48, pt_ipc_full };
	struct pt_packet_ip ip = { long_forms[draw(&cpu->seed, 4)], address };

	if (!address)
		ip.ipc = pt_ipc_suppressed;
	else if (address >> 16 == cpu->last_address >> 16 && draw(&cpu->seed, 4))
		ip = (struct pt_packet_ip){ pt_ipc_update_16, address & 0xffff };
	cpu->last_address = address ? address : cpu->last_address;
	put(cpu, (struct pt_packet){ type, .payload.ip = ip });
}

static void flush(struct cpu_model *cpu)
{
	if (cpu->bit_count)
		put(cpu, (struct pt_packet){ cpu->bit_count > 6 ? ppt_tnt_64 : ppt_tnt_8,
					     .payload.tnt = { cpu->bit_count, cpu->bits } });
	if (cpu->deferred)
		put_address(cpu, ppt_tip, cpu->deferred);
	cpu->bits = cpu->deferred = cpu->bit_count = 0;
}

static void put_bit(struct cpu_model *cpu, bool taken)
{
	cpu->bits = cpu->bits << 1 | taken;
	cpu->has_bits = true;
	if (++cpu->bit_count == cpu->max_bits)
		flush(cpu);
}

static void put_header(struct cpu_model *cpu)
{
	flush(cpu);
	put(cpu, (struct pt_packet){ .type = ppt_psb });
	cpu->last_address = cpu->depth = 0;
	put(cpu, (struct pt_packet){ ppt_tsc, .payload.tsc = { cpu->tsc += 1000 } });
	put(cpu,
	    (struct pt_packet){ ppt_mode, .payload.mode = { pt_mol_exec, { .exec.csl = 1 } } });
	put_address(cpu, ppt_fup, address_of(cpu, cpu->at));
	put(cpu, (struct pt_packet){ .type = ppt_psbend });
	cpu->has_bits = false;
}

/* Goes to a random place, by a TIP or a TIP.PGE. */
static void leap(struct cpu_model *cpu, enum pt_packet_type type, bool may_defer)
{
	cpu->at = (struct place){ draw(&cpu->seed, SLOTS), draw(&cpu->seed, 2) };
	if (may_defer && cpu->bit_count && !cpu->deferred && draw(&cpu->seed, 2)) {
		cpu->deferred = address_of(cpu, cpu->at);
		return;
	}
	flush(cpu);
	put_address(cpu, type, address_of(cpu, cpu->at));
}

static void enter_kernel(struct cpu_model *cpu)
{
	flush(cpu);
	put_address(cpu, ppt_tip_pgd, 0);
	put(cpu, (struct pt_packet){ ppt_tsc, .payload.tsc = { cpu->tsc += 1000 } });
	leap(cpu, ppt_tip_pge, false);
}

static void push_return(struct cpu_model *cpu)
{
	if (cpu->depth == MAX_RETURNS)
		memmove(cpu->returns, cpu->returns + 1, --cpu->depth * sizeof(*cpu->returns));
	cpu->returns[cpu->depth++] = cpu->at;
}

static void execute(struct cpu_model *cpu)
{
	enum kind kind = cpu->slots[cpu->at.slot].form->kind;
	unsigned target = cpu->slots[cpu->at.slot++].target;
	bool taken = kind == JUMP || kind == CALL;

	cpu->run.instructions++;
	if ((kind == CALL && target != cpu->at.slot) || kind == INDIRECT_CALL)
		push_return(cpu);
	if (kind == CONDITIONAL)
		put_bit(cpu, taken = draw(&cpu->seed, 2));
	if (taken) {
		cpu->at.slot = target;
	} else if (kind == SYSCALL) {
		enter_kernel(cpu);
	} else if (kind == RETURN && cpu->depth && draw(&cpu->seed, 4)) {
		cpu->at = cpu->returns[--cpu->depth];
		put_bit(cpu, true);
	} else if (kind == RETURN || kind == INDIRECT_JUMP || kind == INDIRECT_CALL) {
		leap(cpu, ppt_tip, kind != RETURN);
	}
}

static void interrupt(struct cpu_model *cpu)
{
	flush(cpu);
	put_address(cpu, ppt_fup, address_of(cpu, cpu->at));
	if (draw(&cpu->seed, 2))
		enter_kernel(cpu);
	else
		leap(cpu, ppt_tip, false);
}

struct pt_run pt_run_new(uint64_t seed, size_t length)
{
	struct cpu_model cpu = { .seed = seed, .max_bits = seed % 2 ? 6 : 47 };
	uint64_t psb_odds = seed % 3 ? 100 : 3000;

	write_program(&cpu);
	put_header(&cpu);
	/* libipt can lose the flow of a PSB period that has no TNT packet. */
	while (cpu.run.instructions < length ||
	       (!cpu.has_bits && cpu.run.instructions < 2 * length)) {
		execute(&cpu);
		if (!draw(&cpu.seed, 40))
			interrupt(&cpu);
		else if (!draw(&cpu.seed, psb_odds) && cpu.has_bits)
			put_header(&cpu);
	}
	put_header(&cpu);
	put_address(&cpu, ppt_fup, address_of(&cpu, cpu.at));
	put_address(&cpu, ppt_tip_pgd, 0);
	return cpu.run;
}

struct snapshot *pt_run_snapshot(struct pt_run *run)
{
	const Elf64_Ehdr header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				      EV_CURRENT },
				    ET_DYN,
				    EM_X86_64,
				    EV_CURRENT,
				    .e_ehsize = sizeof(header) };
	const struct sample_id id = { TRACED_PID, TRACED_PID, 0, 0, 0 };
	struct snapshot *snapshot = trace_snapshot(KIND_PT, run->trace.data, run->trace.size);
	struct bytes file = { 0 }, records = { 0 };

	bytes_add(&file, &header, sizeof(header));
	bytes_add(&file, run->code.data, run->code.size);
	*ARRAY_ADD(snapshot->objects, snapshot->object_count) =
		(struct snapshot_object){ OBJECT_VDSO, must_strdup("[vdso]"),
					  .contents = extent_adopt(file.data, file.size) };
	for (uint32_t i = 0; i < 2; i++) {
		const uint32_t mapping[8] = { TRACED_PID, TRACED_PID,
					      FIRST_COPY + i * COPY_DISTANCE, 0, 0x1000 };

		trace_add_record(&records, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, id, mapping, 8,
				 "[vdso]");
	}
	extent_release(&snapshot->state);
	snapshot->state = extent_adopt(records.data, records.size);
	bytes_free(&run->code);
	bytes_free(&run->trace);
	return snapshot;
}
#endif
