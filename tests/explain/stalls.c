/*
 * stalls KIND...: handles orders, and for each KIND has one of them stall for that reason. Without
 * arguments, it reads the kinds from standard input, one on each line. It prints each kind
 * afterwards. It runs at a real-time priority, unless STALLS_FAIR is set.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

enum {
	STALL_MS = 200,
	NORMAL_ORDERS = 20,
	SUBSCRIBERS = 300,
	PAGE = 4096,
	REGION = 32 << 20,
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER, log_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t ready, go;
static pthread_t helpers[4], main_thread;
static size_t helper_count;
static atomic_bool order_done;
static int to_child[2], from_child[2], publisher;
static volatile unsigned long sink;
static long search_until_ms;

static long now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_MS(clock, ms) for (long until = now_ms(clock) + (ms); now_ms(clock) < until;)

static inline __attribute__((always_inline)) void spin(unsigned long turns)
{
	for (unsigned long i = 0; i < turns; i++)
		sink = sink * 31 + i;
}

static inline __attribute__((always_inline)) void work(long ms)
{
	FOR_MS(CLOCK_THREAD_CPUTIME_ID, ms)
	spin(200000);
}

/* Above 0 it is a real-time priority, which takes root. */
static void set_priority(int priority)
{
	pthread_setschedparam(pthread_self(), priority ? SCHED_FIFO : SCHED_OTHER,
			      &(struct sched_param){ priority });
}

static void start(const char *name, void *(*run)(void *))
{
	if (pthread_create(&helpers[helper_count], NULL, run, NULL))
		errx(1, "cannot start a thread");
	pthread_setname_np(helpers[helper_count++], name);
	sem_wait(&ready);
}

/* ---- On the CPU ---- */

FRAME void rebuild_index(void)
{
	work(STALL_MS);
}

FRAME void touch_pages(void)
{
	char *pages =
		mmap(NULL, REGION, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, REGION, MADV_NOHUGEPAGE);
	FOR_MS(CLOCK_THREAD_CPUTIME_ID, STALL_MS)
	{
		for (size_t at = 0; at < REGION; at += PAGE)
			pages[at] = 1;
		madvise(pages, REGION, MADV_DONTNEED);
	}
	munmap(pages, REGION);
}

/* A softirq copies each broadcast on the loopback device to every one of these sockets. */
static void open_subscribers(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	socklen_t size = sizeof(address);
	int on = 1;

	inet_pton(AF_INET, "127.255.255.255", &address.sin_addr);
	for (int i = 0; i < SUBSCRIBERS; i++) {
		int fd = socket(AF_INET, SOCK_DGRAM, 0);

		/* The first binds without SO_REUSEADDR, so that no other program has its port. */
		if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &i, sizeof(i)) ||
		    bind(fd, (struct sockaddr *)&address, size) ||
		    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
		    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &on, sizeof(on)) ||
		    getsockname(fd, (struct sockaddr *)&address, &size))
			err(1, "cannot open a subscriber");
	}
	publisher = socket(AF_INET, SOCK_DGRAM, 0);
	if (setsockopt(publisher, SOL_SOCKET, SO_BROADCAST, &on, sizeof(on)) ||
	    connect(publisher, (struct sockaddr *)&address, size))
		err(1, "cannot open the publisher");
}

FRAME void publish_quotes(void)
{
	FOR_MS(CLOCK_THREAD_CPUTIME_ID, STALL_MS)
	for (int i = 0; i < 100; i++)
		send(publisher, "", 1, 0);
}

/* ---- Runnable ---- */

FRAME void crunch_numbers(void)
{
	work(STALL_MS);
}

FRAME void *hog_main(void *unused)
{
	set_priority(2);
	sem_post(&ready);
	sem_wait(&go);
	crunch_numbers();
	return unused;
}

static void start_hog(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	start("hog", hog_main);
}

FRAME void wake_hog(void)
{
	sem_post(&go);
	work(2);
}

/* The test gives its cgroup a twentieth of a CPU. */
FRAME void use_quota(void)
{
	FOR_MS(CLOCK_MONOTONIC, 2 * STALL_MS)
	spin(200000);
}

/* ---- Locks ---- */

FRAME void compact_table(void)
{
	work(STALL_MS);
}

static void hold_while_compacting(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	sem_post(&ready);
	sem_wait(&go);
	compact_table();
	pthread_mutex_unlock(lock);
}

FRAME void *janitor_main(void *unused)
{
	hold_while_compacting(&table_lock);
	return unused;
}

FRAME void *archiver_main(void *unused)
{
	hold_while_compacting(&log_lock);
	return unused;
}

FRAME void append_log(void)
{
	pthread_mutex_lock(&log_lock);
	pthread_mutex_unlock(&log_lock);
}

FRAME void *flusher_main(void *unused)
{
	pthread_mutex_lock(&table_lock);
	sem_post(&ready);
	append_log();
	pthread_mutex_unlock(&table_lock);
	return unused;
}

FRAME void lookup_row(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
}

FRAME void *switcher_main(void *unused)
{
	set_priority(0);
	sem_post(&ready);
	while (!order_done)
		usleep(1);
	return unused;
}

static void start_janitor(void)
{
	start("janitor", janitor_main);
}

static void start_chain(void)
{
	start("archiver", archiver_main);
	start("flusher", flusher_main);
}

static void start_switchers(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	start("switcher", switcher_main);
	start("switcher", switcher_main);
	start_janitor();
}

static void let_holder_go(void)
{
	sem_post(&go);
}

/* ---- Other waits ---- */

FRAME void commit_journal(void)
{
	static char block[PAGE] = "entry";
	int fd = open("journal", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	/* On a busy disk, one commit can take all of that time. */
	for (long until = now_ms(CLOCK_MONOTONIC) + STALL_MS, commits = 0;
	     commits < 2 || now_ms(CLOCK_MONOTONIC) < until; commits++)
		if (write(fd, block, sizeof(block)) < 0 || fdatasync(fd))
			err(1, "journal");
	close(fd);
}

FRAME void compute_quote(void)
{
	work(STALL_MS);
}

FRAME void pause_parent(void)
{
	kill(getppid(), SIGSTOP);
	usleep(STALL_MS * 1000);
	kill(getppid(), SIGCONT);
}

FRAME void pricer_main(void)
{
	prctl(PR_SET_NAME, "pricer");
	close(to_child[1]);
	for (char request; read(to_child[0], &request, 1) == 1;) {
		if (request == 's')
			pause_parent();
		else
			compute_quote();
		if (write(from_child[1], &request, 1) != 1)
			break;
	}
	_exit(0);
}

FRAME void fetch_quote(void)
{
	char reply;

	if (write(to_child[1], "q", 1) != 1 || read(from_child[0], &reply, 1) != 1)
		err(1, "pricer");
}

FRAME void get_stopped(void)
{
	char reply;

	if (write(to_child[1], "s", 1) != 1 || read(from_child[0], &reply, 1) != 1)
		err(1, "pricer");
}

FRAME void back_off(void)
{
	usleep(STALL_MS * 1000);
}

FRAME void *notifier_main(void *unused)
{
	sem_post(&ready);
	sem_wait(&go);
	back_off();
	pthread_kill(main_thread, SIGUSR1);
	return unused;
}

static sigset_t notice;

static void start_notifier(void)
{
	sigaddset(&notice, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &notice, NULL);
	main_thread = pthread_self();
	start("notifier", notifier_main);
}

FRAME void await_notice(void)
{
	sem_post(&go);
	sigwaitinfo(&notice, NULL);
}

/* ---- Orders ---- */

FRAME void find_price(void)
{
	spin(2000);
}

/* Only the number of calls differs from a normal order, so that no new function runs. */
static void add_prices(void)
{
	search_until_ms = now_ms(CLOCK_MONOTONIC) + STALL_MS;
}

static const struct kind {
	const char *name;
	void (*prepare)(void), (*stall)(void);
} kinds[] = {
	{ "running", NULL, rebuild_index },
	{ "fault", NULL, touch_pages },
	{ "interrupt", open_subscribers, publish_quotes },
	{ "runqueue", start_hog, wake_hog },
	{ "throttled", NULL, use_quota },
	{ "lock", start_janitor, let_holder_go },
	{ "chain", start_chain, let_holder_go },
	{ "crowd", start_switchers, let_holder_go },
	{ "disk", NULL, commit_journal },
	{ "peer", NULL, fetch_quote },
	{ "sleep", NULL, back_off },
	{ "stopped", NULL, get_stopped },
	{ "blocked", start_notifier, await_notice },
	{ "prices", add_prices, NULL },
};

FRAME void on_order(long number, void (*stall)(void))
{
	sink = (unsigned long)number;
	if (stall)
		stall();
	do
		find_price();
	while (now_ms(CLOCK_MONOTONIC) < search_until_ms);
	lookup_row();
}

static void handle_orders(const char *name)
{
	const struct kind *kind = kinds;
	cpu_set_t cpus;

	while (strcmp(kind->name, name) != 0)
		if (++kind == kinds + sizeof(kinds) / sizeof(*kinds))
			errx(2, "there is no stall '%s'", name);
	for (long i = 0; i < NORMAL_ORDERS; i++) {
		on_order(i, NULL);
		usleep(1000);
	}
	sched_getaffinity(0, sizeof(cpus), &cpus);
	order_done = 0;
	if (kind->prepare)
		kind->prepare();
	on_order(4121, kind->stall);
	order_done = 1;
	while (helper_count)
		pthread_join(helpers[--helper_count], NULL);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	printf("%s\n", name);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[32];

	/* Other work on the machine must not become the largest cause. */
	set_priority(!getenv("STALLS_FAIR"));
	sem_init(&ready, 0, 0);
	sem_init(&go, 0, 0);
	if (pipe(to_child) || pipe(from_child))
		err(1, "pipe");
	if (!fork())
		pricer_main();
	for (int i = 1; i < argc; i++)
		handle_orders(argv[i]);
	while (argc == 1 && scanf("%31s", line) == 1)
		handle_orders(line);
	close(to_child[1]);
	wait(NULL);
	return 0;
}
