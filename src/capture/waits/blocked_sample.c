/* Reads a thread's system call, kernel stack and user stack, and lays them out as a sample. */
#include "capture/waits/blocked_sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

enum {
	MAX_TEXT = 2048,
	PIECE = 4096, /* no page is smaller */
	MAX_PIECES = UINT16_MAX / PIECE + 2,
};

/* A line of the file is "[<0>] NAME+OFFSET/SIZE", and may end with a module's name. */
static void add_kernel_stack(int32_t tid, char *text)
{
	size_t before = strlen(text);
	char line[256];
	FILE *file;

	text_format(line, sizeof(line), "/proc/%d/task/%d/stack", tid, tid);
	file = fopen(line, "re");
	while (file && fgets(line, sizeof(line), file)) {
		const char *name = strchr(line, ' ');

		if (name && strlen(text) + strlen(name) < MAX_TEXT)
			text_append(text, MAX_TEXT, "%.*s\n", (int)strcspn(name + 1, "+\n"),
				    name + 1);
	}
	if (file)
		(void)fclose(file);
	if (strlen(text) == before &&
	    file_read_line(line, sizeof(line), "/proc/%d/task/%d/wchan", tid, tid) &&
	    strcmp(line, "0") != 0)
		text_append(text, MAX_TEXT, "%s\n", line);
}

/* LINE ends with the stack pointer and the instruction pointer, unless it is "running". */
static void parse_pointers(const char *line, uint64_t *sp, uint64_t *ip)
{
	const char *last = strrchr(line, ' ');
	const char *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;

	if (!before)
		return;
	*sp = strtoull(before, NULL, 16);
	*ip = strtoull(last, NULL, 16);
}

/* process_vm_readv() never splits a piece, so each page is one. It stops at the stack's end. */
static void add_user_stack(int32_t tid, uint64_t sp, uint64_t max, struct bytes *out)
{
	struct iovec pieces[MAX_PIECES], local;
	size_t start = out->size, count = 0;
	uint64_t size;
	ssize_t got;

	for (uint64_t done = 0; done < max; done += pieces[count++].iov_len)
		pieces[count] = (struct iovec){ (void *)(sp + done),
						min_u64(PIECE - (sp + done) % PIECE, max - done) };
	local = (struct iovec){ bytes_extend(out, sizeof(size) + max) + sizeof(size), max };
	got = process_vm_readv(tid, &local, 1, pieces, count, 0);
	size = got > 0 ? (uint64_t)got / 8 * 8 : 0;
	memcpy(out->data + start, &size, sizeof(size));
	out->size = start + sizeof(size) + size;
	if (size)
		bytes_add_u64(out, size);
}

static void add_raw_text(struct bytes *out, const char *text)
{
	size_t size = round_up(sizeof(uint32_t) + strlen(text) + 1, 8) - sizeof(uint32_t);

	bytes_add_u32(out, (uint32_t)size);
	bytes_add(out, text, strlen(text));
	bytes_add_zeros(out, size - strlen(text));
}

bool blocked_sample_make(const struct blocked_thread *thread, const struct perf_event_attr *attr,
			 uint64_t id, const struct perf_clock *clock, struct bytes *out)
{
	size_t count = (size_t)__builtin_popcountll(attr->sample_regs_user), start, time_at;
	uint64_t registers[MAX_FRAME_REGISTERS], now_ns;
	uint64_t *ip = &registers[max_u64(count, 2) - 1], *sp = ip - 1;
	char line[256] = "", text[MAX_TEXT];
	int32_t tid = thread->tid;

	memcpy(registers, thread->registers, sizeof(registers));
	file_read_line(line, sizeof(line), "/proc/%d/task/%d/syscall", tid, tid);
	parse_pointers(line, sp, ip);
	if (!*sp && strcmp(line, "running") == 0)
		return false;
	text_format(text, sizeof(text), "%s\n", line);
	add_kernel_stack(tid, text);
	if (!*sp && strlen(text) == strlen(line) + 1)
		return false;

	start = record_begin(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	bytes_add_u64(out, id);
	bytes_add_u64(out, *ip);
	bytes_add_u32(out, (uint32_t)thread->pid);
	bytes_add_u32(out, (uint32_t)tid);
	time_at = out->size;
	bytes_add_u64(out, 0);
	bytes_add_u64(out, (uint32_t)thread->cpu);
	bytes_add_u64(out, 1); /* the period */
	bytes_add_u64(out, 0); /* an empty call chain, without which perf does not unwind */
	add_raw_text(out, text);
	if (count && *sp) {
		bytes_add_u64(out, PERF_SAMPLE_REGS_ABI_64);
		bytes_add(out, registers, count * sizeof(*registers));
		add_user_stack(tid, *sp, attr->sample_stack_user, out);
	} else if (count) {
		bytes_add_zeros(out, 2 * sizeof(uint64_t));
	}
	now_ns = perf_clock_now(clock);
	memcpy(out->data + time_at, &now_ns, sizeof(now_ns));
	record_end(out, start, 0, NULL);
	return true;
}
