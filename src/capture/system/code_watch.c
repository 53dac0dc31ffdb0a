#include "capture/system/code_watch.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "base/cpus.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"

/* Enabling ftrace patches every function, and each patch produces a 64-byte record. */
#define POKES_AREA_SIZE (512 * KIB)
#define SMALL_AREA_SIZE (16 * KIB)

enum {
	MAX_USUAL_RECORD_SIZE = 1024
};

static void close_cpu(struct watched_cpu *watched)
{
	pages_unmap(&watched->pages);
	file_close(&watched->fd);
}

static void open_cpu(struct code_watch *watch, struct watched_cpu *watched)
{
	union event_attr attr = watch->attr;

	watched->fd = hotplug_open(&attr, -1, watched->cpu, -1);
	/* text_poke needs Linux 5.9, but ksymbol works from 5.1. */
	if (watched->fd < 0 && errno == EINVAL && watch->attr.attr.text_poke) {
		watch->attr.attr.text_poke = 0;
		attr = watch->attr;
		watched->fd = hotplug_open(&attr, -1, watched->cpu, -1);
	}
	if (watched->fd >= 0 &&
	    !pages_map_data(&watched->pages, watched->fd, watch->area_size, false))
		close_cpu(watched);
}

void code_watch_start(struct code_watch *watch, struct code_watch_options options)
{
	uint64_t size = options.pokes && !options.scarce ? POKES_AREA_SIZE : SMALL_AREA_SIZE;
	struct cpus present = { 0 };

	watch->area_size = max_u64(size, kernel_page_size());
	watch->attr.attr =
		(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					  .size = PERF_ATTR_SIZE_VER3,
					  .config = PERF_COUNT_SW_DUMMY,
					  .sample_type = SAMPLE_ID_FIELDS,
					  .sample_id_all = 1,
					  .watermark = 1,
					  .wakeup_watermark = (uint32_t)(watch->area_size / 8),
					  .use_clockid = options.monotonic,
					  .clockid = options.monotonic ? CLOCK_MONOTONIC : 0,
					  .ksymbol = 1,
					  .text_poke = options.pokes };
	cpus_read("/sys/devices/system/cpu/present", &present);
	FOR_EACH_CPU (cpu, &present)
		*ARRAY_ADD(watch->cpus, watch->count) = (struct watched_cpu){ cpu, .fd = -1 };
	code_watch_check_cpus(watch);
}

void code_watch_check_cpus(struct code_watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		struct watched_cpu *watched = &watch->cpus[i];
		uint64_t online_id = hotplug_online_id(watched->cpu, watched->online_id);

		if (online_id == watched->online_id)
			continue;
		watched->online_id = online_id;
		close_cpu(watched);
		if (online_id)
			open_cpu(watch, watched);
	}
}

bool code_watch_drain(const struct code_watch *watch, struct bytes *out)
{
	bool complete = true;

	for (size_t i = 0; i < watch->count; i++)
		if (watch->cpus[i].fd >= 0)
			complete &= pages_drain(&watch->cpus[i].pages, out) > MAX_USUAL_RECORD_SIZE;
	return complete;
}

uint64_t code_watch_locked(const struct code_watch *watch)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < watch->count; i++)
		bytes += pages_locked(&watch->cpus[i].pages);
	return bytes;
}

void code_watch_free(struct code_watch *watch)
{
	for (size_t i = 0; i < watch->count; i++)
		close_cpu(&watch->cpus[i]);
	free(watch->cpus);
	*watch = (struct code_watch){ 0 };
}
