#include "capture/buffer/content_gauge.h"

#include <string.h>

enum {
	PROBE_WORDS = 8 /* as large as a record, so that a timestamp is likely among them */
};

/* Zeros give 0. */
static uint64_t fingerprint(const uint8_t *bytes, uint64_t size)
{
	uint64_t words[PROBE_WORDS] = { 0 }, print = 0;

	memcpy(words, bytes, min_u64(size, sizeof(words)));
	for (size_t i = 0; i < PROBE_WORDS; i++)
		print = ((print << 7 | print >> 57) ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return print;
}

bool content_gauge_read(struct content_gauge *gauge, const struct aux_state *aux_state)
{
	uint64_t head = aux_state->areas[0].head, step = aux_state->wrap / CONTENT_PROBES;
	/* Changes further ahead than this were made on the way to the published head. */
	uint64_t window = sub_sat(aux_state->wrap, sub_sat(head, gauge->aux_offset) + step);
	uint64_t furthest = 0;

	for (uint64_t i = 0; i < CONTENT_PROBES; i++) {
		uint64_t print = fingerprint(aux_state->areas[0].bytes + i * step, step);
		uint64_t ahead =
			(i * step + aux_state->wrap - head % aux_state->wrap) % aux_state->wrap;

		if (print != gauge->prints[i] && ahead < window)
			furthest = max_u64(furthest, ahead);
		gauge->prints[i] = print;
	}
	gauge->aux_offset = max_u64(gauge->aux_offset, head + furthest);
	return furthest + 2 * step < window;
}
