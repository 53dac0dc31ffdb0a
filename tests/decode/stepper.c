/*
 * stepper PROGRAM: runs an x86-64 program until it has written the file "maps", and from then on
 * prints "THREAD ADDRESS" for each instruction.
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

/* 0 until the program has written it. */
static uint64_t find_begin(void)
{
	FILE *maps = fopen("maps", "r");
	uint64_t begin = 0;
	char line[512];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, " begin\n"))
			begin = strtoull(line, NULL, 16);
	if (maps)
		fclose(maps);
	return begin;
}

int main(int argc, char **argv)
{
	pid_t child, thread;
	int status;

	if (argc != 2)
		errx(2, "usage: stepper PROGRAM");
	unlink("maps");
	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execv(argv[1], argv + 1);
		err(1, "%s", argv[1]);
	}
	waitpid(child, &status, 0);
	if (ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL) != 0)
		err(77, "ptrace");
	while (!find_begin())
		if (ptrace(PTRACE_SYSCALL, child, 0, 0) != 0 || waitpid(child, &status, 0) < 0)
			err(1, "the program left no maps");
	ptrace(PTRACE_SINGLESTEP, child, 0, 0);
	while ((thread = waitpid(-1, &status, __WALL)) > 0) {
		if (!WIFSTOPPED(status))
			continue;
		printf("%d %lx\n", thread,
		       ptrace(PTRACE_PEEKUSER, thread, offsetof(struct user_regs_struct, rip), 0));
		ptrace(PTRACE_SINGLESTEP, thread, 0, 0);
	}
	return 0;
}
