/*
 * CPUs that come and go. On its way up a CPU first gets its folders in sysfs, then is listed as
 * online, and only then takes events; on its way down it is the reverse.
 */
#ifndef CAPTURE_SYSTEM_HOTPLUG_H
#define CAPTURE_SYSTEM_HOTPLUG_H

#include <stdint.h>

#include "base/record.h"

/*
 * A number that changes each time the CPU comes online; 0 until it is listed as online. BEFORE is
 * the last answer, or 0: while nothing changes, it spares reading the list.
 */
uint64_t hotplug_online_id(int32_t cpu, uint64_t before);

/*
 * As kernel_open, but gives a CPU that is listed as online and takes no events two seconds to
 * arrive or to leave. One that has left fails with ENODEV, and has no presence.
 */
int hotplug_open(union event_attr *attr, int32_t tid, int32_t cpu, int group_fd);

#endif
