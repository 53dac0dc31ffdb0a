#include "store/layout.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/bounds.h"

static void code_place(struct coder *coder, struct place *place)
{
	code_u64(coder, &place->offset);
	code_u64(coder, &place->size);
}

static void code_machine(struct coder *coder, struct machine *machine)
{
	size_t group = code_group_begin(coder);

	code_text(coder, &machine->arch);
	code_text(coder, &machine->hostname);
	code_text(coder, &machine->release);
	code_text(coder, &machine->cpuid);
	code_u32(coder, &machine->cpus_available);
	code_u32(coder, &machine->cpus_online);
	CODE_LIST(coder, machine->pmus, machine->pmu_count, MOST_PMUS);
	for (size_t i = 0; i < machine->pmu_count; i++) {
		code_u32(coder, &machine->pmus[i].type);
		code_text(coder, &machine->pmus[i].name);
	}
	code_group_end(coder, group);
}

static void code_conversion(struct coder *coder, struct time_conversion *conversion)
{
	code_u64(coder, &conversion->shift);
	code_u64(coder, &conversion->mult);
	code_u64(coder, &conversion->zero);
	code_u64(coder, &conversion->cycles);
	code_u64(coder, &conversion->mask);
	code_bool(coder, &conversion->has_zero);
	code_bool(coder, &conversion->is_short);
	coder->in.failed |= conversion->shift >= 64;
}

static void code_event(struct coder *coder, struct snapshot_event *event)
{
	size_t group = code_group_begin(coder);
	size_t words = COUNT_OF(event->attr.words);

	while (words && !event->attr.words[words - 1])
		words--;
	code_text(coder, &event->name);
	code_blob(coder, &event->attr, 8 * words, sizeof(event->attr));
	CODE_LIST(coder, event->ids, event->id_count, MOST_EVENT_IDS);
	for (size_t i = 0; i < event->id_count; i++) {
		code_u64(coder, &event->ids[i].id);
		code_u32(coder, &event->ids[i].index);
		code_i32(coder, &event->ids[i].cpu);
		code_i32(coder, &event->ids[i].tid);
	}
	code_group_end(coder, group);
}

static void code_chunk(struct coder *coder, struct chunk *chunk, struct place *place)
{
	size_t group = code_group_begin(coder);

	code_choice(coder, &chunk->kind, CHUNK_SIDEBAND);
	code_u32(coder, &chunk->buffer);
	code_u32(coder, &chunk->generation);
	code_u32(coder, &chunk->lane);
	code_u64(coder, &chunk->position);
	code_u64(coder, &chunk->repeated);
	code_bool(coder, &chunk->restart);
	code_u32(coder, &chunk->aux_flags);
	code_i32(coder, &chunk->cpu);
	code_i32(coder, &chunk->tid);
	code_u64(coder, &chunk->reference);
	code_u64(coder, &chunk->time_ns);
	code_place(coder, place);
	code_group_end(coder, group);
}

static void code_object(struct coder *coder, struct snapshot_object *object, char **key)
{
	size_t group = code_group_begin(coder);
	struct build_id *id = &object->build_id;
	size_t id_size;

	code_choice(coder, &object->kind, OBJECT_MODULE);
	code_text(coder, &object->path);
	id_size = code_blob(coder, id->bytes, id->size, sizeof(id->bytes));
	if (!coder->out)
		id->size = (uint8_t)id_size;
	code_u64(coder, &object->device);
	code_u64(coder, &object->inode);
	code_u64(coder, &object->uses);
	code_text(coder, key);
	coder->in.failed |= !object->path;
	code_group_end(coder, group);
}

static void code_setting(struct coder *coder, struct snapshot *snapshot, struct places *places)
{
	size_t group = code_group_begin(coder);

	code_u64(coder, &places->size);
	code_place(coder, &places->state);
	code_place(coder, &places->tracing_data);
	code_conversion(coder, &snapshot->conversion);
	code_u32(coder, &snapshot->trace_format);
	CODE_LIST(coder, snapshot->trace_info, snapshot->trace_info_count, MOST_INFO_WORDS);
	for (size_t i = 0; i < snapshot->trace_info_count; i++)
		code_u64(coder, &snapshot->trace_info[i]);
	code_group_end(coder, group);
}

void layout_code(struct coder *coder, struct layout *layout)
{
	struct snapshot *snapshot = layout->snapshot;

	code_setting(coder, snapshot, &layout->places);
	code_machine(coder, &snapshot->machine);
	CODE_LIST(coder, snapshot->events, snapshot->event_count, MOST_EVENTS);
	for (size_t i = 0; i < snapshot->event_count; i++)
		code_event(coder, &snapshot->events[i]);

	CODE_LIST(coder, snapshot->chunks, snapshot->chunk_count, MOST_CHUNKS);
	if (!coder->out)
		layout->places.chunks = must_alloc(snapshot->chunk_count, sizeof(struct place));
	for (size_t i = 0; i < snapshot->chunk_count && !coder->in.failed; i++)
		code_chunk(coder, &snapshot->chunks[i], &layout->places.chunks[i]);

	CODE_LIST(coder, snapshot->objects, snapshot->object_count, MOST_OBJECTS);
	if (!coder->out)
		layout->keys = must_alloc(snapshot->object_count, sizeof(*layout->keys));
	for (size_t i = 0; i < snapshot->object_count; i++)
		code_object(coder, &snapshot->objects[i], &layout->keys[i]);
}

void layout_free(struct layout *layout)
{
	for (size_t i = 0; layout->keys && i < layout->snapshot->object_count; i++)
		free(layout->keys[i]);
	free(layout->keys);
	free(layout->places.chunks);
	*layout = (struct layout){ .snapshot = layout->snapshot };
}
