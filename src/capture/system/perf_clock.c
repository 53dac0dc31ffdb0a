#include "capture/system/perf_clock.h"

#include <sys/prctl.h>

#include "base/file.h"
#include "base/numbers.h"
#include "capture/system/event_pages.h"
#include "capture/system/kernel.h"

void perf_clock_start(struct perf_clock *clock, bool monotonic)
{
	*clock = (struct perf_clock){ .monotonic = monotonic,
				      .first_ticks = clock_ticks(),
				      .first_ns = clock_monotonic_ns() };
	perf_clock_adjust(clock);
}

/* No system call reads perf's clock, but renaming a thread produces a timestamped COMM record. */
static uint64_t time_of_renaming(const void *pages)
{
	struct sample_id sample_id = { .time = UNKNOWN };
	struct bytes records = { 0 };
	struct record record;
	char name[16];

	if (prctl(PR_GET_NAME, name) == 0 && prctl(PR_SET_NAME, name) == 0)
		pages_drain(pages, &records);
	if (!record_at(records.data, records.size, &record) ||
	    !record_sample_id(&record, PERF_SAMPLE_TIME, &sample_id))
		sample_id.time = UNKNOWN;
	bytes_free(&records);
	return sample_id.time;
}

static void measure_offset(struct perf_clock *clock)
{
	union event_attr attr = { .attr = { .type = PERF_TYPE_SOFTWARE,
					    .size = PERF_ATTR_SIZE_VER0,
					    .config = PERF_COUNT_SW_DUMMY,
					    .sample_type = PERF_SAMPLE_TIME,
					    .exclude_kernel = 1,
					    .comm = 1,
					    .sample_id_all = 1 } };
	int fd = kernel_open(&attr, 0, -1, -1);
	struct event_pages pages = { 0 };
	uint64_t offset_ns = UNKNOWN;

	if (fd >= 0 && pages_map_data(&pages, fd, kernel_page_size(), false))
		offset_ns = clock_offset_of(time_of_renaming, &pages);
	if (offset_ns != UNKNOWN)
		clock->offset_ns = offset_ns;
	pages_unmap(&pages);
	file_close(&fd);
}

void perf_clock_adjust(struct perf_clock *clock)
{
	if (!clock->monotonic && !clock->conversion.has_zero)
		measure_offset(clock);
}

static bool has_ticks(const struct perf_clock *clock)
{
	return !clock->monotonic && clock->conversion.has_zero && clock->first_ticks;
}

uint64_t perf_clock_now(const struct perf_clock *clock)
{
	if (has_ticks(clock))
		return ticks_to_ns(&clock->conversion, clock_ticks());
	return clock_monotonic_ns() + clock->offset_ns;
}

static uint64_t read_now(const void *clock)
{
	return perf_clock_now(clock);
}

uint64_t perf_clock_offset(const struct perf_clock *clock)
{
	return has_ticks(clock) ? clock_offset_of(read_now, clock) : clock->offset_ns;
}

uint64_t perf_clock_span(const struct perf_clock *clock, uint64_t ticks)
{
	if (clock->conversion.mult)
		return scale(ticks, clock->conversion.mult, UINT64_C(1) << clock->conversion.shift);
	return scale(ticks, clock_monotonic_ns() - clock->first_ns,
		     max_u64(clock_ticks() - clock->first_ticks, 1));
}
