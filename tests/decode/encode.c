/*
 * encode pt|bts|spe|etm FILE [WORD...] <STEPS: writes a perf.data of a run, whose mappings are in
 * "maps". The WORDs are the names of struct variant's flags, or its numbers, as in rounds=N.
 *
 * The threads take turns on two CPUs, and the first call of "slow" is kept waiting 5 ms. What was
 * traced goes to standard output, a line for each instruction: "TID ADDRESS CPU TIME KIND NEXT".
 * The KIND of one that ran in the [uprobes] page is "slot" or "trampoline". Missing code is left
 * out.
 */
#include <capstone/capstone.h>
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/encode.h"
#include "support/jitdump_writer.h"
#include "support/specimen.h"
#include "support/traces.h"

enum {
	TURN_LENGTH = 1511, /* instructions */
	INSTRUCTION_NS = 10,
	SWITCH_NS = 2000,
	STALL_NS = 5000000,
	OVERFLOW_AT = 20000,
	OVERFLOW_LENGTH = 300,
	EVENT_ID = 100,
	SAMPLE_SIZE = 4096,
};

#define START_NS (variant.start_s * NS_PER_S)
#define KERNEL_HALF UINT64_C(0xffff800000000000)
#define FIELDS (SAMPLE_ID_FIELDS | PERF_SAMPLE_IP)

static struct mapped {
	uint64_t start, end, offset;
	char *path;
	struct bytes file;
} * mappings;
static size_t mapping_count;
static uint64_t begin_address, end_address, slow_address;

static struct run runs[THREADS];

static struct variant variant = { .rounds = 1, .start_s = 100, .psb_period = 2048 };
static const struct encoder *encoder;
static struct bytes traces[CPUS], sideband[CPUS];

static void read_maps(void)
{
	FILE *maps = fopen("maps", "r");
	char line[1024], privileges[8], path[512];
	struct mapped at;

	while (maps && fgets(line, sizeof(line), maps)) {
		uint64_t *named = strstr(line, " begin\n") ? &begin_address
				  : strstr(line, " end\n") ? &end_address
							   : &slow_address;

		if (line[1] == 'x')
			*named = strtoull(line, NULL, 16);
		else if (sscanf(line, "%lx-%lx %4s %lx %*s %*s %511s", &at.start, &at.end,
				privileges, &at.offset, path) == 5 &&
			 privileges[2] == 'x' && path[0] == '/')
			*ARRAY_ADD(mappings, mapping_count) =
				(struct mapped){ at.start, at.end, at.offset, must_strdup(path),
						 bytes_of_file(path) };
	}
	if (!maps || !mapping_count || fclose(maps))
		errx(1, "there are no maps");
}

bool is_arm(void)
{
	return mappings[0].file.data[18] == EM_AARCH64;
}

static void classify_x86(struct instruction *instruction, const uint8_t *code)
{
	static csh capstone;
	cs_insn *decoded;
	bool direct;

	if (!capstone && (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone) ||
			  cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON)))
		errx(1, "Capstone does not know x86-64");
	/* What it does not know are vector instructions, whose size nothing here needs. */
	if (!cs_disasm(capstone, code, 15, instruction->address, 1, &decoded))
		return;
	direct = decoded->detail->x86.operands[0].type == X86_OP_IMM;
	instruction->size = (uint8_t)decoded->size;
	if (decoded->id == X86_INS_CALL)
		instruction->kind = direct ? CALL : INDIRECT_CALL;
	else if (decoded->id == X86_INS_JMP)
		instruction->kind = direct ? JUMP : INDIRECT_JUMP;
	else if (decoded->id == X86_INS_RET)
		instruction->kind = RETURN;
	else if (decoded->id == X86_INS_SYSCALL)
		instruction->kind = SYSCALL;
	else if (cs_insn_group(capstone, decoded, CS_GRP_JUMP))
		instruction->kind = CONDITIONAL;
	cs_free(decoded, 1);
}

static void classify_arm(struct instruction *instruction, const uint8_t *code)
{
	static const struct {
		uint32_t mask, value;
		enum instruction_kind kind;
	} forms[] = {
		{ 0xfc000000, 0x14000000, JUMP },
		{ 0xfc000000, 0x94000000, CALL },
		{ 0xff000010, 0x54000000, CONDITIONAL },
		{ 0x7c000000, 0x34000000, CONDITIONAL },
		{ 0xfffffc1f, 0xd61f0000, INDIRECT_JUMP },
		{ 0xfffffc1f, 0xd63f0000, INDIRECT_CALL },
		{ 0xfffffc1f, 0xd65f0000, RETURN },
		{ 0xffe0001f, 0xd4000001, SYSCALL },
		{ 0xfffff0ff, 0xd50330df, BARRIER },
	};
	uint32_t word;

	memcpy(&word, code, 4);
	instruction->size = 4;
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if ((word & forms[i].mask) == forms[i].value)
			instruction->kind = forms[i].kind;
}

static struct instruction classify(uint64_t address)
{
	struct instruction instruction = { .address = address };

	for (const struct mapped *at = mappings; at < mappings + mapping_count; at++) {
		if (address < at->start || address >= at->end)
			continue;
		(is_arm() ? classify_arm : classify_x86)(
			&instruction, at->file.data + at->offset + (address - at->start));
		return instruction;
	}
	errx(1, "nothing is mapped at %" PRIx64, address);
}

/* An instruction that repeats, or a call that is restarted, stops the stepper more than once. */
static void read_steps(void)
{
	bool running = false;
	uint64_t address;

	for (int thread, first = -1; scanf("%d %lx", &thread, &address) == 2;) {
		struct run *run;

		if (first < 0)
			first = thread;
		run = &runs[thread != first];
		running = address == begin_address || (running && address != end_address);
		if (!running ||
		    (run->count && run->instructions[run->count - 1].address == address))
			continue;
		if (run->count)
			run->instructions[run->count - 1].next = address;
		*ARRAY_ADD(run->instructions, run->count) = classify(address);
	}
	if (!runs[0].count || !runs[1].count)
		errx(1, "the run should have two threads");
	/* The first thread stops before its last instruction; the other ends in the kernel. */
	runs[0].count--;
}

static bool is_missing(const struct mapped *mapping)
{
	return variant.missing && strstr(mapping->path, variant.missing);
}

static bool is_in_missing_code(uint64_t address)
{
	for (const struct mapped *at = mappings; at < mappings + mapping_count; at++)
		if (address >= at->start && address < at->end)
			return is_missing(at) && !variant.jitdump;
	return address == KERNEL_START;
}

/* Keeps only the instructions that the address filter lets through. */
static void apply_filter(struct run *run)
{
	uint64_t start = 0, size = 0;
	size_t kept = 0;
	char path[512];

	if (sscanf(variant.filter, "filter %lx/%lx@%511s", &start, &size, path) != 3)
		errx(2, "'%s' is not a filter", variant.filter);
	for (const struct mapped *at = mappings; at < mappings + mapping_count; at++)
		if (strcmp(at->path, path) == 0)
			start += at->start - at->offset;
	for (size_t i = 0; i < run->count; i++) {
		struct instruction instruction = run->instructions[i];

		instruction.leaves_filter = instruction.next - start >= size;
		if (instruction.address - start < size)
			run->instructions[kept++] = instruction;
	}
	run->count = kept;
}

static void move_into_kernel(void)
{
	Elf64_Ehdr header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				EV_CURRENT },
			      ET_CORE,
			      EM_X86_64,
			      EV_CURRENT,
			      .e_phoff = sizeof(header),
			      .e_ehsize = sizeof(header),
			      .e_phentsize = sizeof(Elf64_Phdr),
			      .e_phnum = (uint16_t)mapping_count };
	uint64_t offset = sizeof(header) + mapping_count * sizeof(Elf64_Phdr);
	struct bytes core = { 0 };

	bytes_add(&core, &header, sizeof(header));
	for (const struct mapped *at = mappings; at < mappings + mapping_count; at++) {
		uint64_t size = at->end - at->start;

		bytes_add(&core,
			  &(Elf64_Phdr){ PT_LOAD, PF_R | PF_X, offset + at->offset,
					 at->start | KERNEL_HALF, 0, size, size, 1 },
			  sizeof(Elf64_Phdr));
		offset += at->file.size;
	}
	for (const struct mapped *at = mappings; at < mappings + mapping_count; at++)
		bytes_add(&core, at->file.data, at->file.size);
	put_file("kcore", core.data, core.size);
	bytes_free(&core);
	for (struct run *run = runs; run < runs + THREADS; run++) {
		for (struct instruction *at = run->instructions;
		     at < run->instructions + run->count; at++) {
			at->address |= KERNEL_HALF;
			at->next |= at->next ? KERNEL_HALF : 0;
		}
	}
}

#define HALVES(value) (uint32_t)(value), (uint32_t)((value) >> 32)

static void add_mapping(struct bytes *out, struct sample_id sample_id, const struct mapped *at,
			const char *path)
{
	trace_add_record(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, sample_id,
			 (uint32_t[]){ FIRST_TID, FIRST_TID, HALVES(at->start),
				       HALVES(at->end - at->start), HALVES(at->offset), 0, 0, 0, 0,
				       0, 0, PROT_READ | PROT_EXEC, MAP_PRIVATE },
			 16, path);
}

static void add_jitdump(struct bytes *out, struct sample_id sample_id)
{
	FILE *file = fopen("jit-1000.dump", "w");
	char *path = realpath("jit-1000.dump", NULL);

	dump_header(file, FIRST_TID, 0, 1); /* the times are in ticks */
	for (const struct mapped *at = mappings; at < mappings + mapping_count; at++) {
		size_t size = min_u64(at->end - at->start, sub_sat(at->file.size, at->offset));
		uint8_t *zeros;

		if (!is_missing(at))
			continue;
		zeros = must_alloc(size, 1);
		dump_load(file, (struct dumped_code){ 1, at->start, 1, "before", zeros, size });
		dump_load(file, (struct dumped_code){ 2, at->start, 2, "compiled",
						      at->file.data + at->offset, size });
		dump_load(file, (struct dumped_code){ START_NS + 100 * NS_PER_S, at->start, 3,
						      "after", zeros, size });
		free(zeros);
	}
	fclose(file);
	add_mapping(out, sample_id, &(struct mapped){ 0x10000, .end = 0x11000 }, path);
	free(path);
}

/* Only its fork says which process the second thread belongs to. */
static struct extent task_records(void)
{
	struct sample_id sample_id = { FIRST_TID, FIRST_TID, 0, EVENT_ID, 0 };
	struct bytes out = { 0 };

	trace_add_record(&out, PERF_RECORD_COMM, 0, sample_id, (uint32_t[]){ FIRST_TID, FIRST_TID },
			 2, "subject");
	for (const struct mapped *at = mappings; at < mappings + mapping_count; at++)
		add_mapping(&out, sample_id, at, is_missing(at) ? "//anon" : at->path);
	if (variant.jitdump)
		add_jitdump(&out, sample_id);
	if (variant.probes || variant.return_probes)
		add_mapping(&out, sample_id,
			    &(struct mapped){ UPROBES_PAGE, .end = UPROBES_PAGE + 4096 },
			    "[uprobes]");
	sample_id.time = START_NS - SWITCH_NS;
	trace_add_record(&out, PERF_RECORD_FORK, 0, sample_id,
			 (uint32_t[]){ FIRST_TID, FIRST_TID, FIRST_TID + 1, FIRST_TID,
				       HALVES(sample_id.time) },
			 6, NULL);
	return extent_adopt(out.data, out.size);
}

static void add_switch(const struct turn *turn, bool out)
{
	int32_t tid = variant.lying ? turn->tid ^ 1 : turn->tid;
	struct sample_id sample_id = { FIRST_TID, tid, turn->time, EVENT_ID, turn->cpu };
	struct sample_id idle = { 0, 0, turn->time + (out ? 1 : -1), EVENT_ID, turn->cpu };
	const uint32_t ids[] = { FIRST_TID, (uint32_t)tid }, none[] = { 0, 0 };
	struct bytes *records = &sideband[turn->cpu];
	uint16_t misc = out ? PERF_RECORD_MISC_SWITCH_OUT : 0;

	if (!variant.cpu_wide) {
		trace_add_record(records, PERF_RECORD_SWITCH, misc, sample_id, NULL, 0, NULL);
		return;
	}
	if (!out)
		trace_add_record(records, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT,
				 idle, ids, 2, NULL);
	trace_add_record(records, PERF_RECORD_SWITCH_CPU_WIDE, misc, sample_id, none, 2, NULL);
	if (out)
		trace_add_record(records, PERF_RECORD_SWITCH_CPU_WIDE, 0, idle, ids, 2, NULL);
}

static const char *kind_name(const struct instruction *instruction)
{
	static const char *const kinds[] = { "plain", "conditional", "jump",    "call",   "jump",
					     "call",  "return",      "syscall", "barrier" };

	if (instruction->address - UPROBES_PAGE < 4096)
		return instruction->probed ? "slot" : "trampoline";
	if (instruction->kind == CONDITIONAL && !is_taken(instruction))
		return "plain";
	return kinds[instruction->kind];
}

static void trace_instruction(struct turn *turn, const struct instruction *instruction)
{
	turn->time += INSTRUCTION_NS;
	encoder->run(turn, instruction);
	turn->number++;
	if (variant.rounds == 1 && instruction->kind != TRAP && instruction->kind != TRACED_TRAP &&
	    !is_in_missing_code(instruction->address))
		printf("%d %" PRIx64 " %d %" PRIu64 " %s %" PRIx64 "\n", turn->tid,
		       instruction->probed ? instruction->probed : instruction->address, turn->cpu,
		       turn->time, kind_name(instruction), instruction->next);
}

/* Returns the time that passes before the next turn. */
static uint64_t take_turn(struct turn *turn, struct run *run)
{
	static bool stalled, overflowed;
	size_t end = min_u64(run->done + TURN_LENGTH, run->count);
	const struct instruction *last = NULL;
	bool stalls = false;

	add_switch(turn, false);
	turn->time += SWITCH_NS;
	if (encoder->begin)
		encoder->begin(turn, run->instructions[run->done].address);
	while (run->done < end && !stalls) {
		if (last && disables_trace(last) && encoder->begin)
			encoder->begin(turn, run->instructions[run->done].address);
		last = &run->instructions[run->done++];
		trace_instruction(turn, last);
		stalls = !stalled && last->address == slow_address;
		if (variant.overflow && !overflowed && turn->number > OVERFLOW_AT &&
		    last->kind == CONDITIONAL && run->done + OVERFLOW_LENGTH < end) {
			run->done += OVERFLOW_LENGTH;
			encoder->overflow(turn, last->next, run->instructions[run->done].address);
			overflowed = true;
		}
	}
	if (encoder->end)
		encoder->end(turn, disables_trace(last) ? 0 : last->next);
	turn->time += SWITCH_NS;
	add_switch(turn, true);
	stalled |= stalls;
	return stalls ? STALL_NS : SWITCH_NS;
}

static uint64_t play(void)
{
	struct turn turn = { .variant = &variant, .time = START_NS };
	uint64_t turns = 0;

	for (uint64_t round = 0; round < variant.rounds; round++) {
		runs[0].done = runs[1].done = 0;
		for (; runs[0].done < runs[0].count || runs[1].done < runs[1].count; turns++) {
			unsigned thread = turns % THREADS;

			if (runs[thread].done == runs[thread].count)
				continue;
			turn.tid = FIRST_TID + (int32_t)thread;
			turn.cpu = (int32_t)(turns / 3 % CPUS);
			turn.buffer = variant.per_thread ? thread : (unsigned)turn.cpu;
			turn.out = &traces[turn.buffer];
			turn.time += take_turn(&turn, &runs[thread]);
		}
	}
	return turn.time;
}

static void add_chunk(struct snapshot *snapshot, enum chunk_kind kind, int32_t idx,
		      struct bytes bytes)
{
	bool own = variant.per_thread && kind == CHUNK_TRACE;
	struct chunk chunk = { kind,
			       (uint32_t)idx,
			       0,
			       (uint32_t)idx,
			       .restart = true,
			       .aux_flags = variant.raw ? AUX_FLAG_RAW : 0,
			       .cpu = own ? -1 : idx,
			       .tid = own ? FIRST_TID + idx : -1,
			       .reference = snapshot->summary.time_ns,
			       .time_ns = snapshot->summary.time_ns,
			       .bytes = extent_adopt(bytes.data, bytes.size) };

	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) = chunk;
	if (kind == CHUNK_SIDEBAND)
		return;
	*ARRAY_ADD(snapshot->summary.buffers, snapshot->summary.buffer_count) =
		(struct buffer_summary){ chunk.idx, 0, chunk.cpu, chunk.tid, .bytes = bytes.size };
}

/* Cuts the trace anywhere, so that each sample must find its own sync point. */
static struct bytes as_samples(const struct bytes *trace, uint64_t cpu, uint64_t time)
{
	const uint64_t head[] = { EVENT_ID, 0,   (uint64_t)FIRST_TID << 32 | FIRST_TID,
				  time,     cpu, SAMPLE_SIZE };
	struct bytes out = { 0 };

	for (size_t at = 0; at + SAMPLE_SIZE <= trace->size; at += SAMPLE_SIZE) {
		size_t start = record_begin(&out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

		bytes_add(&out, head, sizeof(head));
		bytes_add(&out, trace->data + at, SAMPLE_SIZE);
		record_end(&out, start, 0, NULL);
	}
	return out;
}

static void describe(struct snapshot *snapshot)
{
	struct snapshot_event *event = ARRAY_ADD(snapshot->events, snapshot->event_count);
	struct bytes words = { 0 };

	event->name = must_strdup(encoder->name);
	event->attr.attr =
		(struct perf_event_attr){ PMU_TYPE,
					  PERF_ATTR_SIZE_VER5,
					  encoder->config,
					  .sample_period = 1,
					  .sample_type =
						  FIELDS | (variant.samples ? PERF_SAMPLE_AUX : 0),
					  .exclude_kernel = 1,
					  .sample_id_all = 1,
					  .context_switch = 1 };
	*ARRAY_ADD(event->ids, event->id_count) = (struct event_id){ EVENT_ID, 0, 0, -1 };
	*ARRAY_ADD(snapshot->machine.pmus, snapshot->machine.pmu_count) =
		(struct pmu_name){ PMU_TYPE, must_strdup(encoder->name) };
	snapshot->machine.arch = must_strdup(is_arm() ? "aarch64" : "x86_64");
	if (variant.bdm70)
		snapshot->machine.cpuid = must_strdup("GenuineIntel,6,254,1");
	snapshot->machine.cpus_available = snapshot->machine.cpus_online = CPUS;
	snapshot->conversion = (struct time_conversion){ .mult = 1, .has_zero = true };
	encoder->describe(&variant, &words);
	snapshot->trace_format = encoder->format;
	snapshot->trace_info = (uint64_t *)words.data;
	snapshot->trace_info_count = words.size / 8;
	snapshot->state = task_records();
}

static void take_word(const char *word)
{
	const struct {
		const char *name;
		bool *flag;
	} flags[] = { { "per_thread", &variant.per_thread },
		      { "context", &variant.context },
		      { "cpu_wide", &variant.cpu_wide },
		      { "lying", &variant.lying },
		      { "raw", &variant.raw },
		      { "untimed", &variant.untimed },
		      { "overflow", &variant.overflow },
		      { "resync", &variant.resync },
		      { "cut_header", &variant.cut_header },
		      { "samples", &variant.samples },
		      { "noretcomp", &variant.noretcomp },
		      { "jitdump", &variant.jitdump },
		      { "bdm70", &variant.bdm70 },
		      { "idle_psb", &variant.idle_psb },
		      { "probe_syscall", &variant.probe_syscall },
		      { "traced_traps", &variant.traced_traps },
		      { "kernel", &variant.kernel } };

	for (size_t i = 0; i < COUNT_OF(flags); i++) {
		if (strcmp(word, flags[i].name) == 0) {
			*flags[i].flag = true;
			return;
		}
	}
	if (text_starts(word, "missing="))
		variant.missing = strchr(word, '=') + 1;
	else if (text_starts(word, "filter "))
		variant.filter = word;
	else if (sscanf(word, "rounds=%lu", &variant.rounds) != 1 &&
		 sscanf(word, "psb_period=%lu", &variant.psb_period) != 1 &&
		 sscanf(word, "probes=%lu", &variant.probes) != 1 &&
		 sscanf(word, "return_probes=%lu", &variant.return_probes) != 1 &&
		 sscanf(word, "start_s=%lu", &variant.start_s) != 1)
		errx(2, "what is '%s'?", word);
}

int main(int argc, char **argv)
{
	const struct encoder *encoders[] = { &pt_encoder, &bts_encoder, &spe_encoder,
					     &etm_encoder };
	struct snapshot *snapshot = snapshot_new();
	struct bytes file;

	for (size_t i = 0; argc > 2 && i < COUNT_OF(encoders); i++)
		if (strstr(encoders[i]->name, argv[1]))
			encoder = encoders[i];
	if (!encoder)
		errx(2, "usage: encode pt|bts|spe|etm FILE [WORD...] <STEPS");
	for (int i = 3; i < argc; i++)
		take_word(argv[i]);
	read_maps();
	read_steps();
	for (struct run *run = runs; run < runs + THREADS; run++) {
		add_probes(run, &variant);
		if (variant.filter)
			apply_filter(run);
	}
	if (variant.kernel)
		move_into_kernel();
	snapshot->summary.time_ns = play();
	describe(snapshot);
	for (int32_t idx = 0; idx < CPUS; idx++) {
		if (variant.samples)
			add_chunk(
				snapshot, CHUNK_SAMPLES, idx,
				as_samples(&traces[idx], (uint64_t)idx, snapshot->summary.time_ns));
		else if (encoder != &etm_encoder || variant.raw)
			add_chunk(snapshot, CHUNK_TRACE, idx, traces[idx]);
		else if (!idx)
			add_chunk(snapshot, CHUNK_TRACE, idx, etm_sink);
		add_chunk(snapshot, CHUNK_SIDEBAND, idx, sideband[idx]);
	}
	file = specimen_as_perf_data(snapshot);
	put_file(argv[2], file.data, file.size);
	bytes_free(&file);
	snapshot_free(snapshot);
	return 0;
}
