/* The scripted recordings that the stand-in recorder can present. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "screen/stand_in.h"

#define SIZE (4 * MIB)

static const struct tally unknown = { 0, CERTAINTY_UNKNOWN };

/* Adds a CPU that has written WRITTEN bytes at RATE, of which the first SAVED are saved. */
static struct reading *add_cpu(struct status *status, uint64_t rate, uint64_t written,
			       uint64_t saved)
{
	struct reading *reading = ARRAY_ADD(status->readings, status->reading_count);

	*reading = (struct reading){
		.cpu = (int32_t)status->reading_count - 1,
		.tid = -1,
		.state = rate ? BUFFER_TRACING : BUFFER_IDLE,
		.method = status->sampled ? GAUGE_COUNTED : GAUGE_TIMESTAMPS,
		.generation = 1,
		.size = SIZE,
		.unsaved = min_u64(written - saved, SIZE),
		.wrapped = written >= SIZE,
		.laps = { written / SIZE, CERTAINTY_EXACT },
		.lost = { sub_sat(written - saved, SIZE), CERTAINTY_EXACT },
		.bytes_per_s = { rate, CERTAINTY_EXACT },
		.holds_ns = rate ? scale(min_u64(written, SIZE), NS_PER_S, rate) : 0,
		.head = written % SIZE,
		.published_head = saved % SIZE,
		.saved_head = saved ? saved % SIZE : UNKNOWN,
		.trend_count = TREND_POINTS,
	};
	for (uint64_t i = 0; i < TREND_POINTS; i++)
		reading->trend[i] = rate * (4 + (i * i + (uint64_t)reading->cpu * 3) % 7) / 10;
	return reading;
}

static void add_records(struct reading *reading)
{
	for (uint64_t i = 0; i < RECENT_AUX_EVENTS; i++)
		reading->recent[reading->recent_count++] = (struct aux_event){
			.time_ns = 86400 * NS_PER_S + i * 10526 * NS_PER_US,
			.offset = (i * 0x51230 + 0x1000) % SIZE,
			.size = SIZE,
			.flags = PERF_AUX_FLAG_OVERWRITE | (i % 7 ? 0 : PERF_AUX_FLAG_TRUNCATED),
		};
}

static void add_history(struct stand_in *stand_in)
{
	stand_in_save("signal", NULL, 700 * KIB, unknown);
	stand_in_mark(stand_in_save("key", NULL, MIB, unknown), false, NULL,
		      "its footer is missing");
	stand_in_save("resize", NULL, 12 * MIB, tally_of(30 * MIB, CERTAINTY_AT_LEAST));
	stand_in_mark(stand_in_save("slow", "on_order took 2.4 ms", 8 * MIB, (struct tally){ 0 }),
		      true, "the 12:29 spike", NULL);
	stand_in_save("key", NULL, 3174 * KIB, (struct tally){ 0 });
	stand_in->status.ring_files = 5;
	stand_in->status.ring_bytes = 212 * MIB;
	stand_in_log(stand_in, LOG_DETAIL, "opened 7 events");
	stand_in_log(stand_in, LOG_OUTPUT, "listening on port 8080");
	stand_in_log(
		stand_in, LOG_WARNING,
		"CPU 3 went offline, and its buffer is closed until it returns; the other CPUs "
		"are still traced");
	stand_in_log(stand_in, LOG_OUTPUT, "order\t17\tfilled\r");
	stand_in_log(stand_in, LOG_SNAPSHOT, "saved snapshot 5");
}

static void set_pt(struct stand_in *stand_in)
{
	struct status *status = &stand_in->status;
	struct reading *reading;

	add_cpu(status, 900 * KIB, 2700 * KIB, 1000 * KIB);
	reading = add_cpu(status, 380 * MIB, 14 * MIB, 9 * MIB);
	reading->laps.certainty = reading->lost.certainty = CERTAINTY_AT_LEAST;
	reading->flags.truncated = 2;
	add_records(reading);
	add_cpu(status, 0, 0, 0);
	add_cpu(status, 0, 0, 0)->state = BUFFER_OFFLINE;
	add_cpu(status, 12 * MIB, 5 * MIB, 2 * MIB)->flags.collision = 14;
	add_cpu(status, 20 * KIB, 9 * KIB, 0);
	add_history(stand_in);
}

static void set_many(struct stand_in *stand_in)
{
	struct status *status = &stand_in->status;

	text_copy(status->target, sizeof(status->target), "all CPUs");
	for (uint64_t cpu = 0; cpu < 512; cpu++) {
		uint64_t rate =
			cpu / 48 % 3 == 2 ? 0 : (cpu * 37 % 101 + 1) * (cpu % 5 + 1) * 64 * KIB;

		add_cpu(status, rate, rate / 4, 0);
	}
	status->readings[300].state = BUFFER_OFFLINE;
	status->readings[77].flags.partial = 1;
	status->locked_bytes = 512 * (SIZE + 260 * KIB);
	status->locked_limit = UNKNOWN;
	add_history(stand_in);
}

static void set_sampled(struct stand_in *stand_in)
{
	struct status *status = &stand_in->status;

	text_copy(status->source, sizeof(status->source), "cpu-clock");
	text_copy(status->event, sizeof(status->event), "cpu-clock");
	status->sampled = true;
	status->tuning.frequency = 999;
	status->limits.sample = (struct size_range){ 0 };
	status->limits.frequency = (struct size_range){ 1, 5000 };
	status->limits.modes[MODE_SAMPLE] = false;
	add_cpu(status, 110 * KIB, 5 * MIB, 3 * MIB);
	add_cpu(status, 0, 0, 0);
}

static void set_hostile(struct stand_in *stand_in)
{
	static const char *const names[] = { HOSTILE_TEXT, "日本語のスレッド名前", "%s%n\n\r\b",
					     "e\xcc\x81 \xf0\x9f\x91\xa9\xe2\x80\x8d" };
	struct status *status = &stand_in->status;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct reading *reading = add_cpu(status, MIB << (2 * i), 5 * MIB, 0);

		reading->cpu = -1;
		reading->tid = 4121 + (int32_t)i;
		text_copy(reading->name, sizeof(reading->name), names[i]);
		stand_in_log(stand_in, LOG_OUTPUT, names[i]);
		stand_in_mark(stand_in_save("call", names[i], MIB, unknown), false, names[i], NULL);
	}
	text_copy(status->target, sizeof(status->target), "pid 1 " HOSTILE_TEXT);
	stand_in_log(stand_in, LOG_WARNING, "cannot read " HOSTILE_TEXT);
}

static void set_trouble(struct stand_in *stand_in)
{
	struct status *status = &stand_in->status;
	struct reading *reading = add_cpu(status, MIB, MIB, 0);

	reading->unsaved = reading->holds_ns = reading->head = reading->trend[29] = UNKNOWN;
	reading->laps = reading->lost = reading->bytes_per_s = unknown;
	reading->method = GAUGE_PUBLISH;
	reading->cpu = -1;
	text_copy(reading->name, sizeof(reading->name), "tmc_etr0");
	text_copy(reading->cpus, sizeof(reading->cpus), "0-3");
	reading = add_cpu(status, 0, 3 * MIB, 0);
	reading->state = BUFFER_STOPPED;
	reading->holds_ns = 90 * NS_PER_MS;
	reading->flags = (struct loss_flags){ 1, 1, 3, 12000 };
	add_cpu(status, 40 * MIB, 4800 * MIB, 0)->bytes_per_s.certainty = CERTAINTY_AT_LEAST;
	status->tuning.snapshot_size = MIB;
	status->queued = 3;
	status->refused = 1;
	text_copy(status->trouble, sizeof(status->trouble),
		  "cannot write to auxtop-snapshots: No space left on device");
}

static void set_triggers(struct stand_in *stand_in)
{
	static const uint64_t calls[] = { 120, 15400, 4100, 350, 21, 0, 0, 4, 3, 2 };
	struct trigger_status *trigger =
		stand_in_add_trigger(stand_in, "slow:2ms:on_order", "uprobe");

	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		trigger->durations[duration_bucket(5 * NS_PER_US) + i] = calls[i];
		trigger->hits += calls[i];
	}
	trigger->longest_ns = 7300 * NS_PER_US;
	trigger->fired = 2;
	trigger->suppressed = 3;
	trigger->lost = 12;
	trigger->cost_ppm = 80000;
	stand_in_add_trigger(stand_in, "call:risk::reject_order@librisk.so", METHOD_WAITING);
	stand_in_add_trigger(stand_in, "crash", "process");
	add_cpu(&stand_in->status, 900 * KIB, 2700 * KIB, 1000 * KIB);
	stand_in_save("every", "every:1s", MIB, (struct tally){ 0 });
	stand_in_save("slow", "book::Ladder::match_resting_orders took 2.4 ms", MIB,
		      (struct tally){ 0 });
}

static void set_empty(struct stand_in *stand_in)
{
	stand_in->status.state = RECORDING_TARGET_ENDED;
	stand_in->status.exit_status = 3;
}

bool scene_set(struct stand_in *stand_in, const char *scene)
{
	static const struct {
		const char *name;
		void (*set)(struct stand_in *stand_in);
	} scenes[] = {
		{ "pt", set_pt },           { "many", set_many },
		{ "sampled", set_sampled }, { "hostile", set_hostile },
		{ "trouble", set_trouble }, { "triggers", set_triggers },
		{ "empty", set_empty },
	};

	stand_in->status = (struct status){
		.source = "intel_pt",
		.event = "intel_pt//u",
		.target = "pid 4121 gateway",
		.exit_status = -1,
		.elapsed_ns = 761 * NS_PER_S,
		.tuning = { SIZE, SIZE, 4 * KIB, 0, true, MODE_SNAPSHOT },
		.limits = { .buffer = { 8 * KIB, GIB },
			    .snapshot = { 4 * KIB, SIZE },
			    .sample = { 256, 60 * KIB },
			    .modes = { true, true, true } },
		.locked_bytes = 21 * MIB,
		.locked_limit = GIB,
		.ring_quota = GIB,
	};
	for (size_t i = 0; i < COUNT_OF(scenes); i++) {
		if (strcmp(scenes[i].name, scene) == 0) {
			scenes[i].set(stand_in);
			return true;
		}
	}
	return false;
}
