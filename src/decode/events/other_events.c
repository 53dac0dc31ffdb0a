/* A decoding of hardware trace has no tracks for samples, so a second decoding reads them. */
#include "decode/events/other_events.h"

#include "base/wait_records.h"

struct receiver {
	event_handler handle;
	void *context;
};

static bool pass_sample(void *context, const struct traced_event *event, struct error *err)
{
	const struct receiver *receiver = context;

	return event->kind != TRACED_OTHER_SAMPLE ||
	       receiver->handle(receiver->context, event, err);
}

static const char *first_other_event(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct snapshot_event *event = &snapshot->events[i];

		if (event->name && event_is_requested(&event->attr.attr) &&
		    !decoding_is_of_source(snapshot, event))
			return event->name;
	}
	return NULL;
}

bool other_events_walk(struct decoding *decoding, const struct walk_options *options,
		       event_handler handle, void *context, struct error *err)
{
	const char *name = first_other_event(decoding->snapshot);
	struct walk_options others = { .filter = options->filter,
				       .progress = options->progress,
				       .other_events = true };
	struct walk_result result;
	bool done;

	if (decoding->content == CONTENT_SAMPLES || !name)
		return true;
	if (!decoding->beside)
		decoding->beside = decoding_open_event(decoding->snapshot, NULL, name, err);
	if (!decoding->beside)
		return false;
	/* With the trace's event as its own, every sample is of another event. */
	decoding->beside->event = decoding->event;
	done = events_walk(decoding->beside, &others, pass_sample,
			   &(struct receiver){ handle, context }, &result, err);
	walk_result_free(&result);
	return done;
}
