/*
 * Tests what a guest cannot show, with fake system calls: old kernels, large pages and a
 * container's seccomp filter.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/session/capture.h"
#include "capture/system/code_watch.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"
#include "support/unit.h"

static struct {
	uint32_t attr_size;
	uint64_t page_size;
	int refusal;
	bool lacks_text_poke, lacks_ksymbol;
	unsigned unready;  /* this many opens on CPU 0 fail, as while it comes online */
	uint64_t aux_size; /* of the last AUX area that was mapped */
	uint64_t ids;
	const struct perf_event_mmap_page *control;
	char messages[4096];
} fake;

int kernel_open(union event_attr *attr, int32_t tid, int32_t cpu, int group_fd)
{
	(void)group_fd;
	errno = fake.refusal;
	if (fake.unready && tid == -1 && cpu == 0 && attr->attr.type != PERF_TYPE_SOFTWARE) {
		fake.unready--;
		errno = ENODEV;
	}
	if ((fake.lacks_text_poke && attr->attr.text_poke) ||
	    (fake.lacks_ksymbol && attr->attr.ksymbol))
		errno = EINVAL;
	for (uint32_t word = fake.attr_size / 8; !errno && word < attr->attr.size / 8; word++)
		if (attr->words[word])
			errno = E2BIG;
	if (errno == E2BIG)
		attr->attr.size = fake.attr_size;
	return errno ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

bool kernel_control(int fd, unsigned long request, uintptr_t argument)
{
	(void)fd;
	if (request == PERF_EVENT_IOC_ID)
		*(uint64_t *)argument = ++fake.ids; /* NOLINT(performance-no-int-to-ptr) */
	return true;
}

static bool is_ring_size(uint64_t size)
{
	return size >= fake.page_size && size == power_of_two_above(size);
}

/* Like perf_mmap(), accepts one page plus a power of two, and then an AUX area after them. */
void *kernel_map(int fd, uint64_t offset, size_t size, bool writable)
{
	void *memory;

	(void)fd;
	(void)writable;
	errno = EINVAL;
	if (!offset && !is_ring_size(size - fake.page_size))
		return NULL;
	if (offset && (!is_ring_size(size) || !is_ring_size(offset - fake.page_size) ||
		       fake.control->aux_offset != offset || fake.control->aux_size != size))
		return NULL;
	memory = calloc(1, size);
	if (offset)
		fake.aux_size = size;
	else
		fake.control = memory;
	return memory;
}

void kernel_unmap(void *address, size_t size)
{
	(void)size;
	free(address);
}

uint64_t kernel_page_size(void)
{
	return fake.page_size;
}

const char *kernel_pmu_folder(void)
{
	return "pmus";
}

static void write_file(const char *path, const char *text)
{
	char folder[128];
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		text_format(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
		mkdir(folder, 0700);
	}
	file = fopen(path, "we");
	assert_non_null(file);
	assert_true(fprintf(file, "%s\n", text) > 0);
	assert_int_equal(fclose(file), 0);
}

static int set_up(void **state)
{
	(void)state;
	memset(&fake, 0, sizeof(fake));
	fake.attr_size = 136;
	fake.page_size = 4 * KIB;
	write_file("pmus/intel_pt/type", "8");
	write_file("pmus/intel_pt/format/tsc", "config:10");
	write_file("pmus/arm_spe_0/type", "9");
	write_file("pmus/arm_spe_0/format/inv_event_filter", "config3:0-63");
	write_file("pmus/cpu/type", "4");
	write_file("pmus/cpu/format/event", "config:0-7,32-35");
	write_file("pmus/cpu/format/umask", "config:8-15");
	write_file("pmus/cpu/events/mem-loads", "event=0x1cd,umask=0x2");
	return 0;
}

static void notify(void *context, bool is_warning, const char *text)
{
	(void)context;
	(void)is_warning;
	text_append(fake.messages, sizeof(fake.messages), "%s\n", text);
}

static bool opens(const char *event, struct record_options options, struct error *err)
{
	int32_t self = gettid();
	struct capture *capture;

	options.events = &(struct event_option){ .text = event };
	options.event_count = 1;
	if (!options.target.has_cpus)
		options.target = (struct target){ .tids = &self, .tid_count = 1 };
	capture = capture_open(&options, (struct listener){ .notify = notify }, err);
	capture_free(capture);
	return capture != NULL;
}

static void an_old_kernel_is_named_as_such(void **state)
{
	struct error err;

	(void)state;
	fake.attr_size = 112;
	assert_true(opens("intel_pt//u", (struct record_options){ 0 }, &err));
	assert_false(opens("{intel_pt//u,cycles:u}", (struct record_options){ .mode = MODE_SAMPLE },
			   &err));
	assert_string_equal(err.cause, "this kernel is too old for AUX sampling (needs 5.5)");
	assert_non_null(strstr(err.remedy, "snapshot or full mode"));
	fake.attr_size = 128;
	assert_false(opens("arm_spe/inv_event_filter=8/u", (struct record_options){ 0 }, &err));
	assert_string_equal(err.cause, "this kernel is too old for terms in config3 (needs 6.3)");
}

static void large_pages_round_the_sizes(void **state)
{
	struct error err;

	for (uint64_t page = 16 * KIB; page <= 64 * KIB; page *= 4) {
		set_up(state);
		fake.page_size = page;
		assert_true(opens("arm_spe//u", (struct record_options){ 0 }, &err));
		assert_int_equal(fake.aux_size, 4 * MIB);
		assert_true(opens(
			"arm_spe//u",
			(struct record_options){ .buffer_size = 8 * KIB, .data_size = 4 * KIB },
			&err));
		assert_int_equal(fake.aux_size, 2 * page);
		assert_non_null(strstr(fake.messages,
				       page == 16 * KIB
					       ? "buffer of 8192 bytes is rounded up to 32K"
					       : "buffer of 8192 bytes is rounded up to 128K"));
		assert_true(opens("intel_pt//u", (struct record_options){ .snapshot_size = 1000 },
				  &err));
		assert_int_equal(fake.aux_size, page);
		assert_true(opens("cpu-clock:u", (struct record_options){ .buffer_size = 8 * KIB },
				  &err));
	}
}

static void a_filtered_call_points_to_the_container(void **state)
{
	struct error err;

	(void)state;
	fake.refusal = EPERM;
	assert_false(opens("intel_pt//u", (struct record_options){ 0 }, &err));
	assert_non_null(strstr(err.cause, "container"));
	assert_non_null(strstr(err.remedy, "--cap-add PERFMON"));
}

static void a_cpu_is_given_time_to_take_events(void **state)
{
	struct record_options options = { .target.has_cpus = true };
	struct error err;

	(void)state;
	if (!hotplug_online_id(0, 0))
		skip();
	cpus_add(&options.target.cpus, 0);
	fake.unready = 3;
	assert_true(opens("intel_pt//u", options, &err));
	assert_int_equal(fake.unready, 0);
	fake.unready = UINT_MAX;
	assert_false(opens("intel_pt//u", options, &err));
	assert_non_null(strstr(err.cause, "intel_pt"));
}

static struct event parsed(const char *text, size_t index, size_t count)
{
	struct event_list list = { 0 };
	struct event event;
	struct error err;

	assert_true(event_list_parse(&list, text, &err));
	assert_int_equal(list.count, count);
	event = list.events[index];
	event_list_free(&list);
	return event;
}

static void events_are_parsed_as_in_perf(void **state)
{
	struct event event = parsed("mem-loads:upp", 0, 1);

	(void)state;
	assert_int_equal(event.attr.attr.config, 0x1000002cd);
	assert_true(event.attr.attr.exclude_kernel && event.attr.attr.precise_ip == 2);
	event = parsed("cycles, cpu/mem-loads,umask=3,period=97,name=loads/k", 1, 2);
	assert_int_equal(event.attr.attr.config, 0x1000003cd);
	assert_int_equal(event.attr.attr.sample_period, 97);
	assert_string_equal(event.name, "loads");
	assert_true(event.attr.attr.exclude_user && !event.attr.attr.exclude_kernel);
	assert_int_equal(parsed("dTLB-store-misses", 0, 1).attr.attr.config, 0x10103);
	assert_int_equal(parsed("r1a8:u", 0, 1).attr.attr.config, 0x1a8);
	assert_int_equal(parsed("mem:0x1000/8:w,cs", 0, 2).attr.attr.bp_len, 8);
	event = parsed("{intel_pt//,branch-misses/aux-sample-size=8K/k}:u,faults", 1, 3);
	assert_int_equal(event.sample_size, 8192);
	assert_true(event.group && !event.attr.attr.exclude_user &&
		    !event.attr.attr.exclude_kernel);
	assert_int_equal(parsed("{cs,cs},faults", 2, 3).group, 0);
}

static void bad_events_are_usage_errors(void **state)
{
	static const char *const texts[] = {
		"",
		"cs,",
		"{cs",
		"cs}",
		"{{cs}}",
		"cpu/event",
		"cpu/event=x/",
		"cpu/umask=256/",
		"cs:x",
		"cycles:pppp",
		"cpu/../",
		"../cpu/event/",
		"cs/period=0/",
		"mem:zero",
		"cpu-clok",
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		struct event_list list = { 0 };
		struct error err;

		assert_false(event_list_parse(&list, texts[i], &err));
		assert_true(err.usage && err.remedy[0]);
		event_list_free(&list);
	}
}

static void an_old_kernel_reports_what_it_can_of_code_changes(void **state)
{
	(void)state;
	for (int age = 0; age < 3; age++) {
		struct code_watch watch = { 0 };

		fake.lacks_text_poke = age >= 1;
		fake.lacks_ksymbol = age >= 2;
		code_watch_start(&watch, (struct code_watch_options){ .pokes = true });
		assert_int_equal(watch.attr.attr.text_poke, !fake.lacks_text_poke);
		assert_int_equal(watch.cpus[0].fd >= 0, !fake.lacks_ksymbol);
		code_watch_free(&watch);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(an_old_kernel_is_named_as_such, set_up),
		cmocka_unit_test_setup(large_pages_round_the_sizes, set_up),
		cmocka_unit_test_setup(a_filtered_call_points_to_the_container, set_up),
		cmocka_unit_test_setup(a_cpu_is_given_time_to_take_events, set_up),
		cmocka_unit_test_setup(events_are_parsed_as_in_perf, set_up),
		cmocka_unit_test_setup(bad_events_are_usage_errors, set_up),
		cmocka_unit_test_setup(an_old_kernel_reports_what_it_can_of_code_changes, set_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
