/* Uses ptrace to stop the traced command at its entry point. */
#include "app/recording/entry_hold.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#if defined(__x86_64__)
#define PROGRAM_COUNTER rip
#define TRAP 0xccUL
#define TRAP_MASK 0xffUL
#elif defined(__aarch64__)
#define PROGRAM_COUNTER pc
#define TRAP 0xd4200000UL
#define TRAP_MASK 0xffffffffUL
#endif

bool entry_hold_begin(pid_t child, const char *program)
{
	struct stat status;
	char path[4096];

	/* Under ptrace, execve() ignores set-user-ID bits and file capabilities. */
	if (!file_find_program(program, path, sizeof(path)) || stat(path, &status) != 0 ||
	    (status.st_mode & (S_ISUID | S_ISGID)) ||
	    getxattr(path, "security.capability", NULL, 0) > 0)
		return false;
	return ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACEEXEC) == 0;
}

/*
 * Runs the child to its next SIGTRAP, forwarding other signals. Returns false if it ends, without
 * reaping it.
 */
static bool wait_for_trap(pid_t child)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, (id_t)child, &info, WEXITED | WSTOPPED | WNOWAIT) != 0 &&
		    errno != EINTR)
			return false;
		if (!info.si_pid)
			continue;
		if (info.si_code != CLD_TRAPPED)
			return false;
		if ((info.si_status & 0xff) == SIGTRAP)
			return true;
		ptrace(PTRACE_CONT, child, 0, info.si_status >> 8 ? 0 : info.si_status);
	}
}

#ifdef TRAP
static uint64_t entry_point(pid_t child)
{
	Elf64_auxv_t item = { 0 };
	char path[64];
	int fd;

	text_format(path, sizeof(path), "/proc/%d/auxv", child);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	while (fd >= 0 && read(fd, &item, sizeof(item)) == sizeof(item) && item.a_type != AT_ENTRY)
		continue;
	file_close(&fd);
	return item.a_type == AT_ENTRY ? item.a_un.a_val : 0;
}

static void run_to_entry(pid_t child)
{
	struct user_regs_struct registers;
	struct iovec iov = { &registers, sizeof(registers) };
	uint64_t entry = entry_point(child);
	unsigned long code;

	/* A 32-bit program has a smaller register set, and is left as it is. */
	if (ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &iov) != 0 ||
	    iov.iov_len != sizeof(registers) || !entry || registers.PROGRAM_COUNTER == entry)
		return;
	errno = 0;
	code = (unsigned long)ptrace(PTRACE_PEEKTEXT, child, entry, 0);
	if (errno || ptrace(PTRACE_POKETEXT, child, entry, (code & ~TRAP_MASK) | TRAP) != 0)
		return;
	ptrace(PTRACE_CONT, child, 0, 0);
	/* A library's constructor may have exec'd another program, which has no breakpoint. */
	if (!wait_for_trap(child) || entry_point(child) != entry)
		return;
	ptrace(PTRACE_POKETEXT, child, entry, code);
	if (ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &iov) == 0 &&
	    registers.PROGRAM_COUNTER - entry <= 1) {
		registers.PROGRAM_COUNTER = entry;
		ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &iov);
	}
}
#endif

void entry_hold_reach(pid_t child)
{
	if (!wait_for_trap(child))
		return;
#ifdef TRAP
	run_to_entry(child);
#endif
}

void entry_hold_end(pid_t child)
{
	ptrace(PTRACE_DETACH, child, 0, 0);
}
