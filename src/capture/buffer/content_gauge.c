/* Hashes probes spread over an AUX area to see how far it has changed. */
#include "capture/buffer/content_gauge.h"

#include <string.h>

enum {
	PROBE_WORDS = 8 /* as large as a record, so that a timestamp is likely among them */
};

/* Returns 0 for memory that was never written. */
static uint64_t fingerprint(const uint8_t *bytes, uint64_t size)
{
	uint64_t words[PROBE_WORDS] = { 0 }, hash = 0;

	memcpy(words, bytes, min_u64(size, sizeof(words)));
	for (size_t i = 0; i < PROBE_WORDS; i++)
		hash = ((hash << 7 | hash >> 57) ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash;
}

bool content_gauge_read(struct content_gauge *gauge, const struct aux_state *aux)
{
	uint64_t head = aux->areas[0].head, step = aux->wrap / CONTENT_PROBES;
	/*
	 * Changes further ahead than this were written before the published head, so they are
	 * ignored.
	 */
	uint64_t window = sub_sat(aux->wrap, sub_sat(head, gauge->aux_offset) + step);
	uint64_t furthest = 0;

	for (uint64_t i = 0; i < CONTENT_PROBES; i++) {
		uint64_t hash = fingerprint(aux->areas[0].bytes + i * step, step);
		uint64_t ahead = (i * step + aux->wrap - head % aux->wrap) % aux->wrap;

		if (hash != gauge->hashes[i] && ahead < window)
			furthest = max_u64(furthest, ahead);
		gauge->hashes[i] = hash;
	}
	gauge->aux_offset = max_u64(gauge->aux_offset, head + furthest);
	return furthest + 2 * step < window;
}
