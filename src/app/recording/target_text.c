/* Formats a description of the traced target. */
#include "app/recording/target_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/system/proc.h"

static void add_tasks(const char *kind, const int32_t *ids, size_t count, char *out, size_t size)
{
	char name[PROC_NAME_SIZE];

	for (size_t i = 0; i < count; i++) {
		proc_name(ids[i], name);
		text_append(out, size, "%s%s %d %s", out[0] ? ", " : "", kind, ids[i], name);
	}
}

void target_text(const struct target *target, bool cpu_wide, char *const *command, char *out,
		 size_t size)
{
	text_copy(out, size, cpu_wide && !target->cgroup ? "all CPUs" : "");
	if (target->cgroup)
		text_format(out, size, "cgroup %s%s", target->cgroup->path,
			    target->has_cpus ? " on " : "");
	if (cpu_wide && target->has_cpus) {
		char *list = cpus_format(&target->cpus);

		text_append(out, size, "CPU%s %s", cpus_count(&target->cpus) > 1 ? "s" : "", list);
		free(list);
	}
	add_tasks("pid", target->pids, target->pid_count, out, size);
	add_tasks("tid", target->tids, target->tid_count, out, size);
	if (!out[0] && command)
		text_format(out, size, "pid %d %s", target->child, basename(command[0]));
}

bool target_is_command(const struct target *target)
{
	return !target->all_cpus && !target->has_cpus && !target->cgroup && !target->pid_count &&
	       !target->tid_count;
}
