/* Parses event attributes, feature sections and the perf tool's own records. */
#include "store/perfdata/perf_metadata.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/perfdata/bounds.h"
#include "store/perfdata/perf_format.h"
#include "store/perfdata/perf_swap.h"

enum {
	UPDATE_OF_NAME = 2,
	MAX_NAME_BYTES = 4096,
};

uint64_t perf_metadata_number(const struct perf_metadata *metadata, struct cursor *cursor,
			      size_t size)
{
	uint64_t value = cursor_number(cursor, size);

	return metadata->big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value;
}

static uint32_t read_u32(const struct perf_metadata *metadata, struct cursor *cursor)
{
	return (uint32_t)perf_metadata_number(metadata, cursor, 4);
}

static void set_text(char **text, const uint8_t *bytes, size_t size)
{
	size_t length = bytes ? strnlen((const char *)bytes, min_u64(size, MAX_NAME_BYTES)) : 0;

	if (!length)
		return;
	free(*text);
	*text = must_format("%.*s", (int)length, (const char *)bytes);
}

static void read_text(const struct perf_metadata *metadata, struct cursor *cursor, char **text)
{
	uint32_t size = read_u32(metadata, cursor);

	set_text(text, cursor_take(cursor, size), size);
}

const struct event_finder *perf_metadata_events(struct perf_metadata *metadata)
{
	if (!metadata->finder.snapshot)
		metadata->finder = event_finder_of(metadata->snapshot);
	return &metadata->finder;
}

bool perf_metadata_add_event(struct perf_metadata *metadata, struct cursor attr, struct cursor ids,
			     struct error *err)
{
	struct snapshot *snapshot = metadata->snapshot;
	struct snapshot_event *event;

	metadata->id_count += ids.left / 8;
	if (snapshot->event_count == MAX_EVENTS || metadata->id_count > MAX_EVENT_IDS)
		return fail(err, "it has more than %d events or %d event IDs", MAX_EVENTS,
			    MAX_EVENT_IDS);
	event_finder_free(&metadata->finder);
	metadata->finder.snapshot = NULL;
	event = ARRAY_ADD(snapshot->events, snapshot->event_count);
	cursor_copy(&attr, &event->attr, min_u64(attr.left, sizeof(event->attr)));
	if (metadata->big_endian)
		swap_attr(&event->attr);
	event->id_count = ids.left / 8;
	event->ids = must_alloc(event->id_count, sizeof(*event->ids));
	for (uint32_t i = 0; i < event->id_count; i++)
		event->ids[i] =
			(struct event_id){ perf_metadata_number(metadata, &ids, 8), i, -1, -1 };
	return true;
}

static enum object_kind kind_of(const char *path, uint16_t misc)
{
	if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return text_starts(path, "[vdso") ? OBJECT_VDSO : OBJECT_FILE;
	return text_starts(path, "[kernel.kallsyms]") || strstr(path, "vmlinux") ? OBJECT_KERNEL
										 : OBJECT_MODULE;
}

/* A perf.data does not record how much each binary ran, so each gets a use count of 1. */
static bool add_object(struct perf_metadata *metadata, const char *path, uint16_t misc,
		       const uint8_t *id, size_t id_size, struct error *err)
{
	struct snapshot_object object = { .kind = kind_of(path, misc), .uses = 1 };
	struct snapshot *snapshot = metadata->snapshot;
	uint64_t hash;

	object.build_id.size = (uint8_t)min_u64(id_size, BUILD_ID_BYTES);
	memcpy(object.build_id.bytes, id, object.build_id.size);
	if (text_starts(path, "[kernel.kallsyms]"))
		path = "[kernel.kallsyms]";
	hash = XXH64(path, strlen(path), XXH64(object.build_id.bytes, BUILD_ID_BYTES, 0));
	if (map_put(&metadata->objects, hash, metadata))
		return true;
	if (snapshot->object_count == MAX_OBJECTS)
		return fail(err, "it names more than %d binaries", MAX_OBJECTS);
	object.path = must_strdup(path);
	*ARRAY_ADD(snapshot->objects, snapshot->object_count) = object;
	return true;
}

static bool add_build_id(struct perf_metadata *metadata, uint16_t misc, struct cursor body,
			 struct error *err)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const uint8_t *id;
	const char *path;

	cursor_u32(&body);
	id = cursor_take(&body, BUILD_ID_FIELD_SIZE);
	path = cursor_string(&body);
	if (!id || !path[0] || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return true;
	return add_object(metadata, path, misc, id,
			  misc & MISC_BUILD_ID_SIZE ? id[BUILD_ID_BYTES] : BUILD_ID_BYTES, err);
}

static bool read_build_ids(struct perf_metadata *metadata, struct cursor *section,
			   struct error *err)
{
	while (section->left) {
		uint16_t misc;
		size_t size;
		const uint8_t *body;

		cursor_u32(section);
		misc = (uint16_t)perf_metadata_number(metadata, section, 2);
		size = sub_sat(perf_metadata_number(metadata, section, 2), RECORD_HEADER_SIZE);
		body = cursor_take(section, size);
		if (!body)
			break;
		if (!add_build_id(metadata, misc, cursor_over(body, size), err))
			return false;
	}
	return true;
}

static struct snapshot_event *event_of_id(struct perf_metadata *metadata, uint64_t id)
{
	return map_get(&perf_metadata_events(metadata)->events, id);
}

static void read_event_names(struct perf_metadata *metadata, struct cursor *section)
{
	uint32_t count = read_u32(metadata, section), attr_size = read_u32(metadata, section);

	for (size_t i = 0; i < count && i < metadata->snapshot->event_count; i++) {
		struct snapshot_event *event = NULL;
		char *name = NULL;
		uint32_t ids;

		cursor_take(section, attr_size);
		ids = read_u32(metadata, section);
		read_text(metadata, section, &name);
		if (ids)
			event = event_of_id(metadata, perf_metadata_number(metadata, section, 8));
		cursor_take_array(section, sub_sat(ids, 1), 8);
		if (!event)
			event = &metadata->snapshot->events[i];
		set_text(&event->name, (const uint8_t *)name, MAX_NAME_BYTES);
		free(name);
	}
}

static void read_pmus(const struct perf_metadata *metadata, struct cursor *section)
{
	struct machine *machine = &metadata->snapshot->machine;

	for (uint32_t count = read_u32(metadata, section); count && machine->pmu_count < MAX_PMUS;
	     count--) {
		struct pmu_name pmu = { .type = read_u32(metadata, section) };

		read_text(metadata, section, &pmu.name);
		if (!pmu.name)
			return;
		*ARRAY_ADD(machine->pmus, machine->pmu_count) = pmu;
	}
}

static void read_clock(const struct perf_metadata *metadata, struct cursor *section)
{
	uint32_t version = read_u32(metadata, section);
	uint64_t wall_ns, time_ns;

	cursor_u32(section);
	wall_ns = perf_metadata_number(metadata, section, 8);
	time_ns = perf_metadata_number(metadata, section, 8);
	if (version == 1 && !section->failed) {
		metadata->snapshot->summary.wall_ns = wall_ns;
		metadata->snapshot->summary.time_ns = time_ns;
	}
}

bool perf_metadata_want_feature(unsigned feature)
{
	return feature == FEATURE_BUILD_ID || feature == FEATURE_HOSTNAME ||
	       feature == FEATURE_OSRELEASE || feature == FEATURE_ARCH ||
	       feature == FEATURE_NRCPUS || feature == FEATURE_CPUID ||
	       feature == FEATURE_EVENT_DESC || feature == FEATURE_PMU_MAPPINGS ||
	       feature == FEATURE_CLOCK_DATA;
}

bool perf_metadata_add_feature(struct perf_metadata *metadata, uint64_t feature,
			       struct cursor section, struct error *err)
{
	struct machine *machine = &metadata->snapshot->machine;

	switch (feature) {
	case FEATURE_BUILD_ID:
		return read_build_ids(metadata, &section, err);
	case FEATURE_HOSTNAME:
		read_text(metadata, &section, &machine->hostname);
		break;
	case FEATURE_OSRELEASE:
		read_text(metadata, &section, &machine->release);
		break;
	case FEATURE_ARCH:
		read_text(metadata, &section, &machine->arch);
		break;
	case FEATURE_NRCPUS:
		machine->cpus_available = read_u32(metadata, &section);
		machine->cpus_online = read_u32(metadata, &section);
		break;
	case FEATURE_CPUID:
		read_text(metadata, &section, &machine->cpuid);
		break;
	case FEATURE_EVENT_DESC:
		read_event_names(metadata, &section);
		break;
	case FEATURE_PMU_MAPPINGS:
		read_pmus(metadata, &section);
		break;
	case FEATURE_CLOCK_DATA:
		read_clock(metadata, &section);
		break;
	default:
		break;
	}
	return true;
}

static bool read_attr_record(struct perf_metadata *metadata, struct cursor body, struct error *err)
{
	struct cursor head = body;
	const uint8_t *attr;
	size_t size;

	cursor_u32(&head);
	size = max_u64(read_u32(metadata, &head), PERF_ATTR_SIZE_VER0);
	attr = cursor_take(&body, size);
	return !attr || perf_metadata_add_event(metadata, cursor_over(attr, size), body, err);
}

static void read_id_index(struct perf_metadata *metadata, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && body.left >= ID_INDEX_ENTRY_SIZE;
	     count--) {
		struct event_id read = { .id = cursor_u64(&body) }, *known;

		read.index = (uint32_t)cursor_u64(&body);
		read.cpu = (int32_t)cursor_u64(&body);
		read.tid = (int32_t)cursor_u64(&body);
		known = map_get(&perf_metadata_events(metadata)->ids, read.id);
		if (known)
			*known = read;
		metadata->indexed |= read.cpu >= 0 || read.tid >= 0;
	}
}

static void read_trace_info(struct snapshot *snapshot, struct cursor body)
{
	snapshot->trace_format = (uint32_t)cursor_u64(&body);
	free(snapshot->trace_info);
	snapshot->trace_info_count = body.failed ? 0 : body.left / 8;
	snapshot->trace_info = snapshot->trace_info_count
				       ? must_copy(body.at, snapshot->trace_info_count, 8)
				       : NULL;
}

static void read_conversion(struct time_conversion *conversion, struct cursor body)
{
	conversion->shift = cursor_u64(&body) & 63;
	conversion->mult = cursor_u64(&body);
	conversion->zero = cursor_u64(&body);
	/* perf wrote the short form of this record only if time_zero was valid. */
	conversion->has_zero = !body.left;
	conversion->cycles = cursor_u64(&body);
	conversion->mask = cursor_u64(&body);
	conversion->has_zero |= cursor_u8(&body) != 0;
	conversion->is_short = cursor_u8(&body);
}

static void read_update(struct perf_metadata *metadata, struct cursor body)
{
	uint64_t what = cursor_u64(&body);
	struct snapshot_event *event = event_of_id(metadata, cursor_u64(&body));

	if (event && what == UPDATE_OF_NAME && !body.failed)
		set_text(&event->name, body.at, body.left);
}

bool perf_metadata_add_record(struct perf_metadata *metadata, const struct record *record,
			      struct error *err)
{
	struct cursor body = record_body(record);
	struct mapping_record mapping;
	uint64_t feature;

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		return !record_read_mapping(record, &mapping) || !mapping.build_id_size ||
		       add_object(metadata, mapping.path, record->misc, mapping.build_id,
				  mapping.build_id_size, err);
	case RECORD_ATTR:
		return read_attr_record(metadata, body, err);
	case RECORD_BUILD_ID:
		return add_build_id(metadata, record->misc, body, err);
	case RECORD_FEATURE:
		feature = cursor_u64(&body);
		return perf_metadata_add_feature(metadata, feature, body, err);
	case RECORD_ID_INDEX:
		read_id_index(metadata, body);
		break;
	case RECORD_AUXTRACE_INFO:
		read_trace_info(metadata->snapshot, body);
		break;
	case RECORD_TIME_CONV:
		read_conversion(&metadata->snapshot->conversion, body);
		break;
	case RECORD_EVENT_UPDATE:
		read_update(metadata, body);
		break;
	default:
		break;
	}
	return true;
}

void perf_metadata_free(struct perf_metadata *metadata)
{
	event_finder_free(&metadata->finder);
	map_free(&metadata->objects, NULL);
}
