/*
 * Tests call stacks on scripted flow, for cases that single-stepping a user program cannot produce.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/analysis/profile.h"
#include "decode/formats/formats.h"
#include "support/specimen.h"
#include "support/traces.h"
#include "support/unit.h"

enum {
	LOG_SIZE = 512
};

#define RANGE(from, to, branch)                                                                    \
	{                                                                                          \
		0, from, to, 1, STEP_RANGE, branch                                                 \
	}
#define RUN(from, to) RANGE(from, to, BRANCH_OTHER)
#define CALL(from, to) RANGE(from, to, BRANCH_CALL)
#define RETURN(from, to) RANGE(from, to, BRANCH_RETURN)
#define INTERRUPT(at)                                                                              \
	{                                                                                          \
		.address = (at), .kind = STEP_INTERRUPT                                            \
	}
#define PAUSE                                                                                      \
	{                                                                                          \
		.kind = STEP_PAUSE                                                                 \
	}
#define GAP(reason)                                                                                \
	{                                                                                          \
		.kind = STEP_GAP, .detail = (reason)                                               \
	}
#define K(offset) (KERNEL_START + (offset))

static const struct step *script;
static size_t script_length;

/* Step N is at time 10 * (N + 1). */
static void play(void *state, const struct segment *segment, struct batch *batch)
{
	(void)state;
	(void)segment;
	batch_set_owner(batch,
			&(struct owner){ 0, TRACED_PID, TRACED_PID, OWNER_BY_BUFFER, ALWAYS });
	for (size_t i = 0; i < script_length; i++) {
		batch_add(batch, script[i]);
		batch->steps[batch->count - 1].time_ns = 10 * (i + 1);
	}
}

/* "a(" is a call, "a?(" a frame that was found, "a^(" one that a return revealed; "|" is a cut. */
static bool log_call(void *calls, const struct traced_event *event, struct error *err)
{
	static const char *const entries[] = { "", "?", "^" };

	(void)err;
	if (event->kind == TRACED_ENTER)
		text_append(calls, LOG_SIZE, "%s%s(", event->function->name,
			    entries[event->frames[event->depth - 1].entry]);
	if (event->kind == TRACED_GAP && event->reason == GAP_MISSING)
		text_append(calls, LOG_SIZE, " missing ");
	if (event->kind == TRACED_LEAVE)
		text_append(calls, LOG_SIZE, event->cut ? "|" : ")");
	return true;
}

/*
 * Adds RECORDS to SNAPSHOT, and writes its calls to CALLS. DECODER, if not NULL, replaces the real
 * one.
 */
static struct decoding *walk_calls(struct snapshot *snapshot, const struct decoder *decoder,
				   struct bytes records, char calls[LOG_SIZE])
{
	struct walk_options options = { .filter = EVERYTHING };
	struct decoding *decoding;
	struct walk_result result;
	struct error err;

	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) =
		(struct chunk){ CHUNK_SIDEBAND, .bytes = extent_adopt(records.data, records.size) };
	decoding = decoding_open(snapshot, NULL, &err);
	for (size_t i = 0; decoder && i < decoding->track_count; i++)
		decoding->tracks[i].decoder = decoder;
	assert_true(events_walk(decoding, &options, log_call, calls, &result, &err));
	walk_result_free(&result);
	return decoding;
}

static void check(const char *expected, const char *totals, const struct step *steps, size_t count,
		  struct bytes records)
{
	struct decoder decoder = intel_bts_decoder;
	struct snapshot *snapshot = trace_snapshot(KIND_BTS, "", 1);
	struct walk_options options = { .filter = EVERYTHING };
	char calls[LOG_SIZE] = "", sums[LOG_SIZE] = "";
	struct decoding *decoding;
	struct profile *profile;
	struct error err;

	script = steps;
	script_length = count;
	decoder.decode = play;
	decoding = walk_calls(snapshot, &decoder, records, calls);
	assert_string_equal(calls, expected);
	profile = profile_build(decoding, &options, false, &err);
	for (size_t i = 0; i < profile->function_count; i++)
		text_append(sums, sizeof(sums), "%s=%d/%d ", profile->functions[i]->function->name,
			    (int)profile->functions[i]->self.count,
			    (int)profile->functions[i]->total.count);
	if (totals)
		assert_string_equal(sums, totals);
	profile_free(profile);
	decoding_close(decoding);
	snapshot_free(snapshot);
}

#define STEPS(...) (struct step[]){ __VA_ARGS__ }, COUNT_OF(((struct step[]){ __VA_ARGS__ }))
#define CHECK(calls, totals, ...) check(calls, totals, STEPS(__VA_ARGS__), (struct bytes){ 0 })

static void returns_reveal_the_callers_of_all_before(void **state)
{
	(void)state;
	CHECK("c?(d())b^()a^(|", "c=2/3 a=1/5 b=1/4 d=1/1 ", CALL(0xc10, 0xc20),
	      RETURN(0xd00, 0xd10), RETURN(0xc25, 0xc30), RETURN(0xb15, 0xb20), RUN(0xa15, 0xa20));
}

/*
 * Writes random calls, in two parts with a gap between them. Only the deep frames are in "e" and
 * "f", so that merging takes those out of the paths. Returns then reveal them as callers.
 */
static void write_varied_recursion(struct step *steps, size_t count)
{
	uint64_t seed = 1, stack[100], at = 0xa10;
	size_t depth = 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t function = 0xa00 + 0x100 * draw(&seed, depth > 50 ? 6 : 4);
		uint64_t site = (at & ~0xffU) + 0x20;
		/* The last steps of each part return from all of its frames, and then some. */
		bool unwinds = i % (count / 2) > count / 2 - 104;

		if (i == count / 2) {
			steps[i] = (struct step)GAP(GAP_OVERFLOW);
		} else if (!unwinds && draw(&seed, COUNT_OF(stack)) >= depth) {
			steps[i] = (struct step)CALL(at, site);
			stack[depth++] = site + 5;
			at = function;
		} else {
			steps[i] = (struct step)RETURN(at, site + 0x10);
			at = depth ? stack[--depth] : (i < count / 2 ? 0xf15 : 0xa15);
		}
	}
}

static void merging_rare_paths_keeps_the_totals_of_functions(void **state)
{
	struct decoder decoder = intel_bts_decoder;
	struct snapshot *snapshot = trace_snapshot(KIND_BTS, "", 1);
	struct walk_options options = { .filter = EVERYTHING };
	struct step *steps = must_alloc(script_length = 1600000, sizeof(*steps));
	struct profile *all, *merged;
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);

	(void)state;
	write_varied_recursion(steps, script_length);
	script = steps;
	decoder.decode = play;
	decoding->tracks->decoder = &decoder;
	all = profile_build(decoding, &options, PROFILE_ALL_PATHS, &err);
	merged = profile_build(decoding, &options, 0, &err);
	assert_true(merged->nodes.used < all->nodes.used / 2);
	assert_int_equal(merged->result.note_count, all->result.note_count + 1);
	assert_int_equal(merged->function_count, all->function_count + 1);
	assert_string_equal(merged->functions[all->function_count]->function->name,
			    RARE_PATHS_NAME);
	for (size_t i = 0; i < all->function_count; i++) {
		const struct function_profile *a = all->functions[i], *b = merged->functions[i];

		assert_ptr_equal(a->function, b->function);
		assert_memory_equal(&a->self, &b->self, sizeof(a->self));
		assert_memory_equal(&a->total, &b->total, sizeof(a->total));
	}
	profile_free(all);
	profile_free(merged);
	decoding_close(decoding);
	snapshot_free(snapshot);
	free(steps);
}

static void recursion_counts_once_in_the_total(void **state)
{
	(void)state;
	CHECK("a(a(b()))", "a=4/5 b=1/1 ", CALL(0xa00, 0xa10), CALL(0xa00, 0xa20),
	      RETURN(0xb00, 0xb10), RETURN(0xa25, 0xa30), RETURN(0xa15, 0xa30), PAUSE);
}

static void the_kernel_nests_in_what_it_interrupts(void **state)
{
	(void)state;
	CHECK("a(entry(handler())b(entry()||", NULL, RUN(0xa00, 0xa10), CALL(K(0), K(0x10)),
	      RETURN(K(0x100), K(0x110)), RUN(K(0x15), K(0x20)), CALL(0xa12, 0xa20),
	      INTERRUPT(0xb00), RUN(K(0), K(0x20)), RUN(0xb00, 0xb10));
}

static void a_signal_handler_nests_and_leaves(void **state)
{
	(void)state;
	CHECK("a(b(c()d())|", NULL, CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), INTERRUPT(0xb14), PAUSE,
	      RETURN(0xc00, 0xc10), RUN(0xd00, 0xd07), PAUSE, RETURN(0xb14, 0xb20),
	      RUN(0xa15, 0xa20));
}

static void a_signal_trampoline_does_not_stay_on_the_stack(void **state)
{
	(void)state;
	/* The trace begins inside the handler. */
	CHECK("c(|d()b?()a^(|", NULL, RETURN(0xc00, 0xc10), RUN(0xd00, 0xd07), PAUSE,
	      RETURN(0xb14, 0xb20), RUN(0xa15, 0xa20));
	/* The signal came at the function's first instruction. */
	CHECK("a(b(c()d())|", NULL, CALL(0xa00, 0xa10), INTERRUPT(0xb00), PAUSE,
	      RETURN(0xc00, 0xc10), RUN(0xd00, 0xd07), PAUSE, RETURN(0xb00, 0xb20),
	      RUN(0xa15, 0xa20));
	/* Two signals were pending, so one handler's return starts the other. */
	CHECK("a(c()d()e()d()|", NULL, RUN(0xa00, 0xa10), PAUSE, RETURN(0xc00, 0xc10),
	      RUN(0xd00, 0xd07), PAUSE, RETURN(0xe00, 0xe10), RUN(0xd00, 0xd07), PAUSE,
	      RUN(0xa12, 0xa20));
}

static void a_retpoline_is_a_jump(void **state)
{
	(void)state;
	CHECK("a(e()b()|", NULL, CALL(0xa00, 0xa10), CALL(0xe00, 0xe00), RETURN(0xe0c, 0xe10),
	      RETURN(0xb00, 0xb10), RUN(0xa15, 0xa20));
}

static void a_cold_part_stays_within_its_function(void **state)
{
	(void)state;
	CHECK("b(a(a.cold?()a.cold?())|", NULL, CALL(0xb00, 0xb10), RUN(0xa00, 0xa10),
	      RUN(0x900, 0x910), RUN(0xa20, 0xa30), RETURN(0x920, 0x930), RUN(0xb15, 0xb20));
}

static void an_address_filter_shows_each_visit_as_a_call(void **state)
{
	(void)state;
	CHECK("a()a()", NULL, CALL(0xa00, 0xa10), PAUSE, RETURN(0xa15, 0xa20), PAUSE,
	      RETURN(0xa00, 0xa20), PAUSE);
}

static void only_a_lossless_restart_keeps_the_stack(void **state)
{
	(void)state;
	CHECK("a(b()|", NULL, CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), PAUSE, GAP(GAP_START),
	      RETURN(0xb12, 0xb20), RUN(0xa15, 0xa20));
	CHECK("a(b(||b?(|", NULL, CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), PAUSE, GAP(GAP_START),
	      RUN(0xb80, 0xb90));
	CHECK("a(b(||b?()a^(|", NULL, CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), PAUSE,
	      GAP(GAP_OVERFLOW), RETURN(0xb12, 0xb20), RUN(0xa15, 0xa20));
}

static void add_switch(struct bytes *records, bool out, uint64_t time, int32_t cpu)
{
	trace_add_record(records, PERF_RECORD_SWITCH, out ? PERF_RECORD_MISC_SWITCH_OUT : 0,
			 (struct sample_id){ TRACED_PID, TRACED_PID, time, 0, cpu }, NULL, 0, NULL);
}

#define NO_CODE(at)                                                                                \
	{                                                                                          \
		.address = (at), .kind = STEP_GAP, .detail = GAP_NO_CODE                           \
	}

static void missing_code_keeps_the_stack_if_the_flow_returns_into_it(void **state)
{
	(void)state;
	CHECK("a(b(c())|", NULL, CALL(0xa00, 0xa10), CALL(0xb00, 0xb10), NO_CODE(0xc00), PAUSE,
	      NO_CODE(0xc40), INTERRUPT(0xc50), PAUSE, RETURN(0xb15, 0xb20), RUN(0xa15, 0xa20));
	/* Whether "d" was called by "c", or after unseen returns, is not known. */
	CHECK("a(c(||d()e^(|a?(|", NULL, CALL(0xa00, 0xa10), NO_CODE(0xc00), RETURN(0xd00, 0xd10),
	      NO_CODE(0xe20), RUN(0xa15, 0xa20));
}

static void running_on_a_cpu_without_trace_ends_the_stack(void **state)
{
	struct bytes switches = { 0 };

	(void)state;
	add_switch(&switches, false, 32, 1);
	add_switch(&switches, true, 35, 1);
	check("a(b(||b?(|", NULL,
	      STEPS(CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), PAUSE, RUN(0xb12, 0xb20)), switches);
}

/* With a CPU of -1, the stop is of the thread's own buffer. */
static struct bytes stop_at(uint64_t from_ns, uint64_t to_ns, int32_t cpu, uint64_t stream_offset)
{
	struct bytes records = { 0 };

	record_add_stop(&records, &(struct stop_record){ from_ns, stream_offset },
			&(struct sample_id){ -1, cpu < 0 ? TRACED_PID : -1, to_ns, 0, cpu });
	return records;
}

/* "b" is interrupted at time 30, and flow resumes at time 50. */
#define RESUMING_AT(address)                                                                       \
	STEPS(CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), INTERRUPT(0xb14), PAUSE,                      \
	      RUN(address, (address) + 8))

static void a_thread_that_ran_during_a_stop_has_a_gap(void **state)
{
	(void)state;
	for (int32_t cpu = -1; cpu <= 0; cpu++) {
		check("a(b(|| missing c?(|", NULL, RESUMING_AT(0xc10), stop_at(28, 52, cpu, 0));
		check("a(b(|| missing b?(|", NULL, RESUMING_AT(0xb16), stop_at(28, 45, cpu, 0));
		/* A loop can come back to the same instruction, or block in the same system call.
		 */
		check("a(b(|| missing b?(|", NULL, RESUMING_AT(0xb14), stop_at(28, 45, cpu, 0));
	}
	check("a(| missing a?(|", NULL, STEPS(RUN(0xa00, 0xa10), PAUSE, RUN(0xa12, 0xa20)),
	      stop_at(15, 25, 0, 0));
	/* The times of a stop include its ioctls, during which the thread is still traced. */
	check("a(|", NULL, STEPS(RUN(0xa00, 0xa10), PAUSE, RUN(0xa12, 0xa20)),
	      stop_at(25, 95, 0, 0));
}

static void a_stop_at_another_time_leaves_a_signal_handler_nested(void **state)
{
	(void)state;
	check("a(b(c(|||", NULL, RESUMING_AT(0xc00), stop_at(5, 15, 0, 0));
	check("a(b(c(|||", NULL, RESUMING_AT(0xc00), stop_at(55, 60, 0, 0));
}

static void only_a_thread_that_ran_during_the_stop_has_a_gap(void **state)
{
	static const struct {
		int32_t cpu;
		uint64_t in_ns;
		const char *calls;
	} cases[] = {
		{ 0, 48, "a(b(c(|||" },           { -1, 48, "a(b(c(|||" },
		{ 1, 44, "a(b(c(|||" },           { 0, 44, "a(b(|| missing c(|" },
		{ -1, 44, "a(b(|| missing c(|" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct bytes records = stop_at(42, 46, cases[i].cpu, 0);

		add_switch(&records, true, 41, 0);
		add_switch(&records, false, cases[i].in_ns, 0);
		check(cases[i].calls, NULL, RESUMING_AT(0xc00), records);
	}
}

static void check_snapshot(const char *expected, struct snapshot *snapshot,
			   const struct decoder *decoder, struct bytes records)
{
	char calls[LOG_SIZE] = "";

	decoding_close(walk_calls(snapshot, decoder, records, calls));
	assert_string_equal(calls, expected);
	snapshot_free(snapshot);
}

/* CPU 0's steps end at time 30, and the thread goes on in a signal handler on CPU 1. */
static void play_two_cpus(void *state, const struct segment *segment, struct batch *batch)
{
	static const struct step steps[] = { CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), PAUSE,
					     RUN(0xc00, 0xc10) };

	(void)state;
	batch_set_owner(batch, &(struct owner){ segment->cpu, TRACED_PID, TRACED_PID,
						OWNER_BY_SWITCHES, ALWAYS });
	for (size_t i = segment->cpu ? 3 : 0; i < (segment->cpu ? 4U : 3U); i++) {
		batch_add(batch, steps[i]);
		batch->steps[batch->count - 1].time_ns = 10 * (i + 1);
	}
}

static void the_last_switch_of_a_cpu_keeps_the_stack_if_it_was_traced(void **state)
{
	struct decoder decoder = intel_bts_decoder;

	(void)state;
	decoder.decode = play_two_cpus;
	for (uint64_t end_ns = 31; end_ns <= 33; end_ns += 2) {
		struct snapshot *snapshot = trace_snapshot(KIND_BTS, "", 1);
		struct chunk second = { CHUNK_TRACE, 1, .idx = 1, .cpu = 1, .tid = -1 };
		struct bytes switches = { 0 };

		snapshot->chunks[0].time_ns = end_ns;
		second.bytes = extent_slice(&snapshot->chunks[0].bytes, 0, 1);
		*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) = second;
		*ARRAY_ADD(snapshot->summary.buffers, snapshot->summary.buffer_count) =
			(struct buffer_summary){ .index = 1, .cpu = 1, .tid = -1 };
		add_switch(&switches, true, 32, 0);
		add_switch(&switches, false, 41, 1);
		check_snapshot(end_ns == 31 ? "a(b(||c(|" : "a(b(c(|||", snapshot, &decoder,
			       switches);
	}
}

/* On CPU 0, the first segment has no flow, as when a filter excludes all that ran. */
static void play_after_an_empty_segment(void *state, const struct segment *segment,
					struct batch *batch)
{
	(void)state;
	batch_set_owner(batch, &(struct owner){ segment->cpu, TRACED_PID, TRACED_PID,
						OWNER_BY_SWITCHES, ALWAYS });
	if (segment->cpu)
		batch_add(batch, (struct step){ 20, 0xb00, 0xb10, 1, STEP_RANGE, BRANCH_OTHER });
	else if (segment->offset)
		batch_add(batch, (struct step){ 10, 0xa00, 0xa10, 1, STEP_RANGE, BRANCH_CALL });
}

static void a_segment_without_flow_does_not_delay_its_track(void **state)
{
	struct snapshot *snapshot = trace_snapshot(KIND_BTS, "", 1);
	struct chunk later = { CHUNK_TRACE, .stream_offset = 1, .restart = true, .tid = -1 };
	struct chunk other = { CHUNK_TRACE, 1, .idx = 1, .cpu = 1, .tid = -1 };
	struct decoder decoder = intel_bts_decoder;
	struct bytes switches = { 0 };

	(void)state;
	decoder.decode = play_after_an_empty_segment;
	snapshot->chunks[0].time_ns = 100;
	later.bytes = extent_slice(&snapshot->chunks[0].bytes, 0, 1);
	other.bytes = extent_slice(&snapshot->chunks[0].bytes, 0, 1);
	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) = later;
	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) = other;
	*ARRAY_ADD(snapshot->summary.buffers, snapshot->summary.buffer_count) =
		(struct buffer_summary){ .index = 1, .cpu = 1, .tid = -1 };
	add_switch(&switches, false, 5, 0);
	check_snapshot(" missing a(b(||", snapshot, &decoder, switches);
}

static void the_call_that_a_trigger_timed_includes_its_tail_calls(void **state)
{
	static const struct step steps[] = { CALL(0xa00, 0xa10), RUN(0xb00, 0xb10),
					     RUN(0xc00, 0xc10), RETURN(0xd00, 0xd10),
					     RUN(0xa15, 0xa20) };
	struct decoder decoder = intel_bts_decoder;

	(void)state;
	script = steps;
	script_length = COUNT_OF(steps);
	decoder.decode = play;
	for (int timed = 0; timed < 2; timed++) {
		struct snapshot *snapshot = trace_snapshot(KIND_BTS, "", 1);

		snapshot->summary.call_ns = 30;
		snapshot->summary.detail = must_strdup(timed ? "b took 30 ns" : "bb took 30 ns");
		check_snapshot(timed ? "a(b(c()d())|" : "a(b()c()d()|", snapshot, &decoder,
			       (struct bytes){ 0 });
	}
}

/* Logs each range and sample as FUNCTION@TIME/STREAM. */
static bool log_streams(void *log, const struct traced_event *event, struct error *err)
{
	(void)err;
	assert_int_equal(event->perf_event != NULL, event->kind == TRACED_SAMPLE);
	if (event->kind == TRACED_RANGE || event->kind == TRACED_SAMPLE)
		text_append(log, LOG_SIZE, "%s@%d/%u ", event->function->name, (int)event->time_ns,
			    event->track->stream);
	return true;
}

static void streams_with_different_decoders_are_merged_by_time(void **state)
{
	static const struct step steps[] = { CALL(0xa00, 0xa10), RETURN(0xb00, 0xb10),
					     RUN(0xa15, 0xa20) };
	struct snapshot *snapshot = trace_snapshot(KIND_BTS, "", 1);
	struct snapshot *sampled = trace_snapshot(KIND_SAMPLES, "", 0);
	struct walk_options options = { .filter = EVERYTHING, .all_events = true };
	struct decoder flow = intel_bts_decoder;
	struct bytes samples = { 0 };
	char log[LOG_SIZE] = "";
	struct decoding *decoding;
	struct walk_result result;
	struct error err;

	(void)state;
	script = steps;
	script_length = COUNT_OF(steps);
	flow.decode = play;
	snapshot->events[0].attr = sampled->events[0].attr;
	for (uint64_t time = 5; time < 40; time += 10)
		trace_add_sample(&samples, time);
	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) =
		(struct chunk){ CHUNK_SIDEBAND, .bytes = extent_adopt(samples.data, samples.size) };
	decoding = decoding_open(snapshot, NULL, &err);
	decoding->tracks[0].decoder = &flow;
	assert_true(decoding_add_stream(decoding, &samples_decoder, true, &err));
	assert_true(events_walk(decoding, &options, log_streams, log, &result, &err));
	assert_string_equal(log, "c@5/1 a@10/0 c@15/1 b@20/0 c@25/1 a@30/0 c@35/1 ");
	walk_result_free(&result);
	decoding_close(decoding);
	snapshot_free(sampled);
	snapshot_free(snapshot);
}

static void bts_has_a_gap_at_the_stream_offset_of_a_stop(void **state)
{
	/* The range from 0xb00 to 0xc20 never ran. */
	static const uint64_t trace[] = { 0xa00, 0xa08, 0, 0xa10, 0xb00, 0,
					  0xc20, 0xc30, 0, 0xc40, 0xc50, 0 };

	(void)state;
	for (uint64_t stream_offset = 48; stream_offset <= sizeof(trace); stream_offset += 48) {
		struct snapshot *snapshot = trace_snapshot(KIND_BTS, trace, sizeof(trace));

		snapshot->chunks[0].time_ns = 100;
		check_snapshot(stream_offset == 48 ? "a(| missing c?(|" : "a()b()c?(|", snapshot,
			       NULL, stop_at(10, 20, 0, stream_offset));
	}
}

/* Trace without time: the thread is interrupted in one chunk and resumes in the next. */
static void play_without_time(void *state, const struct segment *segment, struct batch *batch)
{
	size_t first = segment->offset ? 4 : 0,
	       end = segment->offset + segment->size < 32 ? 4 : script_length;

	(void)state;
	batch_set_owner(batch,
			&(struct owner){ 0, TRACED_PID, TRACED_PID, OWNER_BY_BUFFER, ALWAYS });
	for (size_t i = first; i < end; i++) {
		batch_add(batch, script[i]);
		batch->steps[batch->count - 1].time_ns = UNKNOWN;
	}
}

static void check_without_time(const char *expected, const struct source *source,
			       const struct step *steps, size_t count, struct bytes records)
{
	static const uint8_t trace[16];
	struct snapshot *snapshot = trace_snapshot(KIND_BTS, trace, sizeof(trace));
	struct decoder decoder = { source, CONTENT_FLOW, .decode = play_without_time };
	struct chunk *next = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);

	snapshot->chunks[0].time_ns = 40;
	*next = snapshot->chunks[0];
	next->bytes = extent_slice(&next->bytes, 0, sizeof(trace));
	next->stream_offset = sizeof(trace);
	next->restart = source->restarts;
	next->time_ns = 90;
	script = steps;
	script_length = count;
	check_snapshot(expected, snapshot, &decoder, records);
}

static void coresight_has_a_gap_after_the_chunk_that_a_stop_ended(void **state)
{
	const struct source *etm = &cs_etm_source;

	(void)state;
	check_without_time("a(b(|| missing c(|", etm, RESUMING_AT(0xc00), stop_at(35, 45, 0, 16));
	check_without_time("a(b(|| missing b?(|", etm, RESUMING_AT(0xb14), stop_at(35, 45, 0, 16));
	check_without_time("a(b(||c(|", etm, RESUMING_AT(0xc00), stop_at(85, 95, 0, 32));
}

static void pt_without_time_has_a_gap_near_the_offset_of_a_stop(void **state)
{
	const struct source *pt = &intel_pt_source;

	(void)state;
	check_without_time("a(b(|| missing c(|", pt, RESUMING_AT(0xc00), stop_at(35, 45, 0, 16));
	check_without_time("a(b(||", pt, RESUMING_AT(0xb14), stop_at(35, 45, 0, 16));
	check_without_time("a(b(c(|||", pt, RESUMING_AT(0xc00), stop_at(85, 95, 0, 32));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(returns_reveal_the_callers_of_all_before),
		cmocka_unit_test(merging_rare_paths_keeps_the_totals_of_functions),
		cmocka_unit_test(recursion_counts_once_in_the_total),
		cmocka_unit_test(the_kernel_nests_in_what_it_interrupts),
		cmocka_unit_test(a_signal_handler_nests_and_leaves),
		cmocka_unit_test(a_signal_trampoline_does_not_stay_on_the_stack),
		cmocka_unit_test(the_last_switch_of_a_cpu_keeps_the_stack_if_it_was_traced),
		cmocka_unit_test(a_segment_without_flow_does_not_delay_its_track),
		cmocka_unit_test(the_call_that_a_trigger_timed_includes_its_tail_calls),
		cmocka_unit_test(a_retpoline_is_a_jump),
		cmocka_unit_test(a_cold_part_stays_within_its_function),
		cmocka_unit_test(an_address_filter_shows_each_visit_as_a_call),
		cmocka_unit_test(only_a_lossless_restart_keeps_the_stack),
		cmocka_unit_test(missing_code_keeps_the_stack_if_the_flow_returns_into_it),
		cmocka_unit_test(running_on_a_cpu_without_trace_ends_the_stack),
		cmocka_unit_test(a_thread_that_ran_during_a_stop_has_a_gap),
		cmocka_unit_test(a_stop_at_another_time_leaves_a_signal_handler_nested),
		cmocka_unit_test(only_a_thread_that_ran_during_the_stop_has_a_gap),
		cmocka_unit_test(streams_with_different_decoders_are_merged_by_time),
		cmocka_unit_test(bts_has_a_gap_at_the_stream_offset_of_a_stop),
		cmocka_unit_test(coresight_has_a_gap_after_the_chunk_that_a_stop_ended),
		cmocka_unit_test(pt_without_time_has_a_gap_near_the_offset_of_a_stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
