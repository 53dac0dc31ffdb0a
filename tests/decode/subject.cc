// A program to single-step. It does all that makes call stacks hard to follow, and calls mark()
// wherever the tests know the stack. It leaves its mappings in the file "maps".
#include <csetjmp>
#include <cstdio>
#include <pthread.h>
#include <ucontext.h>

#define KEEP extern "C" __attribute__((noipa))

extern "C" int library_apply(int (*callback)(int), int value);

static volatile int sink;
static jmp_buf landing;
static ucontext_t home, away;
static char away_stack[1 << 16];

KEEP void mark()
{
	sink = sink + 1;
}

KEEP int descend(int depth)
{
	if (depth)
		sink = descend(depth - 1);
	else
		mark();
	return sink;
}

KEEP int callback(int value)
{
	mark();
	return value + sink;
}
KEEP void use_library()
{
	sink = library_apply(callback, 1);
}

KEEP void tail_last()
{
	mark();
	sink = 1;
}
KEEP void tail_middle()
{
	sink = 2;
	tail_last();
}
KEEP void tail_first()
{
	sink = 3;
	tail_middle();
}

KEEP void jump_deep()
{
	longjmp(landing, 1);
}
KEEP void jump_shallow()
{
	jump_deep();
	sink = 4;
}
KEEP void jump_home()
{
	if (!setjmp(landing))
		jump_shallow();
	mark();
	sink = 5;
}

namespace trouble
{
template <typename T> __attribute__((noipa)) void raise(T what)
{
	throw what;
}
} // namespace trouble
KEEP void throw_through()
{
	trouble::raise(7);
	sink = 6;
}
KEEP void catch_it()
{
	try {
		throw_through();
	} catch (int) {
		sink = 7;
	}
	mark();
	sink = 8;
}

KEEP void away_work()
{
	swapcontext(&away, &home);
	mark();
	sink = 9;
}
KEEP void away_main()
{
	away_work();
	swapcontext(&away, &home);
	sink = 10;
}
KEEP void switch_stacks()
{
	getcontext(&away);
	away.uc_stack = { away_stack, 0, sizeof(away_stack) };
	makecontext(&away, away_main, 0);
	swapcontext(&home, &away);
	swapcontext(&home, &away);
	mark();
	sink = 11;
}

KEEP void slow_step()
{
	sink = sink + 2;
}
KEEP void handle_order()
{
	slow_step();
	sink = 12;
}
KEEP void *worker(void *)
{
	for (int i = 0; i < 2000; i++)
		handle_order();
	descend(1);
	return nullptr;
}

KEEP void begin_here()
{
	sink = 13;
}
KEEP void end_here()
{
	sink = 14;
}

KEEP void play()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, worker, nullptr);
	descend(3);
	use_library();
	tail_first();
	jump_home();
	catch_it();
	switch_stacks();
	pthread_join(thread, nullptr);
	sink = 15;
}

int main()
{
	FILE *maps = fopen("/proc/self/maps", "r"), *copy = fopen("maps", "w");

	for (int byte; (byte = getc(maps)) != EOF;)
		putc(byte, copy);
	fprintf(copy, "%p begin\n%p end\n%p slow\n", (void *)begin_here, (void *)end_here,
		(void *)slow_step);
	fclose(copy);
	begin_here();
	play();
	end_here();
	return 0;
}
