// SPDX-License-Identifier: GPL-2.0
// Does all that makes the flow of a real run hard to follow, ROUNDS times in each of two threads:
// signals, the vdso, the PLT and IFUNCs, dlopen, exceptions, and moves from one CPU to another.
// Every round calls each function named through_*, so a decoder must count 2 * ROUNDS of each.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <mutex>
#include <sched.h>
#include <stdexcept>
#include <sys/time.h>
#include <thread>

#define KEEP extern "C" __attribute__((noipa))

enum {
	ROUNDS = 20
};

static volatile size_t sink;

KEEP void through_handler(int)
{
	sink = sink + 1;
}

KEEP void on_timer(int)
{
	sink = sink + 2;
}

KEEP void through_vdso()
{
	timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	sink = now.tv_nsec;
}

KEEP size_t through_ifunc(const char *text)
{
	return strlen(text) + 1;
}

extern "C" decltype(&through_ifunc) choose_measure()
{
	return through_ifunc;
}
size_t measure(const char *text) __attribute__((ifunc("choose_measure")));

// Two libraries take turns at one address.
KEEP void through_dlopen(const char *library, const char *name)
{
	static std::mutex one_at_a_time;
	std::lock_guard<std::mutex> held(one_at_a_time);
	void *handle = dlopen(library, RTLD_LAZY);
	auto *function = handle ? reinterpret_cast<size_t (*)()>(dlsym(handle, name)) : nullptr;

	if (!function)
		abort();
	sink = function();
	dlclose(handle);
}

KEEP void through_throw()
{
	throw std::runtime_error("expected");
}

KEEP void through_catch()
{
	try {
		through_throw();
	} catch (const std::runtime_error &error) {
		sink = measure(error.what());
	}
}

KEEP void through_move(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
	for (int i = 0; i < 10000; i++)
		sink = sink + 1;
}

KEEP void run_rounds(int first_cpu)
{
	for (int round = 0; round < ROUNDS; round++) {
		raise(SIGUSR1);
		through_vdso();
		if (round % 2)
			through_dlopen("libzstd.so.1", "ZSTD_versionNumber");
		else
			through_dlopen("liblzma.so.5", "lzma_version_number");
		through_catch();
		through_move((first_cpu + round) % 2);
	}
}

// With an argument, it first waits for a byte from that file.
int main(int argc, char **argv)
{
	const itimerval often = { { 0, 5000 }, { 0, 5000 } };

	if (argc > 1)
		getc(fopen(argv[1], "r"));
	signal(SIGUSR1, through_handler);
	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &often, nullptr);
	std::thread other(run_rounds, 1);
	run_rounds(0);
	other.join();
	return 0;
}
