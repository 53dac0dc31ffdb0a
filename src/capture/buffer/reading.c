/* The names of buffer states and gauge methods, as they appear in JSON. */
#include "capture/buffer/reading.h"

const char *buffer_state_name(enum buffer_state state)
{
	static const char *const names[] = { "tracing", "idle",    "paused",
					     "offline", "stopped", "ended" };

	return names[state];
}

const char *gauge_method_name(enum gauge_method method)
{
	static const char *const names[] = { "counted", "timestamps", "contents", "publish" };

	return names[method];
}
