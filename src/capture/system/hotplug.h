/*
 * CPU hotplug. A CPU that comes online first gets its sysfs folders, is then listed as online, and
 * only then accepts events. Going offline reverses that order.
 */
#ifndef CAPTURE_SYSTEM_HOTPLUG_H
#define CAPTURE_SYSTEM_HOTPLUG_H

#include <stdint.h>

#include "base/record.h"
#include "capture/system/cgroup.h"

/*
 * Returns an ID that changes each time the CPU comes online, or 0 if it is not listed as online.
 * BEFORE is the previous result, or 0; it avoids reading the list when nothing has changed.
 */
uint64_t hotplug_online_id(int32_t cpu, uint64_t before);

/*
 * Like kernel_open(), but retries for up to two seconds while the CPU is listed as online and does
 * not accept events. If the CPU has gone offline, it fails with ENODEV and hotplug_online_id()
 * returns 0.
 */
int hotplug_open(union event_attr *attr, int32_t tid, int32_t cpu, int group_fd);

/* The same, but unless CGROUP is NULL, the event counts only while a member of it is on CPU. */
int hotplug_open_in(const struct cgroup *cgroup, union event_attr *attr, int32_t tid, int32_t cpu,
		    int group_fd);

#endif
