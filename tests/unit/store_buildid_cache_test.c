/* The binaries that a ring keeps. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/ring/buildid_cache.h"
#include "support/scratch_ring.h"
#include "support/specimen.h"
#include "support/unit.h"

#define NO_QUOTA UNKNOWN

static struct snapshot *using(uint64_t number, uint32_t program, size_t size, uint64_t uses)
{
	struct snapshot *snapshot = specimen_next(number, 10);

	snapshot->summary.whole = true;
	specimen_add_object(snapshot, program, size, uses);
	return snapshot;
}

static bool keeps_binary_of(uint64_t id)
{
	struct snapshot *snapshot = scratch_load(id, id);
	const struct snapshot_object *object = &snapshot->objects[0];
	struct extent truth = stream_bytes((uint32_t)object->inode, 0, object->contents.size);
	bool kept = object->contents.size;

	assert_extents_equal(&object->contents, &truth);
	extent_release(&truth);
	snapshot_free(snapshot);
	return kept;
}

static void test_binary_goes_with_its_last_snapshot(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 2);

	(void)state;
	scratch_save(ring, using(1, 1, 5000, 1));
	scratch_save(ring, using(2, 1, 5000, 1));
	assert_int_equal(scratch_count("/elf"), 1);
	scratch_save(ring, using(3, 2, 5000, 1));
	assert_true(keeps_binary_of(2));
	scratch_save(ring, using(4, 3, 5000, 1));
	assert_int_equal(scratch_count("/elf"), 2);
	scratch_remove(3);
	ring_usage(ring);
	assert_int_equal(scratch_count("/elf"), 1);
	scratch_save(ring, using(5, 4, 5000, 0));
	assert_false(keeps_binary_of(5));
	ring_close(ring);
	scratch_remove(4);
	assert_int_equal(scratch_count("binaries"), 0);
}

static void test_most_used_binaries_get_the_share(void **state)
{
	struct ring *ring = scratch_open(4 * MIB, 0);

	(void)state;
	scratch_save(ring, using(1, 1, 600 * KIB, 10));
	assert_has(scratch_save(ring, using(2, 2, 600 * KIB, 5)).warning, "share of the quota");
	assert_string_equal(scratch_save(ring, using(3, 2, 600 * KIB, 1)).warning, "");
	assert_true(keeps_binary_of(1) && !keeps_binary_of(2));
	scratch_save(ring, using(4, 2, 600 * KIB, 5));
	assert_true(!keeps_binary_of(1) && keeps_binary_of(2));
	scratch_pin(2, true);
	scratch_save(ring, using(5, 3, 600 * KIB, 1000));
	assert_true(keeps_binary_of(2) && !keeps_binary_of(5));
	ring_close(ring);
}

static struct snapshot *using_ourselves(uint64_t number, uint8_t change)
{
	struct snapshot *snapshot = using(number, 1, 0, 1);
	struct snapshot_object *object = snapshot->objects;
	int fd = open("/proc/self/exe", O_RDONLY);

	object->build_id = build_id_of_file(fd);
	object->build_id.bytes[0] ^= change;
	extent_release(&object->contents);
	object->contents = extent_adopt_file(fd, (uint64_t)lseek(fd, 0, SEEK_END));
	return snapshot;
}

static void test_copy_must_have_its_build_id(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);
	struct snapshot *snapshot = using_ourselves(1, 1);

	(void)state;
	if (!snapshot->objects[0].build_id.size)
		skip_because("the linker gave this program no build ID");
	assert_has(scratch_save(ring, snapshot).warning, "changed since it was mapped");
	assert_int_equal(scratch_count("binaries"), 0);
	assert_string_equal(scratch_save(ring, using_ourselves(2, 0)).warning, "");
	assert_int_equal(scratch_count("/elf"), 1);
	ring_close(ring);
}

static void test_trailing_zeros_in_a_build_id_are_ignored(void **state)
{
	struct build_id bare = { 8, { 1, 2, 3, 4, 5, 6, 7, 8 } }, padded = bare, other = bare;
	char *keys[3];

	(void)state;
	padded.size = other.size = BUILD_ID_BYTES;
	other.bytes[BUILD_ID_BYTES - 1] = 1;
	keys[0] = binary_key_of_id(&bare);
	keys[1] = binary_key_of_id(&padded);
	keys[2] = binary_key_of_id(&other);
	assert_int_equal(binary_tag(keys[0]), binary_tag(keys[1]));
	assert_int_not_equal(binary_tag(keys[0]), binary_tag(keys[2]));
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		free(keys[i]);
}

static void test_each_missing_binary_is_warned_of_once(void **state)
{
	struct ring *ring = scratch_open(4 * MIB, 0);
	struct snapshot *both = using(3, 1, 2 * MIB, 1);

	(void)state;
	assert_has(scratch_save(ring, using(1, 1, 2 * MIB, 1)).warning, "/opt/program-1");
	assert_has(scratch_save(ring, using(2, 2, 2 * MIB, 1)).warning, "/opt/program-2");
	specimen_add_object(both, 2, 2 * MIB, 1);
	assert_string_equal(scratch_save(ring, both).warning, "");
	assert_string_equal(scratch_save(ring, using(4, 1, 2 * MIB, 1)).warning, "");
	ring_close(ring);
}

static void test_displaced_binary_is_warned_of(void **state)
{
	struct ring *ring = scratch_open(4 * MIB, 0);
	struct snapshot *both = using(2, 1, 600 * KIB, 1);

	(void)state;
	scratch_save(ring, using(1, 1, 600 * KIB, 1));
	specimen_add_object(both, 2, 600 * KIB, 100);
	assert_has(scratch_save(ring, both).warning, "/opt/program-1");
	assert_false(keeps_binary_of(1));
	assert_int_equal(scratch_faults(), 0);
	ring_close(ring);
}

/* Removing its folder is what verify advises for a damaged one. */
static void test_removed_binary_is_stored_again(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);

	(void)state;
	scratch_save(ring, using(1, 1, 5000, 1));
	remove_tree(RING "/" BUILDID_CACHE_FOLDER);
	assert_int_equal(scratch_faults(), 1);
	scratch_save(ring, using(2, 1, 5000, 1));
	assert_true(keeps_binary_of(1) && keeps_binary_of(2));
	assert_int_equal(scratch_faults(), 0);
	ring_close(ring);
}

static void test_removed_binary_is_reported_while_needed(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);

	(void)state;
	scratch_save(ring, using(1, 1, 5000, 1));
	ring_close(ring);
	remove_tree(RING "/" RECEIPT_FOLDER);
	ring = scratch_open(NO_QUOTA, 0);
	scratch_save(ring, using(2, 2, 5000, 1));
	ring_close(ring);
	remove_tree(RING "/" BUILDID_CACHE_FOLDER);
	ring_close(scratch_open(NO_QUOTA, 0));
	assert_int_equal(scratch_faults(), 2);
	scratch_remove(1);
	assert_int_equal(scratch_faults(), 1);
	scratch_remove(2);
	assert_int_equal(scratch_count(RECEIPT_FOLDER), 0);
}

/* It may be of a newer format, or damaged in a part that zstd ignores. */
static void test_unreadable_snapshot_keeps_its_binaries(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);

	(void)state;
	scratch_save(ring, using(1, 1, 5000, 1));
	ring_close(ring);
	put_file(RING "/00000001.data.zst", "unheard of", 10);
	ring = scratch_open(NO_QUOTA, 2);
	scratch_save(ring, using(2, 2, 5000, 1));
	assert_int_equal(scratch_count("/elf"), 2);
	scratch_save(ring, using(3, 2, 5000, 1));
	assert_int_equal(scratch_count("/elf"), 1);
	ring_close(ring);
}

static void test_many_binaries_are_kept_though_some_fail(void **state)
{
	struct ring *ring = scratch_open(NO_QUOTA, 0);
	struct snapshot *snapshot = specimen_next(1, 10);

	(void)state;
	for (uint32_t i = 0; i < 60; i++) {
		struct snapshot_object *object = specimen_add_object(snapshot, i % 20, 5000, 1);

		/* These contents have no build ID, so they do not match their key. */
		if (i % 3 == 0)
			object->build_id = (struct build_id){ 4, { 1, 2, (uint8_t)i, 4 } };
	}
	assert_has(scratch_save(ring, snapshot).warning, "20 binaries, such as /opt/program-0:");
	assert_int_equal(scratch_count("/elf"), 20);
	assert_int_equal(scratch_count(PART_PREFIX) + scratch_count(".build-id"), 0);
	assert_int_equal(scratch_faults(), 0);
	ring_close(ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ring_test(test_binary_goes_with_its_last_snapshot),
		ring_test(test_most_used_binaries_get_the_share),
		ring_test(test_copy_must_have_its_build_id),
		cmocka_unit_test(test_trailing_zeros_in_a_build_id_are_ignored),
		ring_test(test_each_missing_binary_is_warned_of_once),
		ring_test(test_displaced_binary_is_warned_of),
		ring_test(test_removed_binary_is_stored_again),
		ring_test(test_removed_binary_is_reported_while_needed),
		ring_test(test_unreadable_snapshot_keeps_its_binaries),
		ring_test(test_many_binaries_are_kept_though_some_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
