/* Failures and crashes at every step of saving. tests/unit/unit.mk links in the wrappers. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "store/ring/changes.h"
#include "store/ring/listing.h"
#include "support/scratch_ring.h"
#include "support/specimen.h"
#include "support/unit.h"

enum {
	KEPT = 3,
	TRACE_BYTES = 3000,
	KILL_RUNS = 200,
};

static struct {
	long countdown; /* to the call that fails; 0 if none will */
	int errnum;     /* 0 kills the process instead */
	bool injected;
	bool short_write; /* the next write fails, after one that was short */
	char order[256];
} fault;

static bool inject_fault(char call)
{
	text_append(fault.order, sizeof(fault.order), "%c", call);
	if (!fault.countdown || --fault.countdown)
		return false;
	if (!fault.errnum)
		(void)raise(SIGKILL);
	fault.injected = true;
	errno = fault.errnum;
	return true;
}

#define WRAP(type, name, letter, parameters, arguments)                                            \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return inject_fault(letter) ? -1 : __real_##name arguments;                        \
	}

WRAP(ssize_t, pwrite, 'p', (int fd, const void *data, size_t size, off_t at), (fd, data, size, at))
WRAP(int, renameat, 'r', (int from, const char *old, int to, const char *new), (from, old, to, new))
WRAP(int, mkdirat, 'm', (int at, const char *name, mode_t mode), (at, name, mode))

/* A killed process loses nothing that it wrote, so a real sync would only slow the test. */
int __wrap_fsync(int fd)
{
	return inject_fault('s') || fcntl(fd, F_GETFD) < 0 ? -1 : 0;
}

int __real_unlinkat(int at, const char *name, int flags);

/* Only the removal of a snapshot counts, so that the order of calls is easy to state. */
int __wrap_unlinkat(int at, const char *name, int flags)
{
	return strstr(name, SNAPSHOT_SUFFIX) && inject_fault('u')
		       ? -1
		       : __real_unlinkat(at, name, flags);
}

ssize_t __real_write(int fd, const void *data, size_t size);

/* The write that is to fail first gets half of its bytes through. */
ssize_t __wrap_write(int fd, const void *data, size_t size)
{
	fault.short_write = fault.countdown == 1 && !fault.short_write && size > 1;
	if (fault.short_write)
		return __real_write(fd, data, size / 2);
	return inject_fault('w') ? -1 : __real_write(fd, data, size);
}

static void arm(long countdown, int errnum)
{
	memset(&fault, 0, sizeof(fault));
	fault.countdown = countdown;
	fault.errnum = errnum;
}

/* Each brings a binary of its own, so that saving it stores one and drops another. */
static struct snapshot *numbered(uint64_t number)
{
	struct snapshot *snapshot = specimen_next(number, TRACE_BYTES);

	specimen_add_object(snapshot, (uint32_t)number, 500, 1);
	return snapshot;
}

static struct ring *full_ring(void)
{
	struct ring *ring;

	arm(0, 0);
	remove_tree(RING);
	ring = scratch_open(GIB, KEPT);
	for (uint64_t i = 1; i <= KEPT; i++)
		scratch_save(ring, numbered(i));
	return ring;
}

static void assert_whole(uint64_t id, bool with_binary)
{
	struct snapshot *snapshot = scratch_load(id, id);

	assert_int_equal(assert_trace_is_true(snapshot), TRACE_BYTES);
	assert_int_equal(snapshot->objects[0].contents.size > 0 || !with_binary, true);
	snapshot_free(snapshot);
}

static void test_order_is_write_sync_rename_sync_evict(void **state)
{
	struct ring *ring = full_ring();

	(void)state;
	arm(0, 0);
	scratch_save(ring, specimen_next(KEPT + 1, TRACE_BYTES));
	assert_string_equal(fault.order, "wwwsprsur");
	ring_close(ring);
}

/* Returns false once STEP is past the last call. */
static bool fail_at(long step, int errnum)
{
	struct ring *ring = full_ring();
	struct snapshot *snapshot = numbered(KEPT + 1);
	struct ring_saved saved;
	struct error err;
	bool done, injected;

	arm(step, errnum);
	done = ring_save(ring, snapshot, &saved, &err);
	injected = fault.injected;
	arm(0, 0);
	assert_int_equal(scratch_faults(), 0);
	assert_int_equal(scratch_count(PART_PREFIX), 0);
	if (done) {
		assert_whole(saved.id, !saved.warning[0]);
		snapshot_free(snapshot);
	} else {
		assert_int_equal(err.errnum, errnum);
		assert_string_equal(scratch_ids(), "1 2 3");
		assert_int_equal(scratch_count("/elf"), KEPT);
		assert_whole(1, true);
		assert_whole(scratch_save(ring, snapshot).id, true);
	}
	assert_whole(2, true);
	assert_whole(3, true);
	ring_close(ring);
	return injected;
}

static void test_each_call_may_fail(void **state)
{
	long step = 1;

	(void)state;
	while (fail_at(step, step % 2 ? ENOSPC : EIO))
		step++;
	assert_true(step > 15);
}

static void test_each_call_of_opening_and_pinning_may_fail(void **state)
{
	struct listing *listing;
	struct ring *ring = NULL;
	struct error err;
	bool done = false;
	long step;

	(void)state;
	for (step = 1; !ring; step++) {
		assert_int_equal(access(RING, F_OK), -1);
		arm(step, EIO);
		ring = ring_open(RING, &(struct ring_limits){ .bytes = GIB, .level = 1 }, &err);
	}
	assert_true(step > 3 && !fault.injected);
	ring_close(ring);
	ring_close(full_ring());
	listing = listing_open(RING, &err);
	for (step = 1; !done; step++) {
		arm(step, EIO);
		done = listing_pin(listing, &(uint64_t){ KEPT }, 1, true, &err);
		assert_int_equal(done, !fault.injected);
		assert_int_equal(scratch_count(PART_PREFIX), 0);
	}
	arm(0, 0);
	assert_true(step > 4 && listing_find(listing, KEPT)->pinned);
	listing_close(listing);
}

/* Saves until it is killed, or LIMIT times. Announces each snapshot in memory that is shared. */
static pid_t start_writer(volatile uint64_t *announced, long step, int limit)
{
	pid_t child = fork();
	struct ring *ring;

	assert_true(child >= 0);
	if (child)
		return child;
	arm(step, 0);
	ring = scratch_open(GIB, KEPT);
	while (limit--) {
		uint64_t id = scratch_save(ring, numbered(*announced + 1)).id;

		if (id <= *announced)
			_exit(EXIT_FAILURE);
		*announced = id;
	}
	_exit(EXIT_SUCCESS);
}

/* Returns whether the writer was killed. */
static bool check_recovery(pid_t child, const volatile uint64_t *announced)
{
	struct listing *listing;
	struct error err;
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
	assert_int_equal(scratch_faults(), 0);
	listing = listing_open(RING, &err);
	assert_true(listing->count >= KEPT);
	for (size_t i = 0; i < listing->count; i++)
		assert_whole(listing->items[i]->id, true);
	/* It may be missing only if later runs saved enough snapshots to evict it. */
	assert_true(listing_find(listing, *announced) ||
		    listing->items[listing->count - KEPT]->id > *announced);
	ring_close(scratch_open(GIB, KEPT));
	assert_int_equal(scratch_count(PART_PREFIX), 0);
	assert_in_range(scratch_count("/elf"), 1, listing->count);
	listing_close(listing);
	return status != 0;
}

static volatile uint64_t *reset_ring(void)
{
	static uint64_t *announced;

	if (!announced)
		announced = mmap(NULL, sizeof(*announced), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ring_close(full_ring());
	*announced = KEPT;
	return announced;
}

static void test_kill_at_each_call(void **state)
{
	long step = 0;
	volatile uint64_t *announced;

	(void)state;
	do
		announced = reset_ring();
	while (check_recovery(start_writer(announced, ++step, 1), announced));
	assert_true(step > 15);
}

/* The seed picks a call to die at, and a delay after which the kill comes from outside anyway. */
static void test_seeded_kills(void **state)
{
	volatile uint64_t *announced = reset_ring();
	uint64_t seed = 5;

	(void)state;
	for (int run = 0; run < KILL_RUNS; run++) {
		pid_t child = start_writer(announced, 1 + (long)draw(&seed, 80), -1);

		if (run % 2) {
			nanosleep(&(struct timespec){ .tv_nsec = (long)draw(&seed, 3 * NS_PER_MS) },
				  NULL);
			kill(child, SIGKILL);
		}
		assert_true(check_recovery(child, announced));
	}
	assert_true(*announced > KILL_RUNS / 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ring_test(test_order_is_write_sync_rename_sync_evict),
		ring_test(test_each_call_may_fail),
		ring_test(test_each_call_of_opening_and_pinning_may_fail),
		ring_test(test_kill_at_each_call),
		ring_test(test_seeded_kills),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
