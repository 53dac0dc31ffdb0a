/* Tests well-formed ETM packets in orders that no trace unit produces. */
#include "base/memory.h"
#include "decode/events/events.h"
#include "support/specimen.h"
#include "support/traces.h"
#include "support/unit.h"

#define SYNC "\0\0\0\0\0\0\0\0\0\0\0\x80"
#define INFO "\1\1\0"
#define INFO_WITH_THREE_UNSEEN "\1\5\0\3"
#define TIMESTAMP "\2\5"
#define TRACE_ON "\4"
#define EXCEPTION "\6\x1d"
#define COMMIT "\x2d\1"
#define CANCEL "\x2e\1"
#define CANCEL_BILLIONS "\x2e\xff\xff\xff\xff\x0f"
#define CANCEL_AND_MISPREDICT "\x2f\1"
#define MISPREDICT "\x30"
#define IGNORE "\x70"
#define CONTEXT "\x81\x30"
#define ADDRESS "\x95\4"
#define Q_WITHOUT_ADDRESS "\xac\1"
#define Q_WITH_ADDRESS "\xa0\1"
#define ATOM "\xf7"
#define OVERFLOW "\0\5"
#define START SYNC INFO
/* Only a decoder that has resynchronized reports this overflow. */
#define ENDING START TRACE_ON ATOM ATOM ATOM ATOM ATOM OVERFLOW IGNORE

struct packets {
	const char *bytes;
	size_t size;
};

#define PACKETS(text) ((struct packets){ text, sizeof(text) - 1 })

static bool note_gap(void *last, const struct traced_event *event, struct error *err)
{
	(void)err;
	if (event->kind == TRACED_GAP)
		*(enum gap_reason *)last = event->reason;
	return true;
}

/* Checks that decoding gets to the ending. Returns whether it found bad trace on the way. */
static bool is_bad(struct packets packets, uint32_t speculation, bool ete)
{
	struct snapshot *snapshot = trace_snapshot(KIND_ETM, packets.bytes, packets.size);
	struct walk_options options = { .filter = EVERYTHING };
	enum gap_reason last = GAP_NONE;
	struct decoding *decoding;
	struct walk_result result;
	struct error err;
	bool bad;

	trace_change_etm_unit(snapshot, speculation, ete);
	decoding = decoding_open(snapshot, NULL, &err);
	assert_non_null(decoding);
	assert_true(events_walk(decoding, &options, note_gap, &last, &result, &err));
	assert_int_equal(last, GAP_OVERFLOW);
	bad = result.gaps[GAP_BAD].count;
	walk_result_free(&result);
	decoding_close(decoding);
	snapshot_free(snapshot);
	return bad;
}

#define IS_BAD(text, speculation) is_bad(PACKETS(text ENDING), speculation, ete)

static void need_decoder(void)
{
#ifndef HAVE_OPENCSD
	skip_because("built without OpenCSD");
#endif
}

static void a_commit_before_the_address_is_a_gap(void **state)
{
	(void)state;
	need_decoder();
	for (int ete = 0; ete < 2; ete++) {
		assert_true(IS_BAD(START EXCEPTION COMMIT, 0));
		assert_true(IS_BAD(START EXCEPTION CONTEXT COMMIT, 0));
		assert_true(IS_BAD(START EXCEPTION INFO COMMIT, 4));
		assert_true(IS_BAD(START Q_WITHOUT_ADDRESS COMMIT, 0));
		assert_true(IS_BAD(SYNC INFO_WITH_THREE_UNSEEN EXCEPTION, 0));
		assert_true(IS_BAD(START CANCEL_BILLIONS EXCEPTION ADDRESS, 0));
		assert_true(IS_BAD(START EXCEPTION COMMIT START TRACE_ON ATOM COMMIT, UINT32_MAX));
	}
}

static void a_mispredict_without_its_atom_is_a_gap(void **state)
{
	(void)state;
	need_decoder();
	for (int ete = 0; ete < 2; ete++) {
		assert_true(IS_BAD(START ADDRESS MISPREDICT, 0));
		assert_true(IS_BAD(START ATOM ADDRESS MISPREDICT, 0));
		assert_true(IS_BAD(START ATOM COMMIT ADDRESS MISPREDICT, 4));
		assert_true(IS_BAD(START ADDRESS ATOM CANCEL_AND_MISPREDICT, 4));
		assert_true(IS_BAD(START ATOM EXCEPTION ADDRESS MISPREDICT COMMIT COMMIT, 4));
		/* The Q packet has opened a gap already, so this need only get to the ending. */
		(void)IS_BAD(START Q_WITH_ADDRESS ATOM ADDRESS COMMIT MISPREDICT, 2);
	}
}

static void valid_speculation_passes(void **state)
{
	(void)state;
	need_decoder();
	for (int ete = 0; ete < 2; ete++) {
		assert_false(IS_BAD(START ATOM MISPREDICT COMMIT, 4));
		assert_false(IS_BAD(START ATOM ADDRESS MISPREDICT COMMIT, 4));
		assert_false(IS_BAD(START ATOM TIMESTAMP MISPREDICT COMMIT, 4));
		assert_false(IS_BAD(START ATOM ATOM CANCEL_AND_MISPREDICT COMMIT, 4));
		assert_false(
			IS_BAD(START ATOM ATOM ATOM SYNC INFO_WITH_THREE_UNSEEN MISPREDICT, 4));
		assert_false(IS_BAD(START EXCEPTION IGNORE ADDRESS CANCEL, 4));
		assert_false(IS_BAD(START TRACE_ON ATOM EXCEPTION OVERFLOW, 0));
	}
}

static void any_order_is_survived(void **state)
{
	const struct packets kinds[] = {
		PACKETS(START),      PACKETS(SYNC INFO_WITH_THREE_UNSEEN),
		PACKETS(INFO),       PACKETS(TIMESTAMP),
		PACKETS(TRACE_ON),   PACKETS(EXCEPTION),
		PACKETS(COMMIT),     PACKETS(CANCEL),
		PACKETS(MISPREDICT), PACKETS(CANCEL_AND_MISPREDICT),
		PACKETS(CONTEXT),    PACKETS(Q_WITHOUT_ADDRESS),
		PACKETS(ADDRESS),    PACKETS(ATOM),
	};
	/* The first overflow clears away whatever is pending. */
	const struct packets ending = PACKETS(OVERFLOW ENDING);
	uint64_t seed = 1, bad = 0;

	(void)state;
	need_decoder();
	for (uint32_t round = 0; round < 1000; round++) {
		struct bytes trace = { 0 };

		bytes_add(&trace, kinds->bytes, kinds->size);
		for (uint64_t left = 1 + draw(&seed, 8); left; left--) {
			const struct packets *kind = &kinds[draw(&seed, COUNT_OF(kinds))];

			bytes_add(&trace, kind->bytes, kind->size);
		}
		bytes_add(&trace, ending.bytes, ending.size);
		bad += is_bad((struct packets){ (const char *)trace.data, trace.size }, round & 4,
			      round & 1);
		bytes_free(&trace);
	}
	assert_in_range(bad, 100, 900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_commit_before_the_address_is_a_gap),
		cmocka_unit_test(a_mispredict_without_its_atom_is_a_gap),
		cmocka_unit_test(valid_speculation_passes),
		cmocka_unit_test(any_order_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
