/* Encodes and decodes the layout section. */
#include "store/file/layout.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/perfdata/bounds.h"

static void code_range(struct codec *codec, struct file_range *range)
{
	code_u64(codec, &range->offset);
	code_u64(codec, &range->size);
}

static void code_machine(struct codec *codec, struct machine *machine)
{
	size_t group = code_group_begin(codec);

	code_text(codec, &machine->arch);
	code_text(codec, &machine->hostname);
	code_text(codec, &machine->release);
	code_text(codec, &machine->cpuid);
	code_u32(codec, &machine->cpus_available);
	code_u32(codec, &machine->cpus_online);
	CODE_LIST(codec, machine->pmus, machine->pmu_count, MAX_PMUS);
	for (size_t i = 0; i < machine->pmu_count; i++) {
		code_u32(codec, &machine->pmus[i].type);
		code_text(codec, &machine->pmus[i].name);
	}
	code_group_end(codec, group);
}

static void code_conversion(struct codec *codec, struct time_conversion *conversion)
{
	code_u64(codec, &conversion->shift);
	code_u64(codec, &conversion->mult);
	code_u64(codec, &conversion->zero);
	code_u64(codec, &conversion->cycles);
	code_u64(codec, &conversion->mask);
	code_bool(codec, &conversion->has_zero);
	code_bool(codec, &conversion->is_short);
	codec->in.failed |= conversion->shift >= 64;
}

static void code_event(struct codec *codec, struct snapshot_event *event)
{
	size_t group = code_group_begin(codec);
	size_t words = COUNT_OF(event->attr.words);

	while (words && !event->attr.words[words - 1])
		words--;
	code_text(codec, &event->name);
	code_blob(codec, &event->attr, 8 * words, sizeof(event->attr));
	CODE_LIST(codec, event->ids, event->id_count, MAX_EVENT_IDS);
	for (size_t i = 0; i < event->id_count; i++) {
		code_u64(codec, &event->ids[i].id);
		code_u32(codec, &event->ids[i].index);
		code_i32(codec, &event->ids[i].cpu);
		code_i32(codec, &event->ids[i].tid);
	}
	code_group_end(codec, group);
}

static void code_chunk(struct codec *codec, struct chunk *chunk, struct file_range *range)
{
	size_t group = code_group_begin(codec);

	code_choice(codec, &chunk->kind, CHUNK_SIDEBAND);
	code_u32(codec, &chunk->buffer);
	code_u32(codec, &chunk->generation);
	code_u32(codec, &chunk->idx);
	code_u64(codec, &chunk->stream_offset);
	code_u64(codec, &chunk->repeated);
	code_bool(codec, &chunk->restart);
	code_u32(codec, &chunk->aux_flags);
	code_i32(codec, &chunk->cpu);
	code_i32(codec, &chunk->tid);
	code_u64(codec, &chunk->reference);
	code_u64(codec, &chunk->time_ns);
	code_range(codec, range);
	code_group_end(codec, group);
}

static void code_object(struct codec *codec, struct snapshot_object *object, char **key)
{
	size_t group = code_group_begin(codec);
	struct build_id *id = &object->build_id;
	size_t id_size;

	code_choice(codec, &object->kind, OBJECT_MODULE);
	code_text(codec, &object->path);
	id_size = code_blob(codec, id->bytes, id->size, sizeof(id->bytes));
	if (!codec->out)
		id->size = (uint8_t)id_size;
	code_u64(codec, &object->device);
	code_u64(codec, &object->inode);
	code_u64(codec, &object->uses);
	code_text(codec, key);
	codec->in.failed |= !object->path;
	code_group_end(codec, group);
}

/* The list is absent from files that were written before it was added. */
static void code_titles(struct codec *codec, struct snapshot *snapshot)
{
	if (!codec->out && !codec->in.left)
		return;
	CODE_LIST(codec, snapshot->titles, snapshot->title_count, MAX_TITLES);
	for (size_t i = 0; i < snapshot->title_count; i++) {
		size_t group = code_group_begin(codec);

		code_i32(codec, &snapshot->titles[i].pid);
		code_u64(codec, &snapshot->titles[i].time_ns);
		code_text(codec, &snapshot->titles[i].text);
		codec->in.failed |= !snapshot->titles[i].text;
		code_group_end(codec, group);
	}
}

static void code_call_details(struct codec *codec, struct call_details *call)
{
	struct argument_values *arguments = &call->arguments;
	struct argument_string *string = &call->string;

	code_choice(codec, &arguments->source, ARGUMENTS_SYSCALL);
	code_u32(codec, &arguments->unknown_mask);
	code_u32(codec, &arguments->signed_mask);
	code_choice(codec, &arguments->count, MAX_ARGUMENTS);
	for (size_t i = 0; i < arguments->count; i++)
		code_u64(codec, &arguments->values[i]);
	code_choice(codec, &string->state, STRING_DENIED);
	code_u32(codec, &string->number);
	code_bool(codec, &string->truncated);
	code_blob(codec, string->text, strlen(string->text), sizeof(string->text) - 1);
	code_u64(codec, &call->goroutine);
	code_i32(codec, &call->first_tid);
}

/* Times are stored as differences, which take a third of the room. */
static void code_normal_calls(struct codec *codec, struct snapshot *snapshot)
{
	uint64_t previous_ns = 0;

	CODE_LIST(codec, snapshot->normal_calls, snapshot->normal_call_count, MAX_NORMAL_CALLS);
	for (size_t i = 0; i < snapshot->normal_call_count; i++) {
		struct normal_call *call = &snapshot->normal_calls[i];
		uint64_t step_ns = call->to_ns - previous_ns;
		uint64_t duration_ns = call->to_ns - call->from_ns;

		code_i32(codec, &call->tid);
		code_u64(codec, &step_ns);
		code_u64(codec, &duration_ns);
		previous_ns += step_ns;
		if (!codec->out) {
			call->to_ns = previous_ns;
			call->from_ns = sub_sat(previous_ns, duration_ns);
		}
	}
}

static void code_timed_calls(struct codec *codec, struct snapshot *snapshot)
{
	size_t group;

	if (!code_group_has_more(codec))
		return;
	group = code_group_begin(codec);
	code_call_details(codec, &snapshot->call);
	code_normal_calls(codec, snapshot);
	code_group_end(codec, group);
}

static void code_globals(struct codec *codec, struct snapshot *snapshot,
			 struct file_ranges *file_ranges)
{
	size_t group = code_group_begin(codec);

	code_u64(codec, &file_ranges->size);
	code_range(codec, &file_ranges->state);
	code_range(codec, &file_ranges->tracing_data);
	code_conversion(codec, &snapshot->conversion);
	code_u32(codec, &snapshot->trace_format);
	CODE_LIST(codec, snapshot->trace_info, snapshot->trace_info_count, MAX_INFO_WORDS);
	for (size_t i = 0; i < snapshot->trace_info_count; i++)
		code_u64(codec, &snapshot->trace_info[i]);
	/* Older files end here. */
	if (codec->out || codec->in.left)
		code_u64(codec, &snapshot->monotonic_offset_ns);
	code_group_end(codec, group);
}

void layout_code(struct codec *codec, struct layout *layout)
{
	struct snapshot *snapshot = layout->snapshot;

	code_globals(codec, snapshot, &layout->file_ranges);
	code_machine(codec, &snapshot->machine);
	CODE_LIST(codec, snapshot->events, snapshot->event_count, MAX_EVENTS);
	for (size_t i = 0; i < snapshot->event_count; i++)
		code_event(codec, &snapshot->events[i]);

	CODE_LIST(codec, snapshot->chunks, snapshot->chunk_count, MAX_CHUNKS);
	if (!codec->out)
		layout->file_ranges.chunks =
			must_alloc(snapshot->chunk_count, sizeof(struct file_range));
	for (size_t i = 0; i < snapshot->chunk_count && !codec->in.failed; i++)
		code_chunk(codec, &snapshot->chunks[i], &layout->file_ranges.chunks[i]);

	CODE_LIST(codec, snapshot->objects, snapshot->object_count, MAX_OBJECTS);
	if (!codec->out)
		layout->keys = must_alloc(snapshot->object_count, sizeof(*layout->keys));
	for (size_t i = 0; i < snapshot->object_count; i++)
		code_object(codec, &snapshot->objects[i], &layout->keys[i]);
	code_titles(codec, snapshot);
	code_timed_calls(codec, snapshot);
}

void layout_free(struct layout *layout)
{
	for (size_t i = 0; layout->keys && i < layout->snapshot->object_count; i++)
		free(layout->keys[i]);
	free(layout->keys);
	free(layout->file_ranges.chunks);
	*layout = (struct layout){ .snapshot = layout->snapshot };
}
