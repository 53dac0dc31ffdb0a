/*
 * Limits on the counts and sizes in a file. Readers check them before allocating memory, and
 * writers stay within them.
 */
#ifndef STORE_PERFDATA_BOUNDS_H
#define STORE_PERFDATA_BOUNDS_H

enum {
	MAX_BUFFERS = 1 << 16,
	MAX_EVENTS = 1 << 12,
	MAX_EVENT_IDS = 1 << 22,
	MAX_PMUS = 1 << 12,
	MAX_INFO_WORDS = 1 << 17,
	MAX_CHUNKS = 1 << 22,
	MAX_OBJECTS = 1 << 18,
	MAX_TITLES = 1 << 22,
	MAX_NORMAL_CALLS = 1 << 20,
	MAX_TEXT_BYTES = 1 << 16,
	MAX_FRAMES = 1 << 22,
	MAX_FRAME_BYTES = 4 << 20,
	MAX_SECTION_BYTES = 128 << 20,
	MAX_STATE_BYTES = 256 << 20,
};

#endif
