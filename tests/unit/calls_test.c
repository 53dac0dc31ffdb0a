/* Call stacks from flow that a program in user space cannot be single-stepped through. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/decoder.h"
#include "decode/profile.h"
#include "support/traces.h"
#include "support/unit.h"

enum {
	STORY_SIZE = 512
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
static void play(void *state, const struct portion *portion, struct batch *batch)
{
	(void)state;
	(void)portion;
	batch_set_owner(batch,
			&(struct owner){ 0, TRACED_PID, TRACED_PID, OWNER_BY_BUFFER, ALWAYS });
	for (size_t i = 0; i < script_length; i++) {
		batch_add(batch, script[i]);
		batch->steps[batch->count - 1].time_ns = 10 * (i + 1);
	}
}

/* "a(" is a call, "a?(" a frame that was found, "a^(" one that a return revealed; "|" is a cut. */
static bool tell(void *story, const struct traced_event *event, struct error *err)
{
	static const char *const entries[] = { "", "?", "^" };

	(void)err;
	if (event->kind == TRACED_ENTER)
		text_append(story, STORY_SIZE, "%s%s(", event->function->name,
			    entries[event->frames[event->depth - 1].entry]);
	if (event->kind == TRACED_LEAVE)
		text_append(story, STORY_SIZE, event->cut ? "|" : ")");
	return true;
}

static void check(const char *expected, const char *totals, const struct step *steps, size_t count,
		  struct bytes switches)
{
	struct decoder decoder = intel_bts_decoder;
	struct snapshot *snapshot = trace_snapshot(KIND_BTS, "", 1);
	struct walk_options options = { .filter = EVERYTHING };
	char story[STORY_SIZE] = "", sums[STORY_SIZE] = "";
	struct decoding *decoding;
	struct walk_result result;
	struct profile *profile;
	struct error err;

	*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) =
		(struct chunk){ CHUNK_SIDEBAND,
				.bytes = extent_adopt(switches.data, switches.size) };
	decoding = decoding_open(snapshot, NULL, &err);
	script = steps;
	script_length = count;
	decoder.decode = play;
	decoding->decoder = &decoder;
	assert_true(events_walk(decoding, &options, tell, story, &result, &err));
	assert_string_equal(story, expected);
	profile = profile_build(decoding, &options, false, &err);
	for (size_t i = 0; i < profile->function_count; i++)
		text_append(sums, sizeof(sums), "%s=%d/%d ", profile->functions[i]->function->name,
			    (int)profile->functions[i]->self.count,
			    (int)profile->functions[i]->total.count);
	if (totals)
		assert_string_equal(sums, totals);
	profile_free(profile);
	walk_result_free(&result);
	decoding_close(decoding);
	snapshot_free(snapshot);
}

#define STEPS(...) (struct step[]){ __VA_ARGS__ }, COUNT_OF(((struct step[]){ __VA_ARGS__ }))
#define CHECK(story, totals, ...) check(story, totals, STEPS(__VA_ARGS__), (struct bytes){ 0 })

static void returns_reveal_the_callers_of_all_before(void **state)
{
	(void)state;
	CHECK("c?(d())b^()a^(|", "c=2/3 a=1/5 b=1/4 d=1/1 ", CALL(0xc10, 0xc20),
	      RETURN(0xd00, 0xd10), RETURN(0xc25, 0xc30), RETURN(0xb15, 0xb20), RUN(0xa15, 0xa20));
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

static void a_turn_on_a_cpu_without_trace_ends_the_stack(void **state)
{
	struct bytes switches = { 0 };

	(void)state;
	trace_add_record(&switches, PERF_RECORD_SWITCH, 0,
			 (struct stamp){ TRACED_PID, TRACED_PID, 32, 0, 1 }, NULL, 0, NULL);
	trace_add_record(&switches, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT,
			 (struct stamp){ TRACED_PID, TRACED_PID, 35, 0, 1 }, NULL, 0, NULL);
	check("a(b(||b?(|", NULL,
	      STEPS(CALL(0xa00, 0xa10), RUN(0xb00, 0xb10), PAUSE, RUN(0xb12, 0xb20)), switches);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(returns_reveal_the_callers_of_all_before),
		cmocka_unit_test(recursion_counts_once_in_the_total),
		cmocka_unit_test(the_kernel_nests_in_what_it_interrupts),
		cmocka_unit_test(a_signal_handler_nests_and_leaves),
		cmocka_unit_test(a_retpoline_is_a_jump),
		cmocka_unit_test(a_cold_part_stays_within_its_function),
		cmocka_unit_test(an_address_filter_shows_each_visit_as_a_call),
		cmocka_unit_test(only_a_lossless_restart_keeps_the_stack),
		cmocka_unit_test(a_turn_on_a_cpu_without_trace_ends_the_stack),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
