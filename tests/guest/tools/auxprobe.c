// SPDX-License-Identifier: GPL-2.0
/*
 * auxprobe [-w] [-m KIB] [-c CONFIG] [-2 CONFIG2] [-x COMMAND] PMU CPU...
 *
 * The smallest client of an AUX PMU, for testing the model without auxtop or perf. Traces the
 * CPUs while the shell COMMAND runs, stops them in the order given, and prints the kernel's
 * records and each head. What a buffer holds is saved, oldest byte first, as "cpuN.aux".
 * -w maps the buffers writable, and never drains them. Exits 1 if the kernel refuses.
 */
#include <err.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_CPUS 16
#define DATA_SIZE (1 << 20)

struct probe {
	int cpu, fd;
	struct perf_event_mmap_page *page;
	const char *aux;
};

static unsigned read_pmu_type(const char *pmu)
{
	char path[PATH_MAX];
	unsigned type;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%u", &type) != 1)
		err(2, "%s", path);
	fclose(file);
	return type;
}

static struct probe open_probe(struct perf_event_attr *attr, int cpu, size_t size, bool writable)
{
	struct probe probe = { .cpu = cpu };
	size_t ring = DATA_SIZE + getpagesize();

	probe.fd = syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (probe.fd < 0)
		err(1, "open on cpu %d", cpu);
	probe.page = mmap(NULL, ring, PROT_READ | PROT_WRITE, MAP_SHARED, probe.fd, 0);
	if (probe.page == MAP_FAILED)
		err(1, "data mmap on cpu %d", cpu);
	probe.page->aux_offset = ring;
	probe.page->aux_size = size;
	probe.aux = mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, probe.fd,
			 (off_t)ring);
	if (probe.aux == MAP_FAILED)
		err(1, "AUX mmap on cpu %d", cpu);
	return probe;
}

/* The data ring is never drained, so it never wraps. */
static void print_records(const struct probe *probe)
{
	const char *data = (const char *)probe->page + probe->page->data_offset;

	for (__u64 at = 0; at < probe->page->data_head;) {
		const struct perf_event_header *header = (const void *)(data + at);
		const __u64 *words = (const void *)(header + 1);

		if (header->type == PERF_RECORD_AUX)
			printf("cpu %d aux offset %llu size %llu flags 0x%llx\n", probe->cpu,
			       words[0], words[1], words[2]);
		else if (header->type == PERF_RECORD_AUX_OUTPUT_HW_ID)
			printf("cpu %d hw_id 0x%llx\n", probe->cpu, words[0]);
		at += header->size;
	}
	printf("cpu %d head %llu\n", probe->cpu, probe->page->aux_head);
}

/* Bytes never written are zero, which cellcheck takes for padding. */
static void save_buffer(const struct probe *probe)
{
	size_t size = probe->page->aux_size, head = probe->page->aux_head % size;
	char path[32];
	FILE *file;

	snprintf(path, sizeof(path), "cpu%d.aux", probe->cpu);
	file = fopen(path, "wb");
	if (!file)
		err(2, "%s", path);
	fwrite(probe->aux + head, 1, size - head, file);
	fwrite(probe->aux, 1, head, file);
	if (fclose(file))
		err(2, "%s", path);
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1, .exclude_kernel = 1 };
	struct probe probes[MAX_CPUS];
	const char *command = "true";
	size_t size = 64 << 10;
	bool writable = false;
	int option, count, status;

	while ((option = getopt(argc, argv, "wm:c:2:x:")) != -1) {
		if (option == 'w')
			writable = true;
		else if (option == 'm')
			size = strtoul(optarg, NULL, 0) << 10;
		else if (option == 'c')
			attr.config = strtoull(optarg, NULL, 0);
		else if (option == '2')
			attr.config2 = strtoull(optarg, NULL, 0);
		else if (option == 'x')
			command = optarg;
		else
			return 2;
	}
	count = argc - optind - 1;
	if (count < 1 || count > MAX_CPUS)
		errx(2, "usage: auxprobe [OPTION...] PMU CPU...");
	attr.type = read_pmu_type(argv[optind]);
	for (int i = 0; i < count; i++)
		probes[i] = open_probe(&attr, atoi(argv[optind + 1 + i]), size, writable);
	for (int i = 0; i < count; i++)
		ioctl(probes[i].fd, PERF_EVENT_IOC_ENABLE, 0);
	status = system(command);
	for (int i = 0; i < count; i++)
		ioctl(probes[i].fd, PERF_EVENT_IOC_DISABLE, 0);
	for (int i = 0; i < count; i++) {
		print_records(&probes[i]);
		save_buffer(&probes[i]);
	}
	return status ? 3 : 0;
}
