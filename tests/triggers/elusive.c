/*
 * elusive: has functions that are hard to probe. It obeys the lines of its input, as obey() shows,
 * and answers each with "done".
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

int blend(int x);
int old_price(int x);
void half_inlined(void);
__asm__(".symver old_price, price@V1");

#ifdef __x86_64__
/* The opcode of this vector instruction is also that of js. */
__asm__(".pushsection .text\n.type spread, @function\n"
	"spread: vpbroadcastb %xmm0, %xmm0\nret\n.popsection");
#endif

extern char etext[];
static volatile int sink;

static __attribute__((noinline)) void hidden_step(void)
{
	sink++;
}

static inline __attribute__((always_inline)) void vanishes(void)
{
	sink += 2;
}

void half_inlined(void)
{
	sink += 3;
}

/* Replaces the text around hidden_step() with an anonymous copy, as a remap to huge pages does. */
static void remap(void)
{
	size_t page = (size_t)getpagesize();
	char *low = (char *)hidden_step - (uintptr_t)hidden_step % page;
	size_t size = ((size_t)(etext - low) + page - 1) / page * page;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, low, size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) != 0 ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, low) != low)
		abort();
}

static void obey(const char *line)
{
	static void *library;
	struct timeval now;
	char copy[32];

	if (!strcmp(line, "step\n"))
		hidden_step();
	if (!strcmp(line, "inline\n")) {
		vanishes();
		half_inlined();
	}
	if (!strcmp(line, "blend\n"))
		sink = blend(sink);
	if (!strcmp(line, "price\n"))
		sink = old_price(sink);
	if (!strcmp(line, "copy\n"))
		sink = *(uint8_t *)memcpy(copy, line, strlen(line) + 1);
	if (!strcmp(line, "time\n"))
		gettimeofday(&now, NULL);
	if (!strcmp(line, "remap\n"))
		remap();
	if (!strcmp(line, "load\n"))
		library = dlopen("./plugin.so", RTLD_NOW);
	if (!strcmp(line, "order\n"))
		((uint64_t(*)(uint64_t))dlsym(library, "on_order"))(0);
	if (!strcmp(line, "unload\n"))
		dlclose(library);
	if (!strcmp(line, "exec\n"))
		execlp("sed", "sed", "-u", "s/.*/done/", NULL);
}

static void *serve(void *unused)
{
	pthread_t thread;
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		obey(line);
		puts("done");
		(void)fflush(stdout);
		if (!strcmp(line, "leave\n") && pthread_create(&thread, NULL, serve, NULL) == 0)
			pthread_exit(NULL);
	}
	return unused;
}

int main(void)
{
	return serve(NULL) != NULL;
}
