/* Tests the requests that the tuning keys produce, the advice, and the formatting of bounds. */
#include <string.h>

#include "ui/live/advice.h"
#include "ui/live/tuner.h"
#include "ui/widgets/meters.h"

#include "support/unit.h"

static const struct status pt = {
	.source = "intel_pt",
	.tuning = { 4 * MIB, 4 * MIB, 32 * KIB, 0, true, MODE_SNAPSHOT },
	.limits = { .buffer = { 8 * KIB, GIB },
		    .snapshot = { 4 * KIB, 4 * MIB },
		    .sample = { 256, 60 * KIB },
		    .modes = { true, false, true } },
	.locked_limit = UNKNOWN,
};

static void press(struct tuner *tuner, const struct status *status, enum knob knob, bool up)
{
	struct error err;

	assert_true(tuner_step(tuner, status, knob, up, NS_PER_S, &err));
}

static void presses_add_up_to_one_change(void **state)
{
	struct tuner tuner = { 0 };
	struct tuning change;

	(void)state;
	press(&tuner, &pt, KNOB_BUFFER, true);
	press(&tuner, &pt, KNOB_BUFFER, true);
	assert_true(tuner.due_ns > NS_PER_S);
	assert_true(tuner_take(&tuner, &pt, &change));
	assert_int_equal(change.buffer_size, 16 * MIB);
	assert_int_equal(change.snapshot_size, 0);
	assert_false(change.has_mode);
	assert_false(tuner_take(&tuner, &pt, &change));
}

static void presses_that_cancel_out_change_nothing(void **state)
{
	struct tuner tuner = { 0 };
	struct tuning change;
	struct error err;

	(void)state;
	press(&tuner, &pt, KNOB_BUFFER, true);
	press(&tuner, &pt, KNOB_BUFFER, false);
	assert_true(tuner_next_mode(&tuner, &pt, 1, &err));
	assert_int_equal(tuner_goal(&tuner, &pt).mode, MODE_FULL);
	assert_true(tuner_next_mode(&tuner, &pt, 1, &err));
	assert_false(tuner_take(&tuner, &pt, &change));
}

static void a_press_builds_on_a_change_in_flight_but_not_on_a_refused_one(void **state)
{
	struct status status = pt;
	struct tuner tuner = { 0 };
	struct tuning change;

	(void)state;
	press(&tuner, &status, KNOB_BUFFER, true);
	assert_true(tuner_take(&tuner, &status, &change));
	status.pending_changes = 1;
	tuner_update(&tuner, &status);
	press(&tuner, &status, KNOB_BUFFER, true);
	assert_true(tuner_take(&tuner, &status, &change));
	assert_int_equal(change.buffer_size, 16 * MIB);
	status.pending_changes = 0;
	tuner_update(&tuner, &status);
	assert_int_equal(tuner_goal(&tuner, &status).buffer_size, 4 * MIB);
}

static void the_snapshot_size_follows_the_buffer(void **state)
{
	struct tuner tuner = { 0 };
	struct tuning change;

	(void)state;
	press(&tuner, &pt, KNOB_BUFFER, true);
	press(&tuner, &pt, KNOB_SNAPSHOT, false);
	assert_true(tuner_take(&tuner, &pt, &change));
	assert_int_equal(change.snapshot_size, 4 * MIB);
	tuner = (struct tuner){ 0 };
	press(&tuner, &pt, KNOB_SNAPSHOT, false);
	press(&tuner, &pt, KNOB_BUFFER, false);
	press(&tuner, &pt, KNOB_BUFFER, false);
	assert_true(tuner_take(&tuner, &pt, &change));
	assert_int_equal(change.snapshot_size, MIB);
}

static void steps_stop_at_the_limits(void **state)
{
	struct tuner tuner = { 0 };
	struct error err;

	(void)state;
	press(&tuner, &pt, KNOB_SAMPLE, true);
	assert_int_equal(tuner_goal(&tuner, &pt).sample_size, 60 * KIB);
	assert_false(tuner_step(&tuner, &pt, KNOB_SAMPLE, true, 1, &err));
	assert_string_equal(err.cause, "the sample size cannot go above 60K");
	assert_false(tuner_step(&tuner, &pt, KNOB_SNAPSHOT, true, 1, &err));
	assert_string_equal(err.cause, "a snapshot already covers the whole 4M buffer");
	assert_false(tuner_step(&tuner, &pt, KNOB_RATE, true, 1, &err));
	assert_string_equal(err.cause, "the sampling rate does not apply to intel_pt");
}

static void settings_can_be_typed(void **state)
{
	struct tuner tuner = { 0 };
	struct tuning change;
	struct error err;

	(void)state;
	assert_true(tuner_type(&tuner, &pt, " 8 MB  snapshot=4M sample=1 k mode=full ", 1, &err));
	assert_true(tuner_take(&tuner, &pt, &change));
	assert_int_equal(change.buffer_size, 8 * MIB);
	assert_int_equal(change.snapshot_size, 4 * MIB);
	assert_int_equal(change.sample_size, KIB);
	assert_true(change.has_mode && change.mode == MODE_FULL);
}

static void a_rate_can_be_typed_with_a_unit_or_as_max(void **state)
{
	struct status sampled = { .sampled = true, .limits.frequency = { 1, 5000 } };
	struct tuner tuner = { 0 };
	struct error err;

	(void)state;
	assert_true(tuner_type(&tuner, &sampled, "rate=2 kHz", 1, &err));
	assert_int_equal(tuner_goal(&tuner, &sampled).frequency, 2000);
	assert_true(tuner_type(&tuner, &sampled, "rate=max", 1, &err));
	assert_int_equal(tuner_goal(&tuner, &sampled).frequency, 5000);
	assert_false(tuner_type(&tuner, &pt, "rate=max", 1, &err));
}

static void a_bad_setting_changes_nothing(void **state)
{
	static const char *const cases[][2] = {
		{ "8M mode=sample", "choose snapshot or full" },
		{ "snapshot=8M", "choose 4K to 4M" },
		{ "2G", "choose 8K to 1G" },
		{ "bufer=8M", "write buffer=SIZE, snapshot=SIZE, sample=SIZE, rate=HZ, or "
			      "mode=snapshot, sample or full" },
		{ "snapshot=", "write a number and a unit, such as 512K, 4M or 0.5G" },
	};
	struct tuner tuner = { 0 };
	struct tuning change;
	struct error err;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_false(tuner_type(&tuner, &pt, cases[i][0], 1, &err));
		assert_string_equal(err.remedy, cases[i][1]);
		assert_false(tuner_take(&tuner, &pt, &change));
	}
}

static void advice_names_a_size_that_would_fit(void **state)
{
	struct reading reading = {
		.tid = -1, .size = 4 * MIB, .wrapped = true, .holds_ns = 11 * NS_PER_MS
	};
	struct status status = pt;

	(void)state;
	status.readings = &reading;
	status.reading_count = 1;
	assert_string_equal(advise_on_recording(&status).text,
			    "CPU 0 holds 11 ms; 64M would hold about 180 ms");
	status.locked_bytes = 5 * MIB;
	status.locked_limit = 20 * MIB;
	assert_string_equal(advise_on_recording(&status).text,
			    "CPU 0 holds 11 ms; 16M would hold about 44 ms");
	status.locked_limit = 8 * MIB;
	assert_non_null(strstr(advise_on_recording(&status).text, "locked-memory limit"));
	status.tuning.snapshot_size = MIB;
	assert_non_null(
		strstr(advise_on_recording(&status).text, "1M snapshot takes about 2.8 ms"));
	reading.holds_ns = UNKNOWN;
	assert_string_equal(advise_on_recording(&status).text, "");
}

static void a_lower_bound_is_never_rounded_up(void **state)
{
	static const struct {
		uint64_t bytes;
		const char *text;
	} cases[] = {
		{ 1000, "≥1000B" },     { 4 * MIB, "≥4M" },       { 4 * MIB - 1, "≥3.9M" },
		{ 3 * MIB + 1, "≥3M" }, { 20 * MIB - 1, "≥19M" }, { GIB - 1, "≥1023M" },
		{ 1127, "≥1.1K" },      { 0, "unknown" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(
			figure_tally(tally_of(cases[i].bytes, CERTAINTY_AT_LEAST), format_size)
				.text,
			cases[i].text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(presses_add_up_to_one_change),
		cmocka_unit_test(presses_that_cancel_out_change_nothing),
		cmocka_unit_test(a_press_builds_on_a_change_in_flight_but_not_on_a_refused_one),
		cmocka_unit_test(the_snapshot_size_follows_the_buffer),
		cmocka_unit_test(steps_stop_at_the_limits),
		cmocka_unit_test(settings_can_be_typed),
		cmocka_unit_test(a_rate_can_be_typed_with_a_unit_or_as_max),
		cmocka_unit_test(a_bad_setting_changes_nothing),
		cmocka_unit_test(a_lower_bound_is_never_rounded_up),
		cmocka_unit_test(advice_names_a_size_that_would_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
