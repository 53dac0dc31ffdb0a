/* Traces a known call, decodes it, and compares the result with its measured timing. */
#include "app/doctor/decode_check.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/triggers/sites.h"
#include "capture/triggers/triggers.h"
#include "decode/analysis/spans.h"

/* This is far less than the call takes on any CPU. */
#define SLOW_THRESHOLD "10us"
#define TRIGGER_WAIT_NS (2 * NS_PER_S)
#define LONGEST_CALL_NS (NS_PER_S / 2)
#define BUFFER_SIZE MIB
/* The tolerance allows for PT's coarse time steps, and for NTP slewing the workload's clock. */
#define TOLERANCE_NS (10 * NS_PER_US)

enum {
	TOLERANCE_PERCENT = 2,
	FIRST_ROUNDS = 1000,
	/* With this many samples, the short part cannot get more than the long part by chance. */
	ENOUGH_SAMPLES = 100,
};

/* What the decoded snapshot shows for one of the timed functions. */
struct function_stats {
	uint64_t calls;
	struct call_span call; /* the last call */
	uint64_t samples;
	uint64_t first_ns, last_ns; /* of the samples; UNKNOWN and 0 if they have no timestamps */
};

struct check {
	struct trial *trial;
	struct triggers *triggers;
	bool probed;
	struct error probe_error;
	_Atomic uint64_t fired_call_ns; /* 0 until the trigger fires */
	struct timed_call call;

	enum content content;
	struct function_stats seen[TIMED_FUNCTIONS];
	char gaps[200]; /* appended to the result's detail: "; 2 bad gaps" */
};

static bool handle_firing(void *context, const struct firing *firing)
{
	((struct check *)context)->fired_call_ns = firing->call_ns;
	return true;
}

/* Returns NULL if FUNCTION is not one of the timed functions. */
static struct function_stats *stats_of(struct check *check, const struct function *function)
{
	for (size_t i = 0; function && function->name && i < TIMED_FUNCTIONS; i++)
		if (strcmp(function->name, timed_function_names[i]) == 0)
			return &check->seen[i];
	return NULL;
}

static bool handle_span(void *context, const struct call_span *span, struct error *err)
{
	struct function_stats *seen = stats_of(context, span->function);

	(void)err;
	if (seen) {
		seen->calls++;
		seen->call = *span;
	}
	return true;
}

static bool handle_event(void *context, const struct traced_event *event, struct error *err)
{
	struct function_stats *seen = stats_of(context, event->function);

	(void)err;
	if (!seen || (event->kind != TRACED_SAMPLE && event->kind != TRACED_OPERATION))
		return true;
	seen->samples++;
	if (event->time_ns != UNKNOWN) {
		seen->first_ns = min_u64(seen->first_ns, event->time_ns);
		seen->last_ns = max_u64(seen->last_ns, event->time_ns);
	}
	return true;
}

static bool decode_snapshot(struct check *check, struct error *err)
{
	struct decoding *decoding = decoding_open(check->trial->snapshot, NULL, err);
	struct span_handlers handlers = { handle_span, handle_event, check };
	struct walk_options options = { .filter = EVERYTHING };
	struct walk_result result = { 0 };
	bool done;

	if (!decoding)
		return false;
	check->content = decoding->content;
	for (size_t i = 0; i < TIMED_FUNCTIONS; i++)
		check->seen[i] = (struct function_stats){ .first_ns = UNKNOWN };
	done = spans_walk(decoding, &options, &handlers, &result, err);
	check->gaps[0] = '\0';
	for (enum gap_reason reason = GAP_MISSING; reason < GAP_REASONS; reason++)
		if (result.gaps[reason].count)
			text_append(check->gaps, sizeof(check->gaps), "; %" PRIu64 " %s gaps",
				    result.gaps[reason].count, gap_name(reason));
	walk_result_free(&result);
	decoding_close(decoding);
	return done;
}

/* Makes the call, waits for the trigger if there is one, and decodes a snapshot. */
static bool trace_call(struct check *check, struct error *err)
{
	struct trial *trial = check->trial;
	uint64_t deadline_ns;

	check->fired_call_ns = 0;
	workload_call(&trial->workload, &check->call);
	deadline_ns = clock_monotonic_ns() + TRIGGER_WAIT_NS;
	while (check->probed && !check->fired_call_ns && clock_monotonic_ns() < deadline_ns) {
		capture_wait(trial->capture, -1, NS_PER_MS);
		capture_drain(trial->capture, false);
	}
	snapshot_free(trial->snapshot);
	trial->snapshot = capture_snapshot(trial->capture, (struct snapshot_flags){ 0 });
	capture_complete(trial->capture, trial->snapshot);
	return decode_snapshot(check, err);
}

static uint64_t tolerance(uint64_t ns)
{
	return TOLERANCE_NS + ns * TOLERANCE_PERCENT / 100;
}

static bool agrees(uint64_t ns, const struct timing *timing)
{
	return ns + tolerance(ns) >= timing->inside_ns && ns <= timing->outside_ns + tolerance(ns);
}

static enum verdict duration_result(const struct check *check, enum verdict verdict,
				    enum timed_function function, uint64_t ns, const char *by)
{
	const struct timing *timing = &check->call.timings[function];

	return trial_result(
		check->trial, verdict, "%s took %s by %s, and %s to %s by its own clock",
		timed_function_names[function], format_duration(ns).text, by,
		format_duration(timing->inside_ns).text, format_duration(timing->outside_ns).text);
}

static uint64_t duration_of(const struct call_span *span)
{
	return span->to_ns - span->from_ns;
}

static bool has_right_shape(const struct check *check, enum timed_function function)
{
	const struct call_span *outer = &check->seen[TIMED_CALL].call;
	const struct function_stats *seen = &check->seen[function];

	return seen->calls == 1 && seen->call.whole &&
	       seen->call.level == outer->level + (function != TIMED_CALL) &&
	       seen->call.from_ns >= outer->from_ns && seen->call.to_ns <= outer->to_ns;
}

static enum verdict verify_flow(const struct check *check)
{
	const struct call_span *outer = &check->seen[TIMED_CALL].call;
	const struct event *event = capture_plan(check->trial->capture)->list.events;

	for (enum timed_function i = 0; i < TIMED_FUNCTIONS; i++)
		if (!has_right_shape(check, i))
			return trial_result(check->trial, FAILED,
					    "%s was called once, but the trace shows %s%s",
					    timed_function_names[i],
					    !check->seen[i].calls
						    ? "no such call"
						    : "a repeated, partial or misplaced call",
					    check->gaps);
	/* Without PT's MTC packets, timestamps can be further apart than the call is long. */
	if (outer->untimed || !event_term(event, "mtc"))
		return trial_result(check->trial, PASSED,
				    "the calls match, but the trace has %s timestamps to time them",
				    outer->untimed ? "no" : "too few");
	for (enum timed_function i = 0; i < TIMED_FUNCTIONS; i++)
		if (!agrees(duration_of(&check->seen[i].call), &check->call.timings[i]))
			return duration_result(check, FAILED, i, duration_of(&check->seen[i].call),
					       "the trace");
	return duration_result(check, PASSED, TIMED_CALL, duration_of(outer), "the trace");
}

static bool has_right_shares(const struct check *check)
{
	uint64_t few = check->seen[TIMED_SHORT_PART].samples;

	return few && check->seen[TIMED_LONG_PART].samples > few;
}

/* Samples cannot show where a call begins, but they must not span more than its duration. */
static enum verdict verify_samples(const struct check *check)
{
	uint64_t few = check->seen[TIMED_SHORT_PART].samples;
	uint64_t many = check->seen[TIMED_LONG_PART].samples;

	for (enum timed_function i = TIMED_SHORT_PART; i < TIMED_FUNCTIONS; i++) {
		uint64_t ns = sub_sat(check->seen[i].last_ns, check->seen[i].first_ns);

		if (ns > check->call.timings[i].outside_ns + tolerance(ns))
			return duration_result(check, FAILED, i, ns, "its samples");
	}
	return trial_result(check->trial, passed_if(has_right_shares(check)),
			    "two functions that share the work 1:3 have %" PRIu64 " and %" PRIu64
			    " samples%s",
			    few, many, check->gaps);
}

/* On a busy or virtual machine, a short call can get its samples very unevenly. */
static bool needs_more_samples(const struct check *check)
{
	uint64_t count =
		check->seen[TIMED_SHORT_PART].samples + check->seen[TIMED_LONG_PART].samples;

	return check->content != CONTENT_FLOW &&
	       (count < ENOUGH_SAMPLES || !has_right_shares(check)) &&
	       check->call.timings[TIMED_CALL].outside_ns < LONGEST_CALL_NS;
}

static enum verdict trace_and_verify(struct check *check)
{
	struct trial *trial = check->trial;
	enum verdict verdict;
	struct error err;

	for (check->call.rounds = FIRST_ROUNDS;; check->call.rounds *= 4) {
		if (!trace_call(check, &err))
			return trial_result(trial, FAILED, "%s", err.cause);
		if (check->probed && !check->fired_call_ns)
			return trial_result(trial, FAILED, "the slow: trigger did not fire");
		if (!needs_more_samples(check))
			break;
	}
	if (check->probed && !agrees(check->fired_call_ns, &check->call.timings[TIMED_CALL]))
		return duration_result(check, FAILED, TIMED_CALL, check->fired_call_ns,
				       "the trigger");
	verdict = check->content == CONTENT_FLOW ? verify_flow(check) : verify_samples(check);
	if (!check->probed)
		text_append(trial->detail, sizeof(trial->detail), "; without a trigger, since %s",
			    check->probe_error.cause);
	return verdict;
}

static enum verdict run_check(struct check *check)
{
	const struct source *source = capture_plan(check->trial->capture)->source;
	const char *library;
	char spec[80];

	if (source && !decoding_is_built_in(source->format, &library))
		return library ? trial_result(check->trial, SKIPPED,
					      "this auxtop was built without %s", library)
			       : trial_result(check->trial, SKIPPED,
					      "auxtop has no decoder for it");
	text_format(spec, sizeof(spec), "slow:" SLOW_THRESHOLD ":%s",
		    timed_function_names[TIMED_CALL]);
	check->probed = triggers_add(check->triggers, spec, &check->probe_error) &&
			triggers_start(check->triggers, &check->probe_error);
	return trace_and_verify(check);
}

enum verdict check_decoding(struct trial *trial)
{
	struct check check = { .trial = trial };
	struct record_options options = { .target = { .tids = &trial->workload.tid,
						      .tid_count = 1 },
					  .buffer_size = BUFFER_SIZE,
					  .may_shrink = true };
	struct triggers_setup setup = { .target = options.target,
					.gate = { .fire = handle_firing, .context = &check } };
	enum verdict verdict;

	/*
	 * Uprobes change the code that is traced, which makes them the harder case for a decoder.
	 */
	setup.gate.policy.probe = sites_can_use_uprobes() ? PROBE_UPROBE : PROBE_BREAKPOINT;
	check.triggers = triggers_new(&setup, true);
	options.watcher = triggers_watcher(check.triggers);
	verdict = trial_begin(trial, options) ? run_check(&check) : FAILED;
	/* The capture reports to the triggers for as long as it is open. */
	capture_free(trial->capture);
	trial->capture = NULL;
	triggers_free(check.triggers);
	return verdict;
}
