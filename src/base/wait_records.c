/* Reads and writes the notes among a snapshot's waits. */
#include "base/wait_records.h"

bool wait_note_read(const struct record *record, struct wait_note *note)
{
	struct cursor body = record_body(record);
	struct sample_id sample_id;
	uint64_t kind;

	if (record->type != PERF_RECORD_UNTHROTTLE ||
	    !record_sample_id(record, SAMPLE_ID_FIELDS, &sample_id))
		return false;
	*note = (struct wait_note){ .to_ns = sample_id.time,
				    .pid = sample_id.pid,
				    .tid = sample_id.tid };
	note->from_ns = cursor_u64(&body);
	kind = cursor_u64(&body);
	note->kind = (enum wait_note_kind)kind;
	note->value = cursor_u64(&body);
	return !body.failed && kind && kind <= INT32_MAX && note->from_ns <= note->to_ns;
}

void wait_note_add(struct bytes *out, const struct wait_note *note, uint64_t id)
{
	size_t start = record_begin(out, PERF_RECORD_UNTHROTTLE, 0);

	bytes_add_u64(out, note->from_ns);
	bytes_add_u64(out, note->kind);
	bytes_add_u64(out, note->value);
	record_end(out, start, SAMPLE_ID_FIELDS,
		   &(struct sample_id){ note->pid, note->tid, note->to_ns, id, 0 });
}
