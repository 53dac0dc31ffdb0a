/* Tests which threads and mappings are remembered, and that their number stays bounded. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/text.h"
#include "capture/tasks/code_changes.h"
#include "capture/tasks/synthesize.h"
#include "support/unit.h"

struct fixture {
	struct tasks tasks;
	struct bytes record;
	uint64_t time;
};

static void begin(struct fixture *fixture, uint32_t type, uint16_t misc, uint32_t first,
		  uint32_t second)
{
	fixture->record.size = 0;
	record_begin(&fixture->record, type, misc);
	bytes_add_u32(&fixture->record, first);
	bytes_add_u32(&fixture->record, second);
}

static void send(struct fixture *fixture)
{
	struct record record;

	record_end(&fixture->record, 0, 0, NULL);
	assert_true(record_at(fixture->record.data, fixture->record.size, &record));
	tasks_handle_record(&fixture->tasks, &record, ++fixture->time);
}

static void life_event(struct fixture *fixture, uint32_t type, uint32_t pid, uint32_t parent)
{
	begin(fixture, type, 0, pid, parent);
	bytes_add_u32(&fixture->record, pid);
	bytes_add_u32(&fixture->record, parent);
	bytes_add_u64(&fixture->record, 0);
	send(fixture);
}

static void exec(struct fixture *fixture, uint32_t pid, const char *name)
{
	char path[64];

	begin(fixture, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, pid, pid);
	bytes_add_padded(&fixture->record, name, 8);
	send(fixture);
	begin(fixture, PERF_RECORD_MMAP2, 0, pid, pid);
	bytes_add_u64(&fixture->record, 0x400000);
	bytes_add_u64(&fixture->record, 0x1000);
	bytes_add_zeros(&fixture->record, 32);
	bytes_add_u64(&fixture->record, PROT_READ | PROT_EXEC);
	text_format(path, sizeof(path), "/nowhere/%s", name);
	bytes_add_padded(&fixture->record, path, 8);
	send(fixture);
}

/* Returns the names and paths that a snapshot starting at SINCE_NS has for PID. */
static const char *known_of(struct fixture *fixture, int32_t pid, uint64_t since_ns)
{
	static char text[256];
	struct snapshot *snapshot = snapshot_new();
	struct mapping_record mapping;
	struct comm_record comm;
	struct record record;

	text[0] = '\0';
	synthesize_finish(&(struct synthesizer){ 0 }, &fixture->tasks, &(struct kernel_image){ 0 },
			  since_ns, snapshot);
	for (size_t at = 0;
	     record_at(extent_memory(&snapshot->state) + at, snapshot->state.size - at, &record);
	     at += record.size) {
		if (record.type == PERF_RECORD_COMM && record_read_comm(&record, &comm) &&
		    comm.pid == pid)
			text_append(text, sizeof(text), "%s ", comm.name);
		if (record.type == PERF_RECORD_MMAP2 && record_read_mapping(&record, &mapping) &&
		    mapping.pid == pid)
			text_append(text, sizeof(text), "%s ", mapping.path);
	}
	snapshot_free(snapshot);
	return text;
}

static int set_up(void **state)
{
	struct fixture *fixture = calloc(1, sizeof(*fixture));
	struct error err;

	*state = fixture;
	if (!fixture)
		return -1;
	fixture->tasks.objects = objects_new(&err);
	exec(fixture, 10, "shell");
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	tasks_free(&fixture->tasks);
	objects_free(fixture->tasks.objects);
	bytes_free(&fixture->record);
	free(fixture);
	return 0;
}

static void a_child_keeps_what_it_inherited(void **state)
{
	struct fixture *fixture = *state;

	life_event(fixture, PERF_RECORD_FORK, 11, 10);
	life_event(fixture, PERF_RECORD_EXIT, 10, 1);
	assert_string_equal(known_of(fixture, 10, fixture->time), "shell /nowhere/shell ");
	assert_string_equal(known_of(fixture, 10, fixture->time + 1), "");
	assert_string_equal(known_of(fixture, 11, fixture->time + 1), "shell /nowhere/shell ");
	exec(fixture, 11, "tool");
	assert_string_equal(known_of(fixture, 11, fixture->time), "tool /nowhere/tool ");
}

static void weeks_of_processes_stay_bounded(void **state)
{
	struct fixture *fixture = *state;
	uint32_t pid = 100;
	char name[16];

	life_event(fixture, PERF_RECORD_FORK, 11, 10);
	for (; pid < 100 + 2 * MAX_ENDED_TASK_EVENTS; pid++) {
		text_format(name, sizeof(name), "job%u", pid % 50);
		life_event(fixture, PERF_RECORD_FORK, pid, 10);
		exec(fixture, pid, name);
		life_event(fixture, PERF_RECORD_EXIT, pid, 10);
		assert_in_range(fixture->tasks.event_count, 0, MAX_ENDED_TASK_EVENTS + 10);
	}
	assert_int_equal(fixture->tasks.threads.count, 2);
	assert_int_equal(fixture->tasks.processes.count, 2);
	assert_string_equal(known_of(fixture, 11, 0), "shell /nowhere/shell ");
	assert_string_equal(known_of(fixture, (int32_t)pid - 1, 0), "shell job49 /nowhere/job49 ");
	assert_string_equal(known_of(fixture, 100, 0), "");
}

/* No process can have this number, so it stands for one whose EXIT record was missed. */
static void pruning_ends_a_process_whose_exit_was_lost(void **state)
{
	struct fixture *fixture = *state;

	life_event(fixture, PERF_RECORD_FORK, INT32_MAX, 10);
	assert_string_equal(known_of(fixture, INT32_MAX, fixture->time + 2),
			    "shell /nowhere/shell ");
	tasks_prune(&fixture->tasks, fixture->time + 1);
	assert_string_equal(known_of(fixture, INT32_MAX, fixture->time + 2), "");
}

static void add_poke(struct code_changes *changes, uint64_t address, uint16_t size, uint64_t time)
{
	struct bytes record = { 0 };
	size_t start = record_begin(&record, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL);

	bytes_add_u64(&record, address);
	bytes_add_u16(&record, size);
	bytes_add_u16(&record, size);
	bytes_add_zeros(&record, 12);
	record_end(&record, start, SAMPLE_ID_FIELDS, &(struct sample_id){ .time = time });
	code_changes_add(changes, &record);
	bytes_free(&record);
}

/* However old, a change that nothing has replaced is part of the code. */
static void old_code_changes_stay_while_they_are_in_effect(void **state)
{
	struct code_changes changes = { 0 };
	struct bytes written = { 0 };
	struct record record;
	struct sample_id sample_id;
	char times[100] = "";

	(void)state;
	add_poke(&changes, 0x100, 5, 2);
	add_poke(&changes, 0x100, 5, 1); /* from another CPU, which is drained later */
	add_poke(&changes, 0x100, 1, 3);
	for (uint64_t time = 4; time <= 500000; time++)
		add_poke(&changes, 0x200, 5, time);
	assert_in_range(changes.records.size, 1, 9 * MIB);
	code_changes_write(&changes, 499999, 77, &written);
	FOR_EACH_RECORD (record, &written) {
		assert_true(record_sample_id(&record, SAMPLE_ID_FIELDS, &sample_id));
		assert_int_equal(sample_id.id, 77);
		text_append(times, sizeof(times), "%d ", (int)sample_id.time);
	}
	assert_string_equal(times, "2 3 499998 499999 500000 ");
	bytes_free(&written);
	bytes_free(&changes.records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_child_keeps_what_it_inherited, set_up, tear_down),
		cmocka_unit_test_setup_teardown(pruning_ends_a_process_whose_exit_was_lost, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(weeks_of_processes_stay_bounded, set_up, tear_down),
		cmocka_unit_test(old_code_changes_stay_while_they_are_in_effect),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
