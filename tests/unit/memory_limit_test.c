/* The memory limit, read from made-up /proc and cgroup files in the current folder. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"
#include "base/text.h"
#include "capture/system/memory_limit.h"
#include "support/unit.h"

static void put(const char *root, const char *name, const char *text)
{
	char path[256];
	FILE *file;

	text_format(path, sizeof(path), "%s/%s", root, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "w");
	assert_non_null(file);
	assert_true(fputs(text, file) >= 0);
	assert_int_equal(fclose(file), 0);
}

static void expect(const char *root, uint64_t bytes, const char *reason)
{
	struct memory_limit limit = memory_limit_find(root);

	assert_int_equal(limit.bytes, bytes);
	assert_non_null(strstr(limit.reason, reason));
}

static void the_machine_limits_by_size_and_by_free_memory(void **state)
{
	(void)state;
	expect("machine", UNKNOWN, "no limit");
	put("machine", "proc/meminfo", "MemTotal:  8192 kB\nMemAvailable:  8000 kB\n");
	expect("machine", 4 * MIB, "half of the machine's");
	put("machine", "proc/meminfo", "MemTotal:  8192 kB\nMemAvailable:  200 kB\n");
	put("machine", "proc/self/status", "VmPin:\t 100 kB\nRssAnon:\t 100 kB\n");
	expect("machine", 300 * KIB, "machine's free");
}

static void version_2_limits_include_the_ancestors(void **state)
{
	(void)state;
	put("v2", "proc/self/cgroup", "0::/a/b:c\n");
	put("v2", "proc/self/mountinfo",
	    "bad\n1 - x\n9 1 0:2 / /c\\040g rw shared:4 - cgroup2 none rw\n");
	put("v2", "c g/a/b:c/memory.max", "max\n");
	expect("v2", UNKNOWN, "no limit");
	put("v2", "c g/a/memory.max", "8000\n");
	expect("v2", 4000, "half of the cgroup's");
	put("v2", "c g/a/b:c/memory.high", "6000\n");
	expect("v2", 3000, "half of the cgroup's");
	put("v2", "c g/a/memory.current", "7900\n");
	put("v2", "c g/a/memory.stat", "inactive_file 200\nactive_file 100\nshmem 5000\n");
	expect("v2", 300, "cgroup's free");
}

static void a_container_sees_only_its_part_of_version_1(void **state)
{
	(void)state;
	put("v1", "proc/self/cgroup", "5:cpu:/x\n4:blkio,memory:/box/job\n0::/\n");
	put("v1", "proc/self/mountinfo",
	    "7 1 0:1 /box /cpu rw - cgroup none rw,cpu\n"
	    "8 1 0:2 /bo /other rw - cgroup none rw,blkio,memory\n"
	    "9 1 0:2 /box /memory rw - cgroup none rw,blkio,memory\n");
	put("v1", "cpu/memory.limit_in_bytes", "2\n");
	put("v1", "other/memory.limit_in_bytes", "2\n");
	put("v1", "memory/job/memory.limit_in_bytes", "9223372036854771712\n");
	put("v1", "memory/memory.limit_in_bytes", "8000\n");
	expect("v1", 4000, "half of the cgroup's");
	put("v1", "memory/memory.stat", "hierarchical_memory_limit 2000\n");
	expect("v1", 1000, "half of the cgroup's");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_machine_limits_by_size_and_by_free_memory),
		cmocka_unit_test(version_2_limits_include_the_ancestors),
		cmocka_unit_test(a_container_sees_only_its_part_of_version_1),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
