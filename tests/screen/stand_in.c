#include "screen/stand_in.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

#define LARGEST_GRANTED (32 * MIB)

void stand_in_log(struct stand_in *stand_in, enum log_kind kind, const char *text)
{
	struct log_line *line = ARRAY_ADD(stand_in->lines, stand_in->line_count);

	line->number = stand_in->line_count;
	line->wall_ns = START_WALL_NS + line->number * 1234 * NS_PER_MS;
	line->kind = kind;
	text_copy(line->text, sizeof(line->text), text);
	wakeup_fd_signal(stand_in->log_fd);
}

static void tune(struct stand_in *stand_in, const struct tuning *change)
{
	struct status *status = &stand_in->status;
	struct tuning *tuning = &status->tuning;

	fprintf(stand_in->requests,
		"tune buffer=%s snapshot=%s sample=%s rate=%" PRIu64 " mode=%s\n",
		format_size(change->buffer_size).text, format_size(change->snapshot_size).text,
		format_size(change->sample_size).text, change->frequency,
		change->has_mode ? mode_name(change->mode) : "-");
	if (change->buffer_size > LARGEST_GRANTED) {
		stand_in_log(stand_in, LOG_WARNING,
			     "the kernel refused the new buffers, so the old size stays; 32M would "
			     "fit in the locked-memory limit");
		return;
	}
	if (change->buffer_size)
		tuning->snapshot_size = tuning->buffer_size = change->buffer_size;
	if (change->snapshot_size)
		tuning->snapshot_size = min_u64(change->snapshot_size, tuning->buffer_size);
	if (change->sample_size)
		tuning->sample_size = change->sample_size;
	if (change->frequency)
		tuning->frequency = change->frequency;
	if (change->has_mode)
		tuning->mode = change->mode;
}

struct trigger_status *stand_in_add_trigger(struct stand_in *stand_in, const char *text,
					    const char *method)
{
	struct status *status = &stand_in->status;
	struct trigger_status *trigger;
	struct trigger_spec spec;
	struct error err;

	if (!trigger_parse(text, &spec, &err))
		abort();
	status->trigger_count += status->trigger_count < MAX_TRIGGERS;
	trigger = &status->triggers[status->trigger_count - 1];
	*trigger = (struct trigger_status){ .id = ++stand_in->last_trigger,
					    .cost_ppm = UNKNOWN,
					    .threshold_ns =
						    trigger_is_timed(&spec) ? spec.amount : 0 };
	text_copy(trigger->spec, sizeof(trigger->spec), text);
	text_copy(trigger->method, sizeof(trigger->method), method);
	return trigger;
}

static void remove_trigger(struct status *status, uint32_t id)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < status->trigger_count; i++)
		if (status->triggers[i].id != id)
			status->triggers[kept++] = status->triggers[i];
	status->trigger_count = kept;
}

static void submit(void *state, const struct request *request)
{
	struct stand_in *stand_in = state;
	struct status *status = &stand_in->status;
	bool pause = request->kind == REQUEST_PAUSE;
	char text[64];

	if (request->kind == REQUEST_TUNE) {
		tune(stand_in, &request->tuning);
	} else if (request->kind == REQUEST_SNAPSHOT) {
		fprintf(stand_in->requests, "snapshot %s%s\n", request->trigger,
			request->whole ? " whole" : "");
		text_format(text, sizeof(text), "saved snapshot %" PRIu64,
			    stand_in_save(request->trigger, NULL, MIB, (struct tally){ 0 }));
		status->saved++;
		stand_in_log(stand_in, LOG_SNAPSHOT, text);
	} else if (request->kind == REQUEST_ADD_TRIGGER) {
		fprintf(stand_in->requests, "trigger %s\n", request->text);
		stand_in_add_trigger(stand_in, request->text, "uprobe");
	} else if (request->kind == REQUEST_REMOVE_TRIGGER) {
		fprintf(stand_in->requests, "untrigger %s\n", request->text);
		remove_trigger(status, (uint32_t)strtoul(request->text, NULL, 10));
	} else {
		fprintf(stand_in->requests, "%s\n", pause ? "pause" : "resume");
		status->state = pause ? RECORDING_PAUSED : RECORDING_TRACING;
	}
}

static void watch(void *state, uint64_t interval_ns)
{
	const struct stand_in *stand_in = state;

	fprintf(stand_in->requests, "%s\n", interval_ns ? "watch" : "unwatch");
}

static void get_status(void *state, struct status *status)
{
	*status = ((const struct stand_in *)state)->status;
	if (status->reading_count)
		status->readings =
			must_copy(status->readings, status->reading_count, sizeof(struct reading));
	else
		status->readings = NULL;
}

static bool next_line(void *state, uint64_t after, struct log_line *line)
{
	const struct stand_in *stand_in = state;

	if (after < stand_in->line_count)
		*line = stand_in->lines[after];
	else
		wakeup_fd_clear(stand_in->log_fd);
	return after < stand_in->line_count;
}

struct feed stand_in_feed(struct stand_in *stand_in)
{
	static const struct feed_ops ops = { submit, watch, get_status, next_line };

	return (struct feed){ .ops = &ops,
			      .state = stand_in,
			      .ring = DEFAULT_RING,
			      .log_fd = stand_in->log_fd,
			      .stopping_fd = -1 };
}

void stand_in_free(struct stand_in *stand_in)
{
	status_free(&stand_in->status);
	free(stand_in->lines);
	file_close(&stand_in->log_fd);
	fclose(stand_in->requests);
}
