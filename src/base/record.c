/* Parses and writes individual perf records. */
#include "base/record.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/cursor.h"
#include "base/numbers.h"

enum {
	FORMAT_LOST = 1 << 4,
	BRANCH_COUNTERS = 1 << 19,
	BRANCH_ENTRY_SIZE = 24,
};

bool record_at(const uint8_t *bytes, size_t size, struct record *record)
{
	struct cursor cursor = cursor_over(bytes, size);

	record->bytes = bytes;
	record->type = cursor_u32(&cursor);
	record->misc = cursor_u16(&cursor);
	record->size = cursor_u16(&cursor);
	return record->size >= RECORD_HEADER_SIZE && record->size <= size;
}

struct cursor record_body(const struct record *record)
{
	return cursor_over(record->bytes + RECORD_HEADER_SIZE, record->size - RECORD_HEADER_SIZE);
}

static int32_t read_id(struct cursor *cursor)
{
	return (int32_t)cursor_u32(cursor);
}

static uint64_t read_if(struct cursor *cursor, uint64_t present)
{
	return present ? cursor_u64(cursor) : 0;
}

static size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

/*
 * Reads the fields that samples share with other records. Returns the PERF_SAMPLE_ADDR field, which
 * only samples have among them.
 */
static uint64_t read_sample_id(struct cursor *cursor, uint64_t type, struct sample_id *sample_id)
{
	uint64_t address;

	*sample_id = (struct sample_id){ .pid = -1, .tid = -1, .cpu = -1 };
	if (type & PERF_SAMPLE_TID) {
		sample_id->pid = read_id(cursor);
		sample_id->tid = read_id(cursor);
	}
	sample_id->time = read_if(cursor, type & PERF_SAMPLE_TIME);
	address = read_if(cursor, type & PERF_SAMPLE_ADDR);
	sample_id->id = read_if(cursor, type & PERF_SAMPLE_ID);
	read_if(cursor, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		sample_id->cpu = (int32_t)(uint32_t)cursor_u64(cursor);
	return address;
}

static void read_sample_start(struct cursor *cursor, uint64_t type, struct sample *sample)
{
	uint64_t id = read_if(cursor, type & PERF_SAMPLE_IDENTIFIER);

	sample->ip = read_if(cursor, type & PERF_SAMPLE_IP);
	sample->address = read_sample_id(cursor, type, &sample->sample_id);
	if (type & PERF_SAMPLE_IDENTIFIER)
		sample->sample_id.id = id;
}

bool record_sample_id(const struct record *record, uint64_t sample_type,
		      struct sample_id *sample_id)
{
	uint64_t type = sample_type & (SAMPLE_ID_FIELDS | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
	struct cursor cursor = record_body(record);
	struct sample sample;

	if (record->type == PERF_RECORD_SAMPLE) {
		read_sample_start(&cursor, sample_type, &sample);
		*sample_id = sample.sample_id;
		return !cursor.failed;
	}
	cursor_take(&cursor, sub_sat(cursor.left, 8 * count_bits(type)));
	read_sample_id(&cursor, type, sample_id);
	if (type & PERF_SAMPLE_IDENTIFIER)
		sample_id->id = cursor_u64(&cursor);
	return !cursor.failed;
}

static void skip_counts(struct cursor *cursor, uint64_t format)
{
	uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;

	cursor_take(cursor, 8 * count_bits(format & times));
	cursor_take_array(cursor, count,
			  8 + 8 * count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

static void skip_branches(struct cursor *cursor, uint64_t type)
{
	uint64_t count = cursor_u64(cursor);

	read_if(cursor, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_take_array(cursor, count, BRANCH_ENTRY_SIZE + (type & BRANCH_COUNTERS ? 8 : 0));
}

static void read_user_state(struct cursor *cursor, const struct perf_event_attr *attr,
			    struct sample *sample)
{
	uint64_t room;

	sample->registers_abi = read_if(cursor, attr->sample_type & PERF_SAMPLE_REGS_USER);
	if (sample->registers_abi)
		sample->registers = cursor_take(cursor, 8 * count_bits(attr->sample_regs_user));
	room = read_if(cursor, attr->sample_type & PERF_SAMPLE_STACK_USER);
	if (room) {
		sample->stack = cursor_take(cursor, room);
		sample->stack_size = min_u64(cursor_u64(cursor), room);
	}
}

bool record_read_sample(const struct record *record, const struct perf_event_attr *attr,
			struct sample *sample)
{
	const uint64_t weights = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;
	const uint64_t after_weight = PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION;
	const uint64_t before_aux = PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
				    PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE;
	struct cursor cursor = record_body(record);
	uint64_t type = attr->sample_type;

	*sample = (struct sample){ 0 };
	read_sample_start(&cursor, type, sample);
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor) : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		skip_counts(&cursor, attr->read_format);
	sample->callchain_count = read_if(&cursor, type & PERF_SAMPLE_CALLCHAIN);
	sample->callchain = cursor_take_array(&cursor, sample->callchain_count, 8);
	if (type & PERF_SAMPLE_RAW) {
		sample->raw_size = cursor_u32(&cursor);
		sample->raw = cursor_take(&cursor, sample->raw_size);
	}
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&cursor, attr->branch_sample_type);
	read_user_state(&cursor, attr, sample);
	read_if(&cursor, type & weights);
	cursor_take(&cursor, 8 * count_bits(type & after_weight));
	if (read_if(&cursor, type & PERF_SAMPLE_REGS_INTR))
		cursor_take(&cursor, 8 * count_bits(attr->sample_regs_intr));
	cursor_take(&cursor, 8 * count_bits(type & before_aux));
	sample->aux_size = read_if(&cursor, type & PERF_SAMPLE_AUX);
	sample->aux = cursor_take(&cursor, sample->aux_size);
	return !cursor.failed;
}

static void read_file_identity(struct cursor *cursor, uint16_t misc, struct mapping_record *mapping)
{
	uint32_t major;

	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		mapping->build_id_size = (uint8_t)min_u64(cursor_u32(cursor) & 0xff, 20);
		mapping->build_id = cursor_take(cursor, 20);
		return;
	}
	major = cursor_u32(cursor);
	mapping->device = makedev(major, cursor_u32(cursor));
	mapping->inode = cursor_u64(cursor);
	mapping->inode_generation = cursor_u64(cursor);
}

uint64_t sample_register(const struct sample *sample, uint64_t recorded, uint64_t wanted)
{
	size_t index = (size_t)__builtin_popcountll(recorded & (wanted - 1));
	uint64_t value = 0;

	if (sample->registers && (recorded & wanted))
		memcpy(&value, sample->registers + index * sizeof(value), sizeof(value));
	return value;
}

uint64_t mapping_file_key(const struct mapping_record *mapping)
{
	return mapping->inode ^ mapping->device << 40;
}

bool record_read_mapping(const struct record *record, struct mapping_record *mapping)
{
	struct cursor cursor = record_body(record);

	*mapping = (struct mapping_record){ 0 };
	mapping->pid = read_id(&cursor);
	mapping->tid = read_id(&cursor);
	mapping->start = cursor_u64(&cursor);
	mapping->size = cursor_u64(&cursor);
	mapping->offset = cursor_u64(&cursor);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(&cursor, record->misc, mapping);
		mapping->prot = cursor_u32(&cursor);
		mapping->flags = cursor_u32(&cursor);
	} else {
		mapping->prot =
			PROT_READ | (record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC);
	}
	mapping->path = cursor_string(&cursor);
	return !cursor.failed;
}

bool record_read_comm(const struct record *record, struct comm_record *comm)
{
	struct cursor cursor = record_body(record);

	comm->pid = read_id(&cursor);
	comm->tid = read_id(&cursor);
	comm->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	comm->name = cursor_string(&cursor);
	return !cursor.failed;
}

bool record_read_task(const struct record *record, struct task_record *task)
{
	struct cursor cursor = record_body(record);

	task->pid = read_id(&cursor);
	task->parent_pid = read_id(&cursor);
	task->tid = read_id(&cursor);
	task->parent_tid = read_id(&cursor);
	task->time = cursor_u64(&cursor);
	return !cursor.failed;
}

bool record_read_aux(const struct record *record, struct aux_record *aux)
{
	struct cursor cursor = record_body(record);

	aux->offset = cursor_u64(&cursor);
	aux->size = cursor_u64(&cursor);
	aux->flags = cursor_u64(&cursor);
	return !cursor.failed;
}

bool record_read_text_poke(const struct record *record, struct text_poke_record *poke)
{
	struct cursor body = record_body(record);

	poke->address = cursor_u64(&body);
	poke->old_size = (uint16_t)cursor_number(&body, 2);
	poke->new_size = (uint16_t)cursor_number(&body, 2);
	poke->old_bytes = cursor_take(&body, poke->old_size);
	poke->new_bytes = cursor_take(&body, poke->new_size);
	return record->type == PERF_RECORD_TEXT_POKE && !body.failed;
}

bool record_read_ksymbol(const struct record *record, struct ksymbol_record *symbol)
{
	struct cursor body = record_body(record);

	symbol->address = cursor_u64(&body);
	symbol->size = cursor_u32(&body);
	symbol->is_bpf = cursor_number(&body, 2) == PERF_RECORD_KSYMBOL_TYPE_BPF;
	symbol->unregisters = cursor_number(&body, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	symbol->name = cursor_string(&body);
	return record->type == PERF_RECORD_KSYMBOL && !body.failed;
}

bool record_read_stop(const struct record *record, struct stop_record *stop)
{
	struct cursor body = record_body(record);
	uint64_t id;

	stop->from_ns = cursor_u64(&body);
	id = cursor_u64(&body);
	stop->stream_offset = cursor_u64(&body);
	return record->type == PERF_RECORD_UNTHROTTLE && !id && !body.failed;
}

void record_add_stop(struct bytes *out, const struct stop_record *stop,
		     const struct sample_id *sample_id)
{
	size_t start = record_begin(out, PERF_RECORD_UNTHROTTLE, 0);

	bytes_add_u64(out, stop->from_ns);
	bytes_add_u64(out, 0);
	bytes_add_u64(out, stop->stream_offset);
	record_end(out, start, SAMPLE_ID_FIELDS, sample_id);
}

uint64_t record_lost_count(const struct record *record)
{
	struct cursor cursor = record_body(record);

	read_if(&cursor, record->type == PERF_RECORD_LOST);
	return read_if(&cursor, record->type == PERF_RECORD_LOST ||
					record->type == PERF_RECORD_LOST_SAMPLES);
}

size_t record_begin(struct bytes *out, uint32_t type, uint16_t misc)
{
	bytes_add_u32(out, type);
	bytes_add_u16(out, misc);
	bytes_add_u16(out, 0);
	return out->size - RECORD_HEADER_SIZE;
}

void record_end(struct bytes *out, size_t start, uint64_t sample_type,
		const struct sample_id *sample_id)
{
	uint16_t size;

	if (sample_type & PERF_SAMPLE_TID) {
		bytes_add_u32(out, (uint32_t)sample_id->pid);
		bytes_add_u32(out, (uint32_t)sample_id->tid);
	}
	if (sample_type & PERF_SAMPLE_TIME)
		bytes_add_u64(out, sample_id->time);
	if (sample_type & PERF_SAMPLE_ID)
		bytes_add_u64(out, sample_id->id);
	if (sample_type & PERF_SAMPLE_STREAM_ID)
		bytes_add_u64(out, sample_id->id);
	if (sample_type & PERF_SAMPLE_CPU)
		bytes_add_u64(out, (uint32_t)sample_id->cpu);
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		bytes_add_u64(out, sample_id->id);
	size = (uint16_t)(out->size - start);
	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}
