/* Measures a rate over a sliding window, and interpolates the look-back between samples. */
#include "capture/buffer/rate_meter.h"

#define RATE_WINDOW_NS (500 * NS_PER_MS)
#define RATE_LIFE_NS (3 * NS_PER_S)

enum {
	MARKS = 128
};

static void restart(struct rate_meter *meter, struct rate_sample sample)
{
	while (meter->marks.count)
		queue_pop(&meter->marks);
	queue_push(&meter->marks, &sample);
	meter->latest = meter->older = meter->newer = sample;
	meter->grew_ns = sample.time_ns;
}

void rate_meter_start(struct rate_meter *meter, uint64_t size, uint64_t now_ns)
{
	*meter = (struct rate_meter){ .size = size,
				      .marks = QUEUE_OF(struct rate_sample),
				      .rate.certainty = CERTAINTY_UNKNOWN };
	restart(meter, (struct rate_sample){ now_ns, 0 });
}

void rate_meter_free(struct rate_meter *meter)
{
	queue_free(&meter->marks);
}

static uint64_t rate_between(struct rate_sample from, struct rate_sample to)
{
	return scale(to.total - from.total, NS_PER_S, max_u64(to.time_ns - from.time_ns, 1));
}

static const struct rate_sample *mark_at(const struct rate_meter *meter, size_t index)
{
	return queue_at(&meter->marks, index);
}

static void add_marks(struct rate_meter *meter, struct rate_sample sample)
{
	struct rate_sample *last = queue_newest(&meter->marks);

	if (!sample.total)
		last->time_ns = sample.time_ns;
	if (sample.total - last->total < max_u64(meter->size / MARKS, 1))
		return;
	/*
	 * Also mark the end of an idle period, so that it is not averaged into the trace that
	 * follows.
	 */
	if (meter->latest.time_ns > last->time_ns)
		queue_push(&meter->marks, &meter->latest);
	queue_push(&meter->marks, &sample);
	while (meter->marks.count > 2 && sample.total - mark_at(meter, 1)->total >= meter->size)
		queue_pop(&meter->marks);
}

void rate_meter_note(struct rate_meter *meter, uint64_t time_ns, uint64_t total)
{
	struct rate_sample sample = { time_ns, total };

	if (time_ns <= meter->latest.time_ns || total < meter->latest.total)
		return;
	add_marks(meter, sample);
	if (total > meter->latest.total)
		meter->grew_ns = time_ns;
	if (time_ns - meter->newer.time_ns >= RATE_WINDOW_NS) {
		meter->older = meter->newer;
		meter->newer = sample;
	}
	/*
	 * After a long time without samples, the short newest interval gives a better current rate.
	 */
	if (time_ns - meter->older.time_ns > RATE_LIFE_NS &&
	    time_ns - meter->newer.time_ns >= RATE_WINDOW_NS / 10)
		meter->older = meter->newer;
	meter->latest = sample;
	meter->rate.value = rate_meter_idle(meter) ? 0 : rate_between(meter->older, sample);
	meter->rate.certainty = CERTAINTY_EXACT;
	meter->rate_ns = time_ns;
}

void rate_meter_note_bound(struct rate_meter *meter, uint64_t time_ns, uint64_t total)
{
	struct rate_sample sample = { max_u64(time_ns, meter->latest.time_ns),
				      max_u64(total, meter->latest.total) };
	uint64_t min = rate_between(meter->latest, sample);

	if (sample.time_ns - meter->rate_ns > RATE_LIFE_NS || min > meter->rate.value ||
	    meter->rate.certainty != CERTAINTY_EXACT)
		meter->rate = tally_of(min, CERTAINTY_AT_LEAST);
	restart(meter, sample);
}

bool rate_meter_idle(const struct rate_meter *meter)
{
	return meter->latest.time_ns > meter->older.time_ns &&
	       (!meter->latest.total || meter->latest.time_ns - meter->grew_ns >= RATE_WINDOW_NS);
}

uint64_t rate_meter_holds(const struct rate_meter *meter)
{
	uint64_t oldest = sub_sat(meter->latest.total, meter->size);
	const struct rate_sample *before = mark_at(meter, 0), *after = &meter->latest;

	if (!meter->latest.total)
		return 0;
	if (before->total > oldest) {
		if (meter->rate.certainty != CERTAINTY_EXACT || !meter->rate.value)
			return UNKNOWN;
		return scale(min_u64(meter->latest.total, meter->size), NS_PER_S,
			     meter->rate.value);
	}
	for (size_t i = 1; i < meter->marks.count && after == &meter->latest; i++) {
		if (mark_at(meter, i)->total > oldest)
			after = mark_at(meter, i);
		else
			before = mark_at(meter, i);
	}
	return sub_sat(meter->grew_ns, before->time_ns + scale(after->time_ns - before->time_ns,
							       oldest - before->total,
							       after->total - before->total));
}
