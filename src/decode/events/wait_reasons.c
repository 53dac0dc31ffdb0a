/*
 * The names are those of Linux 5.4 to 7.3 on x86-64 and arm64. Each rule has several, because
 * kernels inline and rename functions. A name that ends in "*" is a prefix.
 */
#include "decode/events/wait_reasons.h"

#include <string.h>

#include "base/text.h"

enum {
	MAX_LIBRARY_FRAMES = 8, /* from a system call to the function that the program called */
};

struct rule {
	enum cause_kind kind;
	const char *names; /* each is followed by a space */
};

#define FAULT_FRAMES                                                                               \
	"asm_exc_page_fault exc_page_fault page_fault do_user_addr_fault do_page_fault "           \
	"do_mem_abort el0_da el0_ia handle_mm_fault try_to_free_pages "                            \
	"try_to_free_mem_cgroup_pages try_to_compact_pages __alloc_pages_direct_compact "          \
	"mem_cgroup_handle_over_high __mem_cgroup_handle_over_high reclaim_throttle "

#define HARDIRQ_FRAMES                                                                             \
	"asm_common_interrupt asm_sysvec_* sysvec_* common_interrupt fred_extint do_IRQ "          \
	"apic_timer_interrupt el0_interrupt el1_interrupt el0t_64_irq el1h_64_irq el0_irq "        \
	"el1_irq gic_handle_irq irq_exit_rcu __irq_exit_rcu "

#define SOFTIRQ_FRAMES "__do_softirq handle_softirqs do_softirq __softirqentry_text_start "

/* These decide wherever they are in the stack: a fault that waits for the disk is a fault. */
static const struct rule overriding_rules[] = {
	{ CAUSE_STOPPED,
	  "do_signal_stop ptrace_stop do_freezer_trap do_jobctl_trap __refrigerator " },
	{ CAUSE_FAULT, FAULT_FRAMES },
};

/* Of these, the innermost frame that matches decides. */
static const struct rule kernel_rules[] = {
	{ CAUSE_DISK,
	  "io_schedule* bit_wait_io folio_wait_* wait_on_page_* jbd2_* wait_transaction_locked "
	  "submit_bio_wait blk_* wait_for_completion_io* balance_dirty_pages* xlog_* xfs_log_* "
	  "xfs_buf_* btrfs_commit_transaction btrfs_sync_log wait_current_trans wb_wait_for_* "
	  "rq_qos_wait nfs_wait_* rpc_wait_bit_killable request_wait_answer vfs_fsync* " },
	{ CAUSE_LOCK,
	  "futex_* __futex_wait do_futex __mutex_lock* mutex_lock* rwsem_down_* down_read* "
	  "down_write* __down* rt_mutex_* percpu_rwsem_wait do_semtimedop __do_semtimedop "
	  "locks_lock_inode_wait flock_lock_inode_wait fcntl_setlk* do_lock_file_wait "
	  "__lock_sock " },
	{ CAUSE_SLEEP, "do_nanosleep hrtimer_nanosleep* do_cpu_nanosleep alarmtimer_do_nsleep " },
	{ CAUSE_PEER,
	  "ep_poll do_epoll_wait do_poll do_sys_poll do_select core_sys_select pipe_read "
	  "pipe_write anon_pipe_* pipe_wait* wait_for_partner sk_wait_data "
	  "sk_stream_wait_* unix_stream_* "
	  "unix_dgram_* unix_wait_for_peer __skb_wait_for_more_packets sock_alloc_send_pskb "
	  "inet_csk_accept __inet_stream_connect tcp_recvmsg* tcp_sendmsg* do_wait "
	  "wait_for_vfork_done eventfd_read n_tty_read n_tty_write do_msgrcv do_mq_timedreceive " },
};

/* For a stack that has no kernel frames, or none that is known. */
static const struct rule syscall_rules[] = {
	{ CAUSE_LOCK, "futex futex_* semop semtimedop flock " },
	{ CAUSE_DISK, "fsync fdatasync sync syncfs msync sync_file_range " },
	{ CAUSE_SLEEP, "nanosleep clock_nanosleep " },
	{ CAUSE_PEER,
	  "epoll_wait epoll_pwait epoll_pwait2 poll ppoll select pselect pselect6 accept "
	  "accept4 connect recv recvfrom recvmsg recvmmsg send sendto sendmsg sendmmsg "
	  "wait4 waitid waitpid vfork msgrcv " },
};

#define OTHER_SYSCALLS                                                                             \
	"read write readv writev pread64 pwrite64 ioctl fcntl open openat close fork pause "

/* A compiler's suffix, as in "ep_poll.isra.0", and a symbol's version are not part of a name. */
static const char *find_name(const char *names, const char *name)
{
	size_t length = name ? strcspn(name, ".@") : 0;

	for (const char *end; length && (end = strchr(names, ' ')); names = end + 1) {
		size_t size = (size_t)(end - names);

		if (end[-1] == '*' ? strncmp(name, names, size - 1) == 0
				   : size == length && strncmp(name, names, size) == 0)
			return names;
	}
	return NULL;
}

static const struct stack *find_frame(const struct stack *stack, const char *names)
{
	while (stack && !find_name(names, stack->function->name))
		stack = stack->caller;
	return stack;
}

static enum cause_kind match(const struct rule *rules, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (find_name(rules[i].names, name))
			return rules[i].kind;
	return CAUSE_BLOCKED;
}

/*
 * The wrapper __x64_sys_NAME is missing if it ends in a tail call. The outermost frame that names
 * a call is then the function that it has jumped to.
 */
static const char *kernel_syscall(const struct stack *kernel)
{
	static const char *const prefixes[] = { "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
						"__se_sys_",  "__do_sys_",    "ksys_",
						"__sys_" };
	const char *found = NULL;

	for (const struct stack *frame = kernel; frame; frame = frame->caller)
		for (size_t i = 0; frame->function->name && i < COUNT_OF(prefixes); i++)
			if (text_starts(frame->function->name, prefixes[i]))
				found = frame->function->name + strlen(prefixes[i]);
	if (!found && find_frame(kernel, "do_futex "))
		return "futex";
	return found;
}

const char *library_name(const char *name)
{
	name += text_starts(name, "__GI_") ? strlen("__GI_") : 0;
	name += strspn(name, "_");
	return name + (text_starts(name, "libc_") ? strlen("libc_") : 0);
}

/* The C library's function is named after the system call. */
static const char *library_syscall(const struct stack *user)
{
	for (; user && function_is_runtime(user->function); user = user->caller) {
		const char *name = user->function->name;

		if (!name)
			continue;
		name = library_name(name);
		if (find_name("futex_* lll_lock_wait* pthread_mutex_* pthread_cond_* "
			      "pthread_rwlock_* pthread_join sem_wait sem_timedwait ",
			      name))
			return "futex";
		if (find_name("clock_nanosleep ", name))
			return "clock_nanosleep";
		if (!strchr(name, '@') &&
		    (find_name(OTHER_SYSCALLS, name) ||
		     match(syscall_rules, COUNT_OF(syscall_rules), name) != CAUSE_BLOCKED))
			return name;
	}
	return NULL;
}

const char *reason_syscall(const struct stack *kernel, const struct stack *user)
{
	const char *name = kernel_syscall(kernel);

	if (name || find_frame(kernel, "asm_exc_* asm_sysvec_* asm_common_interrupt el0_da el0_ia "
				       "el0_interrupt "))
		return name;
	return library_syscall(user);
}

enum cause_kind reason_of_wait(const struct stack *kernel, const char *syscall)
{
	enum cause_kind kind = CAUSE_BLOCKED;

	for (size_t i = 0; i < COUNT_OF(overriding_rules); i++)
		if (find_frame(kernel, overriding_rules[i].names))
			return overriding_rules[i].kind;
	for (; kernel && kind == CAUSE_BLOCKED; kernel = kernel->caller)
		kind = match(kernel_rules, COUNT_OF(kernel_rules), kernel->function->name);
	return kind == CAUSE_BLOCKED ? match(syscall_rules, COUNT_OF(syscall_rules), syscall)
				     : kind;
}

enum cause_kind reason_of_sample(const struct stack *kernel)
{
	/* The way back from an interrupt may deliver signals and switch threads. */
	const struct stack *frame =
		find_frame(kernel, HARDIRQ_FRAMES SOFTIRQ_FRAMES
			   "__schedule irqentry_exit* exit_to_user_mode* do_notify_resume ");

	if (frame && find_name(HARDIRQ_FRAMES SOFTIRQ_FRAMES, frame->function->name))
		return CAUSE_INTERRUPT;
	return find_frame(kernel, FAULT_FRAMES) ? CAUSE_FAULT : CAUSE_RUNNING;
}

static bool is_futex(const char *syscall)
{
	return syscall && text_starts(syscall, "futex");
}

enum waker_kind reason_of_waking(const struct stack *kernel, enum wake_context context,
				 const struct wait_site *waited)
{
	static const struct {
		enum waker_kind kind;
		const char *names;
	} devices[] = {
		{ WAKER_TIMER,
		  "hrtimer_wakeup __hrtimer_run_queues hrtimer_interrupt call_timer_fn "
		  "process_timeout " },
		{ WAKER_DISK, "blk_* bio_endio nvme_* scsi_* virtblk_* " },
		{ WAKER_NETWORK, "net_rx_action __napi_poll sock_def_* " },
	};

	if (context == WAKE_IN_THREAD || context == WAKE_UNATTRIBUTED)
		return context == WAKE_IN_THREAD ? WAKER_THREAD : WAKER_UNKNOWN;
	/* A local socket's packet is received in a softirq that the sender runs as it transmits. */
	if (context == WAKE_IN_SOFTIRQ && !find_frame(kernel, HARDIRQ_FRAMES) &&
	    find_frame(find_frame(kernel, "process_backlog "),
		       "__dev_queue_xmit ip_finish_output2 ip6_finish_output2 netif_rx* "))
		return WAKER_THREAD;
	/* The frames outside the interrupt are those of whatever it interrupted. */
	for (; kernel && !find_name(HARDIRQ_FRAMES SOFTIRQ_FRAMES, kernel->function->name);
	     kernel = kernel->caller)
		for (size_t i = 0; i < COUNT_OF(devices); i++)
			if (find_name(devices[i].names, kernel->function->name))
				return devices[i].kind;
	/* The stack may be missing. No driver can wake a futex or a System V semaphore. */
	if (waited->kind == CAUSE_SLEEP ||
	    (!kernel && waited->kind == CAUSE_LOCK && context == WAKE_IN_HARDIRQ &&
	     (is_futex(waited->syscall) || find_name("semtimedop ", waited->syscall))))
		return WAKER_TIMER;
	return waited->kind == CAUSE_DISK ? WAKER_DISK : WAKER_INTERRUPT;
}

/* Idle threads also wait on futexes: in condition variables, in semaphores and in joins. */
static bool takes_lock(const struct stack *user)
{
	enum {
		MAX_FRAMES = 4
	};

	for (int i = 0; user && i < MAX_FRAMES; user = user->caller, i++) {
		const char *name = user->function->name;

		if (name && !strcasestr(name, "clock") && !strcasestr(name, "block") &&
		    (strcasestr(name, "lock") || strcasestr(name, "mutex")))
			return true;
		if (name && strcasestr(name, "cond"))
			return false;
	}
	return false;
}

enum lock_use reason_lock_use(const char *syscall, const struct stack *user)
{
	/* Some of glibc's functions end in a tail call, so its internal names are here too. */
	static const char *const names[] = {
		[USE_LOCK] = "pthread_mutex_* pthread_rwlock_* ",
		[USE_JOIN] = "pthread_join pthread_clockjoin_* std::thread::join* ",
		[USE_CONDITION] = "pthread_cond_* ",
		[USE_BARRIER] = "pthread_barrier_wait ",
		[USE_SEMAPHORE] = "sem_wait sem_timedwait sem_clockwait new_sem_wait_* ",
	};

	if (!is_futex(syscall))
		return USE_LOCK;
	for (const struct stack *frame = user;
	     frame && user->depth - frame->depth < MAX_LIBRARY_FRAMES; frame = frame->caller) {
		const char *name =
			frame->function->name ? library_name(frame->function->name) : NULL;

		for (enum lock_use use = 0; use < COUNT_OF(names); use++)
			if (find_name(names[use], name))
				/* PostgreSQL and Python make their locks of semaphores. */
				return use == USE_SEMAPHORE && takes_lock(frame) ? USE_LOCK : use;
	}
	return takes_lock(user) ? USE_LOCK : USE_FUTEX;
}

bool reason_holds_up(const struct wait_site *site)
{
	if (site->kind == CAUSE_LOCK)
		return reason_lock_use(site->syscall, site->user) == USE_LOCK;
	return site->kind != CAUSE_PEER && site->kind != CAUSE_SLEEP && site->kind != CAUSE_BLOCKED;
}
