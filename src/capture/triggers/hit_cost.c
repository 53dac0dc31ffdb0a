#include "capture/triggers/hit_cost.h"

#include <linux/hw_breakpoint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/kernel.h"
#include "capture/triggers/sites.h"

enum {
	BATCHES = 7,
	BATCH_HITS = 24,
};

__attribute__((noinline)) static void probed_function(volatile char *page)
{
	page[0]++;
}

/*
 * No tracepoint can be hit at will on every kernel. A page fault's software event takes the same
 * path from perf_swevent_event() on, which is where the time goes.
 */
static void fault_page(volatile char *page)
{
	madvise((char *)page, kernel_page_size(), MADV_DONTNEED);
	page[0] = 1;
}

/* Returns the median time of one call, which ignores the batches that were preempted. */
static uint64_t time_calls(void (*volatile function)(volatile char *), char *page)
{
	uint64_t times[BATCHES];

	for (size_t i = 0; i < BATCHES; i++) {
		uint64_t start_ns = clock_monotonic_ns();

		for (int k = 0; k < BATCH_HITS; k++)
			function(page);
		times[i] = clock_monotonic_ns() - start_ns;
	}
	qsort(times, BATCHES, sizeof(*times), compare_u64_items);
	return times[BATCHES / 2] / BATCH_HITS;
}

static void find_offset(void *offset, const struct mapping_record *mapping)
{
	uint64_t within = (uintptr_t)probed_function - mapping->start;

	if (within < mapping->size)
		*(uint64_t *)offset = mapping->offset + within;
}

static union event_attr own_probe(enum probe_kind kind)
{
	uint64_t offset = UNKNOWN;

	if (kind == KIND_UPROBE) {
		proc_mappings(getpid(), find_offset, &offset);
		return sites_uprobe_at("/proc/self/exe", offset, false);
	}
	if (kind == KIND_TRACEPOINT)
		return (union event_attr){ .attr = { .type = PERF_TYPE_SOFTWARE,
						     .config = PERF_COUNT_SW_PAGE_FAULTS,
						     .exclude_kernel = 1 } };
	return (union event_attr){ .attr = { .type = PERF_TYPE_BREAKPOINT,
					     .bp_type = HW_BREAKPOINT_X,
					     .bp_addr = (uintptr_t)probed_function,
					     .bp_len = sizeof(long),
					     .exclude_kernel = 1,
					     .exclude_hv = 1 } };
}

static uint64_t measure_role(enum probe_kind kind, enum probe_role role, char *page)
{
	void (*function)(volatile char *) = kind == KIND_TRACEPOINT ? fault_page : probed_function;
	uint64_t bare_ns = time_calls(function, page), probed_ns;
	union event_attr attr = own_probe(kind);
	struct event_pages pages = { 0 };
	int fd;

	probe_set_attributes(&attr.attr, role);
	fd = kernel_open(&attr, 0, -1, -1);
	if (fd < 0)
		return 0;
	/* If no locked memory is left, the measurement lacks only the writing of the record. */
	pages_map_data(&pages, fd, 4 * kernel_page_size(), true);
	probed_ns = time_calls(function, page);
	pages_unmap(&pages);
	close(fd);
	return max_u64(sub_sat(probed_ns, bare_ns), 1);
}

struct hit_cost hit_cost_measure(enum probe_kind kind)
{
	char *page = mmap(NULL, kernel_page_size(), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct hit_cost cost = { 0 };

	if (page == MAP_FAILED)
		return cost;
	cost.entry_ns = measure_role(kind, ROLE_ENTRY, page);
	cost.other_ns = measure_role(kind, ROLE_MARK, page);
	munmap(page, kernel_page_size());
	return cost.entry_ns && cost.other_ns ? cost : (struct hit_cost){ 0 };
}

/* Like read and write, it has a low number on x86-64, which decides how long a filter takes. */
static void make_syscall(volatile char *result)
{
	*result = (char)lseek(-1, 0, SEEK_CUR);
}

/* The events only count, so a call that passes the filter costs no more than one that does not. */
uint64_t hit_cost_of_syscall(const struct filtered_event *events, size_t count)
{
	char result;
	uint64_t bare_ns = time_calls(make_syscall, &result), cost_ns = 0;
	int *fds = must_alloc(count, sizeof(*fds));
	bool opened = true;

	for (size_t i = 0; i < count; i++) {
		union event_attr attr = { .attr = { .type = events[i].attr.attr.type,
						    .size = PERF_ATTR_SIZE_VER6,
						    .config = events[i].attr.attr.config } };

		fds[i] = kernel_open(&attr, 0, -1, -1);
		opened &= fds[i] >= 0 &&
			  (!events[i].filter || kernel_control(fds[i], PERF_EVENT_IOC_SET_FILTER,
							       (uintptr_t)events[i].filter));
	}
	if (opened)
		cost_ns = max_u64(sub_sat(time_calls(make_syscall, &result), bare_ns), 1);
	for (size_t i = 0; i < count; i++)
		file_close(&fds[i]);
	free(fds);
	return cost_ns;
}
