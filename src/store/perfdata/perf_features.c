/* Writes event attributes and feature sections. */
#include "store/perfdata/perf_features.h"

#include <string.h>
#include <time.h>

#include "arch/source.h"
#include "store/perfdata/perf_format.h"

enum {
	/* perf rejects attributes longer than its own, and no decoder needs the later fields. */
	MIN_ATTR_SIZE = 112,
	MAX_ATTR_SIZE = 128,
};

size_t perf_attr_size(const struct snapshot *snapshot)
{
	size_t size = MIN_ATTR_SIZE;

	for (size_t i = 0; i < snapshot->event_count; i++)
		for (size_t at = size; at < MAX_ATTR_SIZE; at += 8)
			if (snapshot->events[i].attr.words[at / 8])
				size = at + 8;
	return size;
}

void perf_attr_write(const struct snapshot *snapshot, const struct snapshot_event *event,
		     size_t size, struct bytes *out)
{
	const struct source *source = source_of_snapshot(snapshot);
	union event_attr attr = event->attr;

	attr.attr.size = (uint32_t)size;
	if (source->export_config)
		attr.attr.config = source->export_config(snapshot, &event->attr.attr);
	bytes_add(out, &attr, size);
}

static void add_string(struct bytes *out, const char *text)
{
	if (!text)
		return;
	bytes_add_u32(out, (uint32_t)round_up(strlen(text) + 1, PERF_NAME_STEP));
	bytes_add_padded(out, text, PERF_NAME_STEP);
}

void perf_build_ids_write(const struct snapshot *snapshot, char *const *paths, struct bytes *out)
{
	for (size_t i = 0; i < snapshot->object_count; i++) {
		const struct snapshot_object *object = &snapshot->objects[i];
		bool kernel = object->kind == OBJECT_KERNEL || object->kind == OBJECT_MODULE;
		uint16_t mode = kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
		size_t start;

		if (!paths[i] || !object->build_id.size)
			continue;
		start = record_begin(out, RECORD_BUILD_ID, mode | MISC_BUILD_ID_SIZE);
		bytes_add_u32(out, UINT32_MAX); /* the host, as opposed to a guest */
		bytes_add(out, object->build_id.bytes, BUILD_ID_BYTES);
		bytes_add_u32(out, object->build_id.size);
		bytes_add_padded(out, paths[i], PERF_NAME_STEP);
		record_end(out, start, 0, NULL);
	}
}

static void add_events(struct bytes *out, const struct snapshot *snapshot)
{
	size_t attr_size = perf_attr_size(snapshot);

	/* Omit the section if a name is missing. perf then derives names from the attributes. */
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (!snapshot->events[i].name)
			return;
	bytes_add_u32(out, (uint32_t)snapshot->event_count);
	bytes_add_u32(out, (uint32_t)attr_size);
	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct snapshot_event *event = &snapshot->events[i];

		perf_attr_write(snapshot, event, attr_size, out);
		bytes_add_u32(out, (uint32_t)event->id_count);
		add_string(out, event->name);
		for (size_t j = 0; j < event->id_count; j++)
			bytes_add_u64(out, event->ids[j].id);
	}
}

static void add_pmus(struct bytes *out, const struct machine *machine)
{
	if (machine->pmu_count)
		bytes_add_u32(out, (uint32_t)machine->pmu_count);
	for (size_t i = 0; i < machine->pmu_count; i++) {
		bytes_add_u32(out, machine->pmus[i].type);
		add_string(out, machine->pmus[i].name ? machine->pmus[i].name : "unknown");
	}
}

/* Writes one moment in both clocks, which `perf script -F +tod` needs to show the time of day. */
static void add_clock(struct bytes *out, const struct snapshot *snapshot)
{
	const struct perf_event_attr *attr = &snapshot->events[0].attr.attr;
	const struct summary *summary = &snapshot->summary;

	if (summary->time_ns == UNKNOWN || summary->wall_ns == UNKNOWN || !summary->wall_ns)
		return;
	bytes_add_u32(out, 1); /* version */
	bytes_add_u32(out, (uint32_t)(attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC));
	bytes_add_u64(out, summary->wall_ns);
	bytes_add_u64(out, summary->time_ns);
}

void perf_feature_write(const struct snapshot *snapshot, unsigned feature, struct bytes *out)
{
	const struct machine *machine = &snapshot->machine;

	if (feature == FEATURE_HOSTNAME)
		add_string(out, machine->hostname);
	else if (feature == FEATURE_OSRELEASE)
		add_string(out, machine->release);
	else if (feature == FEATURE_ARCH)
		add_string(out, machine->arch);
	else if (feature == FEATURE_NRCPUS && machine->cpus_available)
		bytes_add(out, (uint32_t[]){ machine->cpus_available, machine->cpus_online }, 8);
	else if (feature == FEATURE_CPUID)
		add_string(out, machine->cpuid);
	else if (feature == FEATURE_EVENT_DESC)
		add_events(out, snapshot);
	else if (feature == FEATURE_PMU_MAPPINGS)
		add_pmus(out, machine);
	else if (feature == FEATURE_CLOCK_DATA)
		add_clock(out, snapshot);
}
