/* Stores the records of changes to the kernel's code, and drops those that were replaced. */
#include "capture/tasks/code_changes.h"

#include "base/map.h"
#include "base/numbers.h"

#define MIN_SIZE_TO_COMPACT (8 * MIB)

static uint64_t time_of(const uint8_t *bytes)
{
	struct record record;
	struct sample_id sample_id = { 0 };

	if (record_at(bytes, UINT16_MAX, &record))
		record_sample_id(&record, SAMPLE_ID_FIELDS, &sample_id);
	return sample_id.time;
}

/*
 * A change replaces an earlier one with the same key. A short poke leaves part of a longer one in
 * effect, so the length counts. Code addresses do not differ in their top 16 bits.
 */
static uint64_t key_of(const struct record *record)
{
	struct text_poke_record poke;
	struct ksymbol_record symbol = { 0 };

	if (record_read_text_poke(record, &poke))
		return poke.address << 16 | poke.new_size;
	record_read_ksymbol(record, &symbol);
	return symbol.address << 16 | UINT16_MAX;
}

void code_changes_write(const struct code_changes *changes, uint64_t since_ns, uint64_t id,
			struct bytes *out)
{
	struct map in_effect = { 0 };
	struct record record;

	FOR_EACH_RECORD (record, &changes->records) {
		const uint8_t *other = map_get(&in_effect, key_of(&record));
		uint64_t time_ns = time_of(record.bytes);

		if (time_ns < since_ns && (!other || time_of(other) <= time_ns))
			map_put(&in_effect, key_of(&record), (void *)record.bytes);
	}
	FOR_EACH_RECORD (record, &changes->records) {
		if (time_of(record.bytes) < since_ns &&
		    map_get(&in_effect, key_of(&record)) != record.bytes)
			continue;
		bytes_add(out, record.bytes, record.size - sizeof(id));
		bytes_add_u64(out, id);
	}
	map_free(&in_effect, NULL);
}

/* Drops replaced changes from the older half of the records. */
static void compact(struct code_changes *changes)
{
	struct bytes kept = { 0 };
	uint64_t since_ns = 0;
	struct record record;

	FOR_EACH_RECORD (record, &changes->records)
		if (record.bytes <= changes->records.data + changes->records.size / 2)
			since_ns = time_of(record.bytes);
	code_changes_write(changes, since_ns, 0, &kept);
	bytes_free(&changes->records);
	changes->records = kept;
	changes->compacted_size = kept.size;
}

void code_changes_add(struct code_changes *changes, const struct bytes *records)
{
	struct record record;

	FOR_EACH_RECORD (record, records)
		if (record.type == PERF_RECORD_TEXT_POKE || record.type == PERF_RECORD_KSYMBOL)
			bytes_add(&changes->records, record.bytes, record.size);
	if (changes->records.size > max_u64(MIN_SIZE_TO_COMPACT, changes->compacted_size * 3 / 2))
		compact(changes);
}
