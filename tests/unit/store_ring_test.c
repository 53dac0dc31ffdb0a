/* The ring: its limits, its pins, and who may write to it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/ring/changes.h"
#include "store/ring/listing.h"
#include "support/scratch_ring.h"
#include "support/specimen.h"
#include "support/unit.h"

#define NO_QUOTA UNKNOWN

/* A snapshot that needs no earlier one. */
static struct snapshot *lone(uint64_t number, size_t size)
{
	struct snapshot *snapshot = specimen_next(number, size);

	snapshot->summary.whole = true;
	return snapshot;
}

static struct error refused(struct ring *ring, struct snapshot *snapshot)
{
	struct ring_saved saved;
	struct error err;

	assert_false(ring_save(ring, snapshot, &saved, &err));
	assert_int_equal(scratch_count(PART_PREFIX), 0);
	snapshot_free(snapshot);
	return err;
}

static struct error not_opened(void)
{
	struct error err;

	assert_null(ring_open(RING, &(struct ring_limits){ .bytes = GIB, .level = 1 }, &err));
	return err;
}

static void test_oldest_are_evicted(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 3);

	(void)state;
	for (uint64_t i = 1; i <= 5; i++)
		assert_int_equal(scratch_save(ring, lone(i, 100)).evicted, i > 3);
	assert_string_equal(scratch_ids(), "3 4 5");
	ring_close(ring);
	ring = scratch_open(360 * KIB, 0);
	for (uint64_t i = 6; i <= 10; i++)
		scratch_save(ring, lone(i, 100 * KIB));
	assert_string_equal(scratch_ids(), "8 9 10");
	assert_int_equal(scratch_save(ring, lone(11, 200 * KIB)).evicted, 2);
	assert_int_equal(ring_usage(ring).files, 2);
	ring_close(ring);
}

static void test_quota_covers_everything(void **state)
{
	struct ring *ring = scratch_open(MIB, 0);
	uint64_t seed = 1;

	(void)state;
	for (uint64_t i = 1; i <= 120; i++) {
		struct snapshot *snapshot = lone(i, draw(&seed, 150 * KIB));

		for (uint64_t count = draw(&seed, 4); count; count--) {
			uint32_t program = (uint32_t)draw(&seed, 12);

			specimen_add_object(snapshot, program, 9 * KIB * program, draw(&seed, 9));
		}
		scratch_save(ring, snapshot);
		if (i % 50 == 1)
			scratch_pin(i, true);
		else
			assert_in_range(ring_usage(ring).bytes, scratch_bytes(), MIB);
	}
	assert_true(text_starts(scratch_ids(), "1 51 101 "));
	assert_true(scratch_bytes() > MIB / 2);
	assert_int_equal(scratch_faults(), 0);
	ring_close(ring);
}

static void test_oversized_snapshot_evicts_nothing(void **state)
{
	struct ring *ring = scratch_open(360 * KIB, 3);
	struct error err;

	(void)state;
	for (uint64_t i = 1; i <= 3; i++)
		scratch_save(ring, lone(i, 100 * KIB));
	err = refused(ring, lone(4, 400 * KIB));
	assert_has(err.cause, "larger than the ring's quota");
	assert_int_equal(err.errnum, 0);

	scratch_pin(1, true);
	scratch_pin(2, true);
	err = refused(ring, lone(4, 200 * KIB));
	assert_has(err.cause, "pins leave no room");
	assert_int_not_equal(err.errnum, 0);
	scratch_pin(3, true);
	err = refused(ring, lone(4, 10));
	assert_has(err.remedy, "--keep-count");
	assert_int_not_equal(err.errnum, 0);
	assert_string_equal(scratch_ids(), "1 2 3");

	scratch_pin(2, false);
	scratch_save(ring, lone(4, 10));
	assert_string_equal(scratch_ids(), "1 3 4");
	ring_close(ring);
}

static void test_pin_keeps_its_look_back(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 6);
	struct listing *listing;
	struct error err;

	(void)state;
	/* The buffer holds 1024 KiB: all of the sixth to the fourth, and a part of the third. */
	for (uint64_t i = 1; i <= 6; i++)
		scratch_save(ring, specimen_next(i, 300 * KIB));
	scratch_pin(6, true);
	for (uint64_t i = 7; i <= 13; i++)
		scratch_save(ring, specimen_next(i, 10));
	assert_string_equal(scratch_ids(), "3 4 5 6 9 10 11 12 13");

	listing = listing_open(RING, &err);
	assert_int_equal(listing_find(listing, 3)->kept_by, 6);
	assert_false(listing_remove(listing, (uint64_t[]){ 9, 3 }, 2, &err));
	assert_has(err.cause, "look-back of snapshot 6");
	assert_false(listing_remove(listing, (uint64_t[]){ 6 }, 1, &err));
	assert_int_equal(listing->count, 9);
	listing_close(listing);

	scratch_pin(6, false);
	scratch_save(ring, specimen_next(14, 10));
	assert_string_equal(scratch_ids(), "9 10 11 12 13 14");
	ring_close(ring);
}

static void test_look_back_covers_an_idle_cpu(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);
	struct listing *listing;
	struct error err;

	(void)state;
	for (uint64_t i = 1; i <= 8; i++) {
		struct snapshot *snapshot = specimen(i, 2);

		/* CPU 1 is in the first six, each of which has half of what both buffers hold. */
		if (i <= 6)
			specimen_add_trace(snapshot, 1, (i - 1) * 100, 100);
		specimen_add_trace(snapshot, 0, i * 2 * MIB, MIB);
		scratch_save(ring, snapshot);
	}
	scratch_pin(8, true);
	listing = listing_open(RING, &err);
	for (uint64_t i = 1; i <= 7; i++)
		assert_int_equal(listing_find(listing, i)->kept_by, i == 5 || i == 6 ? 8 : 0);
	listing_close(listing);
	ring_close(ring);
}

static struct ring *open_for_worst(uint64_t bytes, uint64_t count)
{
	struct error err;

	return ring_open(RING,
			 &(struct ring_limits){
				 .bytes = bytes, .count = count, .level = 1, .keep_worst = true },
			 &err);
}

static uint64_t save_call(struct ring *ring, uint64_t call_ns, size_t size)
{
	struct snapshot *snapshot = lone(1, size);

	snapshot->summary.call_ns = call_ns;
	specimen_add_object(snapshot, (uint32_t)call_ns, 10, 1);
	return scratch_save(ring, snapshot).id;
}

static void test_keep_worst_keeps_the_longest_calls(void **state)
{
	struct ring *ring = open_for_worst(NO_QUOTA, 3);

	(void)state;
	save_call(ring, 50, 10);
	save_call(ring, 20, 10);
	save_call(ring, UNKNOWN, 10);
	assert_int_equal(save_call(ring, 10, 10), 4);
	assert_string_equal(scratch_ids(), "1 2 4");
	assert_int_equal(save_call(ring, 5, 10), 0);
	assert_int_equal(scratch_count("/elf"), 3);
	assert_int_equal(save_call(ring, 30, 10), 5);
	assert_string_equal(scratch_ids(), "1 2 5");
	ring_close(ring);

	/* A later run knows the calls too, a pin still holds, and a key press is always saved. */
	ring = open_for_worst(NO_QUOTA, 3);
	scratch_pin(2, true);
	assert_int_equal(save_call(ring, 25, 10), 0);
	assert_int_equal(save_call(ring, UNKNOWN, 10), 6);
	assert_string_equal(scratch_ids(), "1 2 6");
	ring_close(ring);
}

static void test_keep_worst_destroys_nothing_for_what_cannot_stay(void **state)
{
	struct ring *ring = open_for_worst(MIB, 0);

	(void)state;
	save_call(ring, 90, 500 * KIB);
	save_call(ring, 10, 300 * KIB);
	assert_int_equal(save_call(ring, 50, 600 * KIB), 0);
	assert_string_equal(scratch_ids(), "1 2");
	assert_int_equal(scratch_count(PART_PREFIX), 0);
	assert_int_equal(save_call(ring, 50, 300 * KIB), 3);
	assert_string_equal(scratch_ids(), "1 3");
	ring_close(ring);
}

static void test_ids_never_repeat(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);

	(void)state;
	scratch_save(ring, lone(1, 10));
	scratch_save(ring, lone(2, 10));
	ring_close(ring);
	unlink(RING "/00000002.data.zst");
	ring = scratch_open(NO_QUOTA, 0);
	assert_int_equal(scratch_save(ring, lone(3, 10)).id, 3);
	ring_close(ring);

	/* As in a copy of the ring that left out hidden files. */
	unlink(RING "/" LOCK_FILE);
	scratch_remove(3);
	ring = scratch_open(NO_QUOTA, 0);
	assert_int_equal(scratch_save(ring, lone(4, 10)).id, 4);
	ring_close(ring);
}

static void test_one_writer_and_no_leftover_files(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);
	char holder[32];

	(void)state;
	text_format(holder, sizeof(holder), "pid %d", getpid());
	assert_has(not_opened().cause, holder);
	assert_has(not_opened().cause, holder);
	ring_close(ring);
	assert_int_equal(access(RING, F_OK), -1);

	mkdir(RING, 0755);
	ring_close(scratch_open(NO_QUOTA, 0));
	assert_int_equal(rmdir(RING), 0);
}

static void test_other_files_are_never_touched(void **state)
{
	static const char *const names[] = { "1.data.zst",        "000000001.data.zst", "lock",
					     "00000001.data",     "00000001.data.zst~", "perf.data",
					     "00000000.data.zst", "00000099.note" };
	struct ring *ring;
	char path[64];

	(void)state;
	mkdir(RING, 0700);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		text_format(path, sizeof(path), RING "/%s", names[i]);
		put_file(path, "mine", 4);
	}
	ring = scratch_open(NO_QUOTA, 1);
	for (uint64_t i = 1; i <= 3; i++)
		scratch_save(ring, lone(i, 10));
	ring_close(ring);
	assert_string_equal(scratch_ids(), "3");
	assert_int_equal(scratch_count(RING "/"), COUNT_OF(names) + 2);
}

static void test_links_in_the_ring_are_not_followed(void **state)
{
	struct snapshot *snapshot = lone(1, 10);
	struct bytes victim;
	struct ring *ring;

	(void)state;
	mkdir(RING, 0700);
	mkdir("elsewhere", 0700);
	put_file("victim", "intact", 6);
	assert_int_equal(symlink("../victim", RING "/" LOCK_FILE), 0);
	assert_has(not_opened().cause, "is a link");
	unlink(RING "/" LOCK_FILE);
	assert_int_equal(link("victim", RING "/" LOCK_FILE), 0);
	assert_has(not_opened().cause, "is a link");
	unlink(RING "/" LOCK_FILE);

	ring = scratch_open(NO_QUOTA, 1);
	assert_int_equal(symlink("../victim", RING "/" PART_PREFIX "snapshot") |
				 symlink("../victim", RING "/00000001.data.zst") |
				 symlink("../victim", RING "/00000002.pin") |
				 symlink("../elsewhere", RING "/auxtop-binaries"),
			 0);
	assert_int_equal(scratch_faults(),
			 2); /* the first snapshot is a link, the second missing */
	specimen_add_object(snapshot, 1, 10, 1);
	assert_has(scratch_save(ring, snapshot).warning, "keeps no copy of /opt/program-1");
	scratch_pin(2, true);
	ring_close(ring);
	assert_int_equal(rmdir("elsewhere"), 0);
	victim = bytes_of_file("victim");
	assert_int_equal(victim.size, 6);
	bytes_free(&victim);
}

static void test_folder_that_others_control_is_refused(void **state)
{
	(void)state;
	mkdir(RING, 0700);
	chmod(RING, 0777);
	assert_has(not_opened().cause, "other users can write");
	chmod(RING, 0770);
	put_file(RING "/theirs", "", 0);
	assert_has(not_opened().cause, "other users can write");
	assert_int_equal(scratch_count(RING "/"), 1);
}

static void test_removed_ring_is_named_as_the_cause(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);
	struct error err;

	(void)state;
	remove_tree(RING);
	err = refused(ring, lone(1, 10));
	assert_has(err.cause, "has been removed");
	assert_int_equal(err.errnum, 0);
	ring_close(ring);
}

static void test_listing_follows_the_ring(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 3);
	struct error err;
	struct listing *listing = listing_open(RING, &err);
	const struct listed *first;
	uint64_t version;

	(void)state;
	scratch_save(ring, lone(1, 10));
	scratch_save(ring, lone(2, 10));
	assert_true(listing_refresh(listing, &err));
	first = listing->items[0];
	version = listing->version;
	assert_true(listing_refresh(listing, &err));
	assert_int_equal(listing->version, version);

	assert_true(listing_note(listing, 1, "the spike", &err));
	assert_ptr_equal(listing->items[0], first);
	assert_string_equal(first->note, "the spike");
	assert_true(listing->version > version);

	scratch_save(ring, lone(3, 10));
	assert_int_equal(truncate(RING "/00000003.data.zst", 20), 0);
	scratch_remove(1);
	assert_int_equal(ring_usage(ring).files, 2);
	assert_true(listing_refresh(listing, &err));
	assert_int_equal(listing->count, 2);
	assert_int_equal(listing->items[0]->summary_section.ranges[0].end, 20);
	assert_null(listing->items[0]->damage);
	assert_has(listing->items[1]->damage, "truncated");
	assert_int_equal(scratch_count(NOTE_SUFFIX), 0);
	assert_false(listing_pin(listing, (uint64_t[]){ 2, 1 }, 2, true, &err));
	assert_int_equal(scratch_count(PIN_SUFFIX), 0);
	listing_close(listing);
	ring_close(ring);
}

static void test_only_pinned_snapshots_are_reported_missing(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);

	(void)state;
	for (uint64_t i = 1; i <= 4; i++)
		scratch_save(ring, specimen_next(i, 600 * KIB));
	ring_close(ring);
	scratch_pin(3, true);
	assert_int_equal(unlink(RING "/00000001.data.zst") | unlink(RING "/00000004.data.zst"), 0);
	assert_int_equal(scratch_faults(), 0);

	/* The pin outlasts the next writer, and still keeps its look-back. */
	assert_int_equal(rename(RING "/00000003.data.zst", "moved"), 0);
	ring = scratch_open(NO_QUOTA, 1);
	scratch_save(ring, lone(5, 10));
	scratch_save(ring, lone(6, 10));
	ring_close(ring);
	assert_string_equal(scratch_ids(), "2 6");
	assert_int_equal(scratch_faults(), 1);
	assert_int_equal(unlink(RING "/00000002.data.zst"), 0);
	assert_int_equal(scratch_faults(), 2);
	scratch_pin(3, false);
	assert_int_equal(scratch_faults(), 0);
}

static void test_marks_may_come_from_an_editor(void **state)
{
	static const char pin[] = "\xef\xbb\xbf"
				  "1\r\n\r\n# and\r\n 00000002, 99\r\n";
	struct ring *ring = scratch_open(NO_QUOTA, 0);
	struct listing *listing;
	struct error err;

	(void)state;
	for (uint64_t i = 1; i <= 3; i++)
		scratch_save(ring, lone(i, 10));
	ring_close(ring);
	put_file(RING "/00000003.pin", pin, strlen(pin));
	put_file(RING "/00000003.note", "\xef\xbb\xbfthe spike \r\n", 15);
	put_file(RING "/00000002.note", "\n", 1);
	listing = listing_open(RING, &err);
	assert_true(listing->items[0]->kept_by == 3 && listing->items[1]->kept_by == 3);
	assert_int_equal(listing->missing_count, 0);
	assert_null(listing->items[1]->note);
	assert_string_equal(listing->items[2]->note, "the spike");
	listing_close(listing);
}

static void assert_as_if_fresh(struct listing *listing)
{
	struct error err;
	struct listing *fresh = listing_open(RING, &err);

	assert_true(listing_refresh(listing, &err));
	assert_int_equal(listing->count, fresh->count);
	assert_int_equal(listing->missing_count, fresh->missing_count);
	for (size_t i = 0; i < fresh->count; i++) {
		const struct listed *a = listing->items[i], *b = fresh->items[i];

		assert_true(a->id == b->id && a->file_bytes == b->file_bytes &&
			    a->pinned == b->pinned && a->kept_by == b->kept_by &&
			    !a->note == !b->note);
	}
	listing_close(fresh);
}

/* Adds, replaces or removes one name, mostly a snapshot's and near the end. */
static void change_any_name(uint64_t *seed, uint64_t *newest)
{
	static const char *const suffixes[] = { PIN_SUFFIX, NOTE_SUFFIX, SNAPSHOT_SUFFIX };
	uint64_t kind = min_u64(draw(seed, 12), 2), id = *newest + 3 - draw(seed, 8);
	struct entry_name line = folder_name(id - 2, "\n");
	char path[64];

	text_format(path, sizeof(path), RING "/%s", folder_name(id, suffixes[kind]).text);
	*newest += !draw(seed, 3);
	if (!draw(seed, 3)) {
		unlink(path);
		return;
	}
	put_file("new", line.text, strlen(line.text) + draw(seed, 9));
	assert_int_equal(rename("new", path), 0);
}

static void test_large_ring_is_updated_incrementally(void **state)
{
	uint64_t seed = 1, newest = 0;
	struct listing *listing;
	struct error err;
	char path[64];

	(void)state;
	mkdir(RING, 0700);
	while (newest < 260) {
		text_format(path, sizeof(path), RING "/%s",
			    folder_name(++newest, SNAPSHOT_SUFFIX).text);
		put_file(path, "", 0);
	}
	listing = listing_open(RING, &err);
	assert_as_if_fresh(listing);
	if (listing->watch < 0) {
		listing_close(listing);
		skip_because("this file system cannot be watched");
	}
	for (int round = 0; round < 200; round++) {
		for (uint64_t changes = 1 + draw(&seed, 3); changes; changes--)
			change_any_name(&seed, &newest);
		assert_as_if_fresh(listing);
	}
	listing_close(listing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ring_test(test_oldest_are_evicted),
		ring_test(test_quota_covers_everything),
		ring_test(test_oversized_snapshot_evicts_nothing),
		ring_test(test_pin_keeps_its_look_back),
		ring_test(test_look_back_covers_an_idle_cpu),
		ring_test(test_keep_worst_keeps_the_longest_calls),
		ring_test(test_keep_worst_destroys_nothing_for_what_cannot_stay),
		ring_test(test_ids_never_repeat),
		ring_test(test_one_writer_and_no_leftover_files),
		ring_test(test_other_files_are_never_touched),
		ring_test(test_links_in_the_ring_are_not_followed),
		ring_test(test_folder_that_others_control_is_refused),
		ring_test(test_removed_ring_is_named_as_the_cause),
		ring_test(test_listing_follows_the_ring),
		ring_test(test_only_pinned_snapshots_are_reported_missing),
		ring_test(test_marks_may_come_from_an_editor),
		ring_test(test_large_ring_is_updated_incrementally),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
