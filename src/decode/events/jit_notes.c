#include "decode/events/jit_notes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "decode/machine/jit_regions.h"

/* Takes ownership of TEXT. Many threads and processes lead to the same note. */
static void add_once(struct walk *walk, char *text)
{
	for (size_t i = 0; i < walk->result->note_count; i++) {
		if (strcmp(walk->result->notes[i], text) == 0) {
			free(text);
			return;
		}
	}
	*ARRAY_ADD(walk->result->notes, walk->result->note_count) = text;
}

/* V8's PerfJitLogger gives its file a buffer of 2 MiB, and never flushes it while it runs. */
#define BUFFERED "node writes it 2 MiB at a time, so add --perf-basic-prof to name the newest code"

static void note_dump(struct walk *walk, const struct address_space *space)
{
	const char *path = space->dump_file->path;
	const struct jit_regions *jit = space->jit;
	bool buffers = space->runtime && space->runtime->buffers_dump;

	if (!jit) {
		add_once(walk, must_format("%s: %s%s", path, space->dump_file->trouble,
					   buffers ? "; " BUFFERED : ""));
		return;
	}
	if (jit->image->nameless)
		add_once(walk, must_format("%s: some JIT code is not in the jitdump%s", path,
					   buffers ? "; " BUFFERED
					   : jit->image->dump->cut_short
						   ? ", whose last record is incomplete"
						   : ""));
	if (jit->image->dump->bad_records)
		add_once(walk, must_format("%s: ignored %zu malformed records", path,
					   jit->image->dump->bad_records));
	if (jit->untimed && jit->image->dump->reuses)
		add_once(walk,
			 must_format("%s: the jitdump and the recording have different clocks, so "
				     "reused memory is named after its last code; record with "
				     "auxtop, or with 'perf record -k mono'",
				     path));
}

static bool has_jit_memory(const struct address_space *space)
{
	for (; space; space = space->parent)
		for (size_t i = 0; i < space->region_count; i++)
			if (space->regions[i].image->kind == OBJECT_JIT_MAP)
				return true;
	return false;
}

void jit_notes_write(struct walk *walk)
{
	struct map done = { 0 };

	for (size_t i = 0; i < walk->thread_count; i++) {
		const struct address_space *space = walk->all[i]->space;

		if (!walk->all[i]->seen || !space || map_put(&done, (uintptr_t)space, &done))
			continue;
		if (space->dump_file)
			note_dump(walk, space);
		else if (space->runtime && space->runtime->interprets && !has_jit_memory(space))
			add_once(walk, must_format("interpreted functions have no names without a "
						   "JIT map; %s",
						   space->runtime->remedy));
	}
	map_free(&done, NULL);
}
