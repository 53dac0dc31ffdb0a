#include "ui/live/advice.h"

#include "base/text.h"
#include "ui/live/gauges.h"
#include "ui/widgets/meters.h"

/* Roughly the time that a person needs to notice something and press a key. */
#define REACTION_NS NS_PER_S

enum {
	MAX_GROWTH = 16
};

/* Rounds to two significant digits, so that an estimate does not look like a measurement. */
static struct figure roughly(uint64_t ns)
{
	uint64_t step = 1;

	while (ns / step >= 100)
		step *= 10;
	return figure_duration((ns + step / 2) / step * step);
}

static bool would_fit(const struct status *status, uint64_t size)
{
	uint64_t more = sub_sat(size, status->tuning.buffer_size) * status->reading_count;

	return size <= status->limits.buffer.max &&
	       (status->locked_limit == UNKNOWN ||
		status->locked_bytes + more <= status->locked_limit);
}

static bool has_known_span(const struct reading *reading)
{
	return reading->wrapped && reading->size && reading->holds_ns &&
	       reading->holds_ns != UNKNOWN;
}

static void advise_on_size(struct advice *advice, const struct status *status,
			   const struct reading *reading)
{
	uint64_t snapshot = status->tuning.snapshot_size;
	uint64_t growth = 1;

	if (status->tuning.mode != MODE_SNAPSHOT || !has_known_span(reading) ||
	    (snapshot >= reading->size && reading->holds_ns >= REACTION_NS))
		return;
	text_format(advice->text, sizeof(advice->text), "%s holds %s; ", buffer_title(reading).text,
		    figure_duration(reading->holds_ns).text);
	if (snapshot < reading->size) {
		text_append(advice->text, sizeof(advice->text),
			    "a %s snapshot takes about %s of it", format_size(snapshot).text,
			    roughly(scale(reading->holds_ns, snapshot, reading->size)).text);
		return;
	}
	while (growth < MAX_GROWTH && reading->holds_ns * growth < REACTION_NS &&
	       would_fit(status, reading->size * growth * 2))
		growth *= 2;
	if (growth > 1)
		text_append(advice->text, sizeof(advice->text), "%s would hold about %s",
			    format_size(reading->size * growth).text,
			    roughly(reading->holds_ns * growth).text);
	else
		text_append(advice->text, sizeof(advice->text), "%s",
			    reading->size * 2 > status->limits.buffer.max
				    ? "no larger buffer is possible"
				    : "more would exceed the locked-memory limit");
}

struct advice advise_on_buffer(const struct status *status, const struct reading *reading)
{
	struct advice advice = { "" };

	if (status->state == RECORDING_PAUSED)
		return (struct advice){ "Paused: s still saves the buffers, and z resumes" };
	if (status->state == RECORDING_TARGET_ENDED)
		return (struct advice){ "The target has ended: s still saves the buffers" };
	if (reading && reading->state == BUFFER_STOPPED)
		text_format(advice.text, sizeof(advice.text),
			    "The driver has stopped tracing on %s", buffer_title(reading).text);
	else if (reading)
		advise_on_size(&advice, status, reading);
	return advice;
}

struct advice advise_on_recording(const struct status *status)
{
	const struct reading *worst = NULL;

	for (size_t i = 0; i < status->reading_count; i++) {
		const struct reading *reading = &status->readings[i];

		if (reading->state == BUFFER_STOPPED)
			return advise_on_buffer(status, reading);
		if (has_known_span(reading) && (!worst || reading->holds_ns < worst->holds_ns))
			worst = reading;
	}
	return advise_on_buffer(status, worst);
}
