#include "capture/triggers/syscall_set.h"

#include <string.h>

#include "arch/syscalls.h"
#include "base/text.h"

#define EPOLLS "epoll_wait,epoll_pwait,epoll_pwait2"
#define POLLS "poll,ppoll,ppoll_time64,select,_newselect,pselect6,pselect6_time64"

/* Linux 6.7's futex_wait is 455 everywhere, and libseccomp before 2.5.5 has no name for it. */
#define WAITS                                                                                      \
	EPOLLS "," POLLS                                                                           \
	       ",nanosleep,clock_nanosleep,clock_nanosleep_time64,restart_syscall,pause,"          \
	       "sigsuspend,rt_sigsuspend,rt_sigtimedwait,rt_sigtimedwait_time64,wait4,waitid,"     \
	       "waitpid,accept,accept4,recv,recvfrom,recvmsg,recvmmsg,recvmmsg_time64,socketcall," \
	       "futex,futex_time64,futex_waitv,futex_wait,syscall_455,semop,semtimedop,"           \
	       "semtimedop_time64,msgrcv,ipc,mq_timedreceive,mq_timedreceive_time64,io_getevents," \
	       "io_pgetevents,io_pgetevents_time64,io_uring_enter,sched_yield,tee,vmsplice,syslog"

#define NEVER_RETURN "exit,exit_group,sigreturn,rt_sigreturn"
#define READS "read,readv,preadv2,splice"

static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

/*
 * One filter serves both sizes of program. restart_syscall and execve are followed only in 64-bit
 * programs, because their 32-bit numbers on x86 would let every read and munmap through.
 */
static enum syscall_use use_of(const struct trigger_spec *spec, const char *name, bool compat)
{
	bool is_loop = spec->kind == TRIGGER_LOOP;

	if (!is_loop && !spec->name[0]) {
		if (is_listed(WAITS "," NEVER_RETURN, name))
			return SYSCALL_IGNORED;
		return is_listed(READS, name) ? SYSCALL_ON_FILES : SYSCALL_FOLLOWED;
	}
	if (is_loop && is_listed(POLLS, name))
		return SYSCALL_POLL;
	if (is_listed(is_loop ? EPOLLS : spec->name, name))
		return SYSCALL_FOLLOWED;
	if (!compat && strcmp(name, "restart_syscall") == 0)
		return SYSCALL_RESTART;
	return !compat && is_loop && is_listed("execve,execveat", name) ? SYSCALL_EXEC
									: SYSCALL_IGNORED;
}

static bool check_name(const char *wanted, const char *arch, struct error *err)
{
	struct near_name near = { .word = wanted };

	if (is_listed(NEVER_RETURN, wanted)) {
		error_set_usage(err, "%s does not return, so it cannot be timed", wanted);
		return fail_remedy(err, "use tracepoint:syscalls:sys_enter_%s", wanted);
	}
	for (int64_t number = 0; number < SYSCALL_LIMIT; number++) {
		for (int compat = 0; compat < 2; compat++) {
			struct syscall_name name = syscall_name(arch, compat, number);

			/* A name that only 32-bit programs use, such as open on arm64, counts. */
			if (strcmp(name.text, wanted) == 0 && (name.is_known || !compat))
				return true;
			if (name.is_known)
				near_name_offer(&near, name.text);
		}
	}
	error_set_usage(err, "this machine has no system call '%s'", wanted);
	if (near.best[0])
		return fail_remedy(err, "did you mean '%s'?", near.best);
	return fail_remedy(err, "use a name from syscalls(2), or syscall_NUMBER for a newer call");
}

static bool passes(const struct syscall_set *set, bool with_compat, unsigned number)
{
	return number < SYSCALL_LIMIT &&
	       (set->uses[0][number] || (with_compat && set->uses[1][number]));
}

/*
 * The kernel evaluates the filter for every call of the target. The ranges are nested in ascending
 * order, so that the frequent calls, which have low numbers, are decided after a few comparisons.
 */
static void write_filter(struct syscall_set *set, bool with_compat)
{
	unsigned ranges = 0;

	set->filter[0] = '\0';
	for (unsigned first = 0, last; first < SYSCALL_LIMIT; first = last + 1) {
		last = first;
		if (!passes(set, with_compat, first))
			continue;
		while (passes(set, with_compat, last + 1))
			last++;
		text_append(set->filter, sizeof(set->filter), "%sid>=%u&&(id<=%u",
			    ranges++ ? "||" : "", first, last);
	}
	while (ranges--)
		text_append(set->filter, sizeof(set->filter), ")");
}

bool syscall_set_init(struct syscall_set *set, const struct trigger_spec *spec, const char *arch,
		      struct error *err)
{
	char names[LONGEST_TRIGGER], *rest = names;

	text_copy(names, sizeof(names), spec->name);
	for (const char *name; spec->name[0] && (name = strsep(&rest, ","));)
		if (!check_name(name, arch, err))
			return false;
	for (int compat = 0; compat < 2; compat++)
		for (int64_t number = 0; number < SYSCALL_LIMIT; number++)
			set->uses[compat][number] = (uint8_t)use_of(
				spec, syscall_name(arch, compat, number).text, compat);
	/* The 32-bit numbers of all other calls would let the 64-bit waits through. */
	write_filter(set, spec->kind == TRIGGER_LOOP || spec->name[0]);
	return true;
}

enum syscall_use syscall_set_use(const struct syscall_set *set, bool compat, int64_t number)
{
	return number >= 0 && number < SYSCALL_LIMIT ? set->uses[compat][number] : SYSCALL_IGNORED;
}
