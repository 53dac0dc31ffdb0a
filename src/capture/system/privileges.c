#include "capture/system/privileges.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "capture/system/kernel.h"

enum {
	CAPABILITY_PERFMON = 38
};

static int try_open(int32_t tid, int32_t cpu, bool kernel)
{
	union event_attr attr = { .attr = { .type = PERF_TYPE_SOFTWARE,
					    .size = PERF_ATTR_SIZE_VER0,
					    .config = PERF_COUNT_SW_DUMMY,
					    .disabled = 1,
					    .exclude_kernel = !kernel } };
	int fd = kernel_open(&attr, tid, cpu, -1);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[capability / 32].effective >> capability % 32 & 1);
}

static uint64_t raise_limit(__rlimit_resource_t resource)
{
	struct rlimit limit = { 0 };

	getrlimit(resource, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
	getrlimit(resource, &limit);
	return limit.rlim_cur == RLIM_INFINITY ? UNKNOWN : limit.rlim_cur;
}

static uint64_t locked_limit(int paranoid)
{
	uint64_t own = raise_limit(RLIMIT_MEMLOCK), per_cpu_kib = 0;

	if (own == UNKNOWN || paranoid == -1 || has_capability(CAP_IPC_LOCK))
		return UNKNOWN;
	file_read_number(&per_cpu_kib, 10, "/proc/sys/kernel/perf_event_mlock_kb");
	return own + per_cpu_kib * KIB * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

void privileges_find(struct privileges *privileges)
{
	uint64_t paranoid = (uint64_t)PARANOID_UNKNOWN;

	raise_limit(RLIMIT_NOFILE);
	file_read_number(&paranoid, 10, "/proc/sys/kernel/perf_event_paranoid");
	*privileges = (struct privileges){
		.paranoid = (int)(int64_t)paranoid,
		.own_tasks = try_open(0, -1, false),
		.kernel = try_open(0, -1, true),
		.whole_cpus = try_open(-1, sched_getcpu(), false),
		.capable = has_capability(CAP_SYS_ADMIN) || has_capability(CAPABILITY_PERFMON),
		.filtered = prctl(PR_GET_SECCOMP) > 0,
		.max_frequency = 100000,
	};
	privileges->locked_limit = locked_limit(privileges->paranoid);
	file_read_number(&privileges->max_frequency, 10,
			 "/proc/sys/kernel/perf_event_max_sample_rate");
}
