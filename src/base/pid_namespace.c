#include "base/pid_namespace.h"

#include <sys/stat.h>

/* PROC_PID_INIT_INO of include/linux/proc_ns.h. */
#define ROOT_PID_NAMESPACE 0xeffffffcU

bool in_root_pid_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino == ROOT_PID_NAMESPACE;
}
