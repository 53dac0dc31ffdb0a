#include "capture/triggers/exit_watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/system/proc.h"

/*
 * Since Linux 6.15, PIDFD_GET_INFO returns the exit status. The system headers may be older, so
 * struct pidfd_info is declared here.
 */
struct process_info {
	uint64_t wanted;
	uint8_t unused[52];
	int32_t status;
};

#define GET_PROCESS_INFO _IOWR(0xff, 11, struct process_info)
#define WANT_STATUS (1U << 3)

int exit_watch_open(int32_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

int exit_watch_status(int fd, int32_t pid)
{
	struct process_info info = { .wanted = WANT_STATUS };
	char line[2048];

	/*
	 * A zombie's status is the last field of its stat file. For another user's process it reads
	 * as 0, except to root.
	 */
	if (file_read_line(line, sizeof(line), "/proc/%d/stat", pid) && proc_state(pid) == 'Z' &&
	    strrchr(line, ' '))
		return (int)strtol(strrchr(line, ' '), NULL, 10);
	if (ioctl(fd, GET_PROCESS_INFO, &info) == 0 && (info.wanted & WANT_STATUS))
		return info.status;
	return EXIT_STATUS_UNKNOWN;
}
